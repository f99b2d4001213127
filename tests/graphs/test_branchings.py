"""Arborescences and branchings against enumeration, exact arithmetic and the sentence decoder."""

import itertools
from functools import partial

import numpy as np
import oracle
import pytest
import rational
from scipy import sparse

import mst_fast
from mst_fast import NoTreeError, arborescence, branching

objectives = pytest.mark.parametrize("maximize", [False, True], ids=["least", "greatest"])
INT64 = np.iinfo(np.int64)
WEIGHT_GENERATORS = {
    **oracle.SCORE_GENERATORS,
    "signed-ties": lambda rng, shape: rng.integers(-2, 3, shape),
    "near-2**62": lambda rng, shape: 2**62 + rng.integers(0, 9, shape),
    "all-of-int64": lambda rng, shape: rng.choice(
        [INT64.min, INT64.min + 1, -1, 0, 1, INT64.max - 1, INT64.max], shape
    ),
    "all-of-uint64": lambda rng, shape: rng.choice(np.array([0, 1, 2**63, 2**64 - 2, 2**64 - 1], np.uint64), shape),
    "uint64-counts": lambda rng, shape: rng.integers(0, 3, shape).astype(np.uint64),
    "uint64-maxima": lambda rng, shape: ~rng.integers(0, 3, shape).astype(np.uint64),
    "int64-minima": lambda rng, shape: INT64.min + rng.integers(0, 3, shape),
    "int64-maxima": lambda rng, shape: INT64.max - rng.integers(0, 3, shape),
    "every-size": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-320, 300, shape),
    "three-masks": lambda rng, shape: oracle.make_masked_scores(rng, shape, oracle.MASKS["near-overflow"]),
}


def make_random_graph(kind, rng, node_count, density):
    """Return a weight matrix and a Boolean mask of its arcs. Both may include the diagonal, which must be ignored."""
    weights = WEIGHT_GENERATORS[kind](rng, (node_count, node_count))
    return weights, (rng.random((node_count, node_count)) < density) & np.isfinite(weights)


def generate_input_formats(weights, has_arc):
    yield np.ma.MaskedArray(weights, ~has_arc)
    yield np.ma.MaskedArray(np.asfortranarray(weights), ~has_arc)
    yield sparse.coo_array((weights[has_arc], np.nonzero(has_arc)), weights.shape).tocsr()


def compute_integer_scores(weights, has_arc, maximize):
    """Return exact integer scores to maximize, indexed [target][source], with None for a missing arc."""
    integer_weights = (
        weights.T.tolist() if weights.dtype.kind in "iu" else rational.to_integer_scores(weights.T.astype(float))
    )
    sign = 1 if maximize else -1
    return [
        [sign * weight if is_present else None for weight, is_present in zip(*row)]
        for row in zip(integer_weights, has_arc.T)
    ]


def compute_root_count_and_score(arc_scores, parents):
    """Return the root count and total score of the forest `parents`, or None if it uses a missing arc."""
    selected_scores = [arc_scores[node][parent] for node, parent in enumerate(parents) if parent >= 0]
    return None if None in selected_scores else (len(parents) - len(selected_scores), sum(selected_scores))


def is_forest(parents):
    return mst_fast.is_tree(np.append(-1, parents + 1), single_root=False)


@objectives
@pytest.mark.parametrize("kind", WEIGHT_GENERATORS)
def test_branchings_and_arborescences_match_enumeration(kind, maximize):
    rng = np.random.default_rng(len(kind))
    for index in range(25):
        node_count = min(index + 1, 5)
        weights, has_arc = make_random_graph(kind, rng, node_count, [0.25, 0.5, 1][index % 3])
        arc_scores, root = compute_integer_scores(weights, has_arc, maximize), index % node_count
        forests = {
            tuple(parents): compute_root_count_and_score(arc_scores, parents)
            for parents in oracle.enumerate_all_trees(node_count, False)[:, 1:] - 1
        }
        forests = {parents: summary for parents, summary in forests.items() if summary}
        spanning = max(forests.values(), key=lambda summary: (-summary[0], summary[1]))
        rooted = [summary for parents, summary in forests.items() if summary[0] == 1 and parents[root] < 0]
        for matrix in generate_input_formats(weights, has_arc):
            assert forests[tuple(branching(matrix, maximize=maximize))][1] == max(
                total for _, total in forests.values()
            )
            assert forests[tuple(branching(matrix, maximize=maximize, fewest_roots=True))] == spanning
            for requested_root, expected in [
                (None, spanning if spanning[0] == 1 else None),
                (root, max(rooted, default=None)),
            ]:
                if expected is None:
                    with pytest.raises(NoTreeError, match="mst_fast.branching"):
                        arborescence(matrix, requested_root, maximize=maximize)
                else:
                    parents = arborescence(matrix, requested_root, maximize=maximize)
                    assert forests[tuple(parents)] == expected and (
                        requested_root is None or parents[requested_root] == -1
                    )


