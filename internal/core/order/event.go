package order

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/weft-gpu/weft/internal/backend"
)

// Event is a point in a stream that a user records.
type Event struct {
	_ [0]func() // not comparable, so that it can gain any field

	handle *Handle
	dev    backend.Event
	cfg    backend.EventConfig

	mu   sync.Mutex
	last Point // its q is nil until Record
}

// NewEvent makes an event.
func (c *Context) NewEvent(cfg backend.EventConfig) (*Event, error) {
	return c.OwnEvent(cfg, func() (backend.Event, error) { return c.dev.NewEvent(cfg) })
}

// OwnEvent takes over the event that create returns.
func (c *Context) OwnEvent(cfg backend.EventConfig, create func() (backend.Event, error)) (*Event, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	dev, err := create()
	if err != nil {
		return nil, err
	}
	h, err := c.Own(Spec{What: "event", Free: dev.Destroy})
	if err != nil {
		return nil, err
	}
	return &Event{handle: h, dev: dev, cfg: cfg}, nil
}

// Handle returns the event as a resource.
func (e *Event) Handle() *Handle { return e.handle }

// Backend returns the device's event, for use under a hold.
func (e *Event) Backend() backend.Event { return e.dev }

// Record makes the event stand for the stream's work so far.
func (e *Event) Record(s *Stream) error {
	if s.Captured() {
		err := s.Record(e.Op(RecordOp), nil)
		if err == nil {
			e.setPoint(Point{q: s.q})
		}
		return err
	}
	s.q.seal()
	_, err := s.SubmitAs(0, []Access{e.handle.Use()}, func(seq uint64) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		err := s.q.dev.Record(e.dev)
		if err == nil {
			e.last = Point{s.q, seq}
		}
		return err
	})
	return err
}

// WaitFor makes later work on s wait for e, which may be another context's.
func (s *Stream) WaitFor(e *Event) error {
	if s.Captured() {
		return s.Record(e.Op(WaitOp), nil)
	} else if e.captured() {
		return ErrOutsideCapture
	}
	if err := e.handle.Hold(); err != nil {
		return err
	}
	defer e.handle.Release()
	if err := sameKind(s.q.ctx, e.handle.Context()); err != nil {
		return err
	}
	return s.Submit(nil, func() error { return s.q.dev.WaitFor(e.dev) })
}

func sameKind(a, b *Context) error {
	if a.dev.Reach(b.dev) == backend.Apart {
		return fmt.Errorf("a GPU and the CPU device can't wait for each other: %w", errors.ErrUnsupported)
	}
	return nil
}

func (e *Event) point() Point {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.last
}

func (e *Event) setPoint(p Point) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.last = p
}

// RecordedWithin notes that a step of operation p records the event. That the event is
// done then shows only that the work before p is.
func (e *Event) RecordedWithin(p Point) { e.setPoint(Point{p.q, p.seq - 1}) }

// captured reports whether the event's last record is in a recording that goes on.
func (e *Event) captured() bool {
	q := e.point().q
	return q != nil && q.recorder != nil && !q.recorder.Ended()
}

// Done reports whether the work before the event has finished.
func (e *Event) Done() (bool, error) {
	if err := e.handle.Hold(); err != nil {
		return false, err
	}
	defer e.handle.Release()
	if e.captured() {
		return false, errCapturedWait
	}
	defer e.handle.Context().RefreshMirrors()
	return e.dev.Done()
}

// Wait waits for the event. It counts as a wait on its stream, up to that point.
func (e *Event) Wait(ctx context.Context) error {
	if err := e.handle.Hold(); err != nil {
		return err
	}
	defer e.handle.Release()
	if err := ctx.Err(); err != nil {
		return err
	}
	if e.captured() {
		return errCapturedWait
	}
	p := e.point()
	var began moment
	if p.q != nil {
		began = p.q.now()
	}
	if done, err := e.dev.Wait(ctx.Done(), !e.cfg.Blocking); err != nil {
		return err
	} else if !done {
		return ctx.Err()
	}
	if p.q == nil {
		return nil
	}
	if e.point() == p && !p.q.exposed.Load() && !e.cfg.Interprocess {
		p.q.awaitQueued(p.seq)
		p.q.completed(p.seq)
	} else if err := p.q.Await(p.seq); err != nil { // what finished may be a later record
		return err
	}
	return p.q.report(p.seq, began, byWait)
}

// Since waits for both events, and returns the time from start to e.
func (e *Event) Since(start *Event) (time.Duration, error) {
	if e.handle.Context() != start.handle.Context() {
		return 0, errors.New("the events belong to different contexts")
	}
	for _, each := range []*Event{start, e} {
		if err := each.handle.Hold(); err != nil {
			return 0, err
		}
		defer each.handle.Release()
		if !each.cfg.Timed {
			return 0, errors.New("an event is untimed")
		}
		if err := each.Wait(context.Background()); err != nil {
			return 0, err
		}
	}
	ns, err := e.dev.Since(start.dev)
	return time.Duration(ns), err
}
