"""Averaged MIRA (margin-infused relaxed algorithm), which trains a weight table."""
import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sqrtf

from mst_fast._kernels.core.interrupts cimport poll_interrupt
from mst_fast._kernels.core.workspace cimport copy_with_capacity
from mst_fast._kernels.linear.weights cimport MAX_CLASSES
from mst_fast._kernels.simd.compiler cimport prefetch

cdef Entry[1] entry_prototype
cdef Constraint[1] constraint_prototype
cdef History[1] history_prototype


@cython.final
cdef class Mira:
    """Each step makes the smallest weight change such that w · features ≥ margin for all its constraints.

    The table has 2**`bits` slots. With `caution` = 0 the distance is Euclidean, as in the paper. A positive value gives
    AdaGrad-style scaling: often updated weights move less, which leaves more of each step to rare features.
    `largest_step` bounds each constraint's multiplier, which limits the effect of a badly annotated sentence.
    """

    def __cinit__(self, int bits, float caution=0, float largest_step=INFINITY):
        self.weights = Weights(np.zeros((1 << bits) + MAX_CLASSES, np.float32), 1)
        self.weight_values = self.weights.array
        self.caution = caution
        self.largest_step = largest_step
        self.history = self.history_array = np.zeros(
            len(self.weight_values), np.asarray(<History[:1]>history_prototype).dtype
        )
        self.entries = np.empty(1024, np.asarray(<Entry[:1]>entry_prototype).dtype)
        self.constraints = np.empty(64, np.asarray(<Constraint[:1]>constraint_prototype).dtype)

    cdef int add(self, const uint32_t* slots, int count, int offset, float value) except -1 nogil:
        """Add the features at `count` `slots`, each shifted by `offset`, with `value` to the open constraint."""
        cdef int i
        if self.entry_count + count > self.entries.shape[0]:
            with gil:
                self.entries = copy_with_capacity(self.entries.base, self.entry_count + count)
        for i in range(count):
            prefetch(&self.history[slots[i] + offset])
        for i in range(count):
            self.entries[self.entry_count].slot = slots[i] + offset
            self.entry_count += self.history[slots[i] + offset].pending == 0  # one entry per slot, without a branch
            self.history[slots[i] + offset].pending += value
        return 0

    cdef int require(self, double margin) except -1 nogil:
        """Close the open constraint with `margin`. One whose features all cancel is infeasible, and is dropped."""
        cdef Py_ssize_t start = self.closed_entry_count
        cdef Py_ssize_t stop = start
        cdef Py_ssize_t i
        cdef History* history
        cdef double norm = 0
        cdef float direction
        for i in range(start, self.entry_count):
            history = &self.history[self.entries[i].slot]
            if history.pending:
                direction = history.pending / sqrtf(1 + self.caution * history.squared_gradient_sum)
                self.entries[stop] = Entry(self.entries[i].slot, history.pending, direction)
                norm += history.pending * direction
                history.pending = 0
                stop += 1
        self.entry_count = self.closed_entry_count = stop
        if stop > start:
            if self.constraint_count == self.constraints.shape[0]:
                with gil:
                    self.constraints = copy_with_capacity(self.constraints.base, self.constraint_count)
            self.constraints[self.constraint_count] = Constraint(start, stop, margin, norm, 0)
            self.constraint_count += 1
        return 0

    cdef int solve(self, int passes, double tolerance) except -1 nogil:
        """Solve the step's quadratic program by Hildreth's algorithm (dual coordinate ascent).

        Stop after `passes`, or once no update changes a margin by more than `tolerance`. For one constraint the first
        pass is the closed-form solution.
        """
        cdef Constraint* constraint
        cdef Py_ssize_t constraint_index, i
        cdef double current_margin, change, max_change
        cdef int _
        for _ in range(passes if self.constraint_count > 1 else 1):
            max_change = 0
            for constraint_index in range(self.constraint_count):
                constraint = &self.constraints[constraint_index]
                current_margin = 0
                for i in range(constraint.start, constraint.stop):
                    current_margin += self.weight_values[self.entries[i].slot] * self.entries[i].value
                change = max((constraint.margin - current_margin) / constraint.norm, -constraint.multiplier)
                change = min(change, self.largest_step - constraint.multiplier)
                if change:
                    self.update_multiplier(constraint, change)
                    max_change = max(max_change, fabs(change) * constraint.norm)
            poll_interrupt(&self.operation_count, 8 * self.entry_count)
            if max_change <= tolerance:
                break
        return 0

    cdef void update_multiplier(self, Constraint* constraint, float change) noexcept nogil:
        """Add `change` to the Lagrange multiplier of `constraint`, and update the weights accordingly."""
        cdef Py_ssize_t i
        constraint.multiplier += change
        for i in range(constraint.start, constraint.stop):
            self.weight_values[self.entries[i].slot] += change * self.entries[i].direction

    cdef int apply_adagrad_step(self, float learning_rate) except -1 nogil:
        """Take a complete AdaGrad step instead of a MIRA step, with the open constraint as the gradient."""
        self.require(0)
        if self.constraint_count:
            self.update_multiplier(&self.constraints[0], learning_rate)
        self.finish_step()
        return 0

    cdef void finish_step(self) noexcept nogil:
        """Record the step's updates for averaging and adaptive scaling, and clear its constraints."""
        cdef Constraint* constraint
        cdef History* history
        cdef Py_ssize_t constraint_index, i
        for constraint_index in range(self.constraint_count):
            constraint = &self.constraints[constraint_index]
            if constraint.multiplier:
                for i in range(constraint.start, constraint.stop):
                    history = &self.history[self.entries[i].slot]
                    history.timed_change += self.step_count * constraint.multiplier * self.entries[i].direction
                    history.squared_gradient_sum += self.entries[i].value * self.entries[i].value
        self.entry_count = self.closed_entry_count = self.constraint_count = 0
        self.step_count += 1

    def step(self, constraints, int passes, double tolerance):
        """Take one MIRA step from Python. Each of `constraints` is ({slot: value}, margin)."""
        cdef uint32_t slot
        for features, margin in constraints:
            for slot, value in features.items():
                self.add(&slot, 1, 0, value)
            self.require(margin)
        self.solve(passes, tolerance)
        self.finish_step()

    def shrink(self, float factor):
        """Apply weight decay: multiply the weights by `factor`, without changing their average so far."""
        cdef Py_ssize_t slot
        for slot in range(self.weight_values.shape[0]):
            self.history[slot].timed_change += self.step_count * (factor - 1) * self.weight_values[slot]
            self.weight_values[slot] *= factor

    def averaged(self):
        """Return the average of the weights over all steps, quantized to int16."""
        mean = self.history_array["timed_change"] * np.float32(-1 / max(self.step_count, 1))
        mean += self.weights.array
        scale = np.float32(max(mean.max(), -mean.min(), 1e-20) / 32767)
        mean /= scale
        return Weights(np.rint(mean, out=mean).astype(np.int16), scale)
