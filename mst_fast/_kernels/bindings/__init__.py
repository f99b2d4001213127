"""Input forms, batches, and the entry points that Python calls."""
