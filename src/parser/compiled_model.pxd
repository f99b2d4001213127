cimport cython

from mst_fast._kernels.linear.templates cimport Templates
from mst_fast._kernels.linear.weights cimport Weights


@cython.final
cdef class Settings:
    cdef Templates templates
    cdef int between  # the index of the attribute that classifies the words between a head and its dependent
    cdef bint plain_has_direction  # an arc feature's plain variant depends on the arc's direction
    cdef Weights arcs  # for arcs and second-order parts
    cdef Weights labeler
    cdef Weights pruner  # or None
    cdef const unsigned char[:, ::1] allowed_labels  # [is a root arc, label]
    cdef const unsigned char[:, ::1] exclusive_labels  # [label, label]: the pair is forbidden on siblings
    cdef const unsigned char[:, ::1] unnested_labels  # [a word's label, its child's]: the pair is forbidden
    cdef const unsigned char[:, ::1] one_sided_labels  # [is right of its head, label]: forbidden on that side
    cdef const unsigned char[::1] uncrossed_labels  # [label]: forbidden on a word involved in a crossing
    cdef type search_type
    cdef bint projective
    cdef bint single_root
    cdef int order
    cdef int candidates  # the maximum number of heads per word after pruning
    cdef float screen_beam  # the pruner's first stage keeps heads within this log-odds of a word's best head
    cdef float beam  # the same for its second stage
    cdef float reach  # the move margin: the maximum loss of arc score in a second-order move
    cdef float temperature  # by which arc scores are divided to give log-odds
    cdef float pruner_temperature  # the same for pruned arcs
    cdef float label_temperature  # and for labels
