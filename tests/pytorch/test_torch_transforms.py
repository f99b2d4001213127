"""Compiling, `torch.func`, inference mode and autocast match eager autograd or raise NotImplementedError."""

import pytest

torch = pytest.importorskip("torch")
mst_torch = pytest.importorskip("mst_fast.torch")
TreeCRF, kl_divergence = mst_torch.TreeCRF, torch.distributions.kl_divergence
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
LENGTHS = torch.tensor([4, 2, 3])
GOLD = torch.tensor([[-1, 2, 0, 2, 2], [-1, 0, 1, -1, -1], [-1, -100, 1, -1, -1]])

QUANTITIES = {
    "function": lambda s, n, _: mst_torch.log_partition(s, n),
    "list": lambda s, *_: mst_torch.log_partition(
        [s[..., :3, :3], s] if s.ndim == 2 else list(s), projective=True
    ).sum(),
    "marginals": lambda s, n, _: TreeCRF(s, n).marginals,
    "entropy": lambda s, n, _: TreeCRF(s, n, projective=True).entropy(),
    "log_prob": lambda s, n, gold: TreeCRF(s, n).log_prob(gold),
    "kl": lambda s, n, _: kl_divergence(TreeCRF(s, n), TreeCRF(s.mT, n)),
    "siblings": lambda s, n, gold: TreeCRF(s, n, siblings=s[..., None] * s[..., None, :], projective=True).log_prob(
        gold
    ),
    "top_k": lambda s, n, _: TreeCRF(s, n).top_k(2)[1].sum(0),
    "mode": lambda s, n, _: (TreeCRF(s, n).mode + mst_torch.decode(s, n, projective=True)) * s[..., 0],
}
quantities = pytest.mark.parametrize("quantity", QUANTITIES.values(), ids=QUANTITIES)


def make_random_scores(*shape):
    return torch.randn(*shape or (3, 5, 5), generator=torch.Generator().manual_seed(0)).double().requires_grad_()


def make_loss(quantity):
    return lambda *arguments: quantity(*arguments).sin().sum()


def compute_value_and_gradient(loss, scores, *others):
    value = loss(scores, *others)
    return value, torch.autograd.grad(value, scores)[0]


def compute_combined_loss(scores, lengths, gold):
    return sum(make_loss(quantity)(scores, lengths, gold) for quantity in QUANTITIES.values())


@pytest.fixture
def compiled():
    torch.compiler.reset()
    return lambda function, **options: torch.compile(function, fullgraph=True, **{"backend": "aot_eager", **options})


@pytest.mark.parametrize("options", [{"backend": "eager"}, {}, {"backend": "inductor"}], ids=str)
def test_compiled_values_and_gradients_match_eager(compiled, options):
    arguments = make_random_scores(), LENGTHS, GOLD
    loss = compute_combined_loss if options.get("backend") != "inductor" else make_loss(QUANTITIES["log_prob"])
    torch.testing.assert_close(
        compute_value_and_gradient(compiled(loss, **options), *arguments), compute_value_and_gradient(loss, *arguments)
    )


def test_dynamic_shapes_do_not_recompile(compiled):
    def loss(scores, lengths):
        crf = TreeCRF(scores, lengths)
        return (crf.entropy() - crf.log_prob(crf.mode)).sum()

    function = compiled(loss, dynamic=True)
    for shape in [(3, 5, 5), (4, 7, 7), (6, 9, 9)]:
        arguments = make_random_scores(*shape), torch.full(shape[:1], 3)
        torch.testing.assert_close(
            compute_value_and_gradient(function, *arguments), compute_value_and_gradient(loss, *arguments)
        )
        torch.compiler.set_stance("fail_on_recompile")
    torch.compiler.set_stance("default")


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_values_match_with_gradients_disabled(compiled, mode):
    scores = make_random_scores()
    expected = compute_combined_loss(scores, LENGTHS, GOLD)
    with mode():
        torch.testing.assert_close(compute_combined_loss(scores, LENGTHS, GOLD), expected)
        torch.testing.assert_close(compute_combined_loss(scores * 1, LENGTHS + 0, GOLD), expected)
        torch.testing.assert_close(compiled(compute_combined_loss)(scores * 1, LENGTHS, GOLD), expected)
        assert compiled(lambda s: TreeCRF(s).sample((2,)))(scores).shape == (2, 3, 5)


@quantities
def test_func_grad_and_vmap_match_autograd(quantity):
    scores, loss = make_random_scores(), make_loss(quantity)
    expected = compute_value_and_gradient(loss, scores, LENGTHS, GOLD)[1]
    torch.testing.assert_close(torch.func.grad(loss)(scores, LENGTHS, GOLD), expected)

    per_sentence = [compute_value_and_gradient(loss, *sentence) for sentence in zip(scores, LENGTHS, GOLD)]
    values, gradients = map(torch.stack, zip(*per_sentence))
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(scores, LENGTHS, GOLD), gradients)
    actual = torch.vmap(loss, (2, 0, 0))(scores.movedim(0, 2), LENGTHS, GOLD)
    torch.testing.assert_close((actual, torch.autograd.grad(actual.sum(), scores)[0]), (values, gradients))

    batches = torch.stack([scores, 2 * scores])
    actual = torch.vmap(torch.func.grad(loss), (0, None, None))(batches, LENGTHS, GOLD)
    torch.testing.assert_close(actual[0], expected)


