package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/uniformity"
)

// A thread that panics or is canceled just ends. Barriers leave it out, but the collective operations
// of tiles don't. So wherever some threads may have ended, the block counts itself before the next
// such operation, and ends whole if any is missing. A loop without checks pays nothing.

// finishTiles comes after all that can end a thread.
func finishTiles(k *kernel) {
	if !k.tiles {
		return
	}
	for _, f := range k.Entries() {
		if f.Variant {
			landBeforeMerges(f)
			k.findExits(f).land()
		}
		k.addMusters(f)
		pollAsBlock(f)
	}
}

func supportCall(name string) *ir.Extern {
	return &ir.Extern{Intrinsic: intrinsic.Collective(name), Name: "support." + name}
}

// exits has the places at which threads may end before the block's last collective operation.
type exits struct {
	f *ir.Func
	*uniformity.Analysis
	// ahead marks the blocks that lead to such an operation.
	ahead map[*ir.Block]bool
}

// needsBlock leaves out a wait for products, which does without the lanes that have ended.
func needsBlock(v *ir.Value) bool { return isCollective(v) && !isCall(v, intrinsic.AwaitProducts) }

func (k *kernel) findExits(f *ir.Func) *exits {
	return &exits{f, uniformity.Among(f, k.provenGroup(f, uniformity.Block)), blocksLeadingTo(f, needsBlock)}
}

func blocksLeadingTo(f *ir.Func, is func(*ir.Value) bool) map[*ir.Block]bool {
	leading := map[*ir.Block]bool{}
	var reach func(*ir.Block)
	reach = func(b *ir.Block) {
		if !leading[b] {
			leading[b] = true
			for _, p := range b.Preds {
				reach(p)
			}
		}
	}
	for v := range f.Values() {
		if is(v) {
			reach(v.Block)
		}
	}
	return leading
}

// thins reports whether some threads may end at v, or set out to, while others go on.
func (e *exits) thins(v *ir.Value) bool {
	switch v.Op {
	case ir.Poll, ir.EndWatch, ir.Call, ir.Heap:
		return true
	case ir.External:
		return v.Extern().Exits || v.IsOpaque()
	case ir.Check, ir.If:
		mayEnd := v.Op == ir.Check || !e.ahead[v.Block.Succs[0]] || !e.ahead[v.Block.Succs[1]]
		return mayEnd && (e.DiffersAt(v.Args[0], v.Block) || e.DivergentBranch(v.Block, anyBlock) != nil)
	}
	return false
}

// holdsBefore follows a fact that may hold, which each value passes on, makes or ends, and reports where it does.
func holdsBefore(f *ir.Func, after func(v *ir.Value, before bool) bool) map[*ir.Value]bool {
	before, atEnd := map[*ir.Value]bool{}, map[*ir.Block]bool{}
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks {
			holds := slices.ContainsFunc(b.Preds, func(p *ir.Block) bool { return atEnd[p] })
			for _, v := range b.Values {
				before[v], holds = holds, after(v, holds)
			}
			changed, atEnd[b] = changed || holds != atEnd[b], holds
		}
	}
	return before
}

func insertCall(before *ir.Value, name string, args ...*ir.Value) *ir.Value {
	call := before.Block.Func.NewValue(ir.External, ir.Void, args...)
	call.Aux, call.Loc = supportCall(name), before.Loc
	before.InsertBefore(call)
	return call
}

