package tensor

import (
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/raw"
)

// A reduction walks its sources in the order of their memory. Either the rows are among what is folded, and all of a
// tile adds to one result, or each column has a result of its own. A step is one tile. Where a result has many
// steps, they are cut into parts, whose totals go to memory for another launch of the same kernel.

// maxSteps bounds what is added up one after another, so a long sum of floats keeps its digits.
const maxSteps = 256

// folding is what a kernel knows of a reduction, beside its plan.
type folding struct {
	alongRows bool
	// resumes says that the source is totals, and partial that the destination is.
	resumes, partial bool
	// The plan's rows are so many outputs, each of a depth.
	outputs, depth int
	// An output's steps are dealt to 2^turnBits threads, which in each part take so many each.
	steps, each int
	turnBits    uint
	parts       divisor
	partStride  int
	// A lap is the steps along one leg. Within one, a thread's next step is so many bytes and columns on.
	lap     divisor
	bytes   [slots]int
	columns int
}

// folder is a kernel for reductions.
type folder interface {
	kernel
	// totalSize is that of what it combines.
	totalSize() int
}

// reduction says how to reduce, unless its node has an error.
type reduction struct {
	*node
	folded []bool
	// whole is the shape of the sources, and terms how many elements of that give one result.
	whole []int
	terms int
}

func newReduction(name string, axes []int, inputs ...operand) reduction {
	r := reduction{node: newNode(name, inputs...), terms: 1}
	if r.err != nil {
		return r
	}
	r.whole, r.folded = r.shape, make([]bool, len(r.shape))
	for _, asked := range axes {
		axis, err := r.axis(asked)
		if err == nil && r.folded[axis] {
			err = fmt.Errorf("the axes %v name one of %v twice", slices.Clone(axes), r.whole)
		}
		if err != nil {
			return reduction{node: r.refuse(err)}
		}
		r.folded[axis] = true
	}
	r.kept = append([]int{}, r.whole...)
	others := make([]int, 0, len(r.whole))
	for axis, length := range r.whole {
		if r.folded[axis] = r.folded[axis] || len(axes) == 0; r.folded[axis] {
			r.kept[axis], r.terms = 1, r.terms*length
		} else {
			others = append(others, length)
		}
	}
	r.node = r.withShape(others)
	return r
}

// by completes the node. If ranks is set, the slot after the sources counts the elements that give one result.
func (r reduction) by(k folder, ranks bool) *node {
	whole, folded := r.whole, r.folded
	r.run = func(s *cuda.Stream, dst operand, in []operand) error {
		j := newJob(s, whole, folded, dst, in)
		if dst.len == 0 {
			return j.check(k)
		}
		for i, step := len(j.legs)-1, 1; ranks && i >= 0; i-- {
			if l := &j.legs[i]; l.folded {
				l.strides[j.used], step = step, step*l.length
			}
		}
		return j.foldWith(k)
	}
	return r.node
}

func (j *job) foldWith(k folder) error {
	empty := slices.ContainsFunc(j.legs, func(l leg) bool { return l.length == 0 })
	j.legs = slices.DeleteFunc(j.legs, func(l leg) bool { return empty && l.folded })
	j.simplify(true)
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
	finish := func() error {
		j.lay(extra)
		f.pace(&j.plan)
		j.plan.deal(!f.resumes && slices.ContainsFunc(j.plan.tracks[1:], func(k track) bool { return k.access == byRun }))
		return j.start(k, extra)
	}
	if f.partial = f.parts.n > 1 || slices.ContainsFunc(extra, func(l leg) bool { return l.folded }); !f.partial {
		return finish()
	}

	// The totals have the results' legs, then one for the parts, and then the folded ones that the launch has no room for.
	next := &job{s: j.s, onHost: j.onHost, used: 2, folding: folding{resumes: true}}
	next.memory[0], next.plan.tracks[0], next.legs = j.memory[0], j.plan.tracks[0], next.room[:0]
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
		if err := finish(); err != nil {
			return err
		}
		return next.foldWith(k)
	})
}

