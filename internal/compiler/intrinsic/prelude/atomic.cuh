// Atomics. The hardware has none for a thread's local memory, where a plain
// access will do; the test folds away when the address space is known.

// NVRTC warns of an atomic on local memory even in a branch that is not taken,
// so the address passes through an empty asm, which keeps only its space. Under
// g++ there is one thread, so all memory is as good as local.
#ifdef WEFT_HOST
#define WI_UNLESS_LOCAL(p, ...)
#else
#define WI_UNLESS_LOCAL(p, ...) \
  if (__isShared(p)) { \
    u32 address = __cvta_generic_to_shared(p); \
    asm("" : "+r"(address)); \
    p = (ptr)__cvta_shared_to_generic(address); \
    __VA_ARGS__ \
  } \
  if (!__isLocal(p)) { \
    u64 address = __cvta_generic_to_global(p); \
    asm("" : "+l"(address)); \
    p = (ptr)__cvta_global_to_generic(address); \
    __VA_ARGS__ \
  }
#endif

template <class T> W_FN T wi_replace(ptr p, T v) {
  T old = *(T*)p;
  *(T*)p = v;
  return old;
}

template <class T> W_FN T wi_atomic_load(ptr p) { return *(volatile T*)p; }

template <class T> W_FN void wi_atomic_store(ptr p, T v) { *(volatile T*)p = v; }

template <class T> W_FN T wi_atomic_and(ptr p, T v) {
  WI_UNLESS_LOCAL(p, return atomicAnd((typename wi_word<T>::type*)p, wi_to_word(v));)
  return wi_replace<T>(p, *(T*)p & v);
}

template <class T> W_FN T wi_atomic_or(ptr p, T v) {
  WI_UNLESS_LOCAL(p, return atomicOr((typename wi_word<T>::type*)p, wi_to_word(v));)
  return wi_replace<T>(p, *(T*)p | v);
}

template <class T> W_FN T wi_atomic_xor(ptr p, T v) {
  WI_UNLESS_LOCAL(p, return atomicXor((typename wi_word<T>::type*)p, wi_to_word(v));)
  return wi_replace<T>(p, *(T*)p ^ v);
}

template <class T> W_FN T wi_atomic_swap(ptr p, T v) {
  WI_UNLESS_LOCAL(p, return wi_from_word<T>(atomicExch((typename wi_word<T>::type*)p, wi_to_word(v)));)
  return wi_replace(p, v);
}

template <class T> W_FN bool wi_atomic_cas(ptr p, T old, T v) {
  auto expected = wi_to_word(old);
  WI_UNLESS_LOCAL(p, return atomicCAS((decltype(expected)*)p, expected, wi_to_word(v)) == expected;)
  if (wi_to_word(*(T*)p) != expected) return false;
  *(T*)p = v;
  return true;
}

// For what has no instruction.
template <class T, class F> W_FN T wi_atomic_update(ptr p, F next) {
  for (;;) {
    T old = wi_atomic_load<T>(p), v = next(old);
    if (wi_to_word(v) == wi_to_word(old) || wi_atomic_cas(p, old, v)) return old;
  }
}

// In device memory the instruction takes denormals for zero. From 2^-101 up, v is too
// large for one to change the sum, and too coarse for the sum to be one.
template <class T> W_FN T wi_atomic_add(ptr p, T v) {
#if !defined WEFT_FASTMATH && !defined WEFT_HOST
  if constexpr (wi_is_float<T> && sizeof v == 4) {
    if (__isGlobal(p) && __builtin_expect(fabsf(v) < 0x1p-101f, 0))
      return wi_atomic_update<T>(p, [v](T old) { return wi_add(old, v); });
  }
#endif
  WI_UNLESS_LOCAL(p,
    if constexpr (wi_is_float<T>) return atomicAdd((T*)p, v);
    else return atomicAdd((typename wi_word<T>::type*)p, wi_to_word(v));)
  return wi_replace(p, wi_add(*(T*)p, v));
}

template <class T> W_FN T wi_atomic_min(ptr p, T v) {
  WI_UNLESS_LOCAL(p,
    if constexpr (wi_is_float<T>) return wi_atomic_update<T>(p, [v](T old) { return wi_min(old, v); });
    else return atomicMin((T*)p, v);)
  return wi_replace(p, wi_min(*(T*)p, v));
}

template <class T> W_FN T wi_atomic_max(ptr p, T v) {
  WI_UNLESS_LOCAL(p,
    if constexpr (wi_is_float<T>) return wi_atomic_update<T>(p, [v](T old) { return wi_max(old, v); });
    else return atomicMax((T*)p, v);)
  return wi_replace(p, wi_max(*(T*)p, v));
}

W_FN void wi_fence() {
#ifndef WEFT_HOST
  __threadfence();
#endif
}

W_FN void wi_fence_block() { __threadfence_block(); }

W_FN void wi_fence_system() { __threadfence_system(); }

// Package sync/atomic. A sequentially consistent fence before a relaxed access
// puts it in the one order that all threads see, and a fence after it acquires.
template <class T> W_FN T wi_acquired(T result) {
#ifndef WEFT_HOST
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
  return result;
}

template <class T> W_FN T wi_seq_add(ptr p, T v) { return wi_fence(), wi_acquired(wi_add(wi_atomic_add(p, v), v)); }

template <class T> W_FN T wi_seq_and(ptr p, T v) { return wi_fence(), wi_acquired(wi_atomic_and(p, v)); }

template <class T> W_FN T wi_seq_or(ptr p, T v) { return wi_fence(), wi_acquired(wi_atomic_or(p, v)); }

template <class T> W_FN T wi_seq_swap(ptr p, T v) { return wi_fence(), wi_acquired(wi_atomic_swap(p, v)); }

template <class T> W_FN bool wi_seq_cas(ptr p, T old, T v) { return wi_fence(), wi_acquired(wi_atomic_cas(p, old, v)); }

template <class T> W_FN void wi_seq_store(ptr p, T v) { wi_fence(), wi_atomic_store(p, v); }

W_FN i32 wi_seq_load_i32(ptr p) { return wi_fence(), wi_acquired(wi_atomic_load<i32>(p)); }

W_FN i64 wi_seq_load_i64(ptr p) { return wi_fence(), wi_acquired(wi_atomic_load<i64>(p)); }

W_FN u32 wi_seq_load_u32(ptr p) { return wi_fence(), wi_acquired(wi_atomic_load<u32>(p)); }

W_FN u64 wi_seq_load_u64(ptr p) { return wi_fence(), wi_acquired(wi_atomic_load<u64>(p)); }
