package blas

import (
	"unsafe" // a piece starts within a slice that has been checked

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/library"
	"github.com/weft-gpu/weft/sys/cublas"
)

// cuBLAS may add all of a product's terms to one number. In single precision that
// drifts, and stops growing at 2²⁴ times a term. So a long sum goes to it in pieces.
const (
	// longestSpread is for Gemm and Gemv, in which cuBLAS spreads a long sum over the
	// GPU by itself. Shorter pieces would slow it.
	longestSpread = 1 << 24
	longestSerial = 1 << 16
)

// inPieces calls add for some of a sum's terms at a time, with the beta that they need.
// An output in half precision is rounded only once, so it has one piece.
func inPieces[Out any, S Scalar](terms, longest int, beta S, add func(first, terms int, beta S) error) error {
	if t := dataType[Out](); t != cublas.CUDA_R_32F && t != cublas.CUDA_C_32F {
		longest = terms
	}
	for first := 0; first < terms; first, beta = first+longest, 1 {
		if err := add(first, min(terms-first, longest), beta); err != nil {
			return err
		}
	}
	return nil
}

func address[T any](d cuda.Slice[T], i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(ptr(d)), i*library.SizeOf[T]()))
}

// column returns where a column of op(a) starts.
func (a General[T]) column(t Transpose, j int) *T {
	if t != NoTrans {
		j *= a.Stride
	}
	return address(a.Data, j)
}

// row returns where a row of op(a) starts.
func (a General[T]) row(t Transpose, i int) *T {
	if t == NoTrans {
		i *= a.Stride
	}
	return address(a.Data, i)
}

// piece returns the lowest address of n elements, from the given one on.
func (x Vector[T]) piece(first, n int) *T {
	return address(x.Data, max(first*x.Inc, (x.N-first-n)*-x.Inc))
}
