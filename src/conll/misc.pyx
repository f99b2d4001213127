"""Key lookup in the MISC column. Kernels use the functions in misc.pxd, and Python code uses this wrapper."""
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8


def get_misc_value(str misc not None, str key not None):
    """Return the value of `key` in a MISC column: "" if the key has no value, and None if it is absent."""
    cdef Py_ssize_t length
    cdef const char* encoded = PyUnicode_AsUTF8AndSize(misc, &length)
    cdef Text value = find_misc_value(Text(<const unsigned char*>encoded, length), PyUnicode_AsUTF8AndSize(key, NULL))
    return PyUnicode_DecodeUTF8(<const char*>value.start, value.length, NULL) if value.start else None
