package blas_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/testblas"
	"gonum.org/v1/gonum/mat"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestAdapterPassesGonumsSuite(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { gonumSuite(t, ctx, func(*testing.T) {}) })
}

// LAPACK passes blocks and triangles of one matrix, none of which may be taken for an overlap.
func TestAdapterServesFactorizations(t *testing.T) {
	const n = 150
	random, a := rand.New(rand.NewPCG(1, 2)), mat.NewDense(n, n, nil)
	a.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, a)
	results := func() []*mat.Dense {
		var (
			inverse, q, solved mat.Dense
			gram, gramInverse  mat.SymDense
			qr                 mat.QR
			cholesky           mat.Cholesky
		)
		qr.Factorize(a)
		qr.QTo(&q)
		gram.SymOuterK(1, a)
		cholesky.Factorize(&gram)
		ok(t, inverse.Inverse(a), cholesky.SolveTo(&solved, a), cholesky.InverseTo(&gramInverse))
		return []*mat.Dense{&inverse, &q, &solved, mat.DenseCopyOf(&gramInverse)}
	}
	want := results()
	defer blas64.Use(blas64.Implementation())
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		blas64.Use(blas.Adapter(ctx, 16))
		for i, got := range results() {
			if !mat.EqualApprox(got, want[i], 1e-6) {
				t.Errorf("result %d is not gonum's", i)
			}
		}
	})
}

// gonumSuite calls after at the end of each routine's test.
func gonumSuite(t *testing.T, ctx *cuda.Context, after func(*testing.T)) {
	impl := blas.Adapter(ctx, 1)
	for _, tt := range []struct {
		name string
		test func(*testing.T)
	}{
		{"Dgemm", func(t *testing.T) { testblas.TestDgemm(t, impl) }},
		{"Dsymm", func(t *testing.T) { testblas.DsymmTest(t, impl) }},
		{"Dsyrk", func(t *testing.T) { testblas.DsyrkTest(t, impl) }},
		{"Dsyr2k", func(t *testing.T) { testblas.Dsyr2kTest(t, impl) }},
		{"Dtrmm", func(t *testing.T) { testblas.DtrmmTest(t, impl) }},
		{"Dtrsm", func(t *testing.T) { testblas.DtrsmTest(t, impl) }},
		{"blocks of one matrix", func(t *testing.T) {
			m := []float64{1, 2, 5, -1, 3, 4, 6, 7}
			impl.Dsyrk(blas.Lower, blas.NoTrans, 2, 2, 1, m, 4, 1, m[2:], 4)
			if want := []float64{1, 2, 10, -1, 3, 4, 17, 32}; !slices.Equal(m, want) {
				t.Errorf("got %v, want %v", m, want)
			}
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			tt.test(t)
			after(t)
		})
	}
}

func TestAdapterTakesReversedVectors(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		impl := blas.Adapter(ctx, 1)
		// Each is (1, 2, 3) in the middle of memory that the routine must not read.
		vectors := map[int][]float64{1: {1, 2, 3}, -1: {3, 2, 1}, 2: {1, 9, 2, 9, 3}, -2: {3, 9, 2, 9, 1}}
		fenced := func(x []float64) []float64 {
			fence := slices.Repeat([]float64{-7}, 64)
			return slices.Concat(fence, x, fence)[len(fence):][:len(x)]
		}
		for incx, x := range vectors {
			for incy, y := range vectors {
				a := []float64{1, 1, 1, 1, 1, 1, 1, 1, 1}
				impl.Dger(3, 3, 2, fenced(x), incx, fenced(y), incy, a, 3)
				if want := []float64{3, 5, 7, 5, 9, 13, 7, 13, 19}; !slices.Equal(a, want) {
					t.Errorf("Dger with increments %d and %d gave %v, want %v", incx, incy, a, want)
				}
			}
		}
		for _, x := range [][]float64{nil, {1, 2, 3, 4}} {
			if v := panicOf(func() { impl.Dger(3, 1, 1, x, -2, []float64{1}, 1, make([]float64, 3), 1) }); v != "blas: insufficient length of x" {
				t.Errorf("Dger of %d elements that should span 5 panicked with %v", len(x), v)
			}
		}
	})
}
