# The table of vectorised loops. loops.pyx fills one for each instruction set, and dispatch.pyx picks one.
from libc.stdint cimport int16_t, uint16_t, uint32_t

from mst_fast._kernels.simd.matrix cimport Matrix


cdef enum:
    MAX_LANES = 8  # doubles in the widest register


cdef enum Semiring:
    MAX_PLUS
    SUM_PRODUCT
    LOG_SUM


# Term j of column i is left[j * left_stride + i] times right[j * right_stride + i].
cdef struct Terms:
    double* left
    double* right
    Py_ssize_t left_stride
    Py_ssize_t right_stride
    Py_ssize_t count  # of terms


# Terms, and the location of their sums.
cdef struct Sums:
    Terms terms
    double* totals  # one per column


# The additional factors of the sums for arcs with siblings. Each left factor is multiplied by a span under the arc:
# term j by between[j * between_stride], except for the first-child term.
cdef struct InnerSpans:
    double* between
    Py_ssize_t between_stride
    double* first_child  # the span under an arc whose dependent has no sibling
    Py_ssize_t first_child_term


# A strided matrix of float32 or float64, and its packed copy.
cdef struct Transposition:
    char* data
    Py_ssize_t row_stride  # in bytes
    Py_ssize_t column_stride
    Py_ssize_t next_offset  # from `data` to that of the next call, for prefetching
    bint is_double
    Py_ssize_t row_count
    Py_ssize_t first_column  # earlier columns are unused
    Py_ssize_t column_count
    double* packed
    Py_ssize_t packed_stride  # in elements; `column_count` rounded up to a multiple of 4


# The arcs into a word or a contracted node, by head. The node's own words count as +inf.
cdef struct Row:
    const void* scores
    bint is_double
    double shift  # to subtract from each score
    float* entry  # the word at which each arc enters, as a float to share the vector primitives; or NULL, and
    int word  # then every arc enters at this word


ctypedef void (*Fold)(const Terms* terms, double* out, Py_ssize_t columns) noexcept nogil


cdef struct Loops:
    # Each row's maximum and the first column that attains it. Row r excludes column skip + r * skip_step.
    # A NaN makes the maximum +inf, unless `matrix.nan_forbids`. `column` may be NULL.
    void (*row_maxima)(const Matrix* matrix, int skip, int skip_step, double* best, int* column) noexcept nogil
    # One row of a square matrix, with -inf on the diagonal and for NaN.
    void (*load_row)(const Matrix* matrix, Py_ssize_t row, double* out) noexcept nogil
    # float16 to float32.
    void (*widen_halves)(const uint16_t* halves, float* out, Py_ssize_t count) noexcept nogil
    # into = max(into, source), elementwise, with `entry` from the larger. If `best` is not NULL, it and `column`
    # receive the largest finite element after column 0 and its index.
    void (*merge_rows)(
        const Row* into, bint empty, const Row* source, int size, double* best, int* column
    ) noexcept nogil
    # out[i] = the sum of column i's terms, in each Semiring.
    Fold[3] fold
    # Adds to each total its column's terms, where all columns share column 0's left factors. It takes two sets of
    # sums, which have the same number of terms.
    void (*add_rows)(Semiring semiring, const Sums* pair, Py_ssize_t columns) noexcept nogil
    # Multiplies each left factor by its right one, in place. With logarithms, that adds them.
    void (*multiply_rows)(Semiring semiring, const Terms* pairs, Py_ssize_t columns) noexcept nogil
    # Multiplies each left factor, in place, by its column's total and its inner span, and then does `fold`.
    void (*multiply_and_fold)(
        Semiring semiring, const Sums* sums, const InnerSpans* inner, Py_ssize_t columns
    ) noexcept nogil
    # The backward pass of `fold`: both factors of a term receive the term's posterior times its total's mass (its
    # marginal). So does its inner span, unless `inner` is NULL.
    void (*share_out)(
        Semiring semiring, const Sums* weights, const Sums* masses, const InnerSpans* inner, Py_ssize_t columns
    ) noexcept nogil
    # The forward-mode derivative of `fold` or `add_rows`. Tangents are those of the log weights, so a term's is the
    # sum of its factors', and a total's is the posterior-weighted mean of its terms'.
    void (*average)(
        Semiring semiring, bint shared_left, const Sums* weights, const Sums* tangents, Py_ssize_t columns
    ) noexcept nogil
    # The forward-mode derivative of `share_out`.
    void (*share_out_changes)(
        Semiring semiring, const Sums* weights, const Sums* masses, const Sums* tangents, const Sums* mass_tangents,
        const InnerSpans* inner, Py_ssize_t columns,
    ) noexcept nogil
    # Fills the packed copy. Numbers above `limit`, and NaN, become `limit`; unused columns and padding become -inf.
    void (*gather_siblings)(const Transposition* block, double limit) noexcept nogil
    # The reverse, for the used columns.
    void (*scatter_siblings)(const Transposition* block) noexcept nogil
    # The largest a[i] + b[i] + c[i], or NaN if any c[i] times `overflow_scale` is NaN or +inf.
    double (*best_of_sums)(
        const double* a, const double* b, const char* c, bint is_double, double overflow_scale, int size
    ) noexcept nogil
    # values = exp(values - shift).
    void (*exponentiate)(double* values, double shift, Py_ssize_t size) noexcept nogil
    # out[i] = the sum of table[start + i] over the starts, for i up to `width` rounded up to 16.
    void (*add_short_runs)(
        const int16_t* table, const uint32_t* starts, int count, int width, float* out
    ) noexcept nogil
    void (*add_float_runs)(const float* table, const uint32_t* starts, int count, int width, float* out) noexcept nogil


cdef inline double* get_inner_span(const InnerSpans* inner, Py_ssize_t term) noexcept nogil:
    return inner.first_child if term == inner.first_child_term else inner.between + term * inner.between_stride


cdef inline Py_ssize_t get_padded_length(Py_ssize_t size) noexcept nogil:
    """Return the length of a float64 scratch row for `size` elements, since the loops process full registers.

    It includes at least 32 elements of padding, and is an odd number of cache lines to avoid cache-set conflicts.
    """
    return ((size + 39) // 8 | 1) * 8
