package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// shareTails moves to their join what both sides of a branch end in, as the load of
// a node's left or right child. The whole warp then makes one access, and waits once.
func shareTails(b *ir.Block) (changed bool) {
	sides := b.Succs
	if slices.ContainsFunc(sides, func(s *ir.Block) bool { return len(s.Preds) != 1 || len(s.Succs) != 1 || s.Cold }) ||
		sides[0].Succs[0] != sides[1].Succs[0] || !endAlike(sides) {
		return false
	}
	if join := sides[0].Succs[0]; len(join.Preds) > 2 {
		funnel(join, sides)
	}
	join := sides[0].Succs[0]
	first := join.PredIndex(sides[0])
	joined := func(x, y *ir.Value) *ir.Value {
		if x == y {
			return x
		}
		for _, phi := range join.Phis() {
			if phi.Args[first] == x && phi.Args[1-first] == y {
				return phi
			}
		}
		phi := b.Func.NewValue(ir.Phi, x.Type, x, x)
		phi.Args[1-first] = y
		join.Insert(0, phi)
		return phi
	}
	for len(sides[0].Values) > 1 && len(sides[1].Values) > 1 {
		x, y := sides[0].Values[len(sides[0].Values)-2], sides[1].Values[len(sides[1].Values)-2]
		// Nothing but the join's phis can use the last value of a side.
		if !areAlike(x, y) || slices.ContainsFunc(join.Phis(), func(phi *ir.Value) bool { return (phi.Args[first] == x) != (phi.Args[1-first] == y) }) {
			break
		}
		shared := b.Func.Copy(x)
		shared.NoWrap, shared.Limit = false, 0
		for i := range shared.Args {
			shared.Args[i] = joined(x.Args[i], y.Args[i])
		}
		join.Values = slices.DeleteFunc(join.Values, func(phi *ir.Value) bool {
			isResult := phi.Op == ir.Phi && phi.Args[first] == x
			if isResult {
				phi.Replace(shared)
			}
			return isResult
		})
		join.Insert(len(join.Phis()), shared)
		for _, s := range sides {
			s.Values = slices.Delete(s.Values, len(s.Values)-2, len(s.Values)-1)
		}
		changed = true
	}
	return changed
}

// endAlike reports whether two blocks have the same operations from an access of memory on.
func endAlike(sides []*ir.Block) bool {
	x, y := sides[0].Values, sides[1].Values
	for back := 2; back <= min(len(x), len(y)) && areAlike(x[len(x)-back], y[len(y)-back]); back++ {
		if op := x[len(x)-back].Op; op == ir.Load || op == ir.Store {
			return true
		}
	}
	return false
}

// areAlike reports whether one operation can stand for both, given a choice of operands that costs it nothing.
func areAlike(x, y *ir.Value) bool {
	if x.Op != y.Op || x.Type != y.Type || x.Int != y.Int || !slices.EqualFunc(x.Args, y.Args, func(a, b *ir.Value) bool { return a.Type == b.Type }) {
		return false
	}
	switch x.Op {
	case ir.Load, ir.Store, ir.Offset:
		root := x.Args[0].Root()
		return root == y.Args[0].Root() && (root.Op == ir.Param || root.Op == ir.Address)
	default:
		return x.Op == ir.Part || x.Op == ir.Convert || x.Op == ir.Bitcast
	}
}
