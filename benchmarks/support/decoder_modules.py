"""Import the decoder module of a parser whose package cannot be imported on this Python."""

import contextlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

DECODER_MODULES = {
    "allennlp": "allennlp.nn.chu_liu_edmonds",
    "hopsparser": "hopsparser.mst",
    "trankit": "trankit.utils.chuliu_edmonds",
}


@contextlib.contextmanager
def import_decoder_module(package: str) -> Iterator[ModuleType]:
    """Yield the decoder module of `package`, without running any `__init__.py`. The decoders need only NumPy."""
    if (spec := importlib.util.find_spec(package)) is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    components = DECODER_MODULES[package].split(".")
    for depth in range(1, len(components)):
        directory = Path(spec.origin).parent.joinpath(*components[1:depth])
        _register_module(".".join(components[:depth]), __path__=[str(directory)])
    if package == "allennlp":
        _register_module("allennlp.common.checks", ConfigurationError=ValueError)
    try:
        yield importlib.import_module(DECODER_MODULES[package])
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]


def _register_module(name: str, **attributes: object) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(attributes)
