cimport cython
from libc.stdint cimport uint32_t


cdef struct Bucket:
    uint32_t key
    uint32_t start  # of its values
    uint32_t count  # 0 if the bucket is free


cdef struct Values:
    const uint32_t* items
    int count


@cython.final
cdef class Lexicon:
    cdef readonly object keys  # sorted; a key is repeated for each of its values
    cdef readonly object values
    cdef const uint32_t* items
    cdef object bucket_storage
    cdef Bucket* buckets
    cdef int shift  # from a multiplicative hash to a bucket index
    cdef uint32_t mask


cdef inline uint32_t get_home_bucket(Lexicon lexicon, uint32_t key) noexcept nogil:
    return <uint32_t>(key * 0x9E3779B1U) >> lexicon.shift


cdef inline Values look_up_values(Lexicon lexicon, uint32_t key) noexcept nogil:
    """Return the values of `key`, with a count of 0 if it is absent."""
    cdef uint32_t bucket_index = get_home_bucket(lexicon, key)
    while lexicon.buckets[bucket_index].count and lexicon.buckets[bucket_index].key != key:
        bucket_index = (bucket_index + 1) & lexicon.mask
    return Values(lexicon.items + lexicon.buckets[bucket_index].start, lexicon.buckets[bucket_index].count)


cdef inline uint32_t first_value(Lexicon lexicon, uint32_t key) noexcept nogil:
    """Return the first value of `key`, or 0 if it is absent."""
    cdef Values values = look_up_values(lexicon, key)
    return values.items[0] if values.count else 0
