"""A queue of weight slots. Many slots are emitted and prefetched before any is read, so that cache misses overlap."""
import numpy as np

cimport cython


@cython.final
cdef class SlotQueue:
    def __cinit__(self):
        self.slots = np.empty(FLUSH_THRESHOLD + MAX_ENTRY_SLOTS, np.uint32)

    cdef int add_to_constraint(self) except -1 nogil:
        (<Mira>self.learner).add(&self.slots[0], self.count, 0, self.value)
        self.count = self.pending_count = 0
        return 0