def check_branchings(weights, has_arc, maximize):
    """Compare both kinds of branching, in every input form, with Chu-Liu-Edmonds on unbounded integers."""
    arc_scores = compute_integer_scores(weights, has_arc, maximize)
    for fewest_roots, root_score in [(False, 0), (True, -(1 << 2200))]:
        best = rational.compute_best_score([[], *([root_score, *row] for row in arc_scores)], False)
        for matrix in generate_input_formats(weights, has_arc):
            parents = branching(matrix, maximize=maximize, fewest_roots=fewest_roots)
            root_count, total = compute_root_count_and_score(arc_scores, parents)
            assert is_forest(parents) and total + root_count * root_score == best


@objectives
@pytest.mark.parametrize("kind", WEIGHT_GENERATORS)
def test_larger_graphs_match_exact_arithmetic(kind, maximize):
    rng = np.random.default_rng(len(kind))
    for node_count, density in [(30, 0.07), (40, 0.3), (70, 1)]:
        weights, has_arc = make_random_graph(kind, rng, node_count, density)
        check_branchings(weights, has_arc, maximize)


@objectives
@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_every_three_node_graph_with_the_worst_64_bit_weight(dtype, maximize):
    """That weight has the largest key, which must not be treated as a missing arc."""
    worst = np.iinfo(dtype).min if maximize else np.iinfo(dtype).max
    step = 1 if maximize else -1
    for offsets in itertools.product([None, 0, 2], repeat=6):
        weights, has_arc = np.zeros((3, 3), dtype), np.zeros((3, 3), bool)
        for arc, offset in zip(itertools.permutations(range(3), 2), offsets):
            weights[arc], has_arc[arc] = worst + step * (offset or 0), offset is not None
        check_branchings(weights, has_arc, maximize)


def test_a_uint64_zero_is_an_arc():
    weights = np.array([[0, 0, 3], [2, 0, 2], [2, 0, 0]], np.uint64)
    assert arborescence(weights, 2, maximize=True).tolist() == [2, 0, -1]


