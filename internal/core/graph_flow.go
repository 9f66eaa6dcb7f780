package core

import (
	"slices"
	"sort"
)

// flowOf returns what a replay of the nodes does to memory, as one operation. It
// reads only what no earlier node has written, so a graph's own scratch memory doesn't
// carry a panic from one replay to the next.
func (c *Context) flowOf(nodes []node) []target {
	var (
		flow, used []target
		order      []*Resource
		written    = map[*Resource]spans{}
	)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range nodes {
		if used = used[:0]; n.op.child != nil {
			used = append(used, n.op.child.flow...)
		} else {
			used = elementsOf(used, n.op.accesses, true)
		}
		for _, t := range used {
			if !t.write || t.effect != Replaces {
				flow = written[t.res].appendGaps(flow, t)
			}
		}
		for _, t := range used {
			if !t.write {
				continue
			}
			if written[t.res] == nil {
				order = append(order, t.res)
			}
			written[t.res] = written[t.res].add(t.lo, t.hi)
		}
	}
	// Many nodes may read the same input.
	seen := map[target]bool{}
	flow = slices.DeleteFunc(flow, func(t target) (again bool) {
		again, seen[t] = seen[t], true
		return again
	})
	for _, r := range order {
		for _, s := range written[r] {
			flow = append(flow, target{res: r, lo: s.lo, hi: s.hi, write: true})
		}
	}
	return flow
}

type span struct{ lo, hi int }

// spans are sorted, and don't touch.
type spans []span

func (l spans) from(lo int) int {
	return sort.Search(len(l), func(i int) bool { return l[i].hi >= lo })
}

func (l spans) add(lo, hi int) spans {
	i := l.from(lo)
	j := i
	for ; j < len(l) && l[j].lo <= hi; j++ {
		lo, hi = min(lo, l[j].lo), max(hi, l[j].hi)
	}
	return slices.Replace(l, i, j, span{lo, hi})
}

// appendGaps appends the parts of t that are outside l.
func (l spans) appendGaps(list []target, t target) []target {
	for _, s := range l[l.from(t.lo):] {
		if s.lo >= t.hi {
			break
		}
		if s.lo > t.lo {
			gap := t
			gap.hi = s.lo
			list = append(list, gap)
		}
		t.lo = s.hi
	}
	if t.lo < t.hi {
		list = append(list, t)
	}
	return list
}
