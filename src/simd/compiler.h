/* Portable wrappers for compiler-specific builtins and attributes. */
#pragma once
#ifdef __GNUC__
/* Loops are specialised by inlining them into callers that pass constants. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define lowest_bit __builtin_ctzll
#define prefetch __builtin_prefetch
#else
#include <intrin.h>
static inline int lowest_bit(unsigned long long bits) { unsigned long i; _BitScanForward64(&i, bits); return i; }
#define prefetch(address)
#endif
