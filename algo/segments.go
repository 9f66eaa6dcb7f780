package algo

import (
	"errors"
	"fmt"
	"math"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/parallel"
)

// Segments cuts a slice into neighbouring parts, each of which an algorithm takes by itself.
// [Rows] and [Offsets] make one.
type Segments struct {
	_     [0]func()
	width int
	// offsets have the kind of index, whose size is zero for rows.
	offsets untyped
	index   numberKind
}

// Rows gives each segment so many elements. That must divide the length of the slice.
func Rows(width int) Segments { return Segments{width: width} }

// Offsets has segment i go from offsets[i] up to offsets[i+1], as a sparse matrix's rows do.
// They must ascend from 0 to the length of the slice, or a kernel panics. A segment may be empty.
func Offsets[I Index](offsets cuda.Slice[I]) Segments {
	return Segments{offsets: erase(offsets), index: kindOf[I]()}
}

// count returns the number of segments in an operand.
func (g Segments) count(of operand) (int, error) {
	switch {
	case g.index.size > 0 && g.offsets.Len() == 0:
		return 0, errors.New("there are no offsets, and there must be one more than there are segments")
	case g.index.size > 0:
		return g.offsets.Len()/g.index.size - 1, nil
	case g.width <= 0 || of.len%g.width != 0:
		return 0, fmt.Errorf("%s has %d elements, which can't be cut into rows of %d", of.name, of.len, g.width)
	}
	return of.len / g.width, nil
}

func (g Segments) fit(of operand) error {
	_, err := g.count(of)
	return err
}

// oneEach checks a destination that has an element for each segment of src.
func (g Segments) oneEach(dst, src operand) error {
	n, err := g.count(src)
	if err == nil && n != dst.len {
		err = fmt.Errorf("%s has %d elements, and there are %d segments", dst.name, dst.len, n)
	}
	return errors.Join(err, dst.apartFrom(src))
}

// cuts are Segments whose offsets have been checked. The zero value has one for the whole slice.
type cuts struct {
	offsets cuda.Slice[int]
	width   int
}

// cut lends f the cuts of n elements.
func (g Segments) cut(s *cuda.Stream, n int, f func(cuts) error) error {
	if g.index.size == 0 {
		return f(cuts{width: g.width})
	}
	return withScratch(s, g.offsets.Len()/g.index.size, func(offsets cuda.Slice[int]) (err error) {
		switch {
		case g.index.size == 8:
			err = launchCopyOffsets(s, cuda.Fill(), offsets, recast[int](g.offsets), n)
		case g.index.signed:
			err = launchCopyOffsets(s, cuda.Fill(), offsets, recast[int32](g.offsets), n)
		default:
			err = launchCopyOffsets(s, cuda.Fill(), offsets, recast[uint32](g.offsets), n)
		}
		if err != nil {
			return err
		}
		return f(cuts{offsets: offsets.ReadOnly()})
	})
}

//weft:kernel
func copyOffsets[I Index](t gpu.Thread, dst []int, src []I, n int) {
	for i := range t.Each(len(src)) {
		switch dst[i] = int(src[i]); {
		case i == 0 && src[i] != 0:
			panic(fmt.Sprintf("algo: the first offset is %d, and must be 0", src[i]))
		case i > 0 && src[i] < src[i-1]:
			panic(fmt.Sprintf("algo: offset %d is %d, which is less than the %d before it", i, src[i], src[i-1]))
		case i == len(src)-1 && dst[i] != n:
			panic(fmt.Sprintf("algo: the last offset is %d, and there are %d elements", src[i], n))
		}
	}
}

// layout is cuts as a kernel or a loop on the host has them. Offsets that have failed
// their check lead to no second panic, and to no more work than good ones can.
type layout struct {
	offsets []int
	width   int
}

func (c cuts) onHost() layout { return layout{cudaimpl.Elems(c.offsets), c.width} }

func (l layout) count(n int) int {
	switch {
	case l.width > 0:
		return n / l.width
	case len(l.offsets) > 0:
		return len(l.offsets) - 1
	}
	return 1
}

// bounds returns those of segment j of n elements.
func (l layout) bounds(j, n int) (lo, hi int) {
	switch {
	case l.width > 0:
		lo, hi = j*l.width, (j+1)*l.width
	case len(l.offsets) > 0:
		lo, hi = l.offsets[j], l.offsets[j+1]
	default:
		hi = n
	}
	lo = within(lo, n)
	return lo, max(within(hi, n), lo)
}

// around returns the bounds of the segment that has element i. Where no offset is before
// it or after it, they are out of reach.
func (l layout) around(i int) (lo, hi int) {
	if l.width > 0 {
		lo = i / l.width * l.width
		return lo, lo + l.width
	}
	lo, hi = -1, math.MaxInt
	for from, to := 0, len(l.offsets); from < to; {
		if mid := (from + to) / 2; l.offsets[mid] <= i {
			from, lo = mid+1, l.offsets[mid]
		} else {
			to, hi = mid, l.offsets[mid]
		}
	}
	return lo, hi
}

// near leaves a warp the offsets from lo up to hi, so that its searches are short.
func (l layout) near(w gpu.Warp, lo, hi int) layout {
	from := search(w, 0, len(l.offsets), func(j int) bool { return l.offsets[j] >= lo })
	to := search(w, from, len(l.offsets), func(j int) bool { return l.offsets[j] >= hi })
	return layout{l.offsets[from:to], l.width}
}

// heads has a bit for each of n elements, from i on, that starts a segment.
func (l layout) heads(i, n int) (set uint32) {
	for at := i; at < i+n; {
		lo, hi := l.around(at)
		if lo == at {
			set |= 1 << uint32(at-i)
		}
		at = hi
	}
	return set
}

// eachSegment is for the host.
func eachSegment(kernel string, l layout, n int, work func(j, lo, hi int)) error {
	return parallel.Runs(kernel, l.count(n), func(first, end int) {
		for j := first; j < end; j++ {
			lo, hi := l.bounds(j, n)
			work(j, lo, hi)
		}
	})
}
