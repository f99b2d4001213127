"""Exact reference results for sentences too long to enumerate: textbook algorithms on Python's unbounded integers."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np

UNIT = 1 << 1074  # every float64 is an integer multiple of 1 / UNIT


def to_integer_scores(scores):
    """Return `scores` as integer multiples of 1 / UNIT, with None for a forbidden arc."""
    return [[int(Fraction(score) * UNIT) if score > -np.inf else None for score in row] for row in scores.tolist()]


def round_to_float(units):
    try:
        return units / UNIT
    except OverflowError:
        return math.inf if units > 0 else -math.inf


def compute_tree_score(integer_scores, heads):
    return sum(integer_scores[word][head] for word, head in enumerate(heads) if word)


def compute_best_score(integer_scores, single_root):
    """Return the best tree score by Chu-Liu-Edmonds. A root penalty beyond the float64 range enforces `single_root`."""
    penalty = UNIT << 1100 if single_root else 0
    arcs = {
        word: {
            head: score - penalty * (head == 0) for head, score in enumerate(row) if head != word and score is not None
        }
        for word, row in enumerate(integer_scores)
        if word
    }
    result = penalty
    while True:
        heads = {}
        for node, row in arcs.items():
            heads[node] = max(row, key=row.get)
            result += row[heads[node]]
            arcs[node] = {head: score - row[heads[node]] for head, score in row.items()}
        if not (cycle := _find_cycle(heads)):
            return result
        merged = {}
        for node, row in arcs.items():
            node = min(cycle) if node in cycle else node
            for head, score in row.items():
                head = min(cycle) if head in cycle else head
                if head != node:
                    merged.setdefault(node, {})[head] = max(score, merged.get(node, {}).get(head, score))
        arcs = merged


def _find_cycle(heads):
    for node in heads:
        path = []
        while node and node not in path:
            path.append(node)
            node = heads[node]
        if node:
            return set(path[path.index(node) :])
    return None


def round_fraction(value):
    return round_to_float(int(value * UNIT))


def normalize_totals(totals):
    """Return each tree's probability, to 28 digits however small it is, and its negative logarithm, as Fractions."""
    best = max(totals.values())
    gaps = {tree: Fraction(best - compute_tree_score, UNIT) for tree, compute_tree_score in totals.items()}
    weights = {tree: Fraction(Decimal(-float(gap)).exp()) for tree, gap in gaps.items() if gap < 1000}
    partition = sum(weights.values())
    return (
        {tree: weight / partition for tree, weight in weights.items()},
        {tree: gap + Fraction(math.log(partition)) for tree, gap in gaps.items()},
    )


def compute_kl(first_totals, second_totals):
    """Return KL as a Fraction, and its derivative by each tree's first score. Totals map a tree to its score in units.

    KL is inf if the trees that are missing from `second_totals` have a probability above 1e-300.
    """
    probabilities, first_surprisals = normalize_totals(first_totals)
    _, second_surprisals = normalize_totals(second_totals)
    if sum(probabilities[tree] for tree in probabilities.keys() - second_totals.keys()) > 1e-300:
        return math.inf, {}
    log_ratios = {
        tree: second_surprisals[tree] - first_surprisals[tree] for tree in probabilities if tree in second_totals
    }
    kl = sum(probabilities[tree] * log_ratio for tree, log_ratio in log_ratios.items())
    return kl, {tree: probabilities[tree] * (log_ratio - kl) for tree, log_ratio in log_ratios.items()}


class Weight:
    """factor * exp(exponent / UNIT). Only the small factor is ever rounded."""

    def __init__(self, exponent, factor=1.0):
        self.exponent, self.factor = exponent or 0, 0.0 if exponent is None else factor

    def __add__(self, other):
        if not self.factor or not other.factor:
            return self if self.factor else other
        high, low = (self, other) if self.exponent >= other.exponent else (other, self)
        return Weight(high.exponent, high.factor + low.factor * math.exp(round_to_float(low.exponent - high.exponent)))

    def __mul__(self, other):
        return Weight(self.exponent + other.exponent, self.factor * other.factor)

    def __truediv__(self, other):
        return Weight(self.exponent - other.exponent, self.factor / other.factor)

    def __float__(self):
        return self.factor * math.exp(round_to_float(self.exponent))

    def log(self):
        return round_to_float(self.exponent + int(Fraction(math.log(self.factor)) * UNIT))


ZERO = Weight(None)


def compute_projective_partition(integer_scores, single_root):
    """Return the partition function by Eisner's inside algorithm, as a Weight whose exponent is the best score."""
    node_count = len(integer_scores)
    complete, incomplete = {(s, s): Weight(0) for s in range(node_count)}, {}  # [head, other end]
    for width in range(1, node_count):
        for s, t in zip(range(node_count), range(width, node_count)):
            splits = [s] if single_root and s == 0 else range(s, t)
            split_sum = sum((complete[s, r] * complete[t, r + 1] for r in splits), ZERO)
            incomplete[s, t] = split_sum * Weight(integer_scores[t][s])
            incomplete[t, s] = split_sum * Weight(integer_scores[s][t] if s else None)
            complete[s, t] = sum((incomplete[s, r] * complete[r, t] for r in range(s + 1, t + 1)), ZERO)
            complete[t, s] = sum((incomplete[t, r] * complete[r, s] for r in range(s, t)), ZERO)
    return complete[0, node_count - 1]


def compute_non_projective_partition(integer_scores, single_root):
    """Return the partition function as the Laplacian's determinant, by GTH elimination (each pivot is a row sum)."""
    penalty = Weight(UNIT << 1100 if single_root else 0)
    rows = [[Weight(score) for score in row] for row in integer_scores]
    for row in rows:
        row[0] /= penalty
    result = penalty
    for eliminated in range(len(integer_scores) - 1, 0, -1):
        pivot = sum(rows[eliminated][:eliminated], ZERO)
        if not pivot.factor:
            return ZERO
        result *= pivot
        for row in rows[1:eliminated]:
            multiplier = row[eliminated] / pivot
            row[:eliminated] = [
                weight + multiplier * pivot_row_weight
                for weight, pivot_row_weight in zip(row, rows[eliminated][:eliminated])
            ]
    return result
