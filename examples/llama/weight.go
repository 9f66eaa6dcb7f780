package main

import "github.com/weft-gpu/weft/gpu"

//go:generate go tool weft gen

// weight is the type of a model's weights, and of the keys and values that it keeps.
// All arithmetic is in float32.
type weight interface {
	float32 | gpu.Float16 | gpu.BFloat16
}

func widen[T weight](v T) float32 {
	switch v := any(v).(type) {
	case gpu.Float16:
		return v.Float32()
	case gpu.BFloat16:
		return v.Float32()
	}
	return any(v).(float32)
}

func narrow[T weight](x float32) (v T) {
	switch any(v).(type) {
	case gpu.Float16:
		return any(gpu.ToFloat16(x)).(T)
	case gpu.BFloat16:
		return any(gpu.ToBFloat16(x)).(T)
	}
	return any(x).(T)
}

// A thread takes a chunk of so many channels at a time. Every row is padded with zeros to a whole number of them.
const chunk = 8

func chunkOf[T any](row []T, i int) [chunk]T { return [chunk]T(row[i*chunk:]) }

func dot[T weight](w [chunk]T, x [chunk]float32) (sum float32) {
	for i := range w {
		sum += widen(w[i]) * x[i]
	}
	return sum
}
