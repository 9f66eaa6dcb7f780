package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// spellVectors makes gpu.LoadVector and gpu.StoreVector the accesses that combineAccesses would.
func spellVectors(_ *kernel, f *ir.Func) {
	isVector := func(v *ir.Value) bool {
		return v.Op == ir.External && !v.IsOpaque() && (v.Extern().Func == intrinsic.LoadVector || v.Extern().Func == intrinsic.StoreVector)
	}
	unit := func(element ir.Type, n int) ir.Type {
		return unitTypes[slices.IndexFunc(unitTypes, func(t ir.Type) bool { return t.Size() == int64(n)*element.Size() })]
	}
	if replaceCalls(f, isVector, func(b *ir.Builder, v *ir.Value) []exit {
		p, parts, types := v.Args[0], slices.Clone(v.Args[1:]), v.ResultTypes()
		switch {
		case len(parts) == 1:
			b.Emit(ir.Store, ir.Void, p, parts[0])
		case len(parts) > 1:
			b.Emit(ir.Store, ir.Void, p, b.Emit(ir.Pack, unit(parts[0].Type, len(parts)), parts...))
		case len(types) == 1:
			return []exit{{b.Block, []*ir.Value{b.Emit(ir.Load, types[0], p)}}}
		default:
			whole := b.Emit(ir.Load, unit(types[0], len(types)), p)
			for i, t := range types {
				parts = append(parts, b.EmitInt(ir.Part, t, int64(i)*t.Size(), whole))
			}
		}
		return []exit{{b.Block, parts}}
	}) {
		simplify(f)
	}
}
