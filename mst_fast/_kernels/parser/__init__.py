"""The dependency parser's scoring, search and learners."""
