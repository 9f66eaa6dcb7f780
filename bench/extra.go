package main

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/weft-gpu/weft/bench/internal/extra"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// The extra ten, with the data and launch shapes of suite/extra.cu.

func hotspot(f *fixture) trial {
	const steps, rate, ambient = 2, 0.125, 80
	n := f.size(4096, 29)
	out, temp, power := zeros[float32](f, n*n), between(f, n*n, 1, 320, 340), between(f, n*n, 2, 0, 1)
	tiles := (n-1)/(16-2*steps) + 1
	shape := cuda.Blocks(gpu.Dim{X: tiles, Y: tiles}, gpu.Dim{X: 16, Y: 16})
	return trial{launch: func() error {
		return extra.LaunchHotspot(f.s, shape, out, temp, power, n, steps, rate, ambient)
	}, checksum: approximate[float32](f, out), check: func() error {
		got, want, power := onHost(f, out), onHost(f, temp), onHost(f, power)
		for range steps {
			old := slices.Clone(want)
			at := func(x, y int) float32 { return old[max(0, min(y, n-1))*n+max(0, min(x, n-1))] }
			for i, v := range old {
				x, y := i%n, i/n
				want[i] += rate * (power[i] + at(x-1, y) + at(x+1, y) + at(x, y-1) + at(x, y+1) - 4*v + (ambient-v)/2)
			}
		}
		return every(n*n, func(i int) error { return near(got[i], float64(want[i]), 1e-6) })
	}}
}

func ninePoint(f *fixture) trial {
	n, strip := f.size(8192, 256), 32
	out, in := zeros[float32](f, n*n), between(f, (n+2)*(n+2), 1, 0, 1)
	shape := cuda.Blocks(gpu.Dim{X: n / 256, Y: n / strip}, gpu.Dim{X: 256})
	return trial{launch: func() error {
		return extra.LaunchNinePoint(f.s, shape, out, in, n, strip, 0.25, 0.15, 0.05)
	}, checksum: approximate[float32](f, out), check: func() error {
		got, in := onHost(f, out), onHost(f, in)
		return every(n*n, func(i int) error {
			var want float64
			for k, weight := range [9]float64{0.05, 0.15, 0.05, 0.15, 0.25, 0.15, 0.05, 0.15, 0.05} {
				want += weight * float64(in[(i/n+k/3)*(n+2)+i%n+k%3])
			}
			return near(got[i], want, 1e-6)
		})
	}}
}

func biasGrad(f *fixture) trial {
	rows, cols := f.size(8192, 37), f.size(9216, 70)
	dbias, dout := zeros[float32](f, cols), between(f, rows*cols, 1, -1, 1)
	return trial{launch: func() error {
		return extra.LaunchBiasGrad(f.s, cuda.Threads(cols, 16), dbias, dout, rows)
	}, checksum: approximate[float32](f, dbias), check: func() error {
		got, want := onHost(f, dbias), make([]float64, cols)
		for i, v := range onHost(f, dout) {
			want[i%cols] += float64(v)
		}
		return every(cols, func(j int) error { return near(got[j], want[j], 1e-5) })
	}}
}

func standardize(f *fixture) trial {
	rows, cols := f.size(500, 21), f.size(100000, 150)
	out, data := zeros[float32](f, rows*cols), between(f, rows*cols, 1, 0, 1)
	return trial{launch: func() error {
		return extra.LaunchStandardize(f.s, cuda.Threads(cols), out, data, rows, cols)
	}, checksum: approximate[float32](f, out), check: func() error {
		got, data := onHost(f, out), onHost(f, data)
		means, squares := make([]float64, cols), make([]float64, cols)
		for i, v := range data {
			means[i%cols] += float64(v) / float64(rows)
			squares[i%cols] += float64(v) * float64(v) / float64(rows)
		}
		return every(rows*cols, func(i int) error {
			mean := means[i%cols]
			return near(got[i], (float64(data[i])-mean)/math.Sqrt(squares[i%cols]-mean*mean), 1e-5)
		})
	}}
}

