package algo

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
)

// InclusiveSum sets dst[i] to the sum of src[:i+1]. The two may be the same slice.
// As with [Sum], each run gives the same bits.
func InclusiveSum[T Element](s *cuda.Stream, dst, src cuda.Slice[T]) error {
	return runningSum("InclusiveSum", s, dst, src, false)
}

// ExclusiveSum is like [InclusiveSum] for src[:i].
func ExclusiveSum[T Element](s *cuda.Stream, dst, src cuda.Slice[T]) error {
	return runningSum("ExclusiveSum", s, dst, src, true)
}

// InclusiveScan sets dst[i] to the combination of src[:i+1]. The two may be the
// same slice.
func InclusiveScan[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], op O) error {
	return scanWith("InclusiveScan", s, dst, src, op, false)
}

// ExclusiveScan is like [InclusiveScan] for src[:i].
func ExclusiveScan[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], op O) error {
	return scanWith("ExclusiveScan", s, dst, src, op, true)
}

func runningSum[T Element](name string, s *cuda.Stream, dst, src cuda.Slice[T], exclusive bool) error {
	return call(name, s, func() error {
		return adderOf[T]().runningSum(s, erase(dst), erase(src), exclusive)
	}, arg("dst", dst).alignedWith(arg("src", src)))
}

func (arithmeticOn[T]) runningSum(s *cuda.Stream, dst, src untyped, exclusive bool) error {
	return scan(s, recast[T](dst), recast[T](src), Add[T]{}, exclusive, sumOf[T])
}

func scanWith[T any, O Op[T]](name string, s *cuda.Stream, dst, src cuda.Slice[T], op O, exclusive bool) error {
	return call(name, s, func() error { return scan(s, dst, src, op, exclusive, foldWith[T](op)) }, arg("dst", dst).alignedWith(arg("src", src)))
}

// advance writes the result for an element, and returns what precedes the next.
func advance[T any, O Op[T]](dst *T, before, v T, op O, exclusive bool) T {
	after := op.Combine(before, v)
	if !exclusive {
		before = after
	}
	*dst = before
	return after
}

// scan uses total for each chunk on the host.
func scan[T any, O Op[T]](s *cuda.Stream, dst, src cuda.Slice[T], op O, exclusive bool, total fold[T, T]) error {
	from, inPlace := apart(dst, src)
	dst = target(dst, inPlace)
	if onHost(s) {
		checked := launchScanTiles(s, noThreads(), dst, from, inPlace, op, exclusive, cuda.Slice[uint64]{}, cuda.Slice[T]{})
		return runOnHost(s, checked, func() error {
			dst, src, loop := cudaimpl.Elems(dst), cudaimpl.Elems(src), cudaimpl.Loop("algo.Scan", scanLoop[T, O])
			_, err := chainChunks("scanTiles", len(src), op.Identity(), func(_, i int, pass func(func(T) T) T) {
				own := op.Identity()
				if (i+1)*chunkLen < len(src) { // nothing needs the last one's
					own = total(0, chunkOf(src, i))
				}
				loop(op, chunkOf(dst, i), chunkOf(src, i), pass(func(before T) T { return op.Combine(before, own) }), exclusive)
			})
			return err
		}, dst, src.ReadOnly())
	}
	tiles := ceilDiv(src.Len(), waitingTilingOf[T]().tile())
	return withBoard(s, tiles, func(words cuda.Slice[uint64], values cuda.Slice[T]) error {
		return launchScanTiles(s, blocks(tiles), dst, from, inPlace, op, exclusive, words, values)
	})
}

//weft:kernel block=256 gpuonly
func scanTiles[T any, O Op[T]](t gpu.Thread, dst, src []T, inPlace bool, op O, exclusive bool, words []uint64, values []T) {
	b := board[T, unbroken[T, O]]{unbroken[T, O]{op}, words, values}
	scanTile(t, waitingTilingOf[T](), dst, src, inPlace, itself[T]{}, op, exclusive, b, func(int) uint32 { return 0 })
}

// carrier combines what a scan hands on: a value, and with segments whether one has started. That is 0 or 1.
type carrier[U, S any] interface {
	Op[S]
	Carry(v U, started uint32) S
	Open(carried S) (v U, started uint32)
}

// unbroken is the carrier of a scan with no segments.
type unbroken[U any, O Op[U]] struct{ op O }

func (o unbroken[U, O]) Identity() U              { return o.op.Identity() }
func (o unbroken[U, O]) Combine(a, b U) U         { return o.op.Combine(a, b) }
func (unbroken[U, O]) Carry(v U, _ uint32) U      { return v }
func (unbroken[U, O]) Open(carried U) (U, uint32) { return carried, 0 }

// scanTile scans the tile that the block claims. For the strip at an index, headsFrom has a bit for each of the thread's items that starts a segment.
func scanTile[T, U, S any, A accumulator[T, U, T], O Op[U], C carrier[U, S]](t gpu.Thread, g tiling, dst, src []T, inPlace bool, a A, op O, exclusive bool, b board[S, C], headsFrom func(start int) uint32) {
	// Blocks start nearly in order, so this tile or a neighbour's is the one that each will claim.
	if inPlace {
		prefetch(t, dst, t.Block().X*g.tile(), g.tile())
	} else {
		prefetch(t, src, t.Block().X*g.tile(), g.tile())
	}
	tile, join := within(b.claim(t), len(dst)/g.tile()), b.op
	start := tile*g.tile() + t.Warp().Index()*g.strip()

	var items [maxRows][maxRun]U
	for row := range g.rows {
		for item := range g.run {
			items[row][item] = op.Identity()
		}
	}
	if inPlace {
		g.each(t, start, len(dst), func(row, item, i int) { items[row][item] = a.of(i, dst[i]) })
	} else {
		g.each(t, start, len(src), func(row, item, i int) { items[row][item] = a.of(i, src[i]) })
	}
	// The strip is scanned before the wait, across which only its items then need registers, with
	// a bit for each that no earlier strip is in its segment.
	heads, settled, ofStrip := headsFrom(start), uint32(0), join.Identity()
	for row := range g.rows {
		ofRun := join.Carry(items[row][0], heads>>(row*maxRun)&1)
		for item := 1; item < g.run; item++ {
			ofRun = join.Combine(ofRun, join.Carry(items[row][item], heads>>(row*maxRun+item)&1))
		}
		inRow, ofRow := scanLanes(t.Warp(), ofRun, join, gpu.WarpSize)
		sofar, started := join.Open(join.Combine(ofStrip, inRow))
		for item := range g.run {
			if heads>>(row*maxRun+item)&1 != 0 {
				sofar, started = op.Identity(), 1
			}
			sofar = advance(&items[row][item], sofar, items[row][item], op, exclusive)
			settled |= started << (row*maxRun + item)
		}
		ofStrip = join.Combine(ofStrip, ofRow)
	}
	earlier := b.before(t, tile, ofStrip)
	g.each(t, start, len(dst), func(row, item, i int) {
		v, _ := join.Open(join.Combine(earlier, join.Carry(items[row][item], settled>>(row*maxRun+item)&1)))
		dst[i] = a.result(v)
	})
}
