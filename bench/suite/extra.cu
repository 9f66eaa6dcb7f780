// The CUDA C++ twins of the Go kernels in ../internal/extra: the same algorithms, data and
// launch shapes, with int indices and no checks. It prints "name ms checksum" for each.
//
//     nvcc -O3 -arch=native extra.cu -o extra && ./extra [regexp]
#include "harness.cuh"

__global__ void hotspot(OUT(float) out, IN(float) temp, IN(float) power, int n, int steps, float rate, float ambient) {
  __shared__ float heat[16][16];
  int tx = threadIdx.x, ty = threadIdx.y, inner = 16 - 2 * steps;
  int x = blockIdx.x * inner - steps + tx, y = blockIdx.y * inner - steps + ty;
  bool live = x >= 0 && x < n && y >= 0 && y < n;
  float v = 0, p = 0;
  if (live) v = temp[y * n + x], p = power[y * n + x];
  int west = x == 0 ? tx : tx - 1, east = x == n - 1 ? tx : tx + 1;
  int north = y == 0 ? ty : ty - 1, south = y == n - 1 ? ty : ty + 1;
  for (int s = 0; s < steps; s++) {
    heat[ty][tx] = v;
    __syncthreads();
    live = live && tx > s && tx < 15 - s && ty > s && ty < 15 - s;
    if (live) {
      float around = heat[north][tx] + heat[south][tx] + heat[ty][west] + heat[ty][east];
      v += rate * (p + around - 4 * v + 0.5f * (ambient - v));
    }
    __syncthreads();
  }
  if (live) out[y * n + x] = v;
}

__global__ void ninepoint(OUT(float) out, IN(float) in, int n, int strip, float centre, float side, float corner) {
  __shared__ float rows[3][258];
  int tx = threadIdx.x, left = blockIdx.x * 256, top = blockIdx.y * strip;
  for (int r = 0; r < strip + 2; r++) {
    for (int i = tx; i < 258; i += 256) rows[r % 3][i] = in[(top + r) * (n + 2) + left + i];
    __syncthreads();
    if (r >= 2) {
      const float *a = rows[(r - 2) % 3], *b = rows[(r - 1) % 3], *c = rows[r % 3];
      float sides = a[tx + 1] + b[tx] + b[tx + 2] + c[tx + 1];
      float corners = a[tx] + a[tx + 2] + c[tx] + c[tx + 2];
      out[(top + r - 2) * n + left + tx] = centre * b[tx + 1] + side * sides + corner * corners;
    }
    __syncthreads();
  }
}

__global__ void biasgrad(OUT(float) dbias, IN(float) dout, int rows, int cols) {
  __shared__ float partial[16][32];
  int tx = threadIdx.x, ty = threadIdx.y, col = blockIdx.x * blockDim.x + tx;
  float sum = 0;
  if (col < cols)
    for (int r = ty; r < rows; r += 16) sum += dout[r * cols + col];
  partial[ty][tx] = sum;
  __syncthreads();
  if (ty == 0 && col < cols) {
    float total = 0;
    for (int k = 0; k < 16; k++) total += partial[k][tx];
    dbias[col] += total;
  }
}

__global__ void standardize(OUT(float) out, IN(float) data, int rows, int cols) {
  int j = blockIdx.x * blockDim.x + threadIdx.x;
  if (j >= cols) return;
  float mean = 0, variance = 0;
  for (int i = 0; i < rows; i++) mean += data[i * cols + j];
  mean /= rows;
  for (int i = 0; i < rows; i++) {
    float d = data[i * cols + j] - mean;
    variance += d * d;
  }
  float scale = 1 / sqrtf(variance / rows);
  for (int i = 0; i < rows; i++) out[i * cols + j] = (data[i * cols + j] - mean) * scale;
}

__global__ void permute(OUT(float) q, OUT(float) k, OUT(float) v, IN(float) in, int n, int tokens, int heads, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int b = i / (heads * tokens * size), rest = i % (heads * tokens * size);
  int h = rest / (tokens * size);
  rest %= tokens * size;
  int token = rest / size, d = rest % size;
  int at = ((b * tokens + token) * 3 * heads + h) * size + d;
  q[i] = in[at];
  k[i] = in[at + heads * size];
  v[i] = in[at + 2 * heads * size];
}

__global__ void resize(OUT(uint8_t) out, IN(uint8_t) in, int n, int w, int h, int outW, int outH) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int x = i % outW, y = i / outW % outH, image = i / (outW * outH);
  int sx = x * w * 256 / outW, sy = y * h * 256 / outH;
  int x0 = sx / 256, y0 = sy / 256, fx = sx % 256, fy = sy % 256;
  int x1 = min(x0 + 1, w - 1), y1 = min(y0 + 1, h - 1);
  const uint8_t *src = in + image * w * h;
  int upper = src[y0 * w + x0] * (256 - fx) + src[y0 * w + x1] * fx;
  int lower = src[y1 * w + x0] * (256 - fx) + src[y1 * w + x1] * fx;
  out[i] = (upper * (256 - fy) + lower * fy) >> 16;
}

