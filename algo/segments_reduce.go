package algo

import (
	"math"
	mathbits "math/bits"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
)

// SumSegments sets dst[i] to the sum of segment i. As with [Sum], each run gives the same bits.
func SumSegments[T Element](s *cuda.Stream, dst, src cuda.Slice[T], segments Segments) error {
	return call("SumSegments", s, func() error {
		return segments.cut(s, src.Len(), func(by cuts) error { return adderOf[T]().sumSegments(s, erase(dst), erase(src), by) })
	}, segments.oneEach(arg("dst", dst), arg("src", src)))
}

// ReduceSegments sets dst[i] to the combination of segment i, or to op's identity if that is empty.
func ReduceSegments[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], segments Segments, op O) error {
	return call("ReduceSegments", s, func() error {
		return segments.cut(s, src.Len(), func(by cuts) error { return reduceEach(s, dst, src, by, itself[T]{}, op, foldWith[T](op)) })
	}, segments.oneEach(arg("dst", dst), arg("src", src)))
}

// MinSegments sets indices[i] to the position in src of what [Min] would find in segment i,
// or to -1 if that is empty. [Gather] takes those to give the values.
func MinSegments[T Element](s *cuda.Stream, indices cuda.Slice[int], src cuda.Slice[T], segments Segments) error {
	return extremeOfSegments("MinSegments", s, indices, src, segments, false)
}

// MaxSegments is like [MinSegments] for the greatest elements.
func MaxSegments[T Element](s *cuda.Stream, indices cuda.Slice[int], src cuda.Slice[T], segments Segments) error {
	return extremeOfSegments("MaxSegments", s, indices, src, segments, true)
}

func extremeOfSegments[T Element](name string, s *cuda.Stream, indices cuda.Slice[int], src cuda.Slice[T], segments Segments, greatest bool) error {
	by := ranking{numberKind: kindOf[T](), descending: greatest, asBuiltIn: true}
	return call(name, s, func() error {
		return segments.cut(s, src.Len(), func(in cuts) error { return ofWidth(sizeOf[T]()).firstOfSegments(s, indices, erase(src), in, by) })
	}, segments.oneEach(arg("indices", indices), arg("src", src)))
}

func (arithmeticOn[T]) sumSegments(s *cuda.Stream, dst, src untyped, by cuts) error {
	return reduceEach(s, recast[T](dst), recast[T](src), by, itself[T]{}, Add[T]{}, sumOf[T])
}

func (widthOf[K]) firstOfSegments(s *cuda.Stream, indices cuda.Slice[int], src untyped, in cuts, by ranking) error {
	k := keyerFor[K](by)
	return reduceEach(s, indices, recast[K](src), in, k, earliest{}, k.firstOf)
}

func (keyer[K]) result(first ranked) int {
	if first.index == math.MaxInt {
		return -1
	}
	return first.index
}

// However uneven the segments are, no warp gets much of the work. A first launch reduces each span
// of the slice that lies within one segment, and the second takes those totals in place of the elements.
const (
	leastSpan, mostSpans = 1024, 1 << 16
	// maxAlone is the length of a segment that one lane takes.
	maxAlone = 32
)

func reduceEach[T, U, R any, A accumulator[T, U, R], O Op[U]](s *cuda.Stream, dst cuda.Slice[R], src cuda.Slice[T], by cuts, a A, op O, host fold[T, U]) error {
	span := max(leastSpan, 1<<mathbits.Len(uint(src.Len()/mostSpans)))
	spans := src.Len() / span
	if by.width > 0 && by.width < span {
		spans = 0
	}
	// A warp takes a segment for each lane if most are short.
	each := gpu.WarpSize
	if src.Len() > dst.Len()*maxAlone {
		each = 1
	}
	launch := func(shape cuda.Shape, totals cuda.Slice[U]) error {
		return launchReduceSegments(s, shape, dst, src, totals, by.offsets, by.width, span, each, a, op)
	}
	if onHost(s) {
		return runOnHost(s, launch(noThreads(), cuda.Slice[U]{}), func() error {
			return reduceOnHost(cudaimpl.Elems(dst), cudaimpl.Elems(src), by.onHost(), a, op, host)
		}, dst.WriteOnly(), src.ReadOnly(), by.offsets)
	}
	return withScratch(s, spans, func(totals cuda.Slice[U]) error {
		if spans > 0 {
			if err := launchReduceSpans(s, blocks(ceilDiv(spans, warps)), totals, src, by.offsets, by.width, span, a, op); err != nil {
				return err
			}
		}
		return launch(blocks(ceilDiv(dst.Len(), each*warps)), totals)
	})
}

