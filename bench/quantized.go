package main

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weft-gpu/weft/bench/internal/quantized"
	"github.com/weft-gpu/weft/bench/internal/suite"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// The products with small weights, with the data of suite/quantized.cu.

// matVec is what they share. The full size is that of the last layer of a model of 1B parameters.
type matVec struct {
	*fixture
	// A row has n vectors of 16 bytes, and cols weights before its padding.
	rows, cols, n int
	shape         cuda.Shape
	words         cuda.Slice[uint32]
	x             cuda.Slice[gpu.BFloat16]
	y, scales     cuda.Slice[float32]
}

func newMatVec(f *fixture, perVector, rows int, mask uint32) *matVec {
	m := &matVec{fixture: f, rows: f.size(128256, 37), cols: f.size(2048, 1101)}
	m.n = (m.cols + perVector - 1) / perVector
	m.shape = cuda.Threads((m.rows + rows - 1) / rows * 32)
	m.words = build(f, 4*m.rows*m.n, func(i int) uint32 { return suite.Mix(1, uint32(i)) & mask })
	m.x = build(f, m.n*perVector, func(i int) (x gpu.BFloat16) {
		if i < m.cols {
			x = gpu.BFloat16FromBits(uint16(0x3e00 | suite.Mix(3, uint32(i))&0x81ff))
		}
		return x
	})
	m.y, m.scales = zeros[float32](f, m.rows), between(f, m.rows, 4, 0.5, 1)
	return m
}

func viewAs[T, U any](f *fixture, d cuda.Slice[U]) cuda.Slice[T] {
	view, err := cuda.Reinterpret[T](d)
	f.err = cmp.Or(f.err, err)
	return view
}

// trial takes a function that returns all the weights, padding included.
func (m *matVec) trial(launch func() error, weights func() []float64) trial {
	// One launch is so short that the time to start it would show.
	repeated := func() (err error) {
		for range m.size(10, 1) {
			err = cmp.Or(err, launch())
		}
		return err
	}
	return trial{launch: repeated, checksum: approximate[float32](m.fixture, m.y), check: func() error {
		got, x, scales, w := onHost(m.fixture, m.y), onHost(m.fixture, m.x), onHost(m.fixture, m.scales), weights()
		return every(m.rows, func(row int) error {
			var want, size float64
			for j, v := range x[:m.cols] {
				term := w[row*len(x)+j] * float64(v.Float32()) * float64(scales[row])
				want, size = want+term, size+math.Abs(term)
			}
			if !(math.Abs(float64(got[row])-want) <= 1e-6*size) {
				return fmt.Errorf("got %v, want %v", got[row], want)
			}
			return nil
		})
	}}
}

func converted[T any](all []T, value func(i int, x T) float32) []float64 {
	wide := make([]float64, len(all))
	for i, x := range all {
		wide[i] = float64(value(i, x))
	}
	return wide
}

func matVecFP8(f *fixture) trial {
	m := newMatVec(f, 16, quantized.Rows8, 0xbfbfbfbf) // which leaves out the NaNs
	w, x := viewAs[[16]gpu.Float8E4M3](f, m.words), viewAs[[16]gpu.BFloat16](f, m.x)
	return m.trial(func() error { return quantized.LaunchFP8(f.s, m.shape, m.y, w, m.scales, x) }, func() []float64 {
		return converted(fetchAs[gpu.Float8E4M3](f, w), func(_ int, x gpu.Float8E4M3) float32 { return x.Float32() })
	})
}

func matVecInt8(f *fixture) trial {
	m := newMatVec(f, 16, quantized.Rows8, math.MaxUint32)
	w, x := viewAs[[16]int8](f, m.words), viewAs[[16]gpu.BFloat16](f, m.x)
	return m.trial(func() error { return quantized.LaunchInt8(f.s, m.shape, m.y, w, m.scales, x) }, func() []float64 {
		return converted(fetchAs[int8](f, w), func(_ int, x int8) float32 { return float32(x) })
	})
}

func matVecInt4(f *fixture) trial {
	m := newMatVec(f, 32, quantized.Rows4, math.MaxUint32)
	w, x := viewAs[[4]uint32](f, m.words), viewAs[[32]gpu.BFloat16](f, m.x)
	groups := build(f, w.Len(), func(i int) gpu.Float16 { return gpu.Float16FromBits(uint16(0x3800 + below(2, i, 0x400))) })
	return m.trial(func() error { return quantized.LaunchInt4(f.s, m.shape, m.y, w, groups, m.scales, x) }, func() []float64 {
		bytes, groups := fetchAs[uint8](f, w), onHost(f, groups)
		return converted(make([]struct{}, 2*len(bytes)), func(i int, _ struct{}) float32 {
			return (float32(bytes[i/2]>>(i%2*4)&15) - 8) * groups[i/32].Float32()
		})
	})
}
