"""The implementations of the operators, which take tensors with one batch axis."""
