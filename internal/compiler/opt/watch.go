package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// addWatches ends the threads that start after their launch has failed. Without it each
// would run up to its first poll, which for a large grid or a long queue adds up.
func addWatches(k *kernel) {
	// The launcher decides for all variants by one formula, since they do the same.
	bounds, work, asks := k.mostWork(), number(0), map[*ir.Func]bool{}
	for _, f := range k.Variants {
		asks[f] = bounds[f] > abi.MaxUnwatchedWork && (k.brief[f] || !abi.Watches(bounds[f], 1))
		if asks[f] && k.brief[f] {
			work = k.work.hi
		} else if asks[f] && work.isNumber() {
			work = number(max(work.plus, bounds[f]))
		}
	}
	canAsk := work != number(0) && k.leaveWatchToLauncher(work)
	for _, f := range k.Entries() {
		switch {
		case asks[f] && canAsk:
			k.watch(f, func(b *ir.Builder) *ir.Value {
				return b.IsSet(b.Emit(ir.Load, ir.U32, b.Field(f.Address(arguments), int64(k.Kernel.Watch))))
			})
		case bounds[f] > abi.MaxUnwatchedWork:
			k.watch(f, nil)
		case !f.Variant:
			k.watch(f, hasHugeGrid)
		}
	}
}

// hasHugeGrid holds for each grid that is too large for a plain launch.
func hasHugeGrid(b *ir.Builder) *ir.Value {
	const maxBlockThreads = 1024
	blocks := b.Binary(ir.Mul, b.Special(ir.GridSizeX), b.Binary(ir.Mul, b.Special(ir.GridSizeX+1), b.Special(ir.GridSizeX+2)))
	return b.Binary(ir.Lt, b.Int(abi.FastLimit/maxBlockThreads), blocks)
}

// leaveWatchToLauncher reports whether there is room for that.
func (k *kernel) leaveWatchToLauncher(work formula) bool {
	d := &k.Kernel
	steps := stepList{steps: slices.Clone(d.Steps)}
	step, offset := steps.index(work), (d.ParamBytes+7)&^7
	if len(steps.steps) > abi.MaxSteps || offset+8 > abi.MaxParamBytes {
		return false
	}
	d.Steps, d.Work, d.Watch, d.ParamBytes = steps.steps, step, offset, offset+8
	return true
}

// watch starts at the entry, and ends once the thread's first loads have hidden its own.
// If cond is not nil, it computes whether to watch at all.
func (k *kernel) watch(f *ir.Func, cond func(*ir.Builder) *ir.Value) {
	end, overlaps := k.endOfPrologue(f)
	b := &ir.Builder{Func: f, Block: f.Blocks[0]}
	// at has some code built ahead of a value.
	at := func(v *ir.Value, build func()) {
		b.Block = v.Block
		rest := v.Block.Split(slices.Index(v.Block.Values, v))
		build()
		b.Jump(rest)
	}
	start := func() []*ir.Value { return []*ir.Value{b.Emit(ir.Watch, ir.U64)} }
	var failed, asked *ir.Value
	finish := func() { b.Emit(ir.EndWatch, ir.Void, failed) }
	switch first := b.Block.Values[0]; {
	case cond == nil:
		at(first, func() { failed = start()[0] })
		at(end, finish)
	case overlaps && f.Variant && !k.brief[f] && k.bounds[f] > abi.BusyWork:
		// Most launches will ask. For the others, one branch at the entry disturbs ptxas least.
		at(first, func() {
			asked = cond(b)
			failed = b.Choose(asked, start, func() []*ir.Value { return []*ir.Value{b.Const(ir.U64, 0)} })[0]
		})
		at(end, func() { b.When(asked, finish) })
	default:
		at(first, func() { b.When(cond(b), func() { failed = start()[0]; finish() }) })
	}
	f.Order()
	mergeBlocks(f)
	f.Order()
}

// maxPrologue is the work that a thread may do before its watch ends.
const maxPrologue = 2 * abi.MaxUnwatchedWork

// endOfPrologue returns a value that each thread with work to do comes to once, having done
// little, and whether it may have loaded anything by then. The value ends a block, or else
// is one that loads don't move across anyway.
func (k *kernel) endOfPrologue(f *ir.Func) (end *ir.Value, loads bool) {
	isEnd := func(b *ir.Block) bool { return isDeadEnd(b) || b.Last().Op == ir.Return && len(b.Values) == 1 }
	loops := f.Loops()
	var work int64
	end, furthest, loaded := f.Blocks[0].Values[0], 0, false
	for _, b := range f.Blocks {
		if loops.Of(b) != nil || slices.Contains(loops.Irreducible, b) {
			break
		}
		if isEnd(b) {
			continue
		}
		for _, v := range b.Values {
			// Threads that wait for each other start by taking turns, and others may do nothing but fight over a word.
			stops := v.Synchronizes() || v.Op == ir.Call || v.Op == ir.Arena || bulkSize(v) != nil || workOf(v) >= atomicWork && (!k.Waits || workOf(v) > atomicWork)
			if b.ID >= furthest && (stops || v == b.Last() && v.Op != ir.Return) {
				end, loads = v, loaded
			}
			if work += workOf(v); stops || work > maxPrologue {
				return end, loads
			}
			loaded = loaded || v.Op == ir.Load && workOf(v) == accessWork
		}
		for _, s := range b.Succs {
			if !isEnd(s) {
				furthest = max(furthest, s.ID)
			}
		}
	}
	return end, loads
}
