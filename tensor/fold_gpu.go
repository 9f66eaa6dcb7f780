package tensor

import (
	"unsafe" // only for a size

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/raw"
)

// foldNumbers is fold for one source, of whose numbers termsOf makes the terms.
func foldNumbers[C wide, V any, O Op[V]](t gpu.Thread, dst, src []byte, p *plan, f *folding, op O, termsOf func(at *spot, v [items]C) [items]V, finish func(offset int, total V)) {
	fold(t, dst, src, p, f, op,
		func(at *spot) [items]V { return termsOf(at, loadNumbers[C](at, 1, src)) },
		func(at *spot) [items]V { return termsOf(at, loadRuns[C](at, 1, src)) }, finish)
}

// fold is the body of a kernel for reductions. It gets the terms of a lane's items from load, or from any quick
// if the folding allows that and the lane has them all. It gives finish a result.
func fold[V any, O Op[V]](t gpu.Thread, dst, src []byte, p *plan, f *folding, op O, load, quick func(at *spot) [items]V, finish func(offset int, total V)) {
	lane, rest := splitBits(uint32(t.Local().X), p.laneBits)
	turn, rest := splitBits(rest, f.turnBits)
	group, part, tile := f.locate(p, t.Block().X)
	output := group*int(uint32(threads)>>((p.laneBits+f.turnBits)&31)) + int(rest)

	var totals [items]V
	for item := range items {
		totals[item] = op.Identity()
	}
	// taken counts the thread's steps among so many from its next on.
	taken := func(n int) int32 { return int32(min((n-1)>>(f.turnBits&31)+1, maxSteps)) }
	first := part*f.each<<(f.turnBits&31) + int(turn)
	steps := min(taken(f.steps-first), int32(f.each), maxSteps)
	if output >= f.outputs {
		steps = 0
	}
	for i := int32(0); i < steps; {
		step := first + int(i<<(f.turnBits&31))
		_, inLap := f.lap.divide(step)
		at, n := f.spot(p, output*f.depth, step, tile, lane), min(taken(f.lap.n-inLap), steps-i)
		i += n
		// The loop after this one spends more on its choices than the memory takes.
		if quick != nil && f.quick && at.has(items-1) {
			whole := n
			if at.room-(n-1)*int32(f.columns) <= at.column(items-1) {
				whole--
			}
			for range whole {
				terms := quick(&at)
				for item := range items {
					totals[item] = op.Combine(totals[item], terms[item])
				}
				f.advance(&at)
			}
			n -= whole
		}
		for ; n > 0 && at.room > 0; n-- {
			var terms [items]V
			if f.resumes {
				terms = loadEach[V](&at, 1, src)
			} else {
				terms = load(&at)
			}
			for item := range int32(items) {
				if at.has(item) {
					totals[item] = op.Combine(totals[item], terms[item])
				}
			}
			f.advance(&at)
		}
	}

	end := p.spot(output*f.depth, tile, lane)
	combineThreads(t, p, f, &totals, op, func(item int32, total V) {
		if output >= f.outputs || !end.has(item) {
			return
		}
		if offset := end.offsets[0] + int(end.column(item))*p.tracks[0].stride; f.partial {
			raw.Store(dst, offset+part*f.partStride, total)
		} else {
			finish(offset, total)
		}
	})
}

// combineThreads combines the totals of the threads that have the same results, and has one of those take each.
func combineThreads[V any, O Op[V]](t gpu.Thread, p *plan, f *folding, totals *[items]V, op O, take func(item int32, total V)) {
	// The numbers of those threads differ only in the bits from low up to high.
	low, high, results := uint32(p.laneBits), uint32(p.laneBits+f.turnBits), int32(items)
	if f.alongRows {
		low, results = 0, 1
		for item := 1; item < items; item++ {
			totals[0] = op.Combine(totals[0], totals[item])
		}
	}
	from, to := uint32(1)<<(low&31), uint32(1)<<(high&31)
	for bit := from; bit < min(to, gpu.WarpSize); bit *= 2 {
		for item := range int32(items) {
			if item == results {
				break
			}
			totals[item] = op.Combine(totals[item], gpu.ShuffleXor(t.Warp(), totals[item], int(bit)))
		}
	}

	// What is left is in so many warps, which share out the results.
	me, shift := uint32(t.Local().X), max(low, warpBits)&31
	warps := int32(max(to>>shift, 1))
	own, all := int32(me>>shift)&(warps-1), exchange[V](t)
	batch := int32(len(all) / threads)
	for first := int32(0); first < items; first += batch {
		for item := range batch {
			all[uint32(item)*threads+me] = totals[item]
		}
		if warps > 1 {
			t.Sync()
		}
		for item := own; item < min(batch, results) && me&(to-from)%gpu.WarpSize == 0; item += warps {
			at := uint32(item)*threads + me&^(to-from)
			total := all[at%uint32(len(all))]
			for range min(warps, threads/gpu.WarpSize) - 1 {
				at += 1 << shift
				total = op.Combine(total, all[at%uint32(len(all))])
			}
			take(first+item, total)
		}
		if batch == items || f.alongRows {
			break
		}
		t.Sync()
		rotate(totals, 1)
	}
}

// exchange has room for all of each thread's totals, or for one if they are large.
func exchange[V any](t gpu.Thread) []V {
	var v V
	if unsafe.Sizeof(v) <= 16 {
		return gpu.Shared[[items * threads]V](t)[:]
	}
	return gpu.Shared[[threads]V](t)[:]
}
