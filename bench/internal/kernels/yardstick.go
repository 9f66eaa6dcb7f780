// Package kernels holds the Go kernels that the benchmark times against their
// CUDA C++ twins in ../yardstick and ../more. They are written as anyone would
// write them: int indices, bounds checks on, nothing unrolled by hand.
package kernels

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

//go:generate go tool weft gen

// Empty does nothing, so that launching it shows the cost of a launch.
//
//weft:kernel
func Empty(t gpu.Thread, x []float32, a float32, n int) {}

// Triad sets a to b + s*c.
//
//weft:kernel block=256
func Triad(t gpu.Thread, a, b, c []float32, s float32) {
	if i := t.Global().X; i < len(a) {
		a[i] = b[i] + s*c[i]
	}
}

// Reduce adds the elements of x to sum[0].
//
//weft:kernel block=256
func Reduce(t gpu.Thread, sum, x []float32) {
	stride := t.GridSize().X * t.BlockSize().X
	var v float32
	for i := t.Global().X; i < len(x); i += stride {
		v += x[i]
	}
	addBlockSum(t, sum, v)
}

// addBlockSum adds the v of each of the block's threads to sum[0].
func addBlockSum(t gpu.Thread, sum []float32, v float32) {
	part := gpu.Shared[[32]float32](t)
	id := t.Local().X
	v = warpSum(t, v)
	if id%32 == 0 {
		part[id/32] = v
	}
	t.Sync()
	if id < 32 {
		v = 0
		if id < t.BlockSize().X/32 {
			v = part[id]
		}
		v = warpSum(t, v)
		if id == 0 {
			gpu.AtomicAdd(&sum[0], v)
		}
	}
}

// warpSum returns, in the warp's first lane, the sum of every lane's v.
func warpSum(t gpu.Thread, v float32) float32 {
	for d := 16; d > 0; d /= 2 {
		v += gpu.ShuffleDown(t.Warp(), v, d)
	}
	return v
}

// Transpose transposes an n×n matrix, a 32×32 tile to a block. n is a multiple of 32.
//
//weft:kernel block=32x8
func Transpose(t gpu.Thread, out, in []float32, n int) {
	tile := gpu.Shared[[32][33]float32](t)
	tx, ty := t.Local().X, t.Local().Y
	bx, by := t.Block().X*32, t.Block().Y*32
	for j := 0; j < 32; j += 8 {
		tile[ty+j][tx] = in[(by+ty+j)*n+bx+tx]
	}
	t.Sync()
	for j := 0; j < 32; j += 8 {
		out[(bx+ty+j)*n+by+tx] = tile[tx][ty+j]
	}
}

// Stencil averages each inner cell of an n×n grid with its four neighbours.
//
//weft:kernel block=32x8
func Stencil(t gpu.Thread, out, in []float32, n int) {
	x, y := t.Global().X, t.Global().Y
	if x < 1 || y < 1 || x >= n-1 || y >= n-1 {
		return
	}
	i := y*n + x
	out[i] = 0.2 * (in[i] + in[i-1] + in[i+1] + in[i-n] + in[i+n])
}

// Histogram adds the count of each byte value in data to its 256 bins.
//
//weft:kernel block=256
func Histogram(t gpu.Thread, bins []uint32, data []byte) {
	local := gpu.Shared[[256]uint32](t)
	id := t.Local().X
	stride := t.GridSize().X * t.BlockSize().X
	local[id] = 0
	t.Sync()
	for i := t.Global().X; i < len(data); i += stride {
		gpu.AtomicAdd(&local[data[i]], 1)
	}
	t.Sync()
	gpu.AtomicAdd(&bins[id], local[id])
}

// Sgemm sets c to the product of the n×n matrices a and b. n is a multiple of
// 128, and each thread owns 8×8 outputs.
//
//weft:kernel block=256
func Sgemm(t gpu.Thread, c, a, b []float32, n int) {
	as := gpu.Shared[[8][128]float32](t)
	bs := gpu.Shared[[8][128]float32](t)
	var acc [8][8]float32
	id := t.Local().X
	row0, col0 := t.Block().Y*128, t.Block().X*128
	tr, tc := id/16, id%16
	for k0 := 0; k0 < n; k0 += 8 {
		for l := range 4 {
			e := id + l*256
			as[e%8][e/8] = a[(row0+e/8)*n+k0+e%8]
			bs[e/128][e%128] = b[(k0+e/128)*n+col0+e%128]
		}
		t.Sync()
		for k := range 8 {
			for i := range 8 {
				for j := range 8 {
					acc[i][j] += as[k][tr*8+i] * bs[k][tc+j*16]
				}
			}
		}
		t.Sync()
	}
	for i := range 8 {
		for j := range 8 {
			c[(row0+tr*8+i)*n+col0+tc+j*16] = acc[i][j]
		}
	}
}

// Vec4 is a position and a mass, or an acceleration.
type Vec4 struct{ X, Y, Z, W float32 }

// NBody works out the pull of all bodies on each. Their number is a multiple of 256.
//
//weft:kernel block=256
func NBody(t gpu.Thread, accel, pos []Vec4) {
	tile := gpu.Shared[[256]Vec4](t)
	id, i := t.Local().X, t.Global().X
	p := pos[i]
	var a Vec4
	for base := 0; base < len(pos); base += 256 {
		tile[id] = pos[base+id]
		t.Sync()
		for _, q := range tile {
			dx, dy, dz := q.X-p.X, q.Y-p.Y, q.Z-p.Z
			r := math32.Rsqrt(dx*dx + dy*dy + dz*dz + 1e-4)
			s := q.W * r * r * r
			a.X += dx * s
			a.Y += dy * s
			a.Z += dz * s
		}
		t.Sync()
	}
	accel[i] = a
}

// BlackScholes prices European call options.
//
//weft:kernel block=256
func BlackScholes(t gpu.Thread, call, spot, strike, years []float64, rate, vol float64) {
	i := t.Global().X
	if i >= len(call) {
		return
	}
	s, k, y := spot[i], strike[i], years[i]
	spread := vol * math.Sqrt(y)
	d1 := (math.Log(s/k) + (rate+0.5*vol*vol)*y) / spread
	d2 := d1 - spread
	const invSqrt2 = 1 / math.Sqrt2
	call[i] = 0.5 * (s*math.Erfc(-d1*invSqrt2) - k*math.Exp(-rate*y)*math.Erfc(-d2*invSqrt2))
}

// Mandelbrot counts, up to limit, the steps in which each point of an n×n grid escapes.
//
//weft:kernel block=32x8
func Mandelbrot(t gpu.Thread, out []uint32, limit, n int) {
	x, y := t.Global().X, t.Global().Y
	if x >= n || y >= n {
		return
	}
	cr, ci := 3*float32(x)/float32(n)-2, 3*float32(y)/float32(n)-1.5
	var zr, zi float32
	k := 0
	for ; k < limit && zr*zr+zi*zi <= 4; k++ {
		zr, zi = zr*zr-zi*zi+cr, 2*zr*zi+ci
	}
	out[y*n+x] = uint32(k)
}

// SpMV multiplies a matrix in compressed sparse rows by x, a warp to a row.
//
//weft:kernel block=256
func SpMV(t gpu.Thread, y []float32, start, col []int32, val, x []float32) {
	id := t.Global().X
	row, lane := id/32, id%32
	if row >= len(y) {
		return
	}
	var v float32
	end := int(start[row+1])
	for j := int(start[row]) + lane; j < end; j += 32 {
		v += val[j] * x[col[j]]
	}
	v = warpSum(t, v)
	if lane == 0 {
		y[row] = v
	}
}
