// These tests run in a module that has the fixtures of format 1, once weft gen has migrated them.
package migrated

import (
	"errors"
	"fmt"
	"path"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/migrated/format1"
	"github.com/weft-gpu/weft/migrated/format1algo"
)

func TestRunsThroughBothEntries(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x, y := Try(cuda.Upload(s, []int32{1, 2, 3})).Must(t), Try(cuda.Upload(s, []int32{10, 20, 30})).Must(t)
		OK(t, format1.LaunchAdd(s, cuda.Threads(3), 2, x, y))
		sharetest.WantElems(t, s, y, []int32{12, 24, 36})
		OK(t, format1.LaunchAdd(s, cuda.Threads(3), 2, y, y))
		sharetest.WantElems(t, s, y, []int32{36, 72, 108})
	})
}

func TestReportsAPanic(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		OK(t, format1.LaunchAdd(s, cuda.Threads(4), 2, Try(cuda.Alloc[int32](s, 3)).Must(t), Try(cuda.Alloc[int32](s, 4)).Must(t)))
		err := s.Sync()
		p, ok := errors.AsType[*cuda.PanicError](err)
		if !ok {
			t.Fatalf("got %v, want a panic", err)
		}
		Equal(t, "panic", fmt.Sprintf("%s %s:%d thread %d: %s", p.Kernel, path.Base(p.File), p.Line, p.Thread.X, p.Message),
			"Add kernels.go:15 thread 3: runtime error: index out of range [3] with length 3")
	})
}

func TestRunsAnInstanceWithABarrier(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		pairs, want := make([]format1.Pair, 128), make([]format1.Pair, 128)
		for i := range pairs {
			pairs[i] = format1.Pair{Key: uint8(i), Value: int32(-i)}
			want[i^63] = pairs[i]
		}
		x := Try(cuda.Upload(s, pairs)).Must(t)
		OK(t, format1.ReversePairs(s, x))
		sharetest.WantElems(t, s, x, want)
	})
}

func TestFindsTheHeapAndAConstant(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		OK(t, Try(cuda.Constant(ctx, &format1.Step)).Must(t).Set(s, 0, 7))
		out := Try(cuda.Alloc[int32](s, 1)).Must(t)
		OK(t, format1.LaunchCount(s, cuda.Threads(1), 1000, out))
		sharetest.WantElems(t, s, out, []int32{7000})
	})
}

func TestRunsAUsersOperations(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const n = 120_000
		s := ctx.Stream()
		fresh := func() cuda.Slice[int32] { return Try(cuda.Alloc[int32](s, n)).Must(t) }
		each := func(n int32, f func(i int32) int32) (all []int32) {
			for i := range n {
				all = append(all, f(i))
			}
			return all
		}
		sumBelow := func(i int32) int32 { return int32(int64(i) * int64(i-1) / 2) }
		r := format1algo.Results{Mapped: fresh(), Zipped: fresh(), Inclusive: fresh(), Exclusive: fresh(), Kept: fresh(), Counts: Try(cuda.Alloc[int](s, 2)).Must(t)}
		OK(t, format1algo.Apply(s, &r, Try(cuda.Upload(s, each(n, func(i int32) int32 { return i }))).Must(t), format1algo.Op{By: 3}))
		Equal(t, "totals", [2]int32{r.Total, r.MappedTotal}, [2]int32{sumBelow(n), 3 * sumBelow(n)})
		sharetest.WantElems(t, s, r.Mapped, each(n, func(i int32) int32 { return 3 * i }))
		sharetest.WantElems(t, s, r.Zipped, each(n, func(i int32) int32 { return 2 * i }))
		sharetest.WantElems(t, s, r.Inclusive, each(n, func(i int32) int32 { return sumBelow(i + 1) }))
		sharetest.WantElems(t, s, r.Exclusive, each(n, sumBelow))
		sharetest.WantElems(t, s, r.Kept.Slice(0, r.NumKept), each(n/4, func(i int32) int32 { return 4 * i }))
		sharetest.WantElems(t, s, r.Counts, []int{n / 3, n / 3})

		// Each element goes from 3i to 9i, 7i and -5i, and those are summed.
		OK(t, format1algo.Replace(s, r.Mapped, r.Zipped, format1algo.Op{By: 3}))
		sharetest.WantElems(t, s, r.Mapped, each(n, func(i int32) int32 { return -5 * sumBelow(i+1) }))
	})
}
