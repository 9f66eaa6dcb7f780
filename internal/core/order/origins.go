package order

import (
	"slices"
	"sort"

	"github.com/weft-gpu/weft/internal/interval"
)

// origin is the operation that computed a range of a resource.
type origin struct {
	lo, hi int
	Point
	spoilt *failure
}

func (o *origin) good() bool { return o.spoilt == nil && o.Finished() }

func isGood(o origin) bool { return o.good() }

// origins are sorted, and don't overlap. What has none is good.
type origins []origin

// find returns the bounds of the origins that overlap a range.
func (l origins) find(lo, hi int) (i, j int) {
	i = sort.Search(len(l), func(i int) bool { return l[i].hi > lo })
	for j = i; j < len(l) && l[j].lo < hi; {
		j++
	}
	return i, j
}

// replace gives a range new origins, which lie within it.
func (l *origins) replace(lo, hi int, with ...origin) {
	i, j := l.find(lo, hi)
	var room [3]origin
	parts := room[:0]
	if i < j && (*l)[i].lo < lo {
		parts = append(parts, (*l)[i])
		parts[0].hi = lo
	}
	parts = append(parts, with...)
	if i < j && (*l)[j-1].hi > hi {
		parts = append(parts, (*l)[j-1])
		parts[len(parts)-1].lo = hi
	}
	full := len(*l)-(j-i)+len(parts) > cap(*l)
	if *l = slices.Replace(*l, i, j, parts...); full {
		*l = prune(*l, isGood)
	}
}

// prune drops what is stale, and leaves enough room to pay for the next time.
func prune[S ~[]E, E any](list S, stale func(E) bool) S {
	list = slices.DeleteFunc(list, stale)
	return slices.Grow(list, len(list))
}

func (l origins) failure() *failure {
	for _, o := range l {
		if o.spoilt != nil {
			return o.spoilt
		}
	}
	return nil
}

// layer is one origin for all the members of a set. It hides the resource's plain origins
// and earlier layers there, so a replay needn't touch each range that it writes. Only
// when other work cuts into a layer is that written out as plain origins.
type layer struct {
	origin
	set *interval.Set
}

const maxLayers = 4

func (l *layer) extent() extent { return extent{l.lo, l.hi, l.set} }

func (r *Resource) layers() []layer {
	if r.crowd == nil {
		return nil
	}
	return r.crowd.layers
}

// under returns l with the part of a layer from lo to hi written into it. It takes over l.
func (l origins) under(top *layer, lo, hi int) origins {
	good := top.good()
	if i, j := l.find(max(lo, top.lo), min(hi, top.hi)); good && i == j {
		return l
	}
	var merged origins
	for span := range top.set.Within(lo, hi) {
		for len(l) > 0 && l[0].lo < span.Hi {
			if before := l[0]; before.lo < span.Lo {
				before.hi = min(before.hi, span.Lo)
				merged = append(merged, before)
			}
			if l[0].hi > span.Hi {
				l[0].lo = span.Hi
				break
			}
			l = l[1:]
		}
		if !good {
			merged = append(merged, origin{span.Lo, span.Hi, top.Point, top.spoilt})
		}
	}
	return append(merged, l...)
}

// flatten writes out the oldest n layers.
func (r *Resource) flatten(n int) {
	for _, l := range r.crowd.layers[:n] {
		r.origins = r.origins.under(&l, l.lo, l.hi)
	}
	r.crowd.layers = slices.Delete(r.crowd.layers, 0, n)
}

// replaceOrigins is origins.replace for a resource, which may have layers.
func (r *Resource) replaceOrigins(lo, hi int, with ...origin) {
	if r.crowd != nil {
		written := extent{lo: lo, hi: hi}
		r.crowd.layers = slices.DeleteFunc(r.crowd.layers, func(l layer) bool { return lo <= l.lo && l.hi <= hi })
		for i, l := range slices.Backward(r.crowd.layers) {
			if e := l.extent(); e.meets(&written) {
				r.flatten(i + 1)
				break
			}
		}
	}
	if len(r.origins)+len(with) > 0 {
		r.origins.replace(lo, hi, with...)
	}
}

// setOrigin makes an operation the origin of what t writes.
func (t *target) setOrigin(p Point, spoilt *failure) {
	r := t.res
	switch l := r.origins; {
	case t.set != nil:
		r.needCrowd()
		if r.crowd.layers = slices.DeleteFunc(r.crowd.layers, func(l layer) bool { return l.set == t.set }); len(r.crowd.layers) == maxLayers {
			r.flatten(1)
		}
		r.crowd.layers = append(r.crowd.layers, layer{origin{t.lo, t.hi, p, spoilt}, t.set})
	case len(l) == 1 && l[0].lo == t.lo && l[0].hi == t.hi && r.crowd == nil:
		l[0].Point, l[0].spoilt = p, spoilt // as a loop does again and again
	default:
		r.replaceOrigins(t.lo, t.hi, origin{t.lo, t.hi, p, spoilt})
	}
}

// suspects returns a copy of the origins of a range that are spoilt or may yet be, cut
// to that range. The caller holds Context.mu.
func (r *Resource) suspects(lo, hi int) origins {
	if len(r.origins) == 0 && r.crowd == nil {
		return nil
	}
	var found origins
	i, j := r.origins.find(lo, hi)
	for _, o := range r.origins[i:j] {
		if !o.good() {
			o.lo, o.hi = max(o.lo, lo), min(o.hi, hi)
			found = append(found, o)
		}
	}
	for _, l := range r.layers() {
		found = found.under(&l, lo, hi)
	}
	return found
}
