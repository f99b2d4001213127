"""Scoring a parse against gold trees."""
