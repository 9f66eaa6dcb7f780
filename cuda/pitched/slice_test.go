package pitched_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var one = cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1})

func contents[T any](tb testing.TB, s *cuda.Stream, r pitched.Region[T]) []T {
	tb.Helper()
	size := r.Size()
	elems := make([]T, size.X*size.Y*size.Z)
	OK(tb, pitched.Copy(s, Try(pitched.OfHost(elems, size.X, size.Y, size.Z)).Must(tb), r))
	return elems
}

func counting(n int) []int32 {
	elems := make([]int32, n)
	for i := range elems {
		elems[i] = int32(i + 1)
	}
	return elems
}

func TestRowsAreAlignedAndZeroed(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		dirty := Try(pitched.AllocUninit[[3]int32](s, 33, 5, 2)).Must(t)
		OK(t, pitched.Fill(s, dirty, [3]int32{1, 2, 3}))
		OK(t, dirty.Close())
		p := Try(pitched.Alloc[[3]int32](s, 33, 5, 2)).Must(t)
		row, plane := p.Strides()
		Equal(t, "size", p.Size(), gpu.Dim{X: 33, Y: 5, Z: 2})
		Equal(t, "strides", [2]int{row, plane}, [2]int{64, 320})
		Same(t, "elements", contents(t, s, p), make([][3]int32, 330))
	})
}

func TestKernelsIndexARegionAndNothingElse(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, at := range []gpu.Dim{{}, {X: 3, Y: 2, Z: 1}} { // aligned, and not
			p := Try(pitched.Alloc[[3]int16](s, 70, 9, 5)).Must(t)
			OK(t, launchStamp(s, cuda.Fill(), Try(p.Region(at, 41, 6, 3)).Must(t)))
			row, plane := p.Strides()
			got, want := make([][3]int16, p.Elems().Len()), make([][3]int16, p.Elems().Len())
			for i := range 41 * 6 * 3 {
				x, y, z := i%41, i/41%6, i/41/6
				want[(at.Z+z)*plane+(at.Y+y)*row+at.X+x] = [3]int16{int16(x), int16(y), int16(z)}
			}
			OK(t, p.Elems().Download(s, got))
			Same(t, "memory", got, want)
		}
	})
}

func TestGenericKernelTransposes(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const w, h = 75, 38
		s, elems := ctx.Stream(), counting(w*h)
		in, out := Try(pitched.Alloc[int32](s, w, h)).Must(t), Try(pitched.Alloc[int32](s, h, w)).Must(t)
		OK(t, in.CopyFrom(s, elems))
		OK(t, launchTranspose(Try(ctx.NewStream()).Must(t), cuda.Threads(w, h), out, in.ReadOnly()))
		got, want := make([]int32, w*h), make([]int32, w*h)
		for i, v := range elems {
			want[i%w*h+i/w] = v
		}
		OK(t, out.Download(s, got))
		Same(t, "transpose", got, want)
		Is(t, launchTranspose(s, cuda.Threads(w, h), out.ReadOnly(), in), cuda.ErrReadOnly)
	})
}

func TestTheSameMemoryAsTwoArguments(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		p := Try(pitched.Alloc[int32](s, 1, 9)).Must(t)
		OK(t, p.CopyFrom(s, counting(9)))
		OK(t, launchRunningSum(s, one, p, p))
		Same(t, "sums", contents(t, s, p), []int32{1, 3, 6, 10, 15, 21, 28, 36, 45})
	})
}

func TestEachDimensionIsChecked(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other := ctx.Stream(), Try(ctx.NewStream()).Must(t)
		whole := Try(pitched.Alloc[int32](s, 9, 9, 9)).Must(t)
		p := Try(whole.Region(gpu.Dim{X: 4, Y: 1, Z: 1}, 3, 4, 5)).Must(t)
		for at, message := range map[gpu.Dim]string{
			{X: 3}: "[3] with length 3", {Y: 4}: "[4] with length 4", {Z: 5}: "[5] with length 5",
			{X: -1}: "[-1]", {Y: -2}: "[-2]", {Z: -3}: "[-3]", {Y: 1 << 32}: "[4294967296] with length 4",
		} {
			message = "runtime error: index out of range " + message
			OK(t, launchPoke(s, one, p, at))
			Panics(t, s.Sync(), "kernels_test.go", message)
			Panics(t, p.Download(other, make([]int32, 60)), "kernels_test.go", message)
		}
		OK(t, launchPoke(s, one, pitched.Slice[int32]{}, gpu.Dim{}))
		Panics(t, s.Sync(), "kernels_test.go", "runtime error: index out of range [0] with length 0")

		OK(t, launchPoke(s, one, p, gpu.Dim{X: 2, Y: 3, Z: 4}))
		want := make([]int32, 9*9*9)
		want[(5*9+4)*9+6] = 1
		Same(t, "memory", contents(t, s, whole), want)
	})
}

