package blas

import "github.com/weft-gpu/weft/cuda"

// action is what a triangular matrix does to the other argument.
type action bool

const multiply, solve action = false, true

// Trmv sets x = op(a)·x.
func Trmv[T Scalar](s *cuda.Stream, t Transpose, a Triangular[T], x Vector[T]) error {
	return triangularVector(begin("Trmv", s), multiply, t, a.shape(), a.Data, x)
}

// Tbmv is [Trmv] for a band matrix.
func Tbmv[T Scalar](s *cuda.Stream, t Transpose, a TriangularBand[T], x Vector[T]) error {
	return triangularVector(begin("Tbmv", s), multiply, t, a.shape(), a.Data, x)
}

// Tpmv is [Trmv] for a packed matrix.
func Tpmv[T Scalar](s *cuda.Stream, t Transpose, a TriangularPacked[T], x Vector[T]) error {
	return triangularVector(begin("Tpmv", s), multiply, t, a.shape(), a.Data, x)
}

// Trsv sets x = op(a)⁻¹·x. It does not check that a has an inverse.
func Trsv[T Scalar](s *cuda.Stream, t Transpose, a Triangular[T], x Vector[T]) error {
	return triangularVector(begin("Trsv", s), solve, t, a.shape(), a.Data, x)
}

// Tbsv is [Trsv] for a band matrix.
func Tbsv[T Scalar](s *cuda.Stream, t Transpose, a TriangularBand[T], x Vector[T]) error {
	return triangularVector(begin("Tbsv", s), solve, t, a.shape(), a.Data, x)
}

// Tpsv is [Trsv] for a packed matrix.
func Tpsv[T Scalar](s *cuda.Stream, t Transpose, a TriangularPacked[T], x Vector[T]) error {
	return triangularVector(begin("Tpsv", s), solve, t, a.shape(), a.Data, x)
}

func triangularVector[T Scalar](c *call, act action, t Transpose, a shape, data cuda.Slice[T], x Vector[T]) error {
	c.apply(t, a.n, a.n)
	useTriangle(c, "a", a, data, read)
	x.use(c, "x", write)
	c.agree("x.N", x.N, "a.N", a.n)
	if t == ConjTrans {
		conjugateAround(c, x)
	}
	return c.run(func() {
		triangularOnHost(act, Left, 1, triangle(a, elems(data), nothing).op(t), x.host())
	}, func(h handle) error {
		r, u, op, d, n := gpuFor[T](), flippedFill(a.uplo), flippedOp(t), diagType(a.diag), int32(a.n)
		switch a.storage {
		case banded:
			return choose(act, r.tbmv, r.tbsv)(h, u, op, d, n, int32(a.k), ptr(data), int32(a.stride), ptr(x.Data), int32(x.Inc))
		case packed:
			return choose(act, r.tpmv, r.tpsv)(h, u, op, d, n, ptr(data), ptr(x.Data), int32(x.Inc))
		}
		return choose(act, r.trmv, r.trsv)(h, u, op, d, n, ptr(data), int32(a.stride), ptr(x.Data), int32(x.Inc))
	})
}

func choose[F any](act action, multiplier, solver F) F {
	if act == solve {
		return solver
	}
	return multiplier
}