// share deals out the steps. It goes by the shape alone, so that floats round alike on every GPU, and with any number of cores.
func (j *job) share(empty bool) {
	const (
		// So many threads keep a large GPU busy.
		busy = 1 << 18
		// With fewer steps than this a thread spends too long on the end of its work. Up to twice as many aren't worth a second launch.
		enough = 8
		// A tile has no fewer lanes than this, if its row is long.
		leastLanes = 3
		// Parts give a large GPU so many waves of blocks.
		waves = 4
	)
	f, p, length := &j.folding, &j.plan, j.legs[0].length
	lanes := lanesFor(length, threadBits)
	if f.alongRows {
		for lanes > leastLanes && f.outputs<<lanes > busy && f.depth*ceilDiv(length, items<<lanes) < enough {
			lanes--
		}
	} else {
		lanes = lanesFor(length, max(threadBits-min(log2(f.depth/enough), threadBits), leastLanes))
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
		f.each = maxSteps / 4
		f.parts = divisorOf(max(ceilDiv(f.steps, f.each), 1))
		j.units = f.outputs * f.parts.n * across
		return
	}
	for lanes+f.turnBits < threadBits && f.steps>>f.turnBits > 1 && (f.steps>>f.turnBits > enough || f.outputs*across<<(lanes+f.turnBits) < busy) {
		f.turnBits++
	}
	blocks := ceilDiv(f.outputs, threads>>(lanes+f.turnBits)) * across
	each, parts := ceilDiv(f.steps, 1<<f.turnBits), 1
	if each > 2*enough {
		parts = max(min(each/enough, waves*busy/threads/blocks), ceilDiv(each, maxSteps))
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
	for slot, k := range p.tracks {
		if f.bytes[slot] = k.stride * f.columns; !f.alongRows {
			f.bytes[slot] = k.outer[0] << f.turnBits
		}
	}
}

// advance moves within a lap. That is much less work than finding a spot.
func (f *folding) advance(at *spot) {
	for slot := range slots {
		at.offsets[slot] += f.bytes[slot]
	}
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

// fold is the body of a kernel for reductions. It gets the terms of a lane's items from load, and gives finish a result.
func fold[V any, O Op[V]](t gpu.Thread, dst, src []byte, p *plan, f *folding, op O, load func(at *spot) [items]V, finish func(offset int, total V)) {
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
	at, endOfLap := spot{plan: p}, int32(0)
	for i := range steps {
		if i == endOfLap {
			step := first + int(i<<(f.turnBits&31))
			_, inLap := f.lap.divide(step)
			next := f.spot(p, output*f.depth, step, tile, lane)
			at.offsets, at.room, endOfLap = next.offsets, next.room, i+taken(f.lap.n-inLap)
		}
		if at.room > 0 {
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
		}
		f.advance(&at)
	}

	// The threads whose numbers differ only in the bits from low up to high have the same results.
	low, high, results := uint32(p.laneBits), uint32(p.laneBits+f.turnBits), int32(p.items)
	if f.alongRows {
		low, results = 0, 1
		for item := 1; item < items; item++ {
			totals[0] = op.Combine(totals[0], totals[item])
		}
	}
	end := p.spot(output*f.depth, tile, lane)
	for item := range min(results, items) {
		if total, has := combineThreads(t, totals[0], op, low, high); has && output < f.outputs && end.has(item) {
			if offset := end.offsets[0] + int(end.column(item))*p.tracks[0].stride; f.partial {
				raw.Store(dst, offset+part*f.partStride, total)
			} else {
				finish(offset, total)
			}
		}
		rotate(&totals, 1)
	}
}

// combineThreads gives the combination to the first of the threads whose numbers differ only in some bits.
func combineThreads[V any, O Op[V]](t gpu.Thread, v V, op O, low, high uint32) (_ V, first bool) {
	for bit := range uint32(warpBits) {
		if low <= bit && bit < high {
			v = op.Combine(v, gpu.ShuffleXor(t.Warp(), v, 1<<bit))
		}
	}
	me := uint32(t.Local().X)
	first = me&(1<<(high&31)-1<<(low&31)) == 0
	if low = max(low, warpBits); low < high {
		all := gpu.Shared[[threads]V](t)
		all[me] = v
		t.Sync()
		for other := uint32(1); first && other < min(uint32(1)<<((high-low)&31), threads>>warpBits); other++ {
			v = op.Combine(v, all[(me+other<<(low&31))%threads])
		}
		t.Sync()
	}
	return v, first
}

// foldTiles makes the loop of such a kernel. Combine adds each of some terms to its own total.
func foldTiles[V any](j *job, identity V, combine func(totals, terms []V), load func(at *spot) []V, finish func(memory []byte, offset int, k *track, totals []V)) func(int) {
	p, f, dst, all := &j.plan, &j.folding, portOf[V](j, 0), make([]V, j.plan.width)
	if f.resumes {
		load = portOf[V](j, 1).read
	}
	if f.partial {
		finish = scatter[V]
	}
	var at spot
	return func(unit int) {
		output, part, tile := f.locate(p, unit)
		for i := range all {
			all[i] = identity
		}
		for step := part * f.each; step < min((part+1)*f.each, f.steps); step++ {
			at = f.spot(p, output*f.depth, step, tile, 0)
			combine(all, load(&at))
		}
		at = p.spot(output*f.depth, tile, 0)
		totals := all[:at.len()]
		for f.alongRows && len(totals) > 1 {
			half := (len(totals) + 1) / 2
			combine(totals, totals[half:])
			totals = totals[:half]
		}
		finish(dst.memory, at.offsets[0]+part*f.partStride, dst.track, totals)
	}
}
