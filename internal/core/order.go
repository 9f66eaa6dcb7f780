package core

import (
	"math"
	"runtime"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
)

// Access is an operation's use of the bytes from Lo to Hi of a resource.
type Access struct {
	Handle *Handle
	Lo, Hi int
	Write  bool
	Effect Effect
	// Name, if set, is the argument that an error should name.
	Name string
}

// Use is the access of an operation that needs an object to stay alive.
func (h *Handle) Use() Access { return Access{Handle: h, Hi: math.MaxInt} }

// Within returns a view of memory that belongs to an object, such as a module's
// variable. Work that uses the object may write it.
func (h *Handle) Within(addr uint64, bytes, n int) View {
	h.res.ctx.mu.Lock()
	defer h.res.ctx.mu.Unlock()
	h.res.hasVariables = true
	return View{h: h, off: int(addr), bytes: bytes, packed: n}
}

// target is an Access that doesn't keep the user's handle from being collected.
type target struct {
	res    *Resource
	lo, hi int
	write  bool
	effect Effect
}

func (a *Access) target() target { return target{a.Handle.res, a.Lo, a.Hi, a.Write, a.Effect} }

// target is a read of the view, which must have a handle.
func (v View) target() target { return target{res: v.h.res, lo: v.off, hi: v.off + v.bytes} }

// point is an operation on a stream.
type point struct {
	q   *queue
	seq uint64
}

func (p point) finished() bool { return p.seq <= p.q.done.Load() }

// addPoint adds p to a list that has one point, the latest, for each stream.
func addPoint(list []point, p point) []point {
	for i := range list {
		if list[i].q == p.q {
			list[i].seq = max(list[i].seq, p.seq)
			return list
		}
	}
	return append(list, p)
}

// use is what a resource remembers of an access, until the operation is known
// to have finished or a later write covers it.
type use struct {
	point
	lo, hi int
	write  bool
	kernel bool
}

// opFlags describe an operation.
type opFlags uint8

const (
	// opKernel runs a user's code, which may panic and may follow pointers.
	opKernel opFlags = 1 << iota
	// opHeld has its stream and resources held, so it goes on if they are closed.
	opHeld
	// opSupply allocates or writes memory.
	opSupply
	// opHostCopy is parted from the next by a mark, so that the host can wait for it alone.
	opHostCopy
	// opCopy has two accesses, and copies the first to the second.
	opCopy
	// opDerives makes all that it writes from all that it reads, as an opKernel does.
	opDerives
	// opReplay is an opHeld that is new work, and so may not use what has failed.
	opReplay
)

// plan is what an operation must do before it is queued.
type plan struct {
	point
	flags opFlags
	after []point // operations on other streams
	// markFirst asks for a mark ahead of the operation.
	markFirst bool
	// crowded says that there are many uses or edges, most of which may have finished.
	crowded bool
}

const (
	// maxGuesses is how many marks a resource gets on the chance that another
	// stream will want them. A loop on one stream soon stops paying for them.
	maxGuesses  = 2
	crowdedUses = 64
)

// Submit queues an operation that makes the given accesses.
func (s *Stream) Submit(accesses []Access, queue func() error) error {
	_, err := s.submit(0, accesses, func(uint64) error { return queue() })
	return err
}

// submit orders an operation after those that conflict with it, and calls queue
// with its sequence number and the stream locked.
func (s *Stream) submit(flags opFlags, accesses []Access, queue func(seq uint64) error) (uint64, error) {
	return s.submitFlow(flags, accesses, nil, queue)
}

// submitFlow is submit with the flow of an opReplay, which its accesses don't show.
func (s *Stream) submitFlow(flags opFlags, accesses []Access, flow []target, queue func(seq uint64) error) (uint64, error) {
	q := s.q
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.capture != nil {
		return capturedSeq, q.capture.lend(accesses, func() error { return queue(capturedSeq) })
	}
	p := plan{point: point{q: q}, flags: flags, after: q.after[:0]}
	err := p.reserve(accesses, flow)
	runtime.KeepAlive(s)
	if err != nil {
		return 0, err
	}
	// Other streams are likely to want what has been allocated, copied or filled,
	// and shouldn't have to wait for the kernel that follows it.
	due := q.lastHostCopy
	if p.flags&opKernel != 0 {
		due = q.lastSupply
	} else if p.flags&opSupply != 0 {
		q.lastSupply = p.seq
	}
	if p.flags&opHostCopy != 0 {
		q.lastHostCopy = p.seq
	}
	p.markFirst = p.markFirst || due > q.done.Load() && due > q.marked.Load()
	if p.markFirst || len(p.after) > 0 {
		err = p.prepare()
		clear(p.after)
		q.after = p.after
	}
	if err == nil {
		err = queue(p.seq)
	}
	// The number is used up even on failure, since resources now refer to it.
	q.queued.Store(p.seq)
	if err == nil && p.crowded {
		err = q.catchUp()
	}
	return p.seq, err
}

// reserve numbers the operation and tells its resources. All of that happens
// under one lock, so operations that conflict agree on which came first, and
// none can wait for another in a circle.
func (p *plan) reserve(accesses []Access, flow []target) error {
	c := p.q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.flags&opHeld == 0 {
		if err := p.q.res.usableIn(c); err != nil {
			return err
		}
		for i := range accesses {
			if err := accesses[i].Handle.res.usableIn(c); err != nil {
				return argumentError(accesses[i].Name, err)
			}
		}
	} else if p.flags&opReplay != 0 {
		for i := range accesses {
			if err := accesses[i].Handle.res.failed(); err != nil {
				return err
			}
		}
	}
	p.q.reserved++
	p.seq = p.q.reserved
	for i := range accesses {
		p.add(accesses[i].target())
	}
	if p.flags&opReplay == 0 {
		var room [8]target
		flow = elementsOf(room[:0], accesses, p.flags&opKernel != 0)
	}
	p.trace(flow)
	return nil
}

