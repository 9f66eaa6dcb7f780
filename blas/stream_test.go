package blas_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func holds[T comparable](tb testing.TB, s *cuda.Stream, d cuda.Slice[T], want ...T) {
	tb.Helper()
	if got := download(tb, s, d); !slices.Equal(got, want) {
		tb.Errorf("got %v, want %v", got, want)
	}
}

func newStream(tb testing.TB, ctx *cuda.Context) *cuda.Stream {
	tb.Helper()
	s, err := ctx.NewStream()
	ok(tb, err)
	return s
}

func TestBetaAloneDecidesTheOldOutputsPart(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, nan := ctx.Stream(), math.NaN()
		a, c := blas.NewGeneral(2, 2, upload(t, s, 1.0, 2, 3, 4)), blas.NewGeneral(2, 2, upload(t, s, nan, nan, nan, nan))
		ok(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, a, 0, c))
		holds(t, s, c.Data, 7, 10, 15, 22)

		noTerms := blas.General[float64]{Rows: 2}
		ok(t, blas.Gemm(s, blas.NoTrans, blas.Trans, 1, noTerms, noTerms, 2, c))
		holds(t, s, c.Data, 14, 20, 30, 44)
		ok(t, blas.Syrk(s, blas.NoTrans, 1, noTerms, 0.5, blas.Symmetric[float64]{Uplo: blas.Lower, N: 2, Stride: 2, Data: c.Data}))
		holds(t, s, c.Data, 7, 20, 15, 22)
	})
}

func TestGerTakesReversedVectors(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x := blas.Vector[float64]{N: 2, Inc: -1, Data: upload(t, s, 1.0, 10)}
		y := blas.Vector[float64]{N: 3, Inc: -2, Data: upload(t, s, 1.0, 0, 2, 0, 3)}
		a := blas.NewGeneral(2, 3, upload(t, s, make([]float64, 6)...))
		ok(t, blas.Ger(s, 1, x, y, a))
		holds(t, s, a.Data, 30, 20, 10, 3, 2, 1)
	})
}

func TestStreamsAreOrderedByTheirSlices(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		n := 2048 // long enough for a reader that didn't wait to come first
		if ctx.Device().IsCPU() {
			n = 32
		}
		first, second := newStream(t, ctx), newStream(t, ctx)
		a, errA := cuda.AllocUninit[float32](first, n*n)
		c, errC := cuda.Alloc[float32](first, n*n)
		ok(t, errA, errC)
		for round := range 3 {
			v, ma := float32(round+1), blas.NewGeneral(n, n, a)
			ok(t, a.Fill(second, v), blas.Gemm(first, blas.NoTrans, blas.NoTrans, 1, ma, ma, 0, blas.NewGeneral(n, n, c)), a.Fill(second, 0))
			got, err := blas.Asum(second, blas.NewVector(c.Slice(n*n-4, n*n)))
			if want := 4 * float64(n) * float64(v*v); got != want || err != nil {
				t.Errorf("round %d: got %v, %v, want %v", round, got, err, want)
			}
		}
	})
}

func TestGoroutinesShareAContext(t *testing.T) {
	devicetest.Each(t, manyGoroutines, cuda.WithoutOrdering())
}

func manyGoroutines(t *testing.T, ctx *cuda.Context) {
	var wg sync.WaitGroup
	for g := range 16 {
		s, v := newStream(t, ctx), float64(g)
		x, y := blas.NewVector(upload(t, s, slices.Repeat([]float64{1}, 1000)...)), blas.NewVector(upload(t, s, make([]float64, 1000)...))
		wg.Go(func() {
			for i := range 10 {
				err := blas.Axpy(s, v, x, y)
				got, errDot := blas.Dot(s, x, y)
				if want := 1000 * v * float64(i+1); got != want || err != nil || errDot != nil {
					t.Errorf("goroutine %d, round %d: got %v, %v, want %v", g, i, got, errors.Join(err, errDot), want)
					return
				}
			}
		})
	}
	wg.Wait()
}

// Each graph is the first use of cuBLAS in its context.
func TestGraphsReplayRoutines(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		a, c := blas.NewGeneral(2, 2, upload[complex64](t, s, 1, 1i, 0, 1)), blas.NewGeneral(2, 2, upload[complex64](t, s, 0, 0, 0, 0))
		x, y := blas.NewVector(upload[complex64](t, s, 1i, 1)), blas.NewVector(upload[complex64](t, s, 0, 0))
		g, err := graph.Capture(ctx, func(s *cuda.Stream) error {
			if _, err := blas.Dot(s, x, x); !errors.Is(err, graph.ErrCaptured) {
				t.Errorf("a captured Dot gave %v", err)
			}
			return errors.Join(
				blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, a, 1, c),
				blas.Gemv(s, blas.ConjTrans, 1, c, x, 0, y),
				blas.Trsv(s, blas.NoTrans, blas.Triangular[complex64]{Uplo: blas.Upper, Diag: blas.NonUnit, N: 2, Stride: 2, Data: a.Data}, y))
		})
		ok(t, err)
		holds(t, s, c.Data, 0, 0, 0, 0)
		replay, err := g.Instantiate()
		ok(t, err)
		runtime.GC()
		ok(t, replay.Launch(s), replay.Launch(s))
		holds(t, s, c.Data, 2, 4i, 0, 2)
		holds(t, s, y.Data, -4i, 6)
	})
}
