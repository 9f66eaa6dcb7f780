package core

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft-gpu/weft/internal/backend"
)

// Config is fixed for the life of a Context.
type Config struct {
	// Unordered switches off automatic ordering.
	Unordered bool
	// MemoryLimit bounds the device memory in use. Zero leaves that to the device.
	MemoryLimit int
	// HeapBytes, StackBytes and OutputBytes size what kernels may ask for.
	HeapBytes, StackBytes, OutputBytes int
	// Allocator and HostAllocator, if set, serve all memory of their kind.
	Allocator     Allocator
	HostAllocator HostAllocator
	// Reset is called by Close once all memory has been freed.
	Reset func() error
	// PanicError makes the error for a failed launch.
	PanicError func(kernel string, p *backend.Panic) error
	// Public is package cuda's own state.
	Public any
}

// Context is an open device and all that it owns.
type Context struct {
	dev    backend.Context
	limits *backend.Limits
	cfg    Config
	stream *Stream
	closed chan struct{}
	// releasers are for the marks of releases in the background. A caller's wait takes
	// none: a mark on a full stream blocks, and the caller may be what that stream needs.
	releasers backend.Turns

	mu       sync.Mutex
	changed  sync.Cond // when busy or live shrinks, once closing
	state    state
	busy     int       // calls between Enter and Leave
	live     *Resource // list of all that is not yet released
	queues   map[*queue]struct{}
	pauses   int
	paused   []*Resource
	retiring map[*Resource]chan struct{} // memory, and what keeps it, waiting for its uses
	memory   memory
	edges    []edge
	watches  map[*watch]struct{}
	strays   []*failure // panics on streams that have been closed
	lateErrs []error    // from cleanup that no caller waited for
	hasLate  atomic.Bool

	freeMu  sync.Mutex // frees may block in the driver, so one runs at a time
	chores  chores
	marks   markPool
	stages  stagePool
	slots   slotPool
	kernels kernelTable
	heap    heap
	vars    varTable
	graphs  graphTools
}

type state uint8

const (
	open     state = iota
	closing        // nothing new is made, but cleanup may call the device
	finished       // nothing calls the device
)

var errContextClosed = fmt.Errorf("the context is %w", backend.ErrClosed)

// Open takes over dev, and closes it on failure.
func Open(dev backend.Context, cfg Config) (*Context, error) {
	c := &Context{
		dev: dev, limits: dev.Limits(), cfg: cfg, closed: make(chan struct{}), releasers: backend.NewTurns(),
		queues: map[*queue]struct{}{}, retiring: map[*Resource]chan struct{}{}, watches: map[*watch]struct{}{},
	}
	c.changed.L = &c.mu
	if (c.limits.Host || c.limits.Card != nil) && cfg.MemoryLimit == 0 {
		c.cfg.MemoryLimit = c.limits.Memory
	}
	var err error
	if c.stream, err = c.NewStream(backend.StreamConfig{}); err != nil {
		return nil, errors.Join(err, dev.Close())
	}
	return c, nil
}

// Backend returns the device. Calls to it belong between Enter and Leave.
func (c *Context) Backend() backend.Context { return c.dev }

// Public returns Config.Public.
func (c *Context) Public() any { return c.cfg.Public }

// Stream returns the context's own stream.
func (c *Context) Stream() *Stream { return c.stream }

// Enter keeps the device open until Leave.
func (c *Context) Enter() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state == finished {
		return errContextClosed
	}
	c.busy++
	return nil
}

// Leave ends an Enter that succeeded.
func (c *Context) Leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy--; c.state != open {
		c.changed.Broadcast()
	}
}

// Do calls f with the device open, and current on the calling thread.
func (c *Context) Do(f func() error) error {
	if err := c.Enter(); err != nil {
		return err
	}
	defer c.Leave()
	return c.dev.Do(f)
}

// Sync waits for every stream, and returns the errors that no wait has.
func (c *Context) Sync() error {
	c.mu.Lock()
	state, queues := c.state, slices.Collect(maps.Keys(c.queues))
	c.mu.Unlock()
	if state != open {
		return errContextClosed
	}
	var errs []error
	for _, q := range queues {
		errs = append(errs, q.wait(context.Background()))
	}
	return join(append(errs, c.takeStrays())...)
}

// Open reports whether Close has yet to be called.
func (c *Context) Open() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state == open
}

// Close waits for all work, releases everything, and returns the errors that no
// wait has. Later calls return nil at once.
func (c *Context) Close() error {
	c.mu.Lock()
	if c.state != open {
		c.mu.Unlock()
		return nil
	}
	c.state = closing
	var all []*Resource
	for r := c.live; r != nil; r = r.next {
		all = append(all, r)
	}
	c.pauses = 0
	c.mu.Unlock()
	defer close(c.closed)

	c.resume()
	c.FlushCache()
	for _, r := range all {
		c.late(r.close(mayBlock))
	}
	c.quiesce(closing)
	var errs []error
	if c.cfg.Reset != nil {
		errs = append(errs, c.cfg.Reset())
	}
	c.quiesce(finished)
	errs = append(errs, c.takeStrays(), c.takeLate(),
		c.chores.close(), c.memory.closePool(), c.kernels.unload(), c.marks.destroy(), c.dev.Close())
	return join(errs...)
}

// Closed is closed when Close has finished.
func (c *Context) Closed() <-chan struct{} { return c.closed }

// quiesce waits until nothing is live or busy, and moves to the next state.
func (c *Context) quiesce(next state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.live != nil || c.busy > 0 {
		c.changed.Wait()
	}
	c.state = next
}

// maxKeptErrors bounds each list of errors that nobody has asked for.
const maxKeptErrors = 16

// late keeps an error that has no caller, for the next wait.
func (c *Context) late(err error) {
	if err == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lateErrs) < maxKeptErrors {
		c.lateErrs = append(c.lateErrs, err)
	}
	c.hasLate.Store(true)
}

func (c *Context) takeLate() error {
	if !c.hasLate.Load() {
		return nil
	}
	c.mu.Lock()
	errs := c.lateErrs
	c.lateErrs = nil
	c.hasLate.Store(false)
	c.mu.Unlock()
	return join(errs...)
}

// join is errors.Join, except that one error stays itself, and that a lost
// context is reported once.
func join(errs ...error) error {
	var kept []error
	lost := false
	for _, err := range errs {
		if err == nil {
			continue
		}
		if errors.Is(err, backend.ErrContextLost) {
			if lost {
				continue
			}
			lost = true
		}
		kept = append(kept, err)
	}
	if len(kept) == 1 {
		return kept[0]
	}
	return errors.Join(kept...)
}

// chores is a stream for the runtime's own small jobs. It never waits for
// another stream, so they are not held up by a user's work.
type chores struct {
	mu     sync.Mutex
	stream backend.Stream
}

// start queues a job, and do also waits for it.
func (h *chores) start(dev backend.Context, job func(backend.Stream) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stream == nil {
		s, err := dev.NewStream(backend.StreamConfig{})
		if err != nil {
			return err
		}
		h.stream = s
	}
	return job(h.stream)
}

func (h *chores) do(dev backend.Context, job func(backend.Stream) error) error {
	return h.start(dev, func(s backend.Stream) error { return join(job(s), s.Sync()) })
}

func (h *chores) drain() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stream == nil {
		return nil
	}
	return h.stream.Sync()
}

func (h *chores) close() error {
	if h.stream == nil {
		return nil
	}
	return join(h.drain(), h.stream.Destroy())
}
