package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

var permute = pureExtern("Permute", ir.U32)

// joinBytes finds the integers that are put together from the bytes of others, as package binary
// does it. A word that takes its bytes from one or two words is one instruction, or none.
func joinBytes(_ *kernel, f *ir.Func) {
	replaceValues(f, func(b *ir.Builder, v *ir.Value) *ir.Value {
		if v.Op != ir.Or || !v.Type.IsInt() || v.Type.Size() < 4 {
			return nil
		}
		var picks []bytePick
		for start := int64(0); start < v.Type.Size(); start += 4 {
			pick, ok := pickBytes(v, start)
			if picks = append(picks, pick); !ok {
				return nil
			}
		}
		if len(picks) == 1 {
			return b.Convert(v.Type, picks[0].build(b))
		}
		return b.Convert(v.Type, b.Emit(ir.Pack, ir.U64, picks[0].build(b), picks[1].build(b)))
	})
}

// bytePick is a word that has the bytes which selector names, as for gpu.PermuteBytes.
type bytePick struct {
	words    []word
	selector int64
}

// pickBytes leaves alone a word with a zero byte, whose range later passes may need.
func pickBytes(v *ir.Value, start int64) (p bytePick, ok bool) {
	for i := range int64(4) {
		fuel := byteFuel
		source, at := originOfByte(v, start+i, &fuel)
		if source == nil || source == v {
			return p, false
		}
		from := word{source, at / 4}
		if !slices.Contains(p.words, from) {
			p.words = append(p.words, from)
		}
		p.selector |= (4*int64(slices.Index(p.words, from)) + at%4) << (4 * i)
	}
	return p, len(p.words) <= 2
}

func (p bytePick) build(b *ir.Builder) *ir.Value {
	first := p.words[0].build(b)
	if p.selector == 0x3210 {
		return first
	}
	return callPure(b, permute, first, p.words[len(p.words)-1].build(b), b.Const(ir.U32, p.selector))
}

// byteFuel is how many values are looked at for each byte.
const byteFuel = 64

// originOfByte returns the value of whose bytes one is byte i of v, and which. It returns nil for a zero.
func originOfByte(v *ir.Value, i int64, fuel *int) (source *ir.Value, at int64) {
	v = v.Resolved()
	byteOf := func(constant *ir.Value) uint8 { return uint8(constant.Int >> (8 * i)) }
	switch *fuel--; {
	case i < 0 || i >= v.Type.Size() || v.IsConst() && byteOf(v) == 0:
		return nil, 0
	case *fuel < 0 || len(v.Args) == 0 || !v.Args[0].Type.IsInt() && v.Args[0].Type != ir.Wide:
		return v, i
	}
	x, from := v.Args[0], i
	count, isShift := shiftCount(v)
	switch {
	case v.Op == ir.Or:
		first, firstAt := originOfByte(x, i, fuel)
		if second, secondAt := originOfByte(v.Args[1], i, fuel); first == nil {
			return second, secondAt
		} else if second == nil {
			return first, firstAt
		}
		return v, i
	case v.Op == ir.And && v.Args[1].IsConst() && byteOf(v.Args[1]) == 0:
		return nil, 0
	case v.Op == ir.And && v.Args[1].IsConst() && byteOf(v.Args[1]) == 0xff, v.Op == ir.Convert:
	case v.Op == ir.Part:
		from += v.Int
	case !isShift || count%8 != 0:
		return v, i
	case v.Op == ir.Shl:
		from -= count / 8
	default:
		from += count / 8
	}
	if from >= x.Type.Size() && x.Type.IsSigned() {
		return v, i
	}
	return originOfByte(x, from, fuel)
}
