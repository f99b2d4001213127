# The documented size limits. A module that depends on one asserts it at import time.


cdef enum:
    MAX_WORDS_QUADRATIC = 100_000  # for Tarjan's algorithm
    MAX_WORDS_CUBIC = 10_000  # for Eisner's, for Chu-Liu-Edmonds, and with labels
    MAX_WORDS_RANKED = 5_000
    MAX_WORDS_SUMMED = 2_500
    MAX_WORDS_WITH_SIBLINGS = 2_000
    MAX_WORDS_SUMMED_WITH_SIBLINGS = 1_000
    MAX_WORDS_PARSED = MAX_WORDS_SUMMED  # because confidences are marginals
    MAX_NODES = 1_000_000_000  # in a sparse graph
    MAX_ARCS = 2_000_000_000
    MAX_LABELS_DECODED = 1_000_000
    MAX_HEADS_RETURNED = 100_000_000  # in all the trees of one sentence
