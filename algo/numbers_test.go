package algo_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/algo"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

func testSums[T algo.Number](r rig) {
	for _, n := range r.lengths {
		// Small whole floats add exactly in any order.
		values := awkward[T](r, n)
		if T(1)/2 != 0 {
			values = build(n, func(int) T { return T(r.rng.IntN(9) - 4) })
		}
		sums := make([]T, n+1)
		for i, v := range values {
			sums[i+1] = sums[i] + v
		}
		src, dst := upload(r, values), zeros[T](r, n)
		Equal(r, label[T]("Sum", n), Try(algo.Sum(r.s, src)).Must(r), sums[n])
		OK(r, algo.InclusiveSum(r.s, dst, src))
		Same(r, label[T]("InclusiveSum", n), download(r, dst), sums[1:])
		OK(r, algo.ExclusiveSum(r.s, src, src))
		Same(r, label[T]("ExclusiveSum in place", n), download(r, src), sums[:n])
		OK(r, algo.Iota(r.s, dst, 100, 3))
		Same(r, label[T]("Iota", n), download(r, dst), build(n, func(i int) T { return 100 + T(i)*3 }))
	}
}

func TestSumsMatchALoop(t *testing.T) {
	each(t, func(r rig) {
		for _, test := range []func(rig){testSums[int8], testSums[uint16], testSums[int32], testSums[int], testSums[celsius], testSums[float64]} {
			test(r)
		}
	})
}

func TestFloatSumsGiveTheSameBitsEachTime(t *testing.T) {
	each(t, func(r rig) {
		n, runs := slices.Max(r.lengths)*5, 20
		if r.slow() {
			runs = 2
		}
		values, exact := build(n, func(int) celsius { return celsius(r.rng.ExpFloat64()) }), 0.0
		for _, v := range values {
			exact += float64(v)
		}
		var firstSum celsius
		var firstScan []celsius
		for run := range runs {
			// A view that isn't aligned takes the kernels' other entry.
			src, dst := upload(r, append(make([]celsius, run%2), values...)).Slice(run%2, n+run%2), zeros[celsius](r, n)
			sum := Try(algo.Sum(r.s, src)).Must(r)
			OK(r, algo.InclusiveSum(r.s, dst, src))
			if run == 0 {
				firstSum, firstScan = sum, download(r, dst)
			}
			Equal(r, "the sum", sum, firstSum)
			Same(r, "the running sums", download(r, dst), firstScan)
		}
		for _, got := range []celsius{firstSum, firstScan[n-1]} {
			if !(math.Abs(float64(got)/exact-1) < 1e-4) {
				r.Errorf("got the sum %v, want about %v", got, exact)
			}
		}
	})
}

func testExtremes[T algo.Number](r rig) {
	for _, n := range r.lengths[1:] {
		values := awkward[T](r, n)
		if n%2 == 0 {
			values = append(slices.DeleteFunc(values, func(v T) bool { return math.IsNaN(float64(v)) }), 0)
		}
		src := upload(r, values)
		check := func(name string, want T) func(T, int, error) {
			return func(got T, at int, err error) {
				OK(r, err)
				Equal(r, label[T](name, n), at, slices.IndexFunc(values, func(v T) bool { return identical(v, want) }))
				sameBits(r, label[T](name, n), []T{got}, values[at:at+1])
			}
		}
		check("Min", slices.Min(values))(algo.Min(r.s, src))
		check("Max", slices.Max(values))(algo.Max(r.s, src))
	}
}

func identical[T algo.Number](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.IsNaN(x) && math.IsNaN(y) || a == b && math.Signbit(x) == math.Signbit(y)
}

func TestExtremesMatchTheBuiltIns(t *testing.T) {
	each(t, func(r rig) {
		for _, test := range []func(rig){testExtremes[int8], testExtremes[uint16], testExtremes[int], testExtremes[celsius], testExtremes[float64]} {
			test(r)
		}
		signed, index := upload(r, []float64{0, math.Copysign(0, -1), 0}), zeros[int](r, 2)
		OK(r, algo.MinInto(r.s, index.Slice(0, 1), signed))
		OK(r, algo.MaxInto(r.s, index.Slice(1, 2), signed.Slice(1, 3)))
		Same(r, "the positions of -0 and +0", download(r, index), []int{1, 1})
	})
}

