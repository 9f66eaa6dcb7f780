package texture_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func contents[T gpu.Texel](tb testing.TB, s *cuda.Stream, a texture.Array[T]) []T {
	tb.Helper()
	elems := make([]T, count(a.Size()))
	OK(tb, a.Download(s, elems))
	return elems
}

func mirrorEachGeometry[T gpu.Texel](t *testing.T, s *cuda.Stream, value func(i int) T) {
	for l, g := range map[layout]geometry{
		{Width: 300}: plain1D, {Width: 19, Height: 6}: plain2D, {Width: 9, Height: 5, Depth: 7}: plain3D,
		{Width: 37, Layers: 3}: layered1D, {Width: 19, Height: 6, Layers: 3}: layered2D,
		{Width: 5, Height: 5, Cube: true}: cube, {Width: 5, Height: 5, Cube: true, Layers: 2}: layeredCube,
		{Width: 19, Height: 12, Levels: 3}: plain2D,
	} {
		l.Surface = true
		in := Try(filled(t, s, l, func(_, i int) T { return value(i) }).Level(l.Levels / 2)).Must(t)
		out := Try(Try(texture.NewArray[T](s, l)).Must(t).Level(l.Levels / 2)).Must(t)
		OK(t, launchMirror(s, cuda.Fill(), Try(texture.NewSurface(out)).Must(t), Try(texture.NewSurface(in)).Must(t), g, gpu.Dim{}))
		want := contents(t, s, in)
		slices.Reverse(want)
		Same(t, fmt.Sprintf("%T in %+v", want, l), contents(t, s, out), want)
	}
}

func TestSurfacesAreReadAndWritten(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		mirrorEachGeometry(t, s, func(i int) int8 { return int8(i) })
		mirrorEachGeometry(t, s, gpu.ToFloat16[int])
		mirrorEachGeometry(t, s, func(i int) [4]uint8 { return [4]uint8{uint8(i), 1, uint8(-i), 2} })
		mirrorEachGeometry(t, s, func(i int) [4]int16 { return [4]int16{int16(i), 1, int16(-i), 2} })
		mirrorEachGeometry(t, s, func(i int) [4]float32 { return [4]float32{float32(i), 1, float32(-i), 2} })
	})
}

func TestMisusedSurfacesPanicAndSpoilOnlyWhatIsWritten(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other := ctx.Stream(), Try(ctx.NewStream()).Must(t)
		l := layout{Width: 3, Height: 4, Depth: 5, Surface: true}
		a, b := Try(texture.NewArray[int8](s, l)).Must(t), Try(texture.NewArray[int8](s, l)).Must(t)
		out, in := Try(texture.NewSurface(a)).Must(t), Try(texture.NewSurface(b)).Must(t)
		const outside = "runtime error: index out of range "
		for _, tt := range []struct {
			in      texture.Surface[int8]
			g       geometry
			offset  gpu.Dim
			message string
		}{
			{in, plain3D, gpu.Dim{X: 1}, outside + "[3] with length 3"},
			{in, plain3D, gpu.Dim{Y: 1}, outside + "[4] with length 4"},
			{in, plain3D, gpu.Dim{Z: 1}, outside + "[5] with length 5"},
			{in, plain3D, gpu.Dim{Z: -1}, outside + "[-1]"},
			{in, layered2D, gpu.Dim{}, "gpu: AtLayer2D needs a layered 2D surface"},
			{texture.Surface[int8]{}, plain3D, gpu.Dim{}, "gpu: At3D needs a 3D surface"},
		} {
			OK(t, launchMirror(s, cuda.Fill(), out, tt.in, tt.g, tt.offset))
			Panics(t, a.Download(other, make([]int8, 60)), "kernels_test.go", tt.message)
			Panics(t, s.Sync(), "kernels_test.go", tt.message)
			Same(t, "the array that was only read", contents(t, other, b), make([]int8, 60))
		}
		flat := Try(texture.NewArray[float32](s, layout{Width: 2, Height: 2, Surface: true})).Must(t)
		OK(t, launchSlowSet(s, one, Try(texture.NewSurface(flat)).Must(t), 2, 1, 0))
		Panics(t, s.Sync(), "kernels_test.go", outside+"[2] with length 2")
		Says(t, Try(texture.NewSurface(Try(texture.NewArray[int8](s, layout{Width: 1})).Must(t))).Err, "without Layout.Surface")
	})
}

const delay = 20 * time.Millisecond

// pixel is an array of one element, the objects over it, and a place for a sample.
type pixel struct {
	array   texture.Array[float32]
	surface texture.Surface[float32]
	texture texture.Texture[float32]
	out     cuda.Slice[float32]
}

