package core

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-gpu/weft/internal/backend"
)

// A captured stream is one of its own, whose operations become a graph's nodes and
// never reach the device. So nothing that happens elsewhere can disturb a capture.
// Only work that core can't describe is left to the device's own way of capturing,
// for as long as the call that queues it.

// capture is what the streams of one call of Graph.Capture share.
type capture struct {
	// user is the graph until the capture ends. What the graph holds may refer to
	// the capture, so graph has another handle, and doesn't keep it from collection.
	user  atomic.Pointer[Graph]
	graph *Graph
	id    uint64

	mu       sync.Mutex
	branches []*branch
}

// branch is the state of one captured stream.
type branch struct {
	*capture
	s *Stream

	// mu is taken after queue.mu.
	mu   sync.Mutex
	last []int // what its next node follows
	// While any loans are open the device is capturing, unless lost is set.
	loans int
	lent  []Access
	held  holdings
	lost  error // some of its work is missing from the graph
}

var (
	// ErrCaptured is matched by what can't be done to work that has yet to run.
	ErrCaptured = errors.New("the work is being captured, and has not run")

	errCapturedWait     = fmt.Errorf("%w: wait after a replay", ErrCaptured)
	errCapturedDownload = fmt.Errorf("%w: copy to a slice from cuda.AllocHost, or download after a replay", ErrCaptured)
	errCapturedStage    = fmt.Errorf("%w: copy through a slice from cuda.AllocHost", ErrCaptured)
	errCapturedTransfer = fmt.Errorf("%w: a graph stays within one context, so transfer around a replay", ErrCaptured)
	errOutsideCapture   = fmt.Errorf("%w: only streams forked within the capture can share in it", ErrCaptured)
	errCapturedRaw      = errors.New("the raw handle of a captured stream was taken, and work queued through it is not captured: use Stream.Lend")
	errCaptureEnded     = fmt.Errorf("the capture has ended, and its stream is %w", backend.ErrClosed)
)

var captureIDs atomic.Uint64

// Capture adds the work that f queues, and returns the nodes at which that ends.
func (g *Graph) Capture(after []int, f func(*Stream) error) (last []int, err error) {
	if err := g.handle.Hold(); err != nil {
		return nil, err
	}
	defer g.handle.Release()
	c := &capture{graph: &Graph{handle: &Handle{res: g.handle.res}, nodeList: g.nodeList}, id: captureIDs.Add(1)}
	c.user.Store(g)
	s, err := c.newStream(after)
	if err != nil {
		return nil, err
	}
	defer func() {
		var lost error
		if last, lost = c.end(); err == nil {
			err = lost
		}
	}()
	return nil, f(s)
}

func (c *capture) newStream(after []int) (*Stream, error) {
	ctx := c.graph.ctx
	s, err := ctx.ownStream(false, &branch{capture: c, last: after, held: holdings{}}, func() (backend.Stream, error) {
		return ctx.dev.NewStream(backend.StreamConfig{})
	})
	if err != nil {
		return nil, err
	}
	b := s.q.capture
	b.s = s
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended() {
		return nil, join(errCaptureEnded, s.Close())
	}
	c.branches = append(c.branches, b)
	return s, nil
}

func (c *capture) ended() bool { return c.user.Load() == nil }

func (c *capture) end() (last []int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.user.Store(nil)
	for _, b := range c.branches {
		b.mu.Lock()
		b.checkRaw()
		last, err = append(last, b.last...), join(err, b.lost)
		b.mu.Unlock()
		err = join(err, b.s.Close())
	}
	return sortedSet(last), err
}

// Captured reports whether the stream's work becomes a graph's nodes.
func (s *Stream) Captured() bool { return s.q.capture != nil }

func (s *Stream) waitable() error {
	err := s.usable()
	if err == nil && s.Captured() {
		return errCapturedWait
	}
	return err
}

