"""Decoding and tree CRFs on PyTorch tensors, on the CPU or a GPU. Results are on the input's device."""

from mst_fast.torch.distribution import TreeCRF
from mst_fast.torch.functions import decode, log_partition

__all__ = ["TreeCRF", "decode", "log_partition"]
