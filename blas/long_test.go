package blas_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestLongSumsDoNotDrift(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, single, double := ctx.Stream(), 1e-5, 1e-13
		if !ctx.Device().IsCPU() { // cuBLAS adds longer runs than the CPU device does
			single, double = 2e-3, 1e-9
			longSums[float32](t, s, 8, 1<<23, 0.1, single)
		}
		// The roundings of tenths all err on one side.
		longSums[float32](t, s, 2, 1<<20+5, 0.1, single)
		longSums[float64](t, s, 2, 1<<20+5, 0.1, double)
		longSums[complex64](t, s, 2, 1<<20+5, 0.1, single)
		if !testing.Short() {
			longSums[float32](t, s, 1, 1<<26, 1, 0)
		}
	})
}

// longSums multiplies m rows of n equal elements.
func longSums[T blas.Scalar](t *testing.T, s *cuda.Stream, m, n int, element, tolerance float64) {
	e := narrow[T](complex(element, 0))
	data, errData := cuda.AllocUninit[T](s, m*n)
	out, errOut := cuda.Alloc[T](s, 2*m*m)
	ok(t, errData, errOut, data.Fill(s, e))
	defer data.Close()
	sum := wide(e) * complex(float64(n), 0)
	dot := sum * wide(e)
	check := func(name string, got, want complex128, err error) {
		if near := cmplx.Abs(got/want-1) <= tolerance; err != nil || !near {
			t.Errorf("%s of %d×%d %T: got %v, %v, want %v", name, m, n, e, got, err, want)
		}
	}
	first := func(name string, want complex128, err error) { check(name, wide(download(t, s, out)[0]), want, err) }

	x, y := blas.NewVector(data.Slice(0, n)), blas.NewVector(out.Slice(0, m))
	length, err := blas.Nrm2(s, x)
	check("Nrm2", complex(length, 0), complex(math.Sqrt(real(dot)), 0), err)
	total, err := blas.Asum(s, x)
	check("Asum", complex(total, 0), sum, err)
	v, err := blas.Dot(s, x, x)
	check("Dot", wide(v), dot, err)

	const none, trans = blas.NoTrans, blas.Trans
	flat, tall := blas.NewGeneral(m, n, data), blas.NewGeneral(n, m, data)
	c, triangle := blas.NewGeneral(m, m, out), blas.Symmetric[T]{Uplo: blas.Upper, N: m, Stride: m, Data: out}
	first("Gemv", dot, blas.Gemv(s, none, 1, flat, x, 0, y))
	first("Gemm", dot, blas.Gemm(s, none, trans, 1, flat, flat, 0, c))
	if m == 1 {
		return
	}
	v, err = blas.Dotc(s, x, blas.Vector[T]{N: n, Inc: -1, Data: data})
	check("Dotc", wide(v), dot, err)
	first("Gemv, transposed", dot, blas.Gemv(s, trans, 1, tall, x, 0, y))
	first("Gbmv", dot, blas.Gbmv(s, none, 1, blas.Band[T]{Rows: m, Cols: n, KU: n - 1, Stride: n, Data: data}, x, 0, y))
	first("Gemm, transposed", dot, blas.Gemm(s, trans, none, 1, tall, tall, 0, c))
	twice := blas.Batch[T]{General: flat, Count: 2}
	first("GemmBatched", dot, blas.GemmBatched(s, none, trans, 1, twice, twice, 0, blas.NewBatch(2, m, m, out)))
	first("Syrk", dot, blas.Syrk(s, trans, 1, tall, 0, triangle))
	first("Syr2k", 2*dot, blas.Syr2k(s, none, 1, flat, flat, 0, triangle))
	if out, is := any(out).(cuda.Slice[float32]); is {
		halves, err := cuda.AllocUninit[gpu.Float16](s, m*n)
		half := gpu.ToFloat16(element)
		ok(t, err, halves.Fill(s, half))
		defer halves.Close()
		a, term := blas.NewGeneral(m, n, halves), float64(half.Float32()*half.Float32())
		first("GemmHalf", complex(term*float64(n), 0), blas.GemmHalf(s, none, trans, 1, a, a, 0, blas.NewGeneral(m, m, out)))
	}
}

