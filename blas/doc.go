// Package blas is linear algebra on a device: BLAS levels 1 to 3, through cuBLAS
// on a GPU and in Go on the CPU device.
//
//	a, b, c := blas.NewGeneral(m, k, da), blas.NewGeneral(k, n, db), blas.NewGeneral(m, n, dc)
//	err := blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, b, 0, c)
//
// Matrices are row-major. The names, the types and their layouts are those of
// gonum's packages blas64 and cblas128, with a [cuda.Slice] for data and the element
// as a type parameter. In the formulas, op(A) is A, Aᵀ or Aᴴ as a [Transpose] says.
//
// # Calls
//
// Any goroutine may call anything. A routine queues its work on a stream, within
// automatic ordering, and a graph can capture it. Those that return a number wait
// for it, so they can't be captured. On the CPU device every routine waits.
//
// cuBLAS loads at the first call on a GPU. If it is missing, the error says how to
// install it and matches [ErrNotFound].
//
// # Arguments
//
// Sizes are checked against each other and against the slices before anything is
// queued. On both devices each size, stride and increment must be below 2³¹, as
// must the elements that a vector or a packed matrix spans.
//
// What a routine writes must share no element with its other arguments, and is
// refused if it does. Blocks and triangles of one matrix may interleave, and the two
// vectors of Copy, Swap and Axpy may be the same.
//
// # Results
//
// The devices agree to rounding, however long a sum is. Where beta is zero the output
// is not read, and where alpha is zero the factors are not. Otherwise zero times a NaN
// or an infinity is NaN.
//
// On a GPU, a triangular routine may have more elements that are not finite: a
// product where its other argument has one, and a solution where a diagonal element
// is denormal, or complex and infinite.
package blas

//go:generate go tool weft gen

// cuBLAS sees each matrix transposed. Where that leaves a conjugate, which it can't apply, the
// vectors are conjugated around the call. A column-major stand-in tests the mapping against the CPU
// device.
