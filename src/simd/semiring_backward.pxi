# Backward and tangent passes over computed sums. Each weights a term by its posterior: term / column total.


cdef enum Pass:
    SHARE_OUT
    AVERAGE
    AVERAGE_WITH_SHARED_LEFT
    SHARE_OUT_CHANGES


# One set of sums, and the parallel arrays for its factors and totals. Each pass reads only those that it needs.
cdef struct PassOperands:
    Sums weights
    Sums masses
    Sums tangents
    Sums mass_tangents
    InnerSpans inner  # of `masses` or `mass_tangents`, whichever the pass writes


cdef inline doubles load_totals(const Sums* sums, Py_ssize_t first, Py_ssize_t columns, double fill) noexcept nogil:
    """Load one register of totals from column `first`, with `fill` past the last column."""
    if first + LANES <= columns:
        return doubles_at(sums.totals + first)
    return doubles_load(sums.totals + first, low_mask(columns - first), doubles_of(fill))


cdef inline doubles invert_totals(
    Semiring semiring, const Sums* sums, Py_ssize_t first, Py_ssize_t columns
) noexcept nogil:
    """Return the semiring inverses of one register of totals, with NaN for a zero total and past the last column."""
    cdef doubles inverses
    if semiring == SUM_PRODUCT:
        inverses = doubles_div(doubles_of(1), load_totals(sums, first, columns, 0))
    else:
        inverses = doubles_sub(doubles_of(0), load_totals(sums, first, columns, -INFINITY))
    return doubles_add(inverses, doubles_mul(inverses, doubles_of(0)))


cdef inline void add_to_register(double* values, doubles amounts) noexcept nogil:
    doubles_store(values, doubles_add(doubles_at(values), amounts))


cdef inline void add_to_factors(
    const Sums* sums, const InnerSpans* inner, Py_ssize_t term, Py_ssize_t first, doubles amounts
) noexcept nogil:
    add_to_register(sums.terms.left + term * sums.terms.left_stride + first, amounts)
    add_to_register(sums.terms.right + term * sums.terms.right_stride + first, amounts)
    if inner:
        add_to_register(get_inner_span(inner, term) + first, amounts)


cdef inline bint compute_posteriors(
    bint is_linear, bint shared_left, int registers, const Terms* terms, Py_ssize_t term, Py_ssize_t first,
    const doubles* divisor, doubles* posteriors,
) noexcept nogil:
    """Write the posteriors of `term` to `posteriors`, with zero where `divisor` is NaN.

    May return False instead if all are zero.
    """
    cdef int r
    for r in range(registers):
        posteriors[r] = semiring_times(
            is_linear, load_term(is_linear, shared_left, terms, term, first + r * LANES), divisor[r]
        )
        if is_linear:
            posteriors[r] = doubles_max(posteriors[r], doubles_of(0))
    if is_linear:
        return True
    if not any_above(posteriors, registers, UNDERFLOW):
        return False
    exp_in_place(posteriors, registers, UNDERFLOW)
    return True


