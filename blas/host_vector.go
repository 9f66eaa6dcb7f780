package blas

// hostRoutines is gonum's level 1 for one element type.
type hostRoutines[T Scalar] struct {
	swap, copy func(n int, x []T, incx int, y []T, incy int)
	axpy       func(n int, alpha T, x []T, incx int, y []T, incy int)
	dot, dotc  dotFunc[T]
}

func hostFor[T Scalar]() *hostRoutines[T] {
	return pick[hostRoutines[T]](&hostS, &hostD, &hostC, &hostZ)
}

var (
	hostS = hostRoutines[float32]{native.Sswap, native.Scopy, native.Saxpy, native.Sdot, native.Sdot}
	hostD = hostRoutines[float64]{native.Dswap, native.Dcopy, native.Daxpy, native.Ddot, native.Ddot}
	hostC = hostRoutines[complex64]{native.Cswap, native.Ccopy, native.Caxpy, native.Cdotu, native.Cdotc}
	hostZ = hostRoutines[complex128]{native.Zswap, native.Zcopy, native.Zaxpy, native.Zdotu, native.Zdotc}
)

// shortSum is the most terms that are added one after another.
const shortSum = 512

// pairwise halves a range until the parts are short, and merges their results. The
// error of such a sum grows with the logarithm of its length.
func pairwise[S any](lo, hi int, short func(lo, hi int) S, merge func(a, b S) S) S {
	if hi-lo <= shortSum {
		return short(lo, hi)
	}
	mid := middle(lo, hi)
	return merge(pairwise(lo, mid, short, merge), pairwise(mid, hi, short, merge))
}

func middle(lo, hi int) int { return lo + ceilDiv(hi-lo, 2*shortSum)*shortSum }

func add[T Scalar](a, b T) T { return a + b }

type dotFunc[T Scalar] func(n int, x []T, incx int, y []T, incy int) T

// strided is dot for any length.
func (dot dotFunc[T]) strided(n int, x []T, incx int, y []T, incy int) T {
	return pairwise(0, n, func(lo, hi int) T {
		start := func(inc int) int { return max(lo*inc, (n-hi)*-inc) }
		return dot(hi-lo, x[start(incx):], incx, y[start(incy):], incy)
	}, add)
}

// long returns xᵀ·y.
func (dot dotFunc[T]) long(x, y []T) T {
	if len(x) > shortSum {
		return dot.strided(len(x), x, 1, y, 1)
	}
	return dot.short(x, y)
}

// short is long for at most shortSum terms.
func (dot dotFunc[T]) short(x, y []T) (sum T) {
	const worthCalling = 12
	if len(x) >= worthCalling {
		return dot(len(x), x, 1, y, 1)
	}
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

// scaleOnHost multiplies even by zero, where gonum would clear a NaN.
func scaleOnHost[T Scalar](alpha T, x []T, inc int) {
	for i := 0; i < len(x); i += inc {
		x[i] = times(alpha, x[i])
	}
}
