"""The best tree, beyond the paper's three algorithms: the projective shortcut, labels and siblings."""
