package order

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/backend"
)

// A bare context has no device. Its operations are reserved, and finish when a test says so.
func bareContext() *Context {
	return NewContext(nil, Config{PanicError: func(string, *backend.Panic) error { return errors.New("panic") }})
}

// ringLauncher has panics that are known only once they are collected, as on a GPU.
type ringLauncher struct {
	backend.Launcher
	q      *queue
	unread []uint64
}

func (l *ringLauncher) Collect() {
	for _, seq := range l.unread {
		l.q.Panicked("k", nil, seq, seq)
	}
	l.unread = nil
}

func bareQueue(c *Context) *queue {
	q := &queue{ctx: c, res: c.newResource(&Spec{}), id: queueIDs.Add(1)}
	q.launcher = &ringLauncher{q: q}
	return q
}

// size is that of bare memory, whose bytes are the bits of a mask.
const size = 64

type mask = uint64

func maskOf(a Access) mask { return 1<<a.Hi - 1<<a.Lo }

func bareMemory(c *Context) *Handle {
	r := c.newResource(&Spec{Kind: DeviceMemory, Size: size})
	c.link(r)
	return &Handle{res: r}
}

func reserveKernel(tb testing.TB, q *queue, accesses ...Access) plan {
	return work{ops: [][]Access{accesses}}.reserve(tb, q, Kernel)
}

// work is one operation, or else a footprint of several.
type work struct {
	ops           [][]Access
	footprint     *Footprint
	reads, writes mask
	// inputs are the bytes that it reads before it writes them.
	inputs mask
}

func (w work) reserve(tb testing.TB, q *queue, flags Flags) plan {
	tb.Helper()
	var err error
	p := plan{Point: Point{q: q}, flags: flags}
	if w.footprint != nil {
		p.flags = Kernel
		err = p.reserveFootprint(w.footprint)
	} else {
		err = p.reserve(w.ops[0])
	}
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// randomWorks returns operations on h, of which the first few are footprints of many ranges.
func randomWorks(rng *rand.Rand, h *Handle) []work {
	works := make([]work, 40)
	for i := range works {
		w, ops, longest := &works[i], 1, 1+rng.IntN(3)*rng.IntN(3)*rng.IntN(16)
		if i < 6 {
			ops, longest = 20, 2
		}
		for range ops {
			lo := rng.IntN(size)
			a := Access{Handle: h, Lo: lo, Hi: min(lo+1+rng.IntN(longest), size), Write: rng.IntN(2) == 0}
			if a.Write && rng.IntN(3) == 0 {
				a.Effect = Updates
			}
			if !a.Write || a.Effect == Updates {
				w.inputs |= maskOf(a) &^ w.writes
			}
			if w.ops = append(w.ops, []Access{a}); a.Write {
				w.writes |= maskOf(a)
			} else {
				w.reads |= maskOf(a)
			}
		}
		if ops > 1 {
			w.footprint = h.Context().NewFootprint(slices.Values(w.ops))
		}
	}
	return works
}
