"""Tags and lemmas."""
