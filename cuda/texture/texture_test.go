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
	"github.com/weft-gpu/weft/sys/cu"
)

type (
	layout  = texture.Layout
	sampler = texture.Sampler
	modes   = [3]texture.AddressMode
)

var one = cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1})

func count(size gpu.Dim) int { return size.X * size.Y * size.Z }

// filled returns an array whose i'th element of each level is given.
func filled[E gpu.Texel](tb testing.TB, s *cuda.Stream, l layout, value func(level, i int) E) texture.Array[E] {
	tb.Helper()
	a := Try(texture.NewArray[E](s, l)).Must(tb)
	for level := range max(l.Levels, 1) {
		view := Try(a.Level(level)).Must(tb)
		elems := make([]E, count(view.Size()))
		for i := range elems {
			elems[i] = value(level, i)
		}
		OK(tb, view.CopyFrom(s, elems))
	}
	return a
}

func numbered(level, i int) float32 { return float32(1000*level + i) }

func trySamples[T gpu.Sample](tb testing.TB, s *cuda.Stream, tex texture.Texture[T], g geometry, probes ...probe) ([]T, error) {
	tb.Helper()
	out, got := Try(cuda.Alloc[T](s, len(probes))).Must(tb), make([]T, len(probes))
	if err := launchSample(s, cuda.Fill(), out, tex, g, Try(cuda.Upload(s, probes)).Must(tb)); err != nil {
		return nil, err
	}
	return got, out.Download(s, got)
}

func samples[T gpu.Sample](tb testing.TB, s *cuda.Stream, tex texture.Texture[T], g geometry, probes ...probe) []T {
	tb.Helper()
	return Try(trySamples(tb, s, tex, g, probes...)).Must(tb)
}

func TestSamplesHaveKnownValues(t *testing.T) {
	all := func(m texture.AddressMode) modes { return modes{m, m, m} }
	row, image := layout{Width: 4}, layout{Width: 4, Height: 2}
	mipmap := layout{Width: 8, Height: 8, Levels: 4}
	tests := []struct {
		name string
		g    geometry
		l    layout
		s    sampler
		want map[probe]float32
	}{
		{"nearest", plain1D, row, sampler{}, map[probe]float32{{X: -9}: 0, {X: 0.99}: 0, {X: 1}: 1, {X: 2.5}: 2, {X: 1e30}: 3}},
		{"linear", plain1D, row, sampler{Filter: texture.Linear},
			map[probe]float32{{X: 0}: 0, {X: 1}: 0.5, {X: 1.75}: 1.25, {X: 1.501}: 1, {X: 1.503}: 1 + 1.0/256, {X: 9}: 3}},
		{"border", plain1D, row, sampler{Filter: texture.Linear, Address: all(texture.Border), Border: [4]float32{8}},
			map[probe]float32{{X: -1}: 8, {X: 0}: 4, {X: 3.5}: 3, {X: 4}: 5.5, {X: 99}: 8}},
		{"wrap", plain1D, row, sampler{Filter: texture.Linear, Address: all(texture.Wrap), Normalized: true},
			map[probe]float32{{X: 0}: 1.5, {X: 1.375}: 1, {X: -0.375}: 2, {X: -7.125}: 3}},
		{"mirror", plain1D, row, sampler{Address: all(texture.Mirror), Normalized: true},
			map[probe]float32{{X: 0.3}: 1, {X: 1.1}: 3, {X: 1.9}: 0, {X: -0.6}: 2, {X: 2.3}: 1}},
		{"a mode for each axis", plain2D, image, sampler{Address: modes{texture.Wrap, texture.Border}, Normalized: true, Border: [4]float32{-1}},
			map[probe]float32{{X: 1.3, Y: 0.7}: 5, {X: 0.3, Y: 1.2}: -1}},
		{"2D", plain2D, image, sampler{Filter: texture.Linear}, map[probe]float32{{X: 2.5, Y: 1.5}: 6, {X: 1, Y: 1}: 2.5, {X: 9, Y: 0.75}: 4}},
		{"3D", plain3D, layout{Width: 4, Height: 2, Depth: 3}, sampler{Filter: texture.Linear},
			map[probe]float32{{X: 1.5, Y: 0.5, Z: 2.5}: 17, {X: 1, Y: 1, Z: 1}: 6.5}},
		{"1D layers", layered1D, layout{Width: 4, Layers: 3}, sampler{Filter: texture.Linear}, map[probe]float32{{X: 1, Index: 2}: 8.5, {X: 9}: 3}},
		{"2D layers", layered2D, layout{Width: 4, Height: 2, Layers: 3}, sampler{}, map[probe]float32{{X: 1, Y: 1, Index: 2}: 21}},
		{"cube", cube, layout{Width: 2, Height: 2, Cube: true}, sampler{}, map[probe]float32{
			{X: 2, Y: 1, Z: -1}: 1, {X: -2, Y: 1, Z: -1}: 4, {X: 1, Y: 2, Z: -1}: 9,
			{X: 1, Y: -2, Z: -1}: 15, {X: 1, Y: 1, Z: 2}: 17, {X: 1, Y: -1, Z: -2}: 22}},
		{"cubes", layeredCube, layout{Width: 2, Height: 2, Cube: true, Layers: 3}, sampler{}, map[probe]float32{{X: 1, Y: 1, Z: 2, Index: 2}: 65}},
		{"levels", plain2D, mipmap, sampler{Normalized: true},
			map[probe]float32{{X: 0.9}: 7, {X: 0.9, Level: 1.4}: 1003, {X: 0.9, Level: 1.6}: 2001, {Level: 9}: 3000, {Level: -1}: 0}},
		{"blended levels", plain2D, mipmap, sampler{Normalized: true, LevelFilter: texture.Linear}, map[probe]float32{{Level: 1.25}: 1250, {Level: 3}: 3000}},
		{"biased levels", plain2D, mipmap, sampler{Normalized: true, LevelBias: 2}, map[probe]float32{{}: 2000, {Level: -1}: 1000}},
		{"clamped levels", plain2D, mipmap, sampler{Normalized: true, MinLevel: 1, MaxLevel: 2}, map[probe]float32{{}: 1000, {Level: 3}: 2000}},
		{"a view of levels", plain2D, mipmap, sampler{Normalized: true, View: texture.View{FirstLevel: 1, Levels: 2}},
			map[probe]float32{{X: 0.9}: 1003, {Level: 5}: 2000}},
		{"a view of layers", layered1D, layout{Width: 4, Layers: 5}, sampler{View: texture.View{FirstLayer: 2, Layers: 2}},
			map[probe]float32{{X: 1}: 9, {Index: 1}: 12}},
		{"a view of cubes", layeredCube, layout{Width: 2, Height: 2, Cube: true, Layers: 3}, sampler{View: texture.View{FirstLayer: 1}},
			map[probe]float32{{X: 1, Y: 1, Z: 2}: 41, {X: 1, Y: 1, Z: 2, Index: 1}: 65}},
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, tt := range tests {
			t.Run(tt.name, func(t *testing.T) {
				tex := Try(texture.OfArray[float32](filled(t, s, tt.l, numbered), tt.s)).Must(t)
				for p, want := range tt.want {
					Equal(t, fmt.Sprintf("%+v", p), samples(t, s, tex, tt.g, p)[0], want)
				}
			})
		}
	})
}

