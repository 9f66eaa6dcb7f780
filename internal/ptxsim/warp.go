package ptxsim

import (
	"iter"
	"math/bits"
)

const (
	warpSize = 32
	allLanes = 1<<warpSize - 1
)

// A warp is up to 32 threads. Its masks have a bit for each.
type warp struct {
	threads       []thread
	live, waiting uint32
}

func (w *warp) lanes(mask uint32) iter.Seq[*thread] {
	return func(yield func(*thread) bool) {
		for m := mask; m != 0 && yield(&w.threads[bits.TrailingZeros32(m)]); m &= m - 1 {
			continue
		}
	}
}

// A meeting is a warp operation. Each lane posts its operands and waits. When all
// have, each works out its own result.
type meeting struct {
	// kind must be the same for lanes to meet. They may be at different instructions.
	kind   string
	finish func(t *thread, r []value, lanes uint32)
}

// meet adds a warp operation among the lanes of a mask.
func (s *statement) meet(kind string, mask slot, posts []slot, finish func(t *thread, r []value, lanes uint32)) {
	m := &meeting{kind, finish}
	s.control(func(t *thread, r []value) {
		t.meeting, t.mask = m, uint32(t.defined(r[mask], "the mask"))
		if t.mask>>t.lane()&1 == 0 {
			t.trap(Illegal, "lane %d is not in the mask %#x", t.lane(), t.mask)
		}
		for i, x := range posts {
			t.posted[i] = r[x]
		}
		t.state = inWarp
		t.warp.waiting |= 1 << t.lane()
		t.warp.tryMeeting(t)
	})
}

// tryMeeting completes the operation that t waits in, if no lane is missing.
func (w *warp) tryMeeting(t *thread) {
	lanes := t.mask & w.live
	if lanes&^w.waiting != 0 {
		return
	}
	for u := range w.lanes(lanes) {
		if u.mask != t.mask || u.meeting != t.meeting && u.meeting.kind != t.meeting.kind {
			return
		}
	}
	w.waiting &^= lanes
	for u := range w.lanes(lanes) {
		u.meeting.finish(u, u.frame.slots, lanes)
		u.state = ready
	}
}

func (w *warp) leave(t *thread) {
	w.live &^= 1 << t.lane()
	for u := range w.lanes(w.waiting) {
		if u.state == inWarp {
			w.tryMeeting(u)
		}
	}
}

// activemask waits until no lane of the warp can run. Those that have then come
// to the same instruction are the active ones.
func (s *statement) activemask() {
	d := s.dst(s.dataType())
	m := &meeting{finish: func(_ *thread, r []value, lanes uint32) { r[d] = value{bits: uint64(lanes)} }}
	s.control(func(t *thread, _ []value) { t.meeting, t.state = m, inActiveMask })
}

// converge completes one activemask, and reports whether there was one.
func (w *warp) converge() bool {
	var m *meeting
	var lanes uint32
	for t := range w.lanes(w.live) {
		if t.state == inActiveMask && (m == nil || m == t.meeting) {
			m, lanes = t.meeting, lanes|1<<t.lane()
		}
	}
	for t := range w.lanes(lanes) {
		m.finish(t, t.frame.slots, lanes)
		t.state = ready
	}
	return m != nil
}

func (s *statement) shuffle() {
	s.need("sync")
	mode, typ := s.need("up", "down", "bfly", "idx"), s.dataType()
	d, p := s.dstPair(typ)
	b, c := s.src(2, b32), s.src(3, b32)
	s.meet("shfl."+mode, s.src(4, b32), []slot{s.src(1, typ)}, func(t *thread, r []value, lanes uint32) {
		from, inRange := shuffleSource(mode, t.lane(), int(r[b].bits&31), int(r[c].bits))
		undefined := r[b].undefined | r[c].undefined
		if r[d] = undefinedValue(typ.mask()); lanes>>from&1 != 0 && undefined == 0 {
			r[d] = t.warp.threads[from].posted[0]
		}
		r[p] = tainted(bit(inRange), undefined, 1)
	})
}

func shuffleSource(mode string, lane, b, c int) (from int, inRange bool) {
	segment := c >> 8 & 31
	bound := lane&segment | c&31&^segment
	switch mode {
	case "up":
		from = lane - b
	case "down":
		from = lane + b
	case "bfly":
		from = lane ^ b
	default:
		from = lane&segment | b&^segment
	}
	if mode == "up" && from < bound || mode != "up" && from > bound {
		return lane, false
	}
	return from, true
}

func (s *statement) vote() {
	s.need("sync")
	mode, typ := s.need("all", "any", "uni", "ballot"), s.dataType()
	d := s.dst(typ)
	s.meet("vote."+mode, s.src(2, b32), []slot{s.src(1, pred)}, func(t *thread, r []value, lanes uint32) {
		var yes value
		for u := range t.warp.lanes(lanes) {
			yes.bits |= u.posted[0].bits << u.lane()
			yes.undefined |= u.posted[0].undefined << u.lane()
		}
		all, none := yes.bits == uint64(lanes), yes.bits == 0
		switch mode {
		case "all":
			yes = tainted(bit(all), yes.undefined, 1)
		case "any":
			yes = tainted(bit(!none), yes.undefined, 1)
		case "uni":
			yes = tainted(bit(all || none), yes.undefined, 1)
		}
		r[d] = yes
	})
}

func (s *statement) match() {
	s.need("sync")
	mode, typ := s.need("any", "all"), s.dataType()
	d, p := s.dstPair(b32)
	s.meet("match."+mode, s.src(2, b32), []slot{s.src(1, typ)}, func(t *thread, r []value, lanes uint32) {
		var same, undefined uint64
		for u := range t.warp.lanes(lanes) {
			same |= bit(u.posted[0].bits == t.posted[0].bits) << u.lane()
			undefined |= u.posted[0].undefined
		}
		if mode == "all" && same != uint64(lanes) {
			same = 0
		}
		r[d], r[p] = tainted(same, undefined, allLanes), tainted(bit(same != 0), undefined, 1)
	})
}

func (s *statement) redux() {
	s.need("sync")
	name, typ := s.need("add", "min", "max", "and", "or", "xor"), s.dataType()
	if typ.kind == float {
		s.unsupported("its type")
	}
	d, f := s.dst(typ), combiner(name, typ)
	s.meet("redux."+name, s.src(2, b32), []slot{s.src(1, typ)}, func(t *thread, r []value, lanes uint32) {
		total := t.posted[0]
		for u := range t.warp.lanes(lanes &^ (1 << t.lane())) {
			total = tainted(f(total.bits, u.posted[0].bits, 0), total.undefined|u.posted[0].undefined, typ.mask())
		}
		r[d] = total
	})
}
