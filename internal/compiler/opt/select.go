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
			if b.Last().Op == ir.If {
				changed = shareTails(b) || flattenBranch(b) || changed
			}
		}
		if changed {
			f.Sweep()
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
	// A check on each side, as of a node's two children, can be one of the index that is chosen.
	checks := slices.DeleteFunc(slices.Clone(moved), func(v *ir.Value) bool { return v.Op != ir.Check })
	cost := 0
	if len(checks) == 2 && checks[0].Block != checks[1].Block {
		moved, cost = slices.DeleteFunc(moved, func(v *ir.Value) bool { return v.Op == ir.Check }), -2
	}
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
	choose, place := before(b, test.Loc)
	for _, phi := range join.Phis() {
		yes, no := &phi.Args[join.PredIndex(ends[0])], &phi.Args[join.PredIndex(ends[1])]
		*yes = selection(choose, test.Args[0], *yes, *no, len(checks) > 0)
		*no = *yes
	}
	place()
	for _, end := range ends {
		if end != b {
			end.Values = end.Values[len(end.Values)-1:]
		}
	}
	cond := test.Args[0]
	if b.JumpTo(b.Succs[0]); len(checks) > 0 {
		checkChosen(b, cond, [2]*ir.Value(checks))
	}
	return true
}

// checkChosen makes, at the end of a block, the first check if cond holds, and otherwise the second.
func checkChosen(block *ir.Block, cond *ir.Value, checks [2]*ir.Value) {
	rest := block.Split(len(block.Values) - 1)
	b := &ir.Builder{Func: block.Func, Block: block, Loc: checks[0].Loc}
	cold := []*ir.Block{b.NewBlock(), b.NewBlock(), b.NewBlock()}
	b.Branch(selection(b, cond, checks[0].Args[0], checks[1].Args[0], true), rest, cold[0])
	b.Block, cold[0].Cold = cold[0], true
	b.Branch(cond, cold[1], cold[2])
	for i, check := range checks {
		b.Block, b.Loc, cold[i+1].Cold = cold[i+1], check.Loc, true
		b.EmitAux(ir.Panic, check.Aux, check.Args[1:]...)
	}
}

// selection finds the minima and maxima, and the logic, that branches spell. If asked to go
// deep, it makes the choice before an operation that both sides have.
func selection(b *ir.Builder, cond, x, y *ir.Value, deep bool) *ir.Value {
	compares := (cond.Op == ir.Lt || cond.Op == ir.Le) && x.Type.IsInt()
	switch {
	case x == y:
		return x
	case compares && cond.Args[0] == x && cond.Args[1] == y:
		return b.Emit(ir.Min, x.Type, x, y)
	case compares && cond.Args[0] == y && cond.Args[1] == x:
		return b.Emit(ir.Max, x.Type, x, y)
	case x.Type == ir.Bool && y.Is(0):
		return b.Emit(ir.And, ir.Bool, cond, x)
	case x.Type == ir.Bool && x.Is(1):
		return b.Emit(ir.Or, ir.Bool, cond, y)
	case !deep || x.Op != y.Op:
	case x.Op == ir.Offset && x.Int == y.Int && x.Args[0] == y.Args[0]:
		return b.Index(x.Args[0], selection(b, cond, x.Args[1], y.Args[1], true), x.Int)
	case x.Op == ir.Below && x.Args[1] == y.Args[1]:
		return b.Binary(ir.Below, selection(b, cond, x.Args[0], y.Args[0], true), x.Args[1])
	case x.Op == ir.Convert && x.Args[0].Type.IsInt() && x.Args[0].Type == y.Args[0].Type:
		return b.Convert(x.Type, b.Select(cond, x.Args[0], y.Args[0]))
	}
	return b.Select(cond, x, y)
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
