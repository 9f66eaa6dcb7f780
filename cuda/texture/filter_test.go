package texture_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/texture"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func randomProbes(rng *rand.Rand, l layout, how sampler) []probe {
	along := func(size int) float32 {
		x := rng.Float32()*3 - 1
		if l.Cube {
			return x - 0.5
		}
		if how.Filter == texture.Nearest { // rounding may go either way at an element's edge
			x = (float32(math.Floor(float64(x)*float64(size))) + 0.1 + 0.8*rng.Float32()) / float32(size)
		}
		if how.Normalized {
			return x
		}
		return x * float32(size)
	}
	probes := make([]probe, 2000)
	for i := range probes {
		probes[i] = probe{along(l.Width), along(max(l.Height, 1)), along(max(l.Depth, 1)), rng.Float32() * float32(l.Levels), rng.IntN(max(l.Layers, 1))}
	}
	return probes
}

// ideal filters with exact weights. Sizes past the texture's dimensions are left out.
func ideal(how sampler, size []int, at []float32, elem func(i int) float64) float64 {
	if len(size) == 0 {
		return elem(0)
	}
	axis := len(size) - 1
	n, x, stride := size[axis], float64(at[axis]), 1
	for _, inner := range size[:axis] {
		stride *= inner
	}
	if how.Normalized {
		x *= float64(n)
	}
	slab := func(i int) float64 {
		switch period := (i%(2*n) + 2*n) % (2 * n); how.Address[axis] {
		case texture.Clamp:
			i = min(max(i, 0), n-1)
		case texture.Wrap:
			i = period % n
		case texture.Mirror:
			i = min(period, 2*n-1-period)
		case texture.Border:
			if i < 0 || i >= n {
				return float64(how.Border[0])
			}
		}
		return ideal(how, size[:axis], at, func(j int) float64 { return elem(i*stride + j) })
	}
	if how.Filter == texture.Nearest {
		return slab(int(math.Floor(x)))
	}
	i := math.Floor(x - 0.5)
	return (i+1.5-x)*slab(int(i)) + (x-0.5-i)*slab(int(i)+1)
}

// samplers returns each combination of filter, address mode and coordinates.
func samplers() (all []sampler) {
	for _, filter := range []texture.Filter{texture.Nearest, texture.Linear} {
		for _, m := range []texture.AddressMode{texture.Clamp, texture.Border, texture.Wrap, texture.Mirror} {
			how := sampler{Filter: filter, Address: modes{m, m, m}, Border: [4]float32{0.2, 0.4, 0.6, 1}, Normalized: true}
			if all = append(all, how); m == texture.Clamp || m == texture.Border {
				how.Normalized = false
				all = append(all, how)
			}
		}
	}
	return all
}

// noise gives the same bytes each time it is asked.
func noise(level, i int) uint8 { return uint8(rand.NewPCG(uint64(level), uint64(i)).Uint64()) }

func noisyFloat(level, i int) float32 { return float32(noise(level, i)) / 255 }

// Each axis has a weight of 8 bits, between elements that differ by at most 1.
const weightError = 1.0 / 256

func TestFilteringIsWithinTheWeightsOfExact(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, rng := ctx.Stream(), rand.New(rand.NewPCG(1, 2))
		for i, l := range []layout{{Width: 37}, {Width: 19, Height: 6}, {Width: 9, Height: 5, Depth: 7}} {
			a, size := filled(t, s, l, noisyFloat), []int{l.Width, l.Height, l.Depth}[:i+1]
			for _, how := range samplers() {
				probes := randomProbes(rng, l, how)
				for j, got := range samples(t, s, Try(texture.OfArray[float32](a, how)).Must(t), plain1D+geometry(i), probes...) {
					p := probes[j]
					want := ideal(how, size, []float32{p.X, p.Y, p.Z}, func(i int) float64 { return float64(noisyFloat(0, i)) })
					if !(math.Abs(float64(got)-want) <= float64(len(size)*int(how.Filter))*weightError) {
						t.Errorf("%v with %+v at %+v: got %v, want %v", size, how, p, got, want)
						break
					}
				}
			}
		}
	})
}

func TestTheDevicesFilterAlike(t *testing.T) {
	streams := []*cuda.Stream{devicetest.GPU(t).Stream(), devicetest.Open(t, cuda.CPU()).Stream()}
	colour := func(level, i int) [4]uint8 {
		return [4]uint8{noise(level, 4*i), noise(level, 4*i+1), noise(level, 4*i+2), noise(level, 4*i+3)}
	}
	for _, tt := range []struct {
		g    geometry
		axes int
		l    layout
	}{
		{plain1D, 1, layout{Width: 37}},
		{plain2D, 2, layout{Width: 19, Height: 6}},
		{plain3D, 3, layout{Width: 9, Height: 5, Depth: 7}},
		{layered1D, 1, layout{Width: 37, Layers: 3}},
		{layered2D, 2, layout{Width: 19, Height: 6, Layers: 3}},
		{cube, 2, layout{Width: 7, Height: 7, Cube: true}},
		{layeredCube, 2, layout{Width: 7, Height: 7, Cube: true, Layers: 2}},
		{plain2D, 3, layout{Width: 19, Height: 6, Levels: 5}},
		{plain3D, 4, layout{Width: 16, Height: 5, Depth: 7, Levels: 3}},
	} {
		t.Run(fmt.Sprintf("%+v", tt.l), func(t *testing.T) {
			rng, worst := rand.New(rand.NewPCG(3, 4)), 0.0
			for _, how := range samplers() {
				if how.LevelFilter = how.Filter; (tt.l.Cube || tt.l.Levels > 0) && (!how.Normalized || how.Filter == texture.Nearest) {
					continue
				}
				probes := randomProbes(rng, tt.l, how)
				var got [2][][4]float32
				for i, s := range streams {
					got[i] = samples(t, s, Try(texture.OfArray[[4]float32](filled(t, s, tt.l, colour), how)).Must(t), tt.g, probes...)
				}
				for i := range 4 * len(probes) {
					apart := math.Abs(float64(got[0][i/4][i%4] - got[1][i/4][i%4]))
					if worst = max(worst, apart); !(apart <= float64(tt.axes*int(how.Filter))*weightError+1e-7) {
						t.Errorf("%+v at %+v: the GPU has %v, and the CPU %v", how, probes[i/4], got[0][i/4], got[1][i/4])
						break
					}
				}
			}
			t.Logf("at most %.2f/256 apart", 256*worst)
		})
	}
}
