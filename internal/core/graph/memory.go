package graph

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// allocation is the memory of an AllocOp. It is allocated once, as the node is added, so
// it has one address and replays cost nothing for it. Once it has been closed, a later
// node's allocation may take it over.
//
// The driver's own allocation nodes would give the CPU device nothing, and a graph that
// has them can't be cloned, updated freely or instantiated twice. The cost of doing
// without is that idle graphs don't share their scratch memory.
type allocation struct {
	res      *order.Resource
	node     int
	capacity int   // zero if nothing may take it over
	users    []int // the nodes that use it, or have done, in no order
	// fragments counts the graph's captured work that holds it, beside the graph itself.
	fragments int
}

// allocations are those of a graph.
type allocations struct {
	of map[*order.Resource]*allocation
	// reusable has those that are closed and not yet taken over, by the bits of their capacity.
	reusable map[int][]*allocation
}

// note enters a node's uses.
func (l *allocations) note(op *order.Op, node int) {
	for _, access := range op.Accesses {
		if a := l.of[access.Handle.Resource()]; a != nil && a.users[len(a.users)-1] != node {
			if a.users = append(a.users, node); op.Kind == order.ForeignOp {
				a.fragments++
			}
		}
	}
}

// Region is the order.Work of an AllocOp or a FreeOp.
type Region struct{ memory.View }

// AppendSteps appends none.
func (Region) AppendSteps(steps []backend.Step) []backend.Step { return steps }

func regionOp(kind order.OpKind, v memory.View) *order.Op {
	op := &order.Op{Kind: kind, Work: Region{v}}
	if h := v.Handle(); h != nil {
		op.Accesses = []order.Access{{Handle: h, Hi: h.Resource().Size(), Write: true}}
	}
	return op
}

// Alloc adds a node at which memory begins to be the graph's to use.
func (g *Graph) Alloc(from memory.Source, bytes int, after []int) (h *order.Handle, n Node, err error) {
	capacity := 0
	add := func() (err error) {
		if n, err = g.append(regionOp(order.AllocOp, memory.Whole(h, bytes, bytes).Part(0, bytes, bytes)), after); err == nil {
			g.allocs.of[h.Resource()] = &allocation{res: h.Resource(), node: n.Index, capacity: capacity, users: []int{n.Index}}
			g.held.Follow(h)
		}
		return err
	}
	if from == (memory.Source{}) {
		err = g.locked(func() error {
			if h, capacity = g.takeOver(bytes, after); h == nil {
				return nil
			}
			return add()
		})
	}
	if h == nil && err == nil {
		var v memory.View
		if v, err = memory.Of(g.ctx).AllocAside(from, bytes, clearForGo); err == nil {
			h = v.Handle()
			err = g.locked(add)
		}
	}
	if err != nil && h != nil {
		return nil, n, backend.Join(err, h.Close())
	}
	return h, n, err
}

// clearForGo keeps bad bools from Go code that gets the slice before any replay.
func clearForGo(s *order.Stream, v memory.View) error {
	if !s.Context().Backend().Limits().GoMemory {
		return nil
	}
	return memory.Fill(s, v, []byte{0})
}

// The search for memory to take over is bounded, so that a node costs the same in a
// graph of any size. What it misses is allocated afresh.
const (
	maxCandidates = 256  // of each class of capacity
	maxFollowed   = 4096 // nodes on other chains
)

// takeOver finds an allocation of up to twice the bytes that nothing can use behind the
// given nodes, and returns a new handle to its memory. The handle is nil if there is none.
func (g *Graph) takeOver(bytes int, after []int) (h *order.Handle, capacity int) {
	reusable, followed := g.allocs.reusable, ancestry{g: g, after: after}
	for _, r := range g.held.TakeClosed() {
		a := g.allocs.of[r]
		reusable[classOf(a.capacity)] = append(reusable[classOf(a.capacity)], a)
	}
	for class := classOf(bytes); class <= classOf(bytes)+1; class++ {
		list := reusable[class]
		for i := len(list) - 1; i >= max(len(list)-maxCandidates, 0); i-- {
			a := list[i]
			if a.capacity < bytes || a.capacity/2 > bytes || !g.usesEndWithin(a, &followed) {
				continue
			}
			if h = a.res.Alias(bytes, 1+a.fragments); h != nil {
				reusable[class] = slices.Delete(list, i, i+1)
				return h, a.capacity
			}
		}
	}
	return nil, bytes
}

func classOf(bytes int) int { return bits.Len(uint(bytes)) }

// usesEndWithin reports whether each node that uses a is followed.
func (g *Graph) usesEndWithin(a *allocation, followed *ancestry) bool {
	for _, user := range slices.Backward(a.users) {
		switch op := g.nodes[user].op; {
		case !op.Uses(a.res):
		case !followed.has(user):
			return false
		case op.Kind == order.FreeOp: // which follows all other uses
			return true
		}
	}
	return true
}

// ancestry is some nodes and all that they were told to follow, found as far back as is asked.
type ancestry struct {
	g     *Graph
	after []int
	// through has, for each chain, one more than the latest node that was found there.
	through map[int]int
	seen    map[int]bool
	// pending has those whose own predecessors have yet to be seen, in order.
	pending []int
}

func (a *ancestry) has(node int) bool {
	if a.seen == nil {
		a.seen, a.through = map[int]bool{}, map[int]int{}
		a.see(a.after)
	}
	for a.through[a.g.chains.Of[node]] <= node {
		n := len(a.pending) - 1
		if n < 0 || a.pending[n] < node || len(a.seen) > maxFollowed+len(a.after) {
			return false
		}
		latest := a.pending[n]
		a.pending = a.pending[:n]
		a.see(a.g.nodes[latest].after)
	}
	return true
}

func (a *ancestry) see(nodes []int) {
	for _, n := range nodes {
		if chain := a.g.chains.Of[n]; !a.seen[n] {
			i, _ := slices.BinarySearch(a.pending, n)
			a.seen[n], a.through[chain], a.pending = true, max(a.through[chain], n+1), slices.Insert(a.pending, i, n)
		}
	}
}

// Free adds a node that follows every use of an allocation of g's, and closes that.
func (g *Graph) Free(v memory.View, after []int) (n Node, err error) {
	err = g.locked(func() (err error) {
		if h := v.Handle(); h != nil && (!v.Owner() || g.allocs.of[h.Resource()] == nil) {
			return errors.New("the slice is not one that a node of this graph allocated")
		}
		n, err = g.append(regionOp(order.FreeOp, v), after)
		return err
	})
	if err != nil {
		return n, err
	}
	return n, v.Close()
}
