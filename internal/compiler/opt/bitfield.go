package opt

import (
	"math/bits"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// bitField is an integer that is some of the bits of a wider one, or of a wide load.
type bitField struct {
	source     *ir.Value
	low, width int64
	signed     bool
}

const maxFieldDepth = 8

// fieldOf looks through the shifts, masks and conversions that make an integer. At the least it is all of itself.
func fieldOf(v *ir.Value) bitField { return fieldWithin(v, maxFieldDepth) }

func fieldWithin(v *ir.Value, depth int) bitField {
	v = v.Resolved()
	t := v.Type
	all := bitField{v, 0, t.Bits(), t.IsSigned()}
	if depth == 0 || len(v.Args) == 0 || !t.IsInt() || !v.Args[0].Type.IsInt() && v.Args[0].Type != ir.Wide {
		return all
	}
	of := func(x *ir.Value, from, width int64, signed bool) bitField {
		switch f := fieldWithin(x, depth-1); {
		case from+width <= f.width:
			return bitField{f.source, f.low + from, width, signed}
		case from < f.width && (signed || !f.signed): // The rest repeats its sign, or is zero.
			return bitField{f.source, f.low + from, f.width - from, f.signed}
		}
		return all
	}
	switch x := v.Args[0].Resolved(); v.Op {
	case ir.Part:
		return of(x, 8*v.Int, t.Bits(), t.IsSigned())
	case ir.Convert:
		return of(x, 0, t.Bits(), t.IsSigned())
	case ir.And:
		if mask := uint64(v.Args[1].Int); v.Args[1].IsConst() && int64(mask) > 0 && mask&(mask+1) == 0 {
			return of(x, 0, int64(bits.Len64(mask)), false)
		}
	case ir.Shr:
		down, ok := shiftCount(v)
		if !ok {
			break
		}
		up := x
		if x.Op == ir.Convert && x.Args[0].Type.IsInt() && x.Args[0].Type.Size() == t.Size() {
			up = x.Args[0].Resolved()
		}
		if n, ok := shiftCount(up); ok && up.Op == ir.Shl && n <= down {
			return of(up.Args[0], down-n, t.Bits()-down, t.IsSigned())
		}
		return of(x, down, t.Bits()-down, t.IsSigned())
	}
	return all
}

// shiftCount returns that of a shift by a constant.
func shiftCount(v *ir.Value) (int64, bool) {
	if v.Op != ir.Shl && v.Op != ir.Shr || !v.Args[1].IsConst() {
		return 0, false
	}
	return v.Args[1].Int & (v.Type.Bits() - 1), true
}

// word is 32 bits of a value.
type word struct {
	source *ir.Value
	index  int64
}

// word returns the one in which f starts.
func (f bitField) word() word { return word{f.source, f.low / 32} }

// isElement reports whether f has a width, and lies at a multiple of that in something wider.
func (f bitField) isElement(width int64) bool {
	return f.width == width && f.low%width == 0 && f.source.Type.Bits() > width
}

// build returns the word as a U32.
func (w word) build(b *ir.Builder) *ir.Value {
	if w.source.Type.Size() <= 4 {
		return b.Convert(ir.U32, w.source)
	}
	return b.EmitInt(ir.Part, ir.U32, 4*w.index, w.source)
}

// pureExtern describes a function of package support that has one result and no effect.
func pureExtern(name string, result ir.Type) *ir.Extern {
	return &ir.Extern{Intrinsic: intrinsic.Intrinsic{Func: name, Cheap: true}, Name: name, Results: []ir.Type{result}}
}

func callPure(b *ir.Builder, e *ir.Extern, args ...*ir.Value) *ir.Value {
	return b.Results(b.EmitAux(ir.External, e, args...), e.Results)[0]
}

// calledFor returns the name and the arguments of the intrinsic whose result v is.
func calledFor(v *ir.Value) (name string, args []*ir.Value) {
	if v = v.Resolved(); v.Op != ir.Result || v.Args[0].Op != ir.External || v.Args[0].IsOpaque() {
		return "", nil
	}
	v.Args[0].ResolveArgs()
	return v.Args[0].Extern().Func, v.Args[0].Args
}

// replaceValues puts in each value's place what better makes for it, unless that is nil.
func replaceValues(f *ir.Func, better func(*ir.Builder, *ir.Value) *ir.Value) {
	changed := false
	for _, block := range f.Blocks {
		values := block.Values
		block.Values = nil
		b := &ir.Builder{Func: f, Block: block}
		for _, v := range values {
			v.ResolveArgs()
			b.Loc = v.Loc
			if w := better(b, v); w != nil {
				v.Replace(w)
				changed = true
			} else {
				block.Values = append(block.Values, v)
			}
		}
	}
	if changed {
		f.Sweep()
		simplify(f)
	}
}
