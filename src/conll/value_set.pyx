"""The set of values that a model knows in one tag column."""
import numpy as np

cimport cython

from mst_fast._kernels.conll.scanner cimport FEATS
from mst_fast._kernels.features.attributes cimport next_item
from mst_fast._kernels.features.hashing cimport hash_text


def hash_items(values, int column):
    """Return the hash of each non-empty string in `values` or, if `column` is FEATS, of each key=value pair."""
    cdef list hashes = []
    cdef bytes encoded
    cdef Text value, item
    for text in filter(None, values):
        encoded = text.encode()
        value = Text(encoded, len(encoded))
        if column != FEATS:
            hashes.append(hash_text(value))
            continue
        item = Text(NULL, 0)
        while next_item(value, &item):
            hashes.append(hash_text(item))
    return np.array(hashes, np.uint32)


@cython.final
cdef class ValueSet:
    def __cinit__(self, hashes, int column):
        """Build the set from `hashes`, the result of `hash_items` for `column`."""
        self.hashes = np.unique(np.array(hashes, np.uint32))
        self.is_list_valued = column == FEATS

    cdef bint contains(self, Text value) noexcept nogil:
        """Return whether `value` is in the set or, for FEATS, whether any of its key=value pairs is."""
        if not self.is_list_valued:
            return self.contains_item(value)
        cdef Text item = Text(NULL, 0)
        while next_item(value, &item):
            if self.contains_item(item):
                return True
        return False

    cdef bint contains_item(self, Text item) noexcept nogil:
        """Return whether the hash of `item` is in the set, by binary search."""
        cdef uint32_t key = hash_text(item)
        cdef Py_ssize_t low = 0
        cdef Py_ssize_t high = self.hashes.shape[0]
        cdef Py_ssize_t middle
        while low < high:
            middle = (low + high) // 2
            if self.hashes[middle] < key:
                low = middle + 1
            else:
                high = middle
        return low < self.hashes.shape[0] and self.hashes[low] == key
