"""The operators' registrations, and what tracing and batched gradients make of them."""

import pytest
from backend_cases import CPU, TreeCRF, make_scores, targets, torch

operators = pytest.importorskip("mst_fast.torch.operators")
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx
HEADS = torch.tensor([[-1, 2, 0], [-1, 0, -1]])
LENGTHS = torch.tensor([2, 1])
# The arguments after the common ones, from the four tensors of the batch.
OWN_ARGUMENTS = {
    "decode": lambda _: (),
    "decode_k_best": lambda _: (3,),
    "sample_trees": lambda _: (torch.tensor([1, 2]), 3),
    "compute_log_partition": lambda _: (True,),
    "compute_entropy": lambda _: (False,),
    "compute_log_probability": lambda batch: (HEADS[:, None].to(batch[0].device), True, True),
    "compute_kl_divergence": lambda batch: (batch[0] * 2, None, *batch[2:], False, True, False, True),
    "multiply_hessian": lambda batch: (batch[0] * 2, None if batch[1] is None else batch[1] * 2),
}


def test_every_operator_is_listed():
    assert {name for name, value in vars(operators).items() if isinstance(value, operators.Operator)} == set(
        OWN_ARGUMENTS
    )


@targets
@pytest.mark.parametrize("name", OWN_ARGUMENTS)
def test_opcheck(target, name):
    if target.backend == "triton" and name in ("decode_k_best", "sample_trees"):
        pytest.skip("only the CPU backend has this operator")
    scores, siblings = (tensor.nan_to_num().to(target.device) for tensor in make_scores("siblings", [2, 1]))
    batch = scores.half(), None if name == "multiply_hessian" else siblings, LENGTHS.to(target.device), None
    operator = getattr(operators, name)
    overload = operator.capturable if target.backend == "triton" else operator.default
    arguments = (*batch, True, True, False, target.backend, None, *OWN_ARGUMENTS[name](batch))
    checks = ["test_schema", "test_autograd_registration", "test_faketensor"]
    checks += ["test_aot_dispatch_dynamic"] * (target == CPU)
    assert set(torch.library.opcheck(overload, arguments, test_utils=checks).values()) == {"SUCCESS"}


@targets
@pytest.mark.parametrize("validate_args", [True, False])
def test_a_call_that_may_synchronize_is_tagged_as_unsafe_for_cuda_graphs(target, validate_args):
    def compute(scores):
        crf = TreeCRF(scores, backend=target.backend, validate_args=validate_args)
        return crf.log_partition, crf.mode

    graph = make_fx(compute, tracing_mode="fake")(torch.zeros(2, 3, 3, device=target.device)).graph
    calls = [node.target for node in graph.nodes if getattr(node.target, "namespace", None) == "mst_fast"]
    is_unsafe = [torch.Tag.cudagraph_unsafe in call.tags for call in calls]
    assert is_unsafe == [validate_args or target.backend == "cpu", True]


QUANTITIES = {
    "log_partition": lambda scores: TreeCRF(scores).log_partition,
    "log_prob": lambda scores: TreeCRF(scores).log_prob(HEADS),
    "marginals": lambda scores: TreeCRF(scores).marginals,
    "entropy": lambda scores: TreeCRF(scores, projective=True).entropy(),
    "kl": lambda scores: torch.distributions.kl_divergence(TreeCRF(scores), TreeCRF(scores.mT)),
    "mode": lambda scores: TreeCRF(scores).mode,
}


@pytest.mark.parametrize("pre_dispatch", [False, True])
@pytest.mark.parametrize("quantity", QUANTITIES.values(), ids=QUANTITIES)
def test_a_traced_graph_recomputes_its_result(quantity, pre_dispatch):
    scores = torch.randn(2, 3, 3, generator=torch.Generator().manual_seed(0))
    graph = make_fx(quantity, pre_dispatch=pre_dispatch)(scores)
    assert not torch.equal(quantity(-3 * scores), quantity(scores))
    torch.testing.assert_close(graph(-3 * scores), quantity(-3 * scores))


@pytest.mark.parametrize("name", ["log_partition", "log_prob"])
def test_vectorized_hessians(name):
    def compute_total(scores):
        return QUANTITIES[name](scores).sin().sum()

    scores = torch.randn(2, 3, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    expected = torch.autograd.functional.hessian(compute_total, scores)
    assert expected.abs().max() > 0.01
    torch.testing.assert_close(torch.autograd.functional.hessian(compute_total, scores, vectorize=True), expected)


@pytest.mark.parametrize("name", sorted(set(QUANTITIES) - {"mode"}))
def test_batched_gradients(name):
    scores = torch.randn(2, 3, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    actual = torch.autograd.functional.jacobian(QUANTITIES[name], scores, vectorize=True)
    torch.testing.assert_close(actual, torch.autograd.functional.jacobian(QUANTITIES[name], scores))


def test_the_derivative_of_a_vectorized_hessian_raises():
    weight = torch.ones((), requires_grad=True)
    hessian = torch.autograd.functional.hessian(
        lambda scores: weight * TreeCRF(scores).log_partition, torch.zeros(3, 3), vectorize=True, create_graph=True
    )
    with pytest.raises(NotImplementedError, match="vectorize=True"):
        torch.autograd.grad(hessian.square().sum() + weight, weight)


def test_constant_arguments_may_be_inference_tensors_or_change_before_backward():
    def compute_gradient(make_constants):
        scores = torch.zeros(2, 3, 3, requires_grad=True)
        lengths, heads, siblings = make_constants()
        loss = TreeCRF(scores, lengths, siblings=siblings, projective=True).log_prob(heads).sum()
        with torch.inference_mode():
            lengths.zero_()
            heads.zero_()
        return torch.autograd.grad(loss, scores)[0]

    def make_constants():
        return LENGTHS.clone(), HEADS.clone(), torch.zeros(2, 3, 3, 3)

    assert compute_gradient(make_constants)[0, 1].tolist() == [-0.5, 0, 0.5]
    assert torch.equal(compute_gradient(torch.inference_mode()(make_constants)), compute_gradient(make_constants))


def test_a_gradient_scaler_skips_an_overflowing_step_and_recovers():
    weights = torch.nn.Parameter(torch.ones(3, 3))
    optimizer = torch.optim.SGD([weights], lr=0.1)
    scaler = torch.amp.GradScaler("cpu", init_scale=4.0)
    is_updated = []
    for input_scale in (1e6, 1.0):
        scores = (weights * input_scale).half()
        optimizer.zero_grad()
        scaler.scale(-TreeCRF(scores, validate_args=False).log_prob(HEADS[0])).backward()
        scaler.step(optimizer)
        scaler.update()
        is_updated.append(bool((weights != 1).any()))
    assert is_updated == [False, True]
    assert weights.isfinite().all()
    assert scaler.get_scale() == 2


def test_validation_stays_on_after_compiling():
    torch.compile(torch.sin, backend="eager")(torch.zeros(1))
    with pytest.raises(ValueError, match="is nan"):
        TreeCRF(torch.full((2, 2), torch.nan)).entropy()


def test_workers_default_to_the_thread_count_of_pytorch(monkeypatch):
    worker_counts = []
    monkeypatch.setattr("mst_fast._thread_pool.count", lambda workers: worker_counts.append(workers) or 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 5)
    TreeCRF(torch.zeros(2, 3, 3)).entropy()
    TreeCRF(torch.zeros(2, 3, 3), workers=3).entropy()
    assert worker_counts == [5, 3]
