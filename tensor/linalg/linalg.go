// Package linalg multiplies tensors as matrices, through package blas. It stands apart
// so that a program that only uses package tensor links neither that nor gonum.
package linalg

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/tensor"
)

// Element is what can be multiplied. The 16-bit floats are added up in float32.
type Element interface {
	blas.Scalar | gpu.Float16 | gpu.BFloat16
}

// MatMul gives the product of the matrices in the last two dimensions of x and y, as NumPy's @ does. Their
// other dimensions broadcast. An x of rank 1 is a row and a y of rank 1 a column, and the result lacks that dimension.
//
// Transposed and sliced matrices are used where they are. One with a negative stride, or with no stride of 1, is copied first.
func MatMul[T Element](x, y tensor.Operand[T]) tensor.Expr[T] {
	var shape []int
	if x != nil && y != nil && x.Err() == nil && y.Err() == nil {
		var err error
		if shape, err = productShape(x.Shape(), y.Shape()); err != nil {
			x = tensor.Failed[T](err)
		}
	}
	return tensor.Custom("MatMul", shape, multiply[T], x, y)
}

func productShape(x, y []int) ([]int, error) {
	if len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[max(len(y)-2, 0)] {
		if shape, err := tensor.BroadcastShapes(x[:max(len(x)-2, 0)], y[:max(len(y)-2, 0)]); err == nil {
			if len(x) > 1 {
				shape = append(shape, x[len(x)-2])
			}
			if len(y) > 1 {
				shape = append(shape, y[len(y)-1])
			}
			return shape, nil
		}
	}
	return nil, fmt.Errorf("tensor: MatMul: can't multiply %v by %v", x, y)
}

func multiply[T Element](s *cuda.Stream, dst tensor.Tensor[T], factors []tensor.Tensor[T]) error {
	x, y := factors[0], factors[1]
	if x.Len() == 0 || y.Len() == 0 {
		return dst.Fill(s, *new(T))
	}
	if x.Rank() == 1 {
		x = x.Reshape(1, -1)
	}
	if y.Rank() == 1 {
		y = y.Reshape(-1, 1)
	}
	for _, factor := range []*tensor.Tensor[T]{&x, &y} {
		if _, _, ok := storageOf(factor.Shape(), factor.Strides()); !ok {
			clone, err := factor.Clone(s)
			if err != nil {
				return err
			}
			defer clone.Close()
			*factor = clone
		}
	}
	if x.Rank() == 2 && y.Rank() == 2 {
		return gemm(s, dst.Reshape(x.Dim(0), y.Dim(1)), x, y)
	}
	batch, err := tensor.BroadcastShapes(x.Shape()[:x.Rank()-2], y.Shape()[:y.Rank()-2])
	if err != nil {
		return err
	}
	of := func(rows, cols int) []int { return append(slices.Clip(batch), rows, cols) }
	m, k, n := x.Dim(-2), x.Dim(-1), y.Dim(-1)
	return batches(s, dst.Reshape(of(m, n)...), x.Broadcast(of(m, k)...), y.Broadcast(of(k, n)...))
}

// batches makes one call of all the dimensions that it can, and loops over the others.
func batches[T Element](s *cuda.Stream, dst, x, y tensor.Tensor[T]) error {
	m, k, n := x.Dim(-2), x.Dim(-1), y.Dim(-1)
	xs, ys := x.Reshape(-1, m, k), y.Reshape(-1, k, n)
	if cmp.Or(xs.Err(), ys.Err()) != nil {
		for i := range dst.Dim(0) {
			if err := batches(s, dst.Index(0, i), x.Index(0, i), y.Index(0, i)); err != nil {
				return err
			}
		}
		return nil
	}
	// With one y for all, the rows of all the xs are one matrix, which is faster.
	if tall := xs.Reshape(-1, k); ys.Strides()[0] == 0 && tall.Err() == nil && tall.Dim(0) <= math.MaxInt32 {
		if _, _, ok := storageOf(tall.Shape(), tall.Strides()); ok {
			return gemm(s, dst.Reshape(-1, n), tall, ys.Index(0, 0))
		}
	}
	return gemm(s, dst.Reshape(-1, m, n), xs, ys)
}

// storageOf reports whether blas takes the matrices of a layout, and with what stride.
func storageOf(shape, strides []int) (op blas.Transpose, stride int, ok bool) {
	rows, cols, down, across := shape[len(shape)-2], shape[len(shape)-1], strides[len(shape)-2], strides[len(shape)-1]
	switch {
	case slices.Min(strides) < 0:
	case across == 1 && cols <= down && down <= math.MaxInt32:
		return blas.NoTrans, down, true
	case (down == 1 || rows == 1) && rows <= across && across <= math.MaxInt32:
		return blas.Trans, across, true
	}
	return op, 0, false
}

// batchOf takes a tensor of rank 2 or 3.
func batchOf[T any](t tensor.Tensor[T]) (blas.Transpose, blas.Batch[T]) {
	shape, strides := t.Shape(), t.Strides()
	op, stride, _ := storageOf(shape, strides)
	data, _ := t.Data()
	b := blas.Batch[T]{General: blas.General[T]{Rows: t.Dim(-2), Cols: t.Dim(-1), Stride: stride, Data: data}, Count: 1}
	if op == blas.Trans {
		b.Rows, b.Cols = b.Cols, b.Rows
	}
	if len(shape) == 3 && shape[0] > 1 {
		b.Count, b.Step = shape[0], strides[0]
	}
	return op, b
}

func gemm[T Element](s *cuda.Stream, dst, x, y tensor.Tensor[T]) error {
	return gemmOfAny(s, [3]tensor.Tensor[T]{dst, x, y})
}

// gemmOfAny is not generic, so that a user's package doesn't compile the routines of every type.
func gemmOfAny(s *cuda.Stream, all any) error {
	switch all := all.(type) {
	case [3]tensor.Tensor[float32]:
		return call(s, blas.GemmBatched[float32], all)
	case [3]tensor.Tensor[float64]:
		return call(s, blas.GemmBatched[float64], all)
	case [3]tensor.Tensor[complex64]:
		return call(s, blas.GemmBatched[complex64], all)
	case [3]tensor.Tensor[complex128]:
		return call(s, blas.GemmBatched[complex128], all)
	case [3]tensor.Tensor[gpu.Float16]:
		return call(s, blas.GemmHalfBatched[gpu.Float16, gpu.Float16], all)
	default:
		return call(s, blas.GemmHalfBatched[gpu.BFloat16, gpu.BFloat16], all.([3]tensor.Tensor[gpu.BFloat16]))
	}
}

// routine is one of package blas, whose factors have the type S.
type routine[T any, S blas.Scalar] = func(s *cuda.Stream, ta, tb blas.Transpose, alpha S, a, b blas.Batch[T], beta S, c blas.Batch[T]) error

func call[T any, S blas.Scalar](s *cuda.Stream, f routine[T, S], all [3]tensor.Tensor[T]) error {
	_, c := batchOf(all[0])
	ta, a := batchOf(all[1])
	tb, b := batchOf(all[2])
	return f(s, ta, tb, 1, a, b, 0, c)
}
