package main

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

const (
	attendThreads = 512
	// A head's positions are shared out among so many blocks, to keep the GPU busy.
	attendParts = 4
	// A thread loads so many positions at a time.
	attendDepth = 8
	// A warp's lanes take a chunk of a head each.
	largestHead = gpu.WarpSize * chunk
	// noScore is below any score. Unlike an infinity, it can be subtracted from itself.
	noScore = -math.MaxFloat32
)

// blend is a chunk of a softmax-weighted mean in the making. Its weights are relative to the top score.
type blend struct {
	Top, Weight float32
	Sum         [chunk]float32
}

// raise makes room for a higher score.
func (b *blend) raise(top float32) {
	fade := math32.Exp2(b.Top - top)
	b.Top, b.Weight = top, b.Weight*fade
	for i := range b.Sum {
		b.Sum[i] *= fade
	}
}

func (b *blend) add(weight float32, other blend) {
	b.Weight += weight * other.Weight
	for i := range b.Sum {
		b.Sum[i] += weight * other.Sum[i]
	}
}

func (b *blend) join(other blend) {
	b.raise(max(b.Top, other.Top))
	b.add(math32.Exp2(other.Top-b.Top), other)
}

// joinLanes joins the blends that a warp has for each chunk.
func (b *blend) joinLanes(w gpu.Warp, chunks int) {
	for lanes := chunks; lanes < gpu.WarpSize; lanes *= 2 {
		b.join(gpu.ShuffleXor(w, *b, lanes))
	}
}

// mean joins the parts of a chunk.
func mean(parts gpu.Tensor2[blend], c int) [chunk]float32 {
	b := parts.At(0, c)
	for i := 1; i < attendParts; i++ {
		b.join(parts.At(i, c))
	}
	scale := 1 / b.Weight
	for i := range b.Sum {
		b.Sum[i] *= scale
	}
	return b.Sum
}

// attend is one token's attention to itself and those before it. The grid has a column
// of blocks for each head, and each row of it fills a row of parts.
//
//weft:kernel block=attendThreads dependent fastmath specialize=chunks:8,16
func attend[T weight](t gpu.Thread, parts gpu.Tensor2[blend], queries gpu.Tensor2[T], m memory[T], position []int32, chunks int, scale float32) {
	head, part, me, w := t.Block().X, t.Block().Y, t.Local().X, t.Warp()
	keyHead, last := head/(queries.Dim(0)/m.Keys.Dim(0)), int(position[0])
	keys, values := m.Keys.Index(keyHead), m.Values.Index(keyHead)
	c, slot, slots := me%chunks, me/chunks, attendThreads/chunks

	var query [chunk]float32
	for i, q := range chunkOf(queries.Row(head), c) {
		query[i] = gpu.Widen(q) * scale
	}
	b := blend{Top: noScore}
	for first := part * attendDepth * slots; first <= last; first += attendParts * attendDepth * slots {
		var scores [attendDepth]float32
		var found [attendDepth][chunk]T
		for i := range scores {
			p := min(first+i*slots+slot, last)
			scores[i], found[i] = dot(chunkOf(keys.Row(p), c), query), chunkOf(values.Row(p), c)
		}
		for lanes := 1; lanes < chunks; lanes *= 2 {
			for i := range scores {
				scores[i] += gpu.ShuffleXor(w, scores[i], lanes)
			}
		}
		top := b.Top
		for _, score := range scores {
			top = max(top, score)
		}
		b.raise(top)
		for i, score := range scores {
			one := blend{Weight: 1}
			for j, v := range found[i] {
				one.Sum[j] = gpu.Widen(v)
			}
			if first+i*slots+slot > last {
				score = noScore
			}
			b.add(math32.Exp2(score-top), one)
		}
	}

	b.joinLanes(w, chunks)
	warps := gpu.Shared[[attendThreads / gpu.WarpSize][gpu.WarpSize]blend](t)
	warps[w.Index()][w.Lane()] = b
	if t.Sync(); w.Index() > 0 {
		return
	}
	b = blend{Top: noScore}
	for i := slot; i < len(warps); i += gpu.WarpSize / chunks {
		b.join(warps[i][c])
	}
	if b.joinLanes(w, chunks); slot == 0 {
		parts.Set(part, head*chunks+c, b)
	}
}
