package order

import (
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
)

// mark is an event that stands for a stream's operations up to seq. One is recorded when
// something wants to wait, and ahead of time only by plan.carryOut and plan.guess.
type mark struct {
	event backend.Event
	seq   uint64
	users int  // guarded by queue.markMu
	kept  bool // in queue.marks
}

// keptMarks is how many marks a stream remembers. Forgetting one costs only
// overlap: whoever wanted it takes a later one.
const keptMarks = 32

// mark returns the earliest mark that covers seq, to be given to unmark, or nil
// if the stream has been destroyed. With fresh it also covers unnumbered work.
func (q *queue) mark(seq uint64, fresh bool) (*mark, error) {
	q.awaitQueued(seq)
	q.life.RLock()
	defer q.life.RUnlock()
	if q.destroyed {
		return nil, nil
	}
	q.markMu.Lock()
	defer q.markMu.Unlock()
	if i := slices.IndexFunc(q.marks, func(m *mark) bool { return m.seq >= seq }); i >= 0 && !fresh {
		q.marks[i].users++
		return q.marks[i], nil
	}

	done := q.done.Load()
	for len(q.marks) > 0 && (len(q.marks) >= keptMarks || q.marks[0].seq <= done) {
		q.forget(q.marks[0])
		q.marks = slices.Delete(q.marks, 0, 1)
	}
	m, err := q.ctx.marks.get(q.ctx.dev)
	if err != nil {
		return nil, err
	}
	m.seq = q.queued.Load()
	if err := q.dev.Record(m.event); err != nil {
		q.ctx.marks.put(m)
		return nil, err
	}
	m.users, m.kept = 1, true
	q.marks = append(q.marks, m)
	q.marked.Store(m.seq)
	return m, nil
}

func (q *queue) unmark(m *mark) {
	q.markMu.Lock()
	defer q.markMu.Unlock()
	if m.users--; m.users == 0 && !m.kept {
		q.ctx.marks.put(m)
	}
}

func (q *queue) forget(m *mark) {
	if m.kept = false; m.users == 0 {
		q.ctx.marks.put(m)
	}
}

func (q *queue) dropMarks() {
	q.markMu.Lock()
	defer q.markMu.Unlock()
	for _, m := range q.marks {
		q.forget(m)
	}
	q.marks = nil
}

// markAt leaves a mark that covers seq.
func (q *queue) markAt(seq uint64) error {
	m, err := q.mark(seq, false)
	if m != nil {
		q.unmark(m)
	}
	return err
}

// catchUp learns how far the stream has come, without waiting, and leaves a mark
// for the next time. A stream that nobody waits for needs it to forget old uses.
func (q *queue) catchUp() error {
	for {
		m, err := q.mark(min(q.done.Load()+1, q.queued.Load()), false)
		if m == nil {
			return err
		}
		done, err := m.event.Done()
		seq := m.seq
		q.unmark(m)
		if done {
			q.completed(seq)
		}
		if err != nil || !done || seq == q.queued.Load() {
			return backend.Join(err, q.markAt(q.queued.Load()))
		}
	}
}

// markPool holds a context's spare marks.
type markPool struct {
	mu    sync.Mutex
	spare []*mark
	out   sync.WaitGroup
}

func (p *markPool) get(dev backend.Context) (*mark, error) {
	p.out.Add(1)
	p.mu.Lock()
	if n := len(p.spare); n > 0 {
		defer p.mu.Unlock()
		m := p.spare[n-1]
		p.spare = p.spare[:n-1]
		return m, nil
	}
	p.mu.Unlock()
	event, err := dev.NewEvent(backend.EventConfig{Fixed: true})
	if err != nil {
		p.out.Done()
		return nil, err
	}
	return &mark{event: event}, nil
}

func (p *markPool) put(m *mark) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, m)
	p.out.Done()
}

// destroy runs after the last stream has gone. A waiter may still be waking.
func (p *markPool) destroy() error {
	p.out.Wait()
	var err error
	for _, m := range p.spare {
		if failed := m.event.Destroy(); err == nil {
			err = failed
		}
	}
	p.spare = nil
	return err
}
