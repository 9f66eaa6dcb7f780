package main

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
)

//go:generate go tool weft gen

// texel is red, green and blue, each multiplied by alpha, and then alpha. So
// the colour of a transparent pixel doesn't bleed into its neighbours.
type texel = [4]uint16

// tap is a place to sample, in pixels from the one being computed.
type tap struct{ offset, weight float32 }

// gaussian returns the taps of a blur, and how many pixels it reaches to each
// side. A linear filter mixes two neighbours for free, so a tap serves two.
func gaussian(sigma float64) (taps []tap, reach int) {
	reach = int(math.Ceil(3 * sigma))
	weights, total := make([]float64, 2*reach+2), 0.0
	for i := range 2*reach + 1 {
		d := float64(i-reach) / sigma
		weights[i] = math.Exp(-d * d / 2)
		total += weights[i]
	}
	for i := 0; i < len(weights); i += 2 {
		if both := weights[i] + weights[i+1]; both > 0 {
			taps = append(taps, tap{float32(float64(i-reach) + weights[i+1]/both), float32(both / total)})
		}
	}
	return taps, reach
}

// filter sums the taps around the pixel x, y, in the direction dx, dy.
func filter(in gpu.Texture[[4]float32], taps []tap, x, y int, dx, dy float32) (out texel) {
	var sum [4]float32
	for _, tap := range taps {
		v := in.Sample2D(float32(x)+0.5+dx*tap.offset, float32(y)+0.5+dy*tap.offset)
		for c := range 4 {
			sum[c] += tap.weight * v[c]
		}
	}
	for c := range 4 {
		out[c] = uint16(min(sum[c], 1)*math.MaxUint16 + 0.5)
	}
	return out
}

// across blurs the rows, and drops a margin of reach pixels at their ends.
//
//weft:kernel block=16x16
func across(t gpu.Thread, out gpu.Surface[texel], in gpu.Texture[[4]float32], taps []tap, reach int) {
	if p := t.Global(); p.X < out.Size().X && p.Y < out.Size().Y {
		out.Set2D(p.X, p.Y, filter(in, taps, p.X+reach, p.Y, 1, 0))
	}
}

// down does the same for the columns.
//
//weft:kernel block=16x16
func down(t gpu.Thread, out []texel, size gpu.Dim, in gpu.Texture[[4]float32], taps []tap, reach int) {
	if p := t.Global(); p.X < size.X && p.Y < size.Y {
		out[p.Y*size.X+p.X] = filter(in, taps, p.X, p.Y+reach, 0, 1)
	}
}
