cimport cython
from libc.stdint cimport uint32_t

from mst_fast._kernels.linear.mira cimport Mira
from mst_fast._kernels.linear.weights cimport Table, Weights, total


cdef enum:
    MAX_PENDING_ENTRIES = 32
    FLUSH_THRESHOLD = 1024  # slots: enough prefetches to saturate the memory system
    MAX_ENTRY_SLOTS = 1 << 16  # that a caller may emit before it ends an entry


@cython.final
cdef class SlotQueue:
    cdef Table table  # that the slots index
    cdef uint32_t[::1] slots
    cdef int count  # of slots
    cdef int pending_count  # of entries not yet summed
    cdef int[MAX_PENDING_ENTRIES] ends  # of each entry's slots
    cdef (float*)[MAX_PENDING_ENTRIES] targets  # where each entry's score goes
    cdef double total  # of all scores since `start`; wide enough that their order does not matter
    cdef void* learner  # or NULL. While set, slots go to this Mira with `value` instead of being scored.
    cdef float value

    cdef int add_to_constraint(self) except -1 nogil


cdef inline void start(SlotQueue queue, Weights weights) noexcept nogil:
    """Reset the queue for slots that are to be scored with `weights`."""
    queue.table = weights.table
    queue.count = queue.pending_count = 0
    queue.total = 0
    queue.learner = NULL


cdef inline void start_constraint(SlotQueue queue, Mira mira, float value) noexcept nogil:
    """Reset the queue for slots that are to be added, with `value`, to the open constraint of `mira`."""
    start(queue, mira.weights)
    queue.learner = <void*>mira
    queue.value = value


cdef inline int settle(SlotQueue queue) except -1 nogil:
    """Flush the queue: write each pending entry's score to its target, or pass the slots to the learner."""
    if queue.learner:
        return queue.add_to_constraint()
    cdef Table table = queue.table  # a copy that the stores below cannot change
    cdef int first = 0
    cdef int entry
    cdef float score
    for entry in range(queue.pending_count):
        score = total(&table, &queue.slots[first], queue.ends[entry] - first)
        queue.targets[entry][0] = score
        queue.total += score
        first = queue.ends[entry]
    queue.count = queue.pending_count = 0
    return 0


cdef inline int end_entry(SlotQueue queue, float* target) except -1 nogil:
    """End an entry: the weights of the slots since the last one are summed into `target` by the next flush."""
    queue.targets[queue.pending_count] = target
    queue.ends[queue.pending_count] = queue.count
    queue.pending_count += 1
    return settle(queue) if queue.pending_count == MAX_PENDING_ENTRIES or queue.count >= FLUSH_THRESHOLD else 0
