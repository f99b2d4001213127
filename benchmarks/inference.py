"""Time marginals, k-best lists, sampling and second-order Eisner against their targets. Requires PyTorch."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from support import inputs, peers
from support.inputs import Matrices
from support.timing import Report, Run

import mst_fast


def compute_marginals_by_inverse(scores: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
    """Return single-root marginals `[batch, n, n + 1]` by the matrix-tree theorem (Koo et al. 2007).

    There is no protection against overflow or cancellation.
    """
    weights = scores.exp() * ~padding
    arcs, root_weights = weights[:, 1:, 1:], weights[:, 1:, 0]
    laplacian = torch.diag_embed(arcs.sum(2) + padding[:, 1:, 0]) - arcs
    laplacian[:, :, 0] = root_weights
    gradient = torch.linalg.inv_ex(laplacian)[0].mT
    root_marginals = root_weights * gradient[:, :, 0]
    gradient[:, :, 0] = 0
    return torch.cat([root_marginals[..., None], arcs * (gradient.diagonal(0, 1, 2)[..., None] - gradient)], 2)


def make_padding_mask(scores: np.ndarray, lengths: np.ndarray) -> torch.Tensor:
    """Return a mask of the shape of `scores` that is true for padding and self-loops."""
    is_padding = np.arange(scores.shape[1]) > lengths[:, None]
    return torch.from_numpy(is_padding[:, :, None] | is_padding[:, None, :] | np.eye(scores.shape[1], dtype=bool))


def make_supar_run(class_name: str, attribute: str, batches: list[tuple[Any, ...]]) -> Run | None:
    """Return a callable that evaluates `attribute` of SuPar's `class_name` on each batch, or None without SuPar."""
    if (structs := peers.import_optional("supar.structs")) is None:
        return None
    calls = [
        ([torch.from_numpy(potential).requires_grad_() for potential in potentials], torch.from_numpy(lengths))
        for *potentials, lengths in batches
    ]
    distribution_class = getattr(structs, class_name)
    return lambda: [
        getattr(distribution_class(potentials if len(potentials) > 1 else potentials[0], lengths), attribute)
        for potentials, lengths in calls
    ]


def compare_marginals(report: Report, name: str, matrices: Matrices) -> None:
    padded = inputs.make_batches(matrices)
    torch_batches = [(torch.from_numpy(scores), make_padding_mask(scores, lengths)) for scores, lengths in padded]
    if "uniform" in name:  # On real scores, the unstabilized inverse is too often inaccurate to check.
        np.testing.assert_allclose(
            compute_marginals_by_inverse(*torch_batches[0]), mst_fast.marginals(*padded[0])[:, 1:], atol=1e-4
        )
    baselines = {
        "bare `torch.linalg.inv`": (lambda: [compute_marginals_by_inverse(*batch) for batch in torch_batches], 2),
        "SuPar MatrixTree": (make_supar_run("MatrixTree", "marginals", padded), 5),
    }
    report.compare(
        "`marginals`", name, len(matrices), peers.prepare_mst_fast(mst_fast.marginals, matrices).run, baselines
    )
    projective_run = peers.prepare_mst_fast(mst_fast.marginals, matrices, projective=True).run
    baselines = {"SuPar DependencyCRF": (make_supar_run("DependencyCRF", "marginals", padded), 30)}
    report.compare("`marginals`, projective", name, len(matrices), projective_run, baselines)


def compare_kbest_and_sampling(report: Report, name: str, matrices: Matrices) -> None:
    def make_repeated_ufal_run(call_count: int, subset: Matrices) -> Run | None:
        decoder_run = peers.ufal(subset)
        return (lambda: [len(decoder_run.run()) for _ in range(call_count)]) if decoder_run else None

    baselines = {"8 calls of ufal": (make_repeated_ufal_run(8, matrices), 1)}
    report.compare(
        "`k_best`, k=10", name, len(matrices), lambda: [mst_fast.k_best(matrix, 10) for matrix in matrices], baselines
    )
    subset_size = int(np.clip(100_000 // np.mean([matrix.size for matrix in matrices]) // 3, 3, 60))
    subset, rng = (
        [matrices[int((index + 0.5) * len(matrices) / subset_size)] for index in range(subset_size)],
        np.random.default_rng(0),
    )
    baselines = {"1,000 calls of ufal": (make_repeated_ufal_run(1000, subset), 2)}
    report.compare(
        "`sample`, 1,000",
        name,
        len(subset),
        lambda: [mst_fast.sample(matrix, 1000, rng=rng) for matrix in subset],
        baselines,
    )


def compare_siblings(report: Report, word_count: int) -> None:
    scores, lengths = inputs.pad(inputs.uniform(word_count, 1600 // word_count))
    siblings = np.random.default_rng(0).random((*scores.shape, word_count + 1), np.float32)
    baselines = {
        "SuPar Dependency2oCRF": (make_supar_run("Dependency2oCRF", "argmax", [(scores, siblings, lengths)]), 100)
    }
    report.compare(
        "`eisner_siblings`",
        f"uniform {word_count}",
        len(scores),
        lambda: mst_fast.eisner_siblings(scores, siblings),
        baselines,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=Path, default=inputs.SAMPLE_SCORES, help="a folder of .npz score files")
    score_sets = {
        name: inputs.sort_by_length(loaded)
        for name, loaded in inputs.load_score_sets(parser.parse_args().scores).items()
    }
    score_sets |= {f"uniform {word_count}": inputs.uniform(word_count) for word_count in (10, 25, 50, 100)}
    torch.set_num_threads(1)
    report = Report()
    for compare in (compare_marginals, compare_kbest_and_sampling):
        for name, matrices in score_sets.items():
            compare(report, name, matrices)
    for word_count in (25, 50, 100):
        compare_siblings(report, word_count)


if __name__ == "__main__":
    main()
