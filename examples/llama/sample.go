package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// sampling says how the next token is drawn from the TopK likeliest.
type sampling struct {
	Temperature float32
	TopK        int
	Seed        uint64
}

func (s sampling) check() error {
	if !(s.Temperature >= 0) || math.IsInf(float64(s.Temperature), 0) || s.TopK < 1 {
		return fmt.Errorf("the temperature is %v and top-k %d, and they must be at least 0 and 1", s.Temperature, s.TopK)
	}
	return nil
}

// draw appends one of the best tokens, and moves the position to it. The one whose logit is
// largest once Gumbel noise is added has just the distribution of their softmax.
//
//weft:kernel block=32 dependent general
func draw(t gpu.Thread, tokens, position []int32, logits []float32, best []int, s sampling) {
	w, next := t.Warp(), position[0]+1
	top, choice := float32(math.Inf(-1)), 0
	for i := w.Lane(); i < len(best); i += gpu.WarpSize {
		random := rand.NewPCG(s.Seed, uint64(next)<<32|uint64(i))
		random.Uint64() // the first number follows its seed too closely
		uniform := (float32(random.Uint64()>>41) + 0.5) / (1 << 23)
		if score := logits[i] - s.Temperature*math32.Log(-math32.Log(uniform)); score > top {
			top, choice = score, i
		}
	}
	if gpu.WarpMax(w, top) != top {
		choice = len(best)
	}
	choice = gpu.WarpMin(w, choice)
	w.Sync()
	if w.Lane() == 0 {
		tokens[next], position[0] = int32(best[choice]), next
	}
}