func TestBadSizesAndRegionsAreRefusedByName(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		p := Try(pitched.Alloc[int32](s, 4, 5, 6)).Must(t)
		host := Try(pitched.OfHost(make([]int32, 4*5*7), 4, 5, 7)).Must(t)
		for text, err := range map[string]error{
			"a width of 2 from x = 3 does not fit the width of 4":   Try(p.Region(gpu.Dim{X: 3}, 2)).Err,
			"a height of 6 from y = 0 does not fit the height of 5": Try(p.Region(gpu.Dim{}, 1, 6)).Err,
			"a depth of 1 from z = -1 does not fit the depth of 7":  Try(host.Region(gpu.Dim{Z: -1}, 1, 1)).Err,
			fmt.Sprint("a depth of ", math.MaxInt, " from z = 2"):   Try(p.Region(gpu.Dim{Z: 2}, 1, 1, math.MaxInt)).Err,
			"the destination has a depth of 6, and the source 7":    pitched.Copy(s, p, host),
			"the height -1 is negative":                             Try(pitched.Alloc[byte](s, 1, -1)).Err,
			"1 to 3 dimensions, not 0":                              Try(pitched.Alloc[byte](s)).Err,
			"1 to 3 dimensions, not 4":                              Try(p.Region(gpu.Dim{}, 1, 1, 1, 1)).Err,
			"exceed the limit of":                                   Try(pitched.Alloc[byte](s, 1<<32, 1<<32)).Err,
			"holds a pointer":                                       Try(pitched.OfHost([]string{""}, 1)).Err,
			"has no size":                                           Try(pitched.Alloc[struct{}](s, 1)).Err,
			"the slice has 7 elements, and 4×5×6 are 120":           p.CopyFrom(s, make([]int32, 7)),
			fmt.Sprint("the slice has ", p.Elems().Len(), " elem"):  Try(pitched.Of(p.Elems(), 2, 2)).Err,
			"cuda: copy: the region is nil":                         pitched.Copy(s, p, nil),
			"cuda: fill: the stream is nil":                         pitched.Fill(nil, p, 0),
			"cuda: fill: the slice is read-only":                    pitched.Fill(s, p.ReadOnly(), 0),
			"cuda: upload: the slice is read-only":                  p.ReadOnly().CopyFrom(s, make([]int32, 120)),
			"cuda: download: the slice belongs to another context":  p.Download(devicetest.Open(t, cuda.CPU()).Stream(), make([]int32, 120)),
		} {
			Says(t, err, text)
		}
	})
}

func TestEmptyRegionsDoNothing(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		p, empty := Try(pitched.Alloc[int32](s, 4, 5)).Must(t), Try(pitched.Alloc[int32](s, 7, 0)).Must(t)
		edge := Try(p.Region(gpu.Dim{X: 4}, 0, 5)).Must(t)
		Equal(t, "size", edge.Size(), gpu.Dim{})
		OK(t, pitched.Copy(s, edge, empty))
		OK(t, pitched.Fill(s, edge, 1))
		OK(t, empty.Download(s, nil))
		OK(t, launchRunningSum(s, one, edge, empty))
		OK(t, empty.Close())
		Same(t, "elements", contents(t, s, p), make([]int32, 20))
	})
}

func TestOnlyTheOwnerFrees(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		p := Try(pitched.Alloc[int32](s, 4, 5)).Must(t)
		view := Try(p.Region(gpu.Dim{}, 4, 5)).Must(t)
		OK(t, view.Close())
		OK(t, p.Elems().Close())
		OK(t, Try(pitched.Of(p.Elems(), p.Elems().Len())).Must(t).Close())
		OK(t, pitched.Fill(s, view, 1))
		OK(t, p.Close())
		Is(t, pitched.Fill(s, view, 1), cuda.ErrClosed)
		Is(t, launchPoke(s, one, view, gpu.Dim{}), cuda.ErrClosed)
		Is(t, view.Download(s, make([]int32, 20)), cuda.ErrClosed)
	})
}

func TestRowsFurtherApartThanTheDriverTakes(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	const width = 1<<29 + 32
	p := Try(pitched.AllocUninit[int32](s, width, 2)).Must(t)
	corner := Try(p.Region(gpu.Dim{X: width - 3}, 3, 2)).Must(t)
	OK(t, corner.CopyFrom(s, counting(6)))
	OK(t, launchPoke(s, one, p, gpu.Dim{X: width - 1, Y: 1}))
	Same(t, "corner", contents(t, s, corner), []int32{1, 2, 3, 4, 5, 1})
}

func TestCopiesOfSpoiltElementsAreSpoiltUntilWritten(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const message = "runtime error: index out of range [-1]"
		s, elems := ctx.Stream(), make([]int32, 60)
		p := Try(pitched.Alloc[int32](s, 3, 4, 5)).Must(t)
		dense := Try(pitched.Of(Try(cuda.Alloc[int32](s, 60)).Must(t), 3, 4, 5)).Must(t)
		for _, write := range []func() error{
			func() error { return pitched.Fill(s, p, 1) },
			func() error { return p.CopyFrom(s, elems) },
		} {
			OK(t, launchPoke(s, one, p, gpu.Dim{X: -1}))
			OK(t, pitched.Copy(s, dense, p))
			Panics(t, s.Sync(), "kernels_test.go", message)
			Panics(t, Try(dense.Elems().At(s, 59)).Err, "kernels_test.go", message)
			OK(t, write())
			OK(t, p.Download(s, elems))
		}
	})
}

func TestARegionIsMadeGoodOnlyAfterItsNeighboursPanicIsReported(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const message = "runtime error: index out of range [-1]"
		s, other, elems := ctx.Stream(), Try(ctx.NewStream()).Must(t), make([]int32, 2)
		p := Try(pitched.Alloc[int32](s, 4, 4)).Must(t)
		left, between := Try(p.Region(gpu.Dim{}, 2, 4)).Must(t), Try(p.Region(gpu.Dim{X: 2, Y: 1}, 2, 1)).Must(t)
		OK(t, launchPoke(s, one, between, gpu.Dim{X: -1}))
		OK(t, pitched.Fill(s, left, 1))
		Panics(t, between.Download(other, elems), "kernels_test.go", message)
		Panics(t, s.Sync(), "kernels_test.go", message)
		OK(t, pitched.Fill(s, left, 1))
		OK(t, left.Download(s, make([]int32, 8)))
	})
}
