"""Optimal branchings of dense and sparse graphs."""
