package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxChained bounds what is computed for the second half of a condition that the first may settle.
const maxChained = 4

// joinChains makes one branch of "a && b" or "a || b", where b is cheap. A comparison
// takes in an earlier one for nothing, and each branch may part a warp.
func joinChains(_ *kernel, f *ir.Func) {
	loops, changed := f.Loops(), false
	for _, b := range slices.Backward(f.Blocks) {
		if b.Last().Op == ir.If {
			settleCondition(b)
		}
		for i := 0; i < len(b.Succs) && b.Last().Op == ir.If; i++ {
			changed = joinChain(loops, b, b.Succs[i], b.Succs[1-i]) || changed
		}
	}
	if changed {
		simplify(f)
	}
}

// settleCondition puts a constant where a phi gets the condition of the branch that leads to it.
func settleCondition(b *ir.Block) {
	for i, s := range b.Succs {
		from := b
		if len(s.Preds) == 1 && len(s.Succs) == 1 {
			from, s = s, s.Succs[0]
		}
		for _, phi := range s.Phis() {
			if arg := &phi.Args[s.PredIndex(from)]; *arg == b.Last().Args[0] {
				*arg = b.Func.Bool(i == 0)
			}
		}
	}
}

// joinChain lets second, which ends in a branch to shared, make the first block's test too.
func joinChain(loops *ir.Loops, first, second, shared *ir.Block) bool {
	// A loop's exits have their final form, which is what keeps ptxas from miscounting it.
	inPlace := func(b *ir.Block) bool { return loops.Of(b) == loops.Of(first) && b.Cold == first.Cold }
	// The test that second makes may have moved on to the block that it leads to.
	run, cost := []*ir.Block{second}, 0
	for b := second; len(b.Succs) == 1 && len(b.Preds) == 1 && len(run) <= maxChained; b = b.Succs[0] {
		run = append(run, b.Succs[0])
	}
	last := run[len(run)-1]
	if last.Last().Op != ir.If || !slices.Contains(last.Succs, shared) || !inPlace(last.Succs[0]) || !inPlace(last.Succs[1]) ||
		slices.ContainsFunc(run, func(b *ir.Block) bool { return len(b.Preds) != 1 || !inPlace(b) }) ||
		slices.ContainsFunc(shared.Phis(), func(phi *ir.Value) bool { return phi.Args[shared.PredIndex(first)] != phi.Args[shared.PredIndex(last)] }) {
		return false
	}
	moved := slices.DeleteFunc(slices.Collect(ir.ValuesOf(run)), func(v *ir.Value) bool { return v.Op.IsTerminator() })
	for _, v := range moved {
		if v.Type != ir.Bool || !v.CanSpeculate() {
			cost += speculationCost(v)
		}
	}
	if cost > maxChained {
		return false
	}
	for _, v := range moved {
		v.NoWrap, v.Limit = false, 0
	}
	b, place := before(last, last.Last().Loc)
	op, earlier := ir.And, first.Last().Args[0]
	if last.Succs[0] == shared {
		op = ir.Or
	}
	if slices.Index(first.Succs, shared) != slices.Index(last.Succs, shared) {
		earlier = b.Not(earlier)
	}
	last.Last().Args[0] = b.Emit(op, ir.Bool, earlier, last.Last().Args[0])
	place()
	first.JumpTo(second)
	return true
}
