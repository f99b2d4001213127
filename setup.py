"""Compiles each `src/LAYER/NAME.pyx` as `mst_fast._kernels.LAYER.NAME`, and the SIMD loops once per instruction set."""

import os
import re
import shutil
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

# Switches for scripts/test-checked, test-sanitized and fuzz. Each combination has its own build directory.
BOUNDS_CHECK = os.environ.get("MST_FAST_BOUNDS_CHECK") == "1"
SANITIZE = os.environ.get("MST_FAST_SANITIZE", "")
BUILD_DIRECTORY = Path("build", "checked" if BOUNDS_CHECK else "", SANITIZE.replace(",", "-"))
STAGING_DIRECTORY = BUILD_DIRECTORY / "cython"
PACKAGE = "mst_fast._kernels"
SHARED_UTILITY = f"{PACKAGE}.cython_runtime"
COMPILER_VARIABLES = ["CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "LDSHARED", "ARCHFLAGS"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": BOUNDS_CHECK,
    "initializedcheck": BOUNDS_CHECK,
    "wraparound": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
    "freethreading_compatible": True,
}

LOOPS = f"{PACKAGE}.simd.loops_"
AVX2 = ["-mavx2", "-mbmi", "-mbmi2"]
# The flags for MSVC, and those for GCC and Clang.
INSTRUCTION_SETS = {
    "avx2": (["/arch:AVX2"], AVX2),
    "avx512": (
        ["/arch:AVX512"],
        [*AVX2, "-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw", "-mprefer-vector-width=512"],
    ),
}


def get_target_architectures(platform: str) -> set[str]:
    """Return the architectures to build for. On macOS, `-arch` flags override `platform` and may name several."""
    flags = os.environ.get("ARCHFLAGS") or sysconfig.get_config_var("CFLAGS") or ""
    from_flags = re.findall(r"-arch\s+(\S+)", flags) if platform.startswith("macosx") else []
    suffix = platform.rpartition("-")[2]
    return set(from_flags or {"amd64": ["x86_64"], "universal2": ["x86_64", "arm64"]}.get(suffix, [suffix]))


def is_module_supported(module: str, architectures: set[str]) -> bool:
    return "x86_64" in architectures or module.removeprefix(LOOPS) not in INSTRUCTION_SETS


def get_compiler_flags(module: str, compiler: str, architectures: set[str]) -> list[str]:
    msvc_flags, simd_flags = INSTRUCTION_SETS.get(module.removeprefix(LOOPS), ([], []))
    if compiler == "msvc":
        return ["/O2", "/fp:precise", *msvc_flags]
    # Fused multiply-adds would make rounding depend on the processor.
    flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno", "-fno-wrapv"]
    if SANITIZE:
        flags += ["-O1", "-g", f"-fsanitize={SANITIZE}", "-fno-sanitize-recover=all"]
    if not module.startswith(LOOPS):  # Packing a small struct's fields into one vector stalls the next read of it.
        flags.append("-fno-tree-slp-vectorize")
    if compiler == "mingw32" and simd_flags:  # GCC spills wide registers to a stack that Windows does not align.
        flags.append("-Wa,-muse-unaligned-vector-move")
    if len(architectures) > 1:
        return flags + [argument for flag in simd_flags for argument in ("-Xarch_x86_64", flag)]
    return flags + simd_flags


def map_staged_sources() -> dict[Path, Path]:
    """Map each path below STAGING_DIRECTORY to its source. Cython finds a `.pxd` by its module's qualified name."""
    kernels = Path(*PACKAGE.split("."))
    files = (path for path in sorted(Path("src").rglob("*")) if path.suffix in (".pyx", ".pxd", ".pxi"))
    staged = {kernels / path.relative_to("src"): path for path in files}
    staged[Path("mst_fast/capi.pyx")] = staged.pop(kernels / "bindings/capi.pyx")
    loops = staged.pop(kernels / "simd/loops.pyx")
    return staged | {kernels / f"simd/loops_{name}.pyx": loops for name in ["baseline", *INSTRUCTION_SETS]}


