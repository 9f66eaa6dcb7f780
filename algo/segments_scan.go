package algo

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
)

// InclusiveSumSegments does what [InclusiveSum] does to each segment.
func InclusiveSumSegments[T Element](s *cuda.Stream, dst, src cuda.Slice[T], segments Segments) error {
	return runningSumOfSegments("InclusiveSumSegments", s, dst, src, segments, false)
}

// ExclusiveSumSegments does what [ExclusiveSum] does to each segment.
func ExclusiveSumSegments[T Element](s *cuda.Stream, dst, src cuda.Slice[T], segments Segments) error {
	return runningSumOfSegments("ExclusiveSumSegments", s, dst, src, segments, true)
}

// InclusiveScanSegments does what [InclusiveScan] does to each segment.
func InclusiveScanSegments[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], segments Segments, op O) error {
	return scanOfSegments("InclusiveScanSegments", s, dst, src, segments, op, false)
}

// ExclusiveScanSegments does what [ExclusiveScan] does to each segment.
func ExclusiveScanSegments[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], segments Segments, op O) error {
	return scanOfSegments("ExclusiveScanSegments", s, dst, src, segments, op, true)
}

func runningSumOfSegments[T Element](name string, s *cuda.Stream, dst, src cuda.Slice[T], segments Segments, exclusive bool) error {
	return call(name, s, func() error {
		return segments.cut(s, src.Len(), func(by cuts) error { return adderOf[T]().runningSumSegments(s, erase(dst), erase(src), by, exclusive) })
	}, segments.fit(arg("src", src)), arg("dst", dst).alignedWith(arg("src", src)))
}

func scanOfSegments[T any, O Op[T]](name string, s *cuda.Stream, dst, src cuda.Slice[T], segments Segments, op O, exclusive bool) error {
	return call(name, s, func() error {
		return segments.cut(s, src.Len(), func(by cuts) error {
			return scanEach(s, dst, src, by, itself[T]{}, op, exclusive, scanInChunks(op, exclusive, foldWith[T](op)))
		})
	}, segments.fit(arg("src", src)), arg("dst", dst).alignedWith(arg("src", src)))
}

func (arithmeticOn[T]) runningSumSegments(s *cuda.Stream, dst, src untyped, by cuts, exclusive bool) error {
	return scanEach(s, recast[T](dst), recast[T](src), by, itself[T]{}, Add[T]{}, exclusive, scanInChunks(Add[T]{}, exclusive, sumOf[T]))
}

// scanInChunks returns what scans a segment on the host.
func scanInChunks[T any, O Op[T]](op O, exclusive bool, total fold[T, T]) func(dst, src []T) {
	loop := cudaimpl.Loop("algo.Scan", scanLoop[T, O])
	return func(dst, src []T) {
		before := op.Identity()
		for ; len(src) > chunkLen; dst, src = dst[chunkLen:], src[chunkLen:] {
			after := op.Combine(before, total(0, src[:chunkLen]))
			loop(op, dst, src[:chunkLen], before, exclusive)
			before = after
		}
		loop(op, dst, src, before, exclusive)
	}
}

func scanEach[T, U any, A accumulator[T, U, T], O Op[U]](s *cuda.Stream, dst, src cuda.Slice[T], by cuts, a A, op O, exclusive bool, host func(dst, src []T)) error {
	from, inPlace := apart(dst, src)
	dst = target(dst, inPlace)
	launch := func(shape cuda.Shape, words cuda.Slice[uint64], values cuda.Slice[tail[U]]) error {
		return launchScanSegments(s, shape, dst, from, inPlace, by.offsets, by.width, a, op, exclusive, words, values)
	}
	if onHost(s) {
		return runOnHost(s, launch(noThreads(), cuda.Slice[uint64]{}, cuda.Slice[tail[U]]{}), func() error {
			dst, src := cudaimpl.Elems(dst), cudaimpl.Elems(src)
			return eachSegment("scanSegments", by.onHost(), len(src), func(_, lo, hi int) { host(dst[lo:hi], src[lo:hi]) })
		}, dst, src.ReadOnly(), by.offsets)
	}
	tiles := ceilDiv(src.Len(), tilingOf[U]().tile())
	return withBoard(s, tiles, func(words cuda.Slice[uint64], values cuda.Slice[tail[U]]) error {
		return launch(blocks(tiles), words, values)
	})
}

// tail is the combination of some elements, from the last of them that starts a segment.
type tail[U any] struct {
	v U
	// started is 1 if any does.
	started uint32
}

// tails is the carrier that makes a scan of segments an ordinary one.
type tails[U any, O Op[U]] struct{ op O }

func (o tails[U, O]) Identity() tail[U] { return tail[U]{v: o.op.Identity()} }

func (o tails[U, O]) Combine(a, b tail[U]) tail[U] {
	if b.started != 0 {
		return b
	}
	return tail[U]{o.op.Combine(a.v, b.v), a.started}
}

func (tails[U, O]) Carry(v U, started uint32) tail[U] { return tail[U]{v, started} }
func (tails[U, O]) Open(carried tail[U]) (U, uint32)  { return carried.v, carried.started }

//weft:kernel block=256 gpuonly
func scanSegments[T, U any, A accumulator[T, U, T], O Op[U]](t gpu.Thread, dst, src []T, inPlace bool, offsets []int, width int, a A, op O, exclusive bool, words []uint64, values []tail[U]) {
	g, w, b := tilingOf[U](), t.Warp(), board[tail[U], tails[U, O]]{tails[U, O]{op}, words, values}
	scanTile(t, g, dst, src, inPlace, a, op, exclusive, b, func(start int) (heads uint32) {
		near := layout{offsets, width}.near(w, start, start+g.strip())
		for row := range g.rows {
			heads |= near.heads(start+(row*gpu.WarpSize+w.Lane())*g.run, g.run) << (row * maxRun)
		}
		return heads
	})
}
