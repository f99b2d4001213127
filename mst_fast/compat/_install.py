"""Replace the decoder, and any tree CRF, inside an installed third-party parser."""

import functools
import importlib
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

_STANZA_FUNCTIONS = ("chuliu_edmonds_one_root", "chuliu_edmonds")
_TENSOR_FUNCTIONS = ("mst", "eisner", "eisner2o")
# For each third-party parser: the adapter module with its replacements, and the names to replace, by module.
_PEERS: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {
    "allennlp": ("allennlp", {"allennlp.nn.chu_liu_edmonds": ("decode_mst",)}),
    "diaparser": ("supar", {"diaparser.utils.alg": _TENSOR_FUNCTIONS}),
    "hanlp": ("supar", {"hanlp.components.parsers.alg": _TENSOR_FUNCTIONS}),
    "hopsparser": ("stanza", {"hopsparser.mst": _STANZA_FUNCTIONS}),
    "stanza": ("stanza", {"stanza.models.common.chuliu_edmonds": _STANZA_FUNCTIONS}),
    "supar": (
        "supar",
        {"supar.structs.fn": ("mst",), "supar.structs.tree": ("MatrixTree", "DependencyCRF", "Dependency2oCRF")},
    ),
    "trankit": ("stanza", {"trankit.utils.chuliu_edmonds": _STANZA_FUNCTIONS}),
    "ufal": ("ufal", {"ufal.chu_liu_edmonds": ("chu_liu_edmonds",)}),
}
_replacements: dict[str, list[tuple[object, object]]] = {}


@dataclass(frozen=True)
class Installation:
    """The result of `install`. As a context manager, it restores the original decoder on exit."""

    peer: str

    def undo(self) -> None:
        """Restore the parser's original decoder."""
        uninstall(self.peer)

    def __enter__(self) -> "Installation":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def install(peer: str) -> Installation:
    """Make a parser decode with mst_fast, and SuPar compute its CRFs with it too, importing the parser if necessary.

    `peer` is "allennlp", "diaparser", "hanlp", "hopsparser", "stanza", "supar", "trankit" or "ufal". Each function or
    class is replaced in every module that refers to it, under any name. Raise ImportError, and change nothing, if
    the parser is missing or its version lacks one of them.
    """
    adapter_name, modules = _PEERS[_validate_peer(peer)]
    if peer not in _replacements:
        originals = {name: _import_original(module, name) for module, names in modules.items() for name in names}
        adapter = importlib.import_module(f"mst_fast.compat.{adapter_name}")
        _replacements[peer] = [
            (original, _make_proxy(getattr(adapter, _select_replacement_name(name, original))))
            for name, original in originals.items()
        ]
        _rebind_module_globals(_replacements[peer])
    return Installation(peer)


def uninstall(peer: str) -> None:
    """Restore the original decoder of `peer`, also in modules imported since `install`."""
    _rebind_module_globals(
        [(replacement, original) for original, replacement in _replacements.pop(_validate_peer(peer), [])]
    )


def _validate_peer(peer: str) -> str:
    if peer not in _PEERS:
        raise ValueError(f"peer must be one of {', '.join(_PEERS)}; got {peer!r}")
    return peer


def _import_original(module: str, name: str) -> object:
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise ImportError(f"cannot replace {name} in {module}: {error}") from error


def _select_replacement_name(name: str, original: Any) -> str:
    """Return the name, in the adapter module, of the object that has the conventions of `original`."""
    if name == "Dependency2oCRF" and _has_paired_marginals(original):
        return "PairedDependency2oCRF"
    return name


def _has_paired_marginals(distribution_class: Any) -> bool:
    """Return whether SuPar's second-order `marginals` is a pair, by computing it for a sentence of two words."""
    import torch

    with torch.inference_mode(False), torch.enable_grad():
        scores = torch.zeros(1, 3, 3, device="cpu"), torch.zeros(1, 3, 3, 3, device="cpu")
        return not isinstance(distribution_class(scores).marginals, torch.Tensor)


def _make_proxy(replacement: Any) -> object:
    """Wrap `replacement` in a distinct object, so that `uninstall` does not rebind direct imports of it."""
    if isinstance(replacement, type):
        namespace: dict[str, Any] = {"__module__": replacement.__module__, "__doc__": replacement.__doc__}
        # pickle cannot look up the proxy class by name.
        namespace["__reduce_ex__"] = lambda self, _: (object.__new__, (replacement,), vars(self))
        return type(replacement.__name__, (replacement,), namespace)
    return functools.wraps(replacement)(functools.partial(replacement))


def _rebind_module_globals(pairs: list[tuple[object, object]]) -> None:
    """For each `(old, new)` pair, rebind to `new` every global of every loaded module that is `old`."""
    replacement_by_id = {id(old): new for old, new in pairs}
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            namespace = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module
            namespace.update(
                {
                    name: replacement_by_id[id(value)]
                    for name, value in list(namespace.items())
                    if id(value) in replacement_by_id
                }
            )
