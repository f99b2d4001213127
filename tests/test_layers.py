"""Each layer imports only from itself and earlier entries of `LAYERS`, and the import graph is acyclic."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    *(
        f"mst_fast/{name}"
        for name in ["_errors", "_typing", "_untraced", "_thread_pool", "_convert", "_error_messages"]
    ),
    *(
        f"src/{name}"
        for name in ["simd", "features", "core", "precision", "tarjan", "decoders", "decoding", "kbest", "inference"]
    ),
    *(
        f"src/{name}"
        for name in ["graphs", "bindings", "conll", "linear", "edit_scripts", "tokenizer", "tagger", "parser"]
    ),
    "mst_fast",
    "mst_fast/torch/backends",
    "mst_fast/torch/backends/triton",
    "mst_fast/torch",
    "mst_fast/compat",
    *(f"mst_fast/parser/{name}" for name in ["io", "conll", "drawing", "sentences", "model", "evaluation", "training"]),
    "mst_fast/parser",
    "mst_fast/__main__",
]
IMPORT_PATTERN = re.compile(r"(?m)^\s*(?:from (mst_fast[\w.]*) c?import (\([^)]*\)|.*)|c?import (mst_fast[\w.]*))")
SOURCES = [
    *(path for path in (ROOT / "src").rglob("*") if path.suffix in (".pyx", ".pxd", ".pxi")),
    *(path for path in (ROOT / "mst_fast").rglob("*.py") if "_kernels" not in path.parts),
]


def get_module_name(path):
    return path.relative_to(ROOT).with_suffix("").as_posix().removesuffix("/__init__")


MODULES = set(map(get_module_name, SOURCES))


def find_imports(path):
    for package, names, imported_module in IMPORT_PATTERN.findall(re.sub(r"(?m)^\s*#.*", "", path.read_text("utf-8"))):
        package = (package or imported_module).replace("mst_fast._kernels", "src").replace(".", "/")
        for name in re.sub(r" as \w+|[()]", "", names).split(","):
            if name.strip() or not names:
                yield f"{package}/{name.strip()}" if f"{package}/{name.strip()}" in MODULES else package


def get_layer(module):
    return max((layer for layer in LAYERS if f"{module}/".startswith(f"{layer}/")), key=len)


def test_every_import_is_from_the_same_or_an_earlier_layer():
    pairs = {(get_module_name(path), imported) for path in SOURCES for imported in find_imports(path)}
    assert len(pairs) > 200
    assert {imported for _, imported in pairs} <= MODULES
    assert [pair for pair in pairs if LAYERS.index(get_layer(pair[1])) > LAYERS.index(get_layer(pair[0]))] == []


def test_import_graph_is_acyclic():
    graph = {module: set() for module in MODULES}
    for path in SOURCES:
        graph[get_module_name(path)] |= set(find_imports(path)) - {get_module_name(path)}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_every_directory_is_a_documented_layer():
    directories = {path.parent.relative_to(ROOT).as_posix() for path in SOURCES} - {"src"}
    assert directories <= set(LAYERS)
    assert [name for name in directories if f"`{name}/" not in (ROOT / "docs/contributing.md").read_text("utf-8")] == []
