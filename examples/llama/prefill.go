package main

import (
	"errors"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/tensor"
)

// batchTokens bounds the memory that a long prompt takes.
var batchTokens = 1024

// prefill stores a prompt, and the keys and values of all but its last token, from which decoding starts.
func (d *decoder[T]) prefill(s *cuda.Stream, prompt []int32) error {
	_ = d.tokens.Slice(0, len(prompt)).CopyFrom(s, prompt)
	n, read := len(prompt)-1, d.readEach
	if device := s.Context().Device(); d.headSize <= tileHead && (device.IsCPU() || device.Arch() >= 80) {
		switch d := any(d).(type) {
		case *decoder[gpu.BFloat16]:
			read = batches[gpu.BFloat16]{decoder: d}.read
		case *decoder[gpu.Float16]:
			read = batches[gpu.Float16]{decoder: d}.read
		}
	}
	read(s, n)
	_ = d.position.Fill(s, int32(n))
	return s.Sync()
}

// readEach takes n tokens through the layers, one at a time.
func (d *decoder[T]) readEach(s *cuda.Stream, n int) {
	for p := range n {
		_ = d.position.Fill(s, int32(p))
		d.read(s)
	}
}

// batches has the activations of many tokens, a row for each.
type batches[H gpu.Half] struct {
	*decoder[H]
	x, sums tensor.Tensor[float32]
	// factors is the input of the next product.
	factors, queries tensor.Tensor[H]
}

// read is readEach on tensor cores.
func (b batches[H]) read(s *cuda.Stream, n int) {
	rows, widest := min(n, batchTokens), max(b.hidden, 2*b.inner, (b.Heads+2*b.KeyHeads)*b.headSize)
	b.x, b.sums = zeros[float32](s, rows, b.hidden), zeros[float32](s, rows, widest)
	b.factors, b.queries = zeros[H](s, rows, widest), zeros[H](s, rows, b.Heads, b.headSize)
	for first := 0; first < n; first += rows {
		b.readSome(s, first, min(rows, n-first))
	}
	_ = s.Fail(errors.Join(b.x.Close(), b.sums.Close(), b.factors.Close(), b.queries.Close()))
}

func (b batches[H]) readSome(s *cuda.Stream, first, n int) {
	x, sums, factors, queries := b.x.Slice(0, 0, n), b.sums.Slice(0, 0, n), b.factors.Slice(0, 0, n), b.queries.Slice(0, 0, n)
	apply := func(out tensor.Tensor[float32], l linearArg[H], adds bool) {
		rows, columns := l.Weights.Dim(0), l.Weights.Dim(1)
		if l.Gains.Len() > 0 {
			_ = launchNormalize(s, cuda.Threads(n*rowThreads), factors, l, x)
		}
		grid := cuda.Threads(tiles(n, tileSide) * tiles(rows, tileSide) * tileThreads)
		_ = launchMultiply(s, grid, out.Slice(1, 0, rows), factors.Slice(1, 0, columns), l.Weights, tensor.Of(l.Bias), adds)
	}
	_ = b.position.Fill(s, int32(first))
	_ = launchEmbed(s, cuda.Threads(b.hidden, n), x, b.embedding, b.tokens, b.position)
	for i, l := range b.layers {
		apply(sums, l.heads, false)
		_ = launchPlaceHeads(s, cuda.Threads(l.heads.Bias.Len()/2, n), queries, b.memories[i], sums.Slice(1, 0, l.heads.Bias.Len()), b.turns, first)
		if i == len(b.layers)-1 {
			break // The rest would only give logits.
		}
		heard := factors.Slice(1, 0, b.Heads*b.headSize).Reshape(n, b.Heads, -1)
		_ = launchAttendAll(s, cuda.Threads(b.Heads*tileThreads, tiles(n, tileSide)), heard.Transpose(0, 1), queries.Transpose(0, 1), b.memories[i], first, b.attentionScale())
		apply(x, l.attended, true)
		apply(sums, l.gated, false)
		_ = launchGateAll(s, cuda.Threads(b.inner, n), factors.Slice(1, 0, b.inner), sums)
		apply(x, l.down, true)
	}
}
