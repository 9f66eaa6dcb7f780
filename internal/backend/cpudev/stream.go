package cpudev

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-gpu/weft/internal/backend"
)

// maxQueued is how far launches and copies may run ahead of a stream, so that a
// fast caller can't fill memory with them. A GPU's queue is bounded too.
const maxQueued = 4096

// stream runs jobs in order, on a goroutine that lives while there are any.
type stream struct {
	mu   sync.Mutex
	room sync.Cond
	jobs []job // those that have not finished
	tape *tape // takes the work while it is captured
}

// job is work to run, or else a record to complete.
type job struct {
	run    func()
	record *record
}

// NewStream implements backend.Context. Priorities mean nothing here.
func (c *Context) NewStream(backend.StreamConfig) (backend.Stream, error) {
	s := new(stream)
	s.room.L = &s.mu
	return s, nil
}

// add never blocks. The caller holds s.mu.
func (s *stream) add(j job) {
	if s.jobs = append(s.jobs, j); len(s.jobs) == 1 {
		go s.serve()
	}
}

func (s *stream) addWork(run func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tape != nil {
		*s.tape = append(*s.tape, run)
		return nil
	}
	for len(s.jobs) >= maxQueued {
		s.room.Wait()
	}
	s.add(job{run: run})
	return nil
}

func (s *stream) serve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.jobs) > 0 {
		// A record completes under the lock, so whoever it wakes finds it gone.
		if j := s.jobs[0]; j.record != nil {
			j.record.complete()
		} else {
			s.mu.Unlock()
			j.run()
			s.mu.Lock()
		}
		s.jobs[0], s.jobs = job{}, s.jobs[1:]
		s.room.Signal()
	}
}

func (s *stream) Copy(dst, src uint64, n int) error {
	return s.addWork(func() { copy(bytesAt(dst, n), bytesAt(src, n)) })
}

func (s *stream) CopyBatch(copies []backend.Transfer) error { return backend.QueueEach(s, copies) }

func (s *stream) CopyPeer(dst uint64, _ backend.Context, src uint64, n int) error {
	return s.Copy(dst, src, n)
}

func (s *stream) Write(dst uint64, src []byte) error {
	kept := bytes.Clone(src)
	return s.addWork(func() { copy(bytesAt(dst, len(kept)), kept) })
}

func (s *stream) TryWrite(dst uint64, src []byte) (bool, error) {
	idle, err := s.Idle(backend.Spin{})
	if idle {
		copy(bytesAt(dst, len(src)), src)
	}
	return idle, err
}

func (s *stream) Read(dst []byte, src uint64) error {
	err := s.Sync()
	copy(dst, bytesAt(src, len(dst)))
	return err
}

func (s *stream) Fill(dst uint64, pattern []byte, count int) error {
	var word [4]byte
	size := copy(word[:], pattern)
	return s.addWork(func() {
		mem := bytesAt(dst, size*count)
		if word == [4]byte{} {
			clear(mem)
			return
		}
		for have := copy(mem, word[:size]); have < len(mem); {
			have += copy(mem[have:], mem[:have])
		}
	})
}

// Runner is a Function that another device built on this one has loaded.
type Runner interface {
	// Prepare returns the work of a launch, which may run more than once.
	Prepare(*backend.Launch) (func(), error)
}

func (s *stream) Launch(f backend.Function, l *backend.Launch) error {
	if own, ok := f.(function); ok {
		grid, work := l.Grid, l.Host
		return s.addWork(func() { own.run(grid, work) })
	}
	run, err := f.(Runner).Prepare(l)
	if err != nil {
		return err
	}
	return s.addWork(run)
}

func (s *stream) Call(f func()) error { return s.addWork(f) }

func (s *stream) Record(e backend.Event) error {
	r := &record{done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) == 0 {
		r.complete()
	} else {
		s.add(job{record: r})
	}
	e.(*event).last.Store(r)
	return nil
}

func (s *stream) WaitFor(e backend.Event) error {
	if r := e.(*event).last.Load(); !r.finished() {
		return s.addWork(func() { <-r.done })
	}
	return nil
}

func (s *stream) Idle(backend.Spin) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.jobs) == 0, nil
}

func (s *stream) Sync() error {
	var e event
	err := s.Record(&e)
	<-e.last.Load().done
	return err
}

func (s *stream) Destroy() error { return nil }

// event is its latest record.
type event struct{ last atomic.Pointer[record] }

type record struct {
	done chan struct{}
	at   time.Time
}

func (r *record) complete() {
	r.at = time.Now()
	close(r.done)
}

func (r *record) finished() bool {
	if r == nil {
		return true
	}
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// NewEvent implements backend.Context.
func (c *Context) NewEvent(cfg backend.EventConfig) (backend.Event, error) {
	if cfg.Interprocess {
		return nil, fmt.Errorf("the CPU device shares no events between processes: %w", errors.ErrUnsupported)
	}
	return new(event), nil
}

func (e *event) Done() (bool, error) { return e.last.Load().finished(), nil }

func (e *event) Wait(cancel <-chan struct{}, _ bool) (bool, error) {
	r := e.last.Load()
	if r == nil {
		return true, nil
	}
	select {
	case <-r.done:
		return true, nil
	case <-cancel:
		return false, nil
	}
}

func (e *event) Since(start backend.Event) (int64, error) {
	from, to := start.(*event).last.Load(), e.last.Load()
	if from == nil || to == nil || !from.finished() || !to.finished() {
		return 0, errors.New("an event has not been reached")
	}
	return int64(to.at.Sub(from.at)), nil
}

func (e *event) Destroy() error { return nil }
