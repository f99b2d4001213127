/* Plain C, for compilers without vector types. */
#define REGISTER_BYTES 16
typedef struct { float x[4]; } floats;
typedef struct { double x[2]; } doubles;

#define FLOATS(value) floats r; for (int i = 0; i < 4; i++) r.x[i] = (value); return r;
#define DOUBLES(value) doubles r; for (int i = 0; i < 2; i++) r.x[i] = (value); return r;
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))

OP floats floats_of(float x) { FLOATS(x) }
OP floats floats_at(const float *p) { FLOATS(p[i]) }
OP floats floats_load(const float *p, unsigned keep, floats rest) { FLOATS(keep >> i & 1 ? p[i] : rest.x[i]) }
OP void floats_store(float *p, floats a) { memcpy(p, &a, 16); }
OP floats floats_max(floats a, floats b) { FLOATS(LARGER(a.x[i], b.x[i])) }
OP floats floats_min(floats a, floats b) { FLOATS(SMALLER(a.x[i], b.x[i])) }
OP float floats_top(floats a) { return LARGER(LARGER(a.x[0], a.x[1]), LARGER(a.x[2], a.x[3])); }

OP unsigned floats_equal(floats a, floats b) {
  return (a.x[0] == b.x[0]) | (a.x[1] == b.x[1]) << 1 | (a.x[2] == b.x[2]) << 2 | (a.x[3] == b.x[3]) << 3;
}

OP doubles doubles_of(double x) { DOUBLES(x) }
OP doubles doubles_at(const double *p) { DOUBLES(p[i]) }
OP doubles doubles_load(const double *p, unsigned keep, doubles rest) { DOUBLES(keep >> i & 1 ? p[i] : rest.x[i]) }
OP doubles doubles_widen(const float *p, unsigned keep, float rest) { DOUBLES(keep >> i & 1 ? p[i] : rest) }
OP void doubles_store(double *p, doubles a) { memcpy(p, &a, 16); }
OP doubles doubles_max(doubles a, doubles b) { DOUBLES(LARGER(a.x[i], b.x[i])) }
OP doubles doubles_min(doubles a, doubles b) { DOUBLES(SMALLER(a.x[i], b.x[i])) }
OP unsigned doubles_equal(doubles a, doubles b) { return (a.x[0] == b.x[0]) | (a.x[1] == b.x[1]) << 1; }
OP double doubles_top(doubles a) { return LARGER(a.x[0], a.x[1]); }
OP doubles doubles_add(doubles a, doubles b) { DOUBLES(a.x[i] + b.x[i]) }
OP doubles doubles_sub(doubles a, doubles b) { DOUBLES(a.x[i] - b.x[i]) }
OP doubles doubles_mul(doubles a, doubles b) { DOUBLES(a.x[i] * b.x[i]) }
OP doubles doubles_div(doubles a, doubles b) { DOUBLES(a.x[i] / b.x[i]) }
OP doubles doubles_if_above(doubles a, doubles b, doubles then) { DOUBLES(a.x[i] > b.x[i] ? then.x[i] : 0) }

OP doubles doubles_scale(doubles a, doubles twos) {
  uint64_t bits[2], exponents[2];
  memcpy(bits, &a, 16);
  memcpy(exponents, &twos, 16);
  for (int i = 0; i < 2; i++) bits[i] += exponents[i] << 52;
  memcpy(&a, bits, 16);
  return a;
}
