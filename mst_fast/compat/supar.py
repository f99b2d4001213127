"""For SuPar, DiaParser and HanLP.

Scores are tensors of `[batch, dependent, head]`, and `mask` is false at the root and padding. Heads come back on the
mask's device, with 0 at the root and padding.
"""

import numpy as np
import torch

from mst_fast import decode
from mst_fast._convert import convert_tensors
from mst_fast.compat._supar_distributions import Dependency2oCRF, DependencyCRF, MatrixTree, PairedDependency2oCRF
from mst_fast.torch import TreeCRF

__all__ = ["Dependency2oCRF", "DependencyCRF", "MatrixTree", "PairedDependency2oCRF", "eisner", "eisner2o", "mst"]


def mst(scores: torch.Tensor, mask: torch.Tensor, multiroot: bool = False) -> torch.Tensor:
    """The best trees. `scores` is `[batch, dependent, head]`, and `mask` is false at the root and padding."""
    heads = decode(convert_tensors(scores), convert_tensors(mask).sum(1), single_root=not multiroot)
    return torch.from_numpy(np.maximum(heads, 0)).to(mask.device)


def eisner(scores: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The best projective trees. The arguments are those of `mst`."""
    return _decode_projective(scores, None, mask)


def eisner2o(scores: tuple[torch.Tensor, torch.Tensor], mask: torch.Tensor) -> torch.Tensor:
    """The best projective trees under a pair of scores: of arcs, and `[batch, dependent, head, sibling]`."""
    arcs, siblings = scores
    return _decode_projective(arcs, siblings, mask)


def _decode_projective(arcs: torch.Tensor, siblings: torch.Tensor | None, mask: torch.Tensor) -> torch.Tensor:
    crf = TreeCRF(arcs, mask.sum(1), siblings=siblings, projective=True, validate_args=True)
    return crf.mode.clamp_(min=0).to(mask.device)
