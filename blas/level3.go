package blas

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/sys/cublas"
)

// sided requires a square matrix of order n to fit on that side of b.
func (c *call) sided(side Side, n, rows, cols int) {
	switch side {
	case Left:
		c.agree("a.N", n, "b.Rows", rows)
	case Right:
		c.agree("a.N", n, "b.Cols", cols)
	default:
		c.failf("the side %q is not Left or Right", rune(side))
	}
	c.work = float64(n) * float64(rows) * float64(cols)
}

// Symm sets c = alpha·a·b + beta·c for a symmetric a on the left, or the same with
// b·a for one on the right.
func Symm[T Scalar](s *cuda.Stream, side Side, alpha T, a Symmetric[T], b General[T], beta T, c General[T]) error {
	return symm(begin("Symm", s), symmetric, side, alpha, a, b, beta, c)
}

// Hemm is [Symm] for a Hermitian a.
func Hemm[T Complex](s *cuda.Stream, side Side, alpha T, a Symmetric[T], b General[T], beta T, c General[T]) error {
	return symm(begin("Hemm", s), hermitian, side, alpha, a, b, beta, c)
}

func symm[T Scalar](c *call, m mirror, side Side, alpha T, a Symmetric[T], b General[T], beta T, out General[T]) error {
	useTriangle(c, "a", a.shape(), a.Data, read)
	b.use(c, "b", read)
	out.use(c, "c", scaledBy(beta))
	c.sided(side, a.N, b.Rows, b.Cols)
	c.agree("c.Rows", out.Rows, "b.Rows", b.Rows)
	c.agree("c.Cols", out.Cols, "b.Cols", b.Cols)
	if alpha == 0 {
		return scale(c, multiplyOnHost[T], beta, single(out))
	}
	gpu := gpuFor[T]().symm
	if m == hermitian {
		gpu = gpuFor[T]().hemm
	}
	return c.run(func() {
		symmOnHost(side, alpha, triangle(a.shape(), elems(a.Data), m), b.host(), beta, out.host())
	}, func(h handle) error {
		return gpu(h, flippedSide(side), flippedFill(a.Uplo), int32(b.Cols), int32(b.Rows),
			new(alpha), ptr(a.Data), int32(a.Stride), ptr(b.Data), int32(b.Stride), new(beta), ptr(out.Data), int32(out.Stride))
	})
}

// Trmm sets b = alpha·op(a)·b for a on the left, or alpha·b·op(a) for a on the right.
func Trmm[T Scalar](s *cuda.Stream, side Side, t Transpose, alpha T, a Triangular[T], b General[T]) error {
	return triangularMatrix(begin("Trmm", s), multiply, side, t, alpha, a, b)
}

// Trsm is [Trmm] with the inverse of op(a). It does not check that there is one.
func Trsm[T Scalar](s *cuda.Stream, side Side, t Transpose, alpha T, a Triangular[T], b General[T]) error {
	return triangularMatrix(begin("Trsm", s), solve, side, t, alpha, a, b)
}

func triangularMatrix[T Scalar](c *call, act action, side Side, t Transpose, alpha T, a Triangular[T], b General[T]) error {
	c.apply(t, a.N, a.N)
	useTriangle(c, "a", a.shape(), a.Data, read)
	b.use(c, "b", write)
	c.sided(side, a.N, b.Rows, b.Cols)
	if alpha == 0 {
		return scale(c, multiplyOnHost[T], 0, single(b))
	}
	return c.run(func() {
		triangularOnHost(act, side, alpha, triangle(a.shape(), elems(a.Data), nothing).op(t), b.host())
	}, func(h handle) error {
		r, sd, u, op, d := gpuFor[T](), flippedSide(side), flippedFill(a.Uplo), sameOp[T](t), diagType(a.Diag)
		m, n, lda, ldb := int32(b.Cols), int32(b.Rows), int32(a.Stride), int32(b.Stride)
		if act == solve {
			return r.trsm(h, sd, u, op, d, m, n, new(alpha), ptr(a.Data), lda, ptr(b.Data), ldb)
		}
		return r.trmm(h, sd, u, op, d, m, n, new(alpha), ptr(a.Data), lda, ptr(b.Data), ldb, ptr(b.Data), ldb)
	})
}

// rankUpdate is c = alpha·op(a)·op(b)ᵀ + beta·c and its kin. Without b, a is both factors.
type rankUpdate[T Scalar] struct {
	t           Transpose
	alpha, beta T
	a           General[T]
	b           *General[T]
	c           Symmetric[T]
	mirror      mirror
}

