"""Every backend against autograd over an enumeration of all trees, and against the documented failure behaviour.

Tests of accuracy pass `validate_args=False`, so that the Triton backend cannot hand a sentence to the CPU backend.
"""

import oracle
import pytest
from backend_cases import (
    CPU,
    differentiate,
    evaluate_quantity,
    families,
    list_quantities,
    make_crf,
    make_leaves,
    make_scores,
    targets,
    torch,
)
from oracle import root_modes

import mst_fast

functions = pytest.importorskip("mst_fast.torch")
LENGTHS = [4, 3, 0]
HEADS = torch.tensor([[-1, 2, 0, 2, 2], [7, -100, 1, -1, 99], [-1] * 5])  # complete, partial, and without words
QUANTITIES = list_quantities(HEADS)


def enumerate_trees(family, scores, index, length, single_root):
    """Return the trees of sentence `index` and their float64 scores."""
    trees = torch.tensor(oracle.enumerate_all_trees(length, single_root, family != "nonprojective"))
    totals = scores[0].double()[index, torch.arange(1, length + 1), trees[:, 1:]].sum(1)
    for siblings in scores[1:]:
        parts = [[siblings[index][part].double() for part in oracle.sibling_parts(tree)] for tree in trees.tolist()]
        totals = totals + torch.stack([sum(terms, totals.new_zeros(())) for terms in parts])
    return trees, totals


def enumerate_quantity(name, family, scores, other_scores, lengths=LENGTHS, single_root=True, heads=HEADS):
    leaves, other_leaves = (make_leaves([tensor.double() for tensor in each], "cpu") for each in (scores, other_scores))
    values = []
    for index, length in enumerate(lengths):
        trees, totals = enumerate_trees(family, leaves, index, length, single_root)
        other_totals = enumerate_trees(family, other_leaves, index, length, single_root)[1]
        is_allowed = totals > -1e8
        trees, totals, other_totals = trees[is_allowed], totals[is_allowed], other_totals.log_softmax(0)[is_allowed]
        logs = totals.log_softmax(0)
        required = heads[index, : length + 1]
        is_match = ((trees == required) | (required < 0))[:, 1:].all(1)
        results = {
            "log_partition": totals.logsumexp(0),
            "marginals": torch.autograd.grad(totals.logsumexp(0), leaves[0], create_graph=True)[0][index],
            "log_prob": logs[is_match].logsumexp(0),
            "score": totals[is_match].logsumexp(0),
            "entropy": -(logs.exp() * logs).sum(),
            "kl": (logs.exp() * (logs - other_totals)).sum(),
        }
        values.append(results[name])
    return differentiate(torch.stack(values), leaves + other_leaves)


def assert_matches_enumeration(name, target, family, scores, other_scores, lengths, tolerance=1e-5, single_root=True):
    heads = HEADS[: len(lengths)]
    options = {"single_root": single_root, "validate_args": False}
    actual = evaluate_quantity(list_quantities(heads)[name], target, family, scores, other_scores, lengths, **options)
    expected = enumerate_quantity(name, family, scores, other_scores, lengths, single_root)
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=tolerance)


@targets
@families
@root_modes
@pytest.mark.parametrize("name", QUANTITIES)
def test_values_and_gradients(target, family, single_root, name):
    scores, other_scores = (make_scores(family, LENGTHS, seed) for seed in (0, 1))
    assert_matches_enumeration(name, target, family, scores, other_scores, LENGTHS, single_root=single_root)


@targets
@families
@pytest.mark.parametrize("name", ["log_prob", "kl"])
def test_float64_scores_are_computed_in_float64(target, family, name):
    scores, other_scores = (make_scores(family, [4], seed, dtype=torch.float64) for seed in (0, 1))
    assert_matches_enumeration(name, target, family, scores, other_scores, [4], tolerance=1e-12)


