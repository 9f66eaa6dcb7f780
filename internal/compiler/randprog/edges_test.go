package randprog_test

import (
	"slices"
	"sort"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/randprog"
)

// addEdges gives a sized program the inputs that lie on the edges of its kernel's conditions: for each
// slice, the least length at which a launch keeps its variant, and one less. If a bound is too low,
// Go panics at the first of those and the variant doesn't.
func addEdges(p *randprog.Program, k *abi.Kernel) {
	if !p.Sized {
		return
	}
	chosen := func(in *randprog.Input) int { return sample{Program: p}.launch(in, k).Variants()[0] }
	for _, in := range slices.Clone(p.Inputs) {
		variant := chosen(&in)
		for _, length := range []*int{&in.X.Len, &in.Y.Len, &in.Z.Len, &in.Out.Len, &in.BigLen} {
			full := *length
			least := sort.Search(full, func(n int) bool { *length = n; return chosen(&in) <= variant })
			// No condition may be about a slice, and yet a load may be started too soon.
			for *length = max(least-1, 0); *length <= least && (least > 0 || length == &in.X.Len); *length++ {
				p.Inputs = append(p.Inputs, in)
			}
			*length = full
		}
	}
}
