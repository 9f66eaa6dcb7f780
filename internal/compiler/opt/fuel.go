package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// A poll is a trip to memory, so a thread makes one only when it has used up its fuel. All
// its loops and calls draw on one supply, or else a nest of short ones would never poll.
const (
	// fullFuel is the work between two polls: a third of a millisecond, or some tens where
	// threads diverge or fight over memory.
	fullFuel = 1 << 15
	// maxUnpolledPart is the work of an inner loop or a call that is paid for as a whole. It
	// may well do less, and the thread then polls more often than it need.
	maxUnpolledPart = fullFuel / 16
	// maxStripSize is the size of a loop that doesn't feel two more instructions.
	maxStripSize = 200
)

// meter adds polls to one function.
type meter struct {
	*ir.Func
	*workBounds
	// fuel is a variable, which becomes a register.
	fuel *ir.Value
}

// meter passes the fuel to and from the functions that are fueled. If polls is set, it
// also has f pay for its own work. bounds has the most work of each function.
func (k *kernel) meter(f *ir.Func, bounds map[*ir.Func]int64, fueled map[*ir.Func]bool, polls bool) {
	m := &meter{Func: f, workBounds: k.boundWork(f, bounds)}
	if polls && f.Variant && m.unrollTightLoops() {
		m.workBounds = k.boundWork(f, bounds)
	}
	// The analysis holds only until the first change.
	var changes []func()
	if polls {
		changes = m.plan(fueled[f])
	}
	start := &ir.Builder{Func: f, Block: &ir.Block{}}
	m.fuel = start.EmitInt(ir.Alloc, ir.Ptr, ir.I32.Size(), f.Int(ir.I32.Size()))
	first := f.Const(ir.I32, fullFuel)
	if fueled[f] {
		first = f.AddParam(ir.I32)
	}
	start.Emit(ir.Store, ir.Void, m.fuel, first)
	for _, change := range changes {
		change()
	}
	f.Blocks[0].Insert(0, start.Block.Values...)
	m.passOn(fueled)
	promote(f)
	removeTrivialPhis(f)
	mergeBlocks(f)
	f.Order()
	hideNegations(k, f)
}

// A loop of so few values feels even a count of its iterations.
const maxTightSize, tightCopies = 24, 4

// unrollTightLoops lets several iterations pay at once, in those that can neither run
// in strips nor pay in their test.
func (m *meter) unrollTightLoops() bool {
	tight := slices.DeleteFunc(slices.Clone(m.All), func(l *ir.Loop) bool {
		return !l.Innermost || l.Header.Cold || l.Size() > maxTightSize+len(l.Blocks) || m.loops[l] <= maxUnpolledPart || weight(l) < 0 || hasOneExit(l) ||
			loopHas(l, func(v *ir.Value) bool { return v.Op == ir.External && !v.IsPure() || v.Op == ir.Check }) ||
			slices.ContainsFunc(tallies(m.Analysis, l), func(t tally) bool { return suitsStrips(l, t, l.Parent != nil) })
	})
	if len(tight) == 0 {
		return false
	}
	demoteLoops(m.Func, tight)
	for _, l := range tight {
		copies := copyLoop(l, tightCopies)
		for i, c := range copies {
			continueAt(l, c, copies[(i+1)%len(copies)].Blocks[l.Header])
		}
	}
	promote(m.Func)
	removeTrivialPhis(m.Func)
	mergeBlocks(m.Func)
	m.Order()
	return true
}

// plan returns what must be done for the function to poll often enough.
func (m *meter) plan(isCalled bool) (changes []func()) {
	// own has the work of one iteration of each loop, and under nil that of a call. What pays
	// for itself counts once, since it may be left before it has paid.
	own := map[*ir.Loop]int64{}
	for v := range m.Values() {
		work := m.values[v]
		if work > maxUnpolledPart && v.Op != ir.External {
			if work = workOf(v); bulkSize(v) != nil {
				changes = append(changes, func() { m.payForBulk(v) })
			}
		}
		if !isDeadEnd(v.Block) {
			own[m.Of(v.Block)] += work
		}
	}
	for _, l := range m.All {
		isPart := isCalled || l.Parent != nil || len(m.Irreducible) > 0
		if work := m.loops[l]; work <= maxUnpolledPart || work <= fullFuel && m.hasFixedCount(l) || !isPart && work <= abi.MaxUnpolledWork/4 {
			own[l.Parent] += m.loops[l]
			continue
		}
		if own[l.Parent] += own[l]; isRolledLoop(l) || loopHas(l, isCollective) {
			continue // The first is short, and in the second the block polls as one.
		}
		changes = append(changes, m.planLoop(l, min(max(own[l], 1), fullFuel), isPart))
	}
	whole := min(own[nil]+1, fullFuel)
	for _, b := range m.Irreducible {
		changes = append(changes, func() { m.payAtStart(b, whole) })
	}
	if isCalled {
		changes = append(changes, func() { m.payAtStart(m.Blocks[0], whole) })
	}
	return changes
}

