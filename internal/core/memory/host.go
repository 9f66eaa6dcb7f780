package memory

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/interval"
)

// HostAllocator serves page-locked memory.
type HostAllocator interface {
	AllocHost(bytes int) ([]byte, error)
	FreeHost(mem []byte) error
}

// HostConfig describes page-locked memory.
type HostConfig struct {
	backend.PinConfig
	WriteCombined bool
	Align         int // a power of two; zero for a page
}

// AllocHost returns zeroed, page-locked memory. Where it can, it locks memory of
// Go's, so that a Go slice that outlives the handle is still good memory.
func (m *Store) AllocHost(bytes int, cfg HostConfig) (*order.Handle, error) {
	page := os.Getpagesize()
	align := max(cfg.Align, page)
	if limit := backend.HostMemory(); bytes > limit || align > limit-bytes {
		return nil, fmt.Errorf("%w: %d bytes aligned to %d exceed the host's %d", backend.ErrOutOfMemory, bytes, align, limit)
	}
	// Closed memory stays locked while the device has long work, and must not pile up.
	for m.unlocking.Load() > int64(backend.HostMemory()/8) {
		time.Sleep(time.Millisecond)
	}
	if m.cfg.HostAllocator != nil || cfg.WriteCombined {
		h, err := m.ownLocked(bytes, cfg, true)
		if err == nil {
			clear(unsafe.Slice((*byte)(h.Host()), bytes))
		}
		return h, err
	}
	// The driver locks whole pages, and refuses to lock one twice.
	pages := (bytes + page - 1) / page * page
	mem := make([]byte, pages+align)
	skip := int(-uintptr(unsafe.Pointer(&mem[0])) & uintptr(align-1))
	return m.pin(mem[skip:skip+pages], bytes, cfg.PinConfig, true)
}

// Pin locks mem, and returns a handle to its first bytes. Closing that waits until they
// are unlocked, since their owner may go on to unmap them.
func (m *Store) Pin(mem []byte, bytes int, cfg backend.PinConfig) (*order.Handle, error) {
	return m.pin(mem, bytes, cfg, false)
}

func (m *Store) pin(mem []byte, bytes int, cfg backend.PinConfig, ours bool) (*order.Handle, error) {
	if err := m.ctx.Enter(); err != nil {
		return nil, err
	}
	defer m.ctx.Leave()
	var addr uint64
	err := m.WithRoom(func() (err error) {
		addr, err = m.dev.Pin(mem, cfg)
		return err
	})
	if err != nil {
		return nil, err
	}
	pinner := new(runtime.Pinner)
	pinner.Pin(&mem[0])
	free := m.unlocks(len(mem), func() error {
		defer pinner.Unpin()
		return m.dev.Unpin(mem)
	})
	return m.ctx.Own(order.Spec{What: "slice", Kind: order.HostMemory, Addr: addr, Size: bytes, Host: unsafe.Pointer(&mem[0]), Free: free, Slow: ours})
}

// unlocks counts the bytes of a free for as long as that takes.
func (m *Store) unlocks(bytes int, free func() error) func() error {
	return func() error {
		m.unlocking.Add(int64(bytes))
		defer m.unlocking.Add(-int64(bytes))
		return free()
	}
}

// ownLocked returns memory that is not Go's. A user who asks to see it gets a mirror.
func (m *Store) ownLocked(bytes int, cfg HostConfig, forUser bool) (*order.Handle, error) {
	if err := m.ctx.Enter(); err != nil {
		return nil, err
	}
	defer m.ctx.Leave()
	b, err := m.allocLocked(bytes, max(cfg.Align, 1), cfg.WriteCombined)
	if err != nil {
		return nil, err
	}
	return m.ctx.Own(order.Spec{What: "slice", Kind: order.HostMemory, Addr: b.Addr, Size: bytes, Host: b.Host, Free: m.unlocks(bytes, b.Free), Mirrored: forUser, Slow: true})
}

// allocLocked runs between Enter and Leave.
func (m *Store) allocLocked(bytes, align int, writeCombined bool) (backend.Block, error) {
	var (
		mem  []byte
		addr uint64
		err  error
		free func() error
	)
	padded := bytes + align - 1
	if custom := m.cfg.HostAllocator; custom != nil && !writeCombined {
		free = func() error { return custom.FreeHost(mem) }
		if mem, err = custom.AllocHost(padded); err == nil && len(mem) > 0 {
			if addr, err = m.dev.Address(mem); err != nil {
				err = backend.Join(err, free())
			}
		}
	} else {
		mem, addr, err = m.dev.AllocHost(padded, writeCombined)
		free = func() error { return m.dev.FreeHost(mem) }
	}
	if err != nil {
		return backend.Block{}, err
	}
	if len(mem) < padded {
		return backend.Block{}, backend.Join(fmt.Errorf("the allocator returned %d bytes of host memory, not %d", len(mem), padded), free())
	}
	skip := -uintptr(unsafe.Pointer(&mem[0])) & uintptr(align-1)
	return backend.Block{Addr: addr + uint64(skip), Host: unsafe.Pointer(&mem[skip]), Free: free}, nil
}

// awaitHost waits for the work that uses v, and holds it if there is no error.
func (v View) awaitHost() (interval.Span, error) {
	if v.Kind() == order.DeviceMemory {
		return interval.Span{}, errors.New("the slice is in device memory: download it")
	}
	err := order.AwaitForHost(v.Access(!v.IsReadOnly()))
	if v.h.Context().RefreshMirrors(); err == nil {
		err = v.h.Hold()
	}
	return interval.Span{Lo: v.off, Hi: v.off + v.bytes}, err
}

// Host waits for the work that uses v, and returns its bytes in Go memory.
func (v View) Host() (unsafe.Pointer, error) {
	span, err := v.awaitHost()
	if err != nil {
		return nil, err
	}
	defer v.h.Release()
	if m := mirrorFor(v.h); m != nil {
		return m.show(span)
	}
	return v.HostAddr(), nil
}

// Visit waits likewise, and calls f while it may use v.HostAddr.
func (v View) Visit(f func()) (err error) {
	span, err := v.awaitHost()
	if err != nil {
		return err
	}
	defer v.h.Release()
	if m := mirrorOf(v.h); m != nil {
		if err := m.exchange(span); err != nil {
			return err
		}
		defer func() { err = m.exchange(span) }()
	}
	f()
	return nil
}
