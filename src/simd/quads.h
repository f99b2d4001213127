/* Primitives that move numbers between strided memory and groups of four adjacent doubles, at any register width.
   siblings.pxi describes them. */
#include <stddef.h>

#define STRIDED(type, lane) ((type *)(data + offsets[lane]))

#ifdef __AVX2__
OP void quad_store_clamped(double *out, __m256d values, const double *limits) {
  _mm256_storeu_pd(out, _mm256_min_pd(values, _mm256_loadu_pd(limits)));
}

OP void quad_gather(const char *data, const ptrdiff_t *offsets, int is_double, const double *limits, double *out) {
  __m256d values = is_double
    ? _mm256_setr_pd(*STRIDED(double, 0), *STRIDED(double, 1), *STRIDED(double, 2), *STRIDED(double, 3))
    : _mm256_cvtps_pd(_mm_setr_ps(*STRIDED(float, 0), *STRIDED(float, 1), *STRIDED(float, 2), *STRIDED(float, 3)));
  quad_store_clamped(out, values, limits);
}

OP void tile_gather(const char *data, const ptrdiff_t *offsets, const double *limits, double *out, ptrdiff_t stride) {
  __m128 tile[4];
  for (int lane = 0; lane < 4; lane++) tile[lane] = _mm_loadu_ps(STRIDED(float, lane));
  _MM_TRANSPOSE4_PS(tile[0], tile[1], tile[2], tile[3]);
  for (int row = 0; row < 4; row++) quad_store_clamped(out + row * stride, _mm256_cvtps_pd(tile[row]), limits);
}

OP void tile_scatter(const double *values, ptrdiff_t stride, char *data, ptrdiff_t column_stride) {
  __m128 tile[4];
  for (int row = 0; row < 4; row++) tile[row] = _mm256_cvtpd_ps(_mm256_loadu_pd(values + row * stride));
  _MM_TRANSPOSE4_PS(tile[0], tile[1], tile[2], tile[3]);
  for (int lane = 0; lane < 4; lane++) _mm_storeu_ps((float *)(data + lane * column_stride), tile[lane]);
}
#else
OP void quad_gather(const char *data, const ptrdiff_t *offsets, int is_double, const double *limits, double *out) {
  for (int lane = 0; lane < 4; lane++) {
    double value = is_double ? *STRIDED(double, lane) : *STRIDED(float, lane);
    out[lane] = value < limits[lane] ? value : limits[lane];
  }
}

OP void tile_gather(const char *data, const ptrdiff_t *offsets, const double *limits, double *out, ptrdiff_t stride) {
  for (int row = 0; row < 4; row++) quad_gather(data + row * sizeof(float), offsets, 0, limits, out + row * stride);
}

OP void tile_scatter(const double *values, ptrdiff_t stride, char *data, ptrdiff_t column_stride) {
  for (int lane = 0; lane < 4; lane++)
    for (int row = 0; row < 4; row++) ((float *)(data + lane * column_stride))[row] = (float)values[row * stride + lane];
}
#endif
