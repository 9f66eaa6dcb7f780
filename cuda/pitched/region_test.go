package pitched_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// space is some memory, and a model of what it should hold.
type space[T comparable] struct {
	name   string
	s      *cuda.Stream
	whole  pitched.Region[T]
	region func(gpu.Dim, ...int) (pitched.Region[T], error)
	model  []T
}

type divisible[T any, R pitched.Region[T]] interface {
	pitched.Region[T]
	Region(gpu.Dim, ...int) (R, error)
}

func spaceOf[T comparable, R pitched.Region[T]](name string, s *cuda.Stream, whole divisible[T, R]) *space[T] {
	region := func(at gpu.Dim, size ...int) (pitched.Region[T], error) { return whole.Region(at, size...) }
	return &space[T]{name: name, s: s, whole: whole, region: region}
}

// addressed returns each kind of memory that has addresses. Each has a stream of
// its own, so that copies depend on automatic ordering.
func addressed[T comparable](t *testing.T, ctx *cuda.Context) []*space[T] {
	stream := func() *cuda.Stream { return Try(ctx.NewStream()).Must(t) }
	s := ctx.Stream()
	return []*space[T]{
		spaceOf("Go", stream(), Try(pitched.OfHost(make([]T, 37*11*5), 37, 11, 5)).Must(t)),
		spaceOf("pitched", stream(), Try(pitched.Alloc[T](s, 45, 9, 6)).Must(t)),
		spaceOf("pitched 2D", stream(), Try(pitched.Alloc[T](s, 130, 14)).Must(t)),
		spaceOf("dense", stream(), Try(pitched.Of(Try(cuda.Alloc[T](s, 37*11*4)).Must(t), 37, 11, 4)).Must(t)),
		spaceOf("pinned", stream(), Try(pitched.Of(Try(cuda.AllocHost[T](ctx, 29*13*3)).Must(t), 29, 13, 3)).Must(t)),
	}
}

func everywhere[T gpu.Texel](t *testing.T, ctx *cuda.Context) []*space[T] {
	all := addressed[T](t, ctx)
	for _, l := range []texture.Layout{
		{Width: 50}, {Width: 41, Height: 12}, {Width: 33, Height: 10, Depth: 7}, {Width: 40, Layers: 4},
		{Width: 35, Height: 8, Layers: 3}, {Width: 12, Height: 12, Cube: true}, {Width: 70, Height: 21, Depth: 9, Levels: 3},
	} {
		a := Try(texture.NewArray[T](ctx.Stream(), l)).Must(t)
		all = append(all, spaceOf(fmt.Sprintf("array %+v", l), Try(ctx.NewStream()).Must(t), Try(a.Level(l.Levels/2)).Must(t)))
	}
	return all
}

// indices returns the places in the model of a region's elements.
func (sp *space[T]) indices(at, size gpu.Dim) (list []int) {
	whole := sp.whole.Size()
	for z := range size.Z {
		for y := range size.Y {
			for x := range size.X {
				list = append(list, ((at.Z+z)*whole.Y+at.Y+y)*whole.X+at.X+x)
			}
		}
	}
	return list
}

func (sp *space[T]) scramble(t *testing.T, random func() T) {
	size := sp.whole.Size()
	sp.model = make([]T, size.X*size.Y*size.Z)
	for i := range sp.model {
		sp.model[i] = random()
	}
	kept := slices.Clone(sp.model)
	OK(t, pitched.Copy(sp.s, sp.whole, Try(pitched.OfHost(kept, size.X, size.Y, size.Z)).Must(t)))
	clear(kept) // the copy must have finished with it
}

func (sp *space[T]) pick(t *testing.T, rng *rand.Rand, size gpu.Dim) (pitched.Region[T], gpu.Dim) {
	whole := sp.whole.Size()
	at := gpu.Dim{X: rng.IntN(whole.X - size.X + 1), Y: rng.IntN(whole.Y - size.Y + 1), Z: rng.IntN(whole.Z - size.Z + 1)}
	return Try(sp.region(at, size.X, size.Y, size.Z)).Must(t), at
}

// randomSize fits both spaces, and often takes all that it can of a dimension.
func randomSize(rng *rand.Rand, a, b gpu.Dim) gpu.Dim {
	upTo := func(n int) int { return min(1+rng.IntN(n+n/2), n) }
	return gpu.Dim{X: upTo(min(a.X, b.X)), Y: upTo(min(a.Y, b.Y)), Z: upTo(min(a.Z, b.Z))}
}

