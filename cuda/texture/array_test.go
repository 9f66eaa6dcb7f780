package texture_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

// lastLevels has the size, as a region, of each layout's last level.
var lastLevels = map[layout]gpu.Dim{
	{Width: 9}:                                              {X: 9, Y: 1, Z: 1},
	{Width: 9, Height: 4, Gather: true}:                     {X: 9, Y: 4, Z: 1},
	{Width: 9, Height: 4, Depth: 3, Surface: true}:          {X: 9, Y: 4, Z: 3},
	{Width: 9, Layers: 1}:                                   {X: 9, Y: 1, Z: 1},
	{Width: 9, Levels: 4}:                                   {X: 1, Y: 1, Z: 1},
	{Width: 9, Height: 2, Depth: 17, Levels: 3}:             {X: 2, Y: 1, Z: 4},
	{Width: 9, Height: 4, Layers: 5, Levels: 2}:             {X: 4, Y: 2, Z: 5},
	{Width: 4, Height: 4, Cube: true}:                       {X: 4, Y: 4, Z: 6},
	{Width: 4, Height: 4, Cube: true, Layers: 2, Levels: 2}: {X: 2, Y: 2, Z: 12},
	{Width: 1, Height: 1, Depth: 20000}:                     {X: 1, Y: 1, Z: 20000},
}

func TestArraysStartZeroedAndKeepEachLevel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for l, size := range lastLevels {
			t.Run(fmt.Sprintf("%+v", l), func(t *testing.T) {
				a := filled(t, s, l, numbered)
				Equal(t, "layout", a.Layout(), l)
				for i := range max(l.Levels, 1) {
					level := Try(a.Level(i)).Must(t)
					OK(t, level.Close())
					elems := contents(t, s, level)
					Equal(t, "a level's last element", elems[len(elems)-1], numbered(i, len(elems)-1))
				}
				OK(t, s.Sync())
				OK(t, a.Close())
				last := Try(Try(texture.NewArray[float32](s, l)).Must(t).Level(max(l.Levels, 1) - 1)).Must(t)
				Equal(t, "the last level's size", last.Size(), size)
				Same(t, "a new array", contents(t, s, last), make([]float32, count(size)))
			})
		}
	})
}

func TestBadArraysAreRefusedByName(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for l, text := range map[layout]string{
			{}:                     "a width of 0",
			{Width: 1, Layers: -1}: "a negative Layers: -1",
			{Width: 1, Depth: 1}:   "needs a height",
			{Width: 1, Height: 1, Depth: 1, Layers: 1}:                 "can't have layers",
			{Width: 2, Height: 3, Cube: true}:                          "square, not 2×3",
			{Width: 2, Gather: true}:                                   "allows gathering",
			{Width: 8, Levels: 5}:                                      "at most 4 levels, not 5",
			{Width: math.MaxInt}:                                       "the width 9223372036854775807 exceeds the device's limit",
			{Width: 1, Height: 1 << 20}:                                "the height 1048576 exceeds",
			{Width: 1, Height: 1, Depth: 1 << 20}:                      "the depth 1048576 exceeds",
			{Width: 1 << 16, Surface: true}:                            "for a surface",
			{Width: 1 << 16, Levels: 1}:                                "for a mipmapped array",
			{Width: 1 << 16, Height: 1, Gather: true}:                  "for gathering",
			{Width: 1, Height: 1, Cube: true, Layers: math.MaxInt / 3}: "for layers",
		} {
			Says(t, Try(texture.NewArray[uint8](s, l)).Err, text)
		}
		Is(t, Try(texture.NewArray[[4]float32](s, layout{Width: 16384, Height: 16384, Depth: 16384})).Err, cuda.ErrOutOfMemory)
		a := Try(texture.NewArray[uint8](s, layout{Width: 4, Height: 3, Levels: 2})).Must(t)
		Says(t, Try(a.Level(2)).Err, "level 2 is out of range with 2 levels")
		Says(t, Try(a.Region(gpu.Dim{Y: 1}, 4, 3)).Err, "a height of 3 from y = 1 does not fit the height of 3")
		Says(t, pitched.Copy(s, a, Try(a.Level(1)).Must(t)), "a width of 4, and the source 2")
	})
}

func TestTheCPUDeviceHasNoDriverToAsk(t *testing.T) {
	ctx := devicetest.Open(t, cuda.CPU())
	p, l := newPixel(t, ctx.Stream()), layout{Width: 4, Height: 4}
	_, _, err := texture.MemoryRequirements[uint8](ctx, l)
	for _, err := range []error{
		err, Try(texture.SparseProperties[uint8](ctx, l)).Err, Try(texture.AdoptArray[uint8](ctx, 1, nil)).Err,
		Try(p.array.Descriptor()).Err, Try(p.texture.Descriptors()).Err, Try(p.surface.Descriptor()).Err,
		p.array.Lend(ctx.Stream(), func(cu.CUstream) error { return nil }),
	} {
		Is(t, err, errors.ErrUnsupported)
	}
}

