package main

import (
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/gpu/tile"
)

const height, width = 128, 256

// product returns the tile of a×b at top and left.
func product(t gpu.Thread, a, b gpu.Tensor2[gpu.BFloat16], top, left int) tile.Tile[float32] {
	const depth = 64
	steps := (a.Dim(1) + depth - 1) / depth
	as, bs := tile.At(t, a, top, 0, height, depth).Across(steps), tile.At(t, b, 0, left, depth, width).Down(steps)
	sum := tile.Zeros[float32](t, height, width)
	for range steps {
		sum = tile.MultiplyAdd(as.Next(), bs.Next(), sum)
	}
	return sum
}

//weft:kernel block=256
func multiply(t gpu.Thread, c, a, b gpu.Tensor2[gpu.BFloat16]) {
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), height, width) {
		tile.At(t, c, top, left, height, width).Store(tile.Map(product(t, a, b, top, left), gpu.ToBFloat16))
	}
}

// layer sets c to GELU(a×b + bias).
//
//weft:kernel block=256 fastmath
func layer(t gpu.Thread, c, a, b gpu.Tensor2[gpu.BFloat16], bias gpu.Tensor1[gpu.BFloat16]) {
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), height, width) {
		tile.At(t, c, top, left, height, width).Store(tile.Combine(product(t, a, b, top, left), tile.Row(t, bias, left, width).Load(),
			func(x float32, bias gpu.BFloat16) gpu.BFloat16 {
				x += bias.Float32()
				return gpu.ToBFloat16(x / 2 * (1 + math32.Tanh(x*(0.7978846+0.035677408*x*x))))
			}))
	}
}

// multiplyBytes sets c to the product of a and the transpose of b.
//
//weft:kernel block=256
func multiplyBytes(t gpu.Thread, c gpu.Tensor2[gpu.BFloat16], a, b gpu.Tensor2[gpu.Float8E4M3]) {
	const depth = 256
	steps := (a.Dim(1) + depth - 1) / depth
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), height, width) {
		as, bs := tile.At(t, a, top, 0, height, depth).Across(steps), tile.At(t, b, left, 0, width, depth).Across(steps)
		sum := tile.Zeros[float32](t, height, width)
		for range steps {
			sum = tile.MultiplyAdd(as.Next(), bs.Next().T(), sum)
		}
		tile.At(t, c, top, left, height, width).Store(tile.Map(sum, gpu.ToBFloat16))
	}
}
