/* Vector primitives: one register of floats or doubles, as wide as this build's instruction set allows.
   registers.pxi lists them and says what each does. */
#include <stdint.h>
#include <string.h>

#include "compiler.h"
#define OP static CYTHON_INLINE

#if defined(__AVX512F__)
#include "vector_avx512.h"
#elif defined(__AVX2__)
#include "vector_avx2.h"
#elif defined(__GNUC__) && !defined(MST_FAST_PLAIN_LANES)
#include "vector_128.h"
#else
#include "vector_scalar.h"
#endif
