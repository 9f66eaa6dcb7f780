// Types, and Go's arithmetic where C++ has no operator for it.
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef char* ptr;

#ifdef WEFT_HOST
#define W_FN static inline
#else
#pragma nv_diag_suppress 111, 177, 550 // unreachable or unused code
#define W_FN __device__ __forceinline__
#endif
#define W_CALL static __device__ __noinline__
#define W_RARELY(c) __builtin_expect((c), 0)

template <int N, int A> struct __align__(A) w_bytes { char b[N]; };

template <class To, class From> W_FN To w_bits(From x) {
  union { From from; To to; } u;
  u.from = x;
  return u.to;
}

// Hides where x comes from, so that nothing is kept in a register for a cold path.
template <class T> W_FN T w_opaque(T x) {
#ifndef WEFT_HOST
  if constexpr (sizeof(T) == 8) asm volatile("" : "+l"(x));
  else asm volatile("" : "+r"(x));
#endif
  return x;
}

// Keeps x from being computed in 16 bits, where ptxas doesn't wrap a negation or a magnitude.
W_FN u32 w_wide(u32 x) {
#ifndef WEFT_HOST
  asm("" : "+r"(x));
#endif
  return x;
}

template <class T> W_FN T w_min(T x, T y) { return x < y ? x : y; }
template <class T> W_FN T w_max(T x, T y) { return x > y ? x : y; }

// The least value divided by -1 wraps.
W_FN i32 w_div(i32 x, i32 y) { return y == -1 ? (i32)(0u - (u32)x) : x / y; }
W_FN i64 w_div(i64 x, i64 y) { return y == -1 ? (i64)(0ull - (u64)x) : x / y; }
template <class T> W_FN T w_rem(T x, T y) { return y == -1 ? 0 : x % y; }
