from libc.stdint cimport int64_t

from mst_fast._kernels.kbest.candidate_heap cimport Decision, KBestDecoder


# A candidate head of a word.
cdef struct HeadOption:
    int head
    double score_delta  # its score minus the word's best score, so at most zero


cdef class HeadEnumerator(KBestDecoder):
    cdef double[:, ::1] unranked_scores  # [word, head]: the scores of the heads that are not among its `options` yet
    cdef HeadOption[:, ::1] options  # [word, rank]: its second-best head, its third, ...
    cdef int[::1] option_counts
    cdef double[::1] second_deltas  # the second-best score delta of each word that is not in `words` yet
    cdef int[::1] second_heads
    cdef int[::1] words  # sorted by decreasing second-best score delta
    cdef int word_count
    cdef int64_t[::1] heads  # the greedy heads, except for the substitutions being tested
    cdef int[::1] cycle_words  # one word from each cycle of the greedy heads
    cdef int[::1] walk_ids  # scratch for `find_cycles`
    cdef int cycle_count
    cdef int root_child_count  # under the greedy heads

    cdef int enumerate_assignments(self) except -1 nogil
    cdef void find_second_heads(self) noexcept nogil
    cdef void find_cycles(self) noexcept nogil
    cdef HeadOption get_option(self, int place, int rank) noexcept nogil
    cdef int push_option(self, double score, Decision decision) except -1 nogil
    cdef int append_if_tree(self, int substitutions) except -1 nogil
