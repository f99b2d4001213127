# 4-ary min-heaps. An entry is one integer of `width` limbs, whose lowest limb is its payload.
from libc.stdint cimport uint64_t

from mst_fast._kernels.graphs.multiprecision cimport MAX_LIMBS, copy_limbs, is_less
from mst_fast._kernels.simd.compiler cimport prefetch


cdef enum:
    HEAP_ARITY = 4
    MIN_PREFETCH_ENTRIES = 1024  # smaller heaps stay in the cache


cdef inline uint64_t* find_min_entry(uint64_t* entries, Py_ssize_t count, int width) noexcept nogil:
    cdef uint64_t* minimum = entries
    cdef Py_ssize_t index
    for index in range(1, count):
        minimum = entries + index * width if is_less(entries + index * width, minimum, width) else minimum
    return minimum


cdef inline void sift_down(uint64_t* heap, Py_ssize_t count, Py_ssize_t index, int width) noexcept nogil:
    """Move the entry at `index` down until the heap property holds."""
    cdef uint64_t[MAX_LIMBS] entry
    cdef uint64_t* hole = heap + index * width
    cdef uint64_t* child
    cdef Py_ssize_t first_child = HEAP_ARITY * index + 1
    cdef int child_offset
    copy_limbs(entry, hole, width)
    while first_child < count:
        if count > MIN_PREFETCH_ENTRIES and HEAP_ARITY * (first_child + HEAP_ARITY) < count:
            for child_offset in range(<int>HEAP_ARITY):
                prefetch(heap + (HEAP_ARITY * (first_child + child_offset) + 2) * width)
        if first_child + HEAP_ARITY <= count:
            child = find_min_entry(heap + first_child * width, HEAP_ARITY, width)
        else:
            child = find_min_entry(heap + first_child * width, count - first_child, width)
        if not is_less(child, entry, width):
            break
        copy_limbs(hole, child, width)
        hole = child
        first_child = HEAP_ARITY * ((child - heap) // width) + 1
    copy_limbs(hole, entry, width)


cdef inline void push_entry(uint64_t* heap, Py_ssize_t count, const uint64_t* entry, int width) noexcept nogil:
    """Insert `entry` into a heap of `count` entries that has capacity for one more."""
    cdef Py_ssize_t index = count
    cdef Py_ssize_t parent
    while index:
        parent = (index - 1) // HEAP_ARITY
        if not is_less(entry, heap + parent * width, width):
            break
        copy_limbs(heap + index * width, heap + parent * width, width)
        index = parent
    copy_limbs(heap + index * width, entry, width)


cdef inline void pop_entry(uint64_t* heap, Py_ssize_t count, int width) noexcept nogil:
    """Remove the minimum from a heap of `count` entries."""
    copy_limbs(heap, heap + (count - 1) * width, width)
    sift_down(heap, count - 1, 0, width)


cdef inline void heapify(uint64_t* entries, Py_ssize_t count, int width) noexcept nogil:
    cdef Py_ssize_t index
    for index in range((count + HEAP_ARITY - 2) // HEAP_ARITY - 1, -1, -1):
        sift_down(entries, count, index, width)
