package blas

// layout says which elements of a slice hold a matrix. In every storage, those of
// one row are contiguous. A vector is a matrix of one row or one column.
type layout struct {
	storage            storage
	rows, cols, stride int
	// below and above count the diagonals that are stored beside the main one.
	below, above int
	// unit says that a triangle's main diagonal is taken as ones, and is not read.
	unit bool
}

func generalLayout(rows, cols, stride int) layout {
	return layout{storage: full, rows: rows, cols: cols, stride: stride, below: rows, above: cols}
}

func (a General[T]) layout() layout { return generalLayout(a.Rows, a.Cols, a.Stride) }

func (a Band[T]) layout() layout {
	return layout{storage: banded, rows: a.Rows, cols: a.Cols, stride: a.Stride, below: a.KL, above: a.KU}
}

// layout ignores the order of the elements.
func (x Vector[T]) layout() layout {
	if x.Inc == 1 || x.Inc == -1 {
		return generalLayout(1, x.N, x.N)
	}
	return generalLayout(x.N, 1, max(x.Inc, -x.Inc))
}

func (t shape) layout() layout {
	l := layout{storage: t.storage, rows: t.n, cols: t.n, stride: t.stride, unit: t.diag == Unit}
	diagonals := t.n
	if t.storage == banded {
		diagonals = t.k
	}
	if t.uplo == Upper {
		l.above = diagonals
	} else {
		l.below = diagonals
	}
	return l
}

// stored returns the columns of row i that are in memory. There are none if lo >= hi.
func (l layout) stored(i int) (lo, hi int) {
	lo, hi = max(i-l.below, 0), min(i+l.above+1, l.cols)
	switch {
	case !l.unit:
		return lo, hi
	case l.below == 0:
		return lo + 1, hi
	}
	return lo, hi - 1
}

// index returns where a stored element is.
func (l layout) index(i, j int) int {
	switch {
	case l.storage == full:
		return i*l.stride + j
	case l.storage == banded:
		return i*l.stride + l.below + j - i
	case l.below == 0:
		return i*l.cols - i*(i+1)/2 + j
	}
	return i*(i+1)/2 + j
}
