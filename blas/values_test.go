package blas_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestNormsOfExtremeValues(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, scale := range []float64{math.SmallestNonzeroFloat32, 0x1p-130, 0x1p-70, 0x1p70, 0x1p124} {
			norms[float32](t, ctx.Stream(), scale)
			norms[complex64](t, ctx.Stream(), scale)
		}
		for _, scale := range []float64{math.SmallestNonzeroFloat64, 0x1p-1030, 0x1p-600, 0x1p-482, 0x1p478, 0x1p600, 0x1p1020} {
			norms[float64](t, ctx.Stream(), scale)
			norms[complex128](t, ctx.Stream(), scale)
		}
	})
}

func vectorOf[T blas.Scalar](t *testing.T, s *cuda.Stream, values ...float64) blas.Vector[T] {
	elems := make([]T, len(values))
	for i, v := range values {
		elems[i] = narrow[T](complex(v, 0))
	}
	return blas.NewVector(upload(t, s, elems...))
}

func equal(got, want float64) bool { return got == want || math.IsNaN(got) && math.IsNaN(want) }

func norms[T blas.Scalar](t *testing.T, s *cuda.Stream, scale float64) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, tt := range []struct {
		x          []float64
		nrm2, asum float64
		iamax      int
	}{
		{nil, 0, 0, -1},
		{[]float64{0, 0}, 0, 0, 0},
		{[]float64{3, 0, -4}, 5, 7, 2},
		{[]float64{1, -2, 2}, 3, 5, 1},
		{[]float64{1, -inf, inf}, inf, inf, 1},
		{[]float64{nan, 1}, nan, nan, 0},
		{[]float64{1, inf, -nan, nan, 2}, nan, nan, 2},
	} {
		// The zeros after them take several blocks on a GPU.
		for _, zeros := range []int{0, 5000 * min(len(tt.x), 1)} {
			values := make([]float64, len(tt.x)+zeros)
			for i, v := range tt.x {
				values[i] = v * scale
			}
			x := vectorOf[T](t, s, values...)
			nrm2, err1 := blas.Nrm2(s, x)
			asum, err2 := blas.Asum(s, x)
			iamax, err3 := blas.Iamax(s, x)
			ok(t, err1, err2, err3)
			if !equal(nrm2/scale, tt.nrm2) || !equal(asum/scale, tt.asum) || iamax != tt.iamax {
				t.Errorf("%T %v × %g: got %v, %v and %d, want %v", *new(T), tt.x, scale, nrm2/scale, asum/scale, iamax, tt)
			}
		}
	}
}

func TestIamaxTakesTheFirstOfEquals(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const n, first = 1<<22 + 3, 1<<19 - 1
		for _, v := range []complex64{2 - 3i, complex(1, float32(math.NaN()))} {
			values := slices.Repeat([]complex64{4}, n)
			values[first], values[first+1], values[n-1] = v, -v, v
			if got, err := blas.Iamax(ctx.Stream(), blas.NewVector(upload(t, ctx.Stream(), values...))); got != first || err != nil {
				t.Errorf("%v: got %d, %v, want %d", v, got, err, first)
			}
		}
	})
}

