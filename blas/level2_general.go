package blas

import "github.com/weft-gpu/weft/cuda"

// vectorProduct is y = alpha·a·x + beta·y, for an a that has been entered.
type vectorProduct[T Scalar] struct {
	rows, cols int
	host       func() matrix[T]
	gpu        func(h handle, alpha T, x Vector[T], beta T) error
	// conjugate says that cuBLAS sees the conjugate of a.
	conjugate bool
}

func (a vectorProduct[T]) run(c *call, alpha T, x Vector[T], beta T, y Vector[T]) error {
	x.use(c, "x", read)
	c.empty = false // an empty a or x leaves a sum with no terms, but beta still applies
	y.use(c, "y", scaledBy(beta))
	c.agree("x.N", x.N, "the width of op(a)", a.cols)
	c.agree("y.N", y.N, "the height of op(a)", a.rows)
	if alpha == 0 || a.cols == 0 {
		return scale(c, multiplyOnHost[T], beta, single(General[T]{Rows: y.N, Cols: 1, Stride: max(y.Inc, -y.Inc), Data: y.Data}))
	}
	if a.conjugate && c.live() && c.onGPU() {
		alpha, x, beta = conj(alpha), conjugated(c, x), conj(beta)
		conjugateAround(c, y)
	}
	return c.run(func() { multiplyOnHost(alpha, a.host(), x.host(), beta, y.host()) }, func(h handle) error { return a.gpu(h, alpha, x, beta) })
}

// Gemv sets y = alpha·op(a)·x + beta·y.
func Gemv[T Scalar](s *cuda.Stream, t Transpose, alpha T, a General[T], x Vector[T], beta T, y Vector[T]) error {
	c := begin("Gemv", s)
	a.use(c, "a", read)
	rows, cols := c.apply(t, a.Rows, a.Cols)
	return vectorProduct[T]{rows, cols, func() matrix[T] { return a.host().op(t) }, func(h handle, alpha T, x Vector[T], beta T) error {
		return inPieces[T](cols, longestSpread, beta, func(first, terms int, beta T) error {
			height, width := c.apply(t, rows, terms)
			return gpuFor[T]().gemv(h, flippedOp(t), int32(width), int32(height),
				new(alpha), a.column(t, first), int32(a.Stride), x.piece(first, terms), int32(x.Inc), new(beta), ptr(y.Data), int32(y.Inc))
		})
	}, t == ConjTrans}.run(c, alpha, x, beta, y)
}

// Gbmv is [Gemv] for a band matrix.
func Gbmv[T Scalar](s *cuda.Stream, t Transpose, alpha T, a Band[T], x Vector[T], beta T, y Vector[T]) error {
	c := begin("Gbmv", s)
	span, err := bandSpan(a.Rows, a.Cols, a.KL, a.KU, a.Stride)
	use(c, "a", a.Data, read, one(a.layout()), span, err)
	rows, cols := c.apply(t, a.Rows, a.Cols)
	return vectorProduct[T]{rows, cols, func() matrix[T] { return a.host().op(t) }, func(h handle, alpha T, x Vector[T], beta T) error {
		gbmv := func(a Band[T], px *T, beta T, py *T) error {
			return gpuFor[T]().gbmv(h, flippedOp(t), int32(a.Cols), int32(a.Rows), int32(a.KU), int32(a.KL),
				new(alpha), ptr(a.Data), int32(a.Stride), px, int32(x.Inc), new(beta), py, int32(y.Inc))
		}
		// A column that long would need a matrix of 2³² elements.
		if t != NoTrans || a.KL+a.KU < longestSerial {
			return gbmv(a, ptr(x.Data), beta, ptr(y.Data))
		}
		return inPieces[T](cols, longestSerial, beta, func(first, terms int, beta T) error {
			top := max(first-a.KU, 0) // the first row that reaches the piece
			if top >= rows {
				return nil
			}
			piece := Band[T]{Rows: rows - top, Cols: terms, KL: a.KL + first - top, KU: a.KU - first + top, Stride: a.Stride, Data: a.Data.Slice(top*a.Stride, span)}
			return gbmv(piece, x.piece(first, terms), beta, y.piece(top, rows-top))
		})
	}, t == ConjTrans}.run(c, alpha, x, beta, y)
}

// Ger sets a += alpha·x·yᵀ.
func Ger[T Scalar](s *cuda.Stream, alpha T, x, y Vector[T], a General[T]) error {
	return ger(begin("Ger", s), Trans, alpha, x, y, a)
}

// Gerc sets a += alpha·x·yᴴ.
func Gerc[T Complex](s *cuda.Stream, alpha T, x, y Vector[T], a General[T]) error {
	return ger(begin("Gerc", s), ConjTrans, alpha, x, y, a)
}

func ger[T Scalar](c *call, ty Transpose, alpha T, x, y Vector[T], a General[T]) error {
	x.use(c, "x", read)
	y.use(c, "y", read)
	a.use(c, "a", write)
	c.agree("x.N", x.N, "a.Rows", a.Rows)
	c.agree("y.N", y.N, "a.Cols", a.Cols)
	if alpha == 0 {
		return c.doNothing()
	}
	if ty == ConjTrans {
		y = conjugated(c, y)
	}
	return c.run(func() {
		addOuterOnHost(alpha, x.host(), y.host().op(ty), a.host())
	}, func(h handle) error {
		return gpuFor[T]().ger(h, int32(a.Cols), int32(a.Rows),
			new(alpha), ptr(y.Data), int32(y.Inc), ptr(x.Data), int32(x.Inc), ptr(a.Data), int32(a.Stride))
	})
}
