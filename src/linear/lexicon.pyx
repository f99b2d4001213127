"""An open-addressing hash table from a word's hash to a list of integers collected in training. It stores no text."""
import numpy as np

cimport cython


@cython.final
cdef class Lexicon:
    def __cinit__(self, keys, values):
        """Build the table from parallel arrays. The values of each key keep their order."""
        keys = np.asarray(keys, np.uint32)
        values = np.asarray(values, np.uint32)
        if keys.shape != values.shape:
            raise ValueError("a lexicon must have a key for each value")
        order = slice(None) if (keys[1:] >= keys[:len(keys) - 1]).all() else np.argsort(keys, kind="stable")
        self.keys = np.ascontiguousarray(keys[order])
        self.values = np.ascontiguousarray(values[order])
        cdef const uint32_t[::1] sorted_keys = self.keys
        cdef const uint32_t[::1] items = self.values
        self.items = &items[0] if len(values) else NULL

        bits = (2 * int(np.count_nonzero(np.diff(self.keys))) + 4).bit_length()
        cdef uint32_t[::1] bucket_storage = np.zeros(sizeof(Bucket) // sizeof(uint32_t) << bits, np.uint32)
        self.bucket_storage = bucket_storage
        self.buckets = <Bucket*>&bucket_storage[0]
        self.shift = 32 - bits
        self.mask = (1 << bits) - 1
        cdef uint32_t bucket_index = 0
        cdef Py_ssize_t i
        for i in range(sorted_keys.shape[0]):
            if i == 0 or sorted_keys[i] != sorted_keys[i - 1]:
                bucket_index = get_home_bucket(self, sorted_keys[i])
                while self.buckets[bucket_index].count:
                    bucket_index = (bucket_index + 1) & self.mask
                self.buckets[bucket_index].key = sorted_keys[i]
                self.buckets[bucket_index].start = i
            self.buckets[bucket_index].count += 1

    def __reduce__(self):
        return Lexicon, (self.keys, self.values)
