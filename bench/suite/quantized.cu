// The CUDA C++ twins of the Go kernels in ../internal/quantized: the same algorithms and data, with no checks,
// each conversion written by hand, and the number of rows for a warp that is fastest here. It prints "name ms checksum" for each.
//
//     nvcc -O3 -arch=native quantized.cu -o quantized && ./quantized [regexp]
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "harness.cuh"

constexpr int BLOCK = 128, LAUNCHES = 10;

// Each format turns a word into its weights.
struct FP8 {
  static constexpr int PER_WORD = 4, ROWS = 2;
  __device__ static void widen(uint32_t word, float *out) {
    for (int i = 0; i < 2; i++) {
      float2 two = __half22float2(__half2(__nv_cvt_fp8x2_to_halfraw2(word >> 16 * i, __NV_E4M3)));
      out[2 * i] = two.x, out[2 * i + 1] = two.y;
    }
  }
};

// The integers go into the fraction of a power of two, which is then subtracted.
struct Int8 {
  static constexpr int PER_WORD = 4, ROWS = 2;
  __device__ static void widen(uint32_t word, float *out) {
    for (int i = 0; i < 4; i++) out[i] = __uint_as_float(__byte_perm(word ^ 0x80808080, 0x4b000000, 0x7650 + i)) - (0x1p23f + 128);
  }
};

struct Int4 {
  static constexpr int PER_WORD = 8, ROWS = 8;
  __device__ static void widen(uint32_t word, float *out) {
    for (int i = 0; i < 8; i++) {
      int at = i % 4 * 4;
      uint32_t bits, power = (150 - at) << 23;
      asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(bits) : "r"(word >> i / 4 * 16), "r"(15 << at), "r"(power));
      out[i] = __uint_as_float(bits) - (__uint_as_float(power) + 8);
    }
  }
};

template <class Format>
__global__ void __launch_bounds__(BLOCK) multiply(OUT(float) y, IN(uint4) w, IN(__half) groups, IN(float) scales, IN(uint4) x, int rows, int n) {
  constexpr int PER_WORD = Format::PER_WORD, ROWS = Format::ROWS, X_VECTORS = PER_WORD / 2;
  int lane = threadIdx.x % 32, first = (blockIdx.x * (BLOCK / 32) + threadIdx.x / 32) * ROWS;
  if (first >= rows) return;
  float sums[ROWS] = {};
  for (int k = lane; k < n; k += 32) {
    uint4 weights[ROWS];
    for (int r = 0; r < ROWS; r++) weights[r] = w[min(first + r, rows - 1) * n + k];
    float values[4 * PER_WORD];
    for (int i = 0; i < X_VECTORS; i++) {
      uint4 v = x[k * X_VECTORS + i];
      uint32_t words[] = {v.x, v.y, v.z, v.w};
      for (int j = 0; j < 4; j++) {
        values[8 * i + 2 * j] = __uint_as_float(words[j] << 16);
        values[8 * i + 2 * j + 1] = __uint_as_float(words[j] & 0xffff0000);
      }
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      uint32_t words[] = {weights[r].x, weights[r].y, weights[r].z, weights[r].w};
      float sum = 0, wide[PER_WORD];
      for (int i = 0; i < 4; i++) {
        Format::widen(words[i], wide);
        for (int j = 0; j < PER_WORD; j++) sum += wide[j] * values[i * PER_WORD + j];
      }
      sums[r] += PER_WORD == 8 ? sum * __half2float(groups[min(first + r, rows - 1) * n + k]) : sum;
    }
  }
  int step = 16;
#pragma unroll
  for (int half = ROWS / 2; half > 0; half /= 2, step /= 2)
#pragma unroll
    for (int r = 0; r < half; r++) {
      bool up = lane & step;
      sums[r] = (up ? sums[r + half] : sums[r]) + __shfl_xor_sync(~0u, up ? sums[r] : sums[r + half], step);
    }
  for (; step > 0; step /= 2) sums[0] += __shfl_xor_sync(~0u, sums[0], step);
  int row = first + lane / (32 / ROWS);
  if (lane % (32 / ROWS) == 0 && row < rows) y[row] = sums[0] * scales[row];
}

template <class Format> void run(const char *name, uint32_t mask) {
  if (!wanted(name)) return;
  int rows = 128256, cols = 2048, n = cols / (4 * Format::PER_WORD);
  uint32_t *w = build<uint32_t>(4 * rows * n, [=](int i) { return mix(1, i) & mask; });
  uint16_t *groups = Format::PER_WORD == 8 ? ints<uint16_t>(rows * n, 2, 0x3800, 0x3c00) : nullptr;
  uint16_t *x = build<uint16_t>(cols, [](int i) { return uint16_t(0x3e00 | mix(3, i) & 0x81ff); });
  float *y = zeros<float>(rows), *scales = floats(rows, 4, 0.5f, 1);
  measure(approximate(y, rows), [&] {
    for (int i = 0; i < LAUNCHES; i++)
      multiply<Format><<<blocks(rows, Format::ROWS * BLOCK / 32), BLOCK>>>(y, (uint4 *)w, (__half *)groups, scales, (uint4 *)x, rows, n);
  });
}

int main(int argc, char **argv) {
  only = argc > 1 ? argv[1] : "";
  run<FP8>("matvec_fp8", 0xbfbfbfbf);
  run<Int8>("matvec_int8", ~0u);
  run<Int4>("matvec_int4", ~0u);
}
