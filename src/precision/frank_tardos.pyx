"""Frank-Tardos (1987) rounding in exact integers: replace a few large masks by small digits with equally ordered sums.

Each level has one digit per mask, and the residuals are what no level represents. Two sums of `factor_count` masks then
compare as their digit sums do, top level first, by more than `slack`. If all levels tie, the sums differ by their
residuals.
"""
import math
from functools import lru_cache

import numpy as np

UNIT = 1 << 64  # masks are large, so they are integer multiples of 1 / UNIT
MAX_DIVISOR = 1 << 18  # the maximum number of units into which the largest mask is divided
MAX_COMBINATIONS = 1 << 22  # enumerated in the search for a near tie


cdef tuple compute_levels(tuple masks, int factor_count, double slack):
    """Return (each level's digits, top level first; the residuals) for sums of `factor_count` values from `masks`.

    `slack` is rounded up to a power of two so that sentences share cached results.
    """
    return _compute_levels(masks, factor_count, math.frexp(max(slack, 1.0))[1])


@lru_cache(maxsize=1024)
def _compute_levels(masks, factor_count, slack_bits):
    residuals = [int(mask * 2.0 ** 64) if abs(mask) < 1e18 else int(mask) * UNIT for mask in masks]
    denominator = UNIT
    levels = []
    while True:
        slack = denominator << slack_bits
        if digits := _scale_if_no_ties(residuals, factor_count, slack):
            return (*levels, digits), (0.0,) * len(masks)
        divisor = _find_divisor(residuals, factor_count, slack)
        if not divisor:
            return tuple(levels), tuple([residual / denominator for residual in residuals])
        digits, residuals = _quantize(residuals, divisor)
        levels.append(digits)
        denominator *= divisor


def _quantize(values, divisor):
    """Return the digits of `values` in units of max(|values|) / `divisor`, and the remainders times `divisor`."""
    max_magnitude = max(map(abs, values))
    digits = tuple([(2 * value * divisor + max_magnitude) // (2 * max_magnitude) for value in values])
    return digits, [value * divisor - digit * max_magnitude for value, digit in zip(values, digits)]


def _find_divisor(values, factor_count, slack):
    """Return the smallest divisor whose unit exceeds the spread of any sums of remainders plus `slack`, or 0."""
    max_magnitude = max(map(abs, values))
    max_divisor = min(max_magnitude // slack, MAX_DIVISOR)
    start = 1
    while start <= max_divisor:
        candidates = np.arange(start, min(64 * start, max_divisor + 1))
        quotients = np.outer([value / max_magnitude for value in values], candidates)
        spreads = np.ptp(quotients - np.rint(quotients), axis=0)
        for divisor in candidates[spreads * factor_count < 1.001].tolist():  # floats only prefilter
            remainders = _quantize(values, divisor)[1]
            if factor_count * (max(remainders) - min(remainders)) + slack * divisor < max_magnitude:
                return divisor
        start *= 64
    return 0


def _scale_if_no_ties(values, factor_count, slack):
    """Return `values` scaled down to a single level if no two sums nearly tie, otherwise None.

    Scaling needs far fewer bits than several levels do.
    """
    max_magnitude = max(map(abs, values))
    distinct = sorted({abs(value) for value in values} - {0})
    combinations = (4 * factor_count + 1) ** (len(distinct) - 1)
    if len(distinct) < 2 or combinations > MAX_COMBINATIONS or distinct[0] * combinations < max_magnitude:
        return None
    # A value and its negative may both occur, so a coefficient may differ by twice `factor_count`.
    counts = np.arange(-2 * factor_count, 2 * factor_count + 1)
    sums = np.zeros(1)
    for value in distinct[:len(distinct) - 1]:
        sums = np.add.outer(sums, counts * (value / max_magnitude)).ravel()
    gaps = np.abs(sums - np.rint(sums))
    gaps[len(gaps) // 2] = 1  # where all counts are zero
    gap = float(gaps.min())
    if 64 * gap * combinations < 1 or gap < 2 * slack / max_magnitude:
        return None
    return tuple([value / max_magnitude / gap for value in values])
