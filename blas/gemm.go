package blas

import (
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/sys/cublas"
)

// Gemm sets c = alpha·op(a)·op(b) + beta·c.
func Gemm[T Scalar](s *cuda.Stream, ta, tb Transpose, alpha T, a, b General[T], beta T, c General[T]) error {
	return gemm(begin("Gemm", s), multiplyOnHost[T], ta, tb, alpha, single(a), single(b), beta, single(c))
}

// GemmBatched is [Gemm] for each matrix of the batches, whose counts must be equal.
func GemmBatched[T Scalar](s *cuda.Stream, ta, tb Transpose, alpha T, a, b Batch[T], beta T, c Batch[T]) error {
	return gemm(begin("GemmBatched", s), multiplyOnHost[T], ta, tb, alpha, a, b, beta, c)
}

func single[T any](a General[T]) Batch[T] { return Batch[T]{General: a, Count: 1} }

// useFactor enters an input of a product whose output has been entered. If it is
// empty and the output is not, the sum has no terms but beta still applies.
func useFactor[T any](c *call, name string, a Batch[T]) {
	if span, err := batchSpan(a.Rows, a.Cols, a.Stride, a.Count, a.Step, false); span > 0 || err != nil {
		use(c, name, a.Data, read, a.footprint(), span, err)
	}
}

// zeroFactor returns zeros whose op has the given shape. With an alpha of zero, they
// stand for the factors of a product that has no terms or must not read them. cuBLAS
// then has no special case to get right.
func zeroFactor[T any](c *call, t Transpose, rows, cols int) Batch[T] {
	rows, cols = c.apply(t, rows, cols)
	if !c.live() {
		return Batch[T]{}
	}
	a := NewGeneral(rows, cols, temp(c, cuda.Alloc[T], rows*cols))
	a.use(c, "zeros", read)
	return single(a)
}

// host returns one matrix of the batch.
func (a Batch[T]) host(i int) matrix[T] {
	m := a.General.host()
	m.data = m.data[i*a.Step:]
	return m
}

type hostProduct[In, Out any, S Scalar] = func(alpha S, a, b matrix[In], beta S, c matrix[Out])

func gemm[In, Out any, S Scalar](c *call, host hostProduct[In, Out, S], ta, tb Transpose, alpha S, a, b Batch[In], beta S, out Batch[Out]) error {
	m, k := c.apply(ta, a.Rows, a.Cols)
	height, n := c.apply(tb, b.Rows, b.Cols)
	c.agree("the width of op(a)", k, "the height of op(b)", height)
	c.agree("c.Rows", out.Rows, "the height of op(a)", m)
	c.agree("c.Cols", out.Cols, "the width of op(b)", n)
	c.agree("a.Count", a.Count, "c.Count", out.Count)
	c.agree("b.Count", b.Count, "c.Count", out.Count)
	span, err := batchSpan(m, n, out.Stride, out.Count, out.Step, true)
	use(c, "c", out.Data, scaledBy(beta), out.footprint(), span, err)
	useFactor(c, "a", a)
	useFactor(c, "b", b)
	if k == 0 || alpha == 0 {
		return scale(c, host, beta, out)
	}
	return product(c, host, ta, tb, alpha, a, b, beta, out)
}

// scale ends a routine whose product has no terms, or an alpha of zero.
func scale[In, Out any, S Scalar](c *call, host hostProduct[In, Out, S], beta S, out Batch[Out]) error {
	if beta == 1 {
		return c.doNothing()
	}
	return product(c, host, NoTrans, NoTrans, 0, zeroFactor[In](c, NoTrans, out.Rows, 1), zeroFactor[In](c, NoTrans, 1, out.Cols), beta, out)
}

// product runs a general product whose arguments have been entered.
func product[In, Out any, S Scalar](c *call, host hostProduct[In, Out, S], ta, tb Transpose, alpha S, a, b Batch[In], beta S, out Batch[Out]) error {
	m, k := c.apply(ta, a.Rows, a.Cols)
	n := out.Cols
	c.work = float64(m) * float64(n) * float64(k) * float64(out.Count)
	return c.run(func() {
		for i := range out.Count {
			host(alpha, a.host(i).op(ta), b.host(i).op(tb), beta, out.host(i))
		}
	}, func(h handle) error {
		in, compute := dataType[In](), byWidth[S](cublas.CUBLAS_COMPUTE_32F, cublas.CUBLAS_COMPUTE_64F)
		longest := longestSpread
		if out.Count > 1 {
			longest = longestSerial
		}
		return inPieces[Out](k, longest, beta, func(first, k int, beta S) error {
			// cᵀ = op(b)ᵀ·op(a)ᵀ
			pa, pb, pc := unsafe.Pointer(a.column(ta, first)), unsafe.Pointer(b.row(tb, first)), unsafe.Pointer(ptr(out.Data))
			if out.Count == 1 {
				return cublas.GemmEx(h, sameOp[In](tb), sameOp[In](ta), int32(n), int32(m), int32(k),
					unsafe.Pointer(new(alpha)), pb, in, int32(b.Stride), pa, in, int32(a.Stride),
					unsafe.Pointer(new(beta)), pc, dataType[Out](), int32(out.Stride), compute, cublas.CUBLAS_GEMM_DEFAULT)
			}
			return cublas.GemmStridedBatchedEx(h, sameOp[In](tb), sameOp[In](ta), int32(n), int32(m), int32(k),
				unsafe.Pointer(new(alpha)), pb, in, int32(b.Stride), int64(b.Step), pa, in, int32(a.Stride), int64(a.Step),
				unsafe.Pointer(new(beta)), pc, dataType[Out](), int32(out.Stride), int64(out.Step), int32(out.Count), compute, cublas.CUBLAS_GEMM_DEFAULT)
		})
	})
}

func dataType[T any]() cublas.DataType {
	switch any((*T)(nil)).(type) {
	case *gpu.Float16:
		return cublas.CUDA_R_16F
	case *gpu.BFloat16:
		return cublas.CUDA_R_16BF
	case *float64:
		return cublas.CUDA_R_64F
	case *complex64:
		return cublas.CUDA_C_32F
	case *complex128:
		return cublas.CUDA_C_64F
	}
	return cublas.CUDA_R_32F
}