@targets
@families
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_scores_with_any_strides(target, family, dtype):
    scores = make_scores(family, [4, 3], scale=3, dtype=dtype)
    leaves = make_leaves(scores, target.device)
    views = [torch.stack([leaf, leaf], -1).movedim(0, -1).contiguous().movedim(-1, 0)[..., 1] for leaf in leaves]
    crf = make_crf(target, family, views, [4, 3], validate_args=False)
    value, *gradients = differentiate(crf.log_prob(HEADS[:2]), leaves)
    expected_value, *expected_gradients = enumerate_quantity("log_prob", family, scores, scores, [4, 3])
    torch.testing.assert_close(value, expected_value, atol=1e-5, rtol=0)
    torch.testing.assert_close(gradients, expected_gradients[: len(leaves)], atol=1e-6, rtol=torch.finfo(dtype).eps)


@targets
@families
@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (30, -1e4), (3e3, 0), (1e6, 0), (1, 1e6)])
def test_scores_of_any_scale(target, family, scale, offset):
    scores = make_scores(family, [4], seed=2, scale=scale)
    scores[0] += offset
    assert_matches_enumeration("log_partition", target, family, scores, scores, [4])


@targets
@families
@pytest.mark.parametrize("mask", [-torch.inf, -1e9, -1e30, torch.finfo(torch.float32).min])
def test_masks_that_some_tree_avoids(target, family, mask):
    scores, other_scores = (make_scores(family, [4], seed) for seed in (3, 4))
    for tensors in (scores, other_scores):
        tensors[0][0, [1, 1, 3, 4], [0, 3, 4, 1]] = mask
        for siblings in tensors[1:]:
            siblings[0, 4, 2, 3] = mask
    assert_matches_enumeration("kl", target, family, scores, other_scores, [4])


@targets
@pytest.mark.parametrize("mask", [-torch.inf, -1e30])
def test_the_word_with_the_best_root_arc_cannot_head_the_sentence(target, mask):
    (scores,) = make_scores("nonprojective", [4])
    scores[0, 1, 0] = 50
    scores[0, 3, [1, 2]] = scores[0, 4, [1, 2]] = mask  # words 3 and 4 reach only each other and the root
    assert_matches_enumeration("marginals", target, "nonprojective", [scores], [scores], [4])


@targets
@families
@pytest.mark.parametrize("mask", [-1e9, -1e30])
def test_masks_that_no_tree_avoids_cancel(target, family, mask):
    def compute_results(fill):
        scores = make_scores(family, [3, 4])
        scores[0][1, :, 0] = fill
        quantity = list_quantities(HEADS[[2, 0]])["log_prob"]
        return evaluate_quantity(quantity, target, family, scores, scores, [3, 4])

    torch.testing.assert_close(compute_results(mask), compute_results(0), atol=1e-5, rtol=0)


@targets
@families
@root_modes
def test_the_mode_is_a_best_tree(target, family, single_root):
    lengths = [5, 4, 4, 1, 0]
    scores = make_scores(family, lengths, seed=5, scale=2)
    for tensor in scores:
        tensor[2] = (tensor[2] / 4).round()  # ties
    crf = make_crf(target, family, make_leaves(scores, target.device), lengths, single_root=single_root)
    for index, (length, heads) in enumerate(zip(lengths, crf.mode.cpu())):
        trees, totals = enumerate_trees(family, scores, index, length, single_root)
        assert totals[(trees == heads[: length + 1]).all(1)].tolist() == [totals.max().item()]
        assert (heads[length + 1 :] == -1).all()


@targets
@families
def test_events_with_known_heads_and_impossible_events(target, family):
    scores = make_scores(family, [4])
    scores[0][0, 3, 4] = -torch.inf
    events = [
        [-1, 0, 1, 2, 1],  # possible and complete
        [-1, -1, 1, -1, -1],  # possible and partial
        [-1, 3, 0, 2, 1],  # crossing
        [-1, 2, 1, 0, 1],  # a cycle
        [-1, 2, 1, -1, -1],  # a cycle in a partial tree
        [-1, 0, 0, 2, 1],  # two roots
        [-1, 0, 1, 4, 1],  # a forbidden arc
        [-1, 0, 5, 2, 1],  # a head beyond the sentence
        [-1, 0, 1, 2, 3],  # a conflict with a known head
    ]
    leaves = make_leaves(scores, target.device)
    crf = make_crf(target, family, leaves, [4], known_heads=[-1, -1, -1, -1, 1], validate_args=False)
    actual = crf.log_prob(torch.tensor(events).unsqueeze(1))

    reference_leaves = make_leaves(scores, "cpu")
    trees, totals = enumerate_trees(family, reference_leaves, 0, 4, True)
    is_allowed = (trees[:, 4] == 1) & totals.isfinite()
    trees, logs = trees[is_allowed], totals[is_allowed].log_softmax(0)
    matches = [((trees == event) | (event < 0)).all(1) for event in torch.tensor(events)]
    expected = torch.stack([logs[is_match].logsumexp(0) for is_match in matches]).unsqueeze(1)
    assert expected.isfinite().sum() == (3 if family == "nonprojective" else 2)
    torch.testing.assert_close(
        differentiate(actual, leaves), differentiate(expected, reference_leaves), atol=1e-5, rtol=0
    )


