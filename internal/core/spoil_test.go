package core

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// ringQueue is a stream whose panics are known only once its ring is read, as on a GPU.
func ringQueue(c *Context) *queue {
	q := &queue{ctx: c, res: &Resource{ctx: c}}
	q.slot.Store(&slot{ring: new(abi.Faults)})
	return q
}

func ringContext() *Context {
	return &Context{limits: new(backend.Limits), watches: map[*watch]struct{}{}, cfg: Config{
		PanicError: func(string, *backend.Panic) error { return errors.New("panic") },
	}}
}

func memoryOf(c *Context) View {
	r := &Resource{ctx: c, kind: DeviceMemory}
	c.link(r)
	return Whole(&Handle{res: r}, 4, 4)
}

func reserveKernel(tb testing.TB, q *queue, accesses ...Access) plan {
	p := plan{point: point{q: q}, flags: opKernel}
	if err := p.reserve(accesses, nil); err != nil {
		tb.Fatal(err)
	}
	return p
}

func TestFinishingReadsThePanicsOfTheStreamsUpstream(t *testing.T) {
	c := ringContext()
	first, second, third := ringQueue(c), ringQueue(c), ringQueue(c)
	x, y, z, apart := memoryOf(c), memoryOf(c), memoryOf(c), memoryOf(c)
	failing := reserveKernel(t, first, x.Access(true))
	reserveKernel(t, second, y.Access(true), x.Access(false))
	reserveKernel(t, third, z.Access(true), y.Access(false))
	last := reserveKernel(t, third, apart.Access(true))

	s := first.slot.Load()
	s.ring.Ring[0].ID, s.ring.Written = s.id(failing.seq, 0), 1
	third.completed(last.seq)
	if z.Spoilt() == nil || apart.Spoilt() != nil {
		t.Errorf("what is computed from the failure has %v, and other work %v", z.Spoilt(), apart.Spoilt())
	}
}

func TestALoopThatNeverWaitsKeepsFewEdges(t *testing.T) {
	c := ringContext()
	q, x := ringQueue(c), memoryOf(c)
	for range 100 * catchUpEvery {
		if p := reserveKernel(t, q, x.Update(true)); p.crowded {
			q.completed(p.seq - 1)
		}
	}
	if n := cap(c.edges); n > 4*catchUpEvery {
		t.Errorf("there is room for %d edges", n)
	}
}
