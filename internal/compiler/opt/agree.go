package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/escape"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/uniformity"
)

// findDoubts tries to prove that threads come to each barrier and warp operation together.
// Where it can't, package expand has them check as they run.
func findDoubts(k *kernel) {
	if findIn(k.Funcs(), (*ir.Value).Synchronizes)[k.Entry] == nil {
		return
	}
	// With several latches, a branch at a loop's end would seem to decide who comes round again.
	for _, f := range k.Funcs() {
		if slices.ContainsFunc(f.Loops().All, func(l *ir.Loop) bool { return len(l.Latches) > 1 }) {
			normalLoops(f)
			defer simplify(f)
		}
	}
	isWarpOp := func(v *ir.Value) bool { return v.Has(intrinsic.WarpSync) }
	has := func(match func(*ir.Value) bool) bool { return findIn(k.Funcs(), match)[k.Entry] != nil }
	d := &k.Doubts
	d.Subsets = has(func(v *ir.Value) bool { return isWarpOp(v) && !uniformity.OfWholeWarp(v) })
	if d.Block = !k.areInStep(uniformity.Block, isBarrier); d.Block {
		k.markAgreed()
	}
	d.Grid = !k.areInStep(uniformity.Grid, isGridBarrier)
	d.Warp = d.Subsets || has(isWarpOp) && !k.areInStep(uniformity.Warp, (*ir.Value).Synchronizes)
	d.Tiles = has(isProduct) && (d.Warp || !k.productsHaveAllLanes())
}

func isGridBarrier(v *ir.Value) bool { return isBarrier(v) && v.Extern().Uses&abi.GridSync != 0 }
func isProduct(v *ir.Value) bool     { return v.NeedsAllLanes() }

// areInStep reports whether the threads of a scope, less those that have made their last
// meeting, are sure to come to each one together.
func (k *kernel) areInStep(scope uniformity.Scope, isMeeting func(*ir.Value) bool) bool {
	meetings, varying := findIn(k.Funcs(), isMeeting), map[*ir.Value]bool{}
	meets := func(v *ir.Value) bool { return matchOrCall(v, isMeeting, meetings) != nil }
	for work := []*ir.Func{k.Entry}; len(work) > 0 && meetings[k.Entry] != nil; work = work[1:] {
		g := k.provenGroup(work[0], scope)
		g.Varying, g.Meeting = varying, func(v *ir.Value) bool { return meets(v) || v.Op == ir.Return && work[0] != k.Entry }
		u := uniformity.Among(work[0], g)
		for v := range work[0].Values() {
			if meets(v) && !u.InStep(v.Block) {
				return false
			}
			if v.Op == ir.Call && meets(v) && passVarying(u, v, varying) {
				work = append(work, v.Callee())
			}
		}
	}
	return true
}

// markAgreed spares most barriers their check, if the two sides of each branch that is in doubt lead to different
// ones first. Threads that pass a check at those all took the same side, and so are in step again.
func (k *kernel) markAgreed() {
	g := k.provenGroup(k.Entry, uniformity.Block)
	g.Meeting = isBarrier
	u, barriers := uniformity.Among(k.Entry, g), findIn(k.Funcs(), isBarrier)
	if len(barriers) > 1 || len(u.Loops.Irreducible) > 0 {
		return
	}
	var all []*ir.Value
	branches, checked := map[*ir.Block]bool{}, map[*ir.Value]bool{}
	for v := range k.Entry.Values() {
		if isBarrier(v) {
			all = append(all, v)
			u.AddDivergentBranches(branches, v.Block)
		}
	}
	for b := range branches {
		yes, no := nextBarriers(b.Succs[0]), nextBarriers(b.Succs[1])
		for _, v := range yes {
			if slices.ContainsFunc(no, func(w *ir.Value) bool { return w.Loc.Visible().Pos == v.Loc.Visible().Pos }) {
				return
			}
		}
		for _, v := range slices.Concat(yes, no) {
			checked[v] = true
		}
	}
	for _, v := range all {
		e := *v.Extern()
		e.Agreed, v.Aux = !checked[v], &e
	}
}

