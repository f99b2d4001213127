"""The build chooses its instruction sets and flags by the target, and the core stays valid on Python 3.12."""

import fnmatch
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import mst_fast

pytest.importorskip("Cython")
ROOT = Path(__file__).parents[1]
BUILD = runpy.run_path(str(ROOT / "setup.py"))
AVX2 = "mst_fast._kernels.simd.loops_avx2"


@pytest.mark.parametrize(
    ("platform", "archflags", "expected"),
    [
        ("linux-x86_64", "", "-mavx2 -mbmi"),
        ("linux-aarch64", "", None),
        ("win-amd64", "", "-mavx2 -mbmi"),
        ("win-arm64", "", None),
        ("macosx-11.0-arm64", "-arch x86_64", "-mavx2 -mbmi"),
        ("macosx-10.9-universal2", "-arch arm64", None),
        ("macosx-10.9-x86_64", "-arch arm64 -arch x86_64", "-Xarch_x86_64 -mavx2 -Xarch_x86_64 -mbmi"),
        ("macosx-10.9-universal2", " ", "-Xarch_x86_64 -mavx2 -Xarch_x86_64 -mbmi"),
    ],
)
def test_avx2_kernels_are_built_only_for_x86(platform, archflags, expected, monkeypatch):
    monkeypatch.setenv("ARCHFLAGS", archflags)
    architectures = BUILD["get_target_architectures"](platform)
    assert BUILD["is_module_supported"]("mst_fast._kernels.simd.loops_baseline", architectures)
    assert BUILD["is_module_supported"](AVX2, architectures) == bool(expected)
    assert not expected or expected in " ".join(BUILD["get_compiler_flags"](AVX2, "unix", architectures))


@pytest.mark.parametrize("compiler", ["unix", "mingw32", "msvc"])
def test_avx_flags_apply_only_to_simd_modules(compiler):
    assert "avx2" in " ".join(BUILD["get_compiler_flags"](AVX2, compiler, {"x86_64"})).lower()
    assert "avx" not in " ".join(BUILD["get_compiler_flags"]("mst_fast._kernels.tarjan", compiler, {"x86_64"})).lower()


@pytest.mark.parametrize("module", ["mst_fast", "mst_fast.torch", "mst_fast.compat.supar", "conftest"])
def test_ruff_targets_python_312_in_every_file_that_a_gpu_image_loads(module):
    if module.startswith("mst_fast."):
        pytest.importorskip("torch")
    program = f"import sys; sys.path.append({str(ROOT / 'tests')!r}); import mst_fast, {module}"
    program += "; print(*(m.__file__ for name, m in sys.modules.items() if name.startswith('mst_fast')), sep='\\n')"
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    package_parent = Path(mst_fast.__file__).parents[1]
    paths = [Path(line).relative_to(package_parent).as_posix() for line in output.splitlines() if line.endswith(".py")]
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["ruff"]["per-file-target-version"]
    assert "mst_fast/__init__.py" in paths
    assert [path for path in paths if not any(fnmatch.fnmatch(path, pattern) for pattern in patterns)] == []
