package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/escape"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxHoistedWrites bounds the writes of a loop that loads are held against.
const maxHoistedWrites = 200

// hoistInvariants computes before a loop what is the same in each iteration, and keeps
// in a register what the loop loads and stores at one address.
func hoistInvariants(k *kernel, f *ir.Func) {
	// Each way out of a loop gets a block of its own.
	for _, l := range f.Loops().All {
		for _, b := range l.Blocks {
			if exit := leaves(l, b); exit != nil && len(exit.Preds) > 1 {
				b.SplitEdge(exit)
			}
		}
	}
	loops := normalLoops(f)
	for _, l := range loops.All {
		if l.Header.Cold {
			continue
		}
		h := &hoister{aliases: k.aliases(f), loops: loops, loop: l, pre: preheader(l), only: worthHoistingPastTiles(loops, l)}
		for v := range ir.ValuesOf(l.Blocks) {
			if mayWrite(v) {
				h.writes = append(h.writes, v)
			}
		}
		h.hoist()
		h.sinkStores()
	}
	promote(f)
	simplify(f)
}

type hoister struct {
	*aliases
	loops  *ir.Loops
	loop   *ir.Loop
	pre    *ir.Block
	writes []*ir.Value
	// only, if not nil, has all that may be hoisted.
	only map[*ir.Value]bool
	// certain are the loads and stores that run whenever the loop is entered.
	certain []*ir.Value
}

func (h *hoister) inLoop(v *ir.Value) bool { return h.loop.Contains(v.Block) }

func (h *hoister) hoist() {
	reached := h.loop.Header // the block that is sure to run next, or nil
	for _, b := range h.loop.Blocks {
		if b.Cold {
			continue
		}
		isCertain, isRepeated := b == reached, h.loops.Dominates(b, h.loop.Latches[0])
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool {
			isCertain = isCertain && v.Op != ir.Check && v.Op != ir.Call && (v.Op != ir.External || !v.Extern().Exits)
			if isCertain && (v.Op == ir.Load || v.Op == ir.Store) {
				h.certain = append(h.certain, v)
			}
			if slices.ContainsFunc(v.Args, h.inLoop) || h.only != nil && !h.only[v] || !h.canHoist(v, isCertain, isRepeated) {
				return false
			}
			v.NoWrap = v.NoWrap && isCertain
			h.pre.Append(v)
			return true
		})
		if isCertain && len(b.Succs) == 1 {
			reached = b.Succs[0]
		}
	}
}

func (h *hoister) canHoist(v *ir.Value, isCertain, isRepeated bool) bool {
	switch v.Op {
	case ir.Load:
		return (isCertain || isRepeated && isAlwaysThere(v)) && (h.isInvariant(v.Args[0]) || len(h.writes) <= maxHoistedWrites &&
			!slices.ContainsFunc(h.writes, func(write *ir.Value) bool { return h.mayChange(write, v) }))
	case ir.Result:
		return true // Its call has gone before it.
	case ir.Div, ir.Rem:
		return isCertain || isRepeated && v.CanSpeculate()
	default:
		return v.IsPure() && (isRepeated || v.Op != ir.External)
	}
}

// isAlwaysThere reports whether a load is from within a symbol, and so needs no check.
func isAlwaysThere(load *ir.Value) bool {
	base, offset := load.Args[0].Base()
	return base.Op == ir.Address && offset >= 0 && offset+load.Type.Size() <= base.Symbol().Size
}

// sinkStores leaves to the loop's exits each store that is sure to run, if all else that
// may touch its memory is a load or store of just that. A failed check leaves it
// undone, but the memory that a panic leaves is unspecified.
func (h *hoister) sinkStores() {
	for _, store := range h.certain {
		if store.Op != ir.Store || h.inLoop(store.Args[0]) || h.object(store.Args[0]) == nil || h.object(store.Args[0]).Op == ir.Alloc || len(h.writes) > maxHoistedWrites {
			continue
		}
		if accesses := h.onlyAccesses(store); accesses != nil && !h.decidesExit(accesses) {
			h.keepInRegister(store.Args[0], store.Args[1].Type, accesses)
		}
	}
}

// decidesExit reports whether one of some loads may be a counter in memory. In a
// register, ptxas would see it, and [hideCounters] has already run.
func (h *hoister) decidesExit(accesses []*ir.Value) bool {
	var work []*ir.Value
	for v := range ir.ValuesOf(h.loop.Blocks) {
		if v.Op == ir.Check || v.Op == ir.If && leaves(h.loop, v.Block) != nil {
			work = append(work, v.Args[0])
		}
	}
	for seen := map[*ir.Value]bool{}; len(work) > 0; work = work[1:] {
		if v := work[0]; !seen[v] && h.inLoop(v) && !v.Type.IsFloat() {
			if slices.Contains(accesses, v) {
				return true
			}
			seen[v], work = true, append(work, v.Args...)
		}
	}
	return false
}

// onlyAccesses returns the loop's accesses of what store writes, or nil if there may be others.
func (h *hoister) onlyAccesses(store *ir.Value) (same []*ir.Value) {
	for v := range ir.ValuesOf(h.loop.Blocks) {
		read, _ := escape.Accesses(v)
		switch isAccess := v.Op == ir.Load || v.Op == ir.Store; {
		case isAccess && isSame(v, store):
			same = append(same, v)
		case isAccess && h.mayOverlap(v, store) && !h.isInvariant(v.Args[0]):
			return nil
		case !isAccess && (h.mayChange(v, store) ||
			slices.ContainsFunc(read, func(p *ir.Value) bool { return h.mayShare(p, store.Args[0]) })):
			return nil
		}
	}
	return same
}

func (h *hoister) keepInRegister(p *ir.Value, t ir.Type, accesses []*ir.Value) {
	f := h.pre.Func
	slot := f.NewValue(ir.Alloc, ir.Ptr, f.Int(t.Size()))
	slot.Int = t.Size()
	f.Blocks[0].Insert(0, slot)
	transfer := func(to, from *ir.Value) []*ir.Value {
		load := f.NewValue(ir.Load, t, from)
		store := f.NewValue(ir.Store, ir.Void, to, load)
		load.Loc, store.Loc = accesses[0].Loc, accesses[0].Loc
		return []*ir.Value{load, store}
	}
	h.pre.Append(transfer(slot, p)...)
	for _, v := range accesses {
		v.Args[0] = slot
	}
	for _, b := range h.loop.Blocks {
		if exit := leaves(h.loop, b); exit != nil {
			exit.Insert(len(exit.Phis()), transfer(p, slot)...)
		}
	}
}
