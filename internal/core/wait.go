package core

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
)

func (s *Stream) usable() error {
	c := s.q.ctx
	c.mu.Lock()
	defer c.mu.Unlock()
	defer runtime.KeepAlive(s)
	return s.q.res.usableIn(c)
}

// Wait waits for the stream's work so far, and returns its errors.
func (s *Stream) Wait(ctx context.Context) error {
	if err := s.waitable(); err != nil {
		return err
	}
	defer runtime.KeepAlive(s)
	return s.q.wait(ctx)
}

func (q *queue) wait(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	began, seq := q.now(), q.seal()
	if done, err := q.reach(seq, q.exposed.Load(), ctx.Done(), nil); err != nil {
		return err
	} else if !done {
		return ctx.Err()
	}
	return q.report(seq, began, byWait)
}

// reach waits for the operations up to seq, and with unnumbered for foreign work.
// If it needs a mark, it takes one of the turns to make it.
func (q *queue) reach(seq uint64, unnumbered bool, cancel <-chan struct{}, turns backend.Turns) (bool, error) {
	spin := true
	if q.marked.Load() < seq || q.done.Load() >= seq || unnumbered {
		// While nothing follows seq, the stream itself will do for a mark.
		if idle, err := q.poll(backend.Spin{On: true, Cancel: cancel, Count: &q.queued, Was: seq}); idle || err != nil {
			return idle, err
		}
		spin = q.queued.Load() != seq
	}
	turns.Take()
	m, err := q.mark(seq, unnumbered)
	turns.End()
	if err != nil {
		return false, err
	}
	return q.park(m, cancel, spin)
}

// Idle reports whether the stream's work has finished.
func (s *Stream) Idle() (bool, error) {
	if err := s.waitable(); err != nil {
		return false, err
	}
	return s.q.poll(backend.Spin{})
}

// await waits for one operation, and reports no panics.
func (q *queue) await(seq uint64) error { return q.awaitIn(nil, seq) }

func (q *queue) awaitIn(turns backend.Turns, seq uint64) error {
	if q.done.Load() >= seq {
		return nil
	}
	if q.capture != nil {
		return errCapturedWait
	}
	q.awaitQueued(seq)
	_, err := q.reach(seq, false, nil, turns)
	return err
}

func awaitAll(points []point) error { return awaitAllIn(nil, points) }

func awaitAllIn(turns backend.Turns, points []point) error {
	var err error
	for _, p := range points {
		err = join(err, p.q.awaitIn(turns, p.seq))
	}
	return err
}

// park waits for what queue.mark returned, and gives it back.
func (q *queue) park(m *mark, cancel <-chan struct{}, spin bool) (done bool, err error) {
	if m == nil {
		return true, nil
	}
	defer q.unmark(m)
	if done, err = m.event.Wait(cancel, spin); done {
		q.completed(m.seq)
	}
	return done, err
}

// report ends a wait: it writes kernels' output, and returns the panics up to
// seq that had not been reported when the wait began.
func (q *queue) report(seq uint64, began moment, to audience) error {
	flushed, failed := q.flush(seq), q.deliver(seq, began, to)
	if to == byCallback {
		return join(failed, flushed)
	}
	return join(failed, flushed, q.ctx.takeLate())
}

// callbacks are a stream's waits that have no goroutine of their own. One
// goroutine serves them in order, and only while there are any.
type callbacks struct {
	callbackMu sync.Mutex
	waiting    []callback
	serving    bool
}

type callback struct {
	mark  *mark
	seq   uint64
	began moment
	to    audience
	call  func(error)
}

// Notify sends the result of a wait for the stream's work so far.
func (s *Stream) Notify(send func(error)) error { return s.enlist(byWait, send) }

// AfterFunc calls f on its own goroutine when the stream's work so far has
// finished. A panic in f becomes an error of the stream.
func (s *Stream) AfterFunc(f func(error)) error {
	if s.Captured() {
		return s.q.capture.add(&Op{Kind: CallbackOp, callback: f}, nil)
	}
	q := s.q
	return s.enlist(byCallback, func(err error) {
		go func() {
			defer func() {
				if v := recover(); v != nil {
					q.fail(&failure{err: fmt.Errorf("a callback panicked: %v\n\n%s", v, debug.Stack()), called: 1})
				}
			}()
			f(err)
		}()
	})
}

func (s *Stream) enlist(to audience, call func(error)) error {
	if s.Captured() {
		return s.waitable()
	}
	if err := s.handle.Hold(); err != nil {
		return err
	}
	defer s.handle.Release()
	q := s.q
	began, seq := q.now(), q.seal()
	q.callbackMu.Lock()
	defer q.callbackMu.Unlock()
	m, err := q.mark(seq, q.exposed.Load())
	if err != nil {
		return err
	}
	q.waiting = append(q.waiting, callback{m, seq, began, to, call})
	if !q.serving {
		// The stream lives until its callbacks have had its errors.
		q.ctx.mu.Lock()
		q.res.holds++
		q.ctx.mu.Unlock()
		q.serving = true
		go q.serve()
	}
	return nil
}

func (q *queue) serve() {
	defer q.res.unhold()
	for {
		q.callbackMu.Lock()
		batch := q.waiting
		q.waiting, q.serving = nil, len(batch) > 0
		q.callbackMu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, c := range batch {
			_, err := q.park(c.mark, nil, true)
			if err == nil {
				err = q.report(c.seq, c.began, c.to)
			}
			c.call(err)
		}
	}
}
