"""The functions on tensors, and the drop-in decoders that take tensors."""

import numpy as np
import pytest
from oracle import projectivity_modes, root_modes

import mst_fast
from mst_fast._convert import convert_tensors

torch = pytest.importorskip("torch")
mst_torch = pytest.importorskip("mst_fast.torch")
supar = pytest.importorskip("mst_fast.compat.supar")
devices = pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
LENGTHS = [4, 1, 3]


def make_random_scores(*shape, **options):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0)).to(**options).requires_grad_()


def make_word_mask(lengths, node_count):
    positions = torch.arange(node_count)
    return (positions > 0) & (positions <= torch.tensor(lengths)[:, None])


@devices
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_decode_of_tensors_matches_numpy(device, dtype):
    scores = make_random_scores(3, 5, 5, device=device, dtype=dtype)
    known_heads = torch.full((3, 5), -1, device=device)
    known_heads[0, 1] = 3
    expected = mst_fast.decode(scores.double().tolist(), LENGTHS, known_heads=known_heads.tolist())
    heads = mst_torch.decode(scores, torch.tensor(LENGTHS, device=device), known_heads=known_heads)
    assert (heads.device, heads.dtype) == (scores.device, torch.long)
    assert heads.tolist() == np.array(expected).tolist()
    assert mst_torch.decode([scores[2, :4, :4]])[0].tolist() == expected[2][:4].tolist()
    assert mst_fast.decode(scores[2], 3).tolist() == expected[2].tolist()


def test_cpu_float32_is_not_copied():
    scores = make_random_scores(3, 5, 5, dtype=torch.float32).transpose(1, 2)
    assert convert_tensors(scores).ctypes.data == scores.data_ptr()


@devices
@projectivity_modes
@root_modes
def test_gradcheck(device, projective, single_root):
    options = {"projective": projective, "single_root": single_root}
    scores = make_random_scores(3, 5, 5, device=device, dtype=torch.float64)
    known_heads = torch.tensor([-1, 2, -1, -1, -1], device=device)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda s: mst_torch.log_partition(s, LENGTHS, **options), scores)
        assert check(lambda s: mst_torch.log_partition([s[0], s[1, :3, :3]], **options), scores)
        assert check(lambda s: mst_torch.log_partition(s[0], known_heads=known_heads, **options), scores)


def test_lengths_and_known_heads_accept_every_format():
    scores, known_heads = make_random_scores(2, 4, 4, device="cpu"), np.array([[-1, 2, -1, -1], [-1, -1, 1, -1]])
    siblings = make_random_scores(2, 4, 4, 4, device="cpu")
    expected = mst_fast.log_partition(
        scores, [3, 2], known_heads=known_heads, projective=True, siblings=siblings
    ).tolist()
    for lengths in ([3, 2], np.array([2, 3])[::-1], list(torch.tensor([3, 2], dtype=torch.int32))):
        for heads in (known_heads, known_heads.tolist(), torch.tensor(known_heads), list(torch.tensor(known_heads))):
            for convert in (lambda tensor: tensor, list):
                actual = mst_torch.log_partition(
                    convert(scores), lengths, known_heads=heads, projective=True, siblings=convert(siblings)
                )
                assert actual.tolist() == expected
    assert mst_torch.log_partition([]).shape == mst_torch.log_partition(scores[:0]).shape == (0,)
    assert mst_torch.decode([]) == []
    assert mst_torch.log_partition(scores[0], [2]) == mst_torch.log_partition(scores[0], 2)


@devices
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_the_gradient_is_the_marginals(device, dtype):
    scores = make_random_scores(3, 5, 5, device=device, dtype=dtype)
    totals = mst_torch.log_partition(scores, LENGTHS)
    totals.sum().backward()
    assert totals.tolist() == mst_torch.log_partition(scores.detach(), LENGTHS).tolist()
    assert torch.equal(scores.grad, torch.from_numpy(mst_fast.marginals(scores, LENGTHS)).to(scores))


def test_gradient_with_create_graph_after_in_place_modification():
    scores = make_random_scores(4, 4, dtype=torch.float64)
    inner = scores * 1
    total = mst_torch.log_partition(inner)
    inner.zero_()
    (gradient,) = torch.autograd.grad(total, scores, create_graph=True)
    np.testing.assert_array_equal(gradient.detach(), mst_fast.marginals(scores))


@pytest.mark.parametrize("lengths", [None, 10**6 - 1])
def test_oversized_half_precision_scores_raise_before_copy(lengths):
    zero = torch.zeros((), dtype=torch.bfloat16, requires_grad=True)
    with pytest.raises(mst_fast.TooLargeError):
        mst_torch.TreeCRF(zero.expand(10**6, 10**6), lengths).entropy()
    siblings = zero.expand(10**4, 1002, 1002, 1002)
    with pytest.raises(mst_fast.TooLargeError):
        mst_torch.TreeCRF(siblings[..., 0], siblings=siblings, projective=True).entropy()


def test_half_precision_padding_may_exceed_size_limit_under_vmap():
    scores = torch.zeros((), dtype=torch.bfloat16).expand(2, 2503, 2503)
    totals = torch.vmap(lambda *arguments: mst_torch.TreeCRF(*arguments).log_partition)(scores, torch.tensor([3, 4]))
    np.testing.assert_allclose(totals.exp(), [3**2, 4**3])


def test_oversized_or_nan_tensors_raise():
    with pytest.raises(mst_fast.TooLargeError):
        mst_torch.decode(torch.zeros((), dtype=torch.bfloat16).expand(10**6, 10**6))
    with pytest.raises(ValueError, match=r"sentence 0: scores\[1, 0\] is nan"):
        mst_torch.decode(torch.full((2, 3, 3), torch.nan, dtype=torch.bfloat16, requires_grad=True))


@devices
def test_supar_conventions(device):
    scores, mask = make_random_scores(3, 5, 5, device=device), make_word_mask(LENGTHS, 5).to(device)
    siblings, before = make_random_scores(3, 5, 5, 5, device=device), scores.clone()
    for heads, expected in [
        (supar.mst(scores, mask), mst_fast.decode(scores, LENGTHS)),
        (supar.mst(scores, mask, multiroot=True), mst_fast.decode(scores, LENGTHS, single_root=False)),
        (supar.eisner(scores, mask), mst_fast.eisner(scores, LENGTHS)),
        (supar.eisner2o((scores, siblings), mask), mst_fast.eisner_siblings(scores, siblings, LENGTHS)),
    ]:
        assert (heads.device, heads.dtype) == (mask.device, torch.long)
        assert heads.tolist() == expected.clip(0).tolist()
    assert torch.equal(scores, before)
