"""Prevent `torch.compile` from tracing the package's NumPy code, whose calls it would replace with an emulation."""

import functools
import sys
from collections.abc import Callable
from typing import Any


def untraced[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Apply `torch.compiler.disable` to `function` once the program has imported the compiler. Never import it here."""
    disabled_function: Any = None

    @functools.wraps(function)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        nonlocal disabled_function
        if "torch._dynamo" not in sys.modules:
            return function(*args, **kwargs)
        if disabled_function is None:
            disabled_function = sys.modules["torch"].compiler.disable(function)
        result: Result = disabled_function(*args, **kwargs)
        return result

    return wrapper
