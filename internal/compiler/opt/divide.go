package opt

import (
	"math/big"
	"math/bits"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// multiplyByInverses replaces each division by a constant with a multiplication or a shift,
// by the method of Granlund and Montgomery. The assembler would take twenty instructions or more.
// A remainder whose quotient is needed too is then found from that.
func multiplyByInverses(_ *kernel, f *ir.Func) {
	type operands struct{ x, y *ir.Value }
	dom, quotients, changed := f.Dominators(), map[operands]*ir.Value{}, false
	for _, block := range f.Blocks {
		values := block.Values
		block.Values = nil
		for _, v := range values {
			if v.Op == ir.Div && v.Type.IsInt() && quotients[operands{v.Args[0], v.Args[1]}] == nil {
				quotients[operands{v.Args[0], v.Args[1]}] = v
			}
		}
		for _, v := range values {
			if v.Op != ir.Div && v.Op != ir.Rem || !v.Type.IsInt() || v.Args[1].Is(0) {
				block.Values = append(block.Values, v)
				continue
			}
			b, x, y := &ir.Builder{Func: f, Block: block, Loc: v.Loc}, v.Args[0], v.Args[1]
			var q *ir.Value
			switch other := quotients[operands{x, y}]; {
			case y.IsConst() && v.Op == ir.Rem && !v.Type.IsSigned() && bits.OnesCount64(uint64(y.Int)) == 1:
				v.Replace(b.Binary(ir.And, x, b.Const(v.Type, y.Int-1)))
			case y.IsConst():
				q = constantQuotient(b, x, y.Int)
			case v.Op == ir.Rem && other != nil && dom.Dominates(other.Block, block):
				q = b.Binary(ir.Div, x, y) // which is merged with the other
				q.NoWrap = v.NoWrap
			default:
				block.Values = append(block.Values, v)
				continue
			}
			if changed = true; q != nil && v.Op == ir.Rem {
				v.Replace(b.Binary(ir.Sub, x, b.Binary(ir.Mul, q, y)))
			} else if q != nil {
				v.Replace(q)
			}
		}
	}
	if changed {
		f.Sweep()
		simplify(f)
	}
}

func constantQuotient(b *ir.Builder, x *ir.Value, d int64) *ir.Value {
	switch t := x.Type; {
	case t.Size() < 4 && t.IsSigned():
		return b.Convert(t, signedQuotient(b, b.Convert(ir.I32, x), d))
	case t.Size() < 4:
		return b.Convert(t, unsignedQuotient(b, b.Convert(ir.U32, x), uint64(d)))
	case t.IsSigned():
		return signedQuotient(b, x, d)
	default:
		return unsignedQuotient(b, x, uint64(d))
	}
}

func shiftRight(b *ir.Builder, x *ir.Value, n int) *ir.Value {
	return b.Binary(ir.Shr, x, b.Int(int64(n)))
}

// inverse returns 2^exponent/d, rounded up, and how far its product with d is above that power.
func inverse(exponent int, d uint64) (m, excess *big.Int) {
	power, divisor := new(big.Int).Lsh(big.NewInt(1), uint(exponent)), new(big.Int).SetUint64(d)
	m = new(big.Int).Div(power, divisor)
	m.Add(m, big.NewInt(1))
	return m, new(big.Int).Sub(new(big.Int).Mul(m, divisor), power)
}

// lowBits returns m modulo 2^64.
func lowBits(m *big.Int) int64 {
	return int64(new(big.Int).And(m, new(big.Int).SetUint64(1<<64-1)).Uint64())
}

func unsignedQuotient(b *ir.Builder, x *ir.Value, d uint64) *ir.Value {
	width, log := int(x.Type.Bits()), bits.Len64(d)-1
	if d&(d-1) == 0 {
		return shiftRight(b, x, log)
	}
	if m, excess := inverse(width+log, d); excess.BitLen() <= log {
		return shiftRight(b, highProduct(b, x, b.Const(x.Type, lowBits(m))), log)
	}
	// The multiplier has one bit more than x, which stands for adding x. Halving first keeps the carry.
	m, _ := inverse(width+log+1, d)
	high := highProduct(b, x, b.Const(x.Type, lowBits(m)))
	return shiftRight(b, b.Binary(ir.Add, shiftRight(b, b.Binary(ir.Sub, x, high), 1), high), log)
}

// signedQuotient divides by the magnitude of d, which for the least integer only fits a uint64.
func signedQuotient(b *ir.Builder, x *ir.Value, d int64) *ir.Value {
	t, size := x.Type, uint64(max(d, -d))
	width, log := int(t.Bits()), bits.Len64(size)-1
	sign := shiftRight(b, x, width-1)
	var q *ir.Value
	if size&(size-1) == 0 {
		q = shiftRight(b, b.Binary(ir.Add, x, b.Binary(ir.And, sign, b.Const(t, int64(size-1)))), log)
	} else {
		// The multiplier's top bit is set. Taken as unsigned, a negative x adds it once too often.
		m, _ := inverse(width+log, size)
		high := b.Convert(t, highProduct(b, b.Convert(t.Unsigned(), x), b.Const(t.Unsigned(), lowBits(m))))
		q = b.Binary(ir.Sub, shiftRight(b, b.Binary(ir.Sub, high, b.Binary(ir.And, sign, b.Const(t, lowBits(m)))), log), sign)
	}
	if d < 0 {
		return b.Emit(ir.Neg, t, q)
	}
	return q
}

var mul64 = &ir.Extern{Intrinsic: *intrinsic.Primitive("Mul64"), Name: "Mul64", Results: []ir.Type{ir.U64, ir.U64}}

// highProduct returns the upper half of an unsigned product.
func highProduct(b *ir.Builder, x, m *ir.Value) *ir.Value {
	if x.Type == ir.U64 {
		return b.Results(b.EmitAux(ir.External, mul64, x, m), mul64.Results)[0]
	}
	return b.Convert(ir.U32, shiftRight(b, b.Binary(ir.Mul, b.Convert(ir.U64, x), b.Convert(ir.U64, m)), 32))
}
