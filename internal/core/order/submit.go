package order

import (
	"runtime"

	"github.com/weft-gpu/weft/internal/backend"
)

// Flags describe an operation.
type Flags uint8

const (
	// Kernel runs a user's code, which may follow pointers, and derives as below.
	Kernel Flags = 1 << iota
	// Derives makes all that it writes from all that it reads.
	Derives
	// Copies has pairs of accesses, and copies the first of each to the second.
	Copies
	// Supplies allocates memory. Any operation that writes memory gets it too.
	Supplies
	// Held says that the caller holds the stream and the resources, so the operation
	// goes on if they are closed.
	Held
	// hostCopy is parted from the next by a mark, so that the host can wait for it alone.
	hostCopy
)

// plan is what an operation must do before it is queued.
type plan struct {
	Point
	flags Flags
	after []Point // operations on other streams
	// markFirst asks for a mark ahead of the operation.
	markFirst bool
	// crowded says that there are many uses or edges, most of which may have finished.
	crowded bool
}

// Submit queues an operation that makes the given accesses.
func (s *Stream) Submit(accesses []Access, queue func() error) error {
	_, err := s.SubmitAs(0, accesses, func(uint64) error { return queue() })
	return err
}

// Note enters accesses that no work of its own makes, so that it only orders the stream.
func (s *Stream) Note(flags Flags, accesses ...Access) (Point, error) {
	return s.SubmitAs(flags, accesses, func(uint64) error { return nil })
}

// SubmitAs orders an operation after those that conflict with it, and calls queue with
// its sequence number and the stream locked. It returns the zero Point if it refuses the
// accesses. On a recording stream, the device captures what queue gives it.
func (s *Stream) SubmitAs(flags Flags, accesses []Access, queue func(seq uint64) error) (Point, error) {
	q := s.q
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.recorder != nil {
		return Point{q, recordedSeq}, s.capture(accesses, func() error { return queue(recordedSeq) })
	}
	p := plan{Point: Point{q: q}, flags: flags, after: q.after[:0]}
	err := p.reserve(accesses)
	runtime.KeepAlive(s)
	if err != nil {
		return Point{}, err
	}
	if q.ctx.mirrors.count.Load() > 0 {
		return p.Point, p.carryOutMirrored(p.usesOf(accesses), queue)
	}
	return p.Point, p.carryOut(queue)
}

// Submission is SubmitAs for a kernel, in parts, so that its caller can fill in the stream's
// LaunchRoom before it knows the accesses, and call the device itself.
type Submission struct {
	plan
	stream *Stream // which must not be collected meanwhile
}

// Lock locks a stream that runs its work, unless only SubmitAs will do. Unlock follows, or Start.
func (op *Submission) Lock(s *Stream) bool {
	q := s.q
	if q.ctx.mirrors.count.Load() > 0 {
		return false
	}
	q.mu.Lock()
	op.stream, op.q, op.flags, op.after = s, q, Kernel, q.after[:0]
	return true
}

// Unlock gives the operation up.
func (op *Submission) Unlock() { op.q.mu.Unlock() }

// Start orders the operation, and returns its number. Finish follows, whatever the error.
func (op *Submission) Start(accesses []Access) (seq uint64, err error) {
	if err = op.reserve(accesses); err == nil {
		err = op.prepare()
	}
	return op.seq, err
}

// Finish takes the error of Start, or else that of the device.
func (op *Submission) Finish(err error) error {
	if op.seq != 0 {
		err = op.conclude(err)
	}
	op.q.mu.Unlock()
	runtime.KeepAlive(op.stream)
	return err
}

// reserve numbers the operation and tells its resources, all under one lock.
func (p *plan) reserve(accesses []Access) error {
	c := p.q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.flags&Held == 0 {
		if c.state != open || p.q.res.closed {
			return p.q.res.usableIn(c)
		}
		if len(p.q.refusals) > 0 {
			return p.q.refusals[0]
		}
		for i := range accesses {
			// Most memory needs no call to say that it is usable.
			if r := accesses[i].Handle.res; r.ctx != c || r.closed || r.more != nil {
				if err := r.usableIn(c); err != nil {
					return ArgumentError(accesses[i].Name, err)
				}
			}
		}
	}
	p.number()
	var flow []target
	if len(accesses) <= 2 { // Clearing the larger room would show in a launch's time.
		flow = make([]target, 0, 3)
	} else {
		flow = make([]target, 0, 8)
	}
	for i := range accesses {
		a := &accesses[i]
		r := a.Handle.res
		if a.Lo >= a.Hi {
			continue
		}
		if !r.plain() || a.Effect == Orders {
			flow = p.addIndirect(flow, a.target())
			continue
		}
		// The target is set field by field, since copies of one slow a launch.
		flow = append(flow, target{})
		t := &flow[len(flow)-1]
		t.res, t.lo, t.hi, t.write, t.effect = r, a.Lo, a.Hi, a.Write, a.Effect
		p.add(t)
	}
	if p.flags&Kernel != 0 {
		p.derive(flow)
	} else {
		p.trace(flow)
	}
	return nil
}

func (p *plan) number() {
	p.q.reserved++
	if p.seq = p.q.reserved; p.flags&Kernel != 0 {
		p.q.lastKernel = p.seq
	}
}

// addIndirect adds all that t stands for, and appends that to the operation's flow.
func (p *plan) addIndirect(flow []target, t target) []target {
	var room [2]target
	kernel := p.flags&Kernel != 0
	uses := t.appendUses(room[:0], kernel)
	for i := range uses {
		p.add(&uses[i])
	}
	return t.appendFlow(flow, kernel)
}

// carryOut makes the stream wait for what the plan has found, and queues the operation.
func (p *plan) carryOut(queue func(seq uint64) error) error {
	err := p.prepare()
	if err == nil {
		err = queue(p.seq)
	}
	return p.conclude(err)
}

func (p *plan) prepare() (err error) {
	q := p.q
	// Other streams are likely to want what has been allocated, copied or filled,
	// and shouldn't have to wait for the kernel that follows it.
	due := q.lastHostCopy
	if p.flags&Kernel != 0 {
		due = q.lastSupply
	} else if p.flags&Supplies != 0 {
		q.lastSupply = p.seq
	}
	if p.flags&hostCopy != 0 {
		q.lastHostCopy = p.seq
	}
	p.markFirst = p.markFirst || due > q.done.Load() && due > q.marked.Load()
	if p.markFirst || len(p.after) > 0 {
		err = p.synchronize()
		clear(p.after)
		q.after = p.after
	}
	return err
}

func (p *plan) conclude(err error) error {
	// The number is used up even on failure, since resources now refer to it.
	p.q.queued.Store(p.seq)
	if err == nil && p.crowded {
		err = p.q.catchUp()
	}
	return err
}

func (p *plan) synchronize() error {
	var err error
	if p.markFirst {
		err = p.q.markAt(p.seq - 1)
	}
	for _, other := range p.after {
		if failed := p.q.follow(other); failed != nil {
			// Later operations count on this order, so the host supplies it.
			other.q.drain()
			err = backend.Join(err, failed)
		}
	}
	return err
}

// Check does for an operation with nothing to do what Submit would. A handle may be nil.
func (s *Stream) Check(handles ...*Handle) error {
	c := s.q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	defer runtime.KeepAlive(s)
	err := s.q.res.usableIn(c)
	for _, h := range handles {
		if h != nil && err == nil {
			err = h.res.usableIn(c)
		}
	}
	return err
}
