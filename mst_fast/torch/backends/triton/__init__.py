"""The operators as Triton kernels: one launch per batch, and one program per sentence."""
