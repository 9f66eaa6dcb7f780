package main

import "github.com/weft-gpu/weft/gpu"

//go:generate go tool weft gen

// weight is the type of a model's weights, and of the keys and values that it keeps.
// All arithmetic is in float32.
type weight interface {
	float32 | gpu.Float16 | gpu.BFloat16
}

// A thread takes a chunk of so many channels at a time. Every row is padded with zeros to a whole number of them.
const chunk = 8

func chunkOf[T any](row []T, i int) [chunk]T { return [chunk]T(row[i*chunk:]) }

func dot[T weight](w [chunk]T, x [chunk]float32) (sum float32) {
	for i := range w {
		sum += gpu.Widen(w[i]) * x[i]
	}
	return sum
}
