package order

import (
	"sync"
	"sync/atomic"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/interval"
)

// Mirror is a copy of some memory, which the host uses in its place. Package memory
// implements it. This file tells it of the operations and waits that it must keep up with.
type Mirror interface {
	// Use is called just before an operation on the spans is queued, with its stream
	// locked. It reports whether it will poll the operation.
	Use(p Point, spans []interval.Span, write bool) (polls bool, err error)
	// Refresh is called at the end of every wait, while Context.Refreshes says so.
	Refresh() error
	// Close is called before the memory is freed, when its uses have finished.
	Close() error
}

type mirrors struct {
	count     atomic.Int32
	refreshed sync.Map // with a Mirror for a key
}

// Mirror returns the resource's mirror, or nil.
func (r *Resource) Mirror() Mirror {
	if r.ctx.mirrors.count.Load() == 0 {
		return nil
	}
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	return r.mirror()
}

func (r *Resource) mirror() Mirror {
	if r.more == nil {
		return nil
	}
	return r.more.mirror
}

// OfferMirror returns the mirror of memory that is held, which is m if it had none. It
// returns nil without Spec.Mirrored.
func (r *Resource) OfferMirror(m Mirror) Mirror {
	r.ctx.mu.Lock()
	defer r.ctx.mu.Unlock()
	if r.more != nil && r.more.mirrored && r.more.mirror == nil {
		r.more.mirror = m
		r.ctx.mirrors.count.Add(1)
	}
	return r.mirror()
}

func (r *Resource) closeMirror() error {
	m := r.Mirror()
	if m == nil {
		return nil
	}
	defer r.ctx.mirrors.count.Add(-1)
	return m.Close()
}

// Refreshes says whether waits call m.Refresh.
func (c *Context) Refreshes(m Mirror, on bool) {
	if on {
		c.mirrors.refreshed.Store(m, nil)
	} else {
		c.mirrors.refreshed.Delete(m)
	}
}

// RefreshMirrors is for a call from which the host may learn that work has finished. The
// mirrors may be for any work, so their errors are left for the context's next wait.
func (c *Context) RefreshMirrors() {
	if c.mirrors.count.Load() > 0 {
		c.mirrors.refreshed.Range(func(m, _ any) bool {
			c.Late(m.(Mirror).Refresh())
			return true
		})
	}
}

// Poll is like Finished, but asks the device if the operation has a mark.
func (p Point) Poll() (bool, error) {
	if p.Finished() || p.q.marked.Load() < p.seq {
		return p.Finished(), nil
	}
	m, err := p.q.mark(p.seq, false)
	if m == nil {
		return p.Finished(), err
	}
	defer p.q.unmark(m)
	done, err := m.event.Done()
	if done {
		p.q.completed(m.seq)
	}
	return done, err
}

// usesOf returns what an operation with the accesses is ordered by.
func (p *plan) usesOf(accesses []Access) (uses []target) {
	p.q.ctx.mu.Lock()
	defer p.q.ctx.mu.Unlock()
	for i := range accesses {
		uses = accesses[i].target().appendUses(uses, p.flags&Kernel != 0)
	}
	return uses
}

// carryOutMirrored is carryOut in a context that has mirrors.
func (p *plan) carryOutMirrored(uses []target, queue func(seq uint64) error) error {
	polled := false
	err := p.carryOut(func(seq uint64) error {
		for _, t := range uses {
			m := t.res.Mirror()
			if m == nil {
				continue
			}
			spans := []interval.Span{t.toRange().Span}
			if t.set != nil {
				spans = t.set.Spans()
			}
			polls, err := m.Use(p.Point, spans, t.write)
			if polled = polled || polls; err != nil {
				return err
			}
		}
		return queue(seq)
	})
	if polled {
		err = backend.Join(err, p.Mark())
	}
	return err
}
