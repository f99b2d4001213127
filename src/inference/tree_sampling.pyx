"""Exact sampling of non-projective trees by random walks.

A single root's child is drawn from its marginals, and the remainder is a tree rooted at that word. Wilson's (1996)
loop-erased walk is fast, but can cycle indefinitely among words that prefer each other. Repeated traversals of a short
cycle of argmax heads are skipped. In any other such case the walk is aborted, which adds no bias, since its tree is
independent of the erased loops. The fallback is the Aldous-Broder walk, which skips the steps among visited words by
eliminating them, in O(n³) time for any scores.
"""
cimport cython

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.random cimport accumulate, pick, random_uniform
from mst_fast._kernels.core.semiring cimport inverse, one, plain, semiring_sum, times, zero
from mst_fast._kernels.core.workspace cimport reserve
from mst_fast._kernels.simd.loops cimport SUM_PRODUCT, Semiring, get_padded_length


cdef enum:
    MAX_CYCLE_LENGTH = 8


cdef inline bint is_cycle_arc(const ArgmaxHead* argmax_head, int64_t head) noexcept nogil:
    return (argmax_head.cycle_length != 0) & (head == argmax_head.head)


@cython.final
cdef class TreeSampler(Workspace):
    def __cinit__(self, Elimination elimination not None):
        self.elimination = elimination

    cdef int allocate(self, Py_ssize_t size) except -1:
        self.cumulative_weights, self.flows = self.scratch((2, size, get_padded_length(size)), "d")
        self.row, self.stationary_weights = self.scratch((2, size), "d")
        self.argmax_heads = <ArgmaxHead[:size]>self.memory(size * sizeof(ArgmaxHead))
        self.in_tree = self.scratch(size, "b")
        return 0

    cdef int sample(self, Distribution distribution, uint64_t seed, int64_t* trees, Py_ssize_t count) except -1 nogil:
        """Write `count` samples from a prepared `distribution` to `trees`, (count, node_count).

        With a single root, its marginals must have been computed.
        """
        cdef int node_count = distribution.node_count
        cdef int first = 1 if distribution.problem.single_root and node_count > 1 else 0
        # about twice the fallback's time
        cdef int64_t step_budget = node_count * (10 + node_count // 3 + node_count * node_count // 350)
        cdef Py_ssize_t failure_budget = 4  # how many more of Wilson's walks may fail than succeed
        cdef int root = 0
        cdef int reversed_root = -1  # the root that `flows` are for
        cdef int word
        cdef Py_ssize_t index
        cdef int64_t* heads
        reserve(self, node_count)
        self.node_count = node_count
        self.first_node = first
        self.random_state = seed
        self.find_argmax_heads(distribution)
        if first:
            for word in range(1, node_count):
                self.row[word - 1] = distribution.marginals.arcs[word, 0]
            accumulate(SUM_PRODUCT, &self.row[0], node_count - 1, &self.cumulative_weights[0, 0])
        for index in range(count):
            heads = trees + index * node_count
            if first:
                root = 1 + pick(&self.cumulative_weights[0, 0], node_count - 1, &self.random_state)
            if failure_budget > 0 and self.try_wilson(root, step_budget, heads):
                failure_budget += 1
            else:
                failure_budget -= 1
                if root != reversed_root:
                    self.compute_reversed_flows(distribution, root)
                    reversed_root = root
                self.sample_aldous_broder(distribution, root, heads)
            heads[root] = 0
            heads[0] = -1
            poll_interrupt(&self.operation_count, step_budget // 8 + 100 * node_count)
        return 0

    cdef void find_argmax_heads(self, Distribution distribution) noexcept nogil:
        """Set `argmax_heads`, with their short cycles, and the `cumulative_weights` of all other heads."""
        cdef Semiring semiring = distribution.semiring
        cdef int first = self.first_node
        cdef int head_count = self.node_count - first
        cdef int word, best, head, cycle_length
        cdef double* other_weights
        cdef double odds  # of another head
        for word in range(1, self.node_count):
            other_weights = &self.cumulative_weights[word, 0]
            best = 0
            for head in range(head_count):
                other_weights[head] = distribution.weights.arcs[word, first + head]
                best = head if other_weights[head] > other_weights[best] else best
            odds = inverse(semiring, other_weights[best])
            other_weights[best] = zero(semiring)
            odds = plain(semiring, times(semiring, semiring_sum(semiring, other_weights, head_count), odds))
            self.argmax_heads[word] = ArgmaxHead(first + best, 0, odds / (1 + odds))  # NaN if it has no head at all
            accumulate(semiring, other_weights, head_count, other_weights)
        self.argmax_heads[0] = ArgmaxHead(0, 0, 0)
        for word in range(1, self.node_count):
            head = word
            for cycle_length in range(1, MAX_CYCLE_LENGTH + 1):
                head = self.argmax_heads[head].head
                if head == word:
                    self.argmax_heads[word].cycle_length = cycle_length
                    break

    cdef int sample_cycle_exit(self, int word, uint64_t* state) noexcept nogil:
        """Sample the word at which a walk from `word` first takes a non-argmax head. Return 0 if it never does."""
        cdef double[MAX_CYCLE_LENGTH] cumulative_weights
        cdef int cycle_length = self.argmax_heads[word].cycle_length
        cdef double stay_probability = 1
        cdef double total = 0
        cdef int step
        for step in range(cycle_length):
            total += stay_probability * self.argmax_heads[word].escape_probability
            cumulative_weights[step] = total
            stay_probability *= 1 - self.argmax_heads[word].escape_probability
            word = self.argmax_heads[word].head
        if not total > 1e-280:  # smaller probabilities have lost precision to underflow
            return 0
        for _ in range(pick(cumulative_weights, cycle_length, state)):
            word = self.argmax_heads[word].head
        return word

    cdef bint try_wilson(self, int root, int64_t step_budget, int64_t* heads) noexcept nogil:
        """Sample `heads` by Wilson's algorithm: walk from each word to the tree, erasing loops by overwriting heads.

        Return whether the erased loops have at most `step_budget` arcs, excluding those on short argmax cycles.
        """
        cdef int first = self.first_node
        cdef int head_count = self.node_count - first
        cdef int start, word, cycle_steps
        cdef bint escapes
        cdef uint64_t state = self.random_state
        for word in range(self.node_count):
            self.in_tree[word] = word == root
        for start in range(1, self.node_count):
            word = start
            cycle_steps = 0  # consecutive steps on an argmax cycle
            while not self.in_tree[word]:
                if cycle_steps and cycle_steps == self.argmax_heads[word].cycle_length:
                    word = self.sample_cycle_exit(word, &state)
                    escapes = True
                else:
                    escapes = not random_uniform(&state) >= self.argmax_heads[word].escape_probability
                if step_budget < -self.node_count or not word or (
                    escapes and not self.cumulative_weights[word, head_count - 1] > 0
                ):
                    self.random_state = state
                    return False
                heads[word] = self.argmax_heads[word].head
                if escapes:
                    heads[word] = first + pick(&self.cumulative_weights[word, 0], head_count, &state)
                cycle_steps = cycle_steps + 1 if is_cycle_arc(&self.argmax_heads[word], heads[word]) else 0
                step_budget -= cycle_steps == 0
                word = heads[word]
            word = start
            while not self.in_tree[word]:
                self.in_tree[word] = True
                step_budget += not is_cycle_arc(&self.argmax_heads[word], heads[word])
                word = heads[word]
        self.random_state = state
        return step_budget >= 0

    cdef int compute_reversed_flows(self, Distribution distribution, int root) except -1 nogil:
        """Set `flows` from the stationary distribution of a walk that moves from `root` to a uniformly random node."""
        cdef Semiring semiring = distribution.semiring
        cdef int first = self.first_node
        cdef int node_count = self.node_count
        cdef int k, position, dependent, head
        cdef double forward
        for dependent in range(first, node_count):
            for head in range(first, node_count):
                self.flows[dependent, head] = distribution.weights.arcs[dependent, head]
        for head in range(first, node_count):
            self.flows[root, head] = one(semiring)
        self.elimination.start(semiring, &self.flows[0, 0], self.flows.shape[1], first, node_count)
        self.elimination.swap_positions(0, root - first, node_count)
        for k in range(node_count - first - 1, 0, -1):
            self.elimination.eliminate_node(k, 0)
        self.stationary_weights[root] = one(semiring)
        for k in range(1, node_count - first):
            for position in range(k):
                self.row[position] = times(
                    semiring, self.stationary_weights[self.elimination.order[position]],
                    self.elimination.lower_factor[k, position]
                )
            self.stationary_weights[self.elimination.order[k]] = times(
                semiring, semiring_sum(semiring, &self.row[0], k), inverse(semiring, self.elimination.pivots[k])
            )
        for dependent in range(first, node_count):
            for head in range(first, dependent):
                forward = times(semiring, self.stationary_weights[dependent], self.flows[dependent, head])
                self.flows[dependent, head] = times(
                    semiring, self.stationary_weights[head], self.flows[head, dependent]
                )
                self.flows[head, dependent] = forward
        return 0

    cdef int sample_aldous_broder(self, Distribution distribution, int root, int64_t* heads) except -1 nogil:
        """Sample `heads` by the reversed walk from `root`: a word's head is the node from which it is first entered."""
        cdef Semiring semiring = distribution.semiring
        cdef int count = self.node_count - self.first_node
        cdef int k, next_position, source, later, hop
        cdef double* row = &self.row[0]
        self.elimination.start(semiring, &self.flows[0, 0], self.flows.shape[1], self.first_node, self.node_count)
        self.elimination.swap_positions(count - 1, root - self.first_node, count)
        for k in range(count - 1, 0, -1):
            self.elimination.eliminate_node(k, 0)
            accumulate(semiring, &self.elimination.upper_factor[k, 0], k, row)
            next_position = pick(row, k, &self.random_state)
            # The walk reached it from `source` either directly or through a node visited earlier.
            source = k
            hop = 1
            while hop:
                row[0] = self.elimination.get_weight(source, next_position)
                for later in range(source + 1, count):
                    row[later - source] = times(
                        semiring,
                        self.elimination.lower_factor[later, source],
                        self.elimination.upper_factor[later, next_position],
                    )
                accumulate(semiring, row, count - source, row)
                hop = pick(row, count - source, &self.random_state)
                source += hop
            heads[self.elimination.order[next_position]] = self.elimination.order[source]
            self.elimination.swap_positions(next_position, k - 1, k)
        return 0
