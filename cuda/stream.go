package cuda

import (
	"cmp"
	"context"
	"errors"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/sys/cu"
)

// Stream is a queue of work, which runs in order while its caller goes on.
//
// Streams are cheap, and each has its own errors: give one to each piece of work
// that must be able to fail alone, such as a server's request.
type Stream order.Stream

func (s *Stream) core() *order.Stream { return (*order.Stream)(s) }

// do runs an operation that takes s as an argument, unless an error has stopped s.
func (s *Stream) do(op string, f func(*order.Stream) error) error {
	if err := s.Err(); err != nil {
		return err
	}
	return s.doAlways(op, f)
}

// doAlways is do for an operation that makes no work of its own, and that cleanup may need.
func (s *Stream) doAlways(op string, f func(*order.Stream) error) error {
	if s == nil {
		return fail(op, errNilStream)
	}
	return s.Fail(fail(op, f(s.core())))
}

// StreamOption changes how a stream is made.
type StreamOption func(*streamOptions)

type streamOptions struct{ cfg backend.StreamConfig }

// WithPriority sets a priority within [Context.PriorityRange]. Lower numbers
// run sooner, and one outside the range is taken as the nearest in it.
func WithPriority(priority int) StreamOption {
	return func(o *streamOptions) { o.cfg.Priority = max(min(priority, 1<<30), -1<<30) }
}

// WithLegacySync makes the stream and [Context.LegacyStream] wait for each
// other, as streams in C do by default.
func WithLegacySync() StreamOption { return func(o *streamOptions) { o.cfg.Blocking = true } }

func streamConfig(opts []StreamOption) backend.StreamConfig {
	var o streamOptions
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	return o.cfg
}

// NewStream makes a stream.
func (c *Context) NewStream(opts ...StreamOption) (*Stream, error) {
	s, err := c.core().NewStream(streamConfig(opts))
	return (*Stream)(s), fail("new stream", err)
}

// PriorityRange returns the lowest and the highest priority. The highest is the
// smaller number. Both are zero on the CPU device.
func (c *Context) PriorityRange() (lowest, highest int, err error) {
	if c.Device().IsCPU() {
		return 0, 0, nil
	}
	r, err := query(c, "priority range", "cuCtxGetStreamPriorityRange", func(r *[2]int32) error {
		return cu.CtxGetStreamPriorityRange(&r[0], &r[1])
	})
	return int(r[0]), int(r[1]), err
}

// AdoptStream wraps a stream of this context that foreign code made.
func (c *Context) AdoptStream(raw cu.CUstream, own Ownership) (*Stream, error) {
	gpu, err := c.driver()
	if err != nil {
		return nil, fail("adopt stream", err)
	}
	s, err := c.core().OwnStream(true, func() (backend.Stream, error) { return gpu.AdoptStream(raw, bool(own)) })
	return (*Stream)(s), fail("adopt stream", err)
}

// LegacyStream returns the driver's default stream, which C calls stream 0.
func (c *Context) LegacyStream() (*Stream, error) {
	return c.AdoptStream(cu.CU_STREAM_LEGACY, Borrowed)
}

// PerThreadStream returns the calling thread's default stream. Only the calling
// goroutine may queue work on it, and must stay in [runtime.LockOSThread] from
// before this call. Any goroutine may wait for it.
func (c *Context) PerThreadStream() (*Stream, error) {
	return c.AdoptStream(cu.CU_STREAM_PER_THREAD, Borrowed)
}

// Context returns the stream's owner.
func (s *Stream) Context() *Context { return (*Context)(s.core().Context()) }

// Sync waits for the stream's work so far. It returns the panics of that work
// which had not been reported when it was called, and any error that cleanup has
// met in the background. What kernels printed has been written by then.
func (s *Stream) Sync() error { return s.Wait(context.Background()) }

// Wait is like Sync, but returns ctx.Err() if ctx ends first. That ends the
// wait, not the work, whose errors are left for the next wait. To end the work,
// see [Stream.CancelOn].
func (s *Stream) Wait(ctx context.Context) error {
	if s == nil {
		return fail("wait", errNilStream)
	}
	err := waitResult(ctx, "wait", s.core().Wait(ctx))
	if err != nil && err == ctx.Err() { //nolint:errorlint // returned as it is
		return err
	}
	return s.outcome(err)
}

func waitResult(ctx context.Context, op string, err error) error {
	if err == nil || err == ctx.Err() { //nolint:errorlint // returned as it is
		return err
	}
	return fail(op, err)
}

// Finished reports whether the stream's work so far has finished. It does not wait,
// and leaves panics for the next wait.
func (s *Stream) Finished() (finished bool, err error) {
	err = s.doAlways("query stream", func(s *order.Stream) (err error) {
		finished, err = s.Idle()
		return err
	})
	return finished, err
}