// newPixel also loads the kernels, which may wait for the device.
func newPixel(t *testing.T, s *cuda.Stream) pixel {
	a := Try(texture.NewArray[float32](s, layout{Width: 1, Height: 1, Surface: true})).Must(t)
	p := pixel{a, Try(texture.NewSurface(a)).Must(t), Try(texture.OfArray[float32](a, sampler{})).Must(t), Try(cuda.Alloc[float32](s, 1)).Must(t)}
	OK(t, launchSlowSet(s, one, p.surface, 0, 0, 0))
	OK(t, launchSlowSample(s, one, p.out, p.texture, 0))
	OK(t, s.Sync())
	return p
}

func TestUsesThroughObjectsAreOrderedAcrossStreams(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		first, second := Try(ctx.NewStream()).Must(t), Try(ctx.NewStream()).Must(t)
		p := newPixel(t, first)
		OK(t, launchSlowSet(first, one, p.surface, 0, 1, delay))
		OK(t, launchSlowSample(second, one, p.out, p.texture, delay))
		OK(t, launchSlowSet(first, one, p.surface, 0, 2, 0))
		Equal(t, "a sample between two writes", Try(p.out.At(second, 0)).Must(t), 1)

		OK(t, launchSlowSet(first, one, p.surface, 0, 3, delay))
		Same(t, "a download after a write", contents(t, second, p.array), []float32{3})

		rows := Try(pitched.Alloc[float32](first, 1, 1)).Must(t)
		OK(t, rows.CopyFrom(first, []float32{4}))
		OK(t, launchSlowSample(second, one, p.out, Try(texture.OfPitched[float32](rows, sampler{})).Must(t), delay))
		OK(t, rows.CopyFrom(first, []float32{5}))
		Equal(t, "a sample between two uploads", Try(p.out.At(second, 0)).Must(t), 4)
	})
}

func TestObjectsKeepTheirArray(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		p := newPixel(t, s)
		OK(t, p.array.Close())
		Is(t, p.array.CopyFrom(s, []float32{1}), cuda.ErrClosed)
		Is(t, Try(texture.NewSurface(p.array)).Err, cuda.ErrClosed)
		Is(t, Try(texture.OfArray[float32](p.array, sampler{})).Err, cuda.ErrClosed)
		p.array = texture.Array[float32]{}
		runtime.GC()

		OK(t, launchSlowSet(s, one, p.surface, 0, 7, 0))
		OK(t, p.surface.Close())
		OK(t, launchSlowSample(s, one, p.out, p.texture, delay))
		OK(t, p.texture.Close())
		OK(t, p.texture.Close())
		Equal(t, "a sample that was queued before Close", Try(p.out.At(s, 0)).Must(t), 7)
		Is(t, launchSlowSet(s, one, p.surface, 0, 1, 0), cuda.ErrClosed)
		Says(t, launchSlowSample(s, one, p.out, p.texture, 0), "argument in: the texture is closed")

		stranger := newPixel(t, devicetest.Open(t, cuda.CPU()).Stream())
		Says(t, launchSlowSample(s, one, p.out, stranger.texture, 0), "the texture belongs to another context")
	})
}

func TestForgottenTexturesGiveTheirArraysBack(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, megabyte := ctx.Stream(), layout{Width: 1024, Height: 1024}
		for range 12 {
			OK(t, Try(texture.OfArray[float32](Try(texture.NewArray[uint8](s, megabyte)).Must(t), sampler{})).Err)
		}
		a := Try(texture.NewArray[uint16](s, megabyte)).Must(t)
		tex := Try(texture.OfArray[float32](a, sampler{})).Must(t)
		OK(t, a.Close())
		Is(t, Try(texture.NewArray[uint16](s, megabyte)).Err, cuda.ErrOutOfMemory)
		OK(t, tex.Close())
		OK(t, Try(texture.NewArray[uint16](s, megabyte)).Err)
	}, cuda.WithMemoryLimit(3<<20))
}

func TestAnAllocationWaitsForTheArrayOfAClosedTextureInUse(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, large := ctx.Stream(), layout{Width: 1024, Height: 512}
		a, out := Try(texture.NewArray[float32](s, large)).Must(t), Try(cuda.Alloc[float32](s, 1)).Must(t)
		tex := Try(texture.OfArray[float32](a, sampler{})).Must(t)
		OK(t, launchSlowSample(s, one, out, tex, 5*delay))
		OK(t, errors.Join(a.Close(), tex.Close()))
		OK(t, Try(texture.NewArray[float32](s, large)).Err)
	}, cuda.WithMemoryLimit(3<<20))
}

func TestLaunchesWithObjectsDoNotAllocate(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	p, out := newPixel(t, s), Try(pitched.Alloc[float32](s, 1, 1)).Must(t)
	Equal(t, "allocations", testing.AllocsPerRun(100, func() { OK(t, launchShrink(s, one, out, p.texture)) }), 0)
}
