package suite

import (
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// Syr2k sets the n×n matrix C to alpha(ABᵀ + BAᵀ) + beta C. A and B are n×m.
//
//weft:kernel block=32x8
func Syr2k(t gpu.Thread, c, a, b []float32, n, m int, alpha, beta float32) {
	j, i := t.Global().X, t.Global().Y
	if i >= n || j >= n {
		return
	}
	var sum float32
	for k := range m {
		sum += a[i*m+k]*b[j*m+k] + b[i*m+k]*a[j*m+k]
	}
	c[i*n+j] = alpha*sum + beta*c[i*n+j]
}

// LayerNorm normalises each row of c channels, a warp to a row.
//
//weft:kernel block=256
func LayerNorm(t gpu.Thread, out, in, weight, bias []float32, rows, c int) {
	w := t.Warp()
	r := t.Block().X*8 + w.Index()
	if r >= rows {
		return
	}
	x, y := in[r*c:(r+1)*c], out[r*c:(r+1)*c]
	var sum float32
	for i := w.Lane(); i < len(x); i += 32 {
		sum += x[i]
	}
	mean := gpu.WarpSum(w, sum) / float32(c)
	sum = 0
	for i := w.Lane(); i < len(x); i += 32 {
		d := x[i] - mean
		sum += d * d
	}
	scale := math32.Rsqrt(gpu.WarpSum(w, sum)/float32(c) + 1e-5)
	for i := w.Lane(); i < len(x); i += 32 {
		y[i] = (x[i]-mean)*scale*weight[i] + bias[i]
	}
}