def test_compiled_per_sentence_gradients(compiled):
    function, arguments = (
        torch.vmap(torch.func.grad(make_loss(QUANTITIES["log_prob"]))),
        (make_random_scores(), LENGTHS, GOLD),
    )
    torch.testing.assert_close(compiled(function)(*arguments), function(*arguments))


def test_vmap_over_heads_and_samples():
    crf = TreeCRF(make_random_scores(), LENGTHS)
    samples = torch.vmap(lambda _: crf.sample(), randomness="different")(torch.zeros(20))
    assert len(samples.unique(dim=0)) > 10
    torch.testing.assert_close(torch.vmap(crf.log_prob)(samples), crf.log_prob(samples))


def test_hessian_apis_agree():
    scores, direction = make_random_scores(4, 4), make_random_scores(4, 4).T
    hessian = torch.autograd.functional.jacobian(lambda s: TreeCRF(s).marginals, scores)
    product = torch.tensordot(hessian, direction)
    assert product.abs().max() > 0.1
    torch.testing.assert_close(torch.autograd.functional.hessian(mst_torch.log_partition, scores), hessian)
    torch.testing.assert_close(torch.func.jacrev(torch.func.jacrev(mst_torch.log_partition))(scores), hessian)
    torch.testing.assert_close(torch.autograd.functional.hvp(mst_torch.log_partition, scores, direction)[1], product)
    torch.testing.assert_close(
        torch.autograd.functional.jvp(lambda s: TreeCRF(s).marginals, scores, direction)[1], product
    )


@quantities
def test_autocast_preserves_values_and_gradients(quantity):
    weights = make_random_scores(5, 5).detach().float().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        scores = make_random_scores().float() @ weights
        actual = make_loss(quantity)(scores, LENGTHS, GOLD)
    assert scores.dtype == torch.bfloat16
    expected = make_loss(quantity)(scores, LENGTHS, GOLD)
    torch.testing.assert_close(actual, expected)
    gradients = [torch.autograd.grad(loss, weights, retain_graph=True) for loss in (actual, expected)]
    torch.testing.assert_close(*gradients)


def differentiate(function, times):
    def compute_derivative(scores):
        return torch.autograd.grad(function(scores).sin().sum() + scores.pow(4).sum(), scores, create_graph=True)[0]

    return differentiate(compute_derivative, times - 1) if times else function


@pytest.mark.parametrize(
    ("name", "times"), [("function", 3), ("list", 3), ("log_prob", 3), ("marginals", 2), ("entropy", 2), ("kl", 2)]
)
def test_unsupported_derivative_order_raises(name, times):
    def quantity(scores):
        return QUANTITIES[name](scores, LENGTHS, GOLD)

    differentiate(quantity, times - 1)(make_random_scores())
    with pytest.raises(NotImplementedError, match="mst_fast.torch"):
        differentiate(quantity, times)(make_random_scores())
    for _ in range(times):
        quantity = torch.func.grad(make_loss(quantity))
    with pytest.raises(NotImplementedError, match="mst_fast.torch"):
        quantity(make_random_scores())


@pytest.mark.parametrize("name", sorted(set(QUANTITIES) - {"mode"}))
def test_forward_mode_raises(name):
    scores = make_random_scores().detach()
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda s: QUANTITIES[name](s, LENGTHS, GOLD), (scores,), (scores,))
    for mode in (torch.enable_grad, torch.no_grad):
        with pytest.raises(NotImplementedError, match="forward-mode"), torch.autograd.forward_ad.dual_level(), mode():
            QUANTITIES[name](torch.autograd.forward_ad.make_dual(scores, scores), LENGTHS, GOLD)


def test_the_hessian_of_kl_from_a_constant_is_that_of_the_log_partition():
    scores = make_random_scores(4, 4)
    teacher = TreeCRF(2 * scores.detach())
    actual = torch.func.jacrev(torch.func.grad(lambda s: kl_divergence(teacher, TreeCRF(s))))(scores)
    torch.testing.assert_close(actual, torch.autograd.functional.hessian(mst_torch.log_partition, scores))


def test_compiling_with_lengths_from_numpy(compiled):
    lengths, scores = LENGTHS.numpy(), make_random_scores()
    torch.testing.assert_close(
        compiled(lambda s: TreeCRF(s, lengths).entropy())(scores), TreeCRF(scores, lengths).entropy()
    )


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", ["function", "marginals", "entropy", "log_prob", "kl"])
def test_exported_program_computes_values_and_raises_on_backward(name, strict):
    class Loss(torch.nn.Module):
        def forward(self, scores, lengths, gold):
            return make_loss(QUANTITIES[name])(scores, lengths, gold) + scores.sum()

    arguments = make_random_scores(), LENGTHS, GOLD
    actual = torch.export.export(Loss(), arguments, strict=strict).module()(*arguments)
    torch.testing.assert_close(actual, Loss()(*arguments))
    with pytest.raises(NotImplementedError, match="exported program"):
        actual.backward()
