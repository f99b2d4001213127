/* SSE2, NEON and any other 128-bit registers, through the vector types of GCC and Clang. */
#define REGISTER_BYTES 16
typedef float floats __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));
typedef uint32_t float_bits __attribute__((vector_size(16)));
typedef uint64_t double_bits __attribute__((vector_size(16)));

OP floats floats_select(float_bits which, floats a, floats b) {
  return (floats)((which & (float_bits)a) | (~which & (float_bits)b));
}

OP doubles doubles_select(double_bits which, doubles a, doubles b) {
  return (doubles)((which & (double_bits)a) | (~which & (double_bits)b));
}

#ifdef __SSE2__ /* SSE2 has one instruction for each of these, which compilers do not select. */
#include <emmintrin.h>
OP floats floats_max(floats a, floats b) { return _mm_max_ps(a, b); }
OP floats floats_min(floats a, floats b) { return _mm_min_ps(a, b); }
OP doubles doubles_max(doubles a, doubles b) { return _mm_max_pd(a, b); }
OP doubles doubles_min(doubles a, doubles b) { return _mm_min_pd(a, b); }
OP unsigned floats_equal(floats a, floats b) { return _mm_movemask_ps((floats)(a == b)); }
OP unsigned doubles_equal(doubles a, doubles b) { return _mm_movemask_pd((doubles)(a == b)); }
#else /* The NEON maximum and minimum instructions are unsuitable: they propagate NaN. */
OP floats floats_max(floats a, floats b) { return floats_select((float_bits)(a > b), a, b); }
OP floats floats_min(floats a, floats b) { return floats_select((float_bits)(a < b), a, b); }
OP doubles doubles_max(doubles a, doubles b) { return doubles_select((double_bits)(a > b), a, b); }
OP doubles doubles_min(doubles a, doubles b) { return doubles_select((double_bits)(a < b), a, b); }

OP unsigned floats_equal(floats a, floats b) {
  double_bits halves = (double_bits)((float_bits)(a == b) & (float_bits){1, 2, 4, 8});
  uint64_t both = halves[0] | halves[1];
  return (unsigned)(both | both >> 32);
}

OP unsigned doubles_equal(doubles a, doubles b) {
  double_bits bits = (double_bits)(a == b) & (double_bits){1, 2};
  return (unsigned)(bits[0] | bits[1]);
}
#endif

OP floats floats_of(float x) { return (floats){x, x, x, x}; }
OP floats floats_at(const float *p) { floats a; memcpy(&a, p, 16); return a; }
OP void floats_store(float *p, floats a) { memcpy(p, &a, 16); }

OP floats floats_load(const float *p, unsigned keep, floats rest) {
  return (floats){keep & 1 ? p[0] : rest[0], keep & 2 ? p[1] : rest[1], keep & 4 ? p[2] : rest[2],
                  keep & 8 ? p[3] : rest[3]};
}

OP float floats_top(floats a) {
  a = floats_max(a, (floats){a[2], a[3], a[0], a[1]});
  return floats_max(a, (floats){a[1], a[0], a[3], a[2]})[0];
}

OP doubles doubles_of(double x) { return (doubles){x, x}; }
OP doubles doubles_at(const double *p) { doubles a; memcpy(&a, p, 16); return a; }
OP void doubles_store(double *p, doubles a) { memcpy(p, &a, 16); }
OP double doubles_top(doubles a) { return doubles_max(a, (doubles){a[1], a[0]})[0]; }
OP doubles doubles_add(doubles a, doubles b) { return a + b; }
OP doubles doubles_sub(doubles a, doubles b) { return a - b; }
OP doubles doubles_mul(doubles a, doubles b) { return a * b; }
OP doubles doubles_div(doubles a, doubles b) { return a / b; }
OP doubles doubles_scale(doubles a, doubles twos) { return (doubles)((double_bits)a + ((double_bits)twos << 52)); }

OP doubles doubles_load(const double *p, unsigned keep, doubles rest) {
  return (doubles){keep & 1 ? p[0] : rest[0], keep & 2 ? p[1] : rest[1]};
}

OP doubles doubles_widen(const float *p, unsigned keep, float rest) {
  return (doubles){keep & 1 ? p[0] : rest, keep & 2 ? p[1] : rest};
}

OP doubles doubles_if_above(doubles a, doubles b, doubles then) {
  return (doubles)((double_bits)(a > b) & (double_bits)then);
}
