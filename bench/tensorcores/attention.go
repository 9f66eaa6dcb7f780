package main

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/gpu/tile"
)

// heads is heads×positions×size.
type heads = gpu.Tensor3[gpu.BFloat16]

func greater(a, b float32) float32 { return max(a, b) }
func plus(a, b float32) float32    { return a + b }
func times(a, b float32) float32   { return a * b }

// softmax follows each row's greatest score so far, and the total of its weights.
type softmax struct {
	peak, total tile.Tile[float32]
	scale       float32
}

// weigh returns the weights of more scores, and the factor by which those before them fade. The first key lies ahead of the first query by so much.
func (s *softmax) weigh(scores tile.Tile[float32], ahead int32) (weights, fade tile.Tile[float32]) {
	if _, keys := scores.Shape(); ahead > int32(-keys) {
		scores = tile.MapAt(scores, func(query, key int, x float32) float32 {
			if int32(key) > int32(query)-ahead {
				return math32.Inf(-1)
			}
			return x
		})
	}
	peak := tile.Combine(s.peak, scores.ReduceRows(greater), func(old, x float32) float32 { return max(old, x*s.scale) })
	weights = tile.Combine(scores, peak, func(x, peak float32) float32 { return math32.Exp2(x*s.scale - peak) })
	fade = tile.Combine(s.peak, peak, func(old, peak float32) float32 { return math32.Exp2(old - peak) })
	s.peak, s.total = peak, tile.Combine(tile.Combine(s.total, fade, times), weights.ReduceRows(plus), plus)
	return weights, fade
}

// attend is causal attention. The grid's X and Z select a head, and its Y some queries, the longest work first.
func attend(t gpu.Thread, out, q, k, v heads, queries, keys, size int) {
	head, top := t.Block().Z*t.GridSize().X+t.Block().X, (t.GridSize().Y-1-t.Block().Y)*queries
	steps := (top + queries + keys - 1) / keys
	own := tile.At(t, q.Index(head), top, 0, queries, size).Factor()
	ks, vs := tile.At(t, k.Index(head), 0, 0, keys, size).Down(steps), tile.At(t, v.Index(head), 0, 0, keys, size).Down(steps)
	s := softmax{tile.Full(t, queries, 1, math32.Inf(-1)), tile.Zeros[float32](t, queries, 1), math.Log2E / math32.Sqrt(float32(size))}
	weights, _ := s.weigh(tile.Multiply(own, ks.Next().T()), int32(-top))
	last, sum := tile.Map(weights, gpu.ToBFloat16).Factor(), tile.Zeros[float32](t, queries, size)
	for step := 1; step < steps; step++ {
		// The tensor cores add up the last step's values while this one's scores are weighed.
		scores := tile.Multiply(own, ks.Next().T())
		sum = tile.MultiplyAdd(last, vs.Next(), sum)
		weights, fade := s.weigh(scores, int32(step*keys-top))
		sum = tile.Combine(sum, fade, times)
		last = tile.Map(weights, gpu.ToBFloat16).Factor()
	}
	sum = tile.Combine(tile.MultiplyAdd(last, vs.Next(), sum), tile.Map(s.total, func(x float32) float32 { return 1 / x }), times)
	tile.At(t, out.Index(head), top, 0, queries, size).Store(tile.Map(sum, gpu.ToBFloat16))
}

//weft:kernel block=256 fastmath
func attend64(t gpu.Thread, out, q, k, v heads) { attend(t, out, q, k, v, 128, 128, 64) }

//weft:kernel block=256 fastmath
func attend128(t gpu.Thread, out, q, k, v heads) { attend(t, out, q, k, v, 128, 128, 128) }
