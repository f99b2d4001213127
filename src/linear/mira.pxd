cimport cython
from libc.stdint cimport int64_t, uint32_t

from mst_fast._kernels.linear.weights cimport Weights


cdef struct History:
    float timed_change  # the sum of each change times the step at which it was made
    float squared_gradient_sum  # over the weight's updates; reduces its step size, as in AdaGrad
    float pending  # the feature's value in the open constraint


cdef struct Entry:
    uint32_t slot
    float value  # of the feature in its constraint
    float direction  # how far its weight moves for a multiplier of one


cdef struct Constraint:
    Py_ssize_t start  # of its entries
    Py_ssize_t stop
    double margin
    double norm  # what a multiplier of one adds to w · features
    double multiplier  # so far in this step


@cython.final
cdef class Mira:
    cdef readonly Weights weights
    cdef float[::1] weight_values  # `weights.array`
    cdef object history_array
    cdef History[::1] history  # of each slot
    cdef Entry[::1] entries
    cdef Py_ssize_t entry_count
    cdef Py_ssize_t closed_entry_count  # later entries belong to the open constraint
    cdef Constraint[::1] constraints
    cdef Py_ssize_t constraint_count
    cdef double step_count  # finished
    cdef float caution
    cdef float largest_step
    cdef int64_t operation_count

    cdef int add(self, const uint32_t* slots, int count, int offset, float value) except -1 nogil
    cdef int require(self, double margin) except -1 nogil
    cdef int solve(self, int passes, double tolerance) except -1 nogil
    cdef void update_multiplier(self, Constraint* constraint, float change) noexcept nogil
    cdef int apply_adagrad_step(self, float learning_rate) except -1 nogil
    cdef void finish_step(self) noexcept nogil
