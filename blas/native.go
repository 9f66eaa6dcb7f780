package blas

import "gonum.org/v1/gonum/blas/gonum"

// native does most of level 1 on the CPU device, and levels 1 and 2 for an [Adapter].
var native mended

// mended is gonum without the faults of version 0.18. On amd64, its Sger and Dger
// read outside a vector whose increment is negative, so they get a copy in order.
type mended struct{ gonum.Implementation }

func (g mended) Sger(m, n int, alpha float32, x []float32, incx int, y []float32, incy int, a []float32, lda int) {
	x, incx = forward(m, x, incx)
	y, incy = forward(n, y, incy)
	g.Implementation.Sger(m, n, alpha, x, incx, y, incy, a, lda)
}

func (g mended) Dger(m, n int, alpha float64, x []float64, incx int, y []float64, incy int, a []float64, lda int) {
	x, incx = forward(m, x, incx)
	y, incy = forward(n, y, incy)
	g.Implementation.Dger(m, n, alpha, x, incx, y, incy, a, lda)
}

// forward returns x's n elements with a positive increment. A vector that is too
// short stays so, for gonum to refuse in its own words.
func forward[T Real](n int, x []T, inc int) ([]T, int) {
	if inc >= 0 || n <= 0 {
		return x, inc
	}
	if len(x) == 0 || (len(x)-1)/-inc < n-1 {
		return nil, 1
	}
	ordered := make([]T, n)
	for i := range ordered {
		ordered[i] = x[(n-1-i)*-inc]
	}
	return ordered, 1
}
