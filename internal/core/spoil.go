package core

import (
	"slices"
	"sort"
)

// A panic spoils what its launch writes, and what is computed from that. Readers
// are queued long before anyone knows of the panic, so two records are kept.
//
// A Resource lists its origins: the operation that computed each range of it.
// A Context lists the edges from such operations to those that read their results.
// A panic follows the edges, and marks the origins that it reaches. An operation
// counts as finished only after every panic that could reach it has done so, and
// from then on its edges and unmarked origins are not needed.

// Effect says how the bytes that an access finds bear on its operation's results.
type Effect uint8

const (
	// Replaces is a write of every byte. It is also the Effect of any plain read.
	Replaces Effect = iota
	// Overwrites reads nothing, but may leave bytes as they were. So it counts as a
	// read of spoilt ones until their panic has been reported.
	Overwrites
	// Updates may read what it writes.
	Updates
	// Orders neither reads nor writes, though it is ordered as if it did.
	Orders
)

type origin struct {
	lo, hi int
	point
	spoilt *failure
}

func (o origin) good() bool { return o.spoilt == nil && o.finished() }

// origins are sorted, and don't overlap.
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
		*l = prune(*l, origin.good)
	}
}

// prune drops what is stale, and leaves enough room to pay for the next time.
func prune[S ~[]E, E any](list S, stale func(E) bool) S {
	list = slices.DeleteFunc(list, stale)
	return slices.Grow(list, len(list))
}

// suspects returns a copy of the origins of t that are spoilt or may yet be, cut to
// its range. The caller holds Context.mu.
func (t target) suspects() origins {
	var found origins
	i, j := t.res.origins.find(t.lo, t.hi)
	for _, o := range t.res.origins[i:j] {
		if !o.good() {
			o.lo, o.hi = max(o.lo, t.lo), min(o.hi, t.hi)
			found = append(found, o)
		}
	}
	return found
}

// elementsOf appends the memory that the accesses stand for. A kernel also reaches
// the targets of a table. The caller holds Context.mu.
func elementsOf(list []target, accesses []Access, kernel bool) []target {
	for i := range accesses {
		a := &accesses[i]
		if r := a.Handle.res; r.more != nil || r.kind == Object || a.Lo >= a.Hi || a.Effect == Orders {
			list = a.target().elements(list, kernel)
			continue
		}
		// Plain memory is set field by field, since copies of a target slow a launch.
		list = append(list, target{})
		t := &list[len(list)-1]
		t.res, t.lo, t.hi, t.write, t.effect = a.Handle.res, a.Lo, a.Hi, a.Write, a.Effect
	}
	return list
}

func (t target) elements(list []target, kernel bool) []target {
	r := t.res
	switch {
	case t.lo >= t.hi || t.effect == Orders:
		return list
	case r.more != nil && r.more.proxy:
		_, memory := t.throughProxy()
		return memory.elements(list, kernel)
	case r.more != nil && kernel:
		for _, t := range r.more.targets {
			list = t.elements(list, kernel)
		}
	}
	if r.kind == Object && r.addr == 0 && !r.hasVariables {
		return list
	}
	return append(list, t)
}

// edge says that one operation reads a result of another. The reader may belong to
// another context.
type edge struct{ from, to point }

func (e edge) stale() bool { return e.from.finished() || e.to.finished() }

// addEdge keeps an operation's edges before those of its readers. The caller holds c.mu.
func (c *Context) addEdge(e edge) {
	n := len(c.edges)
	if n > 0 && c.edges[n-1] == e {
		return
	}
	if n == cap(c.edges) {
		const least = 256
		c.edges = slices.Grow(prune(c.edges, edge.stale), least)
	}
	c.edges = append(c.edges, e)
}

// catchUpEvery is how many operations a stream with edges may queue before it asks
// how far it has come. A loop that never waits would otherwise keep them all.
const catchUpEvery = 1024

// trace records what an operation does to the origins of the memory that it uses.
func (p *plan) trace(flow []target) {
	switch {
	case p.flags&opCopy != 0 && len(flow) == 2:
		src, dst := flow[0], flow[1]
		moved := src.suspects()
		for i := range moved {
			moved[i].lo += dst.lo - src.lo
			moved[i].hi += dst.lo - src.lo
		}
		dst.res.origins.replace(dst.lo, dst.hi, moved...)
	case p.flags&(opKernel|opDerives) != 0:
		p.derive(flow)
	default:
		for _, t := range flow {
			if t.write && t.effect == Replaces {
				t.res.origins.replace(t.lo, t.hi)
			}
		}
	}
}

// derive makes the operation the origin of all that it writes.
func (p *plan) derive(flow []target) {
	var spoilt *failure
	for i := 0; i < len(flow) && spoilt == nil; i++ {
		if t := &flow[i]; len(t.res.origins) > 0 && (!t.write || t.effect != Replaces) {
			spoilt = p.inherit(t)
		}
	}
	for i := range flow {
		t := &flow[i]
		if !t.write {
			continue
		}
		if l := t.res.origins; len(l) == 1 && l[0].lo == t.lo && l[0].hi == t.hi {
			l[0].point, l[0].spoilt = p.point, spoilt // as a loop does again and again
		} else {
			t.res.origins.replace(t.lo, t.hi, origin{t.lo, t.hi, p.point, spoilt})
		}
	}
}

