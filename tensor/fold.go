package tensor

import "slices"

// A reduction walks its sources in the order of their memory. Either the rows are among what is folded, and all of a
// tile adds to one result, or each column has a result of its own. A step is one tile. Where a result has many
// steps, they are cut into parts, whose totals go to memory for another launch of the same kernel.

// maxSteps bounds what is added up one after another, so a long sum of floats keeps its digits.
const maxSteps = 256

// hostSteps is the same for the CPU device, whose parts have up to as many subtotals.
const hostSteps = 64

// folding is what a kernel knows of a reduction, beside its plan.
type folding struct {
	alongRows bool
	// resumes says that the source is totals, and partial that the destination is.
	resumes, partial bool
	// quick says that the kernel has a loop for a source that needs no widening and is accessed by runs, and that this is one.
	quick bool
	// The plan's rows are so many outputs, each of a depth.
	outputs, depth int
	// An output's steps are dealt to 2^turnBits threads, which in each part take so many each.
	steps, each int
	turnBits    uint
	parts       divisor
	partStride  int
	// A lap is the steps along one leg. Within one, a thread's next step is so many columns on.
	lap     divisor
	columns int
}

// folder is a kernel for reductions.
type folder interface {
	kernel
	// totalSize is that of what it combines.
	totalSize() int
}

func (j *job) foldWith(k folder) error {
	empty := slices.ContainsFunc(j.legs, func(l leg) bool { return l.length == 0 })
	j.legs = slices.DeleteFunc(j.legs, func(l leg) bool { return empty && l.folded })
	j.simplify(true)
	j.lengthen(0, 64)
	extra, f := j.trim(1), &j.folding
	f.alongRows, f.outputs, f.depth = j.legs[0].folded, 1, 1
	for i, next := 1, 1; i < len(j.legs); i++ {
		if l := j.legs[i]; l.folded {
			j.move(i, next)
			f.depth, next = f.depth*l.length, next+1
		} else {
			f.outputs *= l.length
		}
	}
	j.share(empty)
	if f.partial = f.parts.n > 1 || slices.ContainsFunc(extra, func(l leg) bool { return l.folded }); f.partial {
		return j.foldInParts(k, extra)
	}
	return j.startFolding(k, extra)
}

func (j *job) startFolding(k folder, extra []leg) error {
	f, p := &j.folding, &j.plan
	j.lay(extra)
	f.pace(p)
	p.deal(!f.resumes && slices.ContainsFunc(p.tracks[1:], func(k track) bool { return k.access == byRun }))
	f.quick = f.quick && p.tracks[1].access == byRun
	return j.start(k, extra)
}

// foldInParts sends totals to memory, and reduces those. They have the results' legs, then one for the parts,
// and then the folded ones that a launch has no room for.
func (j *job) foldInParts(k folder, extra []leg) error {
	f, next := &j.folding, emptyJob(j.s, 2)
	defer next.free()
	next.memory[0], next.plan.tracks[0], next.folding.resumes = j.memory[0], j.plan.tracks[0], true
	size, n := k.totalSize(), 1
	lay := func(l *leg) {
		next.legs = append(next.legs, leg{l.length, [slots]int{l.strides[0], n * size}, l.folded})
		l.strides[0], n = n*size, n*l.length
	}
	for _, legs := range [][]leg{j.legs, extra} {
		for i := range legs {
			if !legs[i].folded {
				lay(&legs[i])
			}
		}
	}
	f.partStride = n * size
	lay(&leg{length: f.parts.n, folded: true})
	for i := range extra {
		if extra[i].folded {
			lay(&extra[i])
		}
	}
	return withScratch(j.s, []int{n}, size, func(totals array) error {
		j.enter(0, &operand{array: totals})
		next.enter(1, &operand{array: totals})
		if err := j.startFolding(k, extra); err != nil {
			return err
		}
		return next.foldWith(k)
	})
}

// share deals out the steps. It doesn't go by the size of the device, so that floats round alike on every GPU, and with any number of cores.
func (j *job) share(empty bool) {
	// With fewer steps than this, a thread spends too long on the start and the end of its work.
	const few = 16
	// A warp reads at least two runs of 256 bytes from a row of float32s.
	const leastLanes = 4
	f, p, length := &j.folding, &j.plan, j.legs[0].length
	// So many threads keep a large GPU busy, and so many steps take about as long as a launch. A quick loop has four in flight.
	busy, brief := 1<<19, few
	if f.quick {
		busy, brief = busy/4, brief*4
	}
	lanes := lanesFor(length, threadBits)
	if f.alongRows {
		for lanes > 0 && f.outputs<<lanes > busy && f.depth*ceilDiv(length, items<<lanes) < few {
			lanes--
		}
	} else {
		lanes = lanesFor(length, max(threadBits-min(log2(f.depth/brief), threadBits), leastLanes))
	}
	j.cut(lanes, hostTile)
	across := p.tiles.n
	if f.steps = f.depth; f.alongRows {
		f.steps, across = f.depth*p.tiles.n, 1
	}
	if empty {
		f.steps = 0
	}
	if j.onHost {
		f.each = min(max(f.steps/hostSteps, hostSteps), hostSteps*hostSteps)
		f.parts = divisorOf(max(ceilDiv(f.steps, f.each), 1))
		j.units = f.outputs * f.parts.n * across
		return
	}
	for lanes+f.turnBits < threadBits && f.steps>>f.turnBits > 1 && (f.steps>>f.turnBits > brief || f.outputs*across<<(lanes+f.turnBits) < busy) {
		f.turnBits++
	}
	blocks := ceilDiv(f.outputs, threads>>(lanes+f.turnBits)) * across
	each, parts := ceilDiv(f.steps, 1<<f.turnBits), 1
	if each > brief {
		parts = max(min(2*each/few, ceilDiv(busy/threads, blocks)), ceilDiv(each, maxSteps))
	}
	f.each = max(ceilDiv(each, parts), 1)
	f.parts = divisorOf(max(ceilDiv(each, f.each), 1))
	j.units = blocks * f.parts.n
}

// pace follows job.lay.
func (f *folding) pace(p *plan) {
	if f.lap = divisorOf(1); f.alongRows {
		f.lap, f.columns = p.tiles, p.width<<f.turnBits
	} else if f.depth > 1 {
		f.lap = p.outer[0]
	}
	for slot := range slots {
		k := &p.tracks[slot]
		if k.advance = k.stride * f.columns; !f.alongRows {
			k.advance = k.outer[0] << f.turnBits
		}
	}
}

// advance moves within a lap. That is much less work than finding a spot.
func (f *folding) advance(at *spot) {
	at.move(func(k *track) int { return k.advance })
	at.room -= int32(f.columns)
}

// locate takes a unit apart.
func (f *folding) locate(p *plan, unit int) (outputs, part, tile int) {
	if !f.alongRows {
		unit, tile = p.tiles.divide(unit)
	}
	outputs, part = f.parts.divide(unit)
	return outputs, part, tile
}

// spot is for a step of the output that starts at a row.
func (f *folding) spot(p *plan, row, step, tile int, lane uint32) spot {
	if f.alongRows {
		step, tile = p.tiles.divide(step)
	}
	return p.spot(row+step, tile, lane)
}