@targets
@pytest.mark.parametrize(
    ("family", "other_family", "other_single_root"),
    [("siblings", "nonprojective", True), ("projective", "siblings", False)],
)
def test_kl_between_families(target, family, other_family, other_single_root):
    scores, other_scores = make_scores(family, [4], seed=0), make_scores(other_family, [4], seed=1)
    leaves, other_leaves = make_leaves(scores, target.device), make_leaves(other_scores, target.device)
    crf = make_crf(target, family, leaves, [4], validate_args=False)
    other = make_crf(target, other_family, other_leaves, [4], single_root=other_single_root)
    actual = differentiate(torch.distributions.kl_divergence(crf, other), leaves + other_leaves)

    leaves, other_leaves = make_leaves(scores, "cpu"), make_leaves(other_scores, "cpu")
    trees, totals = enumerate_trees(family, leaves, 0, 4, True)
    other_trees, other_totals = enumerate_trees(other_family, other_leaves, 0, 4, other_single_root)
    other_logs = other_totals.log_softmax(0)[(trees[:, None] == other_trees).all(-1).nonzero()[:, 1]]
    expected = (totals.softmax(0) * (totals.log_softmax(0) - other_logs)).sum(0, keepdim=True)
    torch.testing.assert_close(actual, differentiate(expected, leaves + other_leaves), atol=1e-5, rtol=0)


@targets
def test_kl_to_a_distribution_that_forbids_a_tree_is_infinite(target):
    scores, other_scores = (make_scores("nonprojective", [3], seed) for seed in (0, 1))
    other_scores[0][0, 1, 2] = -torch.inf
    value, *gradients = evaluate_quantity(QUANTITIES["kl"], target, "nonprojective", scores, other_scores, [3])
    assert value.isposinf().all()
    assert not any(gradient.any() for gradient in gradients)


@targets
@pytest.mark.parametrize("family", ["nonprojective", "projective"])
def test_a_large_direction_on_an_arc_that_no_tree_has_changes_nothing(target, family):
    def compute_results(magnitude):
        scores, other_scores = (make_scores(family, [4], seed)[0] for seed in (1, 2))
        scores[0, 1, [0, 2, 4]] = -torch.inf  # word 3 is the head of word 1, and so cannot be its dependent
        other_scores[0, 3, 1] -= magnitude
        leaves = make_leaves([scores], target.device)
        crf, other = (
            make_crf(target, family, tensors, [4], validate_args=False)
            for tensors in (leaves, [other_scores.to(target.device)])
        )
        expected_score = (crf.marginals * other.scores.nan_to_num()).sum()
        return differentiate(expected_score, leaves)[1:], differentiate(QUANTITIES["kl"](crf, other), leaves)[1:]

    torch.testing.assert_close(compute_results(1e9), compute_results(0), atol=1e-5, rtol=0)


@targets
@families
def test_an_arc_that_both_distributions_mask_differently(target, family):
    scores, other_scores = (make_scores(family, [4], seed) for seed in (0, 1))
    scores[0][0, 1, 2] = -1e9
    other_scores[0][0, 1, 2] = -torch.inf
    assert_matches_enumeration("kl", target, family, scores, other_scores, [4])


def corrupt_second_sentence(scores, fault):
    if fault == "no tree":
        scores[0][1, 1, [0, 3]] = scores[0][1, 2, [0, 3]] = -torch.inf
    elif fault == "sibling":
        scores[1][1, 3, 1, 2] = torch.nan
    else:
        scores[0][1, 2, 3] = float(fault)


