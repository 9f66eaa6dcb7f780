package tile

import (
	"iter"

	"github.com/weft-gpu/weft/gpu"
)

// Region is a rectangle of a tensor. It may reach past any edge: what lies outside reads
// as zero, and is not written.
type Region[T Element] struct {
	t         gpu.Thread
	m         matrix[T]
	top, left int
	shape
}

// matrix and vector have the fields of a gpu.Tensor2 and a gpu.Tensor1.
type (
	matrix[T Element] struct {
		elems                           []T
		start, rows, cols, down, across int
	}
	vector[T Element] struct {
		elems            []T
		start, n, stride int
	}
)

// At returns the region of rows×cols elements whose first is at top and left.
func At[T Element](t gpu.Thread, m gpu.Tensor2[T], top, left, rows, cols int) Region[T] {
	return region(t, matrixOf(m), top, left, shape{rows, cols})
}

// Row returns cols elements of a vector, from left on, as a region of one row.
func Row[T Element](t gpu.Thread, v gpu.Tensor1[T], left, cols int) Region[T] {
	x := vectorOf(v)
	return region(t, matrix[T]{x.elems, x.start, 1, x.n, 0, x.stride}, 0, left, shape{1, cols})
}

// Column returns rows elements of a vector, from top on, as a region of one column.
func Column[T Element](t gpu.Thread, v gpu.Tensor1[T], top, rows int) Region[T] {
	x := vectorOf(v)
	return region(t, matrix[T]{x.elems, x.start, x.n, 1, x.stride, 1}, top, 0, shape{rows, 1})
}

func region[T Element](t gpu.Thread, m matrix[T], top, left int, s shape) Region[T] {
	agree(m, top, left, 0)
	return Region[T]{t, m, top, left, s}
}

// cachedRows is the height of the stripes in which Cover goes through a matrix.
const cachedRows = 2048

// Cover cuts a matrix of rows×cols into tiles of height×width, and deals them out to the blocks along
// the grid's X. It gives each block the top and left of its own, so any number of blocks covers the matrix.
// Tiles that are worked on at the same time lie close together, and share their factors in the cache.
func Cover(t gpu.Thread, rows, cols, height, width int) iter.Seq2[int, int] {
	return func(yield func(top, left int) bool) {
		down, across, stripe := (max(rows, 0)+height-1)/height, (max(cols, 0)+width-1)/width, max(cachedRows/height, 1)
		pairUp(down%2 == 0 && stripe%2 == 0, rows, cols, height, width)
		for i := t.Block().X; sameInPair(i) < down*across; i += t.GridSize().X {
			first := i / max(across, 1) / stripe * stripe
			within, tall := i-first*across, max(min(stripe, down-first), 1)
			if !yield((first+within%tall)*height, sameInPair(within/tall)*width) {
				return
			}
		}
	}
}

// Load returns the region's elements.
func (r Region[T]) Load() Tile[T] {
	l := layoutOf(r.t, r.shape)
	out := make([]T, l.size())
	switch {
	case onHost():
		hostLoad(r, &l, out)
	case r.movesPairs():
		for i := 0; i+1 < len(out); i += 2 {
			out[i], out[i+1] = loadPair(r.own(&l, i, 1))
		}
	default:
		for i := range out {
			out[i] = loadIf(r.holdsOwn(&l, i), r.own(&l, i, r.m.across))
		}
	}
	return Tile[T]{r.t, r.shape, pack(out)}
}

// Store sets the region's elements. As with any write, other threads see them after a barrier.
func (r Region[T]) Store(x Tile[T]) {
	l, in := r.openFor(x)
	inFours := sizeOf[T]() == 2 && l.width%4 == 0
	switch {
	case onHost():
		hostStore(r, &l, in, func(p *T, v T) { *p = v })
	case onHopper() && r.storeByEngine(&l, in):
	case inFours && both(r.isInside(), r.isAligned(4*sizeOf[T]())):
		r.storeFours(&l, in)
	case !inFours && r.movesPairs():
		for i := 0; i+1 < len(in); i += 2 {
			storePair(l.isOwner(), r.own(&l, i, 1), in[i], in[i+1])
		}
	default:
		for i, v := range in {
			storeIf(both(l.isOwner(), r.holdsOwn(&l, i)), r.own(&l, i, r.m.across), v)
		}
	}
}

// storeFours has neighboring lanes swap pairs, so that each store fills whole sectors of 32 bytes.
func (r *Region[T]) storeFours(l *layout, in []T) {
	odd := l.lane%2 == 1
	for i := 0; i < len(in); i += 4 {
		first, second := join(in[i], in[i+1]), join(in[i+2], in[i+3])
		got := gpu.ShuffleXor(r.t.Warp(), choose(odd, first, second), 1)
		storeWords(l.isOwner(), advance(r.own(l, i, 1), l.lane%2*(colStep(2)-2)), choose(odd, got, first), choose(odd, second, got))
	}
}

// AtomicAdd adds each element of x to the region's, as [gpu.AtomicAdd] does. So blocks can share the terms of a sum.
func AtomicAdd[T float32 | int32](r Region[T], x Tile[T]) {
	l, in := r.openFor(x)
	if onHost() {
		hostStore(r, &l, in, func(p *T, v T) { gpu.AtomicAdd(p, v) })
		return
	}
	for i, v := range in {
		addIf(both(l.isOwner(), r.holdsOwn(&l, i)), r.own(&l, i, r.m.across), v)
	}
}

func (r *Region[T]) openFor(x Tile[T]) (layout, []T) {
	need(x.rows == r.rows && x.cols == r.cols, "a tile of %[1]v can't be written to a region of %[2]v", x.shape, r.shape)
	return x.open()
}

// index and holds take a place in the region.
func (r *Region[T]) index(row, col int) int {
	return r.m.start + (r.top+row)*r.m.down + (r.left+col)*r.m.across
}

func (r *Region[T]) holds(row, col int) bool {
	return both(uint(r.top+row) < uint(r.m.rows), uint(r.left+col) < uint(r.m.cols))
}

// own returns the address of a thread's element i, given the distance between columns.
func (r *Region[T]) own(l *layout, i, across int) *T {
	first := advance(addressOf(r.m.elems), r.index(l.row(0), l.col(0)))
	return advance(advance(first, l.rowStep(i/l.width)*r.m.down), colStep(i%l.width)*across)
}

func (r *Region[T]) holdsOwn(l *layout, i int) bool {
	return r.holds(l.row(i/l.width), l.col(i%l.width))
}

func (r *Region[T]) isInside() bool {
	return both(both(r.top >= 0, r.top <= r.m.rows-r.rows), both(r.left >= 0, r.left <= r.m.cols-r.cols))
}

// isAligned reports whether each row's elements are adjacent, and start at a multiple of some bytes.
func (r *Region[T]) isAligned(bytes int) bool {
	first := number(advance(addressOf(r.m.elems), r.index(0, 0)))
	return both(r.m.across == 1, (first|r.m.down*sizeOf[T]())&(bytes-1) == 0)
}

// movesPairs reports whether one access can take a thread's two neighbors, with no mask.
func (r *Region[T]) movesPairs() bool {
	return r.cols > 1 && both(r.isInside(), r.isAligned(2*sizeOf[T]()))
}
