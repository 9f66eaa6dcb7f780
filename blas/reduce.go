package blas

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/library"
)

// Dot returns xᵀ·y.
func Dot[T Scalar](s *cuda.Stream, x, y Vector[T]) (T, error) {
	return reduce(beginPair("Dot", s, x, read, y, read),
		func() T { return hostFor[T]().dot.strided(x.N, elems(x.Data), x.Inc, elems(y.Data), y.Inc) },
		func(h handle, result *T) error {
			return gpuFor[T]().dot(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc), result)
		})
}

// Dotc returns xᴴ·y.
func Dotc[T Scalar](s *cuda.Stream, x, y Vector[T]) (T, error) {
	return reduce(beginPair("Dotc", s, x, read, y, read),
		func() T { return hostFor[T]().dotc.strided(x.N, elems(x.Data), x.Inc, elems(y.Data), y.Inc) },
		func(h handle, result *T) error {
			return gpuFor[T]().dotc(h, int32(x.N), ptr(x.Data), int32(x.Inc), ptr(y.Data), int32(y.Inc), result)
		})
}

// Asum returns the sum of |re| + |im| over x, to T's precision. The increment must
// be positive.
func Asum[T Scalar](s *cuda.Stream, x Vector[T]) (float64, error) {
	return byWidth[T](asum[T, float32], asum[T, float64])(beginSingle("Asum", s, x, read), x)
}

func asum[T Scalar, R Real](c *call, x Vector[T]) (float64, error) {
	host := *pick[func(int, []T, int) R](new(native.Sasum), new(native.Dasum), new(native.Scasum), new(native.Dzasum))
	v, err := reduce(c, func() R {
		return pairwise(0, x.N, func(lo, hi int) R { return host(hi-lo, elems(x.Data)[lo*x.Inc:], x.Inc) }, add)
	}, func(h handle, result *R) error {
		return gpuMixedFor[T, R]().asum(h, int32(x.N), ptr(x.Data), int32(x.Inc), result)
	})
	return float64(v), err
}

// Nrm2 returns the Euclidean length of x, to T's precision, however large or small
// the squares are. It is NaN if any element is. The increment must be positive.
func Nrm2[T Scalar](s *cuda.Stream, x Vector[T]) (float64, error) {
	return byWidth[T](nrm2[T](launchSquares32), nrm2[T](launchSquares64))(beginSingle("Nrm2", s, x, read), x)
}

func nrm2[T Scalar, R Real, G any](launch launcher[squares[R], R, G]) func(*call, Vector[T]) (float64, error) {
	return func(c *call, x Vector[T]) (float64, error) {
		sum, err := summarize(c, x, launch)
		return float64(R(sum.root())), err
	}
}

// Iamax returns the first index, from zero, at which |re| + |im| is largest, or -1
// if x is empty. A NaN counts as larger than any number. The increment must be positive.
func Iamax[T Scalar](s *cuda.Stream, x Vector[T]) (int, error) {
	return byWidth[T](iamax[T](launchLargest32), iamax[T](launchLargest64))(beginSingle("Iamax", s, x, read), x)
}

func iamax[T Scalar, R Real, G any](launch launcher[largest[R], R, G]) func(*call, Vector[T]) (int, error) {
	return func(c *call, x Vector[T]) (int, error) {
		best, err := summarize(c, x, launch)
		if best.rank == 0 {
			return -1, err
		}
		return best.index, err
	}
}

func (c *call) refuseCapture() {
	if _, captured := graph.Capturing(c.s); captured {
		c.failf("its result is needed now, but %w", graph.ErrCaptured)
	}
}

// reduce is run for a routine that returns a number, which is zero if there are no
// elements. That goes through device memory, since cuBLAS would wait for it with a
// blocked thread, and would not hear of a kernel's panic.
func reduce[R any](c *call, host func() R, onGPU func(handle, *R) error) (v R, err error) {
	c.refuseCapture()
	result := temp(c, cuda.Alloc[R], 1)
	c.operands, c.resultOnDevice = append(c.operands, operand{data: result}), true
	c.queue(func() { *library.Pointer(result) = host() }, func(h handle) error { return onGPU(h, library.Pointer(result)) })
	if c.live() {
		v, c.err = result.At(c.s, 0)
	}
	return v, c.end()
}

type launcher[S any, R Real, G any] = func(s *cuda.Stream, shape cuda.Shape, dst cuda.Slice[S], groups cuda.Slice[G], x cuda.Slice[R], at numbers) error

// summarize is reduce for a reduction of our own, which takes x as real numbers.
func summarize[T Scalar, R Real, G any, S summary[S, R]](c *call, x Vector[T], launch launcher[S, R, G]) (total S, err error) {
	if c.refuseCapture(); !c.live() {
		return total, c.end()
	}
	parts := library.SizeOf[T]() / library.SizeOf[R]()
	at := numbers{x.N, x.Inc * parts, parts}
	var data cuda.Slice[R]
	data, c.err = cuda.Reinterpret[R](x.Data.Slice(0, (x.N-1)*x.Inc+1))
	if !c.onGPU() {
		return reduce(c, func() S {
			return pairwise(0, x.N, func(lo, hi int) S { return addElements(total, elems(data), at, lo, hi, 1) }, S.Merge)
		}, nil)
	}
	var groups cuda.Slice[G]
	if size := library.SizeOf[G](); c.live() && x.Inc == 1 && library.CheckAligned(data.Raw(), size) == nil {
		groups, c.err = cuda.Reinterpret[G](x.Data.Slice(0, x.N-x.N%(size/library.SizeOf[T]())))
	}
	const maxBlocks, leastEach = 1024, 16
	summaries := make([]S, min(ceilDiv(x.N, leastEach*blockSize), maxBlocks))
	if dst := temp(c, cuda.AllocUninit[S], len(summaries)); c.live() {
		if c.err = launch(c.s, cuda.Blocks(gpu.Dim{X: len(summaries)}, gpu.Dim{X: blockSize}), dst, groups, data, at); c.err == nil {
			c.err = dst.Download(c.s, summaries)
		}
	}
	for _, s := range summaries {
		total = total.Merge(s)
	}
	return total, c.end()
}