func TestDescriptorsAreReadBack(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	l := layout{Width: 8, Height: 4, Layers: 3, Surface: true}
	a := Try(texture.NewArray[[2]int16](s, l)).Must(t)
	desc := Try(a.Descriptor()).Must(t)
	Equal(t, "the array", desc, Try(texture.Descriptor[[2]int16](l)).Must(t))
	Equal(t, "its format", desc.Format, cu.CU_AD_FORMAT_SIGNED_INT16)

	how := sampler{Filter: texture.Linear, Address: modes{texture.Mirror, texture.Border}, Normalized: true, Anisotropy: 4, View: texture.View{FirstLayer: 1}}
	all := Try(Try(texture.OfArray[[2]float32](a, how)).Must(t).Descriptors()).Must(t)
	Equal(t, "the texture's array", all.Resource.Res.Array().HArray, a.Raw())
	Equal(t, "its filter", all.Texture.FilterMode, cu.CU_TR_FILTER_MODE_LINEAR)
	Equal(t, "its mode", all.Texture.AddressMode[0], cu.CU_TR_ADDRESS_MODE_MIRROR)
	Equal(t, "its anisotropy", all.Texture.MaxAnisotropy, 4)
	Equal(t, "its layers", [2]uint32{all.View.FirstLayer, all.View.LastLayer}, [2]uint32{1, 2})

	all = Try(Try(texture.OfSlice[float32](Try(cuda.Alloc[float32](s, 5)).Must(t))).Must(t).Descriptors()).Must(t)
	Equal(t, "a slice's bytes", all.Resource.Res.Linear().SizeInBytes, 20)
	Equal(t, "its view", all.View, cu.CUDA_RESOURCE_VIEW_DESC{})

	resource := Try(Try(texture.NewSurface(a)).Must(t).Descriptor()).Must(t)
	Equal(t, "the surface's array", resource.Res.Array().HArray, a.Raw())
}

func TestRequirementsOfUnmappedArrays(t *testing.T) {
	ctx := devicetest.GPU(t)
	for _, levels := range []int{0, 11} {
		l := layout{Width: 1024, Height: 1024, Levels: levels}
		size, alignment, err := texture.MemoryRequirements[float32](ctx, l)
		OK(t, err)
		if size < 4<<20+levels<<16 || size > 8<<20 || alignment < 512 || alignment&(alignment-1) != 0 {
			t.Errorf("%+v needs %d bytes aligned to %d", l, size, alignment)
		}
		sparse := Try(texture.SparseProperties[float32](ctx, l)).Must(t)
		Equal(t, "a tile of 64 KiB", sparse.Tile, gpu.Dim{X: 128, Y: 128, Z: 1})
		if levels > 0 && (sparse.TailLevel != 4 || sparse.TailBytes == 0) {
			t.Errorf("got %+v, want a tail from the first level that is smaller than a tile", sparse)
		}
	}
}

func TestForeignArraysAreAdopted(t *testing.T) {
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	for l := range lastLevels {
		t.Run(fmt.Sprintf("%+v", l), func(t *testing.T) {
			theirs, released := filled(t, s, l, numbered), make(chan struct{})
			OK(t, s.Sync())
			release := func() error {
				close(released)
				return theirs.Close()
			}
			Says(t, Try(texture.AdoptArray[int32](ctx, theirs.Raw(), release)).Err, "are not int32")
			var ours texture.Array[float32]
			if l.Levels > 0 {
				ours = Try(texture.AdoptMipmappedArray[float32](ctx, theirs.RawMipmapped(), release)).Must(t)
			} else {
				ours = Try(texture.AdoptArray[float32](ctx, theirs.Raw(), release)).Must(t)
			}
			Equal(t, "layout", ours.Layout(), l)
			Same(t, "elements", contents(t, s, ours), contents(t, s, theirs))
			tex := Try(texture.OfArray[float32](ours, sampler{Normalized: true})).Must(t)
			OK(t, ours.Close())
			select {
			case <-released:
				t.Fatal("the array was released under a texture")
			default:
			}
			OK(t, tex.Close())
			<-released
		})
	}
}

func TestLentArraysAreOrdered(t *testing.T) {
	ctx := devicetest.GPU(t)
	s, other := ctx.Stream(), Try(ctx.NewStream()).Must(t)
	p := newPixel(t, s)
	OK(t, launchSlowSet(other, one, p.surface, 0, 6, delay))
	OK(t, p.array.Lend(s, func(raw cu.CUstream) error {
		return cu.Memcpy2DAsync(&cu.CUDA_MEMCPY2D{
			SrcMemoryType: cu.CU_MEMORYTYPE_ARRAY, SrcArray: p.array.Raw(),
			DstMemoryType: cu.CU_MEMORYTYPE_DEVICE, DstDevice: p.out.Raw(), DstPitch: 4, WidthInBytes: 4, Height: 1,
		}, raw)
	}))
	Equal(t, "the element", Try(p.out.At(s, 0)).Must(t), 6)
}

func TestCUDAKernelsTakeTheObjects(t *testing.T) {
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	module := Try(ctx.Compile(nvrtc.Source{Name: "add.cu", Text: `
		extern "C" __global__ void add(cudaSurfaceObject_t out, cudaTextureObject_t in, const float* rows, long long stride) {
			surf2Dwrite(tex2D<float>(in, 0, 0) + rows[stride], out, 0, 0);
		}`})).Must(t)
	in, out, rows := newPixel(t, s), newPixel(t, s), Try(pitched.Alloc[float32](s, 1, 2)).Must(t)
	add := Try(module.Function("add")).Must(t)
	stride, _ := rows.Strides()
	OK(t, rows.CopyFrom(s, []float32{10, 20}))
	OK(t, launchSlowSet(Try(ctx.NewStream()).Must(t), one, in.surface, 0, 3, delay))
	OK(t, add.Launch(s, one, out.surface, in.texture, rows, stride))
	Same(t, "the sum", contents(t, s, out.array), []float32{23})
}
