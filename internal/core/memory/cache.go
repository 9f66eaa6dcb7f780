package memory

import (
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/core/order"
)

// cache holds closed allocations for reuse without the driver. It matches them by exact
// size, since rounding up would hide overruns from compute-sanitizer.
type cache struct {
	mu     sync.Mutex
	kept   []*order.Resource // oldest first
	closed bool
}

const (
	cachedAllocations = 32
	maxCachedBytes    = 8 << 20 // each
)

// keep caches r, and returns what no longer fits.
func (c *cache) keep(r *order.Resource) (evicted *order.Resource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return r
	}
	if len(c.kept) == cachedAllocations {
		evicted = c.kept[0]
		c.kept = slices.Delete(c.kept, 0, 1)
	}
	c.kept = append(c.kept, r)
	return evicted
}

// reuse finds an allocation that only s may still be using.
func (c *cache) reuse(s *order.Stream, bytes int) *order.Handle {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := len(c.kept) - 1; i >= 0; i-- {
		old := c.kept[i]
		if old.Size() != bytes {
			continue
		}
		if h := s.Reuse(old); h != nil {
			c.kept = slices.Delete(c.kept, i, i+1)
			return h
		}
	}
	return nil
}

func (c *cache) flush() {
	c.mu.Lock()
	kept := c.kept
	c.kept = nil
	c.mu.Unlock()
	for _, r := range kept {
		r.Retire()
	}
}

func (c *cache) close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.flush()
	return nil
}

// FlushCache starts to free the allocations that are kept for reuse.
func (m *Store) FlushCache() { m.cache.flush() }
