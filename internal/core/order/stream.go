package order

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft-gpu/weft/internal/backend"
)

// Stream is a user's reference to a queue. Resources refer to the queue itself,
// so they don't keep a forgotten Stream from being collected.
type Stream struct {
	_ [0]func() // not comparable, so that it can gain any field

	q      *queue
	handle *Handle
}

// queue is a stream of numbered operations.
type queue struct {
	ctx      *Context
	dev      backend.Stream
	res      *Resource
	id       uint64
	launcher backend.Launcher
	recorder Recorder // never changes
	latch    atomic.Pointer[Latch]

	// An operation is reserved, then queued on the device, then known to be done.
	// Panics are collected before done passes them.
	reserved uint64 // guarded by Context.mu, as are the next two
	lastFree uint64
	listed   int // see addPoint
	queued   atomic.Uint64
	done     atomic.Uint64
	// exposed says that others may queue work, which has no number.
	exposed atomic.Bool

	// sources has the last operation of each other stream whose results it reads, the last time
	// at lastImport. Context.mu guards them, and caughtUp: see catchUpEvery.
	sources    map[*queue]uint64
	lastImport atomic.Uint64
	caughtUp   uint64

	// mu is held while an operation is queued, and guards the next fields.
	mu       sync.Mutex
	after    []Point
	followed [4]struct{ id, seq uint64 } // a cache of what this stream is already behind
	// The last operations with Supplies and hostCopy.
	lastSupply, lastHostCopy uint64
	launch                   backend.Launch

	// life is read-locked to use dev without mu.
	life      sync.RWMutex
	destroyed bool

	markMu sync.Mutex
	marks  []*mark // by seq
	marked atomic.Uint64

	failureLog
	cancellation
	callbacks
}

var queueIDs atomic.Uint64

// NewStream makes a stream.
func (c *Context) NewStream(cfg backend.StreamConfig) (*Stream, error) {
	return c.OwnStream(false, func() (backend.Stream, error) { return c.dev.NewStream(cfg) })
}

// OwnStream takes over the stream that create returns. It is exposed if others
// may queue work on it.
func (c *Context) OwnStream(exposed bool, create func() (backend.Stream, error)) (*Stream, error) {
	return c.ownStream(exposed, nil, create)
}

// NewRecordingStream makes a stream whose operations go to r.
func (c *Context) NewRecordingStream(r Recorder) (*Stream, error) {
	return c.ownStream(false, r, func() (backend.Stream, error) { return c.dev.NewStream(backend.StreamConfig{}) })
}

func (c *Context) ownStream(exposed bool, recorder Recorder, create func() (backend.Stream, error)) (*Stream, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	dev, err := create()
	if err != nil {
		return nil, err
	}
	q := &queue{ctx: c, dev: dev, id: queueIDs.Add(1), recorder: recorder}
	q.launcher = c.runtime.NewLauncher(dev, q)
	q.exposed.Store(exposed)
	q.res = c.newResource(&Spec{What: "stream", Free: q.destroy})
	q.res.extras().queue = q
	h := collected(q.res)
	if recorder == nil {
		c.mu.Lock()
		c.queues[q] = struct{}{}
		c.mu.Unlock()
	}
	if _, err := c.own(h); err != nil {
		return nil, err
	}
	return &Stream{q: q, handle: h}, nil
}

// Context returns the owner.
func (s *Stream) Context() *Context { return s.q.ctx }

// Handle returns the stream as a resource.
func (s *Stream) Handle() *Handle { return s.handle }

// Backend returns the device's stream, for use within Submit or under a hold.
func (s *Stream) Backend() backend.Stream { return s.q.dev }

// Launcher is like Backend.
func (s *Stream) Launcher() backend.Launcher { return s.q.launcher }

// LaunchRoom returns the stream's one Launch, for use within Submit, so that a launch
// needn't allocate.
func (s *Stream) LaunchRoom() *backend.Launch { return &s.q.launch }

// SetExposed says whether others may queue work on the stream from now on.
func (s *Stream) SetExposed(exposed bool) { s.q.exposed.Store(exposed) }

// Exposed returns what SetExposed was last given.
func (s *Stream) Exposed() bool { return s.q.exposed.Load() }

