cimport cython

from mst_fast._kernels.precision.decoder_base cimport Search
from mst_fast._kernels.simd.loops cimport Row


# Both endpoints are words of the sentence, never contracted nodes.
cdef struct Arc:
    int head
    double score  # reduced: minus the scores of the cycle arcs that it would displace
    long long dependent


# Nodes with an index below `size` are the root and the words; each later node is a contracted cycle.
cdef struct Node:
    Arc arc  # the chosen incoming arc
    Arc best_nonroot_arc  # the best incoming arc whose head is not the root
    int cycle  # the node that this one was contracted into, or 0
    int word_count  # words that the node contains
    int last_word  # in a node without a row, the head of its linked list of words
    int previous_word  # for a word, the next in that list
    int row  # index into `rows`, or -1
    int walk_id  # the start word of the walk that visited the node, or 0
    bint displaced  # its arc was replaced by one that enters an enclosing cycle
    double shift  # for a word in a node without a row: the amount to subtract from its scores


@cython.final
cdef class Tarjan(Search):
    cdef bint contracts_fully  # with a single root, continue until the root's child has no non-root arc
    cdef Node[::1] nodes  # (2 size,)
    cdef int node_count
    cdef int[::1] path  # the nodes of the current walk
    cdef int[::1] root_children
    cdef int[::1] group  # group_node[group[word]] is the outermost node that contains the word
    cdef int[::1] group_node
    cdef double[:, ::1] rows  # (rows, size): a node's best score from each head; +inf for its own words
    cdef float[:, ::1] entries  # (rows, size): the word at which that arc enters the node
    cdef int used_row_count
    cdef int[::1] free_rows  # stack of released row indices
    cdef int free_row_count

    cdef void initialize_nodes(self) noexcept nogil
    cdef int contract_cycles(self) except -1 nogil
    cdef int enforce_single_root(self) except -1 nogil
    cdef void find_best_nonroot_arc(self, int word) noexcept nogil
    cdef int contract(self, int first, int stop) except -1 nogil
    cdef inline void move_words(self, Node* cycle, const Node* member, int group) noexcept nogil
    cdef int acquire_row(self) noexcept nogil
    cdef void merge_words(self, int node, Row* row, bint is_empty) noexcept nogil
    cdef inline void bind_row(self, int index, double shift, Row* row) noexcept nogil
    cdef inline int get_outermost_node(self, int word) noexcept nogil
    cdef void expand(self) noexcept nogil
