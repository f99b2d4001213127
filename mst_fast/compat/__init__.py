"""Drop-in replacements for third-party parsers' decoders: one module per parser, with that parser's function names."""

from mst_fast.compat._install import Installation, install, uninstall

__all__ = ["Installation", "install", "uninstall"]
