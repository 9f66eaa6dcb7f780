package blas

import "github.com/weft-gpu/weft/cuda"

// useProduct enters x and y for a product with a matrix of the given shape. If
// cuBLAS will see the conjugate of that matrix, it returns what to give it instead
// of alpha, x and beta.
func useProduct[T Scalar](c *call, rows, cols int, conjugate bool, alpha T, x Vector[T], beta T, y Vector[T]) (T, Vector[T], T) {
	x.use(c, "x", read)
	y.use(c, "y", write)
	c.agree("x.N", x.N, "the width of op(a)", cols)
	c.agree("y.N", y.N, "the height of op(a)", rows)
	if !conjugate || !c.live() || !c.onGPU() {
		return alpha, x, beta
	}
	x = conjugated(c, x)
	conjugateAround(c, y)
	return conj(alpha), x, conj(beta)
}

// Gemv sets y = alpha·op(a)·x + beta·y. As in every BLAS, an empty a leaves y alone.
func Gemv[T Scalar](s *cuda.Stream, t Transpose, alpha T, a General[T], x Vector[T], beta T, y Vector[T]) error {
	c := begin("Gemv", s)
	a.use(c, "a", read)
	rows, cols := c.apply(t, a.Rows, a.Cols)
	alpha, x, beta = useProduct(c, rows, cols, t == ConjTrans, alpha, x, beta, y)
	return c.run(func() {
		hostFor[T]().gemv(t, a.Rows, a.Cols, alpha, elems(a.Data), a.Stride, elems(x.Data), x.Inc, beta, elems(y.Data), y.Inc)
	}, func(h handle) error {
		return gpuFor[T]().gemv(h, flippedOp(t), int32(a.Cols), int32(a.Rows),
			new(alpha), ptr(a.Data), int32(a.Stride), ptr(x.Data), int32(x.Inc), new(beta), ptr(y.Data), int32(y.Inc))
	})
}

// Gbmv is [Gemv] for a band matrix.
func Gbmv[T Scalar](s *cuda.Stream, t Transpose, alpha T, a Band[T], x Vector[T], beta T, y Vector[T]) error {
	c := begin("Gbmv", s)
	span, err := bandSpan(a.Rows, a.Cols, a.KL, a.KU, a.Stride)
	use(c, "a", a.Data, read, span, err)
	rows, cols := c.apply(t, a.Rows, a.Cols)
	alpha, x, beta = useProduct(c, rows, cols, t == ConjTrans, alpha, x, beta, y)
	return c.run(func() {
		hostFor[T]().gbmv(t, a.Rows, a.Cols, a.KL, a.KU, alpha, elems(a.Data), a.Stride, elems(x.Data), x.Inc, beta, elems(y.Data), y.Inc)
	}, func(h handle) error {
		return gpuFor[T]().gbmv(h, flippedOp(t), int32(a.Cols), int32(a.Rows), int32(a.KU), int32(a.KL),
			new(alpha), ptr(a.Data), int32(a.Stride), ptr(x.Data), int32(x.Inc), new(beta), ptr(y.Data), int32(y.Inc))
	})
}

// Ger sets a += alpha·x·yᵀ.
func Ger[T Scalar](s *cuda.Stream, alpha T, x, y Vector[T], a General[T]) error {
	return ger(begin("Ger", s), false, alpha, x, y, a)
}

// Gerc sets a += alpha·x·yᴴ.
func Gerc[T Complex](s *cuda.Stream, alpha T, x, y Vector[T], a General[T]) error {
	return ger(begin("Gerc", s), true, alpha, x, y, a)
}

func ger[T Scalar](c *call, conjugate bool, alpha T, x, y Vector[T], a General[T]) error {
	x.use(c, "x", read)
	y.use(c, "y", read)
	a.use(c, "a", write)
	c.agree("x.N", x.N, "a.Rows", a.Rows)
	c.agree("y.N", y.N, "a.Cols", a.Cols)
	host := hostFor[T]().ger
	if conjugate {
		host, y = hostFor[T]().gerc, conjugated(c, y)
	}
	return c.run(func() {
		host(a.Rows, a.Cols, alpha, elems(x.Data), x.Inc, elems(y.Data), y.Inc, elems(a.Data), a.Stride)
	}, func(h handle) error {
		return gpuFor[T]().ger(h, int32(a.Cols), int32(a.Rows),
			new(alpha), ptr(y.Data), int32(y.Inc), ptr(x.Data), int32(x.Inc), ptr(a.Data), int32(a.Stride))
	})
}