// Done returns a channel that receives what Sync would return now, and is then
// closed.
func (s *Stream) Done() <-chan error {
	done := make(chan error, 1)
	send := func(err error) {
		done <- err
		close(done)
	}
	err := s.doAlways("wait", func(inner *order.Stream) error {
		return inner.Notify(func(err error) { send(s.outcome(fail("wait", err))) })
	})
	if err != nil {
		send(err)
	}
	return done
}

// AfterFunc calls f, on a goroutine of its own, once the stream's work so far
// has finished. It is given that work's panics, which the next wait returns too.
//
// Nothing waits for f: not the stream, a wait, or a later callback. So f may
// block, and may call anything. A panic in f becomes an error of the stream.
func (s *Stream) AfterFunc(f func(error)) error {
	return s.doAlways("add callback", func(inner *order.Stream) error {
		if f == nil {
			return errNilFunc
		}
		return inner.AfterFunc(func(err error) { f(s.outcome(fail("wait", err))) })
	})
}

// WaitFor makes the stream's later work wait for what e stands for now. The
// event may be another context's.
func (s *Stream) WaitFor(e *Event) error {
	return s.doAlways("wait for event", func(s *order.Stream) error {
		if e == nil {
			return errNilEvent
		}
		return s.WaitFor(e.core())
	})
}

// Fork makes a stream whose work starts after this one's work so far.
func (s *Stream) Fork(opts ...StreamOption) (*Stream, error) {
	if s == nil {
		return nil, fail("fork", errNilStream)
	}
	child, err := s.core().Fork(streamConfig(opts))
	return (*Stream)(child), s.Fail(fail("fork", err))
}

// Join makes the stream's later work wait for the others' work so far. Their
// errors stay their own.
func (s *Stream) Join(others ...*Stream) error {
	return s.doAlways("join", func(s *order.Stream) error {
		for _, other := range others {
			if other == nil {
				return errNilStream
			}
			if err := s.Join(other.core()); err != nil {
				return err
			}
		}
		return nil
	})
}

// Lend lets foreign code queue work on the stream, within automatic ordering. It
// calls f with the context current and the stream's raw handle. What f queues
// there may use the [Slice.Raw] of each of the slices, and is taken to write
// those that are not read-only, and to read those that are not write-only. They stay
// alive until that work has finished. If f returns a [PanicError], that spoils what
// it is taken to write.
//
// On the CPU device the stream's work has finished when f is called, and Raw
// addresses are the host's, which f itself may use.
func (s *Stream) Lend(f func(cu.CUstream) error, slices ...AnySlice) error {
	var result error
	err := s.do("lend", func(inner *order.Stream) error {
		if f == nil {
			return errNilFunc
		}
		accesses, err := memory.Updates(slices)
		if err != nil {
			return err
		}
		if inner.ReplaysLoans() {
			return inner.Lend(accesses, func() error { return f(0) })
		}
		return inner.Lend(accesses, func() error {
			result = f(s.raw())
			if p, ok := errors.AsType[*PanicError](result); ok && !inner.Captured() {
				return inner.Spoil(accesses, p)
			}
			return nil
		})
	})
	if err != nil && result != nil {
		return s.Fail(errors.Join(err, result))
	}
	return s.Fail(cmp.Or(err, result))
}

// Priority returns the stream's priority.
func (s *Stream) Priority() (int, error) {
	if s.Context().Device().IsCPU() {
		return 0, nil
	}
	var priority int32
	err := s.call("cuStreamGetPriority", func(raw cu.CUstream) error { return cu.StreamGetPriority(raw, &priority) })
	return int(priority), fail("stream priority", err)
}

// Flags returns the driver's flags for the stream.
func (s *Stream) Flags() (cu.CUstream_flags, error) {
	var flags uint32
	err := s.call("cuStreamGetFlags", func(raw cu.CUstream) error { return cu.StreamGetFlags(raw, &flags) })
	return cu.CUstream_flags(flags), fail("stream flags", err)
}

func (s *Stream) call(name string, f func(cu.CUstream) error) error {
	return s.Context().callOn(s.core().Handle(), name, func() error { return f(s.raw()) })
}

// callOn makes a driver call on something of the context's, which is held meanwhile.
func (c *Context) callOn(h *order.Handle, name string, f func() error) error {
	gpu, err := c.driver()
	if err == nil {
		err = h.Hold()
	}
	if err != nil {
		return err
	}
	defer h.Release()
	return gpu.Call(name, f)
}

// Raw returns the driver's handle, which lasts until s is closed or collected. Waits cover the
// work that is queued through it, but automatic ordering knows nothing of that work; see [Stream.Lend].
func (s *Stream) Raw() cu.CUstream {
	s.core().SetExposed(true)
	return s.raw()
}

func (s *Stream) raw() cu.CUstream {
	if dev, ok := s.core().Backend().(*driver.Stream); ok {
		return dev.Raw
	}
	return 0
}

// Close releases the stream once its work has finished, and does not wait for
// that. Its slices stay valid. A panic that nothing has reported is left for the
// context's Sync or Close. Closing the context's own stream does nothing.
func (s *Stream) Close() error { return s.doAlways("close stream", (*order.Stream).Close) }
