package blas

// matrix is an argument in the host's memory, as a formula has it.
type matrix[T any] struct {
	layout
	data []T
	// origin is where a reversed vector starts. Its stride is negative.
	origin                 int
	mirror                 mirror
	transposed, conjugated bool
}

// mirror is what a stored triangle says of the other.
type mirror uint8

const (
	nothing mirror = iota
	symmetric
	hermitian
)

func (a General[T]) host() matrix[T] { return matrix[T]{layout: a.layout(), data: elems(a.Data)} }

func (a Band[T]) host() matrix[T] { return matrix[T]{layout: a.layout(), data: elems(a.Data)} }

// host returns x as a column.
func (x Vector[T]) host() matrix[T] {
	if x.Inc == 1 {
		return matrix[T]{layout: x.layout(), data: elems(x.Data), transposed: true}
	}
	return matrix[T]{layout: generalLayout(x.N, 1, x.Inc), data: elems(x.Data), origin: max((x.N-1)*-x.Inc, 0)}
}

func triangle[T any](t shape, data []T, m mirror) matrix[T] {
	return matrix[T]{layout: t.layout(), data: data, mirror: m}
}

// op returns op(a).
func (a matrix[T]) op(t Transpose) matrix[T] {
	a.transposed = a.transposed != (t != NoTrans)
	a.conjugated = a.conjugated != (t == ConjTrans && isComplex[T]())
	return a
}

func (a matrix[T]) height() int {
	if a.transposed {
		return a.cols
	}
	return a.rows
}

// plain reports whether the stored elements are all the terms, as they are.
func (a *matrix[T]) plain() bool { return !a.conjugated && !a.unit && a.mirror == nothing }

// at returns an element that is stored, without conjugating it.
func (a *matrix[T]) at(i, j int) *T {
	if a.transposed {
		i, j = j, i
	}
	return &a.data[a.origin+a.index(i, j)]
}

// band returns the columns of row i on the stored diagonals and the main one.
func (a *matrix[T]) band(i int) (lo, hi int) {
	if a.transposed {
		return max(i-a.above, 0), min(i+a.below+1, a.rows)
	}
	return max(i-a.below, 0), min(i+a.above+1, a.cols)
}

// terms returns the columns of row i that take part in a product.
func (a *matrix[T]) terms(i int) (lo, hi int) {
	if a.mirror == nothing {
		return a.band(i)
	}
	reach := a.below + a.above
	return max(i-reach, 0), min(i+reach+1, a.cols)
}

// gather fills dst from the stored elements of row i, from column lo on.
func (a *matrix[T]) gather(dst []T, i, lo int) {
	switch {
	case len(dst) == 0:
	case !a.transposed:
		copy(dst, a.data[a.origin+a.index(i, lo):])
	case a.storage == packed:
		for j := range dst {
			dst[j] = *a.at(i, lo+j)
		}
	default:
		data, at, step := a.data, a.origin+a.index(lo, i), a.index(1, 0)-a.index(0, 0)
		for j := range dst {
			dst[j] = data[at+j*step]
		}
	}
}

// run is some elements of a row, from column lo on.
type run[T any] struct {
	lo    int
	elems []T
}

// rowOf returns the terms of row i within the given columns. They are in buf,
// unless memory holds them as they are.
func rowOf[T Scalar](a *matrix[T], buf []T, i, lo, hi int) run[T] {
	first, last := a.terms(i)
	if lo, hi = max(lo, first), min(hi, last); lo >= hi {
		return run[T]{}
	}
	if !a.transposed && a.plain() {
		return run[T]{lo, a.data[a.origin+a.index(i, lo):][:hi-lo]}
	}
	buf = buf[:hi-lo]
	from, to := a.band(i)
	from, to = min(max(from, lo), hi), min(max(to, lo), hi)
	diagonal := lo <= i && i < hi
	if diagonal && a.unit { // whose memory may be another goroutine's
		a.gather(buf[:i-lo], i, lo)
		buf[i-lo] = 1
		a.gather(buf[i+1-lo:], i, i+1)
	} else {
		a.gather(buf[from-lo:to-lo], i, from)
	}
	if a.mirror != nothing {
		other, before, after := a.op(Trans), buf[:from-lo], buf[to-lo:]
		other.gather(before, i, lo)
		other.gather(after, i, to)
		if a.mirror == hermitian {
			conjugate(before)
			conjugate(after)
			if diagonal {
				buf[i-lo] = realPart(buf[i-lo])
			}
		}
	}
	if a.conjugated {
		conjugate(buf)
	}
	return run[T]{lo, buf}
}
