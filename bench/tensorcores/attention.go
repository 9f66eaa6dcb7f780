package main

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/gpu/tile"
)

// heads is heads×positions×size.
type heads = gpu.Tensor3[gpu.BFloat16]

// A block takes so many keys at each step.
const keys = 128

func greater(a, b float32) float32 { return max(a, b) }
func plus(a, b float32) float32    { return a + b }
func times(a, b float32) float32   { return a * b }

// attend is causal attention. The grid's X and Z select a head, and its Y so many rows of queries, the longest work first.
func attend(t gpu.Thread, out, q, k, v heads, rows, size int) {
	head, top := t.Block().Z*t.GridSize().X+t.Block().X, (t.GridSize().Y-1-t.Block().Y)*rows
	steps, scale := top/keys+1, math.Log2E/math32.Sqrt(float32(size))
	queries := tile.At(t, q.Index(head), top, 0, rows, size).Factor()
	ks := tile.At(t, k.Index(head), 0, 0, keys, size).Down(steps)
	vs := tile.At(t, v.Index(head), 0, 0, keys, size).Down(steps)

	// Each query has its greatest score so far, the total of its weights, and the weighted sum of its values.
	peak, total := tile.Full(t, rows, 1, math32.Inf(-1)), tile.Zeros[float32](t, rows, 1)
	sum := tile.Zeros[float32](t, rows, size)
	for step := range steps {
		scores := tile.Multiply(queries, ks.Next().T())
		values := vs.Next()
		if step == steps-1 {
			scores = tile.MapAt(scores, func(query, key int, x float32) float32 {
				if key > query+top%keys {
					return math32.Inf(-1)
				}
				return x
			})
		}
		higher := tile.Combine(peak, scores.ReduceRows(greater), func(peak, x float32) float32 { return max(peak, x*scale) })
		weights := tile.Combine(scores, higher, func(x, peak float32) float32 { return math32.Exp2(x*scale - peak) })
		fade := tile.Combine(peak, higher, func(old, peak float32) float32 { return math32.Exp2(old - peak) })
		peak, total = higher, tile.Combine(tile.Combine(total, fade, times), weights.ReduceRows(plus), plus)
		sum = tile.MultiplyAdd(tile.Map(weights, gpu.ToBFloat16).Factor(), values, tile.Combine(sum, fade, times))
	}
	sum = tile.Combine(sum, tile.Map(total, func(x float32) float32 { return 1 / x }), times)
	tile.At(t, out.Index(head), top, 0, rows, size).Store(tile.Map(sum, gpu.ToBFloat16))
}

//weft:kernel block=128 resident=3 fastmath
func attend64(t gpu.Thread, out, q, k, v heads) { attend(t, out, q, k, v, 64, 64) }

//weft:kernel block=256 fastmath
func attend128(t gpu.Thread, out, q, k, v heads) { attend(t, out, q, k, v, 128, 128) }
