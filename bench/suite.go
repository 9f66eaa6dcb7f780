package main

import (
	"cmp"
	"math/rand/v2"

	"github.com/weft-gpu/weft/bench/internal/suite"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// The suite's ten kernels, with the data and launch shapes of suite/ref.cu. The
// two sides have the very same data, so each is the other's check.

func (s sizes) size(full, small int) int {
	if s.small {
		return small
	}
	return full
}

func below(seed uint32, i, n int) int { return int(suite.Mix(seed, uint32(i)) % uint32(n)) }
func unit(seed uint32, i int) float32 { return float32(suite.Mix(seed, uint32(i))>>8) / (1 << 24) }

func zeros[T any](f *fixture, n int) cuda.Slice[T] {
	dev, err := cuda.Alloc[T](f.s, n)
	f.slices, f.err = append(f.slices, dev), cmp.Or(f.err, err)
	return dev
}

func build[T any](f *fixture, n int, value func(i int) T) cuda.Slice[T] {
	return generate(f, n, func(_ *rand.Rand, i int) T { return value(i) }).dev
}

func between(f *fixture, n int, seed uint32, lo, hi float32) cuda.Slice[float32] {
	return build(f, n, func(i int) float32 { return lo + float32((hi-lo)*unit(seed, i)) })
}

func ints[T int32 | uint32 | byte](f *fixture, n int, seed uint32, lo, hi int) cuda.Slice[T] {
	return build(f, n, func(i int) T { return T(lo + below(seed, i, hi-lo)) })
}

func srad(f *fixture) trial {
	n := f.size(4096, 64)
	before := build(f, n, func(i int) int32 { return int32(max(i-1, 0)) })
	after := build(f, n, func(i int) int32 { return int32(min(i+1, n-1)) })
	coef, dn, ds, dw, de := zeros[float32](f, n*n), zeros[float32](f, n*n), zeros[float32](f, n*n), zeros[float32](f, n*n), zeros[float32](f, n*n)
	image := between(f, n*n, 1, 1, 2.7)
	return trial{launch: func() error {
		return suite.LaunchSRAD(f.s, cuda.Threads(n*n), coef, dn, ds, dw, de, image, before, after, before, after, n, 0.08)
	}, checksum: approximate[float32](f, coef)}
}

func stencil3D(f *fixture) trial {
	n, nz := f.size(512, 32), f.size(128, 8)
	out, in := zeros[float32](f, n*n*nz), between(f, n*n*nz, 1, 0, 1)
	return trial{launch: func() error {
		return suite.LaunchStencil3D(f.s, cuda.Threads(n, n), out, in, n, n, nz, 0.2, 0.3)
	}, checksum: approximate[float32](f, out)}
}

func lennardJones(f *fixture) trial {
	n, count := f.size(1<<20, 1<<16), f.size(64, 4)
	position := build(f, n, func(i int) suite.Atom {
		return suite.Atom{X: float32(i%128) + unit(1, i)/4, Y: float32(i/128%128) + unit(2, i)/4, Z: float32(i/16384) + unit(3, i)/4}
	})
	neighbours := build(f, count*n, func(k int) int32 {
		i, j := k%n, k/n
		step := j%4 - 2 + below(4, k, 2) + 128*(j/4%4-2) + 16384*(j/16-2)
		if step == 0 {
			step = 3
		}
		return int32((i + step + n) % n)
	})
	force := zeros[suite.Atom](f, n)
	return trial{launch: func() error {
		return suite.LaunchLJ(f.s, cuda.Threads(n), force, position, neighbours, count, 9, 1.5, 2)
	}, checksum: approximate[float32](f, force)}
}

func needlemanWunsch(f *fixture) trial {
	tiles, batch := f.size(16, 3), f.size(1024, 2)
	n := 16*tiles + 1
	table := build(f, batch*n*n, func(i int) int32 { return int32(-10 * (i%n + i/n%n)) })
	similarity := ints[int32](f, batch*n*n, 1, -4, 8)
	return trial{launch: func() error {
		for d := range 2*tiles - 1 {
			first := max(0, d-tiles+1)
			shape := cuda.Blocks(gpu.Dim{X: min(d, tiles-1) - first + 1, Y: batch}, gpu.Dim{X: 16})
			if err := suite.LaunchNW(f.s, shape, table, similarity, n, d, first, 10); err != nil {
				return err
			}
		}
		return nil
	}, checksum: exact(f, table)}
}

func smithWaterman(f *fixture) trial {
	n := f.size(1<<18, 256)
	start := build(f, n+1, func(i int) int32 { return int32(48*i + below(1, i, 8)) })
	text, query := ints[byte](f, 48*n+8, 2, 0, suite.Alphabet), ints[byte](f, 100, 3, 0, suite.Alphabet)
	scores, matrix := zeros[int32](f, n), ints[int32](f, suite.Alphabet*suite.Alphabet, 4, -6, 5)
	return trial{launch: func() error {
		return suite.LaunchSmithWaterman(f.s, cuda.Threads(n), scores, start, text, query, matrix, 10, 2)
	}, checksum: exact(f, scores)}
}

func syr2k(f *fixture) trial {
	n, m := f.size(1024, 32), f.size(1000, 20)
	c, a, b := between(f, n*n, 1, 0, 1), between(f, n*m, 2, 0, 1), between(f, n*m, 3, 0, 1)
	return trial{launch: func() error {
		return suite.LaunchSyr2k(f.s, cuda.Threads(n, n), c, a, b, n, m, 1.5, 0.5)
	}, checksum: approximate[float32](f, c)}
}

func layerNorm(f *fixture) trial {
	rows, c := f.size(1<<16, 16), 768
	out, in, weight, bias := zeros[float32](f, rows*c), between(f, rows*c, 1, -1, 1), between(f, c, 2, 0, 1), between(f, c, 3, 0, 1)
	return trial{launch: func() error {
		return suite.LaunchLayerNorm(f.s, cuda.Threads(32*rows), out, in, weight, bias, rows, c)
	}, checksum: approximate[float32](f, out)}
}

func xsLookup(f *fixture) trial {
	n, kinds, points, most := f.size(1<<20, 512), 68, f.size(11303, 100), 34
	grids := build(f, kinds*points, func(i int) suite.GridPoint {
		p := suite.GridPoint{Energy: (float64(i%points) + float64(unit(1, i))/2 - 0.5) / float64(points-2)}
		for k := range p.XS {
			p.XS[k] = float64(unit(2, 5*i+k))
		}
		return p
	})
	energy := build(f, n, func(i int) float64 { return float64(unit(3, i)) })
	density := build(f, 12*most, func(i int) float64 { return float64(unit(4, i)) })
	material, counts, nuclides := ints[int32](f, n, 5, 0, 12), ints[int32](f, 12, 6, 4, most+1), ints[int32](f, 12*most, 7, 0, kinds)
	out := zeros[float64](f, n)
	return trial{launch: func() error {
		return suite.LaunchXSLookup(f.s, cuda.Threads(n), out, energy, material, counts, nuclides, density, grids, points, most)
	}, checksum: approximate[float64](f, out)}
}

func hashProbe(f *fixture) trial {
	n, slots := f.size(1<<24, 1<<10), f.size(2000003, 1009)
	host := make([]suite.Slot, slots)
	for key := uint32(1); key <= uint32(slots/2); key++ {
		at := int(suite.Mix(0, key)) % slots
		for host[at].Key != 0 {
			at = (at + 1) % slots
		}
		host[at] = suite.Slot{Key: key, Value: suite.Mix(1, key)}
	}
	values, keys, table := zeros[uint32](f, n), ints[uint32](f, n, 2, 1, slots), upload(f, host).dev
	return trial{launch: func() error {
		return suite.LaunchHashProbe(f.s, cuda.Threads(n), values, keys, table)
	}, checksum: exact(f, values)}
}

func sha256(f *fixture) trial {
	n, bytes := f.size(1<<19, 128), 128
	digests, text := zeros[[8]uint32](f, n), ints[byte](f, n*bytes, 1, 0, 256)
	return trial{launch: func() error {
		return suite.LaunchSHA256(f.s, cuda.Threads(n), digests, text, bytes)
	}, checksum: exact(f, digests)}
}
