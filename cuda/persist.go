package cuda

import (
	"errors"

	"github.com/weft-gpu/weft/internal/core/memory"
)

// Persistence is a part of a GPU's L2 cache that is set aside for a slice, so that other
// traffic doesn't evict that between launches. It changes no result.
type Persistence memory.Persistence

func (p *Persistence) core() *memory.Persistence { return (*memory.Persistence)(p) }

// Persist sets aside cache for d: as much as d needs, or else all that the device has left
// for the purpose. Launches use it through [Shape.Persisting]. It keeps d's memory until
// it is closed, and may wait for the GPU's other work.
//
// The CPU device and GPUs before compute capability 8.0 set nothing aside, nor does any
// for host memory. That is no error.
func Persist(d AnySlice) (*Persistence, error) {
	if d == nil {
		return nil, fail("persist", errors.New("the slice is nil"))
	}
	p, err := memory.Persist(memory.ViewOf(d))
	return (*Persistence)(p), fail("persist", err)
}

// Bytes returns how much cache is set aside, and so how much of the slice can stay there.
func (p *Persistence) Bytes() int {
	if w := p.core().Window(); w != nil {
		return w.Kept
	}
	return 0
}

// Close gives the cache back, once the launches and graphs that use it are done with it.
func (p *Persistence) Close() error { return fail("close persistence", p.core().Handle().Close()) }

// Persisting makes what the launch reads or writes of p's slice stay in the cache that is
// set aside for it. A launch has one such slice, and with nil it has none.
func (s Shape) Persisting(p *Persistence) Shape {
	s.core().Persistence = p.core()
	return s
}
