package graph

import (
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/interval"
)

// Edges returns, for each node, those that it waits for directly: the ones that it
// was told to, and earlier ones that conflict with it.
func (g *Graph) Edges() (ops []*order.Op, edges [][]int, err error) {
	err = g.locked(func() error {
		finder := newEdgeFinder(g.ctx)
		for _, n := range g.nodes {
			ops, edges = append(ops, n.op), append(edges, finder.add(n.op, n.after))
		}
		return nil
	})
	return ops, edges, err
}

// edgeFinder does for nodes, one by one, what automatic ordering does for a stream's
// operations. A node costs a logarithm for each of its ranges, and for each earlier one that
// it conflicts with. A node that follows all others doesn't look for those of its reads.
type edgeFinder struct {
	ctx    *order.Context
	uses   map[*order.Resource]*rangeUses
	edges  [][]int
	chains backend.Chains
	// followed says whether another node follows each, and ends counts those that none does.
	followed []bool
	ends     int

	ranges []order.Range // of the last node
	// Which nodes and chains the search for each node has seen, as its number plus one.
	nodeSeen, chainSeen []int
}

// rangeUses holds the nodes that a later use of a resource may conflict with. Reads are
// tagged with their chain, in which a later one of a range stands for an earlier.
type rangeUses struct{ reads, writes interval.Tree[int] }

func newEdgeFinder(c *order.Context) *edgeFinder {
	return &edgeFinder{ctx: c, uses: map[*order.Resource]*rangeUses{}}
}

// add returns the nodes that the next one must wait for directly.
func (f *edgeFinder) add(op *order.Op, after []int) []int {
	f.ranges = appendEvents(f.ctx.AppendRanges(f.ranges[:0], op.Accesses), op)
	self, after := len(f.edges), slices.Clone(after)
	followsAll := f.countEnds(after) == f.ends
	for _, r := range f.ranges {
		if f.uses[r.Resource] == nil {
			f.uses[r.Resource] = new(rangeUses)
		}
		switch uses := f.uses[r.Resource]; {
		case r.Write:
			after = cut(&uses.writes, r.Span, cut(&uses.reads, r.Span, after))
		case !followsAll:
			uses.writes.Filter(r.Lo, r.Hi, func(_ interval.Key, node *int) bool {
				after = append(after, *node)
				return true
			})
		}
	}
	after = f.reduce(sortedSet(after))
	f.ends += 1 - f.countEnds(after)
	for _, earlier := range after {
		f.followed[earlier] = true
	}
	chain := f.chains.Add(after)
	f.edges, f.followed = append(f.edges, after), append(f.followed, false)
	f.nodeSeen, f.chainSeen = append(f.nodeSeen, 0), append(f.chainSeen, 0)
	for _, r := range f.ranges {
		if uses := f.uses[r.Resource]; r.Write {
			*uses.writes.At(interval.Key{Span: r.Span}) = self
		} else {
			*uses.reads.At(interval.Key{Span: r.Span, Tag: [2]uint64{uint64(chain)}}) = self
		}
	}
	return after
}

func (f *edgeFinder) countEnds(nodes []int) (n int) {
	for _, node := range nodes {
		if !f.followed[node] {
			n++
		}
	}
	return n
}

// cut takes a span that is written out of the uses, and appends the nodes that had some of
// it. Whatever would conflict with those there conflicts with the write, which follows them.
func cut(uses *interval.Tree[int], span interval.Span, nodes []int) []int {
	type use struct {
		key  interval.Key
		node int
	}
	var rest []use
	uses.Filter(span.Lo, span.Hi, func(key interval.Key, node *int) bool {
		nodes = append(nodes, *node)
		for _, part := range [...]interval.Span{{Lo: key.Lo, Hi: span.Lo}, {Lo: span.Hi, Hi: key.Hi}} {
			if part.Lo < part.Hi {
				rest = append(rest, use{interval.Key{Span: part, Tag: key.Tag}, *node})
			}
		}
		return false
	})
	for _, u := range rest {
		place := uses.At(u.key)
		*place = max(*place, u.node)
	}
	return nodes
}

// appendEvents counts a record as a write of its event, and a wait as a read.
func appendEvents(ranges []order.Range, op *order.Op) []order.Range {
	switch work := op.Work.(type) {
	case order.EventUse:
		return append(ranges, order.Range{Resource: work.Event.Handle().Resource(), Span: interval.Span{Hi: 1}, Write: work.Records})
	case *outline:
		for _, n := range work.nodes {
			ranges = appendEvents(ranges, n.op)
		}
	}
	return ranges
}

// maxSearched bounds the nodes that reduce looks at, beyond a few for each that it is
// given. An edge that it leaves costs only the driver's time.
const maxSearched = 256

// reduce drops the nodes that others in the list follow anyway. A driver launches
// a plain chain fastest, so it matters.
func (f *edgeFinder) reduce(nodes []int) []int {
	// Of those in one chain, the last follows the rest.
	var kept []int
	stamp := len(f.edges) + 1
	for _, n := range slices.Backward(nodes) {
		if seen := &f.chainSeen[f.chains.Of[n]]; *seen != stamp {
			*seen, kept = stamp, append(kept, n)
		}
	}
	slices.Reverse(kept)
	if len(kept) < 2 {
		return kept
	}
	queue, budget := slices.Clone(kept), maxSearched+4*len(kept)
	for i := 0; i < len(queue) && budget > 0; i++ {
		edges := f.edges[queue[i]]
		for j := len(edges) - 1; j >= 0 && edges[j] >= kept[0] && budget > 0; j-- {
			if budget--; f.nodeSeen[edges[j]] != stamp {
				f.nodeSeen[edges[j]], queue = stamp, append(queue, edges[j])
			}
		}
	}
	return slices.DeleteFunc(kept, func(n int) bool { return f.nodeSeen[n] == stamp })
}
