"""Shared modules of the benchmarks. The executable scripts are in the parent directory."""
