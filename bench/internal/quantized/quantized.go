// Package quantized has the matrix-vector products of a language model whose weights take 8 or 4 bits.
// Their twins are in suite/quantized.cu. Each row is padded with zeros to a whole number of vectors, as x is.
package quantized

import "github.com/weft-gpu/weft/gpu"

//go:generate go tool weft gen

// A warp works on several rows, so that it reads x once for them all: Rows8 with weights of 8 bits, and Rows4 with 4.
const Rows8, Rows4, Block = 4, 8, 128

// FP8 sets y to w times x, with a scale for each row.
//
//weft:kernel block=Block
func FP8(t gpu.Thread, y []float32, w [][16]gpu.Float8E4M3, scales []float32, x [][16]gpu.BFloat16) {
	multiplyBytes(t, y, w, scales, x, gpu.Float8E4M3.Float32)
}

// Int8 is like FP8.
//
//weft:kernel block=Block
func Int8(t gpu.Thread, y []float32, w [][16]int8, scales []float32, x [][16]gpu.BFloat16) {
	multiplyBytes(t, y, w, scales, x, func(weight int8) float32 { return float32(weight) })
}

func multiplyBytes[W any](t gpu.Thread, y []float32, w [][16]W, scales []float32, x [][16]gpu.BFloat16, widen func(W) float32) {
	var sums [Rows8]float32
	first := firstRow(t, Rows8)
	for k := t.Warp().Lane(); k < len(x); k += 32 {
		for r := range sums {
			var sum float32
			for j, weight := range &w[min(first+r, len(y)-1)*len(x)+k] {
				sum += widen(weight) * x[k][j].Float32()
			}
			sums[r] += sum
		}
	}
	finish(t, y, scales, sums[:])
}

// Int4 has weights from -8 to 7, stored with 8 added. Each 32 of them also have a scale of their own.
//
//weft:kernel block=Block
func Int4(t gpu.Thread, y []float32, w [][4]uint32, groups []gpu.Float16, scales []float32, x [][32]gpu.BFloat16) {
	var sums [Rows4]float32
	first := firstRow(t, Rows4)
	for k := t.Warp().Lane(); k < len(x); k += 32 {
		// Loads that are written first start first.
		var words [Rows4][4]uint32
		for r := range words {
			words[r] = w[min(first+r, len(y)-1)*len(x)+k]
		}
		var values [32]float32
		for j := range values {
			values[j] = x[k][j].Float32()
		}
		for r := range sums {
			var sum float32
			for i, word := range &words[r] {
				for j := range 8 {
					sum += float32(int32(word>>(4*j)&15)-8) * values[8*i+j]
				}
			}
			sums[r] += sum * groups[min(first+r, len(y)-1)*len(x)+k].Float32()
		}
	}
	finish(t, y, scales, sums[:])
}

func firstRow(t gpu.Thread, rows int) int { return t.Global().X / 32 * rows }

// finish adds up each row's sums over the warp. At first a lane hands over half of its rows at each step, so that takes few shuffles.
func finish(t gpu.Thread, y, scales, sums []float32) {
	warp, lanesForRow := t.Warp(), 32/len(sums)
	for level := range 5 {
		step, half := 16>>level, len(sums)/2>>level
		for r := range max(half, 1) {
			keep, send := sums[r], sums[r+half]
			if warp.Lane()&step != 0 {
				keep, send = send, keep
			}
			sums[r] = keep + gpu.ShuffleXor(warp, send, step)
		}
	}
	if row := firstRow(t, len(sums)) + warp.Lane()/lanesForRow; warp.Lane()%lanesForRow == 0 && row < len(y) {
		y[row] = sums[0] * scales[row]
	}
}