func permute(f *fixture) trial {
	batch, tokens, heads, size := f.size(24, 2), f.size(1024, 7), f.size(12, 3), f.size(64, 10)
	n := batch * tokens * heads * size
	out, in := zeros[float32](f, 3*n), between(f, 3*n, 1, -1, 1)
	return trial{launch: func() error {
		return extra.LaunchPermute(f.s, cuda.Threads(n), out.Slice(0, n), out.Slice(n, 2*n), out.Slice(2*n, 3*n), in, tokens, heads, size)
	}, checksum: exact(f, out), check: func() error {
		got, in := onHost(f, out), onHost(f, in)
		return every(3*n, func(i int) error {
			row := i / size
			h, part, token, b := row%heads, row/heads%3, row/heads/3%tokens, row/heads/3/tokens
			return equal(got[part*n+((b*heads+h)*tokens+token)*size+i%size], in[i])
		})
	}}
}

func resize(f *fixture) trial {
	images, w, h, outW, outH := f.size(16, 2), f.size(1280, 13), f.size(720, 9), f.size(1920, 22), f.size(1080, 15)
	n := images * outW * outH
	out, in := zeros[byte](f, n), ints[byte](f, images*w*h, 1, 0, 256)
	return trial{launch: func() error {
		return extra.LaunchResize(f.s, cuda.Threads(n), out, in, w, h, outW, outH)
	}, checksum: exact(f, out), check: func() error {
		got, in := onHost(f, out), onHost(f, in)
		return every(n, func(i int) error {
			x, y := float64(i%outW*w*256/outW)/256, float64(i/outW%outH*h*256/outH)/256
			var want float64
			for k := range 4 {
				px, py := int(x)+k%2, int(y)+k/2
				weight := (1 - math.Abs(x-float64(px))) * (1 - math.Abs(y-float64(py)))
				want += weight * float64(in[(i/outW/outH*h+min(py, h-1))*w+min(px, w-1)])
			}
			return equal(got[i], byte(want))
		})
	}}
}

func bTree(f *fixture) trial {
	const fill = 12
	n, height := f.size(1<<22, 700), f.size(6, 3)
	// The pages lie level by level, and record r has the key 2r.
	var host []extra.Page
	count := int(math.Pow(fill, float64(height)))
	for span := count / fill; span > 0; span /= fill {
		for first := 0; first < count; first += span * fill {
			page := extra.Page{Count: fill}
			for k := range fill {
				page.Keys[k], page.Links[k] = int32(2*(first+k*span)), int32(len(host)*fill+1+k)
				if span == 1 {
					page.Links[k] = int32(first + k)
				}
			}
			host = append(host, page)
		}
	}
	found, keys, pages, records := zeros[int32](f, n), ints[int32](f, n, 1, 0, 2*count), upload(f, host).dev, ints[int32](f, count, 2, 1, 1<<30)
	return trial{launch: func() error {
		return extra.LaunchBTree(f.s, cuda.Threads(n), found, keys, pages, records, height)
	}, checksum: exact(f, found), check: func() error {
		got, keys, records := onHost(f, found), onHost(f, keys), onHost(f, records)
		return every(n, func(i int) error {
			if keys[i]%2 != 0 {
				return equal(got[i], -1)
			}
			return equal(got[i], records[keys[i]/2])
		})
	}}
}

