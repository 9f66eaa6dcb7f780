package blas

import "github.com/weft-gpu/weft/cuda"

// Symv sets y = alpha·a·x + beta·y, for a symmetric a.
func Symv[T Real](s *cuda.Stream, alpha T, a Symmetric[T], x Vector[T], beta T, y Vector[T]) error {
	return hemv(begin("Symv", s), alpha, a.shape(), a.Data, x, beta, y)
}

// Sbmv is [Symv] for a band matrix.
func Sbmv[T Real](s *cuda.Stream, alpha T, a SymmetricBand[T], x Vector[T], beta T, y Vector[T]) error {
	return hemv(begin("Sbmv", s), alpha, a.shape(), a.Data, x, beta, y)
}

// Spmv is [Symv] for a packed matrix.
func Spmv[T Real](s *cuda.Stream, alpha T, a SymmetricPacked[T], x Vector[T], beta T, y Vector[T]) error {
	return hemv(begin("Spmv", s), alpha, a.shape(), a.Data, x, beta, y)
}

// Hemv sets y = alpha·a·x + beta·y, for a Hermitian a.
func Hemv[T Complex](s *cuda.Stream, alpha T, a Symmetric[T], x Vector[T], beta T, y Vector[T]) error {
	return hemv(begin("Hemv", s), alpha, a.shape(), a.Data, x, beta, y)
}

// Hbmv is [Hemv] for a band matrix.
func Hbmv[T Complex](s *cuda.Stream, alpha T, a SymmetricBand[T], x Vector[T], beta T, y Vector[T]) error {
	return hemv(begin("Hbmv", s), alpha, a.shape(), a.Data, x, beta, y)
}

// Hpmv is [Hemv] for a packed matrix.
func Hpmv[T Complex](s *cuda.Stream, alpha T, a SymmetricPacked[T], x Vector[T], beta T, y Vector[T]) error {
	return hemv(begin("Hpmv", s), alpha, a.shape(), a.Data, x, beta, y)
}

// cuBLAS sees the transpose of a Hermitian matrix, which is its conjugate.
func hemv[T Scalar](c *call, alpha T, a shape, data cuda.Slice[T], x Vector[T], beta T, y Vector[T]) error {
	useTriangle(c, "a", a, data, read)
	return vectorProduct[T]{a.n, a.n, func() matrix[T] { return triangle(a, elems(data), hermitian) }, func(h handle, alpha T, x Vector[T], beta T) error {
		r, u, n, incx, incy := gpuFor[T](), flippedFill(a.uplo), int32(a.n), int32(x.Inc), int32(y.Inc)
		switch a.storage {
		case banded:
			return r.hbmv(h, u, n, int32(a.k), new(alpha), ptr(data), int32(a.stride), ptr(x.Data), incx, new(beta), ptr(y.Data), incy)
		case packed:
			return r.hpmv(h, u, n, new(alpha), ptr(data), ptr(x.Data), incx, new(beta), ptr(y.Data), incy)
		}
		return r.hemv(h, u, n, new(alpha), ptr(data), int32(a.stride), ptr(x.Data), incx, new(beta), ptr(y.Data), incy)
	}, true}.run(c, alpha, x, beta, y)
}

// Syr sets a += alpha·x·xᵀ.
func Syr[T Real](s *cuda.Stream, alpha T, x Vector[T], a Symmetric[T]) error {
	return her[T, T](begin("Syr", s), float64(alpha), x, a.shape(), a.Data)
}

// Spr is [Syr] for a packed matrix.
func Spr[T Real](s *cuda.Stream, alpha T, x Vector[T], a SymmetricPacked[T]) error {
	return her[T, T](begin("Spr", s), float64(alpha), x, a.shape(), a.Data)
}

// Her sets a += alpha·x·xᴴ.
func Her[T Complex](s *cuda.Stream, alpha float64, x Vector[T], a Symmetric[T]) error {
	return byWidth[T](her[T, float32], her[T, float64])(begin("Her", s), alpha, x, a.shape(), a.Data)
}

// Hpr is [Her] for a packed matrix.
func Hpr[T Complex](s *cuda.Stream, alpha float64, x Vector[T], a SymmetricPacked[T]) error {
	return byWidth[T](her[T, float32], her[T, float64])(begin("Hpr", s), alpha, x, a.shape(), a.Data)
}

func her[T Scalar, R Real](c *call, alpha float64, x Vector[T], a shape, data cuda.Slice[T]) error {
	x.use(c, "x", read)
	useTriangle(c, "a", a, data, write)
	c.agree("x.N", x.N, "a.N", a.n)
	if R(alpha) == 0 {
		return c.doNothing()
	}
	x = conjugated(c, x)
	return c.run(func() {
		addOuterOnHost(fromReal[T](alpha), x.host(), x.host().op(ConjTrans), triangle(a, elems(data), hermitian))
	}, func(h handle) error {
		r, u, n := gpuMixedFor[T, R](), flippedFill(a.uplo), int32(a.n)
		if a.storage == packed {
			return r.hpr(h, u, n, new(R(alpha)), ptr(x.Data), int32(x.Inc), ptr(data))
		}
		return r.her(h, u, n, new(R(alpha)), ptr(x.Data), int32(x.Inc), ptr(data), int32(a.stride))
	})
}

// Syr2 sets a += alpha·x·yᵀ + alpha·y·xᵀ.
func Syr2[T Real](s *cuda.Stream, alpha T, x, y Vector[T], a Symmetric[T]) error {
	return her2(begin("Syr2", s), alpha, x, y, a.shape(), a.Data)
}

// Spr2 is [Syr2] for a packed matrix.
func Spr2[T Real](s *cuda.Stream, alpha T, x, y Vector[T], a SymmetricPacked[T]) error {
	return her2(begin("Spr2", s), alpha, x, y, a.shape(), a.Data)
}

// Her2 sets a += alpha·x·yᴴ + conj(alpha)·y·xᴴ.
func Her2[T Complex](s *cuda.Stream, alpha T, x, y Vector[T], a Symmetric[T]) error {
	return her2(begin("Her2", s), alpha, x, y, a.shape(), a.Data)
}

// Hpr2 is [Her2] for a packed matrix.
func Hpr2[T Complex](s *cuda.Stream, alpha T, x, y Vector[T], a SymmetricPacked[T]) error {
	return her2(begin("Hpr2", s), alpha, x, y, a.shape(), a.Data)
}

func her2[T Scalar](c *call, alpha T, x, y Vector[T], a shape, data cuda.Slice[T]) error {
	x.use(c, "x", read)
	y.use(c, "y", read)
	useTriangle(c, "a", a, data, write)
	c.agree("x.N", x.N, "a.N", a.n)
	c.agree("y.N", y.N, "a.N", a.n)
	if alpha == 0 {
		return c.doNothing()
	}
	x, y = conjugated(c, x), conjugated(c, y)
	return c.run(func() {
		addOuterOnHost(alpha, x.host(), y.host().op(ConjTrans), triangle(a, elems(data), hermitian))
		addOuterOnHost(conj(alpha), y.host(), x.host().op(ConjTrans), triangle(a, elems(data), hermitian))
	}, func(h handle) error {
		r, u, n := gpuFor[T](), flippedFill(a.uplo), int32(a.n)
		if a.storage == packed {
			return r.hpr2(h, u, n, new(conj(alpha)), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc), ptr(data))
		}
		return r.her2(h, u, n, new(conj(alpha)), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc), ptr(data), int32(a.stride))
	})
}
