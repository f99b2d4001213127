"""Times the value and gradient of tree CRFs, on one CPU thread or on a GPU. Needs PyTorch and SuPar.

Both devices compare our drop-ins with SuPar's distributions. The CPU also compares a tiny batch with `cross_entropy`,
and a GPU also compares the Triton backend with the CPU backend on all of PyTorch's threads, copies included.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import supar.structs
import torch
from support.timing import Report
from torch import Tensor

import mst_fast.compat.supar
from mst_fast.torch import TreeCRF
from mst_fast.torch.backends import selection

WORDS_PER_BATCH = {"cpu": 2500, "cuda": 5000}
# For each class and quantity, the minimum ratio of SuPar's time to ours: on the CPU by sentence length, and on a GPU.
SUPAR_TARGETS = {
    ("MatrixTree", "log_partition"): ({25: 4, 60: 4}, 2),
    ("MatrixTree", "entropy"): ({25: 2.5, 60: 2.5}, 2),
    ("DependencyCRF", "log_partition"): ({25: 20, 60: 30}, 20),
    ("DependencyCRF", "entropy"): ({25: 10, 60: 15}, 20),
    ("Dependency2oCRF", "log_partition"): ({25: 30, 27: 30, 55: 50, 60: 50}, 20),
}
CPU_BACKEND_TARGET = 3
TINY_BATCH_MAX_RATIO = 2.5
FAMILIES = ("non-projective", "projective", "siblings")
# Each takes the distribution, a teacher's, and gold trees.
LOSSES: dict[str, Callable[[TreeCRF, TreeCRF, Tensor], Tensor]] = {
    "`log_prob`": lambda crf, _, heads: crf.log_prob(heads),
    "`log_prob`, partial trees": lambda crf, _, heads: crf.log_prob(heads.masked_fill(heads % 2 == 0, -1)),
    "`entropy`": lambda crf, *_: crf.entropy(),
    "KL from a teacher": lambda crf, teacher, _: torch.distributions.kl_divergence(teacher, crf),
}


def make_inputs(word_count: int, has_siblings: bool, device: str) -> tuple[list[Tensor], Tensor]:
    """Return normal scores, and the lengths of a batch without padding."""
    sentence_count = WORDS_PER_BATCH[device] // word_count
    shapes = [(sentence_count, *[word_count + 1] * rank) for rank in ([2, 3] if has_siblings else [2])]
    scores = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
    return scores, torch.full([sentence_count], word_count, device=device)


def compute_with_gradient(compute_values: Callable[[], Tensor], scores: list[Tensor]) -> list[Tensor]:
    values = compute_values()
    results = [values, *torch.autograd.grad(values.sum(), scores)]
    if values.is_cuda:
        torch.cuda.synchronize()
    return results


def compare_with_supar(report: Report, class_name: str, quantity: str, word_count: int, device: str) -> None:
    scores, lengths = make_inputs(word_count, "2o" in class_name, device)

    def compute_values(module: Any) -> Any:
        return getattr(getattr(module, class_name)(scores if len(scores) > 1 else scores[0], lengths), quantity)

    run, supar_run = (
        partial(compute_with_gradient, partial(compute_values, module), scores)
        for module in (mst_fast.compat.supar, supar.structs)
    )
    torch.testing.assert_close(run(), supar_run(), atol=2e-3, rtol=1e-4)
    cpu_targets, gpu_target = SUPAR_TARGETS[class_name, quantity]
    baselines = {"SuPar": (supar_run, cpu_targets.get(word_count) if device == "cpu" else gpu_target)}
    report.compare(f"`{class_name}.{quantity}`", f"{len(lengths)} × {word_count} words", 1, run, baselines)


def compare_backends(report: Report, family: str, loss_name: str, word_count: int) -> None:
    scores, lengths = make_inputs(word_count, family == "siblings", "cuda")
    teacher_scores = [torch.randn_like(tensor) for tensor in scores]

    def make_crf(tensors: list[Tensor], backend: Any) -> TreeCRF:
        siblings = tensors[1] if family == "siblings" else None
        return TreeCRF(tensors[0], lengths, siblings=siblings, projective=family != "non-projective", backend=backend)

    def compute_values(backend: str) -> Tensor:
        return LOSSES[loss_name](make_crf(scores, backend), make_crf(teacher_scores, backend), heads)

    heads = make_crf(teacher_scores, "cpu").mode
    run, cpu_run = (partial(compute_with_gradient, partial(compute_values, name), scores) for name in ("auto", "cpu"))
    torch.testing.assert_close(run(), cpu_run(), atol=1e-4, rtol=1e-5)
    baselines = {"CPU backend": (cpu_run, CPU_BACKEND_TARGET)}
    report.compare(f"{loss_name}, {family}", f"{len(lengths)} × {word_count} words", 1, run, baselines)


def compare_tiny_batch(report: Report) -> None:
    """Measure the overhead of a call, on a batch whose arithmetic takes almost no time."""
    scores = torch.randn(2, 6, 6, requires_grad=True)
    lengths = torch.tensor([5, 4])
    heads = torch.tensor([[-1, 2, 0, 2, 2, 4], [-1, 0, 1, 1, 3, -1]])

    def compute_crf_loss() -> None:
        (-TreeCRF(scores, lengths).log_prob(heads).sum()).backward()

    def compute_softmax_loss() -> None:
        torch.nn.functional.cross_entropy(scores.flatten(0, 1), heads.flatten(), ignore_index=-1).backward()

    baselines = {"`cross_entropy`": (compute_softmax_loss, 1 / TINY_BATCH_MAX_RATIO)}
    report.compare("`log_prob`", "2 × 5 words", 1, compute_crf_loss, baselines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, nargs="+", default=[25, 60])
    parser.add_argument("--device", choices=WORDS_PER_BATCH, default="cpu")
    arguments = parser.parse_args()
    if arguments.device == "cpu":
        torch.set_num_threads(1)
    else:
        selection.AUTO_SELECTS_TRITON = True
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, {torch.get_num_threads()} CPU threads")
    torch.manual_seed(0)
    report = Report("microseconds per batch")
    for class_name, quantity in SUPAR_TARGETS:
        for word_count in arguments.words:
            compare_with_supar(report, class_name, quantity, word_count, arguments.device)
    if arguments.device == "cpu":
        compare_tiny_batch(report)
        return
    for loss_name in LOSSES:
        for family in FAMILIES:
            for word_count in arguments.words:
                compare_backends(report, family, loss_name, word_count)


if __name__ == "__main__":
    main()
