"""The vectorized inner loops, compiled once per instruction set and documented in loops.pxd.

Every build performs the same arithmetic in the same order, so the results are bitwise identical.
"""
from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, NAN, log
from libc.stddef cimport ptrdiff_t  # no-cython-lint
from libc.stdint cimport int16_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from mst_fast._kernels.simd.compiler cimport lowest_bit, prefetch
from mst_fast._kernels.simd.loops cimport (
    LOG_SUM, MAX_PLUS, SUM_PRODUCT, InnerSpans, Loops, Row, Semiring, Sums, Terms, get_inner_span,
)
from mst_fast._kernels.simd.loops cimport Transposition  # no-cython-lint
from mst_fast._kernels.simd.matrix cimport Matrix, get_element_address

include "registers.pxi"
include "argmax.pxi"
include "rows.pxi"
include "exponentials.pxi"
include "semiring_reduce.pxi"
include "semiring_backward.pxi"
include "siblings.pxi"
include "weight_sums.pxi"

cdef Loops loops
loops.row_maxima = row_maxima
loops.load_row = load_row
loops.widen_halves = widen_halves
loops.merge_rows = merge_rows
loops.fold[<int>MAX_PLUS] = fold_max_plus
loops.fold[<int>SUM_PRODUCT] = fold_sum_product
loops.fold[<int>LOG_SUM] = fold_log_sum
loops.add_rows = add_rows
loops.multiply_rows = multiply_rows
loops.multiply_and_fold = multiply_and_fold
loops.share_out = share_out
loops.average = average
loops.share_out_changes = share_out_changes
loops.gather_siblings = gather_siblings
loops.scatter_siblings = scatter_siblings
loops.best_of_sums = best_of_sums
loops.exponentiate = exponentiate
loops.add_short_runs = add_short_runs
loops.add_float_runs = add_float_runs
table = PyCapsule_New(&loops, "Loops", NULL)