// land is for Hopper, where a thread must not end before its products, nor a block before its copies. A wait for
// products hangs unless the whole warp makes it. So it is on the way out where all threads leave, and otherwise ahead of the choice.
func (e *exits) land() {
	f := e.f
	flying := holdsBefore(f, func(v *ir.Value, before bool) bool {
		return isCall(v, intrinsic.StartProduct) || before && (!isCall(v, intrinsic.AwaitProducts) || !v.Args[0].Is(0))
	})
	returns := blocksLeadingTo(f, func(v *ir.Value) bool { return v.Op == ir.Return })
	waits, closes := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	var edges [][2]*ir.Block
	var checks []*ir.Value
	for v := range f.Values() {
		b := v.Block
		switch {
		case !e.ahead[b]:
		case v == b.Last() && !slices.ContainsFunc(b.Succs, func(s *ir.Block) bool { return e.ahead[s] }):
			waits[v], closes[v] = flying[v], returns[b]
		case flying[v] && e.thins(v):
			for e.DivergentBranch(v.Block, anyBlock) != nil {
				v = e.Loops.Parent(v.Block).Last()
			}
			waits[v] = true
		case flying[v] && v.Op == ir.Check:
			checks = append(checks, v)
		case v.Op == ir.If && !e.thins(v):
			if i := slices.IndexFunc(b.Succs, func(s *ir.Block) bool { return !e.ahead[s] }); i >= 0 {
				edges = append(edges, [2]*ir.Block{b, b.Succs[i]})
			}
		}
	}
	for _, edge := range edges {
		if from, to := edge[0], edge[1]; flying[from.Last()] || returns[to] {
			jump := from.SplitEdge(to).Last()
			waits[jump], closes[jump] = flying[from.Last()], returns[to]
		}
	}
	for _, v := range checks {
		b := &ir.Builder{Func: f, Block: v.Block, Loc: v.Loc}
		passed, failed := v.Block.Split(slices.Index(v.Block.Values, v)), f.NewBlock()
		b.Branch(v.Args[0], passed, failed)
		b.Block, failed.Cold = failed, true
		waits[b.EmitAux(ir.Panic, v.Aux, v.Args[1:]...)] = true
		v.Delete()
	}
	for _, v := range slices.Collect(f.Values()) {
		if waits[v] {
			insertCall(v, intrinsic.AwaitProducts, f.Int(0))
		}
		if closes[v] {
			// It takes no muster, since its barrier leaves out those that have ended.
			call := f.NewValue(ir.External, ir.Void)
			call.Aux = &ir.Extern{Intrinsic: intrinsic.Intrinsic{Func: intrinsic.CloseSlots, Effects: intrinsic.Ordered}, Name: "support." + intrinsic.CloseSlots}
			v.InsertBefore(call)
		}
	}
	f.Sweep()
}

func (k *kernel) addMusters(f *ir.Func) {
	// One before a loop spares each iteration its own.
	needs, thins := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	for _, l := range normalLoops(f).All {
		needs[preheader(l).Last()] = loopHas(l, needsBlock)
	}
	e := k.findExits(f)
	for v := range f.Values() {
		needs[v], thins[v] = needs[v] || needsBlock(v), e.thins(v)
	}
	thinned := holdsBefore(f, func(v *ir.Value, before bool) bool { return before && !needs[v] || thins[v] })
	for _, v := range slices.Collect(f.Values()) {
		if needs[v] && thinned[v] {
			insertCall(v, intrinsic.Muster)
		}
	}
	mergeBlocks(f)
	f.Order()
}

// blockPollSteps is how many iterations of loops with tiles lie between two polls: about a millisecond's.
const blockPollSteps = 1024

// pollAsBlock gives those loops a count of their own, which unlike fuel is the same in all threads.
func pollAsBlock(f *ir.Func) {
	var headers []*ir.Block
	for _, l := range f.Loops().All {
		if loopHas(l, isCollective) && !isRolledLoop(l) {
			headers = append(headers, l.Header)
		}
	}
	start := &ir.Builder{Func: f, Block: &ir.Block{}}
	count := start.EmitInt(ir.Alloc, ir.Ptr, ir.U32.Size(), f.Int(ir.U32.Size()))
	start.Emit(ir.Store, ir.Void, count, f.Const(ir.U32, 0))
	f.Blocks[0].Insert(0, start.Block.Values...)
	for _, h := range headers {
		b := &ir.Builder{Func: f, Block: h, Loc: h.Last().Loc}
		rest, poll := h.Split(len(h.Phis())), f.NewBlock()
		steps := b.Binary(ir.Add, b.Emit(ir.Load, ir.U32, count), f.Const(ir.U32, 1))
		b.Emit(ir.Store, ir.Void, count, steps)
		b.Branch(b.IsSet(b.Binary(ir.And, steps, f.Const(ir.U32, blockPollSteps-1))), rest, poll)
		b.Block, poll.Cold = poll, true
		b.EmitAux(ir.External, supportCall(intrinsic.PollAsBlock))
		b.Jump(rest)
	}
	promote(f)
	removeTrivialPhis(f)
	f.Order()
}