// hasOneExit leaves out those that panic.
func hasOneExit(l *ir.Loop) bool {
	return len(slices.DeleteFunc(slices.Clone(l.Blocks), func(b *ir.Block) bool {
		exit := leaves(l, b)
		return exit == nil || isDeadEnd(exit) || exit.Cold && !b.Cold
	})) == 1
}

func (m *meter) hasFixedCount(l *ir.Loop) bool {
	return hasOneExit(l) && slices.ContainsFunc(tallies(m.Analysis, l), func(t tally) bool { return t.bound.IsConst() })
}

// planLoop picks the cheapest way for a normal loop to poll. One that is a part of something
// that repeats must draw on the thread's fuel.
func (m *meter) planLoop(l *ir.Loop, work int64, isPart bool) func() {
	latch := l.Latches[0]
	// Threads that meet must not be led into a loop by different ways.
	if len(latch.Values) > 1 || len(latch.Preds) > 1 || m.Of(latch.Preds[0]) != l || leaves(l, latch.Preds[0]) == nil || synchronizes(l) {
		return func() { m.payAtStart(l.Header, work) }
	}
	e := &lastTest{Loop: l, test: latch.Preds[0]}
	for _, t := range tallies(m.Analysis, l) {
		if t.test == e.test && work <= fullFuel/8 && suitsStrips(l, t, isPart) {
			highest := m.At(t.counter, ranges.End(l.Header)).Hi
			return func() { m.runInStrips(e, t, work, highest, isPart) }
		}
	}
	// With two ways out, ptxas would add instructions to keep the warp together.
	if !hasOneExit(l) {
		return func() { m.payAtStart(l.Header, work) }
	}
	return func() { m.payInTest(e, work) }
}

func suitsStrips(l *ir.Loop, t tally, isPart bool) bool {
	isPlain := t.comparison == t.test.Last().Args[0] && !t.falls && !l.Contains(t.bound.Block) && t.counter.Type.IsSigned() && t.counter.Type.Size() >= 4
	// A part pays for each strip ahead, so it had better run to the end.
	canPay := !isPart || t.step.IsConst() && t.step.Int <= fullFuel && hasOneExit(l)
	return isPlain && canPay && l.Innermost && l.Size() <= maxStripSize &&
		!loopHas(l, func(v *ir.Value) bool { return v.Op == ir.Call || bulkSize(v) != nil })
}

func (m *meter) pay(b *ir.Builder, work *ir.Value) (left *ir.Value) {
	left = b.Binary(ir.Add, b.Emit(ir.Load, ir.I32, m.fuel), work)
	b.Emit(ir.Store, ir.Void, m.fuel, left)
	return left
}

// hasFuelAfter pays for some work.
func (m *meter) hasFuelAfter(b *ir.Builder, work int64) *ir.Value {
	return b.Binary(ir.Lt, b.Const(ir.I32, 0), m.pay(b, b.Const(ir.I32, -work)))
}

// refuel returns a block that polls, and goes on to another.
func (m *meter) refuel(then *ir.Block, loc *ir.Loc) *ir.Block {
	b := &ir.Builder{Func: m.Func, Block: m.NewBlock(), Loc: loc}
	b.Block.Cold = true
	b.Emit(ir.Poll, ir.Void)
	b.Emit(ir.Store, ir.Void, m.fuel, b.Const(ir.I32, fullFuel))
	b.Jump(then)
	return b.Block
}

// payAtStart suits any block.
func (m *meter) payAtStart(at *ir.Block, work int64) {
	b := &ir.Builder{Func: m.Func, Block: at, Loc: at.Last().Loc}
	rest := at.Split(len(at.Phis()))
	b.Branch(m.hasFuelAfter(b, work), rest, m.refuel(rest, b.Loc))
}

// lastTest is a loop that ends in its test.
type lastTest struct {
	*ir.Loop
	test *ir.Block
}

