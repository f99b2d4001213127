#include <immintrin.h>

#define REGISTER_BYTES 32
typedef __m256 floats;
typedef __m256d doubles;

OP floats floats_of(float x) { return _mm256_set1_ps(x); }
OP floats floats_at(const float *p) { return _mm256_loadu_ps(p); }
OP void floats_store(float *p, floats a) { _mm256_storeu_ps(p, a); }
OP floats floats_max(floats a, floats b) { return _mm256_max_ps(a, b); }
OP floats floats_min(floats a, floats b) { return _mm256_min_ps(a, b); }
OP unsigned floats_equal(floats a, floats b) { return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ)); }

OP floats floats_load(const float *p, unsigned keep, floats rest) {
  __m256i signs = _mm256_sllv_epi32(_mm256_set1_epi32(keep), _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
  return _mm256_blendv_ps(rest, _mm256_maskload_ps(p, signs), _mm256_castsi256_ps(signs));
}

OP float floats_top(floats a) {
  __m128 half = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
  half = _mm_max_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

OP doubles doubles_of(double x) { return _mm256_set1_pd(x); }
OP doubles doubles_at(const double *p) { return _mm256_loadu_pd(p); }
OP void doubles_store(double *p, doubles a) { _mm256_storeu_pd(p, a); }
OP doubles doubles_max(doubles a, doubles b) { return _mm256_max_pd(a, b); }
OP doubles doubles_min(doubles a, doubles b) { return _mm256_min_pd(a, b); }
OP unsigned doubles_equal(doubles a, doubles b) { return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)); }
OP doubles doubles_add(doubles a, doubles b) { return _mm256_add_pd(a, b); }
OP doubles doubles_sub(doubles a, doubles b) { return _mm256_sub_pd(a, b); }
OP doubles doubles_mul(doubles a, doubles b) { return _mm256_mul_pd(a, b); }
OP doubles doubles_div(doubles a, doubles b) { return _mm256_div_pd(a, b); }

OP doubles doubles_load(const double *p, unsigned keep, doubles rest) {
  __m256i signs = _mm256_sllv_epi64(_mm256_set1_epi64x(keep), _mm256_setr_epi64x(63, 62, 61, 60));
  return _mm256_blendv_pd(rest, _mm256_maskload_pd(p, signs), _mm256_castsi256_pd(signs));
}

OP double doubles_top(doubles a) {
  __m128d half = _mm_max_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
  return _mm_cvtsd_f64(_mm_max_sd(half, _mm_unpackhi_pd(half, half)));
}

OP doubles doubles_widen(const float *p, unsigned keep, float rest) {
  return _mm256_cvtps_pd(keep == 15 ? _mm_loadu_ps(p) : _mm256_castps256_ps128(floats_load(p, keep, floats_of(rest))));
}

OP doubles doubles_scale(doubles a, doubles twos) {
  __m256i exponents = _mm256_slli_epi64(_mm256_castpd_si256(twos), 52);
  return _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(a), exponents));
}

OP doubles doubles_if_above(doubles a, doubles b, doubles then) {
  return _mm256_and_pd(_mm256_cmp_pd(a, b, _CMP_GT_OQ), then);
}
