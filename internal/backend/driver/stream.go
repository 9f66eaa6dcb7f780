package driver

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// Stream is a driver stream.
type Stream struct {
	Raw cu.CUstream
	c   *Context
	traffic
	call launchCall
	// tail is a stream that any thread may use, and whose work ends no sooner
	// than Raw's. It is Raw itself, except for a per-thread stream.
	tail      cu.CUstream
	perThread *perThread
	borrowed  bool
	admitted  bool
	probe     probe
	calls     sync.Map // with each *hostCall that has yet to run for a key
}

// perThread lets other threads wait for a stream whose handle means a different
// stream on each: Stream.tail follows it through an event.
type perThread struct {
	id    uint64
	event *Event
}

var errWrongThread = errors.New("a per-thread stream is only for the goroutine that asked for it, while that is locked to its thread")

// NewStream implements backend.Context.
func (c *Context) NewStream(cfg backend.StreamConfig) (backend.Stream, error) {
	s, flags := &Stream{c: c}, cu.CU_STREAM_NON_BLOCKING
	if cfg.Blocking {
		flags = cu.CU_STREAM_DEFAULT
	}
	if err := c.admitStream(); err != nil {
		return nil, err
	}
	err := c.Call("cuStreamCreateWithPriority", func() error {
		return cu.StreamCreateWithPriority(&s.Raw, uint32(flags), int32(cfg.Priority))
	})
	if err != nil {
		c.dismissStream()
		return nil, err
	}
	s.tail, s.admitted = s.Raw, true
	return c.shared.gate.add(s), nil
}

// AdoptStream wraps the legacy stream, the calling thread's stream, or one that
// foreign code made.
func (c *Context) AdoptStream(raw cu.CUstream, owned bool) (backend.Stream, error) {
	switch raw {
	case 0, cu.CU_STREAM_LEGACY:
		return c.shared.gate.add(&Stream{Raw: cu.CU_STREAM_LEGACY, tail: cu.CU_STREAM_LEGACY, c: c, borrowed: true}), nil
	case cu.CU_STREAM_PER_THREAD:
		return c.adoptPerThread()
	}
	var owner cu.CUcontext
	if err := c.Call("cuStreamGetCtx", func() error { return cu.StreamGetCtx(raw, &owner) }); err != nil {
		return nil, err
	}
	if owner != c.Raw {
		return nil, errors.New("the stream belongs to another context")
	}
	c.NoteForeignUser()
	return c.shared.gate.add(&Stream{Raw: raw, tail: raw, c: c, borrowed: !owned}), nil
}

func (c *Context) adoptPerThread() (backend.Stream, error) {
	p := new(perThread)
	if err := c.Call("cuStreamGetId", func() error { return cu.StreamGetId(cu.CU_STREAM_PER_THREAD, &p.id) }); err != nil {
		return nil, err
	}
	tail, err := c.NewStream(backend.StreamConfig{})
	if err != nil {
		return nil, err
	}
	event, err := c.NewEvent(backend.EventConfig{})
	if err != nil {
		return nil, errors.Join(err, tail.Destroy())
	}
	s := tail.(*Stream)
	p.event = event.(*Event)
	s.Raw, s.perThread = cu.CU_STREAM_PER_THREAD, p
	return s, nil
}

// Queue makes a driver call that adds work to the stream.
func (s *Stream) Queue(name string, call func(cu.CUstream) error) error {
	s.enter()
	defer s.leave()
	if s.perThread == nil {
		return s.c.Call(name, func() error { return call(s.Raw) })
	}
	return s.c.Call(name, func() error {
		if own, err := s.onOwnThread(); err != nil {
			return err
		} else if !own {
			return errWrongThread
		}
		if err := call(s.Raw); err != nil {
			return err
		}
		return s.extendTail()
	})
}