// readAs returns one element as a texture gives it.
func readAs[T gpu.Sample, E gpu.Texel](t *testing.T, s *cuda.Stream, elem E, how sampler) T {
	t.Helper()
	a := filled(t, s, layout{Width: 1, Height: 1}, func(int, int) E { return elem })
	return samples(t, s, Try(texture.OfArray[T](a, how)).Must(t), plain2D, probe{X: 0.5, Y: 0.5})[0]
}

func TestTheSampleTypeDecidesHowElementsAreRead(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, half := ctx.Stream(), gpu.ToFloat16[float64]
		Equal(t, "uint8 scaled", readAs[[4]float32](t, s, [4]uint8{0, 51, 255, 102}, sampler{}), [4]float32{0, 0.2, 1, 0.4})
		Equal(t, "int8 scaled", readAs[[4]float32](t, s, [4]int8{-128, -127, 0, 127}, sampler{}), [4]float32{-1, -1, 0, 1})
		Equal(t, "uint16 scaled", readAs[float32](t, s, uint16(13107), sampler{}), 0.2)
		Equal(t, "int16 scaled", readAs[float32](t, s, int16(-32767), sampler{}), -1)
		Equal(t, "uint8", readAs[[2]uint32](t, s, [2]uint8{200, 3}, sampler{}), [2]uint32{200, 3})
		Equal(t, "uint32", readAs[[2]uint32](t, s, [2]uint32{1<<32 - 1, 3}, sampler{}), [2]uint32{1<<32 - 1, 3})
		Equal(t, "int16", readAs[int32](t, s, int16(-300), sampler{}), -300)
		Equal(t, "halves", readAs[[4]float32](t, s, [4]gpu.Float16{half(-1.5), half(0x1p-20), half(1e9), half(65504)}, sampler{}),
			[4]float32{-1.5, 0x1p-20, float32(math.Inf(1)), 65504})
		Equal(t, "another format", readAs[[2]uint32](t, s, float32(1), sampler{View: texture.View{Format: cu.CU_RES_VIEW_FORMAT_UINT_2X16}}), [2]uint32{0, 0x3f80})

		got := readAs[[4]float32](t, s, [4]uint8{255, 128, 5, 51}, sampler{SRGB: true})
		for i, want := range []float64{1, 0.21586, 0.00152, 0.2} {
			if math.Abs(float64(got[i])-want) > 1.0/512 {
				t.Errorf("sRGB channel %d: got %v, want %v", i, got[i], want)
			}
		}
	})
}

