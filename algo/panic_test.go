package algo_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

type int32s = cuda.Slice[int32]

// spoil has a kernel fail to write d, and reports that as another goroutine might.
func spoil[T any](r rig, d cuda.Slice[T]) cuda.Slice[T] {
	r.Helper()
	at := Try(cuda.Alloc[int32](r.s, d.Len())).Must(r)
	OK(r, errors.Join(at.Set(r.s, 0, -1), algo.Gather(r.s, d, Try(cuda.Alloc[T](r.s, 1)).Must(r), at)))
	wantSpoilt(r, "the stream", r.s.Sync())
	return d
}

func wantSpoilt(r rig, what string, err error) {
	r.Helper()
	if p, ok := errors.AsType[*cuda.PanicError](err); !ok || !strings.HasPrefix(p.Kernel, "moveWords") {
		r.Errorf("%s: got error %v, want the panic of moveWords", what, err)
	}
}

func TestFunctionsThatReturnAValueReturnTheirInputsPanic(t *testing.T) {
	each(t, func(r rig) {
		x, dst := spoil(r, upload(r, make([]int32, 5000))), upload(r, make([]int32, 5000))
		_, _, errMin := algo.Min(r.s, x)
		for name, err := range map[string]error{
			"Sum":         Try(algo.Sum(r.s, x)).Err,
			"Reduce":      Try(algo.Reduce(r.s, x, latest{})).Err,
			"Min":         errMin,
			"FilterRange": Try(algo.FilterRange(r.s, dst, x, 0, 1)).Err,
			"TopK":        algo.TopK(r.s, dst.Slice(0, 2), upload(r, make([]int, 2)), x, algo.Ascending),
		} {
			wantSpoilt(r, name, err)
		}
	})
}

func TestResultsAreSpoiltJustIfTheirInputIs(t *testing.T) {
	each(t, func(r rig) {
		const n = 100
		zeros := func() int32s { return upload(r, make([]int32, n)) }
		ints := func(dst int32s) cuda.Slice[int] { return Try(cuda.Reinterpret[int](dst)).Must(r) }
		for name, tt := range map[string]struct {
			run     func(dst, src int32s) error
			inPlace bool
		}{
			"Map":          {func(dst, src int32s) error { return algo.Map(r.s, dst, src, latest{}) }, true},
			"InclusiveSum": {func(dst, src int32s) error { return algo.InclusiveSum(r.s, dst, src) }, true},
			"Sort": {func(dst, src int32s) error {
				return errors.Join(dst.Copy(r.s, src), algo.Sort(r.s, dst, algo.Ascending))
			}, true},
			"SortPairs": {func(dst, src int32s) error {
				return errors.Join(dst.Fill(r.s, 0), algo.SortPairs(r.s, src, dst, algo.Ascending))
			}, false},
			"SumInto":       {func(dst, src int32s) error { return algo.SumInto(r.s, dst.Slice(0, 1), src) }, false},
			"MaxInto":       {func(dst, src int32s) error { return algo.MaxInto(r.s, ints(dst).Slice(0, 1), src) }, false},
			"Gather":        {func(dst, src int32s) error { return algo.Gather(r.s, dst, src, zeros()) }, false},
			"HistogramEven": {func(dst, src int32s) error { return algo.HistogramEven(r.s, ints(dst), src, 0, 1) }, false},
			"FilterRangeInto": {func(dst, src int32s) error {
				return algo.FilterRangeInto(r.s, spoil(r, upload(r, []int{0})), dst, src, 0, 1)
			}, false},
		} {
			x, y := spoil(r, zeros()), zeros()
			OK(r, tt.run(y, x))
			wantSpoilt(r, name, Try(y.At(r.s, 0)).Err)
			if tt.inPlace {
				OK(r, tt.run(y, y))
				wantSpoilt(r, name+" in place", Try(y.At(r.s, 0)).Err)
			}
			if err := errors.Join(tt.run(y, zeros()), Try(y.At(r.s, 0)).Err); err != nil {
				r.Errorf("%s of good input: %v", name, err)
			}
		}
	})
}
