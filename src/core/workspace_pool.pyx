"""Pools that cache workspaces between calls, within one shared memory budget.

One critical section guards all pools. It has no cost in builds with the GIL.
"""
cimport cython


cdef enum:
    # The documented limit is 256 MB; the difference allows for memory retained by the allocator and by threads.
    MAX_IDLE_BYTES = 160_000_000

cdef list pools = []
cdef Py_ssize_t idle_bytes = 0


@cython.final
cdef class WorkspacePool:
    def __cinit__(self, factory):
        self.factory = factory
        self.others = []
        pools.append(self)

    cdef Workspace borrow(self):
        """Return an idle workspace, or a new one if none is idle."""
        cdef Workspace workspace
        with cython.critical_section(pools):
            workspace = self.pop_idle()
        return self.factory() if workspace is None else workspace

    cdef int release_workspace(self, Workspace workspace) except -1:
        """Return `workspace` to the pool, unless it alone exceeds the budget.

        The most recent workspace is the most likely to be reused, so all others are evicted if the budget is exceeded.
        """
        global idle_bytes
        cdef WorkspacePool pool
        if workspace.held_bytes > MAX_IDLE_BYTES:
            return 0
        evicted = None  # freed last, because unmapping lets other threads run
        with cython.critical_section(pools):
            if idle_bytes + workspace.held_bytes > MAX_IDLE_BYTES:
                evicted = [pool.evict_all() for pool in pools]
            idle_bytes += workspace.held_bytes
            if self.first is None:
                self.first = workspace
            else:
                self.others.append(workspace)
        del evicted
        return 0

    cdef Workspace pop_idle(self):
        """Remove and return an idle workspace, or None. The caller must hold the critical section."""
        global idle_bytes
        cdef Workspace workspace = self.first
        if workspace is not None:
            self.first = None
        elif self.others:
            workspace = self.others.pop()
        else:
            return None
        idle_bytes -= workspace.held_bytes
        return workspace

    cdef list evict_all(self):
        """Remove and return all idle workspaces. The caller must hold the critical section."""
        cdef list idle = []
        while self.first is not None or self.others:
            idle.append(self.pop_idle())
        return idle
