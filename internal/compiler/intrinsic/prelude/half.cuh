// Float16 and BFloat16, as their bits. What rounds is in PTX, which fastmath doesn't change.

template <class T> W_FN u16 wi_to_f16(T x) {
  u16 h;
  if constexpr (sizeof x == 4) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"((f32)x));
  else asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h) : "d"((f64)x));
  return h;
}

W_FN f32 wi_f16_widen(u16 h) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
  return x;
}

W_FN u16 wi_f16_add(u16 x, u16 y) {
  asm("add.rn.f16 %0, %0, %1;" : "+h"(x) : "h"(y));
  return x;
}

W_FN u16 wi_f16_mul(u16 x, u16 y) {
  asm("mul.rn.f16 %0, %0, %1;" : "+h"(x) : "h"(y));
  return x;
}

W_FN u16 wi_f16_fma(u16 x, u16 y, u16 z) {
  asm("fma.rn.f16 %0, %0, %1, %2;" : "+h"(x) : "h"(y), "h"(z));
  return x;
}

// A float32 quotient has digits enough to be rounded again.
W_FN f32 wi_quotient(f32 x, f32 y) {
  asm("div.rn.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

W_FN u16 wi_f16_div(u16 x, u16 y) { return wi_to_f16(wi_quotient(wi_f16_widen(x), wi_f16_widen(y))); }

// Of a value rounded down and up, the one that can be rounded again without harm.
W_FN f32 wi_odd(f32 down, f32 up) { return __float_as_uint(down) & 1 ? down : up; }

template <class T> W_FN u16 wi_to_bf16(T x) {
  if constexpr (!wi_is_float<T>) {
    if constexpr (T(-1) < T(0)) return wi_to_bf16(wi_odd(__ll2float_rd(x), __ll2float_ru(x)));
    else return wi_to_bf16(wi_odd(__ull2float_rd(x), __ull2float_ru(x)));
  } else if constexpr (sizeof x == 8) {
    f32 down, up;
    asm("cvt.rm.f32.f64 %0, %1;" : "=f"(down) : "d"(x));
    asm("cvt.rp.f32.f64 %0, %1;" : "=f"(up) : "d"(x));
    return wi_to_bf16(wi_odd(down, up));
  } else {
#if __CUDA_ARCH__ >= 800
    u16 h;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "f"(x));
    return h;
#else
    u32 bits = __float_as_uint(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
  }
}

W_FN f32 wi_bf16_widen(u16 h) { return __uint_as_float((u32)h << 16); }

W_FN u16 wi_bf16_div(u16 x, u16 y) { return wi_to_bf16(wi_quotient(wi_bf16_widen(x), wi_bf16_widen(y))); }

W_FN u16 wi_bf16_fma(u16 x, u16 y, u16 z) {
#if __CUDA_ARCH__ >= 800
  asm("fma.rn.bf16 %0, %0, %1, %2;" : "+h"(x) : "h"(y), "h"(z));
  return x;
#else
  f32 a = wi_bf16_widen(x), b = wi_bf16_widen(y), c = wi_bf16_widen(z), down, up;
  asm("fma.rm.f32 %0, %1, %2, %3;" : "=f"(down) : "f"(a), "f"(b), "f"(c));
  asm("fma.rp.f32 %0, %1, %2, %3;" : "=f"(up) : "f"(a), "f"(b), "f"(c));
  return wi_to_bf16(wi_odd(down, up));
#endif
}

// x*1 + y, and x*y + -0.
W_FN u16 wi_bf16_add(u16 x, u16 y) { return wi_bf16_fma(x, 0x3f80, y); }

W_FN u16 wi_bf16_mul(u16 x, u16 y) { return wi_bf16_fma(x, y, 0x8000); }
