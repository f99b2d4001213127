from libc.string cimport memcmp, strlen

from mst_fast._kernels.features.attributes cimport next_item
from mst_fast._kernels.features.hashing cimport Text


cdef inline Text strip_spaces(Text text) noexcept nogil:
    while text.length and text.start[0] == b" ":
        text = Text(text.start + 1, text.length - 1)
    while text.length and text.start[text.length - 1] == b" ":
        text.length -= 1
    return text


cdef inline Text get_item_value(Text item, const char* key) noexcept nogil:
    """Return the value of the MISC item `key=value`: empty for a bare `key`, and with a NULL start for another key."""
    cdef int key_length = strlen(key)
    item = strip_spaces(item)
    if item.length < key_length or memcmp(item.start, key, key_length) != 0:
        return Text(NULL, 0)
    if item.length == key_length:
        return Text(item.start + key_length, 0)
    if item.start[key_length] != b"=":
        return Text(NULL, 0)
    return Text(item.start + key_length + 1, item.length - key_length - 1)


cdef inline Text find_misc_value(Text misc, const char* key) noexcept nogil:
    """Return the value of the first item of `misc` with `key`, or a Text with a NULL start if there is none."""
    cdef Text item = Text(NULL, 0)
    cdef Text value = Text(NULL, 0)
    while not value.start and next_item(misc, &item):
        value = get_item_value(item, key)
    return value