// Hold, Release and Finished implement backend.Queue.
func (q *queue) Hold() error      { return q.res.hold() }
func (q *queue) Release()         { q.res.unhold() }
func (q *queue) Finished() uint64 { return q.done.Load() }

// Close releases the stream once its work has finished. The context's own
// stream lives as long as the context.
func (s *Stream) Close() error {
	if s == s.q.ctx.stream {
		return nil
	}
	return s.handle.Close()
}

// destroy runs once the stream is closed and its operations have finished.
func (q *queue) destroy() error {
	c := q.ctx
	seq := q.seal()
	q.completed(seq)
	err := q.launcher.Close(seq)

	q.life.Lock()
	q.destroyed = true
	q.life.Unlock()
	q.dropMarks()
	err = backend.Join(err, q.dev.Destroy())
	q.leaveOrphans()
	c.mu.Lock()
	delete(c.queues, q)
	c.mu.Unlock()
	return err
}

// Fork makes a stream whose work starts after the work that s has now.
func (s *Stream) Fork(cfg backend.StreamConfig) (child *Stream, err error) {
	defer func() {
		if err == nil {
			child.q.latch.Store(s.q.latch.Load())
		}
	}()
	if s.Captured() {
		return s.q.recorder.Fork(s, cfg)
	}
	if child, err = s.q.ctx.NewStream(cfg); err != nil {
		return nil, err
	}
	if err := child.Join(s); err != nil {
		return nil, backend.Join(err, child.Close())
	}
	return child, nil
}

// Join makes later work on s wait for the work that other has now. They may
// belong to different contexts of one kind of device.
func (s *Stream) Join(other *Stream) error {
	if s.Captured() != other.Captured() {
		return ErrOutsideCapture
	} else if s.Captured() {
		return s.q.recorder.Join(s, other)
	}
	if err := other.handle.Hold(); err != nil {
		return err
	}
	defer other.handle.Release()
	if err := sameKind(s.q.ctx, other.q.ctx); err != nil {
		return err
	}
	m, err := other.q.mark(other.q.queued.Load(), other.q.exposed.Load())
	if err != nil {
		return err
	}
	defer other.q.unmark(m)
	return s.Submit(nil, func() error { return s.q.dev.WaitFor(m.event) })
}

// follow makes later work on q wait for p. The caller holds q.mu.
func (q *queue) follow(p Point) error {
	known := &q.followed[p.q.id%uint64(len(q.followed))]
	if known.id == p.q.id && known.seq >= p.seq || p.Finished() {
		return nil
	}
	old := p.q.marked.Load() >= p.seq
	m, err := p.q.mark(p.seq, false)
	if m == nil {
		return err
	}
	defer p.q.unmark(m)
	if old {
		// Learning that it is done spares every later stream this wait.
		if done, err := m.event.Done(); err != nil {
			return err
		} else if done {
			p.q.completed(m.seq)
			return nil
		}
	}
	if err := q.dev.WaitFor(m.event); err != nil {
		return err
	}
	known.id, known.seq = p.q.id, m.seq
	return nil
}

// awaitQueued waits for another goroutine to finish queueing an operation. That
// takes microseconds, unless the device's queue is full.
func (q *queue) awaitQueued(seq uint64) {
	for tries := 0; q.queued.Load() < seq; tries++ {
		if tries < 100 {
			runtime.Gosched()
		} else {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// completed notes that operations up to seq have finished.
func (q *queue) completed(seq uint64) {
	if q.done.Load() >= seq {
		return
	}
	q.collectUpstream()
	for {
		done := q.done.Load()
		if done >= seq || q.done.CompareAndSwap(done, seq) {
			return
		}
	}
}

// poll reports whether the stream is idle.
func (q *queue) poll(spin backend.Spin) (bool, error) {
	q.life.RLock()
	defer q.life.RUnlock()
	if q.destroyed {
		return true, nil
	}
	seq := q.queued.Load()
	idle, err := q.dev.Idle(spin)
	if idle {
		q.completed(seq)
	}
	return idle, err
}

// drain waits with a blocked thread and no event. It is for when a better way
// has failed and reported its error.
func (q *queue) drain() {
	q.life.RLock()
	defer q.life.RUnlock()
	if seq := q.queued.Load(); !q.destroyed && q.dev.Sync() == nil {
		q.completed(seq)
	}
}

func lost(err error) bool { return errors.Is(err, backend.ErrContextLost) }
