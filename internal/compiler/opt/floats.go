package opt

import (
	"math"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

var logic = pureExtern("Logic", ir.U32)

const (
	// maskAndFlip is x&y ^ z, as a table for Logic.
	maskAndFlip = 0xf0&0xcc ^ 0xaa
	// A field has at most maxFieldBits, and what is added to it is at most maxFieldOffset, so that all is exact.
	maxFieldBits, maxFieldOffset = 16, 1 << 20
	fractionBits                 = 23
)

// convertFields makes a float32 of a few of a word's bits without the instruction for conversions, which
// is slow and needs them shifted down. One instruction puts them in the fraction of a power of two,
// where they stand. Another subtracts that, and with it any constant that the source does.
func convertFields(_ *kernel, f *ir.Func) {
	// The sums go first, while they still have conversions to take in.
	replaceValues(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Add && v.Op != ir.Sub || v.Type != ir.F32 || !v.Args[1].IsConst() {
			return nil
		}
		offset := ir.F32.Float(v.Args[1].Int)
		if v.Op == ir.Sub {
			offset = -offset
		}
		if offset != math.Trunc(offset) || math.Abs(offset) > maxFieldOffset {
			return nil
		}
		return convertField(b, unrounded(v.Args[0]), int64(offset))
	})
	replaceValues(f, func(b *ir.Builder, v *ir.Value) *ir.Value { return convertField(b, v, 0) })
}

// convertField returns v plus an offset, or nil unless v converts a field.
func convertField(b *ir.Builder, v *ir.Value, offset int64) *ir.Value {
	if v.Op != ir.Convert || v.Type != ir.F32 || !v.Args[0].Type.IsInt() {
		return nil
	}
	n, added := v.Args[0].Resolved(), int64(0)
	if n.Op == ir.Add && n.Args[1].IsConst() {
		n, added = n.Args[0], n.Args[1].Int
	}
	x := fieldOf(n)
	low := x.low % 32
	if x.width > maxFieldBits || x.width == x.source.Type.Bits() || low+x.width > 32 || added < -maxFieldOffset || added > maxFieldOffset {
		return nil
	}
	// Flipping the sign makes the field count up from its least value.
	var sign int64
	if x.signed {
		sign = 1 << (x.width - 1)
	}
	least, greatest := added-sign, added-sign+1<<x.width-1
	if t := n.Type; t.Wrap(least) != least || t.Wrap(greatest) != greatest || least < 0 && !t.IsSigned() {
		return nil
	}
	bits := x.word().build(b)
	if low+x.width > fractionBits {
		shift := min(low&^7, 16)
		bits, low = b.Binary(ir.Shr, bits, b.Const(ir.U32, shift)), low-shift
	}
	power := float64(int64(1) << (fractionBits - low))
	bits = callPure(b, logic, bits, b.Const(ir.U32, (1<<x.width-1)<<low), b.Const(ir.U32, ir.F32.FloatBits(power)|sign<<low), b.Const(ir.U32, maskAndFlip))
	return b.Binary(ir.Add, b.Emit(ir.Bitcast, ir.F32, bits), b.Const(ir.F32, ir.F32.FloatBits(float64(least+offset)-power)))
}