struct Page { int count, keys[16], links[16]; };

__global__ void btree(OUT(int) found, IN(int) keys, IN(Page) pages, IN(int) records, int n, int height) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int key = keys[i], at = 0, least = 0;
  for (int level = 0; level < height; level++) {
    const Page *page = pages + at;
    int k = 0;
    while (k + 1 < page->count && page->keys[k + 1] <= key) k++;
    at = page->links[k], least = page->keys[k];
  }
  found[i] = least == key ? records[at] : -1;
}

// Each struct has the alignment that its size allows, so that nvcc loads it in wide pieces.
struct Box { float minX, minY, maxX, maxY; };
struct alignas(16) Query { Box box; };
struct alignas(8) Volume { Box box; int left, right; };

__device__ inline bool overlaps(Box a, Box b) {
  return a.minX <= b.maxX && b.minX <= a.maxX && a.minY <= b.maxY && b.minY <= a.maxY;
}

__global__ void bvh(OUT(int) hits, IN(Query) queries, IN(Volume) nodes, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Query query = queries[i];
  int stack[32], count = 0;
  stack[0] = 0;
  for (int top = 1; top > 0;) {
    Volume node = nodes[stack[--top]];
    if (!overlaps(query.box, node.box)) continue;
    if (node.left < 0) {
      count++;
      continue;
    }
    stack[top] = node.right, stack[top + 1] = node.left;
    top += 2;
  }
  hits[i] = count;
}

__global__ void mriq(OUT(float2) q, IN(float) x, IN(float) y, IN(float) z, IN(float4) samples, int n, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float re = 0, im = 0;
  for (int k = 0; k < count; k++) {
    float4 s = samples[k];
    float sine, cosine;
    sincosf(6.283185307179586f * (s.x * x[i] + s.y * y[i] + s.z * z[i]), &sine, &cosine);
    re += s.w * cosine;
    im += s.w * sine;
  }
  q[i] = float2{re, im};
}

__global__ void tpacf(OUT(uint32_t) bins, IN(float3) a, IN(float3) b, IN(float) edges, int n, int m, int count) {
  __shared__ uint32_t counts[64];
  int tx = threadIdx.x, i = blockIdx.x * blockDim.x + tx;
  if (tx < count) counts[tx] = 0;
  __syncthreads();
  if (i < n) {
    float3 p = a[i];
    for (int j = 0; j < m; j++) {
      float3 q = b[j];
      float dot = p.x * q.x + p.y * q.y + p.z * q.z;
      int lo = 0, hi = count;
      while (hi - lo > 1) {
        int mid = (lo + hi) / 2;
        if (dot >= edges[mid]) lo = mid;
        else hi = mid;
      }
      atomicAdd(&counts[lo], 1u);
    }
  }
  __syncthreads();
  if (tx < count) atomicAdd(&bins[tx], counts[tx]);
}

// The host's side follows ../extra.go.

static Box square(int x, int y, int size) { return {float(x), float(y), float(x + size), float(y + size)}; }

static float3 *stars(int n, uint32_t seed) {
  auto coordinate = [=](int i) { return float(below(seed, i, 513) - 256) / 256; };
  return build<float3>(n, [=](int i) { return float3{coordinate(3 * i), coordinate(3 * i + 1), coordinate(3 * i + 2)}; });
}

