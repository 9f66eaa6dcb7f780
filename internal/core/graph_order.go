package core

import (
	"cmp"
	"slices"

	"github.com/weft-gpu/weft/internal/backend"
)

// outline is a graph's nodes with their order worked out. It never changes.
type outline struct {
	// nodes follow all that they must, by as few edges as will do.
	nodes []node
	// place holds the index in nodes of each of the graph's own.
	place []int
	// accesses is what they do between them.
	accesses []Access
	flow     []target
}

func (c *Context) outline(nodes []node) *outline {
	o := &outline{nodes: make([]node, 0, len(nodes)), place: make([]int, len(nodes))}
	order := c.newOrderer(len(nodes))
	add := func(op *Op, after []int) {
		o.nodes = append(o.nodes, node{op, order.add(op, after)})
		o.accesses = append(o.accesses, op.accesses...)
	}
	// A module has its own copy of each constant, which a replay brings up to date.
	var current []*boundVar
	for i, n := range nodes {
		after := make([]int, len(n.after))
		for j, earlier := range n.after {
			after[j] = o.place[earlier]
		}
		if k := n.op.kernel; k != nil && !k.idle {
			for j := range k.vars {
				if v := &k.vars[j]; v.copy != nil && !slices.Contains(current, v) {
					add(v.refresh(), after)
					current = append(current, v)
				}
			}
		}
		o.place[i] = len(o.nodes)
		add(n.op, after)
		current = slices.DeleteFunc(current, func(v *boundVar) bool { return c.cfg.Unordered || order.wrote(v.value.res) })
	}
	o.accesses, o.flow = merge(o.accesses), c.flowOf(o.nodes)
	return o
}

func (v *boundVar) refresh() *Op {
	op := &Op{Kind: CopyOp, transfers: []backend.Transfer{copyOf(v.copy.res.addr, v.value.res.addr, v.size)}}
	op.access(View{h: v.value, bytes: v.size}, false)
	op.access(View{h: v.copy, bytes: v.size}, true)
	return op
}

// merge joins the accesses that touch, so that a replay has few to order.
func merge(accesses []Access) []Access {
	var firsts []*Resource
	groups := map[*Resource][]Access{}
	for _, a := range accesses {
		r := a.Handle.res
		if groups[r] == nil {
			firsts = append(firsts, r)
		}
		a.Name = ""
		groups[r] = append(groups[r], a)
	}
	var merged []Access
	for _, r := range firsts {
		group := groups[r]
		slices.SortFunc(group, func(a, b Access) int { return cmp.Compare(a.Lo, b.Lo) })
		for _, write := range [...]bool{false, true} {
			start := len(merged)
			for _, a := range group {
				if a.Write != write {
					continue
				}
				if last := len(merged) - 1; last >= start && a.Lo <= merged[last].Hi {
					merged[last].Hi = max(merged[last].Hi, a.Hi)
				} else {
					merged = append(merged, a)
				}
			}
		}
	}
	return merged
}

// Edges returns, for each node, those that it waits for directly: the ones that it
// was told to, and earlier ones that conflict with it.
func (g *Graph) Edges() (ops []*Op, edges [][]int, err error) {
	err = g.locked(func() error {
		order := g.ctx.newOrderer(len(g.nodes))
		for _, n := range g.nodes {
			ops, edges = append(ops, n.op), append(edges, order.add(n.op, n.after))
		}
		return nil
	})
	return ops, edges, err
}

// orderer does for nodes, one by one, what plan does for a stream's operations.
type orderer struct {
	ctx     *Context
	uses    map[*Resource][]nodeUse
	edges   [][]int
	lanes   lanes
	visited []int // by the search for which node, plus one
	targets []target
}

type nodeUse struct {
	target
	node int
}

func (c *Context) newOrderer(nodes int) *orderer {
	return &orderer{ctx: c, uses: map[*Resource][]nodeUse{}, edges: make([][]int, 0, nodes)}
}

// add returns the nodes that the next one must wait for directly.
func (o *orderer) add(op *Op, after []int) []int {
	o.targets = o.targets[:0]
	o.ctx.mu.Lock()
	for i := range op.accesses {
		o.gather(op.accesses[i].target())
	}
	o.ctx.mu.Unlock()
	o.gatherEvents(op)

	self, after := len(o.edges), slices.Clone(after)
	for _, t := range o.targets {
		uses := slices.DeleteFunc(o.uses[t.res], func(u nodeUse) bool {
			if u.node != self && u.lo < t.hi && t.lo < u.hi && (u.write || t.write) {
				after = append(after, u.node)
			}
			// Whatever conflicts with u from now on conflicts with t, which is after it.
			covered := t.lo <= u.lo && u.hi <= t.hi
			return covered && (t.write || !u.write && slices.Contains(after, u.node))
		})
		o.uses[t.res] = append(uses, nodeUse{t, self})
	}
	after = o.reduce(sortedSet(after))
	o.edges, o.visited = append(o.edges, after), append(o.visited, 0)
	o.lanes.add(after)
	return after
}

// wrote reports whether the last node writes r, in a context that orders work.
func (o *orderer) wrote(r *Resource) bool {
	return slices.ContainsFunc(o.targets, func(t target) bool { return t.write && t.res == r })
}

// gather follows plan.add. The caller holds Context.mu.
func (o *orderer) gather(t target) {
	r := t.res
	if t.lo >= t.hi {
		return
	}
	if r.more != nil && r.more.proxy {
		_, memory := t.throughProxy()
		o.gather(memory)
		return
	}
	t.write = t.write || r.kind == Object && r.addr == 0 && t.lo > 0
	if !o.ctx.cfg.Unordered || r.ordered {
		o.targets = append(o.targets, t)
	}
	if r.more != nil {
		for _, t := range r.more.targets {
			o.gather(t)
		}
	}
}

// gatherEvents counts a record as a write of its event, and a wait as a read.
func (o *orderer) gatherEvents(op *Op) {
	if op.Event != nil {
		o.targets = append(o.targets, target{res: op.Event.handle.res, hi: 1, write: op.Kind == RecordOp})
	}
	if op.child != nil {
		for _, n := range op.child.nodes {
			o.gatherEvents(n.op)
		}
	}
}

// reduce drops the nodes that others in the list follow anyway. A driver launches
// a plain chain fastest, so it matters.
func (o *orderer) reduce(nodes []int) []int {
	// Of those in one lane, the last follows the rest.
	var kept []int
	for _, n := range slices.Backward(nodes) {
		if !slices.ContainsFunc(kept, func(k int) bool { return o.lanes.of[k] == o.lanes.of[n] }) {
			kept = append(kept, n)
		}
	}
	slices.Reverse(kept)
	if len(kept) < 2 {
		return kept
	}
	stamp, stack := len(o.edges)+1, slices.Clone(kept)
	for len(stack) > 0 {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, earlier := range o.edges[n] {
			if earlier >= kept[0] && o.visited[earlier] != stamp {
				o.visited[earlier], stack = stamp, append(stack, earlier)
			}
		}
	}
	return slices.DeleteFunc(kept, func(n int) bool { return o.visited[n] == stamp })
}

// lanes deals nodes into chains, within each of which they run one after another.
type lanes struct {
	of   []int // for each node
	last []int // for each lane
}

func (l *lanes) add(after []int) (lane int) {
	self := len(l.of)
	if i := slices.IndexFunc(after, func(n int) bool { return l.last[l.of[n]] == n }); i >= 0 {
		lane = l.of[after[i]]
		l.last[lane] = self
	} else {
		lane, l.last = len(l.last), append(l.last, self)
	}
	l.of = append(l.of, lane)
	return lane
}
