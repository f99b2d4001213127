"""Edit scripts and the choice among them, for lemmas and multiword tokens."""
