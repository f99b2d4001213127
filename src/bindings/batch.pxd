cimport cython

from mst_fast._kernels.core.problem cimport Array3D
from mst_fast._kernels.simd.matrix cimport Matrix


cdef enum:
    TEMPLATE_DTYPE = -1  # a `dtype` argument that selects the template batch's float type


cdef enum BatchForm:
    SINGLE
    PADDED
    LIST


# The element type that `make_readable` converts a batch to.
cdef enum ContentType:
    SCORES  # float32 or float64, whichever represents the values
    WIDE_SCORES  # the same, but integers become float64, as results computed from them will be
    POSITIONS  # int64, always copied, so that it cannot change after validation


# One sentence's array. Its shape and strides are copied, so another thread cannot change them under a kernel.
cdef struct View:
    char* data
    Py_ssize_t[3] strides
    Py_ssize_t node_count  # the length of the first axis
    Py_ssize_t depth  # the length of the third axis
    bint is_double


@cython.final
@cython.no_gc
cdef class Batch:
    cdef BatchForm form
    cdef Py_ssize_t count  # of sentences
    cdef int rank  # the axis count of one sentence's array
    cdef str name  # of the argument
    cdef readonly object arrays  # one array, or a list that no caller holds
    cdef object source  # `arrays` before conversion
    cdef bint is_readable  # as scores, with no conversion
    cdef View first
    cdef Py_ssize_t sentence_stride  # in bytes, in the padded form
    cdef View* views  # in the list form

    cdef int make_readable(self, ContentType content) except -1
    cdef object convert_item(self, object item, ContentType content, View* view)
    cdef object get_source_array(self, Py_ssize_t index)


cdef Batch open_batch(object source, int rank, str name)
cdef Batch allocate_batch(Batch template, int rank, int dtype)
cdef int require_same_layout(Batch batch, Batch template) except -1
cdef object read_lengths(object lengths, Batch batch)
cdef object unwrap_single(Batch template, object values)


cdef inline View get_view(Batch batch, Py_ssize_t index) noexcept nogil:
    if batch.form == LIST:
        return batch.views[index]
    cdef View view = batch.first
    view.data += index * batch.sentence_stride
    return view


cdef inline Matrix view_as_matrix(View view, Py_ssize_t node_count) noexcept nogil:
    return Matrix(view.data, node_count, node_count, view.strides[0], view.strides[1], view.is_double, False)


cdef inline Array3D view_as_cube(View view) noexcept nogil:
    cdef Array3D cube
    cube.cells = view.data
    cube.strides = view.strides
    cube.depth = view.depth
    cube.is_double = view.is_double
    return cube
