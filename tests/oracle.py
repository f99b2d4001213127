"""Reference results by enumeration, independent of mst_fast, and random score generators."""

import functools
import itertools
import math
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

FLOAT32, FLOAT64 = np.finfo(np.float32), np.finfo(np.float64)
root_modes = pytest.mark.parametrize("single_root", [True, False], ids=["one-root", "many-roots"])
projectivity_modes = pytest.mark.parametrize("projective", [False, True], ids=["any", "projective"])


def reaches_root(heads):
    for word in range(1, len(heads)):
        for _ in heads:
            word = heads[word] if word else 0
        if word:
            return False
    return True


def has_crossing_arcs(heads):
    arcs = [sorted(arc) for arc in enumerate(heads)][1:]
    return any(a < c < b < d for a, b in arcs for c, d in arcs)


@functools.cache
def enumerate_all_trees(word_count, single_root=True, projective=False):
    if single_root or projective:
        trees = enumerate_all_trees(word_count, False, False).tolist()
        return np.array(
            [t for t in trees if not (single_root and t.count(0) > 1) and not (projective and has_crossing_arcs(t))]
        )
    candidates = ((-1, *heads) for heads in itertools.product(range(word_count + 1), repeat=word_count))
    return np.array([heads for heads in candidates if reaches_root(heads)])


def get_arc_scores(scores, trees):
    return np.asarray(scores, np.float64)[np.arange(1, len(scores)), np.asarray(trees)[..., 1:]]


def enumerate_allowed_trees(scores, single_root, projective, known_heads=None):
    trees = enumerate_all_trees(len(scores) - 1, single_root, projective)
    is_allowed = (get_arc_scores(scores, trees) > -np.inf).all(axis=1)
    if known_heads is not None:
        is_allowed &= ((trees == known_heads) | (np.asarray(known_heads) < 0))[:, 1:].all(axis=1)
    return trees[is_allowed]


def sibling_parts(heads):
    """Yield each (word, head, sibling) in which `sibling` is the adjacent dependent between `word` and `head`."""
    for word, head in enumerate(heads[1:], 1):
        inner_siblings = [s for s in range(word, head, 1 if head > word else -1)[1:] if heads[s] == head]
        yield from ((word, head, sibling) for sibling in inner_siblings[:1])


def compute_exact_score(scores, heads):
    return sum(map(Fraction, get_arc_scores(scores, heads)), Fraction())


def find_approximate_best_indices(scores, trees, count=5):
    return np.argsort(-(get_arc_scores(scores, trees) / (16 if abs(scores).max() > 1 else 1)).sum(axis=1))[:count]


def compute_distribution(scores, trees):
    """Return log Z, each tree's probability and the marginals. Sums are exact, so masks lose no precision."""
    arcs = get_arc_scores(scores, trees)
    best = arcs[np.argmax((arcs / 16).sum(axis=1))] / 16
    with np.errstate(over="ignore"):
        gaps = np.array([math.fsum([*row, *-best]) for row in arcs / 16]) * 16
    weights = np.exp(gaps - gaps.max())
    probabilities = weights / weights.sum()
    marginals = np.zeros(scores.shape)
    for word in range(1, len(scores)):
        np.add.at(marginals[word], trees[:, word], probabilities)
    return sum(best.tolist()) * 16 + gaps.max() + np.log(weights.sum()), probabilities, marginals


def _make_masked_generator(value, dtype=np.float32):
    return lambda rng, shape: np.where(rng.random(shape) < 0.35, value, rng.normal(size=shape)).astype(dtype)


SCORE_GENERATORS = {
    "normal": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "ties": lambda rng, shape: rng.integers(0, 3, shape).astype(np.float32),
    "zeros": lambda rng, shape: rng.choice([0.0, -0.0], shape),
    "positive": lambda rng, shape: rng.random(shape) + 1,
    "root-loving": lambda rng, shape: rng.normal(size=shape) + 5 * (np.arange(shape[-1]) == 0),
    "root-shy": lambda rng, shape: rng.normal(size=shape) - 50 * (np.arange(shape[-1]) == 0),
    "symmetric": lambda rng, shape: 5 * ((half := rng.normal(size=shape)) + half.T),
    "shifted": lambda rng, shape: (rng.normal(size=shape) + 1e6).astype(np.float32),
    "huge": lambda rng, shape: (rng.uniform(-1, 1, shape) * FLOAT32.max).astype(np.float32),
    "huge64": lambda rng, shape: rng.uniform(-1, 1, shape) * FLOAT64.max,
    "tiny": lambda rng, shape: (rng.normal(size=shape) * 1e-42).astype(np.float32),
    "tiny64": lambda rng, shape: rng.normal(size=shape) * 1e-320,
    "forbidden": _make_masked_generator(-np.inf),
    "sparse": lambda rng, shape: np.where(rng.random(shape) < 0.6, -np.inf, rng.integers(0, 4, shape)),
    "mask-1e9": _make_masked_generator(-1e9),
    "mask-1e30": _make_masked_generator(-1e30),
    "mask-min": _make_masked_generator(FLOAT32.min),
    "mask-min64": _make_masked_generator(FLOAT64.min, np.float64),
}


def generate_score_matrices(kind, count=40, max_words=6):
    rng = np.random.default_rng(list(kind.encode()))
    for index in range(count):
        node_count = index % (max_words + 1) + 1 if index < 14 else rng.integers(4, max_words + 2)
        yield SCORE_GENERATORS[kind](rng, (node_count, node_count))


MASKS = {
    "1e4": [-1e4],
    "1e7": [-1e7],
    "1e9": [-1e9],
    "1e15": [-1e15],
    "1e30": [-1e30],
    "least": [FLOAT64.min],
    "two": [-1e9, -1e30],
    "three": [-1e9, -1e30, float(FLOAT32.min)],
    "middling": [-1e5, -1e8, -1e12],
    "with-least": [-1e4, -1e18, FLOAT64.min],
    "multiples": [-1e9, -2e9, -3e9],
    "tenfold": [-1e30, -1e31, -1e32],
    "both-widths": [-1e30, float(np.float32(-1e30)), -1e38],
    "unrelated": [-1e20, -math.e * 1e20, -math.pi * 1e20],
    "near-overflow": [-1e308, FLOAT64.min, -1e300],
    "forcing": [1e30, -1e30, -1e9],
    "with-inf": [-np.inf, -1e12, -1e25],
}
mask_sets = pytest.mark.parametrize("masks", MASKS.values(), ids=MASKS)


def make_masked_scores(rng, shape, masks):
    """Return scores with `masks` substituted or added: at random, on root arcs, across a bipartition or on rows."""
    scores = (
        rng.normal(size=shape) * rng.choice([0.01, 1, 20]) if rng.random() < 0.8 else rng.integers(0, 3, shape) * 1.0
    )
    word, head = np.indices(shape)[:2]
    side = rng.random(shape[0]) < 0.5
    is_masked = rng.random(shape) < rng.choice([0.1, 0.5, 0.8, 0.95])
    is_masked |= [is_masked, head == 0, (side[word] != side[head]) | (head == 0), side[word]][rng.integers(4)]
    return np.where(is_masked, rng.choice(masks, shape) + scores * (rng.random() < 0.3), scores)


def make_random_known_heads(rng, node_count):
    return np.where(rng.random(node_count) < 0.3, rng.integers(0, node_count, node_count), -1)


def run_python(code, **environment):
    """Run `code` in a subprocess that can import the test helpers, and return its standard output."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
