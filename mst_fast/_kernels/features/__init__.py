"""What the weights of a saved model mean. Nothing here may change without a new format version."""
