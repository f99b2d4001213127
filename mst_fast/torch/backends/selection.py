"""Chooses a backend from the `backend` argument and the input's device, dtype and size."""

import functools
import importlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

BACKEND_NAMES = ("auto", "cpu", "triton")
MAX_TRITON_WORDS = 256
# The interpreter cannot show a race. Enable this once tests/pytorch has passed on a GPU, and under compute-sanitizer.
AUTO_SELECTS_TRITON = False
_MIN_COMPUTE_CAPABILITY = (8, 0)
_TRITON_DTYPES = frozenset([torch.float16, torch.bfloat16, torch.float32, torch.float64])


@functools.cache
def import_triton_backend() -> Any:
    """Import the backend on first use, because Triton is optional and slow to import."""
    return importlib.import_module("mst_fast.torch.backends.triton.launch")


def select_backend(requested: str, score_tensors: Sequence[Tensor]) -> str:
    """Return "cpu" or "triton". Raise ValueError if `requested` is "triton" and that cannot process the tensors."""
    device = score_tensors[0].device
    if requested == "cpu" or (requested == "auto" and not (AUTO_SELECTS_TRITON and _is_triton_preferred(device))):
        return "cpu"
    problem = _describe_unsupported_input(score_tensors)
    if requested == "auto":
        return "cpu" if problem else "triton"
    if not problem and device.type not in import_triton_backend().DEVICE_TYPES:
        problem = f"needs CUDA tensors, or CPU tensors under TRITON_INTERPRET=1; got device {device}"
    if problem:
        raise ValueError(f'backend="triton" {problem}')
    return "triton"


def _describe_unsupported_input(score_tensors: Sequence[Tensor]) -> str | None:
    device = score_tensors[0].device
    word_count = score_tensors[0].shape[-1] - 1
    if word_count > MAX_TRITON_WORDS:
        return f"takes at most {MAX_TRITON_WORDS} words, padding included; got {word_count}"
    for scores in score_tensors:
        if scores.dtype not in _TRITON_DTYPES:
            return f"needs scores of float16, bfloat16, float32 or float64; got {scores.dtype}"
        if scores.device != device:
            return f"needs all scores on one device; got {device} and {scores.device}"
    return None


@functools.cache
def _is_triton_preferred(device: torch.device) -> bool:
    """Return whether `device` is a supported NVIDIA GPU on which Triton can launch kernels."""
    if device.type != "cuda" or torch.version.cuda is None or not torch.cuda.is_available():
        return False
    if torch.cuda.get_device_capability(device) < _MIN_COMPUTE_CAPABILITY:
        return False
    try:
        import_triton_backend().initialize_driver()
    except Exception:  # Triton is missing, or lacks the C compiler and headers that its driver module needs
        return False
    return True