func TestTexturesOverSlicesAndPitchedMemory(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := Try(cuda.Alloc[int16](s, 1000)).Must(t)
		flat := Try(texture.OfSlice[int32](d.Slice(256, 1000))).Must(t)
		OK(t, d.Set(s, 999, -7))
		Same(t, "a slice", samples(t, s, flat, linear, probe{}, probe{Index: 743}), []int32{0, -7})

		p := Try(pitched.Alloc[float32](s, 40, 5)).Must(t)
		corner := Try(p.Region(gpu.Dim{Y: 2}, 3, 2)).Must(t)
		OK(t, pitched.Fill(s, p, 100))
		OK(t, corner.CopyFrom(s, []float32{1, 2, 3, 5, 6, 7}))
		tex := Try(texture.OfPitched[float32](corner, sampler{Filter: texture.Linear})).Must(t)
		Equal(t, "size", tex.Size(), gpu.Dim{X: 3, Y: 2, Z: 1})
		Same(t, "pitched memory", samples(t, s, tex, plain2D, probe{X: 1, Y: 1}, probe{X: 9, Y: 9}), []float32{3.5, 7})
	})
}

func TestMisusedTexturesPanicAndTheContextLives(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		layers := Try(texture.OfArray[float32](filled(t, s, layout{Width: 2, Height: 2, Layers: 3}, numbered), sampler{})).Must(t)
		flat := Try(texture.OfSlice[float32](Try(cuda.Alloc[float32](s, 5)).Must(t))).Must(t)
		for message, r := range map[string]func() ([]float32, error){
			"runtime error: index out of range [3] with length 3": func() ([]float32, error) { return trySamples(t, s, layers, layered2D, probe{Index: 3}) },
			"runtime error: index out of range [5] with length 5": func() ([]float32, error) { return trySamples(t, s, flat, linear, probe{Index: 5}) },
			"runtime error: index out of range [-1]":              func() ([]float32, error) { return trySamples(t, s, flat, linear, probe{Index: -1}) },
			"gpu: Sample2D needs a 2D texture":                    func() ([]float32, error) { return trySamples(t, s, layers, plain2D, probe{}) },
			"gpu: At needs a texture over a slice":                func() ([]float32, error) { return trySamples(t, s, layers, linear, probe{}) },
			"gpu: Sample3D needs a 3D texture":                    func() ([]float32, error) { return trySamples(t, s, texture.Texture[float32]{}, plain3D, probe{}) },
		} {
			Panics(t, Try(r()).Err, "kernels_test.go", message)
		}
		nan, inf := float32(math.NaN()), float32(math.Inf(1))
		Same(t, "wild coordinates", samples(t, s, layers, layered2D, probe{X: nan, Y: inf, Level: nan, Index: 2}, probe{X: inf, Y: -inf}), []float32{10, 1})
	})
}

func TestWhatOnlyAGPUSamples(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		// A BC1 block has two colours, here red and blue, and two bits for each pixel to choose.
		blocks := filled(t, s, layout{Width: 2, Height: 1}, func(_, i int) [2]uint32 { return [2]uint32{0x001f<<16 | 0xf800, uint32(i) << 2} })
		decoded, err1 := texture.OfArray[[4]float32](blocks, sampler{View: texture.View{Format: cu.CU_RES_VIEW_FORMAT_UNSIGNED_BC1}})
		faces := filled(t, s, layout{Width: 2, Height: 2, Cube: true}, func(_, i int) float32 { return float32(i / 4) })
		seamless, err2 := texture.OfArray[float32](faces, sampler{Filter: texture.Linear, Seamless: true})
		if ctx.Device().IsCPU() {
			Is(t, err1, errors.ErrUnsupported)
			Is(t, err2, errors.ErrUnsupported)
			return
		}
		OK(t, errors.Join(err1, err2))
		Equal(t, "size", decoded.Size(), gpu.Dim{X: 8, Y: 4, Z: 1})
		Same(t, "colours", samples(t, s, decoded, plain2D, probe{X: 1.5}, probe{X: 5.5}), [][4]float32{{1, 0, 0, 1}, {0, 0, 1, 1}})
		Same(t, "the edge of faces 0 and 4", samples(t, s, seamless, cube, probe{X: 1, Z: 1}), []float32{2})
	})
}

