package cuda

import (
	"errors"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/sys/cu"
)

// DefaultPool returns the GPU's default pool, from which cudaMallocAsync takes the memory
// of the process's other libraries. Its settings are theirs too, and at first it gives
// back all unused memory at each wait. Closing it does nothing.
func (c *Context) DefaultPool() (*Pool, error) {
	gpu, err := c.driver()
	if err != nil {
		return nil, fail("default pool", err)
	}
	p, err := c.store().DefaultPool(gpu.DefaultPool)
	return (*Pool)(p), fail("default pool", err)
}

// Limit returns what SetLimit was last given.
func (p *Pool) Limit() int { return p.core().Limit() }

// SetLimit bounds the bytes that this context has from the pool at once. Past that, an
// allocation matches [ErrOutOfMemory]. Zero, as at first, is no bound.
func (p *Pool) SetLimit(bytes int) error {
	return fail("set pool limit", p.core().Do(func(backend.Pool) error {
		err := notNegative("limit", bytes)
		if err == nil {
			p.core().SetLimit(bytes)
		}
		return err
	}))
}

// PoolReuse says when a pool may give one stream memory that was freed on another, with
// no wait on the host between the two. At first all are allowed.
type PoolReuse struct {
	// AfterEvent is for a stream that has been told to wait for the free.
	AfterEvent bool
	// Opportunistic is for a free that happens to have finished.
	Opportunistic bool
	// ByWaiting lets the driver make the stream wait for the free.
	ByWaiting bool
}

func (r *PoolReuse) attributes() map[cu.CUmemPool_attribute]*bool {
	return map[cu.CUmemPool_attribute]*bool{
		cu.CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES:   &r.AfterEvent,
		cu.CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC:         &r.Opportunistic,
		cu.CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: &r.ByWaiting,
	}
}

// Reuse returns the pool's policies.
func (p *Pool) Reuse() (reuse PoolReuse, err error) {
	err = p.do("pool reuse", func(dev *driver.Pool) (err error) {
		for attr, allowed := range reuse.attributes() {
			v, failed := dev.Get(attr)
			*allowed, err = v != 0, errors.Join(err, failed)
		}
		return err
	})
	return reuse, err
}

// SetReuse sets the pool's policies.
func (p *Pool) SetReuse(reuse PoolReuse) error {
	return p.do("set pool reuse", func(dev *driver.Pool) (err error) {
		for attr, allowed := range reuse.attributes() {
			var v uint64
			if *allowed {
				v = 1
			}
			err = errors.Join(err, dev.Set(attr, v))
		}
		return err
	})
}
