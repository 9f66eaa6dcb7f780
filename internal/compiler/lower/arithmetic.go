package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

var binaryOps = map[token.Token]ir.Op{
	token.ADD: ir.Add, token.SUB: ir.Sub, token.MUL: ir.Mul, token.QUO: ir.Div, token.REM: ir.Rem,
	token.AND: ir.And, token.OR: ir.Or, token.XOR: ir.Xor, token.LSS: ir.Lt, token.LEQ: ir.Le,
}

func (f *function) binary(op token.Token, left, right ssa.Value) value {
	switch op {
	case token.EQL:
		return value{f.equalOperands(left, right)}
	case token.NEQ:
		return value{f.Not(f.equalOperands(left, right))}
	case token.GTR:
		return f.binary(token.LSS, right, left)
	case token.GEQ:
		return f.binary(token.LEQ, right, left)
	}
	x, y := f.value(left), f.value(right)
	switch {
	case isString(left.Type()) && op == token.ADD:
		return f.callSupport("Concat", x[0], x[1], y[0], y[1])
	case isString(left.Type()):
		return value{f.compareStrings(binaryOps[op], x, y)}
	case isComplex(left.Type()):
		return f.complexBinary(binaryOps[op], x, y)
	case op == token.SHL || op == token.SHR:
		return value{f.shift(op, x[0], y[0])}
	case op == token.AND_NOT:
		return value{f.Binary(ir.And, x[0], f.Not(y[0]))}
	case (op == token.QUO || op == token.REM) && x[0].Type.IsInt():
		f.checkThat(f.IsSet(y[0]), "divide", "integer divide by zero")
	}
	return value{f.Binary(binaryOps[op], x[0], y[0])}
}

// shift gives counts of the width or more their meaning in Go.
func (f *function) shift(op token.Token, x, count *ir.Value) *ir.Value {
	if count.Type.IsSigned() {
		f.checkThat(f.Binary(ir.Le, f.Const(count.Type, 0), count), "shift", "negative shift amount")
	}
	last := f.Const(count.Type, x.Type.Bits()-1)
	if op == token.SHR && x.Type.IsSigned() {
		return f.Binary(ir.Shr, x, f.Binary(ir.Min, count, last))
	}
	shift := ir.Shl
	if op == token.SHR {
		shift = ir.Shr
	}
	return f.Select(f.Binary(ir.Le, count, last), f.Binary(shift, x, count), f.Const(x.Type, 0))
}

// complexBinary multiplies and divides in float64 for both widths, as Go does.
func (f *function) complexBinary(op ir.Op, x, y value) value {
	if op == ir.Add || op == ir.Sub {
		return value{f.Binary(op, x[0], y[0]), f.Binary(op, x[1], y[1])}
	}
	t := ir.F64
	if f.FastMath { // No variable is baked in from this, since it isn't the same on all hosts.
		t = x[0].Type
	}
	a, b := f.Convert(t, x[0]), f.Convert(t, x[1])
	c, d := f.Convert(t, y[0]), f.Convert(t, y[1])
	var z value
	switch {
	case op == ir.Mul:
		z = value{
			f.Binary(ir.Sub, f.Binary(ir.Mul, a, c), f.Binary(ir.Mul, b, d)),
			f.Binary(ir.Add, f.Binary(ir.Mul, a, d), f.Binary(ir.Mul, b, c)),
		}
	case t == ir.F32:
		z = f.callSupport("DivideComplex32", a, b, c, d)
	default:
		z = f.callSupport("DivideComplex", a, b, c, d)
	}
	return value{f.Convert(x[0].Type, z[0]), f.Convert(x[0].Type, z[1])}
}

func (f *function) unary(v *ssa.UnOp) value {
	switch v.Op {
	case token.MUL:
		return f.dereference(v)
	case token.ARROW:
		f.refuseChannel()
		return nil
	case token.SUB:
		return f.each(ir.Neg, f.value(v.X))
	default:
		return f.each(ir.Not, f.value(v.X))
	}
}

// each applies a unary operation to every scalar of v.
func (f *function) each(op ir.Op, v value) value {
	out := make(value, len(v))
	for i, x := range v {
		out[i] = f.Emit(op, x.Type, x)
	}
	return out
}

func (f *function) convert(v *ssa.Convert) value {
	from, to, x := v.X.Type(), v.Type(), f.value(v.X)
	isBytes := func(t types.Type) bool { return f.layout(element(t)).size == 1 }
	switch {
	case isUnsafePointer(from) || isUnsafePointer(to):
		return f.convertUnsafe(v)
	case isString(from) && isString(to):
		return x
	case isString(from) && isBytes(to):
		return f.callSupport("StringToBytes", x...)
	case isString(from):
		return f.callSupport("StringToRunes", x...)
	case isString(to) && hasInfo(from, types.IsInteger):
		return f.callSupport("RuneToString", f.Convert(ir.I64, x[0]))
	case isString(to) && isBytes(from):
		if f.onlyCompared(v) {
			return x[:2]
		}
		return f.callSupport("BytesToString", x...)
	case isString(to):
		return f.callSupport("RunesToString", x...)
	}
	out := make(value, len(x))
	for i, leaf := range f.layout(to).leaves {
		out[i] = f.Convert(leaf.typ, x[i])
	}
	return out
}

// markRounding keeps a value that the source converts, as in float32(a*b) + c,
// from being fused with what follows. Where the type stays the same go/ssa
// drops the conversion, and only a debugging record shows that it was there.
func (f *function) markRounding(v ssa.Value, x value) value {
	if !hasInfo(v.Type(), types.IsFloat|types.IsComplex) {
		return x
	}
	switch v.(type) {
	case *ssa.ChangeType, *ssa.Convert:
		return f.each(ir.Round, x)
	}
	for _, instr := range *v.Referrers() {
		ref, ok := instr.(*ssa.DebugRef)
		if !ok {
			continue
		}
		// A call that stands for a value which some other expression computed is a conversion.
		if call, ok := ref.Expr.(*ast.CallExpr); ok && call.Lparen != v.Pos() && len(call.Args) == 1 {
			return f.each(ir.Round, x)
		}
	}
	return x
}
