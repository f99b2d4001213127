"""Select, at import time, the build of loops.pyx for this processor's instruction set."""
import os
from importlib import import_module
from importlib.util import find_spec

from cpython.pycapsule cimport PyCapsule_GetPointer


cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    #define HAS_AVX512 (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") \\
                        && __builtin_cpu_supports("avx512bw"))
    #elif defined(_M_X64)
    #include <isa_availability.h>
    extern int __isa_available;
    #define HAS_AVX2 (__isa_available >= __ISA_AVAILABLE_AVX2)
    #define HAS_AVX512 (__isa_available >= __ISA_AVAILABLE_AVX512)
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    bint HAS_AVX2, HAS_AVX512


def _select_instruction_set():
    supported = {"baseline": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    names = list(supported)
    highest = os.environ.get("MST_FAST_ISA", "").lower() or names[len(names) - 1]
    if highest not in supported:
        raise ValueError(f"MST_FAST_ISA is {highest!r}; it must be one of {', '.join(names)}")
    return next(
        name for name in reversed(names[:names.index(highest) + 1])
        if supported[name] and find_spec(f"mst_fast._kernels.simd.loops_{name}")
    )


instruction_set = _select_instruction_set()
_build = import_module(f"mst_fast._kernels.simd.loops_{instruction_set}")
loops = (<Loops*>PyCapsule_GetPointer(_build.table, "Loops"))[0]