// inherit returns the panic that has spoilt t, or else adds edges from what may.
func (p *plan) inherit(t *target) *failure {
	q, r := p.q, t.res
	i, j := r.origins.find(t.lo, t.hi)
	good := 0
	for ; i < j; i++ {
		switch o := &r.origins[i]; {
		case o.spoilt != nil:
			if !t.write || t.effect != Overwrites || !o.spoilt.told.Load() {
				return o.spoilt
			}
		case o.finished():
			good++
		default:
			q.ctx.addEdge(edge{o.point, p.point})
			if o.q != q {
				p.readsFrom(o.point)
			}
			if p.seq >= max(q.caughtUp, q.done.Load())+catchUpEvery {
				q.caughtUp, p.crowded = p.seq, true
			}
		}
	}
	if good > 1 {
		r.origins = slices.DeleteFunc(r.origins, origin.good)
	}
	return nil
}

// readsFrom notes an edge to p from another stream. The caller holds Context.mu.
func (p point) readsFrom(source point) {
	q := p.q
	if q.lastImport.Load() <= q.done.Load() {
		q.sources = slices.Delete(q.sources, 0, len(q.sources))
	}
	q.sources = addPoint(slices.DeleteFunc(q.sources, point.finished), source)
	q.lastImport.Store(p.seq)
}

// harvestUpstream reads the panics of q, and first those of the streams whose
// results it reads, directly or not. Nothing else may be waiting for them.
func (q *queue) harvestUpstream() {
	if q.lastImport.Load() > q.done.Load() && !q.ctx.limits.Host {
		found, seen := []*queue{q}, map[*queue]bool{q: true}
		for i := 0; i < len(found); i++ {
			reader := found[i]
			reader.ctx.mu.Lock()
			for _, source := range reader.sources {
				if !seen[source.q] && !source.finished() {
					found, seen[source.q] = append(found, source.q), true
				}
			}
			reader.ctx.mu.Unlock()
		}
		for _, source := range slices.Backward(found[1:]) {
			source.harvest()
		}
	}
	q.harvest()
}

// spoil marks the results of the operations from since to seq, and all that has been
// computed from them. It walks all that is live, which only a panic pays for.
func (q *queue) spoil(f *failure, since, seq uint64) {
	c := q.ctx
	readers := map[point]bool{}
	reached := func(p point) bool { return p.q == q && since <= p.seq && p.seq <= seq || readers[p] }
	mark := func(l origins) {
		for i := range l {
			if l[i].spoilt == nil && reached(l[i].point) {
				l[i].spoilt = f
			}
		}
	}
	var abroad []point
	c.mu.Lock()
	c.edges = slices.DeleteFunc(c.edges, func(e edge) bool {
		if !reached(e.from) {
			return false
		}
		if !readers[e.to] && e.to.q.ctx != c {
			abroad = append(abroad, e.to)
		}
		readers[e.to] = true
		return true
	})
	for r := c.live; r != nil; r = r.next {
		mark(r.origins)
	}
	for w := range c.watches {
		mark(w.suspects)
	}
	c.mu.Unlock()
	for _, p := range abroad {
		p.q.spoil(f, p.seq, p.seq)
	}
}

// Spoil marks what the accesses write, with an error that the caller will return.
// Something holds them and the stream.
func (s *Stream) Spoil(accesses []Access, err error) error {
	f := &failure{err: err}
	f.told.Store(true)
	_, err = s.submit(opKernel|opHeld, accesses, func(seq uint64) error {
		s.q.spoil(f, seq, seq)
		return nil
	})
	return err
}

// Inherit counts as a copy of src, which is another context's, to dst. The caller
// holds both and s, which it has ordered after the writers of src.
func (s *Stream) Inherit(dst, src View) error {
	return s.deriveAbroad(opHeld, dst.Access(true), src, func() error { return nil })
}

// deriveAbroad queues a write of dst from src, which is another context's.
func (s *Stream) deriveAbroad(flags opFlags, dst Access, src View, queue func() error) error {
	_, err := s.submit(flags|opDerives, []Access{dst}, func(seq uint64) error {
		reader, from, to := point{s.q, seq}, src.h.res.ctx, s.q.ctx
		from.mu.Lock()
		suspects := src.target().suspects()
		for _, o := range suspects {
			from.addEdge(edge{o.point, reader})
		}
		from.mu.Unlock()
		to.mu.Lock()
		for _, o := range suspects {
			reader.readsFrom(o.point)
		}
		to.mu.Unlock()
		if f := suspects.failure(); f != nil {
			s.q.spoil(f, seq, seq)
		}
		return queue()
	})
	return err
}

func (l origins) failure() *failure {
	for _, o := range l {
		if o.spoilt != nil {
			return o.spoilt
		}
	}
	return nil
}
