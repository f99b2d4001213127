# Limits the work that each phase of parsing spends on one sentence. It counts operations and never reads a clock, so
# results are reproducible. One unit is about one step of a scalar loop over the words.
from libc.stdint cimport int64_t


cdef enum:
    LINK_COST = 2  # following a head or sibling link
    SIBLING_RULE_COST = 6  # applying one sibling's label to the set of legal labels
    PART_LOOKUP_COST = 8  # looking up a second-order part in the cache
    PART_SCORING_COST = 60  # scoring a part after a cache miss
    LABEL_SCORING_COST = 1500  # scoring all labels of one word
    MIN_ALLOWANCE = 200_000


cdef struct Budget:
    int64_t spent  # never reset
    int64_t limit  # the value of `spent` at which the current phase is exhausted


cdef inline void start_phase(Budget* budget, int64_t allowance) noexcept nogil:
    budget.limit = budget.spent + allowance


cdef inline bint is_exhausted(const Budget* budget) noexcept nogil:
    return budget.spent > budget.limit


cdef inline int64_t compute_allowance(int64_t node_count, int64_t per_word, int64_t per_pair) noexcept nogil:
    """Return an allowance that is quadratic in `node_count`, as the pruner's cost on any sentence is."""
    return MIN_ALLOWANCE + node_count * (per_word + node_count * per_pair)


# Each allowance exceeds the maximum that a sentence needed in six treebanks: per word, 37,000 units for hill climbing,
# 27,000 for rescoring and 6,000 for repairs. benchmarks/parser_worst_cases.py measures the resulting worst cases.
cdef inline int64_t get_climbing_allowance(int64_t node_count) noexcept nogil:
    return compute_allowance(node_count, 45_000, 120)


cdef inline int64_t get_rescoring_allowance(int64_t node_count) noexcept nogil:
    """Return the allowance for the second-order scores behind confidences and k-best lists."""
    return compute_allowance(node_count, 35_000, 50)


cdef inline int64_t get_repair_allowance(int64_t node_count) noexcept nogil:
    return compute_allowance(node_count, 12_000, 30)


cdef inline int64_t get_ranking_allowance(int64_t node_count) noexcept nogil:
    """Return the allowance for the k-best list of a long sentence."""
    return compute_allowance(node_count, 45_000, 120)