func TestZerosAndNaNs(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const none = blas.NoTrans
		s, nan, inf := ctx.Stream(), math.NaN(), math.Inf(1)
		type data = cuda.Slice[float64]
		vector := func(v ...float64) blas.Vector[float64] { return blas.NewVector(upload(t, s, v...)) }
		square := func(v ...float64) blas.General[float64] { return blas.NewGeneral(2, 2, upload(t, s, v...)) }
		upper := func(v ...float64) blas.Triangular[float64] {
			return blas.Triangular[float64]{Uplo: blas.Upper, Diag: blas.NonUnit, N: 2, Stride: 2, Data: upload(t, s, v...)}
		}
		symmetric := func(d data) blas.Symmetric[float64] {
			return blas.Symmetric[float64]{Uplo: blas.Upper, N: 2, Stride: 2, Data: d}
		}
		x, c := blas.NewVector[float64], func(d data) blas.General[float64] { return blas.NewGeneral(2, 2, d) }
		nans := square(nan, nan, nan, nan)
		for _, tt := range []struct {
			name         string
			before, want []float64
			call         func(out data) error
		}{
			{"Scal by zero", []float64{nan, inf, 1}, []float64{nan, nan, 0}, func(d data) error { return blas.Scal(s, 0, x(d)) }},
			{"Axpy, alpha 0", []float64{1, 2}, []float64{1, 2}, func(d data) error { return blas.Axpy(s, 0, vector(nan, inf), x(d)) }},
			{"Gemv, alpha 0", []float64{1, 2}, []float64{2, 4}, func(d data) error { return blas.Gemv(s, none, 0, nans, vector(nan, 1), 2, x(d)) }},
			{"Gemv, no terms", []float64{1, 2}, []float64{2, 4}, func(d data) error {
				return blas.Gemv(s, none, 1, blas.General[float64]{Rows: 2}, vector(), 2, x(d))
			}},
			{"Gemv, 0·NaN", []float64{nan, nan}, []float64{nan, 3}, func(d data) error {
				return blas.Gemv(s, blas.Trans, 1, square(nan, 1, 2, 3), vector(0, 1), 0, x(d))
			}},
			{"Ger, 0·Inf", []float64{1, 1, 1, 1}, []float64{nan, 1, inf, 2}, func(d data) error { return blas.Ger(s, 1, vector(0, 1), vector(inf, 1), c(d)) }},
			{"Gemm, alpha 0", []float64{1, 2, 3, 4}, []float64{2, 4, 6, 8}, func(d data) error { return blas.Gemm(s, none, none, 0, nans, nans, 2, c(d)) }},
			{"Gemm, both 0", []float64{nan, 2, inf, 4}, []float64{0, 0, 0, 0}, func(d data) error { return blas.Gemm(s, none, none, 0, nans, nans, 0, c(d)) }},
			{"Gemm, 0·NaN", []float64{1, 2, 3, 4}, []float64{nan, 0, nan, 1}, func(d data) error {
				return blas.Gemm(s, none, none, 1, square(0, 0, 0, 1), square(nan, 1, 1, 1), 0, c(d))
			}},
			{"Gemm, no terms", []float64{1, 2, 3, 4}, []float64{2, 4, 6, 8}, func(d data) error {
				return blas.Gemm(s, none, blas.Trans, nan, blas.General[float64]{Rows: 2}, blas.General[float64]{Rows: 2}, 2, c(d))
			}},
			{"Symm, alpha 0", []float64{1, 2, 3, 4}, []float64{2, 4, 6, 8}, func(d data) error { return blas.Symm(s, blas.Left, 0, symmetric(nans.Data), nans, 2, c(d)) }},
			{"Syrk, 0·Inf", []float64{1, 2, 3, 4}, []float64{1, nan, 3, inf}, func(d data) error { return blas.Syrk(s, none, 1, square(0, 1, inf, 1), 0, symmetric(d)) }},
			{"Trsm, alpha 0", []float64{nan, 2, 3, 4}, []float64{0, 0, 0, 0}, func(d data) error { return blas.Trsm(s, blas.Left, none, 0, upper(nan, nan, nan, nan), c(d)) }},
			{"Trsm, singular", []float64{1, 1, 0, 1}, []float64{nan, -inf, nan, inf}, func(d data) error { return blas.Trsm(s, blas.Left, none, 1, upper(1, 1, 0, 0), c(d)) }},
			{"Trsv, 0·NaN", []float64{1, 0}, []float64{nan, 0}, func(d data) error { return blas.Trsv(s, none, upper(1, nan, 0, 1), x(d)) }},
			{"Trsm, denormal", []float64{0x1p-1060, 0, 0, 0x1p-1060}, []float64{1, 0, 0, 1}, func(d data) error { return blas.Trsm(s, blas.Left, none, 1, upper(0x1p-1060, 0, 0, 0x1p-1060), c(d)) }},
		} {
			out := upload(t, s, tt.before...)
			ok(t, tt.call(out))
			if got := download(t, s, out); !slices.EqualFunc(got, tt.want, equal) {
				t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
			}
		}
	})
}

func TestDenormalsAreKept(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		denormals[float32](t, ctx.Stream(), 0x1p-140)
		denormals[complex64](t, ctx.Stream(), 0x1p-140)
		denormals[float64](t, ctx.Stream(), 0x1p-1060)
	})
}

func denormals[T blas.Scalar](t *testing.T, s *cuda.Stream, tiny float64) {
	for _, n := range []int{2, 128} {
		fill := func(v float64) cuda.Slice[T] { return vectorOf[T](t, s, slices.Repeat([]float64{v}, n*n)...).Data }
		a, ones := blas.NewGeneral(n, n, fill(tiny)), blas.NewGeneral(n, n, fill(1))
		row := func(d cuda.Slice[T]) blas.Vector[T] { return blas.NewVector(d.Slice(0, n)) }
		upper := blas.Triangular[T]{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: n, Data: a.Data}
		for name, call := range map[string]func(out cuda.Slice[T]) error{
			"Axpy": func(out cuda.Slice[T]) error {
				ok(t, out.Fill(s, 0))
				return blas.Axpy(s, narrow[T](complex(float64(n), 0)), row(a.Data), row(out))
			},
			"Scal": func(out cuda.Slice[T]) error { return blas.Scal(s, narrow[T](complex(float64(n)*tiny, 0)), row(out)) },
			"Dot": func(out cuda.Slice[T]) error {
				v, err := blas.Dot(s, row(a.Data), row(out))
				ok(t, err)
				return out.Fill(s, v)
			},
			"Gemv": func(out cuda.Slice[T]) error { return blas.Gemv(s, blas.NoTrans, 1, a, row(ones.Data), 0, row(out)) },
			"Trmv": func(out cuda.Slice[T]) error { return blas.Trmv(s, blas.NoTrans, upper, row(out)) },
			"Trmm": func(out cuda.Slice[T]) error {
				return blas.Trmm(s, blas.Left, blas.NoTrans, 1, upper, blas.NewGeneral(n, n, out))
			},
			"Gemm": func(out cuda.Slice[T]) error {
				return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, ones, 0, blas.NewGeneral(n, n, out))
			},
		} {
			out := fill(1)
			ok(t, call(out))
			if got, want := download(t, s, out)[0], narrow[T](complex(float64(n)*tiny, 0)); got != want {
				t.Errorf("%s of order %d: got %T %v, want %v", name, n, got, got, want)
			}
		}
	}
}