func TestLongSumsTakeEachTermOnce(t *testing.T) { devicetest.Each(t, eachTermOnce) }

// eachTermOnce sums small integers, which is exact in any order.
func eachTermOnce(t *testing.T, ctx *cuda.Context) {
	const k = 1<<17 + 70
	s, random, values := ctx.Stream(), rand.New(rand.NewPCG(1, 2)), make([]float32, 2*k)
	for i := range values {
		values[i] = float32(random.IntN(5) - 2)
	}
	data := upload(t, s, values...)
	for _, op := range []blas.Transpose{blas.NoTrans, blas.Trans} {
		// op(a) is 2×k, and its transpose is other(a).
		a, other, down, along := blas.NewGeneral(2, k, data), blas.Trans, k, 1
		if op == blas.Trans {
			a, other, down, along = blas.NewGeneral(k, 2, data), blas.NoTrans, 1, 2
		}
		var gram [4]float32
		var forward, backward, band [2]float32
		for l := range k {
			for i := range 2 {
				v := values[i*down+l*along]
				gram[2*i], gram[2*i+1] = gram[2*i]+v*values[l*along], gram[2*i+1]+v*values[down+l*along]
				forward[i], backward[i] = forward[i]+v*values[2*l], backward[i]+v*values[k-1-l]
			}
		}
		// The band's second row ends in a piece that the first doesn't reach.
		const width = 1 << 17
		for i := range band {
			for l, v := range values[i*width:][:width] {
				band[i] += v * values[i+l]
			}
		}
		check := func(name string, product []float32, call func(out cuda.Slice[float32]) error) {
			out := upload(t, s, slices.Repeat([]float32{5}, len(product))...)
			ok(t, call(out))
			for i, got := range download(t, s, out) {
				if want := product[i] + 3*5; got != want {
					t.Errorf("%s, %c: element %d is %v, want %v", name, op, i, got, want)
				}
			}
		}
		type slice = cuda.Slice[float32]
		upper := func(d slice) blas.Symmetric[float32] {
			return blas.Symmetric[float32]{Uplo: blas.Upper, N: 2, Stride: 2, Data: d}
		}
		const untouched = 5 - 3*5
		twice := blas.Batch[float32]{General: a, Count: 2}
		check("Gemm", gram[:], func(d slice) error { return blas.Gemm(s, op, other, 1, a, a, 3, blas.NewGeneral(2, 2, d)) })
		check("GemmBatched", slices.Repeat(gram[:], 2), func(d slice) error {
			return blas.GemmBatched(s, op, other, 1, twice, twice, 3, blas.NewBatch(2, 2, 2, d))
		})
		gram[2] = untouched
		check("Syrk", gram[:], func(d slice) error { return blas.Syrk(s, op, 1, a, 3, upper(d)) })
		check("Syr2k", gram[:], func(d slice) error { return blas.Syr2k(s, op, 0.5, a, a, 3, upper(d)) })
		for inc, want := range map[int][2]float32{2: forward, -1: backward} {
			check("Gemv", want[:], func(d slice) error {
				return blas.Gemv(s, op, 1, a, blas.Vector[float32]{N: k, Inc: inc, Data: data}, 3, blas.NewVector(d))
			})
		}
		if op == blas.NoTrans {
			check("Gbmv", band[:], func(d slice) error {
				wide := blas.Band[float32]{Rows: 2, Cols: k, KU: width - 1, Stride: width, Data: data}
				return blas.Gbmv(s, op, 1, wide, blas.NewVector(data.Slice(0, k)), 3, blas.NewVector(d))
			})
		}
	}
}
