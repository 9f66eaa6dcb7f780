package ptx

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// extended returns the integer of at most 32 bits that v is a conversion of, if it is one.
func extended(v *ir.Value) (*ir.Value, bool) {
	if v.Op == ir.Convert && v.Args[0].Type.IsInt() && v.Args[0].Type.Size() <= 4 {
		return v.Args[0], true
	}
	return nil, false
}

// low returns the low 32 bits of an integer.
func (w *writer) low(v *ir.Value) string {
	short, isExtended := extended(v)
	switch {
	case v.Type.Size() < 8:
		return w.operand(v)
	case v.IsConst():
		return fmt.Sprint(int32(v.Int))
	case isExtended:
		return w.operand(short)
	case v.Op == ir.Special:
		return w.special(v).String()
	default:
		return w.compute(b32, "cvt.u32.u64", w.reg(v)).String()
	}
}

// ftz is the modifier by which fastmath flushes denormals.
func (w *writer) ftz(t ir.Type) string {
	if w.FastMath && t == ir.F32 {
		return ".ftz"
	}
	return ""
}

func (w *writer) arithmetic(v *ir.Value) {
	r, x := w.reg(v), v.Args[0]
	switch {
	case v.Op == ir.Select:
		w.choose(v)
	case v.Op == ir.Hide || v.Op == ir.Opaque:
		w.hide(r, x)
	case v.Op == ir.Round:
		w.emit("mov."+r.class.String(), r, w.bits(x))
	case v.Op == ir.Bitcast:
		w.wrap(r, v.Type, w.bits(x))
	case v.Type.IsFloat():
		w.float(v)
	case v.Op == ir.Not && v.Type == ir.Bool:
		w.emit("not.pred", r, w.operand(x))
	case v.Op == ir.And || v.Op == ir.Or || v.Op == ir.Xor:
		w.emit(v.Op.String()+"."+r.class.String(), r, w.operand(x), w.operand(v.Args[1]))
	case v.Type.Size() < 4 && mayLeaveRange(v):
		exact := w.fresh(b32)
		w.integer(exact, v)
		w.wrap(r, v.Type, exact.String())
	default:
		w.integer(r, v)
	}
}

// mayLeaveRange reports whether v can give, in 32 bits, what its narrower type can't hold.
func mayLeaveRange(v *ir.Value) bool {
	switch v.Op {
	case ir.Min, ir.Max, ir.Shr, ir.Rem:
		return false
	case ir.Div:
		return v.Type.IsSigned()
	case ir.Not:
		return !v.Type.IsSigned()
	default:
		return !v.NoWrap
	}
}

// wrap sets r to the low bits of x, extended as t says.
func (w *writer) wrap(r register, t ir.Type, x string) {
	switch {
	case t.Size() >= 4:
		w.emit("mov."+r.class.String(), r, x)
	case t.IsSigned():
		w.emit("bfe.s32", r, x, 0, t.Bits())
	default:
		w.emit("and.b32", r, x, t.Wrap(-1))
	}
}

func (w *writer) integer(r register, v *ir.Value) {
	t, x := typeOf(v.Type), v.Args[0]
	switch v.Op {
	case ir.Not:
		w.emit("not."+r.class.String(), r, w.operand(x))
	case ir.Neg:
		w.negate(r, x)
	case ir.Shl:
		w.emit("shl."+r.class.String(), r, w.operand(x), w.leftCount(v))
	case ir.Shr:
		w.emit("shr."+t, r, w.operand(x), w.count(v))
	case ir.Mul:
		if a, b, kind, ok := w.halfWidth(v); ok {
			w.emit("mul.wide."+kind, r, a, b)
		} else if y := v.Args[1]; y.IsConst() {
			w.emit("mov."+r.class.String(), r, w.scaled(r.class, w.operand(x), y.Int))
		} else {
			w.emit("mul.lo."+t, r, w.operand(x), w.operand(v.Args[1]))
		}
	default:
		w.emit(v.Op.String()+"."+t, r, w.operand(x), w.operand(v.Args[1]))
	}
}

// count returns a shift's count, modulo the width.
func (w *writer) count(shift *ir.Value) string {
	n, last := shift.Args[1], shift.Type.Bits()-1
	if n.IsConst() {
		return fmt.Sprint(n.Int & last)
	}
	return w.compute(b32, "and.b32", w.low(n), last).String()
}

// halfWidth returns the factors of a 64-bit product that both have 32 bits, and their type.
func (w *writer) halfWidth(product *ir.Value) (x, y, kind string, ok bool) {
	for _, t := range []ir.Type{ir.U32, ir.I32} {
		fits := func(v *ir.Value) bool {
			if short, ok := extended(v); ok {
				return short.Type.IsSigned() == t.IsSigned() || !short.Type.IsSigned() && short.Type.Size() < 4
			}
			return v.Op == ir.Special || v.IsConst() && t.Wrap(v.Int) == v.Int
		}
		if product.Type.Size() == 8 && fits(product.Args[0]) && fits(product.Args[1]) {
			return w.low(product.Args[0]), w.low(product.Args[1]), typeOf(t), true
		}
	}
	return "", "", "", false
}

