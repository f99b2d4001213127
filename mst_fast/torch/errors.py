"""Rewrites the kernels' errors, which count sentences along one axis, in terms of the caller's arguments."""

import re
from collections.abc import Callable

_LOCATION = re.compile(r"^sentence (\d+)")


def relocate_error(error: ValueError, describe_location: Callable[[int], str]) -> None:
    """Replace the "sentence INDEX" that starts the message of `error` with `describe_location(INDEX)`."""
    error.args = (_LOCATION.sub(lambda match: describe_location(int(match[1])), str(error)),)


def mention_validate_args(error: ValueError) -> None:
    """Name the argument that suppresses `error`, if the values of one sentence caused it."""
    if hasattr(error, "status"):
        error.args = (f"{error}. With validate_args=False, such a sentence gets NaN or -1 instead of an error",)