// run checks the update. On a GPU, it calls gpu for each piece of the sum.
func (u rankUpdate[T]) run(c *call, gpu func(h handle, u fill, t op, n, k int32, alpha T, a *T, lda int32, b *T, ldb int32, beta T) error) error {
	adjoint, name := Trans, "Trans"
	if u.mirror == hermitian {
		adjoint, name = ConjTrans, "ConjTrans"
	}
	a, b := u.a, u.a
	n, k := c.apply(u.t, a.Rows, a.Cols)
	if u.t != NoTrans && u.t != adjoint && isComplex[T]() {
		c.failf("the transpose must be NoTrans or %s", name)
	}
	useTriangle(c, "c", u.c.shape(), u.c.Data, scaledBy(u.beta))
	c.agree("the height of op(a)", n, "c.N", u.c.N)
	if u.b != nil {
		b = *u.b
		c.agree("b.Rows", b.Rows, "a.Rows", a.Rows)
		c.agree("b.Cols", b.Cols, "a.Cols", a.Cols)
		useFactor(c, "b", single(b))
	}
	useFactor(c, "a", single(a))
	if k == 0 || u.alpha == 0 {
		if u.beta == 1 {
			return c.doNothing()
		}
		a, u.alpha, k = zeroFactor[T](c, u.t, n, 1).General, 0, 1
		b = a
	}
	c.work = float64(n) * float64(n) * float64(k)
	return c.run(func() {
		if out := triangle(u.c.shape(), elems(u.c.Data), u.mirror); u.b == nil {
			rankKOnHost(u.alpha, a.host().op(u.t), u.beta, out)
		} else {
			rank2KOnHost(u.alpha, a.host().op(u.t), b.host().op(u.t), u.beta, out)
		}
	}, func(h handle) error {
		t := cublas.CUBLAS_OP_N
		if u.t == NoTrans {
			t = sameOp[T](adjoint)
		}
		return inPieces[T](k, longestSerial, u.beta, func(first, k int, beta T) error {
			return gpu(h, flippedFill(u.c.Uplo), t, int32(n), int32(k), u.alpha, a.column(u.t, first), int32(a.Stride), b.column(u.t, first), int32(b.Stride), beta)
		})
	})
}

// Syrk sets c = alpha·op(a)·op(a)ᵀ + beta·c. For complex elements t can't be ConjTrans.
func Syrk[T Scalar](s *cuda.Stream, t Transpose, alpha T, a General[T], beta T, c Symmetric[T]) error {
	return rankUpdate[T]{t, alpha, beta, a, nil, c, symmetric}.run(begin("Syrk", s),
		func(h handle, u fill, t op, n, k int32, alpha T, a *T, lda int32, _ *T, _ int32, beta T) error {
			return gpuFor[T]().syrk(h, u, t, n, k, new(alpha), a, lda, new(beta), ptr(c.Data), int32(c.Stride))
		})
}

// Syr2k sets c = alpha·op(a)·op(b)ᵀ + alpha·op(b)·op(a)ᵀ + beta·c. For complex
// elements t can't be ConjTrans.
func Syr2k[T Scalar](s *cuda.Stream, t Transpose, alpha T, a, b General[T], beta T, c Symmetric[T]) error {
	return rankUpdate[T]{t, alpha, beta, a, &b, c, symmetric}.run(begin("Syr2k", s),
		func(h handle, u fill, t op, n, k int32, alpha T, a *T, lda int32, b *T, ldb int32, beta T) error {
			return gpuFor[T]().syr2k(h, u, t, n, k, new(alpha), a, lda, b, ldb, new(beta), ptr(c.Data), int32(c.Stride))
		})
}

// Herk sets c = alpha·op(a)·op(a)ᴴ + beta·c. t can't be Trans.
func Herk[T Complex](s *cuda.Stream, t Transpose, alpha float64, a General[T], beta float64, c Symmetric[T]) error {
	return byWidth[T](herk[T, float32], herk[T, float64])(begin("Herk", s), rankUpdate[T]{t, fromReal[T](alpha), fromReal[T](beta), a, nil, c, hermitian})
}

func herk[T Complex, R Real](c *call, update rankUpdate[T]) error {
	out := update.c
	return update.run(c, func(h handle, u fill, t op, n, k int32, alpha T, a *T, lda int32, _ *T, _ int32, beta T) error {
		return gpuMixedFor[T, R]().herk(h, u, t, n, k, new(toReal[R](alpha)), a, lda, new(toReal[R](beta)), ptr(out.Data), int32(out.Stride))
	})
}

// Her2k sets c = alpha·op(a)·op(b)ᴴ + conj(alpha)·op(b)·op(a)ᴴ + beta·c. t can't be Trans.
func Her2k[T Complex](s *cuda.Stream, t Transpose, alpha T, a, b General[T], beta float64, c Symmetric[T]) error {
	return byWidth[T](her2k[T, float32], her2k[T, float64])(begin("Her2k", s), rankUpdate[T]{t, alpha, fromReal[T](beta), a, &b, c, hermitian})
}

func her2k[T Complex, R Real](c *call, update rankUpdate[T]) error {
	out := update.c
	return update.run(c, func(h handle, u fill, t op, n, k int32, alpha T, a *T, lda int32, b *T, ldb int32, beta T) error {
		// Transposing the sum exchanges its terms. C aligns a complex number to its size, and Go
		// may not if it allocates one together with a real number, so beta gets as much room.
		betas := &[2]R{toReal[R](beta)}
		return gpuMixedFor[T, R]().her2k(h, u, t, n, k, new(conj(alpha)), a, lda, b, ldb, &betas[0], ptr(out.Data), int32(out.Stride))
	})
}
