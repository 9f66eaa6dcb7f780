package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// pairedForms has, for what gives one small float, what gives two.
var pairedForms = map[string]*ir.Extern{
	"Number.ToHalf": pureExtern("ToHalves", ir.U32), "Number.ToBrain": pureExtern("ToBrains", ir.U32),
	"ToE4M3": pureExtern("ToE4M3s", ir.U16), "ToE5M2": pureExtern("ToE5M2s", ir.U16),
	"AddHalf": pureExtern("AddHalves", ir.U32), "MulHalf": pureExtern("MulHalves", ir.U32), "FMAHalf": pureExtern("FMAHalves", ir.U32),
	"AddBrain": pureExtern("AddBrains", ir.U32), "MulBrain": pureExtern("MulBrains", ir.U32), "FusedBrain": pureExtern("FusedBrains", ir.U32),
}

var (
	widenHalf = pureExtern("WidenHalf", ir.F32)
	// widenBytes turns two of E4M3 into two halves, and widenNibbles four of E2M1 into four of E5M2.
	widenBytes, widenNibbles = pureExtern("WidenE4M3s", ir.U32), pureExtern("WidenE2M1s", ir.U32)
)

// joinPairs makes one instruction of two on small floats: where neighbours are widened, and where
// results are stored side by side. Each gets the bits that it would have alone.
func joinPairs(_ *kernel, f *ir.Func) {
	p := pairer{uses: f.Uses()}
	replaceValues(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		p.Builder = b
		switch name, args := calledFor(v); {
		case v.Op == ir.Pack:
			return p.repack(v)
		case name == permute.Func && args[2].Is(lowerHalves):
			return p.computed(shortOf(args[0]), shortOf(args[1]), maxPairDepth)
		case name == "ToHalves":
			return widenedPair(args[0], args[1])
		case name == "WidenE4M3" || name == "WidenE5M2":
			return p.widen(name == "WidenE4M3", fieldOf(args[0]))
		case name == "WidenE2M1":
			if x := fieldOf(args[0]); x.isElement(4) {
				four := callPure(b, widenNibbles, b.Binary(ir.Shr, x.word().build(b), b.Const(ir.U32, x.low&16)))
				return p.widen(false, bitField{source: four, low: x.low % 16 * 2, width: 8})
			}
		case name == widenHalf.Func && args[0].Op != ir.Part:
			if x := fieldOf(args[0]); x.isElement(16) {
				return callPure(b, widenHalf, b.EmitInt(ir.Part, ir.U16, x.low%32/8, x.word().build(b)))
			}
		case v.Op == ir.Shl && v.Type == ir.U32 && v.Args[1].Is(16):
			return p.raise(fieldOf(v.Args[0]))
		}
		return nil
	})
}

// lowerHalves is the selector that joins two values of 16 bits.
const lowerHalves = 0x5410

// shortOf returns the value of 16 bits that a word was made of, or else the word.
func shortOf(v *ir.Value) *ir.Value {
	if v.Op == ir.Convert && v.Args[0].Type == ir.U16 {
		return v.Args[0]
	}
	return v
}

type pairer struct {
	*ir.Builder
	uses []int
}

// widen takes a byte from the widening of its pair. The neighbour's is the same, and merges with that.
func (p pairer) widen(isE4M3 bool, x bitField) *ir.Value {
	if !x.isElement(8) {
		return nil
	}
	both, start := x.word().build(p.Builder), x.low%32/16*2
	if isE4M3 {
		both = callPure(p.Builder, widenBytes, p.EmitInt(ir.Part, ir.U16, start, both))
	} else { // An E5M2 is the upper byte of a half.
		both = callPure(p.Builder, permute, both, p.Const(ir.U32, 0), p.Const(ir.U32, 0x1404+0x1010*start))
	}
	return callPure(p.Builder, widenHalf, p.EmitInt(ir.Part, ir.U16, x.low%16/8*2, both))
}

