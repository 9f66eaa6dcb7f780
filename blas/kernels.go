package blas

import (
	"math"
	"unsafe" // for the size of a type parameter

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

// cuBLAS loses denormals in a norm, and has no rule for a NaN among the largest
// elements. So these reductions are Go, which both devices run.

// numbers says where a vector's n elements are among its real numbers: each has one
// or two parts, and is step after the last.
type numbers struct{ n, step, parts int }

// summary is what a reduction keeps of some elements. Its zero value stands for none.
type summary[S any, R Real] interface {
	Merge(S) S
	// These add element i, which follows the others.
	WithReal(v R, i int) S
	WithComplex(re, im R, i int) S
}

// squares is a sum of squares, split so that none overflows or underflows: those of
// small numbers are scaled up by rescale², and those of large ones down.
type squares[R Real] struct{ small, medium, large float64 }

const rescale, ordinary = 0x1p600, 0x1p480

func (a squares[R]) Merge(b squares[R]) squares[R] {
	return squares[R]{a.small + b.small, a.medium + b.medium, a.large + b.large}
}

func (a squares[R]) WithReal(part R, _ int) squares[R] {
	switch v := float64(part); {
	case isWide[R]() && math.Abs(v) > ordinary:
		a.large += (v / rescale) * (v / rescale)
	case isWide[R]() && math.Abs(v) < 1/ordinary:
		a.small += (v * rescale) * (v * rescale)
	default:
		a.medium += v * v
	}
	return a
}

func (a squares[R]) WithComplex(re, im R, i int) squares[R] { return a.WithReal(re, i).WithReal(im, i) }

func (a squares[R]) root() float64 {
	if math.IsNaN(a.medium) { // which Hypot would drop beside an infinity
		return a.medium
	}
	return math.Hypot(math.Hypot(math.Sqrt(a.large)*rescale, math.Sqrt(a.medium)), math.Sqrt(a.small)/rescale)
}

// largest is the first of the largest elements. Its rank rises with |re| + |im|, and
// is highest for a NaN.
type largest[R Real] struct {
	rank  uint64
	index int
}

func (a largest[R]) Merge(b largest[R]) largest[R] {
	if b.rank > a.rank || b.rank == a.rank && b.index < a.index {
		return b
	}
	return a
}

func (a largest[R]) WithReal(v R, i int) largest[R] {
	// Without their signs, floats order as their bits do, and NaNs follow infinity.
	var rank uint64
	if isWide[R]() {
		rank = min(math.Float64bits(float64(v))&^(1<<63), 0x7ff<<52+1) + 1
	} else {
		rank = uint64(min(math.Float32bits(float32(v))&^(1<<31), 0xff<<23+1) + 1)
	}
	if rank > a.rank {
		return largest[R]{rank, i}
	}
	return a
}

func (a largest[R]) WithComplex(re, im R, i int) largest[R] { return a.WithReal(abs(re)+abs(im), i) }

func isWide[R Real]() bool { return unsafe.Sizeof(R(0)) == 8 }

func abs[R Real](v R) R {
	if isWide[R]() {
		return R(math.Abs(float64(v)))
	}
	return R(math32.Abs(float32(v)))
}

// addElements adds elements lo, lo+by and so on, below hi.
func addElements[S summary[S, R], R Real](s S, x []R, at numbers, lo, hi, by int) S {
	for i := lo; i < hi; i += by {
		if at.parts == 1 {
			s = s.WithReal(x[i*at.step], i)
		} else {
			s = s.WithComplex(x[i*at.step], x[i*at.step+1], i)
		}
	}
	return s
}

const blockSize = 256

// summarizeBlock writes a summary for each block. The first elements come as groups
// of 16 bytes, if they are aligned and have no gaps.
func summarizeBlock[S summary[S, R], R Real, G [4]R | [2]R](t gpu.Thread, dst []S, groups []G, x []R, at numbers, load func(*G) G) {
	var (
		own   S
		group G
	)
	each, threads := len(group)/at.parts, len(dst)*blockSize
	for g := t.Global().X; g < len(groups); g += threads {
		if group = load(&groups[g]); at.parts == 1 {
			for i := range len(group) {
				own = own.WithReal(group[i], g*len(group)+i)
			}
		} else {
			for i := range len(group) / 2 {
				own = own.WithComplex(group[2*i], group[2*i+1], g*(len(group)/2)+i)
			}
		}
	}
	all, me := gpu.Shared[[blockSize]S](t), t.Local().X
	all[me] = addElements(own, x, at, len(groups)*each+t.Global().X, at.n, threads)
	for half := blockSize / 2; half > 0; half /= 2 {
		if t.Sync(); me < half {
			all[me] = all[me].Merge(all[me+half])
		}
	}
	if me == 0 {
		dst[t.Block().X] = all[0]
	}
}

//weft:kernel block=256
func squares32(t gpu.Thread, dst []squares[float32], groups [][4]float32, x []float32, at numbers) {
	summarizeBlock(t, dst, groups, x, at, gpu.LoadVector)
}

//weft:kernel block=256
func squares64(t gpu.Thread, dst []squares[float64], groups [][2]float64, x []float64, at numbers) {
	summarizeBlock(t, dst, groups, x, at, gpu.LoadVector)
}

//weft:kernel block=256
func largest32(t gpu.Thread, dst []largest[float32], groups [][4]float32, x []float32, at numbers) {
	summarizeBlock(t, dst, groups, x, at, gpu.LoadVector)
}

//weft:kernel block=256
func largest64(t gpu.Thread, dst []largest[float64], groups [][2]float64, x []float64, at numbers) {
	summarizeBlock(t, dst, groups, x, at, gpu.LoadVector)
}