int main(int argc, char **argv) {
  only = argc > 1 ? argv[1] : "";
  if (wanted("hotspot")) {
    int n = 4096, steps = 2, tiles = blocks(n, 16 - 2 * steps);
    float *out = zeros<float>(n * n), *temp = floats(n * n, 1, 320, 340), *power = floats(n * n, 2, 0, 1);
    measure(approximate(out, n * n),
            [&] { hotspot<<<dim3(tiles, tiles), dim3(16, 16)>>>(out, temp, power, n, steps, 0.125f, 80); });
  }
  if (wanted("ninepoint")) {
    int n = 8192, strip = 32;
    float *out = zeros<float>(n * n), *in = floats((n + 2) * (n + 2), 1, 0, 1);
    measure(approximate(out, n * n),
            [&] { ninepoint<<<dim3(n / 256, n / strip), 256>>>(out, in, n, strip, 0.25f, 0.15f, 0.05f); });
  }
  if (wanted("biasgrad")) {
    int rows = 8192, cols = 9216;
    float *dbias = zeros<float>(cols), *dout = floats(rows * cols, 1, -1, 1);
    measure(approximate(dbias, cols), [&] { biasgrad<<<blocks(cols, 32), dim3(32, 16)>>>(dbias, dout, rows, cols); });
  }
  if (wanted("standardize")) {
    int rows = 500, cols = 100000;
    float *out = zeros<float>(rows * cols), *data = floats(rows * cols, 1, 0, 1);
    measure(approximate(out, rows * cols), [&] { standardize<<<blocks(cols, 128), 128>>>(out, data, rows, cols); });
  }
  if (wanted("permute")) {
    int batch = 24, tokens = 1024, heads = 12, size = 64, n = batch * tokens * heads * size;
    float *out = zeros<float>(3 * n), *in = floats(3 * n, 1, -1, 1);
    measure(exact(out, 3 * n),
            [&] { permute<<<blocks(n, 256), 256>>>(out, out + n, out + 2 * n, in, n, tokens, heads, size); });
  }
  if (wanted("resize")) {
    int images = 16, w = 1280, h = 720, outW = 1920, outH = 1080, n = images * outW * outH;
    uint8_t *out = zeros<uint8_t>(n), *in = ints<uint8_t>(images * w * h, 1, 0, 256);
    measure(exact(out, n / 4), [&] { resize<<<blocks(n, 256), 256>>>(out, in, n, w, h, outW, outH); });
  }
  if (wanted("btree")) {
    int n = 1 << 22, height = 6, fill = 12, count = 1;
    for (int level = 0; level < height; level++) count *= fill;
    std::vector<Page> host;
    for (int span = count / fill; span > 0; span /= fill) {
      for (int first = 0; first < count; first += span * fill) {
        Page page = {fill};
        for (int k = 0; k < fill; k++) {
          page.keys[k] = 2 * (first + k * span);
          page.links[k] = span == 1 ? first + k : int(host.size()) * fill + 1 + k;
        }
        host.push_back(page);
      }
    }
    int *found = zeros<int>(n), *keys = ints<int>(n, 1, 0, 2 * count), *records = ints<int>(count, 2, 1, 1 << 30);
    Page *pages = upload(host);
    measure(exact(found, n), [&] { btree<<<blocks(n, 256), 256>>>(found, keys, pages, records, n, height); });
  }
  if (wanted("bvh")) {
    int n = 1 << 20, side = 512, leaves = side * side;
    std::vector<Volume> host(2 * leaves - 1);
    for (int i = 0; i < leaves; i++) {
      int x = 0, y = 0;
      for (int b = 0; 1 << b < side; b++) x |= (i >> 2 * b & 1) << b, y |= (i >> (2 * b + 1) & 1) << b;
      host[leaves - 1 + i] = {square(16 * x + below(1, i, 16), 16 * y + below(2, i, 16), 8), -1, -1};
    }
    for (int i = leaves - 2; i >= 0; i--) {
      Box a = host[2 * i + 1].box, b = host[2 * i + 2].box;
      Box box = {std::min(a.minX, b.minX), std::min(a.minY, b.minY), std::max(a.maxX, b.maxX), std::max(a.maxY, b.maxY)};
      host[i] = {box, 2 * i + 1, 2 * i + 2};
    }
    Query *queries = build<Query>(n, [=](int i) { return Query{square(below(3, i, 16 * side), below(4, i, 16 * side), 32)}; });
    int *hits = zeros<int>(n);
    Volume *nodes = upload(host);
    measure(exact(hits, n), [&] { bvh<<<blocks(n, 128), 128>>>(hits, queries, nodes, n); });
  }
  if (wanted("mriq")) {
    int n = 1 << 18, count = 1024;
    float2 *q = zeros<float2>(n);
    float *x = floats(n, 1, -1, 1), *y = floats(n, 2, -1, 1), *z = floats(n, 3, -1, 1);
    float4 *samples = build<float4>(count, [](int i) { return float4{unit(4, i), unit(5, i), unit(6, i), unit(7, i)}; });
    measure(approximate((float *)q, 2 * n), [&] { mriq<<<blocks(n, 256), 256>>>(q, x, y, z, samples, n, count); });
  }
  if (wanted("tpacf")) {
    int n = 1 << 18, m = 512, count = 40;
    uint32_t *bins = zeros<uint32_t>(count);
    float3 *a = stars(n, 1), *b = stars(m, 2);
    float *edges = build<float>(count, [=](int k) { return float(k - count / 2) / 16; });
    measure(exact(bins, count), [&] { tpacf<<<blocks(n, 256), 256>>>(bins, a, b, edges, n, m, count); });
  }
}
