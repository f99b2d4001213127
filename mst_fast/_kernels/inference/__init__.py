"""Partition functions, marginals, their derivatives, and sampling."""
