package blas

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Levels 2 and 3 on the CPU device are dot products of rows. gonum's own routines
// skip a term with a zero in it, which loses a NaN, and their long sums drift.

// tileSize is how many rows of each factor are gathered at a time.
const tileSize = 64

// eachTile calls work for each number below n, on all cores if there are enough
// multiplications. Each goroutine gets its own work from start.
func eachTile(n int, multiplications float64, start func() (work func(tile int))) {
	const worthWaking = 1 << 20
	var (
		wg    sync.WaitGroup
		dealt atomic.Int64
	)
	worker := func() {
		work := start()
		for i := int(dealt.Add(1) - 1); i < n; i = int(dealt.Add(1) - 1) {
			work(i)
		}
	}
	if multiplications >= worthWaking {
		for range min(runtime.GOMAXPROCS(0), n) - 1 {
			wg.Go(worker)
		}
	}
	worker()
	wg.Wait()
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// multiplyOnHost sets the stored part of c to alpha·a·b + beta·c.
func multiplyOnHost[T Scalar](alpha T, a, b matrix[T], beta T, c matrix[T]) {
	m, n, k := c.height(), c.op(Trans).height(), b.height()
	if alpha == 0 && beta == 1 {
		return
	}
	across, rows, cols := ceilDiv(n, tileSize), min(m, tileSize), min(n, tileSize)
	eachTile(ceilDiv(m, tileSize)*across, float64(m)*float64(n)*float64(k), func() func(int) {
		p := tileProduct[T]{a: newPanel(a, rows), b: newPanel(b.op(Trans), cols), host: hostFor[T]()}
		return func(tile int) {
			p.a.take(tile/across*tileSize, m)
			p.b.take(tile%across*tileSize, n)
			p.update(alpha, beta, &c)
		}
	})
}

// panel is some rows of a factor.
type panel[T Scalar] struct {
	matrix[T]
	first int
	runs  []run[T]
	buf   []T
}

func newPanel[T Scalar](a matrix[T], rows int) panel[T] {
	return panel[T]{matrix: a, runs: make([]run[T], rows)}
}

func (p *panel[T]) take(first, height int) {
	p.first, p.runs = first, p.runs[:min(height-first, tileSize)]
}

// reach returns the columns in which a band of a has terms, in the panel's rows.
func (p *panel[T]) reach(band func(i int) (int, int)) (lo, hi int) {
	lo, _ = band(p.first)
	_, hi = band(p.first + len(p.runs) - 1)
	return lo, hi
}

func (p *panel[T]) load(lo, hi int) {
	each := 0
	if p.transposed || !p.plain() {
		each = hi - lo
	}
	p.buf = slices.Grow(p.buf[:0], len(p.runs)*each)[:len(p.runs)*each]
	for i := range p.runs {
		p.runs[i] = rowOf(&p.matrix, p.buf[i*each:], p.first+i, lo, hi)
	}
}

// tileProduct multiplies the rows of one panel by those of another.
type tileProduct[T Scalar] struct {
	a, b panel[T]
	host *hostRoutines[T]
	// sums has a tile for each depth of the pairwise sum.
	sums [][]T
}

func (p *tileProduct[T]) update(alpha, beta T, c *matrix[T]) {
	cols := len(p.b.runs)
	if lo, hi := p.a.reach(c.band); hi <= p.b.first || p.b.first+cols <= lo {
		return
	}
	var sums []T
	if alpha != 0 {
		loA, hiA := p.a.reach(p.a.terms)
		loB, hiB := p.b.reach(p.b.terms)
		lo := max(loA, loB)
		sums = p.sum(lo, max(lo, min(hiA, hiB)), 0)
	}
	for row := range p.a.runs {
		i := p.a.first + row
		lo, hi := c.band(i)
		for j := max(lo, p.b.first); j < min(hi, p.b.first+cols); j++ {
			var v T
			dst, isReal := c.at(i, j), i == j && c.mirror == hermitian
			if beta != 0 {
				if v = *dst; isReal {
					v = realPart(v)
				}
				v = times(beta, v)
			}
			if alpha != 0 {
				v += times(alpha, sums[row*cols+j-p.b.first])
			}
			if isReal {
				v = realPart(v)
			}
			*dst = v
		}
	}
}

// sum returns the tile of products over the given columns. It adds as pairwise does.
func (p *tileProduct[T]) sum(lo, hi, depth int) []T {
	if hi-lo > shortSum {
		mid := middle(lo, hi)
		sums := p.sum(lo, mid, depth)
		for i, v := range p.sum(mid, hi, depth+1) {
			sums[i] += v
		}
		return sums
	}
	if depth == len(p.sums) {
		p.sums = append(p.sums, make([]T, cap(p.a.runs)*cap(p.b.runs)))
	}
	p.b.load(lo, hi)
	if len(p.b.runs) == 1 && p.a.transposed && p.a.plain() {
		return p.sumColumns(p.sums[depth][:len(p.a.runs)])
	}
	p.a.load(lo, hi)
	sums := p.sums[depth][:0]
	for _, x := range p.a.runs {
		for _, y := range p.b.runs {
			var v T
			if from, to := max(x.lo, y.lo), min(x.lo+len(x.elems), y.lo+len(y.elems)); from < to {
				v = p.host.dot.short(x.elems[from-x.lo:to-x.lo], y.elems[from-y.lo:to-y.lo])
			}
			sums = append(sums, v)
		}
	}
	return sums
}

// sumColumns multiplies a by one vector, where memory holds a's columns in order.
func (p *tileProduct[T]) sumColumns(sums []T) []T {
	clear(sums)
	a, x := &p.a, p.b.runs[0]
	for l, factor := range x.elems {
		lo, hi := a.stored(x.lo + l)
		if lo, hi = max(lo, a.first), min(hi, a.first+len(sums)); lo >= hi {
			continue
		}
		column, dst := a.data[a.origin+a.index(x.lo+l, lo):][:hi-lo], sums[lo-a.first:]
		if factor != 0 {
			p.host.axpy(len(column), factor, column, 1, dst, 1)
			continue
		}
		for i, v := range column {
			dst[i] += factor * v
		}
	}
	return sums
}

// symmOnHost is multiplyOnHost with a on the given side of b.
func symmOnHost[T Scalar](side Side, alpha T, a, b matrix[T], beta T, c matrix[T]) {
	if side == Right {
		a, b = b, a
	}
	multiplyOnHost(alpha, a, b, beta, c)
}

// adjoint returns what makes the mirror image of a factor of a.
func (a matrix[T]) adjoint() Transpose {
	if a.mirror == hermitian {
		return ConjTrans
	}
	return Trans
}

func rankKOnHost[T Scalar](alpha T, a matrix[T], beta T, c matrix[T]) {
	multiplyOnHost(alpha, a, a.op(c.adjoint()), beta, c)
}

func rank2KOnHost[T Scalar](alpha T, a, b matrix[T], beta T, c matrix[T]) {
	multiplyOnHost(alpha, a, b.op(c.adjoint()), beta, c)
	if c.mirror == hermitian {
		alpha = conj(alpha)
	}
	multiplyOnHost(alpha, b, a.op(c.adjoint()), 1, c)
}

// addOuterOnHost adds alpha·x·y to the stored part of a, for a column x and a row y.
func addOuterOnHost[T Scalar](alpha T, x, y, a matrix[T]) {
	x = x.op(Trans)
	ys := rowOf(&y, make([]T, a.cols), 0, 0, a.cols).elems
	for i, xi := range rowOf(&x, make([]T, a.rows), 0, 0, a.rows).elems {
		lo, hi := a.stored(i)
		row, factor := a.data[a.index(i, lo):][:hi-lo], times(alpha, xi)
		for j, yj := range ys[lo:hi] {
			row[j] += factor * yj
		}
		if a.mirror == hermitian {
			row[i-lo] = realPart(row[i-lo])
		}
	}
}