func testFilterRange[T algo.Number](lo, hi T) func(rig) {
	return func(r rig) {
		for _, n := range r.lengths {
			values, dst := awkward[T](r, n), zeros[T](r, n)
			kept := Try(algo.FilterRange(r.s, dst, upload(r, values), lo, hi)).Must(r)
			want := slices.DeleteFunc(values, func(v T) bool { return v < lo || v > hi || math.IsNaN(float64(v)) })
			Equal(r, label[T]("FilterRange", n), kept, len(want))
			sameBits(r, label[T]("FilterRange", n), download(r, dst), append(want, make([]T, n-kept)...))
		}
	}
}

func TestFilterRangeMatchesALoop(t *testing.T) {
	each(t, func(r rig) {
		testFilterRange[int8](-100, 3)(r)
		testFilterRange[uint16](2, 2)(r)
		testFilterRange(math.MinInt, math.MaxInt)(r)
		testFilterRange(0, celsius(math.Inf(1)))(r)
		testFilterRange(math.Inf(-1), math.Copysign(0, -1))(r)

		dst, count := zeros[int](r, 3), zeros[int](r, 1)
		kept, err := algo.FilterRange(r.s, dst.Slice(0, 2), upload(r, []int{5, 1, 6, 7}), 5, 9)
		Says(r, err, "3 elements are kept, and dst has room for 2")
		Equal(r, "the count", kept, 3)
		OK(r, algo.FilterRangeInto(r.s, count, dst.Slice(0, 1), upload(r, []int{8, 9}), 5, 9))
		Same(r, "what fits, and the count", append(download(r, dst), download(r, count)...), []int{8, 6, 0, 2})
	})
}

func testHistogram[T algo.Number](bins int, lo, width T, bin func(T) float64) func(rig) {
	return func(r rig) {
		counts := zeros[int](r, bins)
		for _, n := range r.lengths {
			values, want := awkward[T](r, n), make([]int, bins)
			for _, v := range values {
				if b := bin(v); v >= lo && b < float64(bins) {
					want[int(b)]++
				}
			}
			OK(r, algo.HistogramEven(r.s, counts, upload(r, values), lo, width))
			Same(r, label[T]("HistogramEven", n), download(r, counts), want)
		}
	}
}

func TestHistogramsMatchALoop(t *testing.T) {
	each(t, func(r rig) {
		testHistogram(256, -128, 1, func(v int8) float64 { return float64(v) + 128 })(r)
		testHistogram(9000, 2, 7, func(v uint16) float64 { return (float64(v) - 2) / 7 })(r)
		testHistogram(3, -1, 1<<29, func(v int32) float64 { return (float64(v) + 1) / (1 << 29) })(r)
		testHistogram(10, -1, 2, func(v int) float64 { return (float64(v) + 1) / 2 })(r)
		testHistogram(3, math.MinInt64, math.MaxInt64, func(v int64) float64 { return float64((uint64(v) + 1<<63) / math.MaxInt64) })(r)
		testHistogram(2, 1, math.MaxUint64, func(v uint64) float64 { return 0 })(r)
		testHistogram(40, -1, 0.3, func(v celsius) float64 { return binByBounds(v, -1, 0.3, 40) })(r)
		testHistogram(4, 0, 1e300, func(v float64) float64 { return binByBounds(v, 0, 1e300, 4) })(r)
	})
}

func binByBounds[T ~float32 | ~float64](v, lo, width T, bins int) float64 {
	for i := range bins {
		if v < lo+T(T(i+1)*width) { //nolint:unconvert // not fused
			return float64(i)
		}
	}
	return float64(bins)
}

func countsAre[T algo.Number](r rig, lo, width T, values []T, want ...int) {
	r.Helper()
	counts := zeros[int](r, len(want))
	OK(r, algo.HistogramEven(r.s, counts, upload(r, values), lo, width))
	Same(r, fmt.Sprintf("%T bins of %v from %v", lo, width, lo), download(r, counts), want)
}

