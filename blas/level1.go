package blas

import (
	"gonum.org/v1/gonum/blas"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/sys/cublas"
)

func usePair[T Scalar](c *call, x Vector[T], howX access, y Vector[T], howY access) *call {
	x.use(c, "x", howX)
	y.use(c, "y", howY)
	c.agree("x.N", x.N, "y.N", y.N)
	return c
}

// beginPair is for a routine that means the same in any order if x and y are one vector.
func beginPair[T Scalar](name string, s *cuda.Stream, x Vector[T], howX access, y Vector[T], howY access) *call {
	c := begin(name, s)
	c.aliased = x.Data.Raw() == y.Data.Raw() && (x.Inc == y.Inc || x.N == 1)
	return usePair(c, x, howX, y, howY)
}

// beginSingle refuses a reversed vector, for which BLAS would silently do nothing.
func beginSingle[T Scalar](name string, s *cuda.Stream, x Vector[T], how access) *call {
	c := begin(name, s)
	x.use(c, "x", how)
	if x.Inc < 0 {
		c.failf("x: its Inc is %d, and must be positive", x.Inc)
	}
	return c
}

// Copy sets y = x.
func Copy[T Scalar](s *cuda.Stream, x, y Vector[T]) error {
	return beginPair("Copy", s, x, read, y, overwrite).run(
		func() { hostFor[T]().copy(x.N, elems(x.Data), x.Inc, elems(y.Data), y.Inc) },
		func(h handle) error {
			return gpuFor[T]().copy(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc))
		})
}

// Swap exchanges the elements of x and y.
func Swap[T Scalar](s *cuda.Stream, x, y Vector[T]) error {
	return beginPair("Swap", s, x, write, y, write).run(
		func() { hostFor[T]().swap(x.N, elems(x.Data), x.Inc, elems(y.Data), y.Inc) },
		func(h handle) error {
			return gpuFor[T]().swap(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc))
		})
}

// Axpy sets y += alpha·x.
func Axpy[T Scalar](s *cuda.Stream, alpha T, x, y Vector[T]) error {
	c := beginPair("Axpy", s, x, read, y, write)
	if alpha == 0 {
		return c.doNothing()
	}
	return c.run(
		func() { hostFor[T]().axpy(x.N, alpha, elems(x.Data), x.Inc, elems(y.Data), y.Inc) },
		func(h handle) error {
			return gpuFor[T]().axpy(h, int32(x.N), new(alpha), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc))
		})
}

// Scal sets x *= alpha. The increment must be positive. An alpha of zero multiplies
// like any other, so a NaN stays.
func Scal[T Scalar](s *cuda.Stream, alpha T, x Vector[T]) error {
	return beginSingle("Scal", s, x, write).run(
		func() { scaleOnHost(alpha, elems(x.Data)[:(x.N-1)*x.Inc+1], x.Inc) },
		func(h handle) error { return gpuFor[T]().scal(h, int32(x.N), new(alpha), ptr(x.Data), int32(x.Inc)) })
}

// Rot rotates each pair: x, y = cos·x + sin·y, cos·y - sin·x. gonum's blas64.Rotg
// gives the arguments.
func Rot[T Real](s *cuda.Stream, x, y Vector[T], cos, sin T) error {
	host := pick[func(int, []T, int, []T, int, T, T)](new(native.Srot), new(native.Drot))
	gpu := pick[func(handle, int32, *T, int32, *T, int32, *T, *T) error](new(cublas.Srot), new(cublas.Drot))
	return usePair(begin("Rot", s), x, write, y, write).run(
		func() { (*host)(x.N, elems(x.Data), x.Inc, elems(y.Data), y.Inc, cos, sin) },
		func(h handle) error {
			return (*gpu)(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc), new(cos), new(sin))
		})
}

// Rotm applies to each pair a modified rotation, as gonum's blas64.Rotmg gives it.
func Rotm[T Real](s *cuda.Stream, x, y Vector[T], p blas.DrotmParams) error {
	c := usePair(begin("Rotm", s), x, write, y, write)
	if p.Flag < blas.Identity || p.Flag > blas.Diagonal {
		c.failf("the rotation's Flag is %d, which is not one of gonum's", p.Flag)
	}
	gpu := pick[func(handle, int32, *T, int32, *T, int32, *T) error](new(cublas.Srotm), new(cublas.Drotm))
	return c.run(func() {
		switch xs := any(elems(x.Data)).(type) {
		case []float32:
			narrow := blas.SrotmParams{Flag: p.Flag, H: [4]float32{float32(p.H[0]), float32(p.H[1]), float32(p.H[2]), float32(p.H[3])}}
			native.Srotm(x.N, xs, x.Inc, any(elems(y.Data)).([]float32), y.Inc, narrow)
		case []float64:
			native.Drotm(x.N, xs, x.Inc, any(elems(y.Data)).([]float64), y.Inc, p)
		}
	}, func(h handle) error {
		params := [5]T{T(p.Flag), T(p.H[0]), T(p.H[1]), T(p.H[2]), T(p.H[3])}
		return (*gpu)(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc), &params[0])
	})
}
