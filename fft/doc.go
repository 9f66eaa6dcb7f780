// Package fft is discrete Fourier transforms on a device, in one to three
// dimensions: through cuFFT on a GPU and gonum on the CPU device.
//
//	plan, err := fft.NewPlan[complex64](ctx, 1, height, width)
//	...
//	defer plan.Close()
//	err = plan.Forward(s, spectrum, image)
//
// Data is row-major with no gaps, and a batch is one transform after another.
// Forward multiplies by exp(-2πi·jk/n), and Inverse by exp(+2πi·jk/n). Neither
// scales, so one after the other multiplies by the product of the sizes. Sizes
// whose prime factors are at most 7 are fastest.
//
// A plan may be used by any goroutines and streams at once. A transform is queued
// on a stream, within automatic ordering, and a graph can capture it. On the CPU
// device it waits, and computes in float64 on one core.
//
// cuFFT loads with the first plan on a GPU. If it is missing, the error says how to
// install it and matches [ErrNotFound].
package fft

//go:generate go tool weft gen
