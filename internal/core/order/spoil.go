package order

import "slices"

// A panic spoils what its launch writes, and what is computed from that. Readers
// are queued long before anyone knows of the panic, so two records are kept.
//
// A Resource lists its origins: the operation that computed each range of it.
// A Context lists the edges from such operations to those that read their results.
// A panic follows the edges, and marks the origins that it reaches. An operation
// counts as finished only after every panic that could reach it has done so, and
// from then on its edges and unmarked origins are not needed.

// edge says that one operation reads a result of another. The reader may belong to
// another context.
type edge struct{ from, to Point }

func (e edge) stale() bool { return e.from.Finished() || e.to.Finished() }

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

// trace records what an operation other than a kernel does to the origins of the memory that it uses.
func (p *plan) trace(flow []target) {
	switch {
	case p.flags&Copies != 0 && len(flow)%2 == 0:
		for ; len(flow) > 0; flow = flow[2:] {
			src, dst := &flow[0], &flow[1]
			moved := src.res.suspects(src.lo, src.hi)
			for i := range moved {
				moved[i].lo += dst.lo - src.lo
				moved[i].hi += dst.lo - src.lo
			}
			dst.res.replaceOrigins(dst.lo, dst.hi, moved...)
		}
	case p.flags&Derives != 0:
		p.derive(flow)
	default:
		for i := range flow {
			if t := &flow[i]; t.write && t.effect == Replaces {
				t.res.replaceOrigins(t.lo, t.hi)
			}
		}
	}
}

// derive makes the operation the origin of all that it writes.
func (p *plan) derive(flow []target) {
	var spoilt *failure
	for i := 0; i < len(flow) && spoilt == nil; i++ {
		if t := &flow[i]; (len(t.res.origins) > 0 || t.res.crowd != nil) && (!t.write || t.effect != Replaces) {
			spoilt = p.inherit(t)
		}
	}
	for i := range flow {
		if t := &flow[i]; t.write {
			t.setOrigin(p.Point, spoilt)
		}
	}
}

// inherit returns the panic that has spoilt t, or else adds edges from what may.
func (p *plan) inherit(t *target) *failure {
	r, layers := t.res, t.res.layers()
	if l := r.origins; len(l) == 1 && len(layers) == 0 && t.set == nil { // as most have
		if o := &l[0]; o.lo < t.hi && t.lo < o.hi && !o.good() && p.reads(t, o) {
			return o.spoilt
		}
		return nil
	}
	for i := range layers {
		l := &layers[i]
		if e := l.extent(); !l.good() && t.meetsOutside(&e, layers[i+1:]) && p.reads(t, &l.origin) {
			return l.spoilt
		}
	}
	good, sparse := 0, t.set != nil || len(layers) > 0
	for i, j := r.origins.find(t.lo, t.hi); i < j; i++ {
		switch o := &r.origins[i]; {
		case o.good():
			good++
		case sparse && !t.meetsOutside(&extent{lo: o.lo, hi: o.hi}, layers):
		case p.reads(t, o):
			return o.spoilt
		}
	}
	if good > 1 {
		r.origins = slices.DeleteFunc(r.origins, isGood)
	}
	return nil
}

// reads reports whether an origin of t spoils the operation, and adds an edge if it may yet.
func (p *plan) reads(t *target, o *origin) (spoils bool) {
	if o.spoilt != nil {
		return !t.write || t.effect != Overwrites || !o.spoilt.told.Load()
	}
	q := p.q
	if q.ctx.addEdge(edge{o.Point, p.Point}); o.q != q {
		p.readsFrom(o.Point)
	}
	if p.seq >= max(q.caughtUp, q.done.Load())+catchUpEvery {
		q.caughtUp, p.crowded = p.seq, true
	}
	return false
}

// readsFrom notes an edge to p from another stream. The caller holds Context.mu.
func (p Point) readsFrom(source Point) {
	q := p.q
	if q.sources == nil {
		q.sources = map[*queue]uint64{}
	} else if q.lastImport.Load() <= q.done.Load() {
		clear(q.sources)
	}
	q.sources[source.q] = max(q.sources[source.q], source.seq)
	q.lastImport.Store(p.seq)
}

// collectUpstream reads the panics of q, and first those of the streams whose
// results it reads, directly or not. Nothing else may be waiting for them.
func (q *queue) collectUpstream() {
	if q.lastImport.Load() > q.done.Load() {
		found, seen := []*queue{q}, map[*queue]bool{q: true}
		for i := 0; i < len(found); i++ {
			reader := found[i]
			reader.ctx.mu.Lock()
			for source, seq := range reader.sources {
				if seq <= source.done.Load() {
					delete(reader.sources, source)
				} else if !seen[source] {
					found, seen[source] = append(found, source), true
				}
			}
			reader.ctx.mu.Unlock()
		}
		for _, source := range slices.Backward(found[1:]) {
			source.launcher.Collect()
		}
	}
	q.launcher.Collect()
}

// spoil marks the results of the operations from since to seq, and all that has been
// computed from them. It walks all that is live, which only a panic pays for.
func (q *queue) spoil(f *failure, since, seq uint64) {
	c := q.ctx
	readers := map[Point]bool{}
	reached := func(p Point) bool { return p.q == q && since <= p.seq && p.seq <= seq || readers[p] }
	mark := func(o *origin) {
		if o.spoilt == nil && reached(o.Point) {
			o.spoilt = f
		}
	}
	var abroad []Point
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
		for i := range r.origins {
			mark(&r.origins[i])
		}
		for i := range r.layers() {
			mark(&r.layers()[i].origin)
		}
	}
	for w := range c.watches {
		for i := range w.suspects {
			mark(&w.suspects[i])
		}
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
	_, err = s.SubmitAs(Kernel|Held, accesses, func(seq uint64) error {
		s.q.spoil(f, seq, seq)
		return nil
	})
	return err
}

// deriveAbroad queues a write of dst from src, which is another context's.
func (s *Stream) deriveAbroad(flags Flags, dst, src Access, queue func() error) error {
	_, err := s.SubmitAs(flags|Derives, []Access{dst}, func(seq uint64) error {
		reader, from, to := Point{s.q, seq}, src.Handle.Context(), s.q.ctx
		from.mu.Lock()
		suspects := src.Handle.res.suspects(src.Lo, src.Hi)
		for _, o := range suspects {
			from.addEdge(edge{o.Point, reader})
		}
		from.mu.Unlock()
		to.mu.Lock()
		for _, o := range suspects {
			reader.readsFrom(o.Point)
		}
		to.mu.Unlock()
		if f := suspects.failure(); f != nil {
			s.q.spoil(f, seq, seq)
		}
		return queue()
	})
	return err
}
