// The device's side of package abi.
struct w_status { u64 failed, arrived; };
struct w_fault { u64 id; u32 site, words, block[3], thread[3]; u64 payload[27]; };
struct w_faults { u64 written, taken, dropped, unused; w_fault ring[8]; };
struct w_heap { u64* bitmap; ptr pages; u64 groups, counting, allocs, frees, returned, in_use; };
struct w_output { u64 used, capacity; };
struct w_launch { w_status* status; w_faults* faults; u64 id; w_heap* heap; w_output* output; u64 stack; };

struct w_arena;
struct w_thread {
  const w_launch& launch;
  w_arena* arenas;      // those that are open, innermost first
  u64 pages;            // held by all of them
  u64 allocs, frees;
  u64 stack_top, depth; // for recursion
};

W_FN u64 w_peek(const u64& word) { return *(const volatile u64*)&word; }
W_FN bool w_failed(const w_launch& l) { return w_peek(l.status->failed) == l.id; }

// Returns x, by way of a zero that only the launch knows. Unlike w_opaque, that holds in ptxas too.
template <class T> W_FN T w_veil(const w_launch& l, T x) { return x ^ (T)(l.stack >> 63); }

#ifndef WEFT_HOST
// A trap would end the context. A thread that exits counts as having reached every barrier.
[[noreturn]] W_FN void w_exit() {
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}
#endif

// A record's payload. What finds no room is left out.
struct w_payload { u64* words; u32 used, room; };

W_FN void w_put(w_payload& p, u64 word) {
  if (p.used < p.room) p.words[p.used++] = word;
}

// Returns the record to fill in, unless another thread of the launch has failed first.
W_FN w_fault* w_claim(const w_launch& l, u32 site) {
  if (w_failed(l) || atomicExch(&l.status->failed, l.id) == l.id) return nullptr;
  u64 n = w_peek(l.faults->written);
  if (n - w_peek(l.faults->taken) >= 8) {
    l.faults->dropped = l.id;
    return nullptr;
  }
  w_fault* f = &l.faults->ring[n % 8];
  f->id = l.id;
  f->site = site;
  f->block[0] = blockIdx.x, f->block[1] = blockIdx.y, f->block[2] = blockIdx.z;
  f->thread[0] = threadIdx.x, f->thread[1] = threadIdx.y, f->thread[2] = threadIdx.z;
  return f;
}

W_FN void w_publish(const w_launch& l, w_fault* f, const w_payload& p) {
  f->words = p.used;
  __threadfence_system();
  *(volatile u64*)&l.faults->written = w_peek(l.faults->written) + 1;
}

W_FN void w_report(const w_launch& l, u32 site, u64 a, u64 b) {
  if (w_fault* f = w_claim(l, site)) {
    f->payload[0] = a, f->payload[1] = b;
    w_publish(l, f, {f->payload, 2, 2});
  }
}