func (s *Stream) onOwnThread() (bool, error) {
	var id uint64
	err := cu.StreamGetId(cu.CU_STREAM_PER_THREAD, &id)
	return id == s.perThread.id, err
}

func (s *Stream) extendTail() error {
	if err := cu.EventRecord(s.perThread.event.Raw, s.Raw); err != nil {
		return err
	}
	return cu.StreamWaitEvent(s.tail, s.perThread.event.Raw, 0)
}

// updateTail takes in what foreign code has queued on a per-thread stream.
func (s *Stream) updateTail() error {
	if s.perThread == nil {
		return nil
	}
	if own, err := s.onOwnThread(); !own || err != nil {
		return err
	}
	return s.extendTail()
}

// Copy implements backend.Stream.
func (s *Stream) Copy(dst, src uint64, bytes int) error {
	return s.Queue("cuMemcpyAsync", func(raw cu.CUstream) error {
		return cu.MemcpyAsync(cu.CUdeviceptr(dst), cu.CUdeviceptr(src), uint64(bytes), raw)
	})
}

// CopyPeer implements backend.Stream. Copy would fail for a pool that this GPU
// has no access to.
func (s *Stream) CopyPeer(dst uint64, from backend.Context, src uint64, bytes int) error {
	return s.Queue("cuMemcpyPeerAsync", func(raw cu.CUstream) error {
		return cu.MemcpyPeerAsync(cu.CUdeviceptr(dst), s.c.Raw, cu.CUdeviceptr(src), from.(*Context).Raw, uint64(bytes), raw)
	})
}

// pageable reports whether the driver takes mem for ordinary memory. A GPU that
// can't reach that gets it through the driver's buffers, which are filled before a
// copy returns. Page-locked memory is read only when the copy runs. The context is current.
func (s *Stream) pageable(mem []byte) (bool, error) {
	p := &s.probe
	p.attr, p.result, p.memoryType = cu.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, unsafe.Pointer(&p.memoryType), 0
	err := cu.PointerGetAttributes(1, &p.attr, &p.result, cu.CUdeviceptr(uintptr(unsafe.Pointer(&mem[0]))))
	return err == nil && p.memoryType == 0, err
}

// probe is the memory that Stream.pageable shows the driver.
type probe struct {
	attr       cu.CUpointer_attribute
	result     unsafe.Pointer
	memoryType uint32
}

// queueIfPageable is Queue for a copy to or from mem, which it makes only if that is pageable.
func (s *Stream) queueIfPageable(name string, mem []byte, call func(cu.CUstream) error) (pageable bool, err error) {
	var failed error
	err = s.Queue(name, func(raw cu.CUstream) error {
		if pageable, failed = s.pageable(mem); !pageable {
			return nil
		}
		return call(raw)
	})
	return pageable, cmp.Or(s.c.check("cuPointerGetAttributes", failed), err)
}

// Write implements backend.Stream.
func (s *Stream) Write(dst uint64, src []byte) error {
	written, err := s.write(dst, src)
	if !written && err == nil {
		src = append(unregistered(len(src))[:0], src...)
		err = s.Queue("cuMemcpyHtoDAsync", func(raw cu.CUstream) error { return toDevice(raw, dst, src) })
	}
	if err == nil && s.c.limits.ReadsInPlace {
		err = s.Sync()
	}
	runtime.KeepAlive(src)
	return err
}

// unregistered returns memory that shares no page with anything that is registered.
func unregistered(bytes int) []byte {
	page := os.Getpagesize()
	return make([]byte, page+bytes+page)[page:][:bytes]
}

// TryWrite implements backend.Stream. Behind other work, the driver would block
// the thread once its own buffers were full.
func (s *Stream) TryWrite(dst uint64, src []byte) (bool, error) {
	if s.c.limits.ReadsInPlace {
		return false, nil
	}
	if idle, err := s.Idle(backend.Spin{}); !idle {
		return false, err
	}
	return s.write(dst, src)
}

