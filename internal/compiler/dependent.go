package compiler

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// canBeDependent reports whether all of a kernel's loads can be made to follow its wait for
// the kernel ahead. The caches of textures and constants needn't see what was written after a
// kernel started, and foreign code may load through them.
func canBeDependent(p *ir.Program) bool {
	for _, f := range p.Funcs() {
		for v := range f.Values() {
			if readsTexels(v) || v.IsOpaque() && v.Has(intrinsic.Reads) || slices.ContainsFunc(v.Args, isInChangingConstants) {
				return false
			}
		}
	}
	return true
}

func readsTexels(v *ir.Value) bool {
	return v.Op == ir.External && slices.Contains([]string{"FetchTexture", "SampleTexture", "LoadSurface"}, v.Extern().Func)
}

// isInChangingConstants includes the image of variables, whose address is a constant.
func isInChangingConstants(v *ir.Value) bool {
	return v.Op == ir.Address && (v.Symbol().Space == ir.ConstantVar || v.Symbol().Space == ir.HostVar)
}
