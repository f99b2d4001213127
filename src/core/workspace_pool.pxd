cimport cython

from mst_fast._kernels.core.workspace cimport Workspace


@cython.final
cdef class WorkspacePool:
    cdef object factory  # creates a new workspace
    cdef Workspace first  # the idle workspace that an uncontended caller takes, or None
    cdef list others

    cdef Workspace borrow(self)
    cdef int release_workspace(self, Workspace workspace) except -1
    cdef Workspace pop_idle(self)
    cdef list evict_all(self)
