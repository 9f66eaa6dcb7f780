package order

import (
	"fmt"
	"runtime/debug"
	"sync"
)

// callbacks are a stream's waits that have no goroutine of their own. One
// goroutine serves them in order, and only while there are any. It waits as any other
// does, so the driver never calls Go, and a user's callback holds up nothing.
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
		return s.Record(&Op{Kind: CallbackOp, Work: Callback(f)}, nil)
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
