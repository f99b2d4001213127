"""Warnings about the input."""

import os
import warnings
from pathlib import Path

_PACKAGE_PREFIX = f"{Path(__file__).parents[2]}{os.sep}"


def warn_user(message: str) -> None:
    """Issue a UserWarning that is attributed to the first caller outside this package."""
    warnings.warn(message, skip_file_prefixes=(_PACKAGE_PREFIX,))
