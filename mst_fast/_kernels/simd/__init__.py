"""Vector primitives, the inner loops, and the choice of instruction set."""
