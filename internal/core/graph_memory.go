package core

import (
	"errors"
	"slices"
	"sync"

	"github.com/weft-gpu/weft/internal/backend"
)

// graphTools is what a context's graphs share.
type graphTools struct {
	mu sync.Mutex
	// aside readies memory for graphs. It never waits for a user's work.
	aside   *Stream
	tickets []*Handle // spare pages
}

// allocAside returns memory that any stream may use at once, after init if set.
func (c *Context) allocAside(from Source, bytes int, init func(*Stream, View) error) (v View, err error) {
	t := &c.graphs
	t.mu.Lock()
	if t.aside == nil {
		t.aside, err = c.NewStream(backend.StreamConfig{})
	}
	s := t.aside
	t.mu.Unlock()
	if err != nil {
		return View{}, err
	}
	if v, err = s.allocOrdered(from, bytes); err != nil {
		return View{}, err
	}
	if init != nil {
		err = init(s, v)
	}
	if err = join(err, s.q.await(s.q.queued.Load())); err != nil {
		return View{}, join(err, v.h.Close())
	}
	return v, nil
}

// allocOrdered returns memory whose uses are ordered, whatever the context's setting.
func (s *Stream) allocOrdered(from Source, bytes int) (View, error) {
	h, err := s.Alloc(from, bytes)
	if err != nil {
		return View{}, err
	}
	s.q.ctx.mu.Lock()
	h.res.ordered = true
	s.q.ctx.mu.Unlock()
	return Whole(h, bytes, bytes), nil
}

func (c *Context) keepAside(data []byte) (View, error) {
	return c.allocAside(Source{}, len(data), func(s *Stream, v View) error { return s.Upload(v, data) })
}

// allocation is the memory of an AllocOp. It is allocated once, as the node is
// added, so it has one address and replays cost nothing for it. Once it has been
// closed, a later node's allocation may take it over.
type allocation struct {
	res      *Resource
	node     int
	capacity int // zero if nothing may take it over
}

// Alloc adds a node at which memory begins to be the graph's to use.
func (g *Graph) Alloc(from Source, bytes int, after []int) (h *Handle, n Node, err error) {
	a := new(allocation)
	add := func() error {
		a.res, a.node = h.res, len(g.nodes)
		op := &Op{Kind: AllocOp, Dst: View{h: h, bytes: bytes, packed: bytes}}
		op.access(op.Dst, true)
		if err := g.append(op, after); err != nil {
			return err
		}
		g.allocs, n = append(g.allocs, a), Node{g, a.node}
		return nil
	}
	if from == (Source{}) {
		a.capacity = bytes
		err = g.locked(func() error {
			if h = g.takeOver(a, after); h == nil {
				return nil
			}
			return add()
		})
	}
	if h == nil && err == nil {
		var v View
		if v, err = g.ctx.allocAside(from, bytes, clearOnHost); err == nil {
			h = v.h
			err = g.locked(add)
		}
	}
	if err != nil && h != nil {
		return nil, n, join(err, h.Close())
	}
	return h, n, err
}

// clearOnHost keeps bad bools from a kernel that gets the slice before any replay.
func clearOnHost(s *Stream, v View) error {
	if !s.q.ctx.limits.Host {
		return nil
	}
	return s.Fill(v, zeroWord[:1])
}

// takeOver finds an allocation that nothing can use behind the given nodes, and
// returns a new handle to its memory. It raises fresh's capacity to the old one's.
func (l *nodeList) takeOver(fresh *allocation, after []int) *Handle {
	c, bytes := l.ctx, fresh.capacity
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range slices.Backward(l.allocs) {
		old := a.res
		if a.capacity < bytes || a.capacity/2 > bytes || !old.closed || old.holds-old.mentions != 1 || c.state != open ||
			len(old.unfinished()) > 0 || !l.usesEndBy(a, after) {
			continue
		}
		r := &Resource{ctx: c, what: old.what, kind: old.kind, addr: old.addr, host: old.host, size: bytes, ordered: true}
		r.free = func() error {
			old.unhold()
			return nil
		}
		old.holds++
		c.link(r)
		fresh.capacity, a.capacity = a.capacity, 0
		return collected(r)
	}
	return nil
}

// usesEndBy reports whether each node that uses a is among the given ones, or is
// something that they were told to follow.
func (l *nodeList) usesEndBy(a *allocation, after []int) bool {
	followed := make([]bool, len(l.nodes)-a.node)
	mark := func(nodes []int) {
		for _, i := range nodes {
			if i >= a.node {
				followed[i-a.node] = true
			}
		}
	}
	mark(after)
	for i, n := range slices.Backward(l.nodes[a.node:]) {
		uses := n.op.uses(a.res)
		switch {
		case !followed[i] && uses:
			return false
		case !followed[i]:
		case uses && n.op.Kind == FreeOp: // which follows all other uses
			return true
		default:
			mark(n.after)
		}
	}
	return true
}

// Free adds a node that follows every use of an allocation of g's, and closes that.
func (g *Graph) Free(v View, after []int) (n Node, err error) {
	op := &Op{Kind: FreeOp, Dst: v}
	err = g.locked(func() error {
		if v.h != nil {
			if !v.Owner() || !slices.ContainsFunc(g.allocs, func(a *allocation) bool { return a.res == v.h.res }) {
				return errors.New("the slice is not one that a node of this graph allocated")
			}
			op.access(View{h: v.h, bytes: v.h.res.size}, true)
		}
		n = Node{g, len(g.nodes)}
		return g.append(op, after)
	})
	if err != nil {
		return n, err
	}
	return n, v.Close()
}