// CaptureInfo returns the capture that s is part of, if that is still going on,
// and the nodes that its next work will follow.
func (s *Stream) CaptureInfo() (g *Graph, id uint64, last []int) {
	b := s.q.capture
	if b == nil {
		return nil, 0, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.user.Load(), b.id, b.last
}

// ForkCaptured makes another stream of the capture, which starts where s is.
func (s *Stream) ForkCaptured() (*Stream, error) {
	b := s.q.capture
	last, err := b.position()
	if err != nil {
		return nil, err
	}
	return b.newStream(last)
}

// FollowNodes makes the later work of a captured stream follow these nodes too.
func (s *Stream) FollowNodes(nodes []int) error {
	b := s.q.capture
	return b.do(func() error {
		b.last = sortedSet(slices.Concat(b.last, nodes))
		return nil
	})
}

func (b *branch) position() (last []int, err error) {
	err = b.do(func() error {
		last = b.last
		return nil
	})
	return last, err
}

// joinCaptured is Join where either stream is captured.
func (s *Stream) joinCaptured(other *Stream) error {
	a, b := s.q.capture, other.q.capture
	if a == nil || b == nil || a.capture != b.capture {
		return errOutsideCapture
	}
	last, err := b.position()
	if err != nil {
		return err
	}
	return s.FollowNodes(last)
}

// do calls f with the branch locked, and all of its work so far in the graph.
func (b *branch) do(f func() error) error {
	if err := b.s.handle.Hold(); err != nil {
		return err
	}
	defer b.s.handle.Release()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended() {
		return errCaptureEnded
	}
	b.pause()
	defer b.resume()
	return f()
}

// add takes the results of a function that makes an Op.
func (b *branch) add(op *Op, err error) error {
	if err != nil {
		return err
	}
	defer op.closeOwned()
	return b.do(func() error { return b.append(op) })
}

func (b *branch) append(op *Op) error {
	n, err := b.graph.Add(op, b.last)
	if err == nil {
		b.last = []int{n.Index}
	}
	return err
}

func (b *branch) alloc(from Source, bytes int) (h *Handle, err error) {
	err = b.do(func() (err error) {
		var n Node
		if h, n, err = b.graph.Alloc(from, bytes, b.last); err == nil {
			b.last = []int{n.Index}
		}
		return err
	})
	return h, err
}

func (b *branch) record(e *Event) error {
	err := b.add(e.Op(RecordOp), nil)
	if err == nil {
		e.setPoint(point{q: b.s.q})
	}
	return err
}

// captured reports whether the event's last record is in a capture that goes on.
func (e *Event) captured() bool {
	q := e.point().q
	return q != nil && q.capture != nil && !q.capture.ended()
}

// lend captures what f queues on the device's stream.
func (b *branch) lend(accesses []Access, f func() error) (err error) {
	if err := b.s.handle.Hold(); err != nil {
		return err
	}
	defer b.s.handle.Release()
	if err := b.openLoan(accesses); err != nil {
		return err
	}
	defer func() {
		if lost := b.closeLoan(); err == nil {
			err = lost
		}
	}()
	return f()
}

func (b *branch) openLoan(accesses []Access) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended() {
		return errCaptureEnded
	}
	if b.checkRaw(); b.lost != nil {
		return b.lost
	}
	if err := b.held.admit(b.graph.ctx, &Op{accesses: accesses}, nil); err != nil {
		return err
	}
	b.pause()
	b.loans++
	if b.resume(); b.lost != nil {
		b.loans--
		b.held.drop(accesses)
		return b.lost
	}
	b.lent = append(b.lent, accesses...)
	return nil
}

func (b *branch) closeLoan() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pause()
	if b.loans--; b.loans == 0 {
		b.lent = nil
		b.held.dropAll()
		b.s.q.exposed.Store(false)
	}
	b.resume()
	return b.lost
}

func (b *branch) checkRaw() {
	if b.lost == nil && b.loans == 0 && b.s.q.exposed.Load() {
		b.lost = errCapturedRaw
	}
}

// pause makes a node of what has been queued under the loans, and resume goes on.
func (b *branch) pause() {
	if b.loans == 0 || b.lost != nil {
		return
	}
	fragment, err := b.s.q.dev.EndCapture()
	if b.lost = err; fragment == nil {
		return
	}
	h, err := b.graph.ctx.Own(Spec{What: "captured work", Free: fragment.Destroy, Mentions: b.lent})
	if err == nil {
		err = b.append(&Op{
			Kind: ForeignOp, fragment: fragment, owned: []*Handle{h},
			accesses: append(slices.Clone(b.lent), h.Use()), vouched: len(b.lent),
		})
	}
	b.lost = err
}

func (b *branch) resume() {
	if b.loans > 0 && b.lost == nil {
		b.lost = b.s.q.dev.BeginCapture()
	}
}

// lendCaptured is Stream.lend. The CPU device's foreign code does the work itself,
// so there each replay calls it.
func (s *Stream) lendCaptured(accesses []Access, queues bool, f func() error) error {
	c, b := s.q.ctx, s.q.capture
	if c.limits.Host && !queues {
		op := NewHostOp(f, accesses)
		op.lent = true
		return b.add(op, nil)
	}
	return b.lend(accesses, func() error { return c.dev.Do(f) })
}

// capturedSeq is the number of every captured operation. No stream reaches it, so
// queue.await refuses to wait for one.
const capturedSeq = 1