FAULTS = [
    ("nonprojective", "nan", ValueError, r"sentence 1: scores\[2, 3\] is nan"),
    ("nonprojective", "no tree", mst_fast.NoTreeError, "sentence 1: no allowed arcs lead from the root to words 1, 2"),
    ("projective", "inf", ValueError, r"sentence 1: scores\[2, 3\] is inf"),
    ("projective", "no tree", mst_fast.NoTreeError, "sentence 1: no allowed arcs"),
    ("siblings", "sibling", ValueError, r"sentence 1: siblings\[3, 1, 2\] is nan"),
]


@targets
@pytest.mark.parametrize(("family", "fault", "error", "message"), FAULTS)
def test_a_failed_sentence_raises_by_default(target, family, fault, error, message):
    scores = make_scores(family, [1, 3])
    corrupt_second_sentence(scores, fault)
    crf = make_crf(target, family, make_leaves(scores, target.device), [1, 3])
    for compute in (lambda: crf.log_prob([-1, 0, 1, 2]), lambda: crf.mode):
        with pytest.raises(error, match=f"^{message}.*validate_args=False"):
            compute()


@targets
@pytest.mark.parametrize(("family", "fault"), [case[:2] for case in FAULTS])
def test_a_failed_sentence_is_nan_without_validation(target, family, fault):
    lengths = [2, 3]
    clean_scores, scores = make_scores(family, lengths), make_scores(family, lengths)
    corrupt_second_sentence(scores, fault)
    quantities = list_quantities(torch.tensor([-1, 0, 1, 2]))
    quantities["reverse kl"] = lambda crf, other: torch.distributions.kl_divergence(other, crf)
    for name in ["log_prob", "entropy", "reverse kl"]:
        actual = evaluate_quantity(quantities[name], target, family, scores, clean_scores, lengths, validate_args=False)
        expected = evaluate_quantity(quantities[name], CPU, family, clean_scores, clean_scores, lengths)
        for actual_tensor, expected_tensor in list(zip(actual, expected))[: 1 + len(scores)]:
            torch.testing.assert_close(actual_tensor[0], expected_tensor[0], atol=1e-5, rtol=0)
            assert actual_tensor[1].isnan().all(), name

    crf = make_crf(target, family, make_leaves(scores, target.device), lengths, validate_args=False)
    trees, tree_scores = crf.top_k(2)
    assert tree_scores[:, 0].isfinite().all() and tree_scores[:, 1].isnan().all()
    for heads in (crf.mode, crf.sample(), *trees):
        assert mst_fast.is_tree(heads[0, :3].tolist())
        assert (heads[1] == -1).all()


@targets
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lengths": [1, 3]}, "sentence 1: length 3 is outside 0..2"),
        ({"lengths": [-1, 2]}, "sentence 0: length -1"),
        ({"known_heads": [[-1, 0, 1], [-1, 10**12, 0]]}, r"sentence 1: known_heads\[1\] is 1000000000000"),
    ],
)
def test_indices_out_of_range_raise(target, arguments, message):
    scores = torch.zeros(2, 3, 3, device=target.device)
    with pytest.raises(ValueError, match=f"^{message}") as error:
        functions.log_partition(scores, backend=target.backend, **arguments)
    assert "validate_args" not in str(error.value)
    with pytest.raises(ValueError, match=f"^{message}"):
        functions.TreeCRF(scores, backend=target.backend, **arguments).score([-1, 0, 1])


@targets
def test_lists_and_empty_batches(target):
    matrices = [torch.zeros(size, size, device=target.device) for size in (3, 4, 3)]
    values = functions.log_partition(matrices, backend=target.backend)
    assert values.exp().tolist() == pytest.approx([2, 9, 2])
    matrices[2][1, 0] = torch.nan
    with pytest.raises(ValueError, match=r"^sentence 2: scores\[1, 0\] is nan"):
        functions.decode(matrices, projective=True, backend=target.backend)
    crf = functions.TreeCRF(torch.zeros(2, 3, 3, device=target.device), backend=target.backend)
    assert crf.log_prob(torch.zeros(0, 2, 3, dtype=torch.long)).shape == (0, 2)
    assert functions.log_partition(crf.scores[:0], backend=target.backend).shape == (0,)
