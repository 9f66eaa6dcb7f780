package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/tensor"
)

// sizes are those of a product of m×k by k×n, or of m heads of n positions and k elements.
type sizes struct{ m, n, k int }

func (s sizes) String() string { return fmt.Sprintf("%d×%d×%d", s.m, s.n, s.k) }

type brains = tensor.Tensor[gpu.BFloat16]

// work is a launch on random data.
type work struct {
	flops  float64
	launch func() error
	out    brains
	// want computes an element of out in float64. The kernel may be off by slack, besides its rounding.
	want  func(i int) float64
	slack float64
}

// inputs makes random tensors, and keeps the first error.
type inputs struct {
	s       *cuda.Stream
	err     error
	closers []func() error
}

// pool has a prime number of draws, so that rows of no usual length repeat.
var pool = sync.OnceValue(func() []float32 {
	draws := make([]float32, 1_000_003)
	for i := range draws {
		draws[i] = float32(rand.NormFloat64())
	}
	return draws
})

// normal returns a tensor, and a function that gives its elements.
func normal[T interface{ Float32() float32 }](in *inputs, narrow func(float32) T, shape ...int) (tensor.Tensor[T], func(i int) float64) {
	n := 1
	for _, size := range shape {
		n *= size
	}
	host, draws, first := make([]T, n), pool(), rand.IntN(len(pool()))
	for i := range min(n, len(draws)) {
		host[i] = narrow(draws[(first+i)%len(draws)])
	}
	for i := len(draws); i < n; i += len(draws) {
		copy(host[i:], host[:len(draws)])
	}
	x, err := tensor.Upload(in.s, host, shape...)
	in.err, in.closers = errors.Join(in.err, err), append(in.closers, x.Close)
	return x, func(i int) float64 { return float64(host[i].Float32()) }
}

func (in *inputs) close() (err error) {
	for _, c := range in.closers {
		err = errors.Join(err, c())
	}
	return err
}

// dot returns the sum of n products, each of whose factors lie some way after the last one's.
func dot(n int, a func(int) float64, i, stepA int, b func(int) float64, j, stepB int) (sum float64) {
	for k := range n {
		sum += a(i+k*stepA) * b(j+k*stepB)
	}
	return sum
}

func productWork(in *inputs, s sizes, launch func(c, a, b brains) error) work {
	a, inA := normal(in, gpu.ToBFloat16, s.m, s.k)
	b, inB := normal(in, gpu.ToBFloat16, s.k, s.n)
	c, _ := normal(in, gpu.ToBFloat16, s.m, s.n)
	return work{
		flops: 2 * float64(s.m*s.n*s.k), launch: func() error { return launch(c, a, b) }, out: c, slack: 2e-6 * float64(s.k),
		want: func(i int) float64 { return dot(s.k, inA, i/s.n*s.k, 1, inB, i%s.n, s.n) },
	}
}

func plainProduct(in *inputs, s sizes) work {
	return productWork(in, s, func(c, a, b brains) error { return launchMultiply(in.s, cuda.Fill(), c, a, b) })
}

func layerWork(in *inputs, s sizes) work {
	bias, inBias := normal(in, gpu.ToBFloat16, s.n)
	w := productWork(in, s, func(c, a, b brains) error { return launchLayer(in.s, cuda.Fill(), c, a, b, bias) })
	product := w.want
	w.slack += 2e-3
	w.want = func(i int) float64 {
		x := product(i) + inBias(i%s.n)
		return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x)))
	}
	return w
}

func float8Work(in *inputs, s sizes) work {
	a, inA := normal(in, gpu.ToFloat8E4M3, s.m, s.k)
	b, inB := normal(in, gpu.ToFloat8E4M3, s.n, s.k)
	c, _ := normal(in, gpu.ToBFloat16, s.m, s.n)
	return work{
		flops: 2 * float64(s.m*s.n*s.k), launch: func() error { return launchMultiplyBytes(in.s, cuda.Fill(), c, a, b) }, out: c, slack: 2e-4 * float64(s.k),
		want: func(i int) float64 { return dot(s.k, inA, i/s.n*s.k, 1, inB, i%s.n*s.k, 1) },
	}
}

// attentionWork is for a kernel whose blocks have so many threads and queries.
func attentionWork(launch func(*cuda.Stream, cuda.Shape, brains, brains, brains, brains) error, threads, queries int) func(*inputs, sizes) work {
	return func(in *inputs, s sizes) work {
		q, inQ := normal(in, gpu.ToBFloat16, s.m, s.n, s.k)
		k, inK := normal(in, gpu.ToBFloat16, s.m, s.n, s.k)
		v, inV := normal(in, gpu.ToBFloat16, s.m, s.n, s.k)
		out, _ := normal(in, gpu.ToBFloat16, s.m, s.n, s.k)
		// A few heads at a time keep their keys in the cache.
		together := min(s.m&-s.m, 8)
		shape := cuda.Blocks(gpu.Dim{X: together, Y: (s.n + queries - 1) / queries, Z: s.m / together}, gpu.Dim{X: threads})
		return work{
			flops: 2 * float64(s.m*s.n*s.n*s.k), launch: func() error { return launch(in.s, shape, out, q, k, v) }, out: out, slack: 5e-3,
			want: func(i int) float64 {
				query, sum, total := i/s.k, 0.0, 0.0
				for key := query - query%s.n; key <= query; key++ {
					weight := math.Exp(dot(s.k, inQ, query*s.k, 1, inK, key*s.k, 1) / math.Sqrt(float64(s.k)))
					sum, total = sum+weight*inV(key*s.k+i%s.k), total+weight
				}
				return sum / total
			},
		}
	}
}

// check compares the first and the last element, and some at random.
func (w *work) check(s *cuda.Stream) error {
	got := make([]gpu.BFloat16, w.out.Len())
	if err := errors.Join(w.launch(), w.out.Download(s, got)); err != nil {
		return err
	}
	for n := range 200 {
		i := [...]int{0, len(got) - 1, rand.IntN(len(got))}[min(n, 2)]
		if x, want := float64(got[i].Float32()), w.want(i); !(math.Abs(x-want) <= w.slack+math.Abs(want)/256) {
			return fmt.Errorf("element %d is %v, and should be %v", i, x, want)
		}
	}
	return nil
}
