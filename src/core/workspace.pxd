cdef class Workspace:
    cdef Py_ssize_t capacity  # the largest size that the scratch arrays fit
    cdef Py_ssize_t scratch_bytes  # in the arrays of the last `allocate`
    cdef Py_ssize_t held_bytes  # in total, including child workspaces
    cdef void* parent  # the parent Workspace, or NULL
    cdef list untyped  # references to the buffers that `memory` returned

    cdef int allocate(self, Py_ssize_t size) except -1
    cdef object scratch(self, object shape, object dtype)
    cdef void* memory(self, Py_ssize_t size) except NULL
    cdef object part(self, Workspace part)
    cdef void hold(self, Py_ssize_t size) noexcept
    cdef int grow(self, Py_ssize_t size) except -1 nogil


cdef object copy_with_capacity(object items, Py_ssize_t min_count)


cdef inline int reserve(Workspace workspace, Py_ssize_t size) except -1 nogil:
    return workspace.grow(size) if size > workspace.capacity else 0
