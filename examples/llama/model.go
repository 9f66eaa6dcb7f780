package main

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/tensor"
	"github.com/weft-gpu/weft/tensor/tensorfile"
)

const embeddingName = "model.embed_tokens.weight"

// model is the weights on the device, which last until its context is closed. They are arranged
// for the kernels: projections of one input are one matrix, and rows that are used together are neighbours.
type model[T weight] struct {
	*config
	// These sizes include the padding.
	hidden, inner, headSize int

	embedding tensor.Tensor[T]
	layers    []layer[T]
	output    linearArg[T]
}

type layer[T weight] struct{ heads, attended, gated, down linearArg[T] }

func padded(n int) int { return (n + chunk - 1) / chunk * chunk }

// loader fills a model on a stream that stops at its first error.
type loader[T weight] struct {
	*config
	*checkpoint
	s      *cuda.Stream
	loaded func(elements int)
}

// A view selects where a stored tensor goes, with the elements in their stored order.
type view[T weight] func(tensor.Tensor[T]) tensor.Tensor[T]

func loadModel[T weight](s *cuda.Stream, c *config, from *checkpoint, loaded func(elements int)) (*model[T], error) {
	l := loader[T]{c, from, s, loaded}
	m := &model[T]{config: c, hidden: padded(c.Hidden), inner: padded(c.Inner), headSize: chunk << bits.Len(uint(c.HeadSize-1)/chunk)}
	top := func(rows int) view[T] {
		return func(w tensor.Tensor[T]) tensor.Tensor[T] { return w.Slice(0, 0, rows) }
	}

	m.output = l.linear(padded(c.Vocabulary), m.hidden, "model.norm")
	if m.embedding = m.output.Weights; !c.Tied || l.has("lm_head.weight") {
		m.embedding = zeros[T](s, c.Vocabulary, m.hidden)
		l.fill(m.output, "lm_head", c.Vocabulary, c.Hidden, top(c.Vocabulary))
	}
	l.read(m.embedding.Slice(0, 0, c.Vocabulary).Slice(1, 0, c.Hidden), embeddingName, c.Vocabulary, c.Hidden)

	// RoPE pairs channel i of a head with i+HeadSize/2.
	heads := func(first, n int) view[T] {
		return func(w tensor.Tensor[T]) tensor.Tensor[T] {
			return w.Reshape(c.Heads+2*c.KeyHeads, m.headSize/2, 2, -1).Slice(0, first, first+n).Slice(1, 0, c.HeadSize/2).Transpose(1, 2)
		}
	}
	everyOther := func(first int) view[T] {
		return func(w tensor.Tensor[T]) tensor.Tensor[T] { return w.Slice(0, first, 2*c.Inner).Step(0, 2) }
	}
	for i := 0; i < c.Layers && s.Err() == nil; i++ {
		name := fmt.Sprintf("model.layers.%d.", i)
		y := layer[T]{
			heads:    l.linear((c.Heads+2*c.KeyHeads)*m.headSize, m.hidden, name+"input_layernorm"),
			attended: l.linear(m.hidden, c.Heads*m.headSize, ""),
			gated:    l.linear(2*m.inner, m.hidden, name+"post_attention_layernorm"),
			down:     l.linear(m.hidden, m.inner, ""),
		}
		l.fill(y.heads, name+"self_attn.q_proj", c.Heads*c.HeadSize, c.Hidden, heads(0, c.Heads))
		l.fill(y.heads, name+"self_attn.k_proj", c.KeyHeads*c.HeadSize, c.Hidden, heads(c.Heads, c.KeyHeads))
		l.fill(y.heads, name+"self_attn.v_proj", c.KeyHeads*c.HeadSize, c.Hidden, heads(c.Heads+c.KeyHeads, c.KeyHeads))
		// The values' channels are in the same order, so these columns must be.
		columns := y.attended.Weights.Slice(0, 0, c.Hidden).Reshape(c.Hidden, c.Heads, -1, 2).Slice(2, 0, c.HeadSize/2).Transpose(2, 3)
		l.read(columns, name+"self_attn.o_proj.weight", c.Hidden, c.Heads*c.HeadSize)
		l.fillBias(y.attended, name+"self_attn.o_proj", c.Hidden, top(c.Hidden))
		l.fill(y.gated, name+"mlp.gate_proj", c.Inner, c.Hidden, everyOther(0))
		l.fill(y.gated, name+"mlp.up_proj", c.Inner, c.Hidden, everyOther(1))
		l.fill(y.down, name+"mlp.down_proj", c.Hidden, c.Inner, top(c.Hidden))
		m.layers = append(m.layers, y)
	}
	return m, cmp.Or(s.Sync(), l.checkAllRead())
}

// zeros leaves an error in the tensor, and in the stream.
func zeros[T any](s *cuda.Stream, shape ...int) tensor.Tensor[T] {
	t, _ := tensor.New[T](s, shape...)
	return t
}

func zeroSlice[T any](s *cuda.Stream, n int) cuda.Slice[T] {
	d, _ := cuda.Alloc[T](s, n)
	return d
}

// linear makes one of zeros, with the gains of a norm if that has a name.
func (l loader[T]) linear(rows, columns int, norm string) linearArg[T] {
	p := linearArg[T]{Weights: zeros[T](l.s, rows, columns), Bias: zeroSlice[T](l.s, rows)}
	if norm != "" {
		p.Gains, p.Channels, p.Epsilon = zeroSlice[T](l.s, columns), float32(l.Hidden), l.Epsilon
		l.read(tensor.Of(p.Gains).Slice(0, 0, l.Hidden), norm+".weight", l.Hidden)
	}
	return p
}

// fill reads some of a linear's rows.
func (l loader[T]) fill(p linearArg[T], name string, rows, columns int, place view[T]) {
	l.read(place(p.Weights.Slice(1, 0, columns)), name+".weight", rows, columns)
	l.fillBias(p, name, rows, place)
}

func (l loader[T]) fillBias(p linearArg[T], name string, rows int, place view[T]) {
	if l.has(name + ".bias") {
		l.read(place(tensor.Of(p.Bias)), name+".bias", rows)
	}
}

func (l loader[T]) read(dst tensor.Tensor[T], name string, shape ...int) {
	stored, err := l.take(name, shape...)
	if l.s.Fail(err) != nil {
		return
	}
	src, _ := tensorfile.Read[T](l.s, stored.file, name)
	defer src.Close()
	if dst.Copy(l.s, src.Reshape(dst.Shape()...)) == nil {
		l.loaded(src.Len())
	}
}

// checkAllRead refuses weights that the model would ignore. Old files have RoPE's rates, which follow from the config.
func (l loader[T]) checkAllRead() error {
	for _, name := range slices.Sorted(maps.Keys(l.unread)) {
		if !strings.HasSuffix(name, ".inv_freq") {
			return fmt.Errorf("the weights have %q, for which the model in config.json has no place", name)
		}
	}
	return nil
}