func TestHistogramsOfExtremeValues(t *testing.T) {
	each(t, func(r rig) {
		const max32, max64 = math.MaxFloat32, math.MaxFloat64
		inf := math.Inf(1)
		countsAre(r, -3e38, 1e38, []float32{-3e38, -3.1e38, 0.5e38, 2.5e38, 3.3e38, float32(inf)}, 1, 0, 0, 1, 0, 1, 1, 0)
		countsAre(r, -max32, max32, []float32{-max32, -1e-45, 0, 1e38, max32}, 2, 2, 1)
		countsAre(r, -max64, max64, []float64{-max64, -5e-324, 0, 1e308, max64, inf, -inf, math.NaN()}, 2, 2, 1, 0)
		countsAre(r, -max64, 5e-324, []float64{-max64, 0, max64}, 1, 0)
		countsAre(r, 0, 1e30, []float32{-1e-45, 1e-45}, 1)
		countsAre(r, -1, 1, []float32{-1e-10, 0}, 1)
		countsAre(r, 1<<26, 4, []float32{1 << 26, 1<<26 + 8}, 1, 0, 1, 0)
		countsAre(r, -128, 127, []int8{-128, -2, -1, 125, 126, 127}, 2, 2, 2, 0)
		countsAre(r, 200, 50, []uint8{0, 199, 249, 250, 255}, 1, 2, 0)
	})
}

// atBounds puts in each bin its bound, and the float before the next one.
func atBounds[T float32 | float64](r rig, before func(T) T) {
	const bins = 500
	for range 10 {
		lo, width := T(r.rng.NormFloat64()*100), T(0.01+r.rng.Float64())
		bounds := zeros[T](r, bins+1)
		OK(r, algo.Iota(r.s, bounds, lo, width))
		values := download(r, bounds)
		for _, v := range values {
			values = append(values, before(v))
		}
		countsAre(r, lo, width, values, slices.Repeat([]int{2}, bins)...)
	}
}

func TestHistogramsKeepToTheirBounds(t *testing.T) {
	each(t, func(r rig) {
		atBounds(r, func(v float32) float32 { return math.Nextafter32(v, -math.MaxFloat32) })
		atBounds(r, func(v float64) float64 { return math.Nextafter(v, -math.MaxFloat64) })
	})
}

func TestSmallTermsCountBesideALargeSum(t *testing.T) {
	each(t, func(r rig) {
		n := slices.Max(r.lengths) + 5000
		values := slices.Repeat([]float32{1}, n)
		values[0] = 1 << 24 // to which adding 1 changes nothing
		clear(values[1 : n-5000])
		d := upload(r, values)
		OK(r, algo.InclusiveSum(r.s, d, d))
		if got := download(r, d)[n-1] - 1<<24; got < 4900 || got > 5100 {
			r.Errorf("5000 ones added %v", got)
		}
	})
}

func testMoves[T comparable, I algo.Index](r rig, offset int, value func(i int) T) {
	for _, n := range []int{0, 1, 1000} {
		values, order := build(n, value), r.rng.Perm(n)
		indices := upload(r, build(n, func(i int) I { return I(order[i]) }))
		gathered, back := zeros[T](r, n+offset).Slice(offset, n+offset), zeros[T](r, n)
		OK(r, algo.Gather(r.s, gathered, upload(r, values), indices))
		Same(r, label[T]("Gather", n), download(r, gathered), build(n, func(i int) T { return values[order[i]] }))
		OK(r, algo.Scatter(r.s, back, gathered, indices))
		Same(r, label[T]("Scatter", n), download(r, back), values)
	}
}

func TestGatherAndScatterMoveAnyType(t *testing.T) {
	each(t, func(r rig) {
		testMoves[uint16, int32](r, 0, func(i int) uint16 { return uint16(i) })
		testMoves[rgb, int](r, 1, rgbOf)
		testMoves[matrix, uint32](r, 0, func(i int) matrix { return matrix{uint32(i), 1, 2, uint32(-i)} })
		testMoves[int32, int](r, 1, func(i int) int32 { return int32(-i) })

		OK(r, algo.Gather(r.s, zeros[rgb](r, 2), zeros[rgb](r, 5), upload(r, []int32{0, -1})))
		Panics(r, r.s.Sync(), "gather.go", "algo: index -1 at position 1 is out of range for 5 elements")
		OK(r, algo.Scatter(r.s, zeros[rgb](r, 5), zeros[rgb](r, 1), upload(r, []uint32{math.MaxUint32})))
		Panics(r, r.s.Sync(), "gather.go", "algo: index 4294967295 at position 0 is out of range for 5 elements")
	})
}

type rgb [3]uint8

func rgbOf(i int) rgb { return rgb{uint8(i), uint8(i >> 8), uint8(i >> 16)} }
