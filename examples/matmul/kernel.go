package main

import (
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/tile"
)

// A block computes height×width outputs at a time, and takes depth terms of each sum in a step.
const height, width, depth = 128, 256, 64

// multiply sets c to a×b, for matrices of any size and any number of blocks.
//
//weft:kernel block=256
func multiply(t gpu.Thread, c, a, b gpu.Tensor2[gpu.BFloat16]) {
	steps := (a.Dim(1) + depth - 1) / depth
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), height, width) {
		as := tile.At(t, a, top, 0, height, depth).Across(steps)
		bs := tile.At(t, b, 0, left, depth, width).Down(steps)
		sum := tile.Zeros[float32](t, height, width)
		for range steps {
			sum = tile.MultiplyAdd(as.Next(), bs.Next(), sum)
		}
		tile.At(t, c, top, left, height, width).Store(tile.Map(sum, gpu.ToBFloat16))
	}
}
