"""Input and output: paths and streams, compression, and atomic file replacement."""
