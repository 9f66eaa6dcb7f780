package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// specialize adds the variant for a plain launch, whose slices are apart, and short
// enough for 32 bits. Later passes make faster ones from it.
func specialize(k *kernel) {
	if !k.tiles {
		addPlainVariant(k)
	}
}

func addPlainVariant(k *kernel) {
	if k.General || len(k.Inputs) == 0 || !k.hasRoomFor(k.Entry) {
		return
	}
	plain := k.Entry.Clone(plainVariant)
	plain.Variant, k.Variants = true, []*ir.Func{plain}
	// After an atomic read and a fence, a thread may rely on what another kernel has written.
	acquires := findIn(k.Funcs(), func(v *ir.Value) bool { return v.Has(intrinsic.Fences) })[k.Entry] != nil &&
		findIn(k.Funcs(), func(v *ir.Value) bool {
			return v.Has(intrinsic.Reads) && v.Has(intrinsic.Ordered) && v.Has(intrinsic.Varying)
		})[k.Entry] != nil
	// The host can make a slice of a gpu.Global, and the launcher doesn't look for that overlap.
	writesGlobal := findIn(k.Funcs(), func(v *ir.Value) bool {
		return slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return isGlobalVar(a) && a.Symbol().Written })
	})[k.Entry] != nil
	counts := indexOperands(plain)
	for i, p := range plain.Params {
		param := &k.Kernel.Params[k.Inputs[i].Param]
		switch {
		case param.Kind == abi.SliceParam && p.Type == ir.Ptr:
			k.Inputs[i].Invariant = !param.Writes && !acquires && !writesGlobal
		case param.Kind == abi.SliceParam:
			p.Limit = abi.FastLimit
		case p.Type == ir.I64 && param.Size == 8 && counts[p]:
			p.Limit, param.Small = abi.FastLimit, true
		}
	}
}
