package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxSpeculated bounds what a branch's two sides may cost together for both to be computed.
const maxSpeculated = 6

// makeSelects replaces short branches by selects, which keep a warp together and
// leave longer blocks to schedule.
func makeSelects(_ *kernel, f *ir.Func) {
	for changed := true; changed; {
		changed = false
		f.Order()
		for _, b := range slices.Backward(f.Blocks) {
			changed = b.Last().Op == ir.If && flattenBranch(b) || changed
		}
		if changed {
			simplify(f)
		}
	}
}

// flattenBranch handles a branch whose sides are at most one block each before they join.
func flattenBranch(b *ir.Block) bool {
	var ends [2]*ir.Block // the predecessors of the join
	var join *ir.Block
	var moved []*ir.Value
	for i, s := range b.Succs {
		next := s
		if ends[i] = b; len(s.Preds) == 1 && len(s.Succs) == 1 && s.Cold == b.Cold {
			ends[i], next, moved = s, s.Succs[0], append(moved, s.Values[:len(s.Values)-1]...)
		}
		if i > 0 && next != join {
			return false
		}
		join = next
	}
	cost := 0
	for _, v := range moved {
		if cost += speculationCost(v); cost > maxSpeculated {
			return false
		}
	}
	// Pointers into two kinds of memory would become generic on both sides.
	if slices.ContainsFunc(join.Phis(), func(phi *ir.Value) bool {
		x, y := phi.Args[join.PredIndex(ends[0])], phi.Args[join.PredIndex(ends[1])]
		return x != y && (phi.Type == ir.Wide || phi.Type == ir.Ptr && x.Root() != y.Root())
	}) {
		return false
	}
	for _, v := range moved {
		v.NoWrap, v.Limit = false, 0
	}
	b.Append(moved...)
	test := b.Last()
	for _, phi := range join.Phis() {
		yes, no := &phi.Args[join.PredIndex(ends[0])], &phi.Args[join.PredIndex(ends[1])]
		choice := selection(b.Func, test.Args[0], *yes, *no)
		choice.Loc, *yes, *no = test.Loc, choice, choice
		b.Append(choice)
	}
	for _, end := range ends {
		if end != b {
			end.Values = end.Values[len(end.Values)-1:]
		}
	}
	b.JumpTo(b.Succs[0])
	return true
}

// selection finds the minima and maxima, and the logic, that branches spell.
func selection(f *ir.Func, cond, x, y *ir.Value) *ir.Value {
	compares := (cond.Op == ir.Lt || cond.Op == ir.Le) && x.Type.IsInt()
	switch {
	case compares && cond.Args[0] == x && cond.Args[1] == y:
		return f.NewValue(ir.Min, x.Type, x, y)
	case compares && cond.Args[0] == y && cond.Args[1] == x:
		return f.NewValue(ir.Max, x.Type, x, y)
	case x.Type == ir.Bool && y.Is(0):
		return f.NewValue(ir.And, ir.Bool, cond, x)
	case x.Type == ir.Bool && x.Is(1):
		return f.NewValue(ir.Or, ir.Bool, cond, y)
	}
	return f.NewValue(ir.Select, x.Type, cond, x, y)
}

// speculationCost is beyond any budget for what can't be speculated.
func speculationCost(v *ir.Value) int {
	switch {
	case v.Op == ir.Result && v.Args[0].IsPure(), v.Op == ir.Bitcast, v.Op == ir.Round, v.Op == ir.Part, v.Op == ir.Pack,
		v.Op == ir.Convert && v.Type.IsInt() && v.Args[0].Type.IsInt():
		return 0
	case v.Op == ir.External && v.Extern().Cheap, v.CanSpeculate() && v.Op != ir.Div && v.Op != ir.Rem:
		return 1
	default:
		return maxSpeculated + 1
	}
}
