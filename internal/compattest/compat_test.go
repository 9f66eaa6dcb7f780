// Package compattest launches kernels that earlier releases generated. They are
// under testdata, where weft gen ./... doesn't look.
package compattest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/checktest"
	"github.com/weft-gpu/weft/internal/compattest/testdata/format1"
	"github.com/weft-gpu/weft/internal/compattest/testdata/format1algo"
	"github.com/weft-gpu/weft/internal/devicetest"
	"github.com/weft-gpu/weft/internal/sharetest"
)

// If this fails, restore the files. A new format gets a folder of its own.
func TestFormat1IsAsItWasWritten(t *testing.T) {
	checksum := func(folder string, names ...string) string {
		sum := sha256.New()
		for _, name := range names {
			sum.Write(bytes.ReplaceAll(Try(os.ReadFile(path.Join("testdata", folder, name))).Must(t), []byte("\r\n"), []byte("\n")))
		}
		return fmt.Sprintf("%x", sum.Sum(nil))
	}
	Equal(t, "format1", checksum("format1", "kernels.go", "zweft.go", "zweft.cu", "zweft.ptx"),
		"547d2cc594763ba3301c6b619d5ce44b2ef10a9128481812612c31cd641a460f")
	Equal(t, "format1algo", checksum("format1algo", "operations.go", "zweft.go", "zweft.cu"),
		"91a052a19f04f2f7a10ac5858806f942b90e73a663febd678c74fa91204dc0d0")
}

func TestFormat1RunsThroughBothEntries(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x, y := Try(cuda.Upload(s, []int32{1, 2, 3})).Must(t), Try(cuda.Upload(s, []int32{10, 20, 30})).Must(t)
		OK(t, format1.LaunchAdd(s, cuda.Threads(3), 2, x, y))
		sharetest.WantElems(t, s, y, []int32{12, 24, 36})
		OK(t, format1.LaunchAdd(s, cuda.Threads(3), 2, y, y))
		sharetest.WantElems(t, s, y, []int32{36, 72, 108})
	})
}

func TestFormat1ReportsAPanic(t *testing.T) {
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

func TestFormat1RunsAnInstanceWithABarrier(t *testing.T) {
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

func TestFormat1FindsTheHeapAndAConstant(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		OK(t, Try(cuda.Constant(ctx, &format1.Step)).Must(t).Set(s, 0, 7))
		out := Try(cuda.Alloc[int32](s, 1)).Must(t)
		OK(t, format1.LaunchCount(s, cuda.Threads(1), 1000, out))
		sharetest.WantElems(t, s, out, []int32{7000})
	})
}

// Package algo must go on launching these kernels as they expect, tiles and all.
func TestFormat1RunsAUsersOperations(t *testing.T) {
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