// raise moves half of a word to the top, as the widening of a BFloat16 does, without taking it out first.
func (p pairer) raise(x bitField) *ir.Value {
	switch {
	case !x.isElement(16):
		return nil
	case x.low%32 == 0:
		return p.Binary(ir.Shl, x.word().build(p.Builder), p.Const(ir.U32, 16))
	}
	return p.Binary(ir.And, x.word().build(p.Builder), p.Const(ir.U32, 0xffff<<16))
}

// widenedPair returns the halves that two floats came from, if narrowing would give the same bits, a NaN's too.
func widenedPair(first, second *ir.Value) *ir.Value {
	var halves [2]*ir.Value
	for i, x := range []*ir.Value{first, second} {
		name, args := calledFor(x)
		if name != widenHalf.Func {
			return nil
		}
		halves[i] = args[0]
	}
	if w, ok := wordOfHalves(halves[0], halves[1]); ok {
		if name, _ := calledFor(w.source); name == widenBytes.Func {
			return w.source
		}
	}
	return nil
}

// wordOfHalves returns the word that two values of 16 bits are the halves of.
func wordOfHalves(first, second *ir.Value) (word, bool) {
	x, y := fieldOf(first), fieldOf(second)
	return x.word(), x.isElement(16) && y.isElement(16) && x.word() == y.word() && x.low < y.low
}

func (p pairer) repack(pack *ir.Value) *ir.Value {
	var parts []*ir.Value
	at := int64(0)
	for i := 0; i < len(pack.Args); i++ {
		part := pack.Args[i]
		if at%(2*part.Type.Size()) == 0 && i+1 < len(pack.Args) {
			if both := p.computed(part, pack.Args[i+1], maxPairDepth); both != nil {
				part, i = both, i+1
			}
		}
		parts, at = append(parts, part), at+part.Type.Size()
	}
	switch len(parts) {
	case len(pack.Args):
		return nil
	case 1:
		return parts[0]
	}
	return p.Emit(ir.Pack, pack.Type, parts...)
}

const maxPairDepth = 16

func (p pairer) isUsedOnce(v *ir.Value) bool { return v.ID < len(p.uses) && p.uses[v.ID] == 1 }

// computed returns two results of one operation as that of its paired form, or nil.
func (p pairer) computed(first, second *ir.Value, depth int) *ir.Value {
	name, xs := calledFor(first)
	other, ys := calledFor(second)
	e := pairedForms[name]
	switch {
	case e == nil || name != other || depth == 0 || !p.isUsedOnce(first) || !p.isUsedOnce(second):
		return nil
	case xs[0].Type == ir.F32 && ys[0].Type == ir.F32:
		if both := widenedPair(xs[0], ys[0]); both != nil && e.Func == "ToHalves" {
			return both
		}
		return callPure(p.Builder, e, xs[0], ys[0])
	case xs[0].Type != ir.U16 || ys[0].Type != ir.U16:
		return nil
	}
	args := slices.Clone(xs)
	for i := range args {
		args[i] = p.operand(xs[i], ys[i], depth-1)
	}
	return callPure(p.Builder, e, args...)
}

// operand returns two values of 16 bits as a word.
func (p pairer) operand(first, second *ir.Value, depth int) *ir.Value {
	first, second = first.Resolved(), second.Resolved()
	if w, ok := wordOfHalves(first, second); ok {
		return w.build(p.Builder)
	}
	if both := p.computed(first, second, depth); both != nil {
		return both
	}
	switch op := first.Op; {
	case first.IsConst() && second.IsConst():
		return p.Const(ir.U32, first.Int|second.Int<<16)
	case (op == ir.Xor || op == ir.And) && op == second.Op && first.Args[1].IsConst() && second.Args[1].IsConst() && depth > 0: // as for a sign
		return p.Binary(op, p.operand(first.Args[0], second.Args[0], depth-1), p.operand(first.Args[1], second.Args[1], 0))
	}
	return p.Emit(ir.Pack, ir.U32, first, second)
}