STRUCTURES = {
    "maximum": np.maximum,
    "source": lambda source, target: source + 0 * target,
    "sum": np.add,
    "xor": np.bitwise_xor,
    "or": np.bitwise_or,
    "blocks": lambda source, target: abs(source // 70 - target // 70) * 9 + np.maximum(source % 70, target % 70) // 9,
    "constant": lambda source, target: 0 * (source + target),
}


@objectives
@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("variant", ["int64", "noise", "masks", "disconnected"])
def test_structured_dense_graphs_match_their_sparse_format(variant, structure, maximize):
    """Many nodes prefer the same sources, so large cycles merge their columns, and then merge with each other.

    The sparse form never merges columns.
    """
    rng, node_count = np.random.default_rng(0), 215
    order = rng.permutation(node_count)
    costs = STRUCTURES[structure](order[:, None], order) - 100
    has_arc = rng.random(costs.shape) < 0.95
    if variant == "noise":
        costs = costs + rng.random(costs.shape) * 2
    elif variant == "masks":  # outside the range of each node's best arcs
        costs = np.where(order[:, None] // 110 != order // 110, 1e30, costs) + (rng.random(costs.shape) < 0.02) * 1e-9
    elif variant == "disconnected":
        has_arc &= order[:, None] // 110 == order // 110
    weights = -costs if maximize else costs
    arc_scores = compute_integer_scores(weights, has_arc, maximize)
    solvers = [partial(branching, fewest_roots=fewest_roots) for fewest_roots in (False, True)]
    if variant != "disconnected":
        solvers.append(partial(arborescence, root=order.argmax()))
    for solve in solvers:
        by_rows, by_columns, reference = (
            solve(matrix, maximize=maximize) for matrix in generate_input_formats(weights, has_arc)
        )
        assert is_forest(by_rows) and (by_rows == by_columns).all()
        (root_count, total), (expected_root_count, expected_total) = (
            compute_root_count_and_score(arc_scores, by_rows),
            compute_root_count_and_score(arc_scores, reference),
        )
        assert total == expected_total and (solve is solvers[0] or root_count == expected_root_count)


def make_clustered_weights(rng, node_count):
    """Return distances between hierarchically clustered points, which repeatedly exhaust each node's best arcs."""
    points = sum(
        rng.normal(size=(count, 2))[rng.integers(count, size=node_count)] * 30**-level
        for level, count in CLUSTER_LEVELS
    )
    return np.linalg.norm(points[:, None] - points, axis=2) * rng.uniform(1, 1.1, (node_count, node_count))


CLUSTER_LEVELS = list(enumerate([2, 5, 20, 10_000]))
DENSE_WEIGHT_GENERATORS = {
    "uniform": lambda rng, node_count: rng.random((node_count, node_count)),
    "clustered": make_clustered_weights,
    "few-weights": lambda rng, node_count: rng.integers(0, 3, (node_count, node_count)) * 1.0,
    "line": lambda _, node_count: (
        abs(np.arange(node_count)[:, None] - np.arange(node_count)) + np.arange(node_count) / 1024
    ),
    "popular-sources": lambda rng, node_count: (
        rng.random((node_count, 1)) + rng.random((node_count, node_count)) / 1000
    ),
    "maximum": lambda rng, node_count: (
        np.maximum(*np.indices((node_count, node_count))) + rng.random((node_count, node_count))
    ),
    "xor": lambda _, node_count: np.bitwise_xor(*np.indices((node_count, node_count))) * 1.0,
    "halves": lambda rng, node_count: (
        rng.random((node_count, node_count)) + 1e30 * (np.arange(node_count)[:, None] % 2 != np.arange(node_count) % 2)
    ),
}


@objectives
@pytest.mark.parametrize("shape", DENSE_WEIGHT_GENERATORS)
def test_arborescence_matches_decode(shape, maximize):
    weights = DENSE_WEIGHT_GENERATORS[shape](np.random.default_rng(0), 1100) * (-1 if maximize else 1)
    scores = np.pad(weights.T * (1 if maximize else -1), (1, 0))
    best = mst_fast.tree_score(scores, mst_fast.decode(scores))
    by_rows = arborescence(weights, maximize=maximize)
    assert (arborescence(np.asfortranarray(weights), maximize=maximize) == by_rows).all()
    complete_sparse = sparse.coo_array((weights.ravel(), np.indices(weights.shape).reshape(2, -1)))
    for parents in (by_rows, arborescence(complete_sparse, maximize=maximize)):
        heads = np.append(-1, parents + 1)
        assert mst_fast.is_tree(heads) and mst_fast.tree_score(scores, heads) == pytest.approx(best, 1e-12)


def test_unrooted_arborescence_is_optimal_over_all_roots():
    """The heuristic root choice is optimal for only some of these graphs."""
    rng, node_count = np.random.default_rng(0), 40
    for _ in range(60):
        weights = rng.integers(1, 1000, (node_count, node_count)) ** rng.integers(1, 4) * 1.0
        weights[
            (rng.random((node_count, node_count)) < 0.9)
            & (abs(np.arange(node_count)[:, None] - np.arange(node_count)) != 1)
        ] = np.inf

        def compute_total_weight(parents, weights=weights):
            return weights[parents[parents >= 0], parents >= 0].sum()

        best = min(compute_total_weight(arborescence(weights, root)) for root in range(node_count))
        assert (
            compute_total_weight(arborescence(weights))
            == compute_total_weight(arborescence(sparse.csr_array(weights)))
            == best
        )


def test_branching_omits_zero_weight_arcs():
    for weights in (np.zeros((3, 3)), np.zeros((3, 3), np.uint64)):
        for maximize in (False, True):
            assert branching(weights, maximize=maximize).tolist() == [-1, -1, -1]


def make_sparse_graph(node_count, sources, targets, weights):
    return sparse.coo_array((weights, (sources, targets)), (node_count, node_count)).tocsr()


def test_a_chain_of_a_million_nested_cycles():
    """Nodes 0..k close a cycle with node k+1, and only the last node's arcs lead back to 0 cheaply enough."""
    node_count = 1_000_001
    lower, upper = np.arange(node_count - 1), np.arange(1, node_count)
    weights = np.concatenate([np.zeros(node_count - 1, int), 1 + lower % 2])
    chain = make_sparse_graph(node_count, np.append(lower, upper), np.append(upper, lower), weights)
    assert (arborescence(chain, node_count - 1) == np.append(upper, -1)).all()
    assert (arborescence(chain) == np.append(-1, lower)).all()


@pytest.mark.parametrize("root", [0, 7])
def test_arborescence_of_large_star_graph(root):
    node_count = 300_000
    hub, leaves = np.zeros(node_count - 1, int), np.arange(1, node_count)
    weights = np.random.default_rng(0).random(2 * node_count - 2)
    expected = np.append(root, hub)
    expected[root] = -1
    assert (
        arborescence(make_sparse_graph(node_count, np.append(hub, leaves), np.append(leaves, hub), weights), root)
        == expected
    ).all()


def test_large_symmetric_graph_matches_scipy_spanning_tree():
    rng, node_count = np.random.default_rng(0), 50_000
    half = make_sparse_graph(
        node_count, *rng.integers(node_count, size=(2, 2 * node_count)), rng.integers(1, 1000, 2 * node_count)
    )
    graph = half.maximum(half.T)
    parents = branching(graph, maximize=False, fewest_roots=True)
    children = np.flatnonzero(parents >= 0)
    forest = sparse.csgraph.minimum_spanning_tree(graph)
    assert is_forest(parents) and (len(children), graph[parents[children], children].sum()) == (
        forest.nnz,
        forest.sum(),
    )
