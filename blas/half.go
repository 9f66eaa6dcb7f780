package blas

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

// HalfResult is what a product of half-precision matrices can be stored as.
type HalfResult interface {
	float32 | gpu.Float16 | gpu.BFloat16
}

// GemmHalf is [Gemm] for half-precision inputs, on a GPU's tensor cores. It sums
// in float32, and rounds once to Out, which must be In or float32. It is fastest
// where sizes and strides are multiples of 8. BFloat16 needs compute capability 8.0.
func GemmHalf[In gpu.Half, Out HalfResult](s *cuda.Stream, ta, tb Transpose, alpha float32, a, b General[In], beta float32, c General[Out]) error {
	return gemmHalf(begin("GemmHalf", s), ta, tb, alpha, single(a), single(b), beta, single(c))
}

// GemmHalfBatched is [GemmHalf] for each matrix of the batches, whose counts must be equal.
func GemmHalfBatched[In gpu.Half, Out HalfResult](s *cuda.Stream, ta, tb Transpose, alpha float32, a, b Batch[In], beta float32, c Batch[Out]) error {
	return gemmHalf(begin("GemmHalfBatched", s), ta, tb, alpha, a, b, beta, c)
}

func gemmHalf[In gpu.Half, Out HalfResult](c *call, ta, tb Transpose, alpha float32, a, b Batch[In], beta float32, out Batch[Out]) error {
	if t := dataType[Out](); t != dataType[In]() && t != dataType[float32]() {
		c.failf("a product of %T can't be stored as %T", *new(In), *new(Out))
	}
	return gemm(c, hostGemmHalf[In, Out], ta, tb, alpha, a, b, beta, out)
}

func hostGemmHalf[In gpu.Half, Out HalfResult](alpha float32, a, b matrix[In], beta float32, c matrix[Out]) {
	wide := widen(c)
	multiplyOnHost(alpha, widen(a), widen(b), beta, wide)
	for i := range c.rows {
		for j, v := range wide.data[i*c.cols:][:c.cols] {
			switch dst := any(c.at(i, j)).(type) {
			case *float32:
				*dst = v
			case *gpu.Float16:
				*dst = gpu.ToFloat16(v)
			case *gpu.BFloat16:
				*dst = gpu.ToBFloat16(v)
			}
		}
	}
}

// widen copies a general matrix.
func widen[T HalfResult](a matrix[T]) matrix[float32] {
	wide := make([]float32, a.rows*a.cols)
	for i := range a.rows {
		for j := range a.cols {
			switch src := any(&a.data[i*a.stride+j]).(type) {
			case *float32:
				wide[i*a.cols+j] = *src
			case *gpu.Float16:
				wide[i*a.cols+j] = src.Float32()
			case *gpu.BFloat16:
				wide[i*a.cols+j] = src.Float32()
			}
		}
	}
	return matrix[float32]{layout: generalLayout(a.rows, a.cols, a.cols), data: wide, transposed: a.transposed}
}
