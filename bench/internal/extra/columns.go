package extra

import (
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// BiasGrad adds the sum of each column of dout to dbias. A block takes 32
// columns, and its warps share the rows.
//
//weft:kernel block=32x16
func BiasGrad(t gpu.Thread, dbias, dout []float32, rows int) {
	partial := gpu.Shared[[16][32]float32](t)
	tx, ty := t.Local().X, t.Local().Y
	col, cols := t.Global().X, len(dbias)
	var sum float32
	if col < cols {
		for r := ty; r < rows; r += 16 {
			sum += dout[r*cols+col]
		}
	}
	partial[ty][tx] = sum
	t.Sync()
	if ty == 0 && col < cols {
		var total float32
		for k := range partial {
			total += partial[k][tx]
		}
		dbias[col] += total
	}
}

// Standardize gives each column of a matrix a mean of 0 and a variance of 1, as
// the first step to a correlation matrix.
//
//weft:kernel block=128
func Standardize(t gpu.Thread, out, data []float32, rows, cols int) {
	j := t.Global().X
	if j >= cols {
		return
	}
	var mean, variance float32
	for i := range rows {
		mean += data[i*cols+j]
	}
	mean /= float32(rows)
	for i := range rows {
		d := data[i*cols+j] - mean
		variance += d * d
	}
	scale := 1 / math32.Sqrt(variance/float32(rows))
	for i := range rows {
		out[i*cols+j] = (data[i*cols+j] - mean) * scale
	}
}
