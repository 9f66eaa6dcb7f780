package blas

import "sort"

// footprint is the bytes that an argument's elements take. Gaps between rows, the
// other triangle and a unit diagonal are no part of it, so blocks of one matrix,
// and the two factors that LU keeps in one, are apart.
type footprint struct {
	layout
	// There are count matrices, each step elements after the last.
	count, step int
	// start and end are addresses, and size is the bytes of an element.
	start, end uint64
	size       int
}

// at places the footprint in memory, where it spans so many elements.
func (f footprint) at(start uint64, span, size int) footprint {
	f.start, f.end, f.size = start, start+uint64(span*size), size
	return f
}

func one(l layout) footprint { return footprint{layout: l, count: 1} }

func (a Batch[T]) footprint() footprint {
	if a.Step == 0 {
		return one(a.layout())
	}
	return footprint{layout: a.layout(), count: a.Count, step: a.Step}
}

// row returns the addresses of one of the batch's rows. Where the matrices follow
// each other or lie side by side, as an output's do, they rise with n.
func (f footprint) row(n int) (start, end uint64) {
	matrix, i := n/f.rows, n%f.rows
	if f.step < f.stride && f.rows > 1 {
		matrix, i = n%f.count, n/f.count
	}
	lo, hi := f.stored(i)
	start = f.start + uint64((matrix*f.step+f.index(i, lo))*f.size)
	return start, start + uint64(max(hi-lo, 0)*f.size)
}

// overlaps reports whether f, which is an output, shares a byte with other.
func (f footprint) overlaps(other footprint) bool {
	if f.end <= other.start || other.end <= f.start || f.beside(other) {
		return false
	}
	rows := f.count * f.rows
	for n := range other.count * other.rows {
		start, end := other.row(n)
		next := sort.Search(rows, func(n int) bool {
			_, rowEnd := f.row(n)
			return rowEnd > start
		})
		if start < end && next < rows {
			if rowStart, _ := f.row(next); rowStart < end {
				return true
			}
		}
	}
	return false
}

// beside reports whether the two lie in different columns of one matrix. It spares
// blocked algorithms a look at each row.
func (f footprint) beside(other footprint) bool {
	if f.storage != full || other.storage != full || f.count > 1 || other.count > 1 || f.stride*f.size != other.stride*other.size {
		return false
	}
	if other.start < f.start {
		f, other = other, f
	}
	pitch := f.stride * f.size
	column := int((other.start - f.start) % uint64(pitch))
	return f.cols*f.size <= column && column+other.cols*other.size <= pitch
}
