"""Every sample in the docs and docstrings runs, and so do the examples and a tiny run of the benchmarks."""

import doctest
import importlib
import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mst_fast

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Maps a substring of a sample to the optional module that the sample requires.
OPTIONAL_MODULES = {
    "transformers": "transformers",
    "import torch": "torch",
    'install("stanza")': "stanza",
    "import dask": "dask",
    "import spacy": "spacy",
    "compat.spacy": "spacy",
    "import conllu": "conllu",
}


@pytest.fixture
def treebank_working_directory(train_file, tmp_path, monkeypatch):
    shutil.copytree(train_file.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def collect_samples(page):
    """Yield one case for the samples that need only the first sample's dependencies, and one for each other sample."""
    code_blocks = re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    required_modules = [
        next((module for marker, module in OPTIONAL_MODULES.items() if marker in code), None) for _, code in code_blocks
    ]
    base_samples = [
        sample for sample, module in zip(code_blocks, required_modules) if module in (None, required_modules[0])
    ]
    if base_samples:
        yield pytest.param(base_samples, required_modules[0], id=page.name)
    for sample, module in zip(code_blocks, required_modules):
        if sample not in base_samples:
            yield pytest.param([*base_samples, sample], module, id=f"{page.name}-{module}")


@pytest.mark.parametrize(("found", "module"), [case for page in PAGES for case in collect_samples(page)])
def test_documentation_samples_run(found, module, treebank_working_directory, command, capsys):
    if module:
        pytest.importorskip(module)
    namespace = {"__name__": "test_sample"}  # pytest's filter for DeprecationWarning matches this name.
    for language, code in found:
        if language == "sh":
            for line in code.splitlines():
                assert command(*shlex.split(line)[1:]).returncode == 0, line
        else:
            exec(code, namespace)
            assert set(re.findall(r"(?m)^print.*  # (.*)", code)) <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\(([\w./-]+)[)#]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", [name for name in mst_fast.__all__ if name.islower() and name != "instruction_set"])
def test_docstring_examples(name):
    function = getattr(mst_fast, name)
    examples = doctest.DocTestParser().get_doctest(function.__doc__, dict(vars(mst_fast)), name, None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > failed == 0


def find_modules_with_examples():
    """List modules with doctests, except the private top-level modules, which test_docstring_examples covers."""
    paths = [path for path in sorted(ROOT.glob("mst_fast/*/**/*.py")) if ">>> " in path.read_text("utf-8")]
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in paths]
    return ["mst_fast", *names]


@pytest.mark.parametrize("name", find_modules_with_examples())
def test_module_examples(name):
    for marker, module in {"torch": "torch", "supar": "torch", "triton": "triton", "spacy": "spacy"}.items():
        if marker in name:
            pytest.importorskip(module)
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted > failed == 0


def test_demo_prints_expected_output(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    assert re.search(
        r"score 70.* (\d+) of \1 trees optimal.*UAS 9.*raw text.*nsubj", capsys.readouterr().out, re.DOTALL
    )


@pytest.mark.parametrize("share_known", [1.0, 0.5])
def test_tree_crf_example_reaches_minimum_accuracy(share_known):
    pytest.importorskip("torch")
    assert runpy.run_path(str(ROOT / "examples" / "tree_crf.py"))["train"](share_known) > 80


def run_benchmark(name, *arguments):
    program = f"import runpy, sys, warnings; sys.path.insert(0, {str(ROOT / 'benchmarks')!r})"
    program += "; warnings.filterwarnings('error', category=DeprecationWarning, module='mst_fast|support|__main__')"
    program += f"; runpy.run_module({name!r}, None, '__main__')"
    return subprocess.check_output([sys.executable, "-c", program, *map(str, arguments)], text=True)


def test_paper_benchmark_runs(train_file, tmp_path):
    (tmp_path / "tiny.json").write_text(run_benchmark("paper", train_file.parent, "--json"))
    results = json.loads((tmp_path / "tiny.json").read_text())
    assert list(results) == ["coll1999", "nn2005", "mcd2005", "single-best", "factored"]
    assert all(result["uas"] > 60 and 0 < result["uas_non_projective"] <= 100 for result in results.values())
    assert "| factored |" in run_benchmark("paper_plot", tmp_path / "tiny.json", "-o", tmp_path / "plot.png")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
def test_raw_text_benchmark_runs(train_file):
    row = re.search(r"\| treebank \| (\d.*) \|", run_benchmark("raw_text", train_file.parent, "--no-peers"))[1]
    assert [float(score) > 60 for score in row.split("|")] == [True] * 8


def test_annotation_quality_benchmark_runs(train_file):
    rows = re.findall(
        r"\| treebank \| (\d.*) \|", run_benchmark("annotation_quality", train_file.parent, "--parser-only")
    )
    assert [len(row.split("|")) for row in rows] == [4, 7]


def test_scaling_benchmark_runs(tmp_path):
    run_benchmark("scaling", "--quick", "--no-peers", "--output", tmp_path)
    exponents = json.loads((tmp_path / "scaling.json").read_text())["exponents"]
    assert set(exponents["worst-case"]) == {"Tarjan", "Chu-Liu-Edmonds", "Eisner"}
    assert "The sparse algorithm beats `tarjan`" in (tmp_path / "scaling.md").read_text("utf-8")
    assert (tmp_path / "scaling.png").read_bytes().startswith(b"\x89PNG")


def test_graph_benchmark_runs():
    assert run_benchmark("graphs", "--side", 10, "--no-peers").count("| `arborescence`") == 20


def test_import_from_unbuilt_source_directory_reports_missing_build(tmp_path):
    shutil.copytree(ROOT / "mst_fast", tmp_path / "mst_fast", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    program = "import sys; sys.path.insert(0, ''); import mst_fast"
    result = subprocess.run([sys.executable, "-S", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "has not been compiled" in result.stderr
