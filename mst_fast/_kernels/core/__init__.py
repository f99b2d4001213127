"""What all kernels share: problems, scratch memory, limits, semirings, the chart and the first pass."""