func (p *plan) add(t target) {
	r := t.res
	if t.lo >= t.hi {
		return
	}
	if r.more != nil && r.more.proxy {
		object, memory := t.throughProxy()
		p.record(object)
		p.add(memory)
		return
	}
	if r.kind == Object && r.addr == 0 && t.lo > 0 {
		// Users of an object don't wait for each other, so they count as readers.
		// To be ordered against them, a view within it counts as a writer.
		t.write = true
	}
	if t.write {
		r.writes++
		p.flags |= opSupply
	}
	if r.kind == HostMemory && p.flags&opKernel == 0 {
		p.flags |= opHostCopy | opSupply
	}
	p.record(t)
	if r.more != nil && p.flags&opKernel != 0 {
		for _, t := range r.more.targets {
			p.add(t)
		}
	}
}

// record finds what an access conflicts with, and adds it to the resource's uses.
func (p *plan) record(t target) {
	r, c := t.res, p.q.ctx
	if len(r.uses) == 1 {
		// A loop on one stream makes the same access again and again.
		if u := &r.uses[0]; u.q == p.q && u.lo == t.lo && u.hi == t.hi && u.write == t.write {
			u.seq, u.kernel = p.seq, p.flags&opKernel != 0
			return
		}
	}
	ordered := !c.cfg.Unordered || r.ordered
	fresh := use{point: p.point, lo: t.lo, hi: t.hi, write: t.write, kernel: p.flags&opKernel != 0}
	var tails []use
	n := 0
	for _, u := range r.uses {
		if u.finished() {
			continue
		}
		overlaps := u.lo < t.hi && t.lo < u.hi
		behind := u.q == p.q // nothing need be done to come after u
		if overlaps && !behind && ordered && (u.write || t.write) {
			p.after = addPoint(p.after, u.point)
			r.guesses = 0
			behind = true
		}
		switch {
		case overlaps && behind && t.write:
			// What comes after this write comes after u, so only the rest of u matters.
			if u.hi > t.hi && u.lo < t.lo {
				tail := u
				tail.lo = t.hi
				tails = append(tails, tail)
			}
			if u.lo < t.lo {
				u.hi = t.lo
			} else if u.lo = t.hi; u.lo >= u.hi {
				continue
			}
		case u.q == p.q && fresh.absorbs(&u):
			fresh.lo, fresh.hi = min(fresh.lo, u.lo), max(fresh.hi, u.hi)
			continue
		}
		if u.write && u.q == p.q && ordered {
			p.guess(r, &u)
		}
		r.uses[n] = u
		n++
	}
	r.uses = append(append(r.uses[:n], tails...), fresh)
	if n >= crowdedUses && n%crowdedUses == 0 {
		p.crowded = true
	}
}

// absorbs reports whether one use can stand for both. A kernel's write stays
// apart, so that a stream that wants only its range waits for no later kernel.
func (u *use) absorbs(old *use) bool {
	if u.write != old.write || old.hi < u.lo || u.hi < old.lo {
		return false
	}
	return !u.write || !u.kernel && !old.kernel
}

// guess marks the stream now if this operation leaves an earlier write in place.
// A stream that came for that write later would otherwise have to wait for this
// operation too, and two readers of one slice could never overlap.
func (p *plan) guess(r *Resource, write *use) {
	q := p.q
	if r.guesses < maxGuesses && write.seq < p.seq && write.seq > q.marked.Load() &&
		p.flags&opKernel != 0 && len(q.ctx.queues) > 1 {
		r.guesses++
		p.markFirst = true
	}
}

func (p *plan) prepare() error {
	var err error
	if p.markFirst {
		err = p.q.markAt(p.seq - 1)
	}
	for _, other := range p.after {
		if failed := p.q.follow(other); failed != nil {
			// Later operations count on this order, so the host supplies it.
			other.q.drain()
			err = join(err, failed)
		}
	}
	return err
}

// Lend orders s for the accesses, and calls f with the context current. What f
// queues on s by other means counts as one operation that makes them. No lock is
// held meanwhile, so f may use s.
//
// On the CPU device f does the work itself, so Lend first waits for the stream.
func (s *Stream) Lend(accesses []Access, f func() error) error { return s.lend(accesses, false, f) }

// lend skips that wait if f only queues work.
func (s *Stream) lend(accesses []Access, queues bool, f func() error) (err error) {
	if s.Captured() {
		return s.lendCaptured(accesses, queues, f)
	}
	if err := s.handle.Hold(); err != nil {
		return err
	}
	defer s.handle.Release()
	for _, a := range accesses {
		if err := a.Handle.Hold(); err != nil {
			return argumentError(a.Name, err)
		}
		defer a.Handle.Release()
	}
	nothing := func(uint64) error { return nil }
	seq, err := s.submit(opKernel, accesses, nothing)
	if err == nil && s.q.ctx.limits.Host && !queues {
		err = s.q.await(seq)
	}
	if err != nil {
		return err
	}
	defer func() {
		// What f has spoilt meanwhile stays so.
		accesses := slices.Clone(accesses)
		for i := range accesses {
			accesses[i].Effect = max(accesses[i].Effect, Updates)
		}
		_, after := s.submit(opKernel|opHeld, accesses, nothing)
		err = join(err, after)
	}()
	return s.q.ctx.dev.Do(f)
}

func allFinished(points []point) bool {
	return !slices.ContainsFunc(points, func(p point) bool {
		if !p.finished() {
			_, err := p.q.poll(backend.Spin{})
			p.q.ctx.late(err)
		}
		return !p.finished()
	})
}
