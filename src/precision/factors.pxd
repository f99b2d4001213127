# A tree's score as a sum of factors, each of which takes one option. Every word has a head factor. With sibling scores
# it also has a sibling factor, whose options are [head, sibling], or 0 for no sibling, which scores zero.
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from mst_fast._kernels.core.problem cimport Problem, get_array3d_element, load_arcs, may_have_sibling
from mst_fast._kernels.simd.matrix cimport cell


cdef inline int factor_count(const Problem* problem) noexcept nogil:
    return (problem.scores.rows - 1) * (2 if problem.siblings else 1)


cdef inline bint is_head_factor(const Problem* problem, int factor) noexcept nogil:
    return factor < problem.scores.rows - 1


cdef inline int get_factor_word(const Problem* problem, int factor) noexcept nogil:
    return factor + 1 if is_head_factor(problem, factor) else factor + 2 - problem.scores.rows


cdef inline Py_ssize_t get_max_option_count(const Problem* problem) noexcept nogil:
    return problem.scores.rows * (problem.scores.rows if problem.siblings else 1)


cdef inline Py_ssize_t load_options(const Problem* problem, int factor, double* scores) noexcept nogil:
    """Write the score of each option of `factor` to `scores`, or -inf if forbidden. Return the option count."""
    cdef Py_ssize_t size = problem.scores.rows
    cdef Py_ssize_t word = get_factor_word(problem, factor)
    cdef Py_ssize_t option, head, sibling
    if is_head_factor(problem, factor):
        load_arcs(problem, word, scores)
        return size
    scores[0] = 0
    for option in range(1, size * size):
        scores[option] = -INFINITY
    for head in range(size):
        if may_have_sibling(problem, head, word):
            for sibling in range(min(head, word) + 1, max(head, word)):
                scores[head * size + sibling] = get_array3d_element(problem.siblings, word, head, sibling)
    return size * size


cdef inline int find_inner_sibling(const int64_t* heads, int size, int word) noexcept nogil:
    """Return the nearest word between `word` and its head that has the same head, or 0."""
    cdef int head = heads[word]
    cdef int step = 1 if head > word else -1
    cdef int sibling = word + step
    while 0 < sibling < size and sibling != head:
        if heads[sibling] == head:
            return sibling
        sibling += step
    return 0


cdef inline double get_factor_score(const Problem* problem, int factor, const int64_t* heads) noexcept nogil:
    """Return the score of the option that the tree `heads` takes for `factor`."""
    cdef int word = get_factor_word(problem, factor)
    if is_head_factor(problem, factor):
        return cell(&problem.scores, word, heads[word])
    cdef int sibling = find_inner_sibling(heads, problem.scores.rows, word)
    return get_array3d_element(problem.siblings, word, heads[word], sibling) if sibling else 0
