package ptx

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// pinnedLoad uses the same caches as a load of read-only memory, but stays where it is written.
const pinnedLoad = "ld.relaxed.cta.global"

// earlyLoads returns the loads that can be in flight while a check waits for an index, as
// val[j] in val[j] * x[col[j]]. ptxas would move them past the check, which then costs a trip to memory.
func earlyLoads(f *ir.Func, uses abi.Uses) map[*ir.Value]bool {
	early := map[*ir.Value]bool{}
	for _, b := range f.Blocks {
		if uses&abi.Dependent == 0 { // or else the loads are not the read-only ones that ptxas is so free with
			addLoadsAhead(early, b)
		}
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
			early[v] = early[v] || waits
		}
	}
	return early
}

// farAhead is a number of values that takes about as long as a trip to memory, when a few warps take turns.
const farAhead = 256

// addLoadsAhead adds a block's wide loads if one is written far ahead of its first use, as where a loop starts by loading
// from each of its rows. To save registers ptxas would move each down to its use, and the thread would wait for one
// after another. It keeps pinned loads in their order, so the one that is needed first holds up those before it.
func addLoadsAhead(early map[*ir.Value]bool, b *ir.Block) {
	unused, far := map[*ir.Value]int{}, false
	for i, v := range b.Values {
		switch {
		case v.Op == ir.Load && v.Type == ir.Wide:
			unused[v] = i
		case v.Op != ir.Part:
			for _, a := range v.Args {
				for a.Op == ir.Part {
					a = a.Args[0]
				}
				if at, ok := unused[a]; ok {
					far = far || i-at > farAhead
					delete(unused, a)
				}
			}
		}
	}
	for _, v := range b.Values {
		if far && v.Op == ir.Load && v.Type == ir.Wide {
			early[v] = true
		}
	}
}
