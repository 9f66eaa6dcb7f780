package opt

import (
	"maps"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// hideNegations keeps ptxas from dropping a sign. It folds a negation into a signed
// minimum or maximum, and from compute capability 9.0 then joins two of those into an
// instruction whose operands have none. It also leaves a negated int16 unwrapped.
//
// So a negation subtracts from a zero that ptxas doesn't know. And since it finds
// others, as in k-x once a loop is unrolled, an extremum's operands that could be one are hidden.
func hideNegations(_ *kernel, f *ir.Func) {
	suspects := possibleNegations(f)
	chosen := map[*ir.Value][]*ir.Value{} // the choices that each value is an option of
	for v := range f.Values() {
		if v.Op == ir.Phi || v.Op == ir.Select {
			for _, option := range v.Args {
				chosen[unconverted(option)] = append(chosen[unconverted(option)], v)
			}
		}
	}
	for _, b := range f.Blocks {
		var values []*ir.Value
		hide := func(x *ir.Value, at *ir.Loc) *ir.Value {
			v := f.NewValue(ir.Hide, x.Type, x)
			v.Block, v.Loc, values = b, at, append(values, v)
			return v
		}
		for _, v := range b.Values {
			switch {
			case v.Op == ir.Neg && v.Type.IsInt() && !isTopBit(v.Args[0]):
				v.Op, v.Args = ir.Sub, []*ir.Value{hide(f.Const(v.Type, 0), v.Loc), v.Args[0]}
			case isExtremum(v, suspects, chosen):
				for i, x := range v.Args {
					if suspects[x] {
						v.Args[i] = hide(x, v.Loc)
					}
				}
			}
			values = append(values, v)
		}
		b.Values = values
	}
}

// isTopBit reports whether v is a sign bit moved to the bottom. Its negation is
// a mask that takes one shift to make, so it is hidden only where an extremum uses it.
func isTopBit(v *ir.Value) bool {
	return v.Op == ir.Shr && !v.Type.IsSigned() && v.Type.Size() >= 4 && v.Args[1].Is(v.Type.Bits()-1)
}

// isExtremum reports whether v is a signed minimum or maximum, or a comparison that makes one.
func isExtremum(v *ir.Value, suspects map[*ir.Value]bool, chosen map[*ir.Value][]*ir.Value) bool {
	if v.Op != ir.Lt && v.Op != ir.Le {
		return (v.Op == ir.Min || v.Op == ir.Max) && v.Type.IsSigned()
	}
	x, y := v.Args[0], v.Args[1]
	if !suspects[x] {
		x, y = y, x
	}
	return suspects[x] && x.Type.IsSigned() && slices.ContainsFunc(chosen[unconverted(x)], func(choice *ir.Value) bool {
		return slices.ContainsFunc(choice.Args, func(option *ir.Value) bool {
			return unconverted(option) == unconverted(y) || y.IsConst() && option.Is(y.Int)
		})
	})
}

func unconverted(v *ir.Value) *ir.Value {
	for v.Op == ir.Convert {
		v = v.Args[0]
	}
	return v
}

// possibleNegations returns the integers that could be simplified to -x in 32 bits or
// fewer, other than those that get the hidden zero. A mask of -1 or 0 is among them.
func possibleNegations(f *ir.Func) map[*ir.Value]bool {
	users := map[*ir.Value][]*ir.Value{}
	var work []*ir.Value
	feeds := feedsExtremum(f)
	for _, v := range slices.Collect(f.Values()) {
		if !v.Type.IsInt() {
			continue
		}
		switch v.Op {
		case ir.Not:
			work = append(work, v)
		case ir.Sub:
			if by := whole(unconverted(v.Args[1])).Op; !feeds[v] || by != ir.Param && by != ir.Load && by != ir.Special || !conceal(v.Args[0]) {
				work = append(work, v)
			}
		case ir.Neg:
			if isTopBit(v.Args[0]) {
				work = append(work, v)
			}
		case ir.Shr:
			if by := v.Args[1]; v.Type.IsSigned() && (!by.IsConst() || by.Int%8 == 7) {
				work = append(work, v)
			}
		case ir.Phi, ir.Select:
			if slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return a.Is(v.Type.Wrap(-1)) }) {
				work = append(work, v)
			}
		case ir.Load, ir.Part:
			if from := whole(v); from.Op != ir.Load || mayBeForwarded(from) {
				work = append(work, v)
			}
		case ir.Mul, ir.Div:
			if by := v.Args[1]; !by.IsConst() || by.Int < 0 || by.Int >= 1<<15 {
				work = append(work, v)
			}
		}
		if slices.Contains([]ir.Op{ir.Add, ir.Sub, ir.Mul, ir.Shl, ir.Convert, ir.Phi, ir.Select}, v.Op) {
			for _, a := range v.Args {
				users[a] = append(users[a], v)
			}
		}
	}
	found := map[*ir.Value]bool{}
	for len(work) > 0 {
		v := work[len(work)-1]
		if work = work[:len(work)-1]; !found[v] {
			found[v], work = true, append(work, users[v]...)
		}
	}
	maps.DeleteFunc(found, func(v *ir.Value, _ bool) bool { return v.Type.Size() == 8 && unconverted(v).Type.Size() == 8 })
	return found
}

// whole returns what v is a part of, or else v.
func whole(v *ir.Value) *ir.Value {
	for v.Op == ir.Part {
		v = v.Args[0]
	}
	return v
}

// mayBeForwarded reports whether ptxas may know what a load gives.
func mayBeForwarded(load *ir.Value) bool {
	base, _ := load.Args[0].Base()
	return base.Op == ir.Alloc || base.Op == ir.Address && base.Symbol().Space == ir.Shared
}

// conceal reports whether ptxas can't know v on any path. To that end it hides the
// constants that loops start from, which costs nothing within them.
func conceal(v *ir.Value) bool {
	var phis []*ir.Value
	var unknown func(v *ir.Value, depth int) bool
	unknown = func(v *ir.Value, depth int) bool {
		switch v.Op {
		case ir.Param, ir.Special, ir.Hide:
			return true
		case ir.Load:
			return !mayBeForwarded(v)
		case ir.Part, ir.Convert, ir.Add, ir.Sub, ir.Min, ir.Max:
			return depth > 0 && slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return unknown(a, depth-1) })
		case ir.Phi:
			if slices.Contains(phis, v) {
				return true
			}
			phis = append(phis, v)
			return depth > 0 && !slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return !a.IsConst() && !unknown(a, depth-1) })
		default:
			return false
		}
	}
	if !unknown(v, 6) {
		return false
	}
	for _, phi := range phis {
		for i, a := range phi.Args {
			if a.IsConst() {
				phi.Args[i] = phi.Block.Func.NewValue(ir.Hide, a.Type, a)
				phi.Block.Preds[i].Append(phi.Args[i])
			}
		}
	}
	return true
}

// feedsExtremum returns the operands of signed minima and maxima.
func feedsExtremum(f *ir.Func) map[*ir.Value]bool {
	operands := map[*ir.Value]bool{}
	for v := range f.Values() {
		if (v.Op == ir.Min || v.Op == ir.Max) && v.Type.IsSigned() {
			operands[v.Args[0]], operands[v.Args[1]] = true, true
		}
	}
	return operands
}
