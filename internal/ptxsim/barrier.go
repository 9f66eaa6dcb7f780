package ptxsim

import "math/bits"

// A block has so many barriers for instructions to name, and then one for each group of four warps.
const namedBarriers, groupThreads = 16, 4 * warpSize

// A barrier is one of those.
type barrier struct {
	// lanes has the threads of each warp that wait, and arrived counts them.
	lanes   [maxBlockThreads / warpSize]uint32
	arrived int
	// expected is the number of threads that it is for, or zero for the whole block.
	expected int
}

// A reduction is what a bar.red does with its threads' predicates.
type reduction struct {
	name string
	d    slot
}

func (s *statement) barrier() {
	s.take("aligned")
	switch s.take("warp", "cluster", "cta") {
	case "warp":
		s.need("sync")
		s.meet("bar.warp", s.src(0, b32), nil, func(*thread, []value, uint32) {})
		return
	case "cluster":
		s.clusterBarrier()
		return
	}
	var red *reduction
	var vote, count slot
	first, last := 0, len(s.operands)-1
	if s.need("sync", "red") == "red" {
		red, vote = &reduction{s.need("popc", "and", "or"), s.dst(s.dataType())}, s.src(max(last, 2), pred)
		first, last = 1, last-1
	}
	id := s.src(first, b32)
	if last > first {
		count = s.src(first+1, b32)
	}
	s.control(func(t *thread, r []value) {
		t.reduction, t.posted[0] = red, r[vote]
		if r[id].bits >= namedBarriers {
			t.trap(Illegal, "there is no barrier %d", r[id].bits)
		}
		t.block.arrive(t, t.defined(r[id], "the barrier"), int(t.defined(r[count], "the count")))
	})
}

func (b *block) arrive(t *thread, id uint64, expected int) {
	if expected%warpSize != 0 {
		t.trap(Illegal, "there is no barrier %d for %d threads", id, expected)
	}
	bar := &b.barriers[id]
	if bar.arrived > 0 && bar.expected != expected {
		t.trap(Illegal, "barrier %d is in use for %d threads, not %d", id, bar.expected, expected)
	}
	t.state, bar.expected = inBarrier, expected
	bar.arrived++
	bar.lanes[t.index/warpSize] |= 1 << t.lane()
	b.waiting++
	b.tryRelease(bar)
}

func (b *block) leave() {
	b.live--
	for i := 0; b.waiting > 0 && i < len(b.barriers); i++ {
		b.tryRelease(&b.barriers[i])
	}
}

// tryRelease opens a barrier if no thread is missing. A warp counts for 32
// threads when all its live lanes have come.
func (b *block) tryRelease(bar *barrier) {
	if bar.arrived == 0 || bar.expected == 0 && bar.arrived < b.live {
		return
	}
	var complete uint32
	for i, w := range b.warps {
		complete |= uint32(bit(w.live != 0 && bar.lanes[i] == w.live)) << i
	}
	if bits.OnesCount32(complete)*warpSize < bar.expected {
		return
	}
	released := b.grid.scratch[:0]
	var yes, undefined uint64
	for i := range b.warps {
		if w := &b.warps[i]; complete>>i&1 != 0 {
			bar.lanes[i] = 0
			for t := range w.lanes(w.live) {
				yes, undefined = yes+t.posted[0].bits, undefined|t.posted[0].undefined
				released = append(released, t)
			}
		}
	}
	bar.arrived -= len(released)
	b.waiting -= len(released)
	for _, t := range released {
		if t.state = yielded; t.reduction != nil {
			t.frame.slots[t.reduction.d] = t.reduction.result(yes, uint64(len(released)), undefined)
		}
	}
}

func (r *reduction) result(yes, threads, undefined uint64) value {
	switch r.name {
	case "and":
		return tainted(bit(yes == threads), undefined, 1)
	case "or":
		return tainted(bit(yes > 0), undefined, 1)
	}
	return tainted(yes, undefined, b32.mask())
}

func (s *statement) clusterBarrier() {
	s.take("release", "acquire", "relaxed")
	if s.need("arrive", "wait") == "wait" {
		s.control(func(t *thread, _ []value) {
			if t.phase > t.block.cluster.phase {
				t.state = inCluster
			}
		})
		return
	}
	s.effect(func(t *thread, _ []value) {
		c := t.block.cluster
		if t.phase > c.phase {
			t.trap(Illegal, "the thread has already arrived")
		}
		t.phase = c.phase + 1
		c.arrived++
		c.tryRelease()
	})
}

func (c *cluster) leave(t *thread) {
	if c.live--; t.phase > c.phase {
		c.arrived--
	}
	c.tryRelease()
}

func (c *cluster) tryRelease() {
	if c.arrived == 0 || c.arrived < c.live {
		return
	}
	c.arrived = 0
	c.phase++
	for _, b := range c.blocks {
		for i := range b.threads {
			if t := &b.threads[i]; t.state == inCluster {
				t.state = yielded
			}
		}
	}
}
