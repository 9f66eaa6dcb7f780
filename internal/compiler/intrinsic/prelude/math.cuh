// Math functions that differ from C's, or that have a fastmath form.

// Where float32 denormals are flushed, libdevice's logarithm takes a tiny negative float64 for zero.
#ifdef WEFT_FASTMATH
#define WI_LOGARITHM(f, x) (x < 0 ? wi_cast<f64>(0x7ff8000000000001ull) : WI_LIBM(f)(x))
#else
#define WI_LOGARITHM(f, x) WI_LIBM(f)(x)
#endif

W_FN f64 wi_log(f64 x) { return WI_LOGARITHM(log, x); }

W_FN f64 wi_log10(f64 x) { return WI_LOGARITHM(log10, x); }

// Go's is exact for a power of two.
W_FN f64 wi_log2(f64 x) {
  int e;
  return WI_LIBM(frexp)(x, &e) == 0.5 ? e - 1 : WI_LOGARITHM(log2, x);
}

// By squaring, as Go does it, so that small integer powers are exact.
W_FN f64 wi_power(f64 x, u64 n) {
  f64 r = n & 1 ? x : 1;
  while (n >>= 1) {
    x *= x;
    if (n & 1) r *= x;
  }
  return r;
}

W_FN f64 wi_pow(f64 x, f64 y) {
  f64 n = wi_fabs(y);
  if (n <= 64 && n == wi_trunc(n)) {
    f64 r = wi_power(x, (u32)n);
    if (y >= 0) return r;
    if (wi_fabs(r) > 1e-300 && wi_fabs(r) < 1e300) return 1 / r;
  }
  return WI_LIBM(pow)(x, y);
}

W_FN f32 wi_pownf(f32 x, i64 n) {
  if (n == 1) return x;
  if (n == 2) return x * x;
  u64 count = n < 0 ? -(u64)n : n;
#ifdef WEFT_FASTMATH
  f32 r = 1;
  if (n < 0) x = 1 / x;
  for (; count; count >>= 1, x *= x)
    if (count & 1) r *= x;
  return r;
#else
  f64 r = wi_power(x, count);
  return n < 0 ? 1 / r : r;
#endif
}

W_FN f32 wi_powf(f32 x, f32 y) {
  bool whole = y == wi_truncf(y);
#if defined WEFT_FASTMATH && !defined WEFT_HOST
  if (y == 1) return x;
  if (y == 2) return x * x;
  f32 size = fabsf(x), r = y == 0 || x == 1 || (size == 1 && whole) ? 1 : exp2f(y * __log2f(size));
  if (whole) return y * 0.5f != truncf(y * 0.5f) ? copysignf(r, x) : r;
  return x < 0 && size <= 3.4028235e38f ? __int_as_float(0x7fffffff) : r;
#else
  return whole && wi_fabsf(y) <= 64 ? wi_pownf(x, (i32)y) : WI_LIBM(powf)(x, y);
#endif
}

W_FN void wi_sincos(f64 x, f64& s, f64& c) { WI_LIBM(sincos)(x, &s, &c); }

// The sign is that of Gamma(x), and 1 at its poles. Go's Lgamma(-Inf) is -Inf.
template <class T> W_FN void wi_lgamma_result(T x, T half_floor, T whole, T value, T& r, i64& sign) {
  r = x < 0 && x - x != 0 ? x : value;
  sign = x < 0 && x != whole && whole != 2 * half_floor ? -1 : 1;
}

W_FN void wi_lgamma(f64 x, f64& r, i64& sign) {
  f64 whole = wi_floor(x);
  wi_lgamma_result(x, wi_floor(whole * 0.5), whole, WI_LIBM(lgamma)(x), r, sign);
}

W_FN void wi_lgammaf(f32 x, f32& r, i64& sign) {
  f32 whole = wi_floorf(x);
  wi_lgamma_result(x, wi_floorf(whole * 0.5f), whole, WI_LIBM(lgammaf)(x), r, sign);
}

W_FN void wi_frexp(f64 x, f64& fraction, i64& exponent) {
  int e;
  fraction = WI_LIBM(frexp)(x, &e);
  exponent = x - x == 0 ? e : 0;
}

W_FN void wi_frexpf(f32 x, f32& fraction, i64& exponent) {
  int e;
  fraction = WI_LIBM(frexpf)(x, &e);
  exponent = x - x == 0 ? e : 0;
}

// Two exact steps, and one that rounds: a step down stops 53 bits short of the
// denormals unless the result is zero anyway.
W_FN f64 wi_ldexp(f64 x, i64 n) {
  for (int i = 0; i < 2; i++) {
    if (n > 1023) x *= 0x1p1023, n -= 1023;
    else if (n < -1022) x *= 0x1p-969, n += 969;
  }
  return x * wi_cast<f64>((u64)(wi_min<i64>(wi_max<i64>(n, -1022), 1023) + 1023) << 52);
}

W_FN f32 wi_ldexpf(f32 x, i64 n) {
  for (int i = 0; i < 2; i++) {
    if (n > 127) x *= 0x1p127f, n -= 127;
    else if (n < -126) x *= 0x1p-102f, n += 102;
  }
  return x * wi_cast<f32>((u32)(wi_min<i64>(wi_max<i64>(n, -126), 127) + 127) << 23);
}

W_FN f32 wi_rsqrtf(f32 x) {
#ifdef WEFT_HOST
  return 1 / __builtin_sqrt(x);
#else
  return rsqrtf(x);
#endif
}

// The hardware's approximation in a fastmath kernel.
#if defined WEFT_FASTMATH && !defined WEFT_HOST
#define WI_APPROX(f) __##f
#else
#define WI_APPROX(f) WI_LIBM(f)
#endif

W_FN f32 wi_sinf(f32 x) { return WI_APPROX(sinf)(x); }

W_FN f32 wi_cosf(f32 x) { return WI_APPROX(cosf)(x); }

W_FN f32 wi_tanf(f32 x) { return WI_APPROX(tanf)(x); }

W_FN void wi_sincosf(f32 x, f32& s, f32& c) { WI_APPROX(sincosf)(x, &s, &c); }

W_FN f32 wi_expf(f32 x) { return WI_APPROX(expf)(x); }

W_FN f32 wi_logf(f32 x) { return WI_APPROX(logf)(x); }

W_FN f32 wi_log2f(f32 x) { return WI_APPROX(log2f)(x); }

W_FN f32 wi_log10f(f32 x) { return WI_APPROX(log10f)(x); }

W_FN f32 wi_tanhf(f32 x) {
#if defined WEFT_FASTMATH && __CUDA_ARCH__ >= 750
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return WI_LIBM(tanhf)(x);
#endif
}
