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
	if len(k.Inputs) == 0 || !k.hasRoomFor(k.Entry) {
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

// indexOperands returns the values that indices and loop bounds are sums and
// products of. A seed or a key isn't among them, and so may be any number
// in a plain launch.
func indexOperands(f *ir.Func) map[*ir.Value]bool {
	found := map[*ir.Value]bool{}
	var visit func(*ir.Value)
	visit = func(v *ir.Value) {
		if found[v] || v.Type != ir.I64 && v.Type != ir.Bool {
			return
		}
		found[v] = true
		switch v.Op {
		case ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Min, ir.Max, ir.Phi, ir.Lt, ir.Le:
			for _, a := range v.Args {
				visit(a)
			}
		case ir.Rem:
			visit(v.Args[1])
		}
	}
	loops := f.Loops()
	for v := range f.Values() {
		if v.Op == ir.Offset {
			visit(v.Args[1])
		}
		if l := loops.Of(v.Block); l != nil && v.Op == ir.If && (!l.Contains(v.Block.Succs[0]) || !l.Contains(v.Block.Succs[1])) {
			visit(v.Args[0])
		}
	}
	return found
}
