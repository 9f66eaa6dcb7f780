package main

import (
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// Decoding a token reads each weight once, so its speed is that of memory. These kernels
// multiply a matrix by a vector, and each does the small steps before and after that too.
// With resident=2 a thread has the registers to keep all its loads in flight.

const (
	projectThreads = 256
	blockRows      = 8
)

// linear is a matrix and a bias. If it has gains, its input is first normalized by its
// root mean square over Channels, which leaves out the padding.
type linear[T weight] struct {
	Weights     gpu.Tensor2[T]
	Bias, Gains []T
	Channels    float32
	Epsilon     float32
}

func (l linear[T]) scale(squares float32) float32 {
	return 1 / math32.Sqrt(squares/l.Channels+l.Epsilon)
}

// A vector gives each of its chunks.
type vector func(c int) [chunk]float32

func inMemory(x []float32) vector { return func(c int) [chunk]float32 { return chunkOf(x, c) } }

// project applies the block's rows to x, and gives put each pair of results.
func (l linear[T]) project(t gpu.Thread, x vector, normalize bool, put func(pair int, a, b float32)) {
	w, me, first, chunks := t.Warp(), t.Local().X, t.Block().X*blockRows, l.Weights.Dim(1)/chunk
	var sums [blockRows + 1]float32 // and that of x's squares
	for c := me; c < chunks; c += projectThreads {
		in := x(c)
		if normalize {
			for i, gain := range chunkOf(l.Gains, c) {
				sums[blockRows] += in[i] * in[i]
				in[i] *= gpu.Widen(gain)
			}
		}
		for r := range blockRows {
			sums[r] += dot(chunkOf(l.Weights.Row(first+r), c), in)
		}
	}

	// A warp adds up the threads' sums for each pair of rows.
	all := gpu.Shared[[len(sums)][projectThreads]float32](t)
	for r, sum := range sums {
		all[r][me] = sum
	}
	t.Sync()
	row := 2 * w.Index()
	if row >= blockRows {
		return
	}
	bias := [2]T(l.Bias[first+row:])
	total := func(r int) (sum float32) {
		for i := range projectThreads / gpu.WarpSize {
			sum += all[r][i*gpu.WarpSize+w.Lane()]
		}
		return gpu.WarpSum(w, sum)
	}
	a, b := total(row), total(row+1)
	if normalize {
		scale := l.scale(total(blockRows))
		a, b = a*scale, b*scale
	}
	if w.Lane() == 0 {
		put((first+row)/2, a+gpu.Widen(bias[0]), b+gpu.Widen(bias[1]))
	}
}

// memory is what a layer keeps of the tokens so far, by key head, position and channel.
type memory[T weight] struct{ Keys, Values gpu.Tensor3[T] }

// put takes a pair of channels from the heads of a token's queries, keys and values, which
// come in that order. It turns the first two kinds, and keeps the last two.
func (m memory[T]) put(queries gpu.Tensor2[T], turns gpu.Tensor2[turn], position, pair int, a, b float32) {
	head, i := pair/turns.Dim(1), pair%turns.Dim(1)
	keyHead := head - queries.Dim(0)
	if valueHead := keyHead - m.Keys.Dim(0); valueHead >= 0 {
		setPair(m.Values.Row(valueHead, position), i, a, b)
		return
	}
	by := turns.At(position, i)
	if a, b = a*by.Cos-b*by.Sin, b*by.Cos+a*by.Sin; keyHead >= 0 {
		setPair(m.Keys.Row(keyHead, position), i, a, b)
	} else {
		setPair(queries.Row(head), i, a, b)
	}
}

func setPair[T weight](row []T, i int, a, b float32) {
	row[2*i], row[2*i+1] = gpu.Narrow[T](a), gpu.Narrow[T](b)
}

func addTo(x []float32) func(pair int, a, b float32) {
	return func(pair int, a, b float32) { x[2*pair], x[2*pair+1] = x[2*pair]+a, x[2*pair+1]+b }
}

// gate is the activation of the feed-forward network, SwiGLU.
func gate(a, b float32) float32 { return a / (1 + math32.Exp(-a)) * b }

//weft:kernel block=projectThreads resident=2 dependent
func projectHeads[T weight](t gpu.Thread, queries gpu.Tensor2[T], m memory[T], l linear[T], x []float32, turns gpu.Tensor2[turn], position []int32) {
	l.project(t, inMemory(x), true, func(pair int, a, b float32) { m.put(queries, turns, int(position[0]), pair, a, b) })
}

//weft:kernel block=projectThreads resident=2 dependent
func projectGated[T weight](t gpu.Thread, inner []float32, l linear[T], x []float32) {
	l.project(t, inMemory(x), true, func(pair int, a, b float32) { inner[pair] = gate(a, b) })
}

//weft:kernel block=projectThreads dependent
func projectDown[T weight](t gpu.Thread, x []float32, l linear[T], inner []float32) {
	l.project(t, inMemory(inner), false, addTo(x))
}

// projectAttended finishes what attend has begun.
//
//weft:kernel block=projectThreads resident=2 dependent
func projectAttended[T weight](t gpu.Thread, x []float32, l linear[T], parts gpu.Tensor2[blend]) {
	l.project(t, func(c int) [chunk]float32 { return mean(parts, c) }, false, addTo(x))
}

//weft:kernel block=projectThreads resident=2 dependent
func projectLogits[T weight](t gpu.Thread, logits []float32, l linear[T], x []float32) {
	l.project(t, inMemory(x), true, func(pair int, a, b float32) { logits[2*pair], logits[2*pair+1] = a, b })
}

// embed looks up a token for each row of x, from a position on.
//
//weft:kernel block=256 dependent general
func embed[T weight](t gpu.Thread, x gpu.Tensor2[float32], table gpu.Tensor2[T], tokens, position []int32) {
	if p := t.Global(); p.X < x.Dim(1) {
		x.Set(p.Y, p.X, gpu.Widen(table.At(int(tokens[int(position[0])+p.Y]), p.X)))
	}
}
