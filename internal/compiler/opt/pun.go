package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// unpun makes plain words of the accesses that take the same allocated memory for
// different types, so that it can be promoted. It reports whether there were any.
func unpun(f *ir.Func, cells map[*ir.Value]*cell) bool {
	units := map[*ir.Value]ir.Type{}
	for alloc, c := range cells {
		if !c.punned || c.pinned || slices.Contains(c.types, ir.Ptr) {
			continue
		}
		// A value is cut only into words of 4 or 8 bytes.
		least := slices.MinFunc(c.types, func(a, b ir.Type) int { return int(a.Size() - b.Size()) }).Size()
		if least >= 4 || !slices.ContainsFunc(c.types, func(t ir.Type) bool { return t.Size() > least }) {
			units[alloc] = map[int64]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}[min(least, 8)]
		}
	}
	if len(units) == 0 {
		return false
	}
	for _, block := range f.Blocks {
		values := block.Values
		block.Values = nil
		for _, v := range values {
			if v.Op == ir.Load || v.Op == ir.Store {
				if base, _ := v.Args[0].Base(); units[base] != ir.Void {
					inWords(&ir.Builder{Func: f, Block: block, Loc: v.Loc}, v, units[base])
					continue
				}
			}
			block.Values = append(block.Values, v)
		}
	}
	f.Sweep()
	return true
}

func inWords(b *ir.Builder, v *ir.Value, word ir.Type) {
	_, access := locate(v)
	var words []*ir.Value
	for at := int64(0); at < access.typ.Size(); at += word.Size() {
		switch p := b.Field(v.Args[0], at); {
		case v.Op == ir.Load:
			words = append(words, b.Emit(ir.Load, word, p))
		case access.typ.Size() == word.Size():
			b.Emit(ir.Store, ir.Void, p, sameBits(b, word, v.Args[1]))
		default:
			b.Emit(ir.Store, ir.Void, p, b.EmitInt(ir.Part, word, at, v.Args[1]))
		}
	}
	if len(words) == 1 {
		v.Replace(sameBits(b, v.Type, words[0]))
	} else if v.Op == ir.Load {
		v.Replace(b.Emit(ir.Pack, v.Type, words...))
	}
}

// sameBits returns x as another type of its size.
func sameBits(b *ir.Builder, t ir.Type, x *ir.Value) *ir.Value {
	switch {
	case t == ir.Bool:
		return b.IsSet(x)
	case x.Type == ir.Bool:
		return b.Select(x, b.Const(t, 1), b.Const(t, 0))
	case t.Size() < 4:
		return b.Convert(t, x)
	}
	return b.Emit(ir.Bitcast, t, x)
}
