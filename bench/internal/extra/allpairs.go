package extra

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// Sample is a point of an MRI scan's trajectory, and its magnitude.
type Sample struct{ X, Y, Z, Phi float32 }

// MRIQ sums the samples' waves at each voxel, for MRI reconstruction.
//
//weft:kernel block=256
func MRIQ(t gpu.Thread, q [][2]float32, x, y, z []float32, samples []Sample) {
	i := t.Global().X
	if i >= len(q) {
		return
	}
	var re, im float32
	for _, s := range samples {
		sin, cos := math32.Sincos(2 * math.Pi * (s.X*x[i] + s.Y*y[i] + s.Z*z[i]))
		re += s.Phi * cos
		im += s.Phi * sin
	}
	q[i] = [2]float32{re, im}
}

// Star is a direction in the sky.
type Star struct{ X, Y, Z float32 }

// TPACF counts the pairs of a star of a and one of b by their dot product, for
// the two-point angular correlation. Bin k starts at edges[k], and there are at most 64.
//
//weft:kernel block=256
func TPACF(t gpu.Thread, bins []uint32, a, b []Star, edges []float32) {
	counts := gpu.Shared[[64]uint32](t)
	i, tx := t.Global().X, t.Local().X
	if tx < len(bins) {
		counts[tx] = 0
	}
	t.Sync()
	if i < len(a) {
		p := a[i]
		for _, q := range b {
			dot := p.X*q.X + p.Y*q.Y + p.Z*q.Z
			lo, hi := 0, len(edges)
			for hi-lo > 1 {
				if mid := (lo + hi) / 2; dot >= edges[mid] {
					lo = mid
				} else {
					hi = mid
				}
			}
			gpu.AtomicAdd(&counts[lo], 1)
		}
	}
	t.Sync()
	if tx < len(bins) {
		gpu.AtomicAdd(&bins[tx], counts[tx])
	}
}
