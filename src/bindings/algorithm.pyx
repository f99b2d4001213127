"""The descriptor of a kernel: its name, its size limit and its pool of idle workspaces."""
cimport cython


@cython.final
cdef class Algorithm:
    def __cinit__(self, make_kernel, str name, Py_ssize_t max_words, *, bint projective=False):
        self.pool = WorkspacePool(make_kernel)
        self.name = name
        self.max_words = max_words
        self.projective = projective

    cdef str format_size_error(self, Py_ssize_t word_count):
        return f"{word_count:,} words are too many: {self.name} takes at most {self.max_words:,}"
