#include <immintrin.h>

#define REGISTER_BYTES 64
typedef __m512 floats;
typedef __m512d doubles;

OP floats floats_of(float x) { return _mm512_set1_ps(x); }
OP floats floats_at(const float *p) { return _mm512_loadu_ps(p); }
OP floats floats_load(const float *p, unsigned keep, floats rest) { return _mm512_mask_loadu_ps(rest, keep, p); }
OP void floats_store(float *p, floats a) { _mm512_storeu_ps(p, a); }
OP floats floats_max(floats a, floats b) { return _mm512_max_ps(a, b); }
OP floats floats_min(floats a, floats b) { return _mm512_min_ps(a, b); }
OP unsigned floats_equal(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
OP float floats_top(floats a) { return _mm512_reduce_max_ps(a); }

OP doubles doubles_of(double x) { return _mm512_set1_pd(x); }
OP doubles doubles_at(const double *p) { return _mm512_loadu_pd(p); }
OP doubles doubles_load(const double *p, unsigned keep, doubles rest) { return _mm512_mask_loadu_pd(rest, keep, p); }
OP void doubles_store(double *p, doubles a) { _mm512_storeu_pd(p, a); }
OP doubles doubles_max(doubles a, doubles b) { return _mm512_max_pd(a, b); }
OP doubles doubles_min(doubles a, doubles b) { return _mm512_min_pd(a, b); }
OP unsigned doubles_equal(doubles a, doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
OP double doubles_top(doubles a) { return _mm512_reduce_max_pd(a); }
OP doubles doubles_add(doubles a, doubles b) { return _mm512_add_pd(a, b); }
OP doubles doubles_sub(doubles a, doubles b) { return _mm512_sub_pd(a, b); }
OP doubles doubles_mul(doubles a, doubles b) { return _mm512_mul_pd(a, b); }
OP doubles doubles_div(doubles a, doubles b) { return _mm512_div_pd(a, b); }

OP doubles doubles_widen(const float *p, unsigned keep, float rest) {
  return _mm512_cvtps_pd(_mm256_mask_loadu_ps(_mm256_set1_ps(rest), keep, p));
}

OP doubles doubles_scale(doubles a, doubles twos) {
  __m512i exponents = _mm512_slli_epi64(_mm512_castpd_si512(twos), 52);
  return _mm512_castsi512_pd(_mm512_add_epi64(_mm512_castpd_si512(a), exponents));
}

OP doubles doubles_if_above(doubles a, doubles b, doubles then) {
  return _mm512_maskz_mov_pd(_mm512_cmp_pd_mask(a, b, _CMP_GT_OQ), then);
}
