package main

import (
	"cmp"
	"math"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/tensor"
)

// decoder continues one text. Its tokens and its position are on the device, so the
// step for each token is the same graph, and the host needn't wait between steps.
type decoder[T weight] struct {
	*model[T]
	tokens, position cuda.Slice[int32]
	turns            tensor.Tensor[turn]
	memories         []memoryArg[T]

	// A token's activations
	x, gated, scores cuda.Slice[float32]
	queries          tensor.Tensor[T]
	parts            tensor.Tensor[blend]

	step *graph.Exec
}

// newDecoder makes room for a text of up to length tokens.
func newDecoder[T weight](s *cuda.Stream, m *model[T], length int, how sampling) (*decoder[T], error) {
	d := &decoder[T]{
		model: m, tokens: zeroSlice[int32](s, length), position: zeroSlice[int32](s, 1),
		x:     zeroSlice[float32](s, m.hidden),
		gated: zeroSlice[float32](s, m.inner), scores: zeroSlice[float32](s, padded(m.Vocabulary)),
		queries: zeros[T](s, m.Heads, m.headSize),
		parts:   zeros[blend](s, attendParts, m.Heads*m.headSize/chunk),
	}
	d.turns, _ = tensor.Upload(s, m.Rope.table(length, m.HeadSize/2, m.headSize/2), length, m.headSize/2)
	for range m.layers {
		d.memories = append(d.memories, memoryArg[T]{zeros[T](s, m.KeyHeads, length, m.headSize), zeros[T](s, m.KeyHeads, length, m.headSize)})
	}
	k := min(how.TopK, m.Vocabulary)
	bestScores, best := zeroSlice[float32](s, k), zeroSlice[int](s, k)
	if err := s.Err(); err != nil {
		return nil, err
	}

	g, err := graph.Capture(s.Context(), func(s *cuda.Stream) error {
		s.StopOnError(true)
		d.read(s)
		_ = launchProjectLogits(s, rowBlocks(m.output), d.scores, m.output, d.x)
		_ = algo.TopKInto(s, bestScores, best, d.logits(), algo.Descending)
		return launchDraw(s, cuda.Threads(gpu.WarpSize), d.tokens, d.position, bestScores, best, how)
	})
	if err != nil {
		return nil, err
	}
	d.step, err = g.Instantiate()
	return d, cmp.Or(err, g.Close())
}

func (d *decoder[T]) logits() cuda.Slice[float32] { return d.scores.Slice(0, d.Vocabulary) }

// attentionScale makes scores that are powers of 2.
func (m *model[T]) attentionScale() float32 {
	return float32(math.Log2E / math.Sqrt(float64(m.HeadSize)))
}

func rowBlocks[T weight](l linearArg[T]) cuda.Shape {
	return cuda.Threads(l.Weights.Dim(0) / blockRows * projectThreads)
}

// read takes the token at the position through the layers, on a stream that stops at its first error.
func (d *decoder[T]) read(s *cuda.Stream) {
	_ = launchEmbed(s, cuda.Threads(d.hidden), tensor.Of(d.x, 1, -1), d.embedding, d.tokens, d.position)
	for i, l := range d.layers {
		_ = launchProjectHeads(s, rowBlocks(l.heads), d.queries, d.memories[i], l.heads, d.x, d.turns, d.position)
		_ = launchAttend(s, cuda.Threads(d.Heads*attendThreads, attendParts), d.parts, d.queries, d.memories[i], d.position, d.headSize/chunk, d.attentionScale())
		_ = launchProjectAttended(s, rowBlocks(l.attended), d.x, l.attended, d.parts)
		_ = launchProjectGated(s, rowBlocks(l.gated), d.gated, l.gated, d.x)
		_ = launchProjectDown(s, rowBlocks(l.down), d.x, l.down, d.gated)
	}
}
