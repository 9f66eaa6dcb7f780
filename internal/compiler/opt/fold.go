package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// fold returns a simpler value for v, nil if v does nothing, or else v itself,
// perhaps changed in place. Floating-point arithmetic is only evaluated, never
// rearranged.
func (s *simplifier) fold(v *ir.Value) *ir.Value {
	switch v.Op {
	case ir.Alias:
		return v.Resolved()
	case ir.Phi:
		// In a loop that has just lost its entry, what comes later depends on v itself.
		if only := onlyArgument(v); only != nil && (only.Block == nil || only.Block.ID < v.Block.ID) {
			return only
		}
	case ir.Check:
		if v.Args[0].Is(1) {
			return nil
		}
	case ir.Move, ir.Zero:
		if v.Args[len(v.Args)-1].Is(0) || v.Op == ir.Move && v.Args[0] == v.Args[1] {
			return nil
		}
	case ir.Load:
		return s.foldLoad(v)
	case ir.Dispatch:
		if tag := v.Args[0]; tag.IsConst() && v.Table().Lookup(tag.Int) != nil {
			v.Op, v.Aux, v.Args = ir.Call, v.Table().Lookup(tag.Int), v.Args[1:]
		}
	}
	if !v.Op.IsArithmetic() {
		return v
	}
	if !slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return !a.IsConst() }) {
		var args [3]int64
		for i, a := range v.Args {
			args[i] = a.Int
		}
		if bits, ok := ir.Eval(v, args[:]); ok && (v.Type != ir.Ptr || bits == 0) {
			return s.Const(v.Type, bits)
		}
		return v
	}
	if v.Op.Commutes() && v.Args[0].IsConst() {
		slices.Reverse(v.Args)
	}
	return s.foldArithmetic(v)
}

func (s *simplifier) foldArithmetic(v *ir.Value) *ir.Value {
	x := v.Args[0]
	switch v.Op {
	case ir.Convert:
		return s.foldConvert(v)
	case ir.Bitcast:
		if x.Type == v.Type {
			return x
		}
		if x.Op == ir.Bitcast && x.Args[0].Type == v.Type {
			return x.Args[0]
		}
	case ir.Round:
		if !mayBeProduct(x) {
			return x
		}
	case ir.Select:
		if x.IsConst() {
			return v.Args[2-x.Int]
		}
		if v.Args[1] == v.Args[2] {
			return v.Args[1]
		}
	case ir.Offset:
		return s.foldOffset(v)
	case ir.Not, ir.Neg:
		if x.Op == v.Op {
			return x.Args[0]
		}
	default:
		if v.Op.IsComparison() {
			return s.foldComparison(v)
		}
		if !v.Type.IsFloat() {
			return s.foldInteger(v)
		}
	}
	return v
}

// mayBeProduct reports whether the target might find a multiplication behind x.
func mayBeProduct(x *ir.Value) bool {
	switch x.Op {
	case ir.Round, ir.Add, ir.Sub:
		return false
	case ir.Convert:
		return x.Args[0].Type.IsFloat()
	default:
		return true
	}
}

// foldLoad reads from a table whose address is known.
func (s *simplifier) foldLoad(v *ir.Value) *ir.Value {
	base, offset := v.Args[0].Base()
	if base.Op != ir.Address || v.Type == ir.Wide { // no constant is that wide
		return v
	}
	sym := base.Symbol()
	if sym.Space != ir.ReadOnly || offset < 0 || offset > sym.Size-v.Type.Size() {
		return v
	}
	i, found := slices.BinarySearchFunc(sym.Pointers, offset, func(p ir.Pointer, at int64) int { return int(p.At - at) })
	if found && v.Type == ir.Ptr {
		return s.makeInt(ir.Offset, ir.Ptr, 1, s.Address(sym.Pointers[i].To), s.Int(sym.Pointers[i].Offset))
	}
	if bits := ir.Decode(v.Type, sym.Data[min(offset, int64(len(sym.Data))):]); !found && (v.Type != ir.Ptr || bits == 0) {
		return s.Const(v.Type, bits)
	}
	return v
}

// holds reports whether every value of the integer type from is one of to.
func holds(to, from ir.Type) bool {
	if to.IsSigned() == from.IsSigned() {
		return to.Size() >= from.Size()
	}
	return to.IsSigned() && to.Size() > from.Size()
}