func bvh(f *fixture) trial {
	n, side := f.size(1<<20, 200), f.size(512, 8)
	square := func(x, y, size int) extra.Box {
		return extra.Box{MinX: float32(x), MinY: float32(y), MaxX: float32(x + size), MaxY: float32(y + size)}
	}
	// There is a leaf in each cell of a grid, in Morton order, under a complete binary tree.
	leaves := side * side
	host := make([]extra.Volume, 2*leaves-1)
	for i := range leaves {
		var x, y int
		for b := range bits.Len(uint(side)) {
			x, y = x|i>>(2*b)&1<<b, y|i>>(2*b+1)&1<<b
		}
		host[leaves-1+i] = extra.Volume{Box: square(16*x+below(1, i, 16), 16*y+below(2, i, 16), 8), Left: -1, Right: -1}
	}
	for i := leaves - 2; i >= 0; i-- {
		a, b := host[2*i+1].Box, host[2*i+2].Box
		box := extra.Box{MinX: min(a.MinX, b.MinX), MinY: min(a.MinY, b.MinY), MaxX: max(a.MaxX, b.MaxX), MaxY: max(a.MaxY, b.MaxY)}
		host[i] = extra.Volume{Box: box, Left: int32(2*i + 1), Right: int32(2*i + 2)}
	}
	queries := build(f, n, func(i int) extra.Box { return square(below(3, i, 16*side), below(4, i, 16*side), 32) })
	hits, nodes := zeros[int32](f, n), upload(f, host).dev
	return trial{launch: func() error {
		return extra.LaunchBVH(f.s, cuda.Threads(n), hits, queries, nodes)
	}, checksum: exact(f, hits), check: func() error {
		got, queries := onHost(f, hits), onHost(f, queries)
		return every(n, func(i int) error {
			var want int32
			for _, leaf := range host[leaves-1:] {
				if a, b := queries[i], leaf.Box; max(a.MinX, b.MinX) <= min(a.MaxX, b.MaxX) && max(a.MinY, b.MinY) <= min(a.MaxY, b.MaxY) {
					want++
				}
			}
			return equal(got[i], want)
		})
	}}
}

func mriQ(f *fixture) trial {
	n, count := f.size(1<<18, 300), f.size(1024, 9)
	q, x, y, z := zeros[[2]float32](f, n), between(f, n, 1, -1, 1), between(f, n, 2, -1, 1), between(f, n, 3, -1, 1)
	samples := build(f, count, func(i int) extra.Sample {
		return extra.Sample{X: unit(4, i), Y: unit(5, i), Z: unit(6, i), Phi: unit(7, i)}
	})
	return trial{launch: func() error {
		return extra.LaunchMRIQ(f.s, cuda.Threads(n), q, x, y, z, samples)
	}, checksum: approximate[float32](f, q), check: func() error {
		got, x, y, z, samples := onHost(f, q), onHost(f, x), onHost(f, y), onHost(f, z), onHost(f, samples)
		return every(n, func(i int) error {
			var re, im float64
			for _, s := range samples {
				phase := 2 * math.Pi * float64(s.X*x[i]+s.Y*y[i]+s.Z*z[i])
				re, im = re+float64(s.Phi)*math.Cos(phase), im+float64(s.Phi)*math.Sin(phase)
			}
			return cmp.Or(near(got[i][0], re, 2e-5), near(got[i][1], im, 2e-5))
		})
	}}
}

func tpacf(f *fixture) trial {
	n, m, count := f.size(1<<18, 300), f.size(512, 11), 40
	// Coordinates in 256ths make each dot product exact, fused or not.
	stars := func(n int, seed uint32) cuda.Slice[extra.Star] {
		coordinate := func(i int) float32 { return float32(below(seed, i, 513)-256) / 256 }
		return build(f, n, func(i int) extra.Star {
			return extra.Star{X: coordinate(3 * i), Y: coordinate(3*i + 1), Z: coordinate(3*i + 2)}
		})
	}
	bins, a, b := zeros[uint32](f, count), stars(n, 1), stars(m, 2)
	edges := build(f, count, func(k int) float32 { return float32(k-count/2) / 16 })
	return trial{launch: func() error {
		return extra.LaunchTPACF(f.s, cuda.Threads(n), bins, a, b, edges)
	}, checksum: exact(f, bins), check: func() error {
		want, b := make([]uint32, count), onHost(f, b)
		for _, p := range onHost(f, a) {
			for _, q := range b {
				k := int(math.Floor(16*float64(p.X*q.X+p.Y*q.Y+p.Z*q.Z))) + count/2
				want[max(0, min(k, count-1))]++
			}
		}
		return matches(onHost(f, bins), want)
	}}
}
