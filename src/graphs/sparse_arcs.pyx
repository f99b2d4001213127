"""The arcs of a compressed sparse (CSR or CSC) matrix, copied and grouped by target.

They are first distributed into buckets of adjacent targets. Each bucket is then counting-sorted within the cache.
"""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.graphs.incoming_arcs cimport (
    ARC_LIMBS, INVALID_INDEX, INVALID_WEIGHT, DONE, NOT_CANONICAL, IncomingArcs, ArcRange, get_arc, pack_endpoints,
    is_arc, get_target,
)
from mst_fast._kernels.graphs.weight_keys cimport count_required_limbs
from mst_fast._kernels.graphs.multiprecision cimport copy_limbs
from mst_fast._kernels.graphs.weight_reader cimport is_invalid_key
from mst_fast._kernels.simd.compiler cimport prefetch


cdef enum:
    CHUNK_SIZE = 1024  # entries that are read at a time
    MAX_BUCKETS = 512  # that can be written alternately without a cache miss per write
    MIN_ARCS_PER_BUCKET = 4096  # on average


@cython.final
cdef class SparseArcs(IncomingArcs):
    cdef const int64_t[::1] starts  # of each row or column
    cdef const int32_t[::1] indices_int32
    cdef const int64_t[::1] indices_int64
    cdef bint has_int64_indices
    cdef const unsigned char[:, ::1] weights  # [arc, byte]
    cdef bint may_repeat  # duplicate entries are parallel arcs
    cdef Py_ssize_t count  # of entries

    cdef int bucket_shift  # target >> bucket_shift is the bucket index
    cdef int bucket_count
    cdef ArcRange[MAX_BUCKETS] buckets
    cdef uint32_t[MAX_BUCKETS] capacities  # of each bucket
    cdef uint32_t[::1] write_indices  # for each target in one bucket, the index of its next arc
    cdef uint64_t[:, ::1] unsorted  # one bucket's arcs

    # The current chunk.
    cdef int32_t[CHUNK_SIZE] majors  # each entry's row, or column
    cdef int32_t[CHUNK_SIZE] minors
    cdef int32_t* sources
    cdef int32_t* targets
    cdef int major  # of the last entry
    cdef int64_t minor

    def __init__(self, starts, indices, weights, bint by_source, bint may_repeat, *options):
        """Take CSR arrays if `by_source`, or else CSC arrays. `options` are those of IncomingArcs.

        `starts` must be non-decreasing from 0 to the length of `indices` and `weights`, which must be contiguous.
        """
        IncomingArcs.__init__(self, weights, len(starts) - 1, *options)
        self.starts = starts
        self.count = len(weights)
        self.has_int64_indices = indices.itemsize == 8
        if self.has_int64_indices:
            self.indices_int64 = indices
        else:
            self.indices_int32 = indices
        self.weights = weights.view(np.uint8).reshape(self.count, weights.itemsize)
        self.may_repeat = may_repeat
        self.sources = &self.majors[0] if by_source else &self.minors[0]
        self.targets = &self.minors[0] if by_source else &self.majors[0]
        while (self.node_count - 1) >> self.bucket_shift >= min(
            self.count // MIN_ARCS_PER_BUCKET + 1, <Py_ssize_t>MAX_BUCKETS
        ):
            self.bucket_shift += 1
        self.bucket_count = ((self.node_count - 1) >> self.bucket_shift) + 1
        self.write_indices = self.scratch(min(1 << self.bucket_shift, self.node_count), np.uint32)
        self.arc_data = self.scratch((self.count + 1, <int>ARC_LIMBS), np.uint64)

    cdef int read_endpoints(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Read the endpoints of the next chunk, `count` entries from index `first`. Return a GraphStatus."""
        cdef int major = self.major if first else 0
        cdef int64_t previous = self.minor if first else -1
        cdef bint is_out_of_range = False
        cdef bint is_unsorted = False
        cdef int64_t minor
        cdef Py_ssize_t i = 0
        cdef Py_ssize_t stop
        while i < count:
            while self.starts[major + 1] <= first + i:
                major += 1
                previous = -1
            stop = min(self.starts[major + 1] - first, count)
            while i < stop:
                minor = self.indices_int64[first + i] if self.has_int64_indices else self.indices_int32[first + i]
                is_out_of_range |= <uint64_t>minor >= <uint64_t>self.node_count
                is_unsorted |= minor <= previous
                self.majors[i] = major
                self.minors[i] = previous = minor
                i += 1
        self.major = major
        self.minor = previous
        if is_out_of_range:
            return INVALID_INDEX
        return NOT_CANONICAL if is_unsorted and not self.may_repeat else DONE

    cdef int load(self) except -1 nogil:
        cdef uint32_t max_bucket_size = 0
        cdef int bucket
        cdef int status = self.count_bucket_arcs()
        if status == DONE:
            status = self.fill_buckets()
        if status != DONE:
            return status
        for bucket in range(self.bucket_count):
            max_bucket_size = max(max_bucket_size, self.buckets[bucket].count)
        with gil:
            self.unsorted = self.scratch((max_bucket_size + 1, <int>ARC_LIMBS), np.uint64)
        for bucket in range(self.bucket_count):
            self.sort_bucket(bucket)
        self.scale.limb_count = count_required_limbs(&self.scale, self.node_count)
        return DONE

    cdef int count_bucket_arcs(self) except -1 nogil:
        """Set each bucket's start and capacity. Return a GraphStatus."""
        cdef uint32_t start = 0
        cdef Py_ssize_t chunk, count, i
        cdef int bucket, status
        cdef int bucket_shift = self.bucket_shift
        memset(self.capacities, 0, sizeof(self.capacities))
        for chunk in range((self.count + CHUNK_SIZE - 1) // CHUNK_SIZE):
            count = min(self.count - chunk * CHUNK_SIZE, <Py_ssize_t>CHUNK_SIZE)
            status = self.read_endpoints(chunk * CHUNK_SIZE, count)
            if status != DONE:
                return status
            for i in range(count):
                self.capacities[self.targets[i] >> bucket_shift] += 1
            poll_interrupt(&self.operation_count, 4 * count)
        for bucket in range(self.bucket_count):
            self.buckets[bucket] = ArcRange(start, 0)
            start += self.capacities[bucket]
        return DONE

    cdef int fill_buckets(self) except -1 nogil:
        cdef uint64_t[CHUNK_SIZE] keys
        cdef Py_ssize_t chunk, count, i
        cdef int source, target, bucket
        cdef uint64_t* arc
        for chunk in range((self.count + CHUNK_SIZE - 1) // CHUNK_SIZE):
            count = min(self.count - chunk * CHUNK_SIZE, <Py_ssize_t>CHUNK_SIZE)
            if self.read_endpoints(chunk * CHUNK_SIZE, count) != DONE:
                return INVALID_INDEX
            self.reader.read(<const char*>&self.weights[chunk * CHUNK_SIZE, 0], self.weights.shape[1], count, keys)
            for i in range(count):
                source = self.sources[i]
                target = self.targets[i]
                if not is_arc(self, source, target, keys[i]):
                    continue
                if is_invalid_key(self.reader, keys[i]):
                    self.invalid_source = source
                    self.invalid_target = target
                    return INVALID_WEIGHT
                bucket = target >> self.bucket_shift
                if self.buckets[bucket].count == self.capacities[bucket]:
                    return INVALID_INDEX  # another thread has changed the indices
                arc = get_arc(self, self.buckets[bucket].start + self.buckets[bucket].count)
                arc[0] = pack_endpoints(source, target)
                arc[1] = keys[i]
                prefetch(arc + 16)
                self.buckets[bucket].count += 1
            poll_interrupt(&self.operation_count, 8 * count)
        return DONE

    cdef int sort_bucket(self, int bucket) except -1 nogil:
        """Counting-sort the arcs of `bucket` by target, and assign each target its range."""
        cdef ArcRange bucket_range = self.buckets[bucket]
        cdef int first = bucket << self.bucket_shift
        cdef int target_count = min(1 << self.bucket_shift, self.node_count - first)
        cdef uint32_t* write_indices = &self.write_indices[0]
        cdef uint64_t* arc_data = get_arc(self, 0)
        cdef uint64_t* unsorted = &self.unsorted[0, 0]
        cdef uint32_t start = bucket_range.start
        cdef const uint64_t* arc
        cdef Py_ssize_t index
        cdef int target
        memcpy(unsorted, get_arc(self, start), <size_t>bucket_range.count * ARC_LIMBS * sizeof(uint64_t))
        memset(write_indices, 0, target_count * sizeof(uint32_t))
        for index in range(bucket_range.count):
            write_indices[get_target(unsorted + ARC_LIMBS * index) - first] += 1
        for target in range(first, first + target_count):
            self.incoming[target].arc_range = ArcRange(start, write_indices[target - first])
            write_indices[target - first] = start
            start += self.incoming[target].arc_range.count
        for index in range(bucket_range.count):
            arc = unsorted + ARC_LIMBS * index
            target = get_target(arc)
            copy_limbs(arc_data + ARC_LIMBS * <size_t>write_indices[target - first], arc, ARC_LIMBS)
            write_indices[target - first] += 1
        for target in range(first, first + target_count):
            self.set_incoming_arcs(target, self.incoming[target].arc_range)
        return poll_interrupt(&self.operation_count, 16 * (<int64_t>bucket_range.count + target_count))
