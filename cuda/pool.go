package cuda

import (
	"errors"
	"fmt"
	"math"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/sys/cu"
)

// Pool is a GPU's stream-ordered allocator. It keeps freed memory for reuse, up
// to its release threshold, which starts with no limit. Use one with [AllocFrom].
type Pool memory.Pool

func (p *Pool) core() *memory.Pool { return (*memory.Pool)(p) }

// Pool returns the context's own pool, from which slices come by default. On a
// device without pools, where they come from [Plain], it fails.
func (c *Context) Pool() (*Pool, error) {
	p, err := c.store().Pool()
	if p == nil && err == nil {
		err = fmt.Errorf("the device has no memory pools: %w", errors.ErrUnsupported)
	}
	return (*Pool)(p), fail("pool", err)
}

// NewPool makes a pool, which lives until it or the context is closed.
func (c *Context) NewPool() (*Pool, error) {
	p, err := c.store().OwnPool(c.core().Backend().NewPool)
	return (*Pool)(p), fail("new pool", err)
}

// AdoptPool wraps a pool on this device that foreign code made.
func (c *Context) AdoptPool(raw cu.CUmemoryPool, own Ownership) (*Pool, error) {
	gpu, err := c.driver()
	if err == nil && raw == 0 {
		err = errors.New("the handle is zero")
	}
	if err != nil {
		return nil, fail("adopt pool", err)
	}
	p, err := c.store().OwnPool(func() (backend.Pool, error) { return gpu.AdoptPool(raw, bool(own)) })
	return (*Pool)(p), fail("adopt pool", err)
}

func (p *Pool) do(op string, f func(*driver.Pool) error) error {
	return fail(op, p.core().Do(func(dev backend.Pool) error { return f(dev.(*driver.Pool)) }))
}

// Alloc implements [Allocator]. Unlike [AllocFrom], it waits for the memory.
func (p *Pool) Alloc(_ *Context, bytes int) (DevicePtr, error) {
	if err := checkSize(bytes); err != nil {
		return 0, fail("allocate", err)
	}
	addr, err := p.core().Alloc(bytes)
	return DevicePtr(addr), fail("allocate", err)
}

// Free implements [Allocator].
func (p *Pool) Free(_ *Context, ptr DevicePtr, bytes int) error {
	return fail("free", p.core().Free(uint64(ptr), bytes))
}

// PoolStats is a pool's memory, in bytes.
type PoolStats struct {
	// Used is what has been allocated, and Reserved what the pool has from the device.
	Used, Reserved int
	// The peaks are since the pool was made, or since ResetPeaks.
	PeakUsed, PeakReserved int
}

// Stats returns the pool's figures. A closed slice counts as used until its work
// has finished.
func (p *Pool) Stats() (stats PoolStats, err error) {
	p.core().Store().FlushCache()
	err = p.do("pool statistics", func(dev *driver.Pool) error {
		err := p.core().Drain()
		get := func(attr cu.CUmemPool_attribute) int {
			var v uint64
			if err == nil {
				v, err = dev.Get(attr)
			}
			return int(v)
		}
		stats = PoolStats{
			get(cu.CU_MEMPOOL_ATTR_USED_MEM_CURRENT), get(cu.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT),
			get(cu.CU_MEMPOOL_ATTR_USED_MEM_HIGH), get(cu.CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH),
		}
		return err
	})
	return stats, err
}

// ResetPeaks starts the peaks in [PoolStats] afresh.
func (p *Pool) ResetPeaks() error {
	return p.do("reset pool peaks", func(dev *driver.Pool) error {
		return errors.Join(dev.Set(cu.CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0), dev.Set(cu.CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0))
	})
}

func notNegative(what string, n int) error {
	if n < 0 {
		return fmt.Errorf("the %s %d is negative", what, n)
	}
	return nil
}

// Trim waits until the slices that have been closed are free, and gives unused
// memory back to the device until the pool has about keep bytes.
func (p *Pool) Trim(keep int) error {
	return p.do("trim pool", func(dev *driver.Pool) error {
		if err := notNegative("size", keep); err != nil {
			return err
		}
		return errors.Join(p.core().Store().Settle(), dev.Trim(keep))
	})
}

// ReleaseThreshold returns the bytes above which the pool gives memory back.
func (p *Pool) ReleaseThreshold() (bytes int, err error) {
	err = p.do("release threshold", func(dev *driver.Pool) error {
		v, err := dev.Get(cu.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
		bytes = int(min(v, math.MaxInt))
		return err
	})
	return bytes, err
}

// SetReleaseThreshold makes the pool give back unused memory above the given
// bytes. The driver does so as it synchronises, as in [Context.Sync].
func (p *Pool) SetReleaseThreshold(bytes int) error {
	return p.do("set release threshold", func(dev *driver.Pool) error {
		if err := notNegative("threshold", bytes); err != nil {
			return err
		}
		return dev.Set(cu.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, uint64(bytes))
	})
}

func location(d Device) (cu.CUmemLocation, error) {
	if d.IsCPU() {
		return cu.CUmemLocation{}, fmt.Errorf("the CPU can't use a GPU's pool: %w", errors.ErrUnsupported)
	}
	return cu.CUmemLocation{Type: cu.CU_MEM_LOCATION_TYPE_DEVICE, Id: int32(d.Raw())}, nil
}

// Access returns what a GPU may do with the pool's memory.
func (p *Pool) Access(d Device) (access cu.CUmemAccess_flags, err error) {
	err = p.do("pool access", func(dev *driver.Pool) error {
		at, err := location(d)
		if err != nil {
			return err
		}
		return driver.Check("cuMemPoolGetAccess", cu.MemPoolGetAccess(&access, dev.Raw, &at))
	})
	return access, err
}

// SetAccess says what another GPU may do with the pool's memory.
func (p *Pool) SetAccess(d Device, access cu.CUmemAccess_flags) error {
	return p.do("set pool access", func(dev *driver.Pool) error {
		at, err := location(d)
		if err != nil {
			return err
		}
		return driver.Check("cuMemPoolSetAccess", cu.MemPoolSetAccess(dev.Raw, &cu.CUmemAccessDesc{Location: at, Flags: access}, 1))
	})
}

// Raw returns the driver's handle.
func (p *Pool) Raw() cu.CUmemoryPool { return p.core().Backend().(*driver.Pool).Raw }

// Close releases the pool once its slices have been freed. Closing the context's
// own pool does nothing.
func (p *Pool) Close() error { return fail("close pool", p.core().Close()) }
