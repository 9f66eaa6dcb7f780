package graph

import (
	"errors"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/launch"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/interval"
)

// outline is a graph's nodes with their order worked out. It never changes, and is the
// order.Work of a ChildOp.
type outline struct {
	// nodes follow all that they must, by few edges.
	nodes []node
	// place holds the index in nodes of each of the graph's own.
	place []int
	// accesses is what they do between them.
	accesses []order.Access
}

func newOutline(c *order.Context, nodes []node) (*outline, error) {
	o := &outline{nodes: make([]node, 0, len(nodes)), place: make([]int, len(nodes))}
	edges := newEdgeFinder(c)
	add := func(op *order.Op, after []int) { o.nodes = append(o.nodes, node{op, edges.add(op, after)}) }
	// A module has its own copy of each constant, which a replay brings up to date. This
	// has the copies that are, by the value that they are of.
	current := map[*order.Resource][]*order.Handle{}
	for i, n := range nodes {
		after := make([]int, len(n.after))
		for j, earlier := range n.after {
			after[j] = o.place[earlier]
		}
		if call, ok := n.op.Work.(*launch.Call); ok && !call.Idle {
			for t := range call.Constants() {
				value := t.Src.Handle().Resource()
				if slices.Contains(current[value], t.Dst.Handle()) {
					continue
				}
				refresh, err := t.Op(c)
				if err != nil {
					return nil, err
				}
				if add(refresh, after); !c.Config().Unordered { // or else any node may have written it
					current[value] = append(current[value], t.Dst.Handle())
				}
			}
		}
		o.place[i] = len(o.nodes)
		add(n.op, after)
		for _, r := range edges.ranges {
			if r.Write {
				delete(current, r.Resource)
			}
		}
	}
	o.accesses = mergeAccesses(o.nodes)
	return o, nil
}

// mergeAccesses joins the nodes' accesses where they touch.
func mergeAccesses(nodes []node) (merged []order.Access) {
	type key struct {
		res   *order.Resource
		write bool
	}
	var firsts []order.Access
	spans := map[key][]interval.Span{}
	for _, n := range nodes {
		for _, a := range n.op.Accesses {
			k := key{a.Handle.Resource(), a.Write}
			if spans[k] == nil {
				firsts = append(firsts, order.Access{Handle: a.Handle, Write: a.Write})
			}
			spans[k] = append(spans[k], interval.Span{Lo: a.Lo, Hi: a.Hi})
		}
	}
	for _, a := range firsts {
		set := interval.NewSet(spans[key{a.Handle.Resource(), a.Write}]).Spans()
		if len(set) == 0 {
			merged = append(merged, a) // which keeps it alive
		}
		for _, s := range set {
			a.Lo, a.Hi = s.Lo, s.Hi
			merged = append(merged, a)
		}
	}
	return merged
}

// eachAccess yields the accesses of each operation in order, with a child's in its place.
func (o *outline) eachAccess(yield func([]order.Access) bool) bool {
	for _, n := range o.nodes {
		var more bool
		switch work := n.op.Work.(type) {
		case *outline:
			more = work.eachAccess(yield)
		case *choice:
			more = work.eachAccess(yield)
		default:
			more = yield(n.op.Accesses)
		}
		if !more {
			return false
		}
	}
	return true
}

// AppendSteps appends none, since a child's steps are not in one order. See script.addOp.
func (*outline) AppendSteps(steps []backend.Step) []backend.Step { return steps }

// ChildOp describes a run of the graph as it is now, within one of c.
func (g *Graph) ChildOp(c *order.Context) (op *order.Op, err error) {
	if g.ctx != c {
		return nil, errors.New("the child graph belongs to another context")
	}
	err = g.locked(func() (err error) {
		op, err = childOp(c, g.nodes)
		return err
	})
	return op, err
}

// childOp is called while something holds what the nodes use.
func childOp(c *order.Context, nodes []node) (*order.Op, error) {
	o, err := newOutline(c, nodes)
	if err != nil {
		return nil, err
	}
	op := &order.Op{Kind: order.ChildOp, Work: o}
	op.Hold(c, o.accesses)
	return op, nil
}
