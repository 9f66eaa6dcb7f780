// Package quantized has the matrix-vector products of a language model whose weights take 8 or 4 bits.
// Their twins are in suite/quantized.cu. Each row is padded with zeros to a whole number of vectors, as x is.
package quantized

import "github.com/weft-gpu/weft/gpu"

//go:generate go tool weft gen

// A warp works on Rows rows, so that it reads x once for them all.
const Rows, Block = 4, 128

// FP8 sets y to w times x, with a scale for each row.
//
//weft:kernel block=Block
func FP8(t gpu.Thread, y []float32, w [][16]gpu.Float8E4M3, scales []float32, x [][16]gpu.BFloat16) {
	multiply(t, y, scales, len(x), func(at, k int) (sum float32) {
		for j, weight := range w[at] {
			sum += weight.Float32() * x[k][j].Float32()
		}
		return sum
	})
}

// Int8 is like FP8.
//
//weft:kernel block=Block
func Int8(t gpu.Thread, y []float32, w [][16]int8, scales []float32, x [][16]gpu.BFloat16) {
	multiply(t, y, scales, len(x), func(at, k int) (sum float32) {
		for j, weight := range w[at] {
			sum += float32(weight) * x[k][j].Float32()
		}
		return sum
	})
}

// Int4 has weights from -8 to 7, stored with 8 added. Each 32 of them also have a scale of their own.
//
//weft:kernel block=Block
func Int4(t gpu.Thread, y []float32, w [][4]uint32, groups []gpu.Float16, scales []float32, x [][4][8]gpu.BFloat16) {
	multiply(t, y, scales, len(x), func(at, k int) (sum float32) {
		for i, word := range w[at] {
			for j, v := range x[k][i] {
				sum += float32(int32(word>>(4*j)&15)-8) * v.Float32()
			}
		}
		return sum * groups[at].Float32()
	})
}

// multiply takes the product of vector at of the weights with vector k of x, of which a row has n.
func multiply(t gpu.Thread, y, scales []float32, n int, product func(at, k int) float32) {
	warp := t.Warp()
	first := (t.Block().X*(Block/32) + warp.Index()) * Rows
	if first >= len(y) {
		return
	}
	var sums [Rows]float32
	for k := warp.Lane(); k < n; k += 32 {
		for r := range sums {
			sums[r] += product(min(first+r, len(y)-1)*n+k, k)
		}
	}
	for r, sum := range sums {
		if sum = gpu.WarpSum(warp, sum); warp.Lane() == 0 && first+r < len(y) {
			y[first+r] = sum * scales[first+r]
		}
	}
}
