package ir

import "slices"

// AfterPrefetches returns the value that follows the prefetches with which a function starts,
// or nil if there are none. Each thread comes to it once, having otherwise only computed.
func (f *Func) AfterPrefetches() (after *Value) {
	loops, furthest, pending := f.Loops(), 0, false
	for _, b := range f.Blocks {
		if slices.Contains(loops.Irreducible, b) {
			break
		}
		alone := b.ID >= furthest && loops.Of(b) == nil
		for _, v := range b.Values {
			prefetches := v.Op == External && (v.Extern().Func == "Prefetch" || v.Extern().Func == "PrefetchGlobal")
			if alone && pending && v.Op != Phi && !prefetches {
				after, pending = v, false
			}
			if !prefetches && !v.IsPure() && v.Op != Phi && v.Op != Assume && (v != b.Last() || len(b.Succs) == 0) {
				return after
			}
			pending = pending || prefetches
		}
		for _, s := range b.Succs {
			furthest = max(furthest, s.ID)
		}
	}
	return after
}
