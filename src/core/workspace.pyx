"""Grow-only scratch memory that tracks its size in bytes. A workspace is used by one thread at a time."""
import math
import mmap

import numpy as np

cimport numpy as cnp

cnp.import_array()


cdef enum:
    CACHE_LINE = 64
    MIN_MAPPED = 1 << 17
    MIN_ON_HUGE_PAGES = 1 << 22
    MAX_HEADROOM = 64


cdef object allocate_zeroed(Py_ssize_t size):
    """Return `size` zeroed bytes. Large blocks use `mmap`, because `malloc` would retain them after they are freed."""
    if size < MIN_MAPPED:
        return np.zeros(size, np.uint8)
    try:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError(f"cannot allocate {size:,} bytes") from None
    if size >= MIN_ON_HUGE_PAGES and hasattr(mmap, "MADV_HUGEPAGE"):
        try:
            pages.madvise(mmap.MADV_HUGEPAGE)
        except OSError:  # huge pages are unavailable
            pass
    return np.frombuffer(pages, np.uint8)


cdef class Workspace:
    cdef int allocate(self, Py_ssize_t size) except -1:
        """Allocate the scratch arrays for inputs of up to `size`, which is usually a sentence's node count."""
        return 0

    cdef object scratch(self, object shape, object dtype):
        """Return a zeroed array that is aligned to a cache line.

        It is zeroed because vector loops multiply past the end of a row, where a subnormal value would be slow.
        """
        item_count = math.prod(shape) if isinstance(shape, tuple) else shape
        byte_count = item_count * np.dtype(dtype).itemsize
        buffer = allocate_zeroed(byte_count + CACHE_LINE)
        self.scratch_bytes += byte_count
        self.hold(byte_count)
        return np.ndarray(shape, dtype, buffer, -<size_t>cnp.PyArray_DATA(buffer) % CACHE_LINE)

    cdef void* memory(self, Py_ssize_t size) except NULL:
        """Return `size` scratch bytes for an array of structs. They are valid until the next `allocate`."""
        memory = self.scratch(size, "b")
        self.untyped.append(memory)
        return cnp.PyArray_DATA(memory)

    cdef object part(self, Workspace part):
        """Register a new workspace as a child, whose memory counts toward this one's, and return it.

        The caller must keep a reference to it in an attribute.
        """
        part.parent = <void*>self
        self.hold(part.held_bytes)
        return part

    cdef void hold(self, Py_ssize_t size) noexcept:
        """Add `size`, which may be negative, to `held_bytes` of this workspace and its ancestors."""
        self.held_bytes += size
        if self.parent:
            (<Workspace>self.parent).hold(size)

    cdef int grow(self, Py_ssize_t size) except -1 nogil:
        """Reallocate the scratch arrays for `size` plus headroom, discarding their contents."""
        size += min(size, <Py_ssize_t>MAX_HEADROOM)
        with gil:
            self.hold(-self.scratch_bytes)
            self.capacity = self.scratch_bytes = 0
            self.untyped = []
            self.allocate(size)
            self.capacity = size
        return 0


cdef object copy_with_capacity(object items, Py_ssize_t min_count):
    """Return a copy of `items` with a capacity of 2 * min_count.

    For a memoryview of structs, pass its `base`: NumPy's parser of struct formats turns Ctrl-C into a ValueError.
    """
    array = np.asarray(items)
    larger = allocate_zeroed(2 * min_count * array.itemsize).view(array.dtype)
    larger[:len(array)] = array
    return larger
