package algo

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/parallel"
)

// Iota sets dst[i] to start + T(i)*step. To repeat one value, use [cuda.Slice.Fill].
func Iota[T Number](s *cuda.Stream, dst cuda.Slice[T], start, step T) error {
	return call("Iota", s, func() error { return arithmeticOf[T]().iota(s, erase(dst), bitsOf(start), bitsOf(step)) })
}

// Map sets dst[i] to f.Map(src[i]). The two may be the same slice.
func Map[T, U any, F Mapper[T, U]](s *cuda.Stream, dst cuda.Slice[U], src cuda.Slice[T], f F) error {
	return call("Map", s, func() error { return mapWith(s, dst, src, f) }, arg("dst", dst).alignedWith(arg("src", src)))
}

// Zip sets dst[i] to f.Zip(a[i], b[i]). Either source may be the same slice as dst.
func Zip[A, B, U any, F Zipper[A, B, U]](s *cuda.Stream, dst cuda.Slice[U], a cuda.Slice[A], b cuda.Slice[B], f F) error {
	to := arg("dst", dst)
	return call("Zip", s, func() error { return zipWith(s, dst, a, b, f) }, to.alignedWith(arg("a", a)), to.alignedWith(arg("b", b)))
}

func mapWith[T, U any, F Mapper[T, U]](s *cuda.Stream, dst cuda.Slice[U], src cuda.Slice[T], f F) error {
	from, inPlace := apart(dst, src)
	dst = target(dst, inPlace)
	if !onHost(s) {
		return launchMapEach(s, cuda.Fill(), dst, from, inPlace, f)
	}
	return runOnHost(s, launchMapEach(s, noThreads(), dst, from, inPlace, f), func() error {
		dst, src, loop := cudaimpl.Elems(dst), cudaimpl.Elems(src), cudaimpl.Loop("algo.Map", mapLoop[T, U, F])
		return parallel.Runs("mapEach", len(dst), func(lo, hi int) { loop(f, dst[lo:hi], src[lo:hi]) })
	}, dst, src.ReadOnly())
}

func zipWith[A, B, U any, F Zipper[A, B, U]](s *cuda.Stream, dst cuda.Slice[U], a cuda.Slice[A], b cuda.Slice[B], f F) error {
	fromA, overA := apart(dst, a)
	fromB, overB := b, false
	if !overA {
		fromB, overB = apart(dst, b)
	}
	dst = target(dst, overA || overB)
	if !onHost(s) {
		return launchZipEach(s, cuda.Fill(), dst, fromA, fromB, overA, overB, f)
	}
	return runOnHost(s, launchZipEach(s, noThreads(), dst, fromA, fromB, overA, overB, f), func() error {
		dst, a, b, loop := cudaimpl.Elems(dst), cudaimpl.Elems(a), cudaimpl.Elems(b), cudaimpl.Loop("algo.Zip", zipLoop[A, B, U, F])
		return parallel.Runs("zipEach", len(dst), func(lo, hi int) { loop(f, dst[lo:hi], a[lo:hi], b[lo:hi]) })
	}, dst, a.ReadOnly(), b.ReadOnly())
}

func (arithmeticOn[T]) iota(s *cuda.Stream, dst untyped, start, step bits) error {
	return launchSteps(s, cuda.Fill(), recast[T](dst), fromBits[T](start), fromBits[T](step))
}

//weft:kernel
func steps[T Number](t gpu.Thread, dst []T, start, step T) {
	for i := range t.Each(len(dst)) {
		dst[i] = start + T(T(i)*step) //nolint:unconvert // not fused, so that the devices agree
	}
}

//weft:kernel gpuonly
func mapEach[T, U any, F Mapper[T, U]](t gpu.Thread, dst []U, src []T, inPlace bool, f F) {
	if canReplace[T, U]() && inPlace {
		for i := range t.Each(len(dst)) {
			dst[i] = f.Map(replaced[T](&dst[i]))
		}
		return
	}
	src = src[:len(dst)]
	for i := range t.Each(len(dst)) {
		dst[i] = f.Map(src[i])
	}
}

//weft:kernel gpuonly
func zipEach[A, B, U any, F Zipper[A, B, U]](t gpu.Thread, dst []U, a []A, b []B, overA, overB bool, f F) {
	switch {
	case canReplace[A, U]() && overA:
		b = b[:len(dst)]
		for i := range t.Each(len(dst)) {
			dst[i] = f.Zip(replaced[A](&dst[i]), b[i])
		}
	case canReplace[B, U]() && overB:
		a = a[:len(dst)]
		for i := range t.Each(len(dst)) {
			dst[i] = f.Zip(a[i], replaced[B](&dst[i]))
		}
	default:
		a, b = a[:len(dst)], b[:len(dst)]
		for i := range t.Each(len(dst)) {
			dst[i] = f.Zip(a[i], b[i])
		}
	}
}
