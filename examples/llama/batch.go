package main

import (
	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/gpu/tile"
)

// These kernels work on many of a prompt's tokens at once. Two of them take nearly all the time, on tensor cores.

const (
	tileThreads, rowThreads = 256, 256
	tileSide, tileDepth     = 128, 64
	// A smaller head reads as if it were padded to this size.
	tileHead = 128
)

func tiles(n, size int) int { return (n + size - 1) / size }

func greater(a, b float32) float32 { return max(a, b) }
func plus(a, b float32) float32    { return a + b }
func times(a, b float32) float32   { return a * b }

// multiply sets each row of out to the weights times that row of in, plus the bias. Or it adds that.
//
//weft:kernel block=tileThreads
func multiply[H gpu.Half](t gpu.Thread, out gpu.Tensor2[float32], in, weights gpu.Tensor2[H], bias gpu.Tensor1[H], adds bool) {
	steps := tiles(in.Dim(1), tileDepth)
	for top, left := range tile.Cover(t, out.Dim(0), out.Dim(1), tileSide, tileSide) {
		ins := tile.At(t, in, top, 0, tileSide, tileDepth).Across(steps)
		ws := tile.At(t, weights, left, 0, tileSide, tileDepth).Across(steps)
		place, sum := tile.At(t, out, top, left, tileSide, tileSide), tile.Zeros[float32](t, tileSide, tileSide)
		if adds {
			sum = place.Load()
		}
		for range steps {
			sum = tile.MultiplyAdd(ins.Next(), ws.Next().T(), sum)
		}
		place.Store(tile.Combine(sum, tile.Row(t, bias, left, tileSide).Load(), func(x float32, bias H) float32 { return x + bias.Float32() }))
	}
}

// attendAll is attend for the tokens from a position on. A block takes a tile of one head's queries.
//
//weft:kernel block=tileThreads fastmath
func attendAll[H gpu.Half](t gpu.Thread, out, queries gpu.Tensor3[H], m memory[H], first int, scale float32) {
	head, top := t.Block().X, t.Block().Y*tileSide
	keyHead, steps := head/(queries.Dim(0)/m.Keys.Dim(0)), tiles(first+min(top+tileSide, queries.Dim(1)), tileDepth)
	own := tile.At(t, queries.Index(head), top, 0, tileSide, tileHead).Factor()
	keys := tile.At(t, m.Keys.Index(keyHead), 0, 0, tileDepth, tileHead).Down(steps)
	values := tile.At(t, m.Values.Index(keyHead), 0, 0, tileDepth, tileHead).Down(steps)

	peak, total, sum := tile.Full(t, tileSide, 1, math32.Inf(-1)), tile.Zeros[float32](t, tileSide, 1), tile.Zeros[float32](t, tileSide, tileHead)
	below := func(x, peak float32) float32 { return math32.Exp2(x - peak) }
	for step := range steps {
		scores := tile.MapAt(tile.Multiply(own, keys.Next().T()), func(query, key int, x float32) float32 {
			if key-query > first+top-step*tileDepth {
				return math32.Inf(-1)
			}
			return x * scale
		})
		higher := tile.Combine(peak, scores.ReduceRows(greater), greater)
		weights, fade := tile.Combine(scores, higher, below), tile.Combine(peak, higher, below)
		peak, total = higher, tile.Combine(tile.Combine(total, fade, times), weights.ReduceRows(plus), plus)
		sum = tile.MultiplyAdd(tile.Map(weights, gpu.ToHalf[H, float32]).Factor(), values.Next(), tile.Combine(sum, fade, times))
	}
	tile.At(t, out.Index(head), top, 0, tileSide, tileHead).Store(tile.Combine(sum, total, func(x, total float32) H { return gpu.ToHalf[H](x / total) }))
}

// normalize makes l's input from x, with a block for each row.
//
//weft:kernel block=rowThreads general
func normalize[H gpu.Half](t gpu.Thread, out gpu.Tensor2[H], l linear[H], x gpu.Tensor2[float32]) {
	row, squares := x.Row(t.Block().X), float32(0)
	for i := t.Local().X; i < len(row); i += rowThreads {
		squares += row[i] * row[i]
	}
	scale := l.scale(algo.BlockReduce(t, squares, algo.Add[float32]{}))
	for i := t.Local().X; i < len(row); i += rowThreads {
		out.Set(t.Block().X, i, gpu.ToHalf[H](row[i]*scale*l.Gains[i].Float32()))
	}
}

//weft:kernel block=rowThreads general
func placeHeads[H gpu.Half](t gpu.Thread, queries gpu.Tensor3[H], m memory[H], sums gpu.Tensor2[float32], turns gpu.Tensor2[turn], first int) {
	if pair, row := t.Global().X, t.Global().Y; 2*pair < sums.Dim(1) {
		m.put(queries.Index(row), turns, first+row, pair, sums.At(row, 2*pair), sums.At(row, 2*pair+1))
	}
}

//weft:kernel block=rowThreads general
func gateAll[H gpu.Half](t gpu.Thread, out gpu.Tensor2[H], sums gpu.Tensor2[float32]) {
	if pair, row := t.Global().X, t.Global().Y; pair < out.Dim(1) {
		out.Set(row, pair, gpu.ToHalf[H](gate(sums.At(row, 2*pair), sums.At(row, 2*pair+1))))
	}
}
