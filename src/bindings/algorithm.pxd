cimport cython

from mst_fast._kernels.core.workspace_pool cimport WorkspacePool


@cython.final
cdef class Algorithm:
    cdef readonly str name  # for error messages
    cdef readonly Py_ssize_t max_words
    cdef bint projective
    cdef WorkspacePool pool  # of idle kernel workspaces

    cdef str format_size_error(self, Py_ssize_t word_count)
