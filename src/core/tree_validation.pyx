"""Predicates on one array of heads. Each takes O(n) time and `2 * size` ints of `scratch`."""


cdef bint is_tree(const int64_t* heads, Py_ssize_t size, bint single_root, int* scratch) noexcept nogil:
    """Return whether heads[:size] is a tree rooted at 0, with at most one root child if `single_root`."""
    cdef int* walk_ids = scratch  # the start word of the walk that first reached each position
    cdef Py_ssize_t root_child_count = 0
    cdef Py_ssize_t word, node
    for word in range(1, size):
        if not 0 <= heads[word] < size:
            return False
        root_child_count += heads[word] == 0
        walk_ids[word] = 0
    walk_ids[0] = -1
    for word in range(1, size):
        node = word
        while walk_ids[node] == 0:
            walk_ids[node] = word
            node = heads[node]
        if walk_ids[node] == word:
            return False
    return heads[0] == -1 and (root_child_count <= 1 or not single_root)


cdef bint has_crossing(const int64_t* heads, Py_ssize_t size, int* scratch) noexcept nogil:
    """Return whether any arcs cross: whether a position under one arc has an arc that ends outside it."""
    cdef int* rightmost = scratch  # the right end of the longest arc whose left end is each position
    cdef int* leftmost = scratch + size  # the left end of the longest arc whose right end is each position
    cdef int word, left, right, inner
    for word in range(size):
        rightmost[word] = leftmost[word] = word
    for word in range(1, size):
        left = min(word, <int>heads[word])
        right = max(word, <int>heads[word])
        rightmost[left] = max(rightmost[left], right)
        leftmost[right] = min(leftmost[right], left)
    # A skipped position is under an arc that was already checked, so `leftmost` lets later arcs skip it.
    for right in range(2, size):
        inner = right - 1
        while inner > leftmost[right]:
            if rightmost[inner] > right:
                return True
            inner = min(leftmost[inner], inner - 1)
    return False
