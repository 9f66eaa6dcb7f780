package order

import (
	"context"
	"runtime"

	"github.com/weft-gpu/weft/internal/backend"
)

func (s *Stream) waitable() error {
	err := s.Check()
	if err == nil && s.Captured() {
		return errCapturedWait
	}
	return err
}

// seal returns the last operation, and lets a wait for that write what has been printed.
func (q *queue) seal() uint64 {
	q.launcher.Seal()
	return q.queued.Load()
}

// Report is the end of a wait that has begun.
type Report struct {
	Point
	began moment
}

// BeginWait is for a call that waits for the stream's work so far by other means.
func (s *Stream) BeginWait() Report {
	began := s.q.now()
	return Report{Point{s.q, s.q.seal()}, began}
}

// Deliver does what Wait does once the work has finished.
func (r Report) Deliver() error { return r.q.report(r.seq, r.began, byWait) }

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
	defer s.q.ctx.RefreshMirrors()
	return s.q.poll(backend.Spin{})
}

// Await waits for one operation, and reports no panics.
func (q *queue) Await(seq uint64) error { return q.awaitIn(nil, seq) }

func (q *queue) awaitIn(turns backend.Turns, seq uint64) error {
	if q.done.Load() >= seq {
		return nil
	}
	if q.recorder != nil {
		return errCapturedWait
	}
	q.awaitQueued(seq)
	_, err := q.reach(seq, false, nil, turns)
	return err
}

func awaitAll(points []Point) error { return awaitAllIn(nil, points) }

func awaitAllIn(turns backend.Turns, points []Point) error {
	var err error
	for _, p := range points {
		err = backend.Join(err, p.q.awaitIn(turns, p.seq))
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
	q.ctx.RefreshMirrors()
	flushed, failed := q.launcher.Flush(seq), q.deliver(seq, began, to)
	if to == byCallback {
		return backend.Join(failed, flushed)
	}
	return backend.Join(failed, flushed, q.ctx.takeLate())
}