// nextBarriers returns those that a thread can come to first from the start of a block.
func nextBarriers(start *ir.Block) (next []*ir.Value) {
	seen := map[*ir.Block]bool{}
	for work := []*ir.Block{start}; len(work) > 0; work = work[1:] {
		b := work[0]
		if i := slices.IndexFunc(b.Values, isBarrier); !seen[b] && i >= 0 {
			next = append(next, b.Values[i])
		} else if !seen[b] {
			work = append(work, b.Succs...)
		}
		seen[b] = true
	}
	return next
}

// passVarying notes which of a callee's parameters vary, and reports whether any of that is new.
func passVarying(u *uniformity.Analysis, call *ir.Value, varying map[*ir.Value]bool) (isNew bool) {
	_, seen := varying[call]
	varying[call], isNew = false, !seen
	for i, p := range call.Callee().Params {
		if !varying[p] && u.DiffersAt(call.Args[i], call.Block) {
			varying[p], isNew = true, true
		}
	}
	return isNew
}

func (k *kernel) provenGroup(f *ir.Func, scope uniformity.Scope) uniformity.Group {
	memory, settled := k.aliases(f), map[*ir.Value]bool{}
	return uniformity.Group{Scope: scope, Size: k.Kernel.Block, Settled: func(load *ir.Value) bool {
		if _, ok := settled[load]; !ok {
			settled[load] = memory.isSettled(load)
		}
		return settled[load]
	}}
}

// isSettled reports whether no thread writes to what a load reads while others may be making it.
// Slices that overlap are left out, since that would be a data race.
func (a *aliases) isSettled(load *ir.Value) bool {
	p := load.Args[0]
	switch o := a.object(p); {
	case a.isInvariant(p):
		return true
	case o == nil || a.f != a.Entry && !a.f.Variant:
		return false
	case o.Op == ir.Param:
		return a.slice(o) != nil && !a.slice(o).Writes
	case isGlobalVar(o):
		return !o.Symbol().Written
	case o.Op != ir.Address:
		return false
	}
	writes := func(v *ir.Value) bool {
		_, written := escape.Accesses(v)
		return v.Op == ir.Call || slices.ContainsFunc(written, func(q *ir.Value) bool { return a.mayShare(p, q) })
	}
	return !comesFirst(load, 1, writes, isBarrier) && !comesFirst(load, -1, writes, isBarrier)
}

// comesFirst reports whether a path from v, forwards or backwards as step says, comes to a match before a stop.
func comesFirst(v *ir.Value, step int, match, stop func(*ir.Value) bool) bool {
	seen := map[*ir.Block]bool{}
	var walk func(b *ir.Block, i int) bool
	walk = func(b *ir.Block, i int) bool {
		for ; 0 <= i && i < len(b.Values); i += step {
			if v := b.Values[i]; stop(v) || match(v) {
				return !stop(v)
			}
		}
		next := b.Succs
		if step < 0 {
			next = b.Preds
		}
		return slices.ContainsFunc(next, func(n *ir.Block) bool {
			isNew := !seen[n]
			seen[n] = true
			return isNew && walk(n, max(-step, 0)*(len(n.Values)-1))
		})
	}
	return walk(v.Block, slices.Index(v.Block.Values, v))
}

// productsHaveAllLanes reports whether each warp is whole, and none of its lanes can leave before a product of tiles.
func (k *kernel) productsHaveAllLanes() bool {
	products, size := findIn(k.Funcs(), isProduct), k.Kernel.Block
	u := uniformity.Among(k.Entry, k.provenGroup(k.Entry, uniformity.Warp))
	// The load of a tile has a check of its own.
	var loads []*ir.Block
	if threads := size[0] * size[1] * size[2]; threads > 0 && threads%32 == 0 {
		loads = append(loads, k.Entry.Blocks[0])
	}
	for v := range k.Entry.Values() {
		switch {
		case v.Has(intrinsic.Tile) && !isProduct(v) && v.Instructions() == nil:
			loads = append(loads, v.Block)
		case matchOrCall(v, isProduct, products) == nil:
		case v.Op == ir.Call || !u.InStep(v.Block) || !slices.ContainsFunc(loads, func(b *ir.Block) bool { return u.Loops.Dominates(b, v.Block) }):
			return false
		}
	}
	return true
}
