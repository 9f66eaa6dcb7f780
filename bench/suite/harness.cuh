// What the programs in this folder share: their data, checksums and timing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <regex>
#include <string>
#include <vector>

#define IN(T) const T *__restrict__
#define OUT(T) T *__restrict__

__host__ __device__ inline uint32_t mix(uint32_t seed, uint32_t i) {
  uint32_t x = i * 0x9E3779B9u + seed * 0x85EBCA6Bu;
  x = (x ^ x >> 16) * 0x7FEB352Du;
  x = (x ^ x >> 15) * 0x846CA68Bu;
  return x ^ x >> 16;
}

// The host's side follows ../suite.go and ../checksum.go.

static void check(cudaError_t err) {
  if (err == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(err));
  exit(1);
}

static int below(uint32_t seed, int i, int n) { return mix(seed, i) % uint32_t(n); }
static float unit(uint32_t seed, int i) { return float(mix(seed, i) >> 8) / (1 << 24); }

static int blocks(int threads, int block) { return (threads + block - 1) / block; }

static std::vector<void *> held;

template <class T> T *zeros(size_t n) {
  T *d;
  check(cudaMalloc(&d, n * sizeof(T)));
  check(cudaMemset(d, 0, n * sizeof(T)));
  held.push_back(d);
  return d;
}

template <class T> T *upload(const std::vector<T> &data) {
  T *d = zeros<T>(data.size());
  check(cudaMemcpy(d, data.data(), data.size() * sizeof(T), cudaMemcpyHostToDevice));
  return d;
}

template <class T, class F> T *build(int n, F f) {
  std::vector<T> data(n);
  for (int i = 0; i < n; i++) data[i] = f(i);
  return upload(data);
}

static float *floats(int n, uint32_t seed, float lo, float hi) {
  return build<float>(n, [=](int i) { return lo + (hi - lo) * unit(seed, i); });
}

template <class T> T *ints(int n, uint32_t seed, int lo, int hi) {
  return build<T>(n, [=](int i) { return T(lo + below(seed, i, hi - lo)); });
}

template <class T> std::vector<T> download(const void *d, int n) {
  std::vector<T> data(n);
  check(cudaMemcpy(data.data(), d, n * sizeof(T), cudaMemcpyDeviceToHost));
  return data;
}

using Checksum = std::function<std::string()>;

template <class T> Checksum approximate(const T *d, int n) {
  return [=] {
    auto data = download<T>(d, n);
    double sum = 0;
    for (int i = 0; i < n; i++) sum += std::fabs(double(data[i])) * unit(99, i);
    char text[32];
    snprintf(text, sizeof text, "%.10e", sum);
    return std::string(text);
  };
}

static Checksum exact(const void *d, int n) {
  return [=] {
    auto data = download<uint32_t>(d, n);
    unsigned long long sum = 0;
    for (int i = 0; i < n; i++) sum += uint64_t(data[i]) * (mix(99, i) | 1);
    char text[32];
    snprintf(text, sizeof text, "#%016llx", sum);
    return std::string(text);
  };
}

static std::regex only;
static const char *current;

static bool wanted(const char *name) { return std::regex_search(current = name, only); }

static void measure(Checksum checksum, std::function<void()> launch) {
  launch();
  check(cudaGetLastError());
  std::string sum = checksum();
  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> times(3 + 21);
  for (float &ms : times) {
    check(cudaEventRecord(start));
    launch();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&ms, start, end));
  }
  std::sort(times.begin() + 3, times.end());
  printf("%s %.4f %s\n", current, times[3 + 10], sum.c_str());
  for (void *d : held) check(cudaFree(d));
  held.clear();
}
