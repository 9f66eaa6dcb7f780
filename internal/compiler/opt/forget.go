package opt

import "github.com/weft-gpu/weft/internal/compiler/ir"

// forgetAssumptions drops each Assume, and what only it used, once no later
// pass can learn from it.
func forgetAssumptions(_ *kernel, f *ir.Func) {
	for v := range f.Values() {
		if v.Op == ir.Assume {
			v.Delete()
		}
	}
	f.Sweep()
	removeDeadValues(f)
	mergeBlocks(f)
	f.Order()
}

// dropMarkers removes the markers of loops over Each, and the blocks that only they kept.
func dropMarkers(k *kernel, f *ir.Func) {
	found := false
	for v := range f.Values() {
		if v.Op.IsMarker() {
			v.Delete()
			found = true
		}
	}
	if found {
		f.Sweep()
		k.tidy(f)
	}
}