func reduceOnHost[T, U, R any, A accumulator[T, U, R], O Op[U]](dst []R, src []T, l layout, a A, op O, host fold[T, U]) error {
	var inHalves func(lo, hi int) U // as in reducePairwise
	inHalves = func(lo, hi int) U {
		switch {
		case lo == hi:
			return op.Identity()
		case hi-lo <= chunkLen:
			return host(lo, src[lo:hi])
		}
		return op.Combine(inHalves(lo, (lo+hi)/2), inHalves((lo+hi)/2, hi))
	}
	return eachSegment("reduceSegments", l, len(src), func(j, lo, hi int) { dst[j] = a.result(inHalves(lo, hi)) })
}

// reduceSpans gives each warp a span, and leaves out those in which a segment starts.
//
//weft:kernel block=256 gpuonly
func reduceSpans[T, U any, F term[T, U], O Op[U]](t gpu.Thread, totals []U, src []T, offsets []int, width, span int, f F, op O) {
	i, strip := t.Block().X*warps+t.Warp().Index(), tilingOf[T]().strip()
	if i >= len(totals) {
		return
	}
	start := within(i*span, len(src))
	end := min(start+span, len(src))
	if _, hi := (layout{offsets, width}).near(t.Warp(), start+1, end).around(start); hi < end {
		return
	}
	if total := reduceStrips(t, src, start/strip, end/strip, f, op); t.Warp().Lane() == 0 {
		totals[i] = total
	}
}

// reduceSegments gives each warp so many segments, one to a lane. All the lanes help with a long one.
//
//weft:kernel block=256 gpuonly
func reduceSegments[T, U, R any, A accumulator[T, U, R], O Op[U]](t gpu.Thread, dst []R, src []T, totals []U, offsets []int, width, span, each int, a A, op O) {
	w := t.Warp()
	j := (t.Block().X*warps+w.Index())*each + w.Lane()
	has, lo, hi := w.Lane() < each && j < len(dst), 0, 0
	if has {
		lo, hi = layout{offsets, width}.bounds(j, len(src))
	}
	own := op.Identity()
	if hi-lo <= maxAlone {
		for i := lo; i < hi; i++ {
			own = op.Combine(own, a.of(i, src[i]))
		}
	}
	for long := w.Ballot(hi-lo > maxAlone); long != 0; long &= long - 1 {
		owner := mathbits.TrailingZeros32(long)
		from, to := within(gpu.Shuffle(w, lo, owner), len(src)), within(gpu.Shuffle(w, hi, owner), len(src))
		first, end := ceilDiv(from, span), to/span
		until := to
		if first < end {
			until = first * span
		}
		total := reduceRange(w, src, from, until, a, op)
		if first < end {
			total = op.Combine(total, reduceRange(w, totals, first, end, itself[U]{}, op))
			total = op.Combine(total, reduceRange(w, src, end*span, to, a, op))
		}
		if w.Lane() == owner {
			own = total
		}
	}
	if has {
		dst[j] = a.result(own)
	}
}

// reduceRange returns the combination of src[lo:hi] to each lane.
func reduceRange[T, U any, F term[T, U], O Op[U]](w gpu.Warp, src []T, lo, hi int, f F, op O) U {
	total, lo, hi := op.Identity(), within(lo, len(src)), within(hi, len(src))
	if commutes[U](op) {
		for i := lo + w.Lane(); i < hi; i += gpu.WarpSize {
			total = op.Combine(total, f.of(i, src[i]))
		}
		return gpu.Shuffle(w, reduceLanes(w, total, op, gpu.WarpSize), 0)
	}
	for ; lo < hi; lo += gpu.WarpSize {
		v := op.Identity()
		if i := lo + w.Lane(); i < hi {
			v = f.of(i, src[i])
		}
		total = op.Combine(total, gpu.Shuffle(w, reduceLanes(w, v, op, gpu.WarpSize), 0))
	}
	return total
}