def stage_sources() -> None:
    """Copy the sources into STAGING_DIRECTORY with their timestamps, and delete the copies of removed sources."""
    staged = {STAGING_DIRECTORY / path: source for path, source in map_staged_sources().items()}
    expected = {*staged, *(path.with_suffix(".c") for path in staged)}
    for path in set(STAGING_DIRECTORY.glob("mst_fast/**/*.*")) - expected:
        path.unlink()
    for path, source in staged.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, path)


def make_extension(name: str, source: Path) -> Extension:
    return Extension(
        name,
        [(STAGING_DIRECTORY / source).as_posix()],
        include_dirs=[numpy.get_include(), "src/simd"],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=["setup.py", *(header.as_posix() for header in Path("src/simd").glob("*.h"))],
    )


def make_extensions() -> list[Extension]:
    sources = {".".join(path.with_suffix("").parts): path for path in map_staged_sources() if path.suffix == ".pyx"}
    sources[SHARED_UTILITY] = Path("cython_runtime.c")
    return [make_extension(name, source) for name, source in sources.items()]


class BuildPython(build_py):
    def run(self) -> None:
        """Delete the copies of removed files, which would otherwise be packed into the wheel."""
        for copy in list(Path(self.build_lib).glob("mst_fast/**/*.p[xy]*")):
            if copy.suffix != ".pyd" and not copy.relative_to(self.build_lib).exists():
                copy.unlink()
        super().run()


class BuildExtensions(build_ext):
    """Builds incrementally. Cython runs here, so that a request for the package's metadata compiles nothing."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        self.architectures = get_target_architectures(self.plat_name)
        self.extensions = [module for module in self.extensions if is_module_supported(module.name, self.architectures)]
        self.target_name = f"{self.plat_name}-{sysconfig.get_config_var('SOABI')}"
        if self.inplace:  # An editable install would build in a temporary directory, and so recompile everything.
            self.build_lib = str(BUILD_DIRECTORY / f"inplace.{self.target_name}")

    def run(self) -> None:
        self.delete_stale_modules()
        self.generate_c_sources()
        self.record_compiler_variables()
        super().run()

    def build_extension(self, module: Extension) -> None:
        module.extra_compile_args = get_compiler_flags(module.name, self.compiler.compiler_type, self.architectures)
        super().build_extension(module)

    def delete_stale_modules(self) -> None:
        """Delete the compiled modules of removed sources, which Python would otherwise still import."""
        expected = {Path(self.get_ext_filename(module.name)) for module in self.extensions}
        for directory in [Path(self.build_lib), *([Path()] if self.inplace else [])]:
            for path in list(directory.glob(f"mst_fast/**/*{sysconfig.get_config_var('EXT_SUFFIX')}")):
                if path.relative_to(directory) not in expected:
                    path.unlink()

    def generate_c_sources(self) -> None:
        """Run Cython on the sources that changed, and replace each extension's `.pyx` with its `.c`."""
        stage_sources()
        generated_modules = cythonize(
            self.extensions,
            include_path=[str(STAGING_DIRECTORY), "."],
            shared_utility_qualified_name=SHARED_UTILITY,
            compiler_directives=DIRECTIVES,
            nthreads=self.parallel,
        )
        generated_by_name = {module.name: module for module in generated_modules}
        for module in self.extensions:
            module.sources = generated_by_name[module.name].sources
            module.depends = generated_by_name[module.name].depends

    def record_compiler_variables(self) -> None:
        """Make each extension depend on a file that changes when one of COMPILER_VARIABLES does."""
        record = BUILD_DIRECTORY / f"variables.{self.target_name}"
        variables = "".join(f"{name}={os.environ.get(name, '')}\n" for name in COMPILER_VARIABLES)
        if not record.exists() or record.read_text("utf-8") != variables:
            record.write_text(variables, "utf-8")
        for module in self.extensions:
            module.depends = [*module.depends, record.as_posix()]


if __name__ == "__main__":
    setup(
        options={"build": {"build_base": str(BUILD_DIRECTORY)}},
        cmdclass={"build_py": BuildPython, "build_ext": BuildExtensions},
        ext_modules=make_extensions(),
    )