// wrap puts a loop around e's, which polls and starts it again if it has stopped while
// its test held. It returns the new loop's header. The caller makes the test stricter.
func (m *meter) wrap(e *lastTest) (outer *ir.Block) {
	h, branch := e.Header, e.test.Last()
	entering := 1 - h.PredIndex(e.Latches[0])
	outer = h.Preds[entering].SplitEdge(h)
	again := m.refuel(outer, branch.Loc)
	for i, phi := range h.Phis() {
		start := m.NewValue(ir.Phi, phi.Type, phi.Args[entering], phi.Args[1-entering])
		outer.Insert(i, start)
		phi.Args[entering] = start
	}
	stay := slices.Index(e.test.Succs, e.Latches[0])
	after := e.test.SplitEdge(e.test.Succs[1-stay])
	after.Last().Rewrite(ir.If, branch.Args[0])
	after.Last().Loc = branch.Loc
	if after.Link(again); stay == 0 {
		slices.Reverse(after.Succs)
	}
	return outer
}

// payInTest costs an iteration two instructions, and no branch.
func (m *meter) payInTest(e *lastTest, work int64) {
	m.wrap(e)
	branch := e.test.Last()
	b, place := before(e.test, branch.Loc)
	if goesOn := m.hasFuelAfter(b, work); e.test.Succs[0] == e.Latches[0] {
		branch.Args[0] = b.Binary(ir.And, branch.Args[0], goesOn)
	} else {
		branch.Args[0] = b.Binary(ir.Or, branch.Args[0], b.Not(goesOn))
	}
	place()
}

// runInStrips gives a counted loop a nearer bound, and polls when it gets there. That costs an
// iteration nothing, and the assembler can still unroll it. The counter is at most highest.
func (m *meter) runInStrips(e *lastTest, t tally, work, highest int64, isPart bool) {
	outer, branch := m.wrap(e), e.test.Last()
	typ, trips := t.counter.Type, fullFuel/work
	b, place := before(outer, branch.Loc)
	const longest = abi.FastLimit
	length, most := b.Const(typ, min(t.step.Int, longest/trips)*trips), int64(longest)
	if t.step.IsConst() {
		most = length.Int
	} else {
		length = b.Binary(ir.Mul, b.Binary(ir.Min, t.step, b.Const(typ, longest/trips)), b.Const(typ, trips))
	}
	start := t.counter.Args[e.Header.PredIndex(outer)]
	from := start
	if room := ranges.Full(typ).Hi - most; highest > room {
		from = b.Binary(ir.Min, start, b.Const(typ, room))
	}
	bound := b.Binary(ir.Min, t.bound, b.Binary(ir.Add, from, length))
	if isPart {
		covered := b.Convert(ir.I32, b.Binary(ir.Sub, b.Binary(ir.Max, bound, start), start))
		m.pay(b, b.Binary(ir.Mul, covered, b.Const(ir.I32, -(work+t.step.Int-1)/t.step.Int)))
	}
	place()
	nearer := m.Copy(t.comparison)
	nearer.Args[slices.Index(nearer.Args, t.bound)] = bound
	branch.InsertBefore(nearer)
	branch.Args[0] = nearer
}

// payForBulk replaces a Move or a Zero by one that polls as it goes.
func (m *meter) payForBulk(v *ir.Value) {
	b := &ir.Builder{Func: m.Func, Block: &ir.Block{}, Loc: v.Loc}
	size := b.Convert(ir.I32, b.Binary(ir.Min, bulkSize(v), b.Int(fullFuel)))
	m.pay(b, b.Binary(ir.Mul, size, b.Const(ir.I32, -bulkWork(v))))
	v.InsertBefore(b.Block.Values...)
	name := map[ir.Op]string{ir.Move: "Integer.LongMove", ir.Zero: "Integer.LongClear"}[v.Op]
	word := map[int64]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}[v.Int]
	v.Rewrite(ir.External, v.Args...)
	v.Aux = &ir.Extern{
		Intrinsic: intrinsic.Intrinsic{Func: name, Effects: intrinsic.Reads | intrinsic.WritesFirst | intrinsic.Ordered},
		Name:      "support." + name, TypeArgs: []ir.Type{word},
	}
}

// passOn makes the fuel the last argument and the last result of each function that is fueled.
func (m *meter) passOn(fueled map[*ir.Func]bool) {
	for _, block := range m.Blocks {
		values := block.Values
		block.Values = nil
		for _, v := range values {
			b := &ir.Builder{Func: m.Func, Block: block, Loc: v.Loc}
			calls := v.Op == ir.Call && fueled[v.Callee()]
			if calls || v.Op == ir.Return && fueled[m.Func] {
				v.Args = append(v.Args, b.Emit(ir.Load, ir.I32, m.fuel))
			}
			if block.Values = append(block.Values, v); calls {
				b.Emit(ir.Store, ir.Void, m.fuel, b.EmitInt(ir.Result, ir.I32, int64(len(v.Callee().Results)-1), v))
			}
		}
	}
}
