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
		if c.punned && !c.pinned && !slices.ContainsFunc(c.types, func(t ir.Type) bool { return t == ir.Ptr || t.Size() < 4 }) {
			if units[alloc] = ir.U32; !slices.ContainsFunc(c.types, func(t ir.Type) bool { return t.Size() == 4 }) {
				units[alloc] = ir.U64
			}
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
			b.Emit(ir.Store, ir.Void, p, b.Emit(ir.Bitcast, word, v.Args[1]))
		default:
			b.Emit(ir.Store, ir.Void, p, b.EmitInt(ir.Part, word, at, v.Args[1]))
		}
	}
	if len(words) == 1 {
		v.Replace(b.Emit(ir.Bitcast, v.Type, words[0]))
	} else if v.Op == ir.Load {
		v.Replace(b.Emit(ir.Pack, v.Type, words...))
	}
}
