# Sums of products in each semiring, for charts and for elimination.


cdef inline doubles semiring_times(bint is_linear, doubles a, doubles b) noexcept nogil:
    return doubles_mul(a, b) if is_linear else doubles_add(a, b)


cdef inline doubles load_term(
    bint is_linear, bint shared_left, const Terms* terms, Py_ssize_t term, Py_ssize_t first
) noexcept nogil:
    """Return one register of `term`'s values from column `first`. `shared_left` broadcasts column 0's left factor."""
    cdef const double* lefts = terms.left + term * terms.left_stride
    cdef doubles left = doubles_of(lefts[0]) if shared_left else doubles_at(lefts + first)
    return semiring_times(is_linear, left, doubles_at(terms.right + term * terms.right_stride + first))


cdef inline void finish_log_sum_exp(
    bint shared_left, int registers, const Terms* terms, Py_ssize_t first, const doubles* maxima, double* out
) noexcept nogil:
    """Finish a log-sum-exp into `out`, given each column's maximum term in `maxima`."""
    cdef doubles[BLOCK] total, ratios
    cdef double[BLOCK * LANES] totals
    cdef Py_ssize_t term
    cdef int r, i
    for r in range(registers):
        total[r] = doubles_sub(doubles_at(out + first + r * LANES), maxima[r]) if shared_left else doubles_of(0)
    if shared_left:
        exp_in_place(total, registers, NEGLIGIBLE)
    for term in range(terms.count):
        for r in range(registers):
            ratios[r] = doubles_sub(load_term(False, shared_left, terms, term, first + r * LANES), maxima[r])
        if not any_above(ratios, registers, NEGLIGIBLE):
            continue
        exp_in_place(ratios, registers, NEGLIGIBLE)
        for r in range(registers):
            total[r] = doubles_add(total[r], ratios[r])
    for r in range(registers):
        doubles_store(totals + r * LANES, total[r])
        doubles_store(out + first + r * LANES, maxima[r])
    for i in range(registers * LANES):
        if totals[i] > 1:
            out[first + i] += log(totals[i])


cdef inline doubles load_factors(bint is_linear, const double* factors, uint64_t lanes) noexcept nogil:
    """Load the `lanes` of `factors`, and the semiring's one elsewhere: the next row's values must not change."""
    if lanes == low_mask(LANES):
        return doubles_at(factors)
    return doubles_load(factors, lanes, doubles_of(1 if is_linear else 0))


cdef inline void fold_registers(
    Semiring semiring, bint shared_left, int set_count, int registers, const Sums* sums, const InnerSpans* inner,
    Py_ssize_t first, Py_ssize_t columns,
) noexcept nogil:
    """Sum the terms of `registers` registers of columns, starting at `first`, for `set_count` sets of sums.

    Two sets must have equal term counts, and are interleaved to hide the latency of addition. If `inner` is not NULL,
    there is one set, whose left factors are first multiplied as described for `multiply_and_fold`.
    """
    cdef bint is_linear = semiring == SUM_PRODUCT
    cdef doubles[2][BLOCK] total
    cdef doubles[BLOCK] arc_weights
    cdef uint64_t[BLOCK] lanes
    cdef doubles product, factor
    cdef double* left
    cdef Py_ssize_t term, column
    cdef int s, r
    for s in range(set_count):
        for r in range(registers):
            total[s][r] = doubles_of(0.0 if is_linear else -INFINITY)
            if shared_left:
                total[s][r] = doubles_at(sums[s].totals + first + r * LANES)
    for r in range(registers if inner else 0):
        column = first + r * LANES
        lanes[r] = low_mask(LANES if r < registers - 1 else min(columns - column, <Py_ssize_t>LANES))
        arc_weights[r] = load_factors(is_linear, sums.totals + column, lanes[r])
    # Backwards, because the first right factors were stored last, and a shifted load must wait for its store.
    for term in range(sums.terms.count - 1, -1, -1):
        for s in range(set_count):
            for r in range(registers):
                column = first + r * LANES
                if inner:
                    left = sums.terms.left + term * sums.terms.left_stride + column
                    factor = load_factors(is_linear, get_inner_span(inner, term) + column, lanes[r])
                    factor = semiring_times(
                        is_linear, semiring_times(is_linear, doubles_at(left), arc_weights[r]), factor
                    )
                    product = doubles_at(sums.terms.right + term * sums.terms.right_stride + column)
                    product = semiring_times(is_linear, factor, product)
                    doubles_store(left, factor)
                else:
                    product = load_term(is_linear, shared_left, &sums[s].terms, term, column)
                total[s][r] = doubles_add(total[s][r], product) if is_linear else doubles_max(total[s][r], product)
    for s in range(set_count):
        if semiring == LOG_SUM:
            finish_log_sum_exp(shared_left, registers, &sums[s].terms, first, total[s], sums[s].totals)
        else:
            for r in range(registers):
                doubles_store(sums[s].totals + first + r * LANES, total[s][r])