func (s *Stream) write(dst uint64, src []byte) (written bool, err error) {
	return s.queueIfPageable("cuMemcpyHtoDAsync", src, func(raw cu.CUstream) error { return toDevice(raw, dst, src) })
}

func toDevice(raw cu.CUstream, dst uint64, src []byte) error {
	return cu.MemcpyHtoDAsync(cu.CUdeviceptr(dst), unsafe.Pointer(&src[0]), uint64(len(src)), raw)
}

// Read implements backend.Stream.
func (s *Stream) Read(dst []byte, src uint64) error {
	const name = "cuMemcpyDtoHAsync"
	to := dst
	read := func(raw cu.CUstream) error {
		return cu.MemcpyDtoHAsync(unsafe.Pointer(&to[0]), cu.CUdeviceptr(src), uint64(len(to)), raw)
	}
	direct, err := s.queueIfPageable(name, dst, read)
	if !direct && err == nil {
		// The driver may refuse memory of which only the start is registered.
		to = unregistered(len(dst))
		err = s.Queue(name, read)
	}
	if err == nil {
		err = s.Sync()
	}
	if err == nil && !direct {
		copy(dst, to)
	}
	runtime.KeepAlive(dst)
	return err
}

// Fill implements backend.Stream.
func (s *Stream) Fill(dst uint64, pattern []byte, count int) error {
	p, n := cu.CUdeviceptr(dst), uint64(count)
	switch len(pattern) {
	case 1:
		return s.Queue("cuMemsetD8Async", func(raw cu.CUstream) error { return cu.MemsetD8Async(p, pattern[0], n, raw) })
	case 2:
		v := binary.LittleEndian.Uint16(pattern)
		return s.Queue("cuMemsetD16Async", func(raw cu.CUstream) error { return cu.MemsetD16Async(p, v, n, raw) })
	}
	v := binary.LittleEndian.Uint32(pattern)
	return s.Queue("cuMemsetD32Async", func(raw cu.CUstream) error { return cu.MemsetD32Async(p, v, n, raw) })
}

// Record implements backend.Stream.
func (s *Stream) Record(event backend.Event) error {
	e := event.(*Event)
	if e.fixed {
		e.stream, e.order = s, s.c.waiter.records.Add(1)
	}
	s.queueing.Add(1) // A record is no work, and needs no hold, but it can block on a full stream.
	defer s.leave()
	return s.c.Call("cuEventRecord", func() error {
		if err := s.updateTail(); err != nil {
			return err
		}
		return cu.EventRecord(e.Raw, s.tail)
	})
}

// WaitFor implements backend.Stream.
func (s *Stream) WaitFor(e backend.Event) error {
	return s.Queue("cuStreamWaitEvent", func(raw cu.CUstream) error { return cu.StreamWaitEvent(raw, e.(*Event).Raw, 0) })
}

// Idle implements backend.Stream.
func (s *Stream) Idle(spin backend.Spin) (bool, error) {
	if s.perThread != nil {
		if err := s.c.Call("cuEventRecord", s.updateTail); err != nil {
			return false, err
		}
	}
	return s.c.waiter.query("cuStreamQuery", &spin, &s.askMu, func() error { return cu.StreamQuery(s.tail) })
}

// Sync implements backend.Stream.
func (s *Stream) Sync() error {
	return s.c.Call("cuStreamSynchronize", func() error { return cu.StreamSynchronize(s.tail) })
}

// Destroy implements backend.Stream.
func (s *Stream) Destroy() error {
	s.c.shared.gate.remove(s)
	if s.forgetCalls(); s.borrowed {
		return nil
	}
	err := s.c.Destroy("cuStreamDestroy", func() error { return cu.StreamDestroy(s.tail) })
	if s.admitted {
		s.c.dismissStream()
	}
	if s.perThread != nil {
		err = errors.Join(err, s.perThread.event.Destroy())
	}
	return err
}
