package texture_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func newSparse(t *testing.T, s *cuda.Stream, l texture.Layout) *texture.SparseArray[float32] {
	t.Helper()
	a, err := texture.NewSparseArray[float32](s, l)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	OK(t, err)
	return a
}

func row(t *testing.T, elems ...float32) pitched.Host[float32] {
	t.Helper()
	return Try(pitched.OfHost(elems, len(elems))).Must(t)
}

func TestASparseArrayIsZeroWhereItHasNoTiles(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, l := range []texture.Layout{
			{Width: 512, Height: 256},
			{Width: 512, Height: 256, Layers: 2},
			{Width: 512, Height: 256, Levels: 4},
			{Width: 128, Height: 64, Depth: 32},
		} {
			a := newSparse(t, s, l)
			tile := a.Tile()
			// A row that crosses from the first tile of its line to the second.
			at := gpu.Dim{X: tile.X - 2, Y: tile.Y + 1, Z: max(l.Layers, l.Depth, 1) - 1}
			want := func(level int, at gpu.Dim, want ...float32) {
				t.Helper()
				got := slices.Repeat([]float32{-1}, len(want))
				OK(t, a.Read(s, row(t, got...), level, at))
				Same(t, "elements", got, want)
			}
			want(0, at, 0, 0, 0, 0)
			OK(t, a.Write(s, 0, at, row(t, 0, 1, 2)))
			want(0, at, 0, 1, 2, 0)
			Equal(t, "tiles", a.Tiles(), 2)

			OK(t, a.Release(s, 0, gpu.Dim{Y: tile.Y, Z: at.Z / tile.Z * tile.Z}, tile.X, tile.Y, tile.Z))
			want(0, at, 0, 0, 2, 0)
			Equal(t, "tiles", a.Tiles(), 1)
			OK(t, a.Write(s, 0, at, row(t, 3))) // perhaps to the memory that it had
			want(0, at, 3, 0, 2, 0)
			if l.Levels > 0 {
				OK(t, a.Write(s, 3, gpu.Dim{X: 1}, row(t, 4)))
				want(3, gpu.Dim{}, 0, 4, 0)
				Says(t, a.Release(s, 3, gpu.Dim{}, 1), "smaller than a tile")
			}
			OK(t, a.Close())
			Is(t, a.Write(s, 0, at, row(t, 1)), cuda.ErrClosed)
		}
	})
}

func TestAKernelSamplesASparseArrayAsItIsThen(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other := ctx.Stream(), Try(ctx.NewStream()).Must(t)
		a := newSparse(t, s, texture.Layout{Width: 256, Height: 128})
		image := Try(texture.OfSparse[float32](a, texture.Sampler{})).Must(t)
		want := func(want ...float32) {
			t.Helper()
			Same(t, "samples", samples(t, s, image, plain2D, probe{X: 1.5, Y: 0.5}, probe{X: 200.5, Y: 0.5}), want)
		}
		OK(t, a.Write(other, 0, gpu.Dim{X: 1}, row(t, 5)))
		want(5, 0)
		OK(t, errors.Join(a.Release(other, 0, gpu.Dim{}, 128, 128), a.Write(other, 0, gpu.Dim{X: 200}, row(t, 6))))
		want(0, 6)
	})
}

func TestSparseArraysRefuseMistakes(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		a := newSparse(t, s, texture.Layout{Width: 256, Height: 256})
		Says(t, Try(texture.NewSparseArray[float32](s, texture.Layout{Width: 256})).Err, "two or three dimensions")
		Says(t, Try(texture.NewSparseArray[float32](s, texture.Layout{Width: 300, Height: 256})).Err, "not whole tiles")
		Says(t, a.Release(s, 0, gpu.Dim{X: 1}, 128, 128), "not whole tiles")
		Says(t, a.Write(s, 1, gpu.Dim{}, row(t, 1)), "level 1")
		Says(t, a.Write(s, 0, gpu.Dim{X: 256}, row(t, 1)), "does not fit")
		Says(t, a.Read(s, nil, 0, gpu.Dim{}), "nil")
		Is(t, Try(graph.Capture(ctx, func(s *cuda.Stream) error { return a.Write(s, 0, gpu.Dim{}, row(t, 1)) })).Err, graph.ErrCaptured)
		Equal(t, "tiles", a.Tiles(), 0)
	})
}

// wantOnlyWrittenTilesCount has an array of 1 GiB in a context with a limit of 8 MiB.
func wantOnlyWrittenTilesCount(t *testing.T, ctx *cuda.Context, fail func()) {
	s := ctx.Stream()
	a := newSparse(t, s, texture.Layout{Width: 16384, Height: 16384})
	used := func() int {
		OK(t, ctx.Trim())
		free, total, err := ctx.MemoryInfo()
		OK(t, err)
		return total - free
	}
	line := row(t, make([]float32, 40*128)...)
	OK(t, a.Write(s, 0, gpu.Dim{}, line))
	Equal(t, "bytes for 40 tiles", used(), 4<<20)
	Is(t, a.Write(s, 0, gpu.Dim{Y: 128}, row(t, make([]float32, 16384)...)), cuda.ErrOutOfMemory)
	if fail != nil {
		fail()
		Is(t, a.Write(s, 0, gpu.Dim{Y: 128}, line), cu.CUDA_ERROR_UNKNOWN)
	}
	Equal(t, "bytes after failures", used(), 4<<20)
	OK(t, a.Read(s, line, 0, gpu.Dim{X: 1000}))
	OK(t, a.Release(s, 0, gpu.Dim{}, 32*128, 128))
	Equal(t, "bytes for the last 8", used(), 2<<20)
	OK(t, errors.Join(a.Write(s, 0, gpu.Dim{Y: 128}, line), a.Close()))
	Equal(t, "bytes once closed", used(), 0)
}

func TestOnlyWrittenTilesTakeAGPUsMemory(t *testing.T) {
	limit := cuda.WithMemoryLimit(8 << 20)
	t.Run("stand-in", func(t *testing.T) {
		sizes := map[cu.CUdevice_attribute]int{cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH: 16384, cu.CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT: 16384}
		standin.Run(t, standin.Config{Attributes: sizes}, func(d *standin.Driver) {
			ctx := Try(cuda.Open(limit)).Must(t)
			wantOnlyWrittenTilesCount(t, ctx, func() { d.Fail("cuMemMapArrayAsync", 1, cu.CUDA_ERROR_UNKNOWN) })
			if OK(t, ctx.Close()); len(d.Live()) > 0 || d.Misuses() > 0 {
				t.Errorf("left %v, after %d misuses", d.Live(), d.Misuses())
			}
		})
	})
	t.Run("gpu", func(t *testing.T) { wantOnlyWrittenTilesCount(t, devicetest.GPU(t, limit), nil) })
}
