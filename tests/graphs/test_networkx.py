"""The NetworkX backend, against NetworkX."""

import copy
import importlib
import os
import re
import subprocess
import sys
import warnings
from fractions import Fraction
from functools import partial

import networkx as nx
import numpy as np
import pytest
from oracle import run_python

FUNCTIONS = [
    nx.maximum_branching,
    nx.minimum_branching,
    nx.tree.minimal_branching,
    nx.maximum_spanning_arborescence,
    nx.minimum_spanning_arborescence,
]
functions = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
NODE_LABELS = ["a", ("b", 1), 2, frozenset([3]), 4.5, "f", -7]


def make_random_graph(kind, seed):
    """Return a graph whose weights are distinct signed powers of two, so that no two forests tie."""
    rng, graph = np.random.default_rng(seed), kind(title="kept out")
    graph.add_nodes_from(NODE_LABELS, colour="red")
    for power in rng.permutation(35).tolist():
        source, target = (NODE_LABELS[index] for index in rng.integers(len(NODE_LABELS), size=2))
        graph.add_edge(source, target, cost=int(rng.choice([-1, 1])) << power, power=power)
    del next(iter(graph.edges(data=True)))[2]["cost"]
    return graph


@functions
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("preserve_attrs", [False, True])
def test_result_graph_matches_networkx(function, kind, preserve_attrs):
    for seed in range(8):
        graph, options = (
            make_random_graph(kind, seed),
            {"attr": "cost", "default": 0.5, "preserve_attrs": preserve_attrs},
        )
        before = copy.deepcopy(graph)
        actual = function(graph, **options, backend="mst_fast")
        assert nx.utils.graphs_equal(graph, before)
        assert type(actual) is kind and nx.utils.graphs_equal(actual, function(before, **options))


@pytest.mark.parametrize("function", FUNCTIONS[3:])
@pytest.mark.parametrize(
    "graph", [nx.DiGraph(), nx.path_graph(3), nx.DiGraph([(0, 1), (2, 1)]), nx.empty_graph(2, nx.DiGraph)]
)
def test_exceptions_match_networkx(function, graph):
    with pytest.raises(nx.NetworkXException) as expected:
        function(graph.copy())
    with pytest.raises(nx.NetworkXException) as actual:
        function(graph, backend="mst_fast")
    assert (actual.type, str(actual.value)) == (expected.type, str(expected.value))


@pytest.mark.parametrize(
    "weights",
    [
        (2**62, 2**62 + 1),
        (0.5, 2**60),
        (False, True),
        (np.float32(1), np.int8(2)),
        (2**64 - 2, np.uint64(2**64 - 1)),
        (np.int64(2**62), np.uint64(2**62 + 1)),
        (float(2**62), 2**62 + 1),
    ],
)
def test_weights_are_compared_exactly_and_returned_unchanged(weights):
    graph = nx.DiGraph([(0, 1, {"weight": weights[0]}), (1, 0, {"weight": weights[1]})])
    ((_, _, actual),) = nx.maximum_spanning_arborescence(graph, backend="mst_fast").edges(data="weight")
    assert actual is weights[1]


@pytest.mark.parametrize(
    ("function", "weight"),
    [
        (nx.minimum_spanning_arborescence, sys.maxsize),
        (nx.minimum_spanning_arborescence, 2**64 - 1),
        (nx.tree.minimal_branching, sys.maxsize),
        (nx.maximum_spanning_arborescence, -sys.maxsize - 1),
        (nx.maximum_spanning_arborescence, np.uint64(0)),
    ],
)
def test_the_worst_64_bit_weight_is_an_arc(function, weight):
    graph = nx.empty_graph(3, nx.DiGraph)
    graph.add_weighted_edges_from([(2, 0, weight), (0, 1, weight), (1, 0, weight)])
    assert sorted(function(graph, backend="mst_fast").edges(data="weight")) == [(0, 1, weight), (2, 0, weight)]


@pytest.mark.parametrize(
    ("weight", "partition"), [(1, "part"), (Fraction(1, 3), None), (np.inf, None), (2**70 + 1, None), (10**400, None)]
)
def test_unsupported_input_raises_not_implemented_and_falls_back(weight, partition):
    graph = nx.DiGraph([(0, 1, {"weight": weight}), (1, 2, {})])
    with pytest.raises(NotImplementedError):
        nx.maximum_branching(graph, partition=partition, backend="mst_fast")
    with nx.config.backend_priority(generators=["mst_fast"]):
        assert len(nx.maximum_branching(graph, partition=partition).edges) == 2


def test_graph_mutation_between_calls_is_detected():
    graph = nx.DiGraph([(0, 1, {"weight": 2}), (1, 0, {})])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert list(nx.maximum_branching(graph, backend="mst_fast").edges) == [(0, 1)]
        graph[1][0]["weight"] = 3
        assert list(nx.maximum_branching(graph, backend="mst_fast").edges) == [(1, 0)]
        assert list(nx.maximum_branching(graph.reverse(copy=False), backend="mst_fast").edges) == [(0, 1)]


def test_importing_networkx_does_not_import_mst_fast_or_numpy():
    assert run_python("import networkx, sys; print('mst_fast' in sys.modules, 'numpy' in sys.modules)") == "False False"


def test_networkx_branching_tests_pass_with_backend(monkeypatch):
    """Run NetworkX's tests unmodified, with `FUNCTIONS` dispatched to the backend. Partitions are unsupported."""
    tests = importlib.import_module("networkx.algorithms.tree.tests.test_branchings")
    for function in FUNCTIONS:
        for module in (nx, nx.tree, nx.tree.branchings):
            monkeypatch.setattr(module, function.__name__, partial(function, backend="mst_fast"), raising=False)
    names = [name for name in dir(tests) if name.startswith("test_") and not re.search("partition|iterator", name)]
    assert len(names) > 20
    for name in names:
        getattr(tests, name)()


def test_networkx_backend_test_mode_passes(tmp_path):
    command = [sys.executable, "-m", "pytest", "--pyargs", "networkx.algorithms.tree.tests.test_branchings"]
    environment = {**os.environ, "NETWORKX_TEST_BACKEND": "mst_fast", "NETWORKX_FALLBACK_TO_NX": "1"}
    result = subprocess.run(
        [*command, "-k", "not iterator_m"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