// float gives each operation a rounding mode, which keeps the assembler from fusing it.
func (w *writer) float(v *ir.Value) {
	r, x, t := w.reg(v), w.operand(v.Args[0]), w.ftz(v.Type)+"."+v.Type.String()
	switch {
	case v.Op == ir.Neg:
		w.emit("neg"+t, r, x)
	case v.Op == ir.Div && w.ftz(v.Type) != "":
		w.emit("div.approx"+t, r, x, w.operand(v.Args[1]))
	case v.Op == ir.Div && v.Args[0].IsConst() && v.Type.Float(v.Args[0].Int) == 1:
		w.emit("rcp.rn"+t, r, w.operand(v.Args[1]))
	default:
		w.emit(v.Op.String()+".rn"+t, r, x, w.operand(v.Args[1]))
	}
}

func (w *writer) choose(v *ir.Value) {
	r, cond, x, y := w.reg(v), v.Args[0], v.Args[1], v.Args[2]
	for cond.Op == ir.Not {
		cond, x, y = cond.Args[0], y, x
	}
	switch p := w.reg(cond); v.Type {
	case ir.Bool:
		otherwise := w.compute(pred, "and.pred", w.compute(pred, "not.pred", p), w.reg(y))
		w.emit("or.pred", r, w.compute(pred, "and.pred", p, w.reg(x)), otherwise)
	case ir.Ptr:
		w.emit("selp."+r.class.String(), r, w.pointer(x, w.spaces.Of(v)), w.pointer(y, w.spaces.Of(v)), p)
	default:
		w.emit("selp."+typeOf(v.Type), r, w.operand(x), w.operand(y), p)
	}
}

func (w *writer) compare(v *ir.Value) {
	r, x, y, test := w.reg(v), v.Args[0], v.Args[1], v.Op.String()
	switch t := x.Type; {
	case t == ir.Bool && v.Op == ir.Ne:
		w.emit("xor.pred", r, w.reg(x), w.reg(y))
	case t == ir.Bool:
		w.emit("not.pred", r, w.compute(pred, "xor.pred", w.reg(x), w.reg(y)))
	case t == ir.Ptr:
		w.emit("setp."+test+".u64", r, w.pointer(x, space.Generic), w.pointer(y, space.Generic))
	case v.Op == ir.Below:
		w.emit("setp.lt."+typeOf(t.Unsigned()), r, w.operand(x), w.operand(y))
	case v.Op == ir.Ne && t.IsFloat():
		test = "neu"
		fallthrough
	default:
		w.emit("setp."+test+w.ftz(t)+"."+typeOf(t), r, w.operand(x), w.operand(y))
	}
}

func (w *writer) convert(v *ir.Value) {
	r, x, to, from := w.reg(v), v.Args[0], v.Type, v.Args[0].Type
	switch {
	case from == ir.Bool:
		w.emit("selp."+typeOf(to), r, 1, 0, w.reg(x))
	case from == ir.Ptr && to.Size() == 8:
		w.emit("mov.b64", r, w.pointer(x, space.Generic))
	case from == ir.Ptr:
		w.wrap(r, to, w.compute(b32, "cvt.u32.u64", w.pointer(x, space.Generic)).String())
	case from.IsFloat() && to.IsInt():
		w.truncate(r, to, x)
	case from == ir.F32:
		w.emit("cvt"+w.ftz(from)+".f64.f32", r, w.reg(x))
	case from == ir.F64:
		w.emit("cvt.rn"+w.ftz(to)+".f32.f64", r, w.reg(x))
	case to.IsFloat():
		w.emit("cvt.rn."+to.String()+"."+typeOf(from), r, w.converted(x))
	case to.Size() == 8 && from.Size() == 8:
		w.emit("mov.b64", r, w.operand(x))
	case to.Size() == 8:
		w.emit("cvt."+typeOf(from)[:1]+"64."+typeOf(from), r, w.reg(x))
	case from.Size() < to.Size() && (to.IsSigned() || !from.IsSigned()):
		w.emit("mov.b32", r, w.operand(x))
	default:
		w.wrap(r, to, w.low(x))
	}
}

// truncate gives the nearest integer for a float that is out of range, except that the
// narrower types, and negative numbers as unsigned ones, wrap as they do on amd64.
func (w *writer) truncate(r register, to ir.Type, x *ir.Value) {
	through := func(t ir.Type) register {
		return w.compute(classOf(t), "cvt.rzi"+w.ftz(x.Type)+"."+typeOf(t)+"."+x.Type.String(), w.reg(x))
	}
	switch to {
	case ir.U64:
		negative := w.compute(pred, "setp.lt."+x.Type.String(), w.reg(x), immediate(w.f.Const(x.Type, 0)))
		w.emit("selp.b64", r, through(ir.I64), through(ir.U64), negative)
	case ir.U32:
		w.emit("cvt.u32.u64", r, through(ir.I64))
	case ir.I64:
		w.wrap(r, to, through(ir.I64).String())
	default:
		w.wrap(r, to, through(ir.I32).String())
	}
}