func (s *simplifier) foldConvert(v *ir.Value) *ir.Value {
	x := v.Args[0]
	if x.Type == v.Type {
		return x
	}
	if x.Op != ir.Convert || !x.Type.IsInt() || !x.Args[0].Type.IsInt() {
		return v
	}
	// The inner conversion keeps the number, or at least the bits that remain.
	if holds(x.Type, x.Args[0].Type) || v.Type.IsInt() && v.Type.Size() <= x.Type.Size() {
		return s.make(ir.Convert, v.Type, x.Args[0])
	}
	return v
}

// foldOffset leaves one constant offset, in bytes, between variable ones.
func (s *simplifier) foldOffset(v *ir.Value) *ir.Value {
	p, i := v.Args[0], v.Args[1]
	if i.Is(0) || v.Int == 0 {
		return p
	}
	if base, offset := v.Base(); i.IsConst() && (base != p || v.Int != 1) {
		return s.makeInt(ir.Offset, ir.Ptr, 1, base, s.Int(offset))
	}
	return v
}

func (s *simplifier) foldComparison(v *ir.Value) *ir.Value {
	x, y := v.Args[0], v.Args[1]
	switch {
	case x.Type.IsFloat():
	case x == y:
		return s.Bool(v.Op == ir.Eq || v.Op == ir.Le)
	case v.Op == ir.Ne:
		return s.make(ir.Not, ir.Bool, s.make(ir.Eq, ir.Bool, x, y))
	case v.Op == ir.Eq && x.Type == ir.Bool && y.Is(1):
		return x
	case v.Op == ir.Eq && x.Type == ir.Bool && y.Is(0):
		return s.make(ir.Not, ir.Bool, x)
	case v.Op == ir.Eq && x.Type == ir.Ptr && y.Is(0):
		if root := x.Root(); root.Op == ir.Alloc || root.Op == ir.Address {
			return s.Bool(false)
		}
	case v.Op == ir.Below && y.Is(0):
		return s.Bool(false)
	}
	return v
}

func (s *simplifier) foldInteger(v *ir.Value) *ir.Value {
	x, y, t := v.Args[0], v.Args[1], v.Type
	ones := t.Wrap(-1)
	if t == ir.Bool {
		ones = 1
	}
	switch v.Op {
	case ir.Add:
		if y.Is(0) {
			return x
		}
		if y.IsConst() && x.Op == ir.Add && x.Args[1].IsConst() {
			return s.make(ir.Add, t, x.Args[0], s.Const(t, x.Args[1].Int+y.Int))
		}
	case ir.Sub:
		return s.foldSub(v)
	case ir.Mul:
		if y.Is(0) {
			return y
		}
		fallthrough
	case ir.Div:
		if y.Is(1) {
			return x
		}
	case ir.And:
		if y.Is(ones) || x == y {
			return x
		}
		if y.Is(0) {
			return y
		}
	case ir.Or:
		if y.Is(ones) || x == y {
			return y
		}
		fallthrough
	case ir.Xor, ir.Shl, ir.Shr:
		if y.Is(0) {
			return x
		}
	case ir.Min, ir.Max:
		if x == y {
			return x
		}
	}
	return v
}

// foldSub finds the length of slices such as s[i:i+n] and s[i*n:(i+1)*n].
func (s *simplifier) foldSub(v *ir.Value) *ir.Value {
	x, y, t := v.Args[0], v.Args[1], v.Type
	switch {
	case x == y:
		return s.Const(t, 0)
	case y.IsConst():
		return s.make(ir.Add, t, x, s.Const(t, -y.Int))
	case x.Op == ir.Mul && y.Op == ir.Mul:
		for i := range 4 {
			rest, other := x.Args[i/2], y.Args[i%2]
			if d := flatten(rest, isAny).plus(-1, flatten(other, isAny)); x.Args[1-i/2] == y.Args[1-i%2] && len(d.terms) == 0 {
				return s.make(ir.Mul, t, x.Args[1-i/2], s.Const(t, d.constant))
			}
		}
	case x.Op != ir.Add:
	case x.Args[0] == y:
		return x.Args[1]
	case x.Args[1] == y:
		return x.Args[0]
	case y.Op == ir.Add && x.Args[0] == y.Args[0]:
		return s.make(ir.Sub, t, x.Args[1], y.Args[1])
	}
	return v
}
