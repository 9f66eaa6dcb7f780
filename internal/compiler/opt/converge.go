package opt

import (
	"math"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// reportWeight is about how many instructions report a panic.
const reportWeight = 100

// convergeAfterChecks brings a warp together where its branches join. ptxas does that by
// itself, but of several ways out of a branch it takes the one that leads to the most code. Near a
// kernel's end that is a failed check's, so threads would store their results a few at a time.
//
// The barrier counts threads that have exited, and is safe as long as none waits for another.
func convergeAfterChecks(k *kernel) {
	const waits = abi.Barriers | abi.Atomics | abi.Heap | abi.GridSync | abi.ClusterSync
	if k.Waits || k.Kernel.Uses&waits != 0 || findIn(k.Funcs(), func(v *ir.Value) bool {
		return v.IsOpaque() || v.Has(intrinsic.WarpSync)
	})[k.Entry] != nil {
		return
	}
	for _, f := range k.Variants {
		for _, b := range lastJoins(f) {
			call := f.NewValue(ir.External, ir.Void, f.Const(ir.U32, math.MaxUint32))
			call.Aux, call.Loc = &ir.Extern{Intrinsic: *intrinsic.Primitive("WarpBarrier"), Name: "support.WarpBarrier"}, b.Last().Loc
			b.Insert(len(b.Phis()), call)
		}
	}
}

// lastJoins returns the blocks that each thread with work left comes to once, that follow a
// branch or a loop with a check in it, and that lead to little code.
func lastJoins(f *ir.Func) (joins []*ir.Block) {
	loops := f.Loops()
	if len(loops.Irreducible) > 0 {
		return nil
	}
	isEnd := func(b *ir.Block) bool {
		return b.Cold || b.Last().Op == ir.Panic || len(b.Succs) == 0 && len(b.Values) == 1
	}
	blocks, left := slices.DeleteFunc(slices.Clone(f.Blocks), isEnd), 0
	for _, b := range blocks {
		left += len(b.Values)
	}
	furthest, checked := 0, false
	for _, b := range blocks {
		if loops.Of(b) == nil && b.ID >= furthest {
			if checked && left < reportWeight {
				joins = append(joins, b)
			}
			checked = false
		} else {
			checked = checked || slices.ContainsFunc(b.Values, func(v *ir.Value) bool { return v.Op == ir.Check }) ||
				slices.ContainsFunc(b.Succs, func(s *ir.Block) bool { return s.Cold || s.Last().Op == ir.Panic })
		}
		for _, s := range b.Succs {
			if !isEnd(s) {
				furthest = max(furthest, s.ID)
			}
		}
		left -= len(b.Values)
	}
	return joins
}