func TestBadTexturesAreRefusedByName(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		bytes := Try(texture.NewArray[uint8](s, layout{Width: 4, Layers: 2})).Must(t)
		ints := Try(texture.NewArray[int32](s, layout{Width: 4, Levels: 2})).Must(t)
		d := Try(cuda.AllocUninit[uint8](s, 1<<22)).Must(t)
		over := func(how sampler) error { return Try(texture.OfArray[float32](bytes, how)).Err }
		overRows := func(size ...int) error {
			p := Try(pitched.Of(d.Slice(0, size[0]*size[1]*size[2]), size...)).Must(t)
			return Try(texture.OfPitched[float32](Try(p.Region(gpu.Dim{}, min(size[0], 1<<21-1), size[1], size[2])).Must(t), sampler{})).Err
		}
		far := Try(Try(pitched.Of(d, 1<<21, 2)).Must(t).Region(gpu.Dim{}, 4, 2)).Must(t)
		for text, err := range map[string]error{
			"uint8 can't be sampled as [2]float32":               Try(texture.OfArray[[2]float32](bytes, sampler{})).Err,
			"uint8 can't be sampled as int32":                    Try(texture.OfArray[int32](bytes, sampler{})).Err,
			"int32 can't be sampled as float32":                  Try(texture.OfArray[float32](ints, sampler{})).Err,
			"need samples that are floats, not uint32":           Try(texture.OfArray[uint32](bytes, sampler{Filter: texture.Linear})).Err,
			"a mipmapped array needs Sampler.Normalized":         Try(texture.OfArray[int32](ints, sampler{})).Err,
			"the zero Array":                                     Try(texture.OfArray[int32](texture.Array[int8]{}, sampler{})).Err,
			"mirroring Y needs Sampler.Normalized":               over(sampler{Address: modes{1: texture.Mirror}}),
			"address mode 9 is unknown":                          over(sampler{Address: modes{9}}),
			"filter 2 is unknown":                                over(sampler{LevelFilter: 2}),
			"the border's 2 is outside":                          over(sampler{Border: [4]float32{2}}),
			"anisotropy 17":                                      over(sampler{Anisotropy: 17}),
			"levels 2 to 1":                                      over(sampler{MinLevel: 2, MaxLevel: 1}),
			"level bias NaN":                                     over(sampler{LevelBias: float32(math.NaN())}),
			"SRGB is for":                                        over(sampler{SRGB: true}),
			"Seamless is for cubemaps":                           over(sampler{Seamless: true}),
			"2 layers from 1 does not fit the array's 2":         over(sampler{View: texture.View{FirstLayer: 1, Layers: 2}}),
			"levels from 1 does not fit the array's 1":           over(sampler{View: texture.View{FirstLevel: 1}}),
			"float32, of 4 bytes, and the array's elements":      over(sampler{View: texture.View{Format: cu.CU_RES_VIEW_FORMAT_FLOAT_1X32}}),
			"needs an array of [4]uint32, not uint8":             over(sampler{View: texture.View{Format: cu.CU_RES_VIEW_FORMAT_UNSIGNED_BC7}}),
			"the slice is empty":                                 Try(texture.OfSlice[float32](d.Slice(0, 0))).Err,
			"starts 3 bytes past a multiple of":                  Try(texture.OfSlice[float32](d.Slice(3, 9))).Err,
			"rows are 33 bytes apart, which is not a multiple":   overRows(33, 2, 1),
			"the width 262144 exceeds the device's limit":        overRows(1<<18, 1, 1),
			"the height 131072 exceeds the device's limit":       overRows(32, 1<<17, 1),
			"a depth of 1, not 2":                                overRows(32, 2, 2),
			"rows are 2097152 bytes apart, and the device's lim": Try(texture.OfPitched[float32](far, sampler{})).Err,
		} {
			Says(t, err, text)
		}
	})
}

func TestALaunchThatWritesWhatItSamplesIsRefused(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		image := Try(pitched.Alloc[float32](s, 128, 8)).Must(t)
		top, bottom := Try(image.Region(gpu.Dim{}, 128, 4)).Must(t), Try(image.Region(gpu.Dim{Y: 4}, 128, 4)).Must(t)
		in := Try(texture.OfPitched[float32](top, sampler{})).Must(t)
		for _, out := range []pitched.Slice[float32]{image, top} {
			Says(t, launchShrink(s, one, out, in), "argument in: the texture is of memory that the kernel writes as out")
		}
		OK(t, launchShrink(s, one, bottom, in))
	})
}