cdef inline void fold_columns(
    Semiring semiring, bint shared_left, int set_count, const Sums* sums, const InnerSpans* inner, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t first = 0
    while columns - first > 3 * LANES:
        fold_registers(semiring, shared_left, set_count, 4, sums, inner, first, columns)
        first += 4 * LANES
    if columns - first > 2 * LANES:
        fold_registers(semiring, shared_left, set_count, 3, sums, inner, first, columns)
    elif columns - first > LANES:
        fold_registers(semiring, shared_left, set_count, 2, sums, inner, first, columns)
    elif columns > first:
        fold_registers(semiring, shared_left, set_count, 1, sums, inner, first, columns)


cdef inline void fold_one(Semiring semiring, const Terms* terms, double* out, Py_ssize_t columns) noexcept nogil:
    cdef Sums sums = Sums(terms[0], out)
    fold_columns(semiring, False, 1, &sums, NULL, columns)


cdef void multiply_and_fold(
    Semiring semiring, const Sums* sums, const InnerSpans* inner, Py_ssize_t columns
) noexcept nogil:
    cdef Sums local_sums = sums[0]  # local copies, so the compiler knows that no store aliases them
    cdef InnerSpans local_inner = inner[0]
    if semiring == SUM_PRODUCT:
        fold_columns(SUM_PRODUCT, False, 1, &local_sums, &local_inner, columns)
    elif semiring == LOG_SUM:
        fold_columns(LOG_SUM, False, 1, &local_sums, &local_inner, columns)
    else:
        fold_columns(MAX_PLUS, False, 1, &local_sums, &local_inner, columns)


cdef void fold_max_plus(const Terms* terms, double* out, Py_ssize_t columns) noexcept nogil:
    fold_one(MAX_PLUS, terms, out, columns)


cdef void fold_sum_product(const Terms* terms, double* out, Py_ssize_t columns) noexcept nogil:
    fold_one(SUM_PRODUCT, terms, out, columns)


cdef void fold_log_sum(const Terms* terms, double* out, Py_ssize_t columns) noexcept nogil:
    fold_one(LOG_SUM, terms, out, columns)


cdef void add_rows(Semiring semiring, const Sums* pair, Py_ssize_t columns) noexcept nogil:
    if semiring == SUM_PRODUCT:
        fold_columns(SUM_PRODUCT, True, 2, pair, NULL, columns)
    else:
        fold_columns(LOG_SUM, True, 2, pair, NULL, columns)


cdef inline void multiply_register(bint is_linear, Terms pairs, Py_ssize_t first, uint64_t lanes) noexcept nogil:
    cdef double* left = pairs.left + first
    cdef const double* right = pairs.right + first
    cdef doubles factors
    for _ in range(pairs.count):
        factors = load_factors(is_linear, right, lanes)
        doubles_store(left, semiring_times(is_linear, doubles_at(left), factors))
        left += pairs.left_stride
        right += pairs.right_stride


cdef inline void multiply_columns(bint is_linear, Terms pairs, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t first = 0
    while columns - first >= LANES:
        multiply_register(is_linear, pairs, first, low_mask(LANES))
        first += LANES
    if columns > first:
        multiply_register(is_linear, pairs, first, low_mask(columns - first))


cdef void multiply_rows(Semiring semiring, const Terms* pairs, Py_ssize_t columns) noexcept nogil:
    if semiring == SUM_PRODUCT:
        multiply_columns(True, pairs[0], columns)
    else:
        multiply_columns(False, pairs[0], columns)


cdef inline double compute_max_sum(
    const double* a, const double* b, const real* c, double overflow_scale, int size
) noexcept nogil:
    """Implement `best_of_sums` (see loops.pxd) for one element type of `c`."""
    cdef doubles third, check
    cdef doubles top = doubles_of(-INFINITY)
    cdef uint64_t valid_mask = low_mask(LANES)
    cdef int i = 0
    while i < size:
        third = load_widened(c, i, size, -1, -INFINITY)
        check = doubles_add(doubles_mul(third, doubles_of(overflow_scale)), doubles_of(-INFINITY))  # NaN for +inf too
        valid_mask &= doubles_equal(check, check)
        top = doubles_max(doubles_add(doubles_add(doubles_at(a + i), doubles_at(b + i)), third), top)
        i += LANES
    return doubles_top(top) if valid_mask == low_mask(LANES) else NAN


cdef double best_of_sums(
    const double* a, const double* b, const char* c, bint is_double, double overflow_scale, int size
) noexcept nogil:
    if is_double:
        return compute_max_sum(a, b, <const double*>c, overflow_scale, size)
    return compute_max_sum(a, b, <const float*>c, overflow_scale, size)