cdef inline void run_pass_registers(
    Pass pass_type, Semiring semiring, bint has_inner, int registers, const PassOperands* operands, Py_ssize_t first,
    Py_ssize_t columns,
) noexcept nogil:
    """Run the pass `pass_type` over all terms of `registers` registers of columns, starting at column `first`."""
    cdef bint is_linear = semiring == SUM_PRODUCT
    cdef bint shared_left = pass_type == AVERAGE_WITH_SHARED_LEFT
    cdef const InnerSpans* inner = &operands.inner if has_inner else NULL
    cdef doubles[BLOCK] divisor, mass, total, posteriors
    cdef doubles tangent
    cdef Py_ssize_t term, column
    cdef int r
    for r in range(registers):
        column = first + r * LANES
        divisor[r] = invert_totals(semiring, &operands.weights, column, columns)
        mass[r] = total[r] = doubles_of(0)
        if pass_type == SHARE_OUT or pass_type == SHARE_OUT_CHANGES:
            mass[r] = load_totals(&operands.masses, column, columns, 0)
        if pass_type == SHARE_OUT_CHANGES:  # the mass tangent of a term whose own tangent is zero
            tangent = doubles_mul(mass[r], load_totals(&operands.tangents, column, columns, 0))
            total[r] = doubles_sub(load_totals(&operands.mass_tangents, column, columns, 0), tangent)
    if pass_type == SHARE_OUT and not any_above(mass, registers, 0):
        return
    for term in range(operands.weights.terms.count):
        if not compute_posteriors(
            is_linear, shared_left, registers, &operands.weights.terms, term, first, divisor, posteriors
        ):
            continue
        for r in range(registers):
            column = first + r * LANES
            if pass_type == SHARE_OUT:
                add_to_factors(&operands.masses, inner, term, column, doubles_mul(posteriors[r], mass[r]))
                continue
            tangent = load_term(False, shared_left, &operands.tangents.terms, term, column)
            if pass_type == SHARE_OUT_CHANGES:
                tangent = doubles_add(total[r], doubles_mul(mass[r], tangent))
                add_to_factors(&operands.mass_tangents, inner, term, column, doubles_mul(posteriors[r], tangent))
            else:
                total[r] = doubles_add(total[r], doubles_mul(posteriors[r], tangent))
    if pass_type == AVERAGE or shared_left:
        for r in range(registers):
            doubles_store(operands.tangents.totals + first + r * LANES, total[r])


cdef inline void run_pass_columns(
    Pass pass_type, Semiring semiring, bint has_inner, const PassOperands* operands, Py_ssize_t columns
) noexcept nogil:
    cdef Py_ssize_t first = 0
    while columns - first > 3 * LANES:
        run_pass_registers(pass_type, semiring, has_inner, 4, operands, first, columns)
        first += 4 * LANES
    if columns - first > 2 * LANES:
        run_pass_registers(pass_type, semiring, has_inner, 3, operands, first, columns)
    elif columns - first > LANES:
        run_pass_registers(pass_type, semiring, has_inner, 2, operands, first, columns)
    elif columns > first:
        run_pass_registers(pass_type, semiring, has_inner, 1, operands, first, columns)


cdef inline void run_pass(
    Pass pass_type, Semiring semiring, PassOperands* operands, const InnerSpans* inner, Py_ssize_t columns
) noexcept nogil:
    """Run the pass `pass_type`, specialized for `semiring` and for whether `inner` is NULL."""
    if inner:
        operands.inner = inner[0]
    if semiring == SUM_PRODUCT and inner:
        run_pass_columns(pass_type, SUM_PRODUCT, True, operands, columns)
    elif semiring == SUM_PRODUCT:
        run_pass_columns(pass_type, SUM_PRODUCT, False, operands, columns)
    else:
        run_pass_columns(pass_type, LOG_SUM, inner != NULL, operands, columns)


cdef void share_out(
    Semiring semiring, const Sums* weights, const Sums* masses, const InnerSpans* inner, Py_ssize_t columns
) noexcept nogil:
    cdef PassOperands operands
    operands.weights = weights[0]
    operands.masses = masses[0]
    run_pass(SHARE_OUT, semiring, &operands, inner, columns)


cdef void average(
    Semiring semiring, bint shared_left, const Sums* weights, const Sums* tangents, Py_ssize_t columns
) noexcept nogil:
    cdef PassOperands operands
    operands.weights = weights[0]
    operands.tangents = tangents[0]
    if shared_left:
        run_pass(AVERAGE_WITH_SHARED_LEFT, semiring, &operands, NULL, columns)
    else:
        run_pass(AVERAGE, semiring, &operands, NULL, columns)


cdef void share_out_changes(
    Semiring semiring, const Sums* weights, const Sums* masses, const Sums* tangents, const Sums* mass_tangents,
    const InnerSpans* inner, Py_ssize_t columns,
) noexcept nogil:
    cdef PassOperands operands
    operands.weights = weights[0]
    operands.masses = masses[0]
    operands.tangents = tangents[0]
    operands.mass_tangents = mass_tangents[0]
    run_pass(SHARE_OUT_CHANGES, semiring, &operands, inner, columns)