// exercise copies random regions from each source to each destination.
func exercise[T comparable](t *testing.T, dsts, srcs []*space[T], rounds int, value func(uint32) T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() T { return value(rng.Uint32()) }
	for _, dst := range dsts {
		t.Run(dst.name, func(t *testing.T) {
			dst.scramble(t, random)
			for _, src := range srcs {
				src.scramble(t, random)
				for range rounds {
					size := randomSize(rng, dst.whole.Size(), src.whole.Size())
					to, toAt := dst.pick(t, rng, size)
					from, fromAt := src.pick(t, rng, size)
					what := fmt.Sprintf("%v from %v of %s to %v", size, fromAt, src.name, toAt)
					var err error
					if dst.s.Context() == src.s.Context() {
						err = pitched.Copy(dst.s, to, from)
					} else {
						err = pitched.Transfer(dst.s, to, from, src.s)
					}
					if err != nil {
						t.Fatalf("%s: %v", what, err)
					}
					old, sources := slices.Clone(src.model), src.indices(fromAt, size)
					for i, j := range dst.indices(toAt, size) {
						dst.model[j] = old[sources[i]]
					}
					Same(t, what, contents(t, dst.s.Context().Stream(), dst.whole), dst.model)
				}
			}
		})
	}
}

func bytes1(x uint32) uint8     { return uint8(x) }
func bytes3(x uint32) [3]uint8  { return [3]uint8{uint8(x), uint8(x >> 8), uint8(x >> 16)} }
func bytes16(x uint32) [4]int32 { return [4]int32{int32(x), 1, int32(^x), 2} }

func TestCopiesOfRandomRegionsMatchAModel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		small, odd, wide := everywhere[uint8](t, ctx), addressed[[3]uint8](t, ctx), everywhere[[4]int32](t, ctx)
		t.Run("1 byte", func(t *testing.T) { exercise(t, small, small, 6, bytes1) })
		t.Run("3 bytes", func(t *testing.T) { exercise(t, odd, odd, 6, bytes3) })
		t.Run("16 bytes", func(t *testing.T) { exercise(t, wide, wide, 6, bytes16) })
	})
}

func TestTransfersOfRandomRegionsMatchAModel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		here := everywhere[[4]int32](t, ctx)
		peer := everywhere[[4]int32](t, devicetest.Open(t, ctx.Device(), cuda.WithSeparateContext()))
		t.Run("from a peer", func(t *testing.T) { exercise(t, here, peer, 2, bytes16) })
		if !ctx.Device().IsCPU() {
			cpu := everywhere[[4]int32](t, devicetest.Open(t, cuda.CPU()))
			t.Run("from the CPU", func(t *testing.T) { exercise(t, here, cpu, 1, bytes16) })
			t.Run("to the CPU", func(t *testing.T) { exercise(t, cpu, here, 1, bytes16) })
		}
	})
}

func fillRandomRegions[T comparable](t *testing.T, spaces []*space[T], value func(uint32) T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, sp := range spaces {
		sp.scramble(t, func() T { return value(rng.Uint32()) })
		for range 8 {
			size, v := randomSize(rng, sp.whole.Size(), sp.whole.Size()), value(rng.Uint32())
			region, at := sp.pick(t, rng, size)
			OK(t, pitched.Fill(sp.s, region, v))
			for _, i := range sp.indices(at, size) {
				sp.model[i] = v
			}
			Same(t, fmt.Sprintf("%v at %v of %s", size, at, sp.name), contents(t, sp.s, sp.whole), sp.model)
		}
	}
}

func TestFillsOfRandomRegionsMatchAModel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		fillRandomRegions(t, everywhere[uint8](t, ctx), bytes1)
		fillRandomRegions(t, addressed[[3]uint8](t, ctx), bytes3)
		fillRandomRegions(t, everywhere[[4]int32](t, ctx), bytes16)
	})
}

func TestAFillNeedsLittleMemoryBesideItsRegion(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const width, height = 1000, 2047
		s := ctx.Stream()
		p := Try(pitched.Alloc[uint8](s, width, height)).Must(t)
		OK(t, pitched.Fill(s, p, 7))
		row, _ := p.Strides()
		elems := make([]uint8, p.Elems().Len())
		OK(t, p.Elems().Download(s, elems))
		for i, v := range elems {
			if (v == 7) != (i%row < width) {
				t.Fatalf("column %d of row %d is %d", i%row, i/row, v)
			}
		}
	}, cuda.WithMemoryLimit(3<<20))
}

func TestLargeCopiesGoInPieces(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, elems := ctx.Stream(), counting(1025*4200)
		for _, size := range [][]int{{1025, 4200}, {1025, 100, 42}} {
			p, got := Try(pitched.AllocUninit[int32](s, size...)).Must(t), make([]int32, len(elems))
			OK(t, p.CopyFrom(s, elems))
			row, _ := p.Strides()
			Equal(t, "the last row's first element", Try(p.Elems().At(s, 4199*row)).Must(t), elems[4199*1025])
			OK(t, p.Download(s, got))
			Equal(t, "the same elements", slices.Equal(got, elems), true)
			OK(t, p.Close())
		}
	})
}
