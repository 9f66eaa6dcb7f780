package algo_test

import (
	"errors"
	"flag"
	"math"
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestMistakesAreNamedAndChangeNothing(t *testing.T) {
	each(t, func(r rig) {
		s, a, b, closed := r.s, upload(r, []int{3, 1, 2, 0}), upload(r, []int{9, 8, 7, 6}), zeros[int](r, 4)
		OK(r, closed.Close())
		_, _, empty := algo.Min(s, a.Slice(0, 0))
		for _, c := range []struct {
			err  error
			want string
		}{
			{algo.Sort(nil, a, algo.Ascending), "algo: Sort: the stream is nil"},
			{algo.Sort(s, a, 2), "2 is not an order"},
			{algo.Sort(s, a.ReadOnly(), algo.Ascending), "keys: " + cuda.ErrReadOnly.Error()},
			{algo.Sort(s, closed, algo.Ascending), cuda.ErrClosed.Error()},
			{algo.SortPairs(s, a, b.ReadOnly(), algo.Ascending), "values: " + cuda.ErrReadOnly.Error()},
			{algo.SortPairs(s, a, closed, algo.Ascending), cuda.ErrClosed.Error()},
			{algo.SortPairs(s, a, b.Slice(0, 3), algo.Ascending), "keys has 4 elements, and values has 3"},
			{algo.SortPairs(s, a, a, algo.Ascending), "keys overlaps values"},
			{algo.InclusiveSum(s, a.Slice(1, 4), a.Slice(0, 3)), "dst overlaps src"},
			{algo.InclusiveSum(s, a.ReadOnly(), b), cuda.ErrReadOnly.Error()},
			{algo.SumInto(s, a, b), "dst has 4 elements, and must have one"},
			{algo.HistogramEven(s, a, b, 0, 0), "bins can't start at 0 and be 0 wide"},
			{algo.HistogramEven(s, a, closed, 0, 1), cuda.ErrClosed.Error()},
			{algo.HistogramEven(s, a, zeros[float64](r, 1), math.Inf(-1), 1), "bins can't start at -Inf"},
			{algo.Gather(s, a, b, a), "dst overlaps indices"},
			{algo.TopK(s, a, b, zeros[int](r, 3), algo.Descending), "4 elements are wanted, and src has 3"},
			{Try(algo.FilterRange(s, a, a, 0, 1)).Err, "dst overlaps src"},
			{Try(algo.FilterRange(s, a, b, 1, 0)).Err, "1 to 0 is not a range"},
			{empty, "algo: Min: src is empty"},
		} {
			Says(r, c.err, c.want)
		}
		Same(r, "the slices", append(download(r, a), download(r, b)...), []int{3, 1, 2, 0, 9, 8, 7, 6})
	})
}

func TestAlgorithmsReplayInAGraph(t *testing.T) {
	each(t, func(r rig) {
		const n = 5000
		keys, kept, results := zeros[uint16](r, n), zeros[uint16](r, n), zeros[int](r, 2)
		g := Try(graph.Capture(r.s.Context(), func(s *cuda.Stream) error {
			return errors.Join(
				algo.Sort(s, keys, algo.Descending),
				algo.FilterRangeInto(s, results.Slice(0, 1), kept, keys, 0, 999),
				algo.MinInto(s, results.Slice(1, 2), keys),
				algo.InclusiveSum(s, kept.Slice(0, 3), kept.Slice(0, 3)))
		})).Must(r)
		replay := Try(g.Instantiate()).Must(r)
		for _, start := range []uint16{0, 500} {
			OK(r, algo.Iota(r.s, keys, start, 1))
			OK(r, replay.Launch(r.s))
			Same(r, "the count and the position", download(r, results), []int{1000 - int(start), n - 1})
			Same(r, "the first sums", download(r, kept)[:4], []uint16{999, 1997, 2994, 996})
		}
	})
}

var huge = flag.Bool("huge", false, "try more than 2^31 elements on the CPU device too")

func TestMoreElementsThan31BitsCount(t *testing.T) {
	const n, rounds = 1<<31 + 1<<16, 1<<15 + 1
	ctx := devicetest.Open(t, devicetest.Devices(t)[len(devicetest.Devices(t))-1])
	if devicetest.Name(ctx.Device()) != "gpu" && !*huge {
		t.Skip("without a GPU this needs -huge, and 12 GiB")
	}
	r := rig{T: t, s: ctx.Stream()}
	all, err := cuda.AllocUninit[uint16](r.s, 2*n)
	if errors.Is(err, cuda.ErrOutOfMemory) {
		t.Skip(err)
	}
	OK(t, err)
	a, b := all.Split(n)
	at := func(d cuda.Slice[uint16], i int) uint16 { return Try(d.At(r.s, i)).Must(t) }

	OK(t, algo.Iota(r.s, a, 0, 1)) // each value, over and over
	Equal(t, "Sum", Try(algo.Sum(r.s, a)).Must(t), 1<<15)
	OK(t, algo.InclusiveSum(r.s, b, a))
	Equal(t, "InclusiveSum", at(b, 1<<31+4), 10)
	counts := zeros[int](r, 2)
	OK(t, algo.HistogramEven(r.s, counts, a, 1, 1<<16-2))
	Same(t, "HistogramEven", download(r, counts), []int{n - 2*rounds, rounds})
	Equal(t, "FilterRange", Try(algo.FilterRange(r.s, b, a, 1, math.MaxUint16)).Must(t), n-rounds)
	Equal(t, "its last element", at(b, n-rounds-1), math.MaxUint16)

	OK(t, algo.Sort(r.s, a, algo.Ascending))
	for _, v := range []int{1, 12345, math.MaxUint16} {
		Equal(t, "Sort", [2]uint16{at(a, v*rounds-1), at(a, v*rounds)}, [2]uint16{uint16(v - 1), uint16(v)})
	}
	_, index, err := algo.Max(r.s, a)
	OK(t, err)
	Equal(t, "Max", index, n-rounds)
	best, indices := zeros[uint16](r, 2), zeros[int](r, 2)
	OK(t, algo.TopK(r.s, best, indices, a, algo.Descending))
	Same(t, "TopK", download(r, indices), []int{n - rounds, n - rounds + 1})
}
