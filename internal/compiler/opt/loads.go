package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// These keep long functions linear.
const (
	maxAvailable = 160
	maxBetween   = 400 // blocks and writes
)

// reuseLoads replaces a load by the value that was last loaded from its address, or
// stored there, if nothing can have changed that since.
func reuseLoads(k *kernel, f *ir.Func) {
	a, dom := k.aliases(f), f.Dominators()
	writes := make([][]*ir.Value, len(f.Blocks))
	for _, b := range f.Blocks {
		writes[b.ID] = slices.DeleteFunc(slices.Clone(b.Values), func(v *ir.Value) bool { return !mayWrite(v) })
	}
	// atEnd has the loads and stores whose values are still in memory.
	atEnd := make([][]*ir.Value, len(f.Blocks))
	changed := false
	for _, b := range f.Blocks {
		var available []*ir.Value
		forget := func(write *ir.Value) {
			available = slices.DeleteFunc(available, func(access *ir.Value) bool { return a.mayChange(write, access) })
		}
		if parent := dom.Parent(b); parent != nil {
			available = slices.Clone(atEnd[parent.ID])
			between, all := writesBetween(parent, b, writes)
			if !all {
				available = slices.DeleteFunc(available, func(access *ir.Value) bool { return !a.isInvariant(access.Args[0]) })
			}
			for _, write := range between {
				forget(write)
			}
		}
		for _, v := range b.Values {
			if v.ResolveArgs(); mayWrite(v) {
				forget(v)
			}
			if v.Op != ir.Load && v.Op != ir.Store {
				continue
			}
			if i := slices.IndexFunc(available, func(access *ir.Value) bool { return isSame(access, v) }); v.Op == ir.Load && i >= 0 {
				v.Replace(valueOf(available[i]))
				changed = true
				continue
			}
			available = append(available[max(len(available)-maxAvailable, 0):], v)
		}
		atEnd[b.ID] = available
	}
	if changed {
		f.Sweep()
		k.tidy(f)
	}
}

func valueOf(access *ir.Value) *ir.Value {
	if access.Op == ir.Store {
		return access.Args[1]
	}
	return access
}

// writesBetween returns the writes on the paths to b from the end of its dominator, unless there are too many.
func writesBetween(dominator, b *ir.Block, writes [][]*ir.Value) (found []*ir.Value, all bool) {
	seen := map[*ir.Block]bool{dominator: true}
	for work := slices.Clone(b.Preds); len(work) > 0; work = work[1:] {
		if p := work[0]; !seen[p] {
			seen[p], found, work = true, append(found, writes[p.ID]...), append(work, p.Preds...)
		}
		if len(seen)+len(found) > maxBetween {
			return nil, false
		}
	}
	return found, true
}
