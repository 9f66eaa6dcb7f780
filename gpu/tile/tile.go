package tile

import (
	"unsafe" // only for the sizes of elements

	"github.com/weft-gpu/weft/gpu"
)

// Element is what a tile can hold.
type Element interface {
	Float | Int | float32 | int32
}

// Tile is a matrix that is spread over the registers of a block's threads. It is a value:
// no operation changes one. The zero Tile can't be used.
//
// Its rows are a multiple of half the block's threads, and its columns a multiple of 8. Either may
// also be 1, which makes a vector for [Combine].
type Tile[T Element] struct {
	t gpu.Thread
	shape
	regs registers[T]
}

type shape struct{ rows, cols int }

// Shape returns the number of rows and of columns.
func (x Tile[T]) Shape() (rows, cols int) { return x.rows, x.cols }

// Zeros returns a tile of zeros.
func Zeros[T Element](t gpu.Thread, rows, cols int) Tile[T] {
	var zero T
	return Full(t, rows, cols, zero)
}

// Full returns a tile whose elements are all v.
func Full[T Element](t gpu.Thread, rows, cols int, v T) Tile[T] {
	l := layoutOf(t, shape{rows, cols})
	out := make([]T, l.size())
	for i := range out {
		out[i] = v
	}
	return Tile[T]{t, l.shape, pack(out)}
}

// Map returns the tile of f's results for each element of x. Several threads may call f for one element of a vector.
func Map[T, U Element](x Tile[T], f func(T) U) Tile[U] {
	l, in := x.open()
	out := make([]U, l.size())
	for i := range out {
		out[i] = f(in[i])
	}
	return Tile[U]{x.t, x.shape, pack(out)}
}

// MapAt is like [Map], and tells f where in the tile the element lies.
func MapAt[T, U Element](x Tile[T], f func(row, col int, v T) U) Tile[U] {
	l, in := x.open()
	out := make([]U, l.size())
	for i := range out {
		out[i] = f(l.row(i/l.width), l.col(i%l.width), in[i])
	}
	return Tile[U]{x.t, x.shape, pack(out)}
}

// Combine returns the tile of f's results for each element of x and the one at the same place in y.
// If y has one row or one column, that serves for all.
func Combine[T, U, V Element](x Tile[T], y Tile[U], f func(T, U) V) Tile[V] {
	need((y.rows == x.rows || y.rows == 1) && (y.cols == x.cols || y.cols == 1),
		"a tile of %[1]v can't be combined with one of %[2]v: the second must have the same rows and columns, or one of either", x.shape, y.shape)
	l, first := x.open()
	m, second := y.open()
	out := make([]V, l.size())
	for i := range out {
		out[i] = f(first[i], second[i/l.width%m.height*m.width+i%m.width])
	}
	return Tile[V]{x.t, x.shape, pack(out)}
}

// ReduceRows returns a tile of one column, which has the elements of each row of x joined by f. The order
// is unspecified, so f must be commutative and, but for rounding, associative.
func (x Tile[T]) ReduceRows(f func(a, b T) T) Tile[T] {
	needWholeRows()
	l, in := x.open()
	out := make([]T, l.height)
	// A few chains in place of one keep the pipeline full.
	chains := make([]T, min(l.width, 4))
	for r := range out {
		for c := range l.width {
			if v := in[r*l.width+c]; c < len(chains) {
				chains[c] = v
			} else {
				chains[c%len(chains)] = f(chains[c%len(chains)], v)
			}
		}
		v := chains[0]
		for c := 1; c < len(chains); c++ {
			v = f(v, chains[c])
		}
		for lanes := 1; lanes < lanesPerRow && x.cols > 1; lanes *= 2 {
			v = f(v, gpu.ShuffleXor(x.t.Warp(), v, lanes))
		}
		out[r] = v
	}
	return Tile[T]{x.t, shape{x.rows, 1}, pack(out)}
}

// Each calls f once for each element, in the thread that holds it.
func (x Tile[T]) Each(f func(row, col int, v T)) {
	l, in := x.open()
	if l.isOwner() {
		for i, v := range in {
			f(l.row(i/l.width), l.col(i%l.width), v)
		}
	}
}

// open returns the thread's elements, row by row.
func (x Tile[T]) open() (layout, []T) {
	l := layoutOf(x.t, x.shape)
	return l, unpack(x.regs, l.size())
}

func sizeOf[T Element]() int {
	var x T
	return int(unsafe.Sizeof(x))
}
