"""Escape user text for display."""

import re

# Controls, line separators, direction overrides and isolates, and other characters that XML forbids.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def escape_unprintable(text: str) -> str:
    """Replace characters that would control a terminal or invalidate XML with Python escape sequences."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text)
