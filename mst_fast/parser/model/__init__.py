"""A trained model: its components, serialization, input validation and inference."""
