package core

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
)

// HostAllocator serves page-locked memory.
type HostAllocator interface {
	AllocHost(bytes int) ([]byte, error)
	FreeHost(mem []byte) error
}

// HostConfig describes page-locked memory.
type HostConfig struct {
	Portable, WriteCombined bool
	Align                   int // a power of two; zero for a page
}

// AllocHost returns zeroed, page-locked memory. Where it can, it locks memory of
// Go's, so that a Go slice that outlives the handle is still good memory.
func (c *Context) AllocHost(bytes int, cfg HostConfig) (*Handle, error) {
	page := os.Getpagesize()
	align := max(cfg.Align, page)
	if limit := backend.HostMemory(); bytes > limit || align > limit-bytes {
		return nil, fmt.Errorf("%w: %d bytes aligned to %d exceed the host's %d", backend.ErrOutOfMemory, bytes, align, limit)
	}
	if c.cfg.HostAllocator != nil || cfg.WriteCombined {
		h, err := c.allocLocked(bytes, max(cfg.Align, 1), cfg.WriteCombined)
		if err == nil {
			clear(unsafe.Slice((*byte)(h.res.host), bytes))
		}
		return h, err
	}
	// The driver locks whole pages, and refuses to lock one twice.
	pages := (bytes + page - 1) / page * page
	mem := make([]byte, pages+align)
	skip := int(-uintptr(unsafe.Pointer(&mem[0])) & uintptr(align-1))
	return c.Pin(mem[skip:skip+pages], bytes, cfg.Portable)
}

// Pin locks mem, and returns a handle to its first bytes.
func (c *Context) Pin(mem []byte, bytes int, portable bool) (*Handle, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	var addr uint64
	err := c.WithRoom(func() (err error) {
		addr, err = c.dev.Pin(mem, portable)
		return err
	})
	if err != nil {
		return nil, err
	}
	pinner := new(runtime.Pinner)
	pinner.Pin(&mem[0])
	return c.Own(Spec{What: "slice", Kind: HostMemory, Addr: addr, Size: bytes, Host: unsafe.Pointer(&mem[0]), Free: func() error {
		defer pinner.Unpin()
		return c.Serially(func() error { return c.dev.Unpin(mem) })
	}})
}

// allocStaging returns page-locked memory for the runtime.
func (c *Context) allocStaging(bytes int) (*Handle, error) {
	return c.allocLocked(bytes, minAlignment, false)
}

// allocLocked returns memory that is not Go's, and so is never collected.
func (c *Context) allocLocked(bytes, align int, writeCombined bool) (*Handle, error) {
	if err := c.Enter(); err != nil {
		return nil, err
	}
	defer c.Leave()
	var (
		mem  []byte
		addr uint64
		err  error
		free func() error
	)
	padded := bytes + align - 1
	if custom := c.cfg.HostAllocator; custom != nil && !writeCombined {
		free = func() error { return custom.FreeHost(mem) }
		if mem, err = custom.AllocHost(padded); err == nil && len(mem) > 0 {
			if addr, err = c.dev.Address(mem); err != nil {
				err = join(err, free())
			}
		}
	} else {
		mem, addr, err = c.dev.AllocHost(padded, writeCombined)
		free = func() error { return c.Serially(func() error { return c.dev.FreeHost(mem) }) }
	}
	if err != nil {
		return nil, err
	}
	if len(mem) < padded {
		return nil, join(fmt.Errorf("the allocator returned %d bytes of host memory, not %d", len(mem), padded), free())
	}
	skip := -uintptr(unsafe.Pointer(&mem[0])) & uintptr(align-1)
	return c.Own(Spec{
		What: "slice", Kind: HostMemory, Addr: addr + uint64(skip), Size: bytes,
		Host: unsafe.Pointer(&mem[skip]), Free: free, Uncollected: true,
	})
}

// Attachment confines managed memory to one stream, or to none if that is nil.
type Attachment struct{ Stream *Stream }

// Attach notes the attachment of managed memory. With nil, every stream may use it.
func (h *Handle) Attach(to *Attachment) {
	r := h.res
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	if r.more == nil {
		r.more = new(extras)
	}
	r.more.attached = to
}

// Attached returns what Attach was last given.
func (h *Handle) Attached() *Attachment {
	r := h.res
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	if r.more == nil {
		return nil
	}
	return r.more.attached
}

// Host waits for the work that uses v, and returns the host's address for it.
func (v View) Host() (unsafe.Pointer, error) {
	r, c := v.h.res, v.h.res.ctx
	if v.Kind() == DeviceMemory {
		return nil, errors.New("the slice is in device memory: download it")
	}
	watch := v.watch()
	c.mu.Lock()
	err := r.usableIn(c)
	var uses []point
	for _, u := range r.uses {
		if u.lo < v.off+v.bytes && v.off < u.hi && (u.write || !v.IsReadOnly()) {
			uses = addPoint(uses, u.point)
		}
	}
	c.mu.Unlock()
	if err == nil {
		err = awaitAll(uses)
	}
	if err = join(watch.end(err == nil), err); err != nil {
		return nil, err
	}
	if r.kind == ManagedMemory {
		v.h.cleanup.Stop() // the collector can't see Go slices of it
	}
	runtime.KeepAlive(v.h)
	return unsafe.Add(r.host, v.off), nil
}
