package fft_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/fft"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func ok(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// upload puts the values at an odd index of an allocation, if asked to.
func upload[T any](tb testing.TB, s *cuda.Stream, odd bool, values []T) cuda.Slice[T] {
	tb.Helper()
	padded := values
	if odd {
		padded = append(make([]T, 1), values...)
	}
	d, err := cuda.Upload(s, padded)
	ok(tb, err)
	return d.Slice(len(padded)-len(values), len(padded))
}

func convert[From, To any](values []From, f func(From) To) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}

// near compares a slice with want times scale, to within its type's precision of the largest.
func near[T fft.Real | fft.Complex](tb testing.TB, what string, s *cuda.Stream, d cuda.Slice[T], want []complex128, scale int) {
	tb.Helper()
	values := make([]T, d.Len())
	if err := d.Download(s, values); err != nil || len(values) != len(want) {
		tb.Errorf("%s: got %d elements and %v, want %d", what, len(values), err, len(want))
		return
	}
	largest := 0.0
	for _, v := range want {
		largest = max(largest, float64(scale)*cmplx.Abs(v))
	}
	for i, v := range values {
		var got complex128
		tolerance := 1e-11
		switch v := any(v).(type) {
		case float32:
			got, tolerance = complex(float64(v), 0), 2e-5
		case float64:
			got = complex(v, 0)
		case complex64:
			got, tolerance = complex128(v), 2e-5
		case complex128:
			got = v
		}
		if want := want[i] * complex(float64(scale), 0); !(cmplx.Abs(got-want) <= tolerance*largest) {
			tb.Errorf("%s: element %d of %T is %v, want %v", what, i, v, got, want)
			return
		}
	}
}

// definition is the forward transform of a batch, as its sum.
func definition(x []complex128, sizes []int, n int) (spectrum []complex128) {
	for one := range slices.Chunk(x, n) {
		for k := range one {
			var sum complex128
			for j, v := range one {
				turns, kk := 0.0, k
				for _, size := range slices.Backward(sizes) {
					turns += float64(j*kk%size) / float64(size)
					j, kk = j/size, kk/size
				}
				sum += v * cmplx.Rect(1, -2*math.Pi*turns)
			}
			spectrum = append(spectrum, sum)
		}
	}
	return spectrum
}

func TestTransformsMatchTheirDefinition(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { everyShape(t, ctx, true) })
}

// everyShape checks the result of a real inverse only on a device that runs kernels.
func everyShape(t *testing.T, ctx *cuda.Context, kernels bool) {
	for i, tt := range []struct {
		batch int
		sizes []int
	}{
		{2, []int{1}}, {1, []int{16}}, {3, []int{15}}, {2, []int{131}}, {0, []int{4}},
		{2, []int{3, 8}}, {1, []int{4, 1}}, {1, []int{2, 4, 5}}, {2, []int{3, 1, 6}},
	} {
		t.Run(fmt.Sprint(tt.batch, tt.sizes), func(t *testing.T) {
			n := 1
			for _, size := range tt.sizes {
				n *= size
			}
			random, x := rand.New(rand.NewPCG(uint64(i), 0)), make([]complex128, tt.batch*n)
			for i := range x {
				x[i] = complex(float64(random.Float32()), float64(-random.Float32()))
			}
			complexBothWays[complex64](t, ctx, tt.batch, tt.sizes, n, x)
			complexBothWays[complex128](t, ctx, tt.batch, tt.sizes, n, x)
			x = convert(x, func(v complex128) complex128 { return complex(real(v), 0) })
			realBothWays[float32, complex64](t, ctx, tt.batch, tt.sizes, n, x, kernels)
			realBothWays[float64, complex128](t, ctx, tt.batch, tt.sizes, n, x, kernels)
		})
	}
}

func complexBothWays[C fft.Complex](t *testing.T, ctx *cuda.Context, batch int, sizes []int, n int, x []complex128) {
	plan, err := fft.NewPlan[C](ctx, batch, sizes...)
	ok(t, err)
	s := ctx.Stream()
	src, dst := upload(t, s, true, convert(x, func(v complex128) C { return C(v) })), upload(t, s, false, make([]C, plan.Len()))
	ok(t, plan.Forward(s, dst, src.ReadOnly()))
	near(t, "forward", s, dst, definition(x, sizes, n), 1)
	near(t, "the input", s, src, x, 1)
	ok(t, plan.Inverse(s, dst, dst), plan.Close())
	near(t, "inverse in place", s, dst, x, n)
}

func realBothWays[R fft.Real, C fft.Complex](t *testing.T, ctx *cuda.Context, batch int, sizes []int, n int, x []complex128, kernels bool) {
	plan, err := fft.NewRealPlan[R, C](ctx, batch, sizes...)
	ok(t, err)
	var want []complex128
	for row := range slices.Chunk(definition(x, sizes, n), sizes[len(sizes)-1]) {
		want = append(want, row[:len(row)/2+1]...)
	}
	s := ctx.Stream()
	for _, odd := range []bool{false, true} {
		src, back := upload(t, s, odd, convert(x, func(v complex128) R { return R(real(v)) })), upload(t, s, odd, make([]R, plan.Len()))
		spectrum := upload(t, s, odd, make([]C, plan.SpectrumLen()))
		ok(t, plan.Forward(s, spectrum, src), plan.Inverse(s, back, spectrum.ReadOnly()))
		near(t, fmt.Sprint("the input, odd ", odd), s, src, x, 1)
		near(t, fmt.Sprint("the spectrum, odd ", odd), s, spectrum, want, 1)
		if kernels {
			near(t, fmt.Sprint("inverse, odd ", odd), s, back, x, n)
		}
	}
	ok(t, plan.Close())
}
