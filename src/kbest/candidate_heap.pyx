"""The base of the k-best decoders: the remaining trees form disjoint subsets, and a max-heap holds the best of each."""
import numpy as np

from mst_fast._kernels.core.problem cimport NO_TREE
from mst_fast._kernels.core.workspace cimport copy_with_capacity


cdef enum:
    INITIAL_CAPACITY = 1024

cdef Candidate[1] candidate_prototype
cdef Decision[1] decision_prototype
CANDIDATE_DTYPE = np.asarray(<Candidate[:1]>candidate_prototype).dtype
DECISION_DTYPE = np.asarray(<Decision[:1]>decision_prototype).dtype


cdef class KBestDecoder(Search):
    def __cinit__(self):
        self.storage = np.empty(INITIAL_CAPACITY, np.int64)
        self.candidates = np.empty(INITIAL_CAPACITY, CANDIDATE_DTYPE)
        self.decisions = np.empty(INITIAL_CAPACITY, DECISION_DTYPE)

    cdef int rank(self, const Problem* problem, Py_ssize_t k) except -1 nogil:
        """Find up to `k` best trees of `problem`, store them in `trees`, and return a Status."""
        self.wanted = k
        return self.ensure_precision(self.attempt(problem), False)

    cdef int search(self) except -1 nogil:
        self.trees.count = self.candidate_count = self.decision_count = 0
        if self.is_near_overflow():
            return NO_TREE  # forces compression: a tree lost to overflow would go undetected
        return self.list_trees()

    cdef int list_trees(self) except -1 nogil:
        """Append up to `wanted` trees, best first, with `next_tree`, and return a Status."""
        with gil:
            raise NotImplementedError

    cdef object grow_array(self, object items, Py_ssize_t min_count):
        """Return a copy of `items` with a capacity of 2 * min_count, and account for the added memory."""
        larger = copy_with_capacity(items.base, min_count)
        self.hold(larger.nbytes - items.nbytes)
        return larger

    cdef int64_t* next_tree(self) except NULL nogil:
        """Append an uninitialized tree to `trees`, and return its heads. Earlier pointers may become invalid."""
        self.trees.count += 1
        if self.trees.count * self.size > self.storage.shape[0]:
            with gil:
                self.storage = self.grow_array(self.storage, self.trees.count * self.size)
        self.trees.heads = &self.storage[0]
        return &self.storage[(self.trees.count - 1) * self.size]

    cdef int decide(self, Decision decision) except -1 nogil:
        """Append `decision` to `decisions`, and return its index."""
        if self.decision_count == self.decisions.shape[0]:
            with gil:
                self.decisions = self.grow_array(self.decisions, self.decision_count)
        self.decisions[self.decision_count] = decision
        self.decision_count += 1
        return self.decision_count - 1

    cdef int offer(self, double score, Decision decision) except -1 nogil:
        """Push a candidate onto the heap."""
        cdef Py_ssize_t index = self.candidate_count
        if index == self.candidates.shape[0]:
            with gil:
                self.candidates = self.grow_array(self.candidates, index)
        self.candidate_count += 1
        while index and self.candidates[(index - 1) // 2].score < score:
            self.candidates[index] = self.candidates[(index - 1) // 2]
            index = (index - 1) // 2
        self.candidates[index] = Candidate(score, decision)
        return 0

    cdef Candidate pop_candidate(self) noexcept nogil:
        """Pop the highest-scoring candidate from the heap, which must not be empty."""
        self.candidate_count -= 1
        cdef Candidate best = self.candidates[0]
        cdef Candidate last = self.candidates[self.candidate_count]
        cdef Py_ssize_t index = 0
        cdef Py_ssize_t child = 1
        while child < self.candidate_count:
            if self.candidates[child + 1].score > self.candidates[child].score:
                child += 1
            if self.candidates[child].score <= last.score:
                break
            self.candidates[index] = self.candidates[child]
            index = child
            child = 2 * child + 1
        self.candidates[index] = last
        return best
