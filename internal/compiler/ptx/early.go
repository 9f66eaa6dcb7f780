package ptx

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// pinnedLoad uses the same caches as a load of read-only memory, but stays where it is written.
const pinnedLoad = "ld.relaxed.cta.global"

// earlyLoads returns the loads that can be in flight while a check waits for an index, as
// val[j] in val[j] * x[col[j]]. ptxas would move them past the check, which then costs a trip to memory.
func earlyLoads(f *ir.Func) map[*ir.Value]bool {
	early := map[*ir.Value]bool{}
	for _, b := range f.Blocks {
		if b.Cold || b.Last().Op != ir.If || !slices.ContainsFunc(b.Succs, func(s *ir.Block) bool { return s.Cold }) {
			continue
		}
		tested, waits := map[*ir.Value]bool{b.Last(): true}, false
		var others []*ir.Value
		for _, v := range slices.Backward(b.Values) {
			if !tested[v] && v.Op == ir.Load {
				others = append(others, v)
			}
			if !tested[v] && v.IsRemovable() || v.Op == ir.Phi {
				continue
			}
			waits = waits || v.Op == ir.Load
			for _, a := range v.Args {
				tested[a] = true
			}
		}
		for _, v := range others {
			early[v] = waits
		}
	}
	return early
}
