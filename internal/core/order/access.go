package order

import (
	"fmt"
	"math"

	"github.com/weft-gpu/weft/internal/interval"
)

// Access is an operation's use of the bytes from Lo to Hi of a resource.
type Access struct {
	Handle *Handle
	Lo, Hi int
	Write  bool
	Effect Effect
	// Name, if set, is the argument that an error should name.
	Name string
}

// Effect says how the bytes that an access finds bear on its operation's results.
type Effect uint8

const (
	// Replaces is a write of every byte. It is also the Effect of any plain read.
	Replaces Effect = iota
	// Overwrites reads nothing, but may leave bytes as they were. So it counts as a
	// read of spoilt ones until their panic has been reported.
	Overwrites
	// Updates may read what it writes.
	Updates
	// Orders neither reads nor writes, though it is ordered as if it did.
	Orders
)

// Use is the access of an operation that needs an object to stay alive.
func (h *Handle) Use() Access { return Access{Handle: h, Hi: math.MaxInt} }

// ArgumentError names the argument that err is about, if it has a name.
func ArgumentError(name string, err error) error {
	if name == "" {
		return err
	}
	return fmt.Errorf("argument %s: %w", name, err)
}

// extent is some bytes of a resource: those from lo to hi, or else the members of a
// set that spans them. Sets let a replay treat any number of ranges as one.
type extent struct {
	lo, hi int
	set    *interval.Set
}

func (e *extent) nextIn(n int) int {
	if e.set != nil {
		return e.set.NextIn(n)
	}
	return max(n, e.lo)
}

// meets reports whether two extents share a byte.
func (e *extent) meets(o *extent) bool {
	return e.lo < o.hi && o.lo < e.hi && (e.set == o.set || e.meetsOutside(o, nil))
}

// meetsOutside reports whether two extents share a byte that none of the layers has.
func (e *extent) meetsOutside(o *extent, layers []layer) bool {
	for _, l := range layers {
		if l.set == e.set || l.set == o.set {
			return false
		}
	}
	for n := max(e.lo, o.lo); n < min(e.hi, o.hi); {
		next := max(e.nextIn(n), o.nextIn(n))
		for _, l := range layers {
			next = max(next, l.set.NextOut(n))
		}
		if next == n {
			return true
		}
		n = next
	}
	return false
}

// covers reports whether e has all of o. It may miss that one set has all of another.
func (e *extent) covers(o *extent) bool {
	return e.lo <= o.lo && o.hi <= e.hi && (e.set == nil || e.set == o.set || e.set.NextOut(o.lo) >= o.hi)
}

// target is an Access that doesn't keep the user's handle from being collected.
type target struct {
	res *Resource
	extent
	write  bool
	effect Effect
}

func (a *Access) target() target {
	return target{a.Handle.res, extent{lo: a.Lo, hi: a.Hi}, a.Write, a.Effect}
}

// plain reports whether an access to r stands for nothing but itself.
func (r *Resource) plain() bool { return r.more == nil && r.kind != Object }

// throughProxy splits a use of an object from OwnProxy. That object never changes,
// so for its own sake no use waits for another.
func (t target) throughProxy() (object, memory target) {
	memory = t.res.more.targets[0]
	memory.write, memory.effect = memory.write && t.write, t.effect
	t.write = false
	return t, memory
}

// Range is a use of some bytes of a resource.
type Range struct {
	Resource *Resource
	interval.Span
	Write bool
}

func (t target) toRange() Range { return Range{t.res, interval.Span{Lo: t.lo, Hi: t.hi}, t.write} }

// Behind returns what a write to an object from OwnProxy would use.
func (h *Handle) Behind() Range {
	_, memory := target{res: h.res, write: true}.throughProxy()
	return memory.toRange()
}

// appendUses appends what t stands for in ordering. A kernel also reaches the targets
// of a table. The caller holds Context.mu.
func (t target) appendUses(list []target, kernel bool) []target {
	r := t.res
	switch {
	case t.lo >= t.hi:
		return list
	case r.more != nil && r.more.proxy:
		object, memory := t.throughProxy()
		return memory.appendUses(append(list, object), kernel)
	case r.kind == Object && r.addr == 0 && t.lo > 0:
		// Users of an object don't wait for each other, so they count as readers.
		// To be ordered against them, a view within it counts as a writer.
		t.write = true
	}
	if list = append(list, t); r.more != nil && kernel {
		for _, t := range r.more.targets {
			list = t.appendUses(list, kernel)
		}
	}
	return list
}

// appendFlow is like appendUses, for the bytes that t reads and writes.
func (t target) appendFlow(list []target, kernel bool) []target {
	r := t.res
	switch {
	case t.lo >= t.hi || t.effect == Orders:
		return list
	case r.more != nil && r.more.proxy:
		_, memory := t.throughProxy()
		return memory.appendFlow(list, kernel)
	case r.more != nil && kernel:
		for _, t := range r.more.targets {
			list = t.appendFlow(list, kernel)
		}
	}
	if r.kind == Object && r.addr == 0 && !r.hasVariables {
		return list
	}
	return append(list, t)
}

// AppendRanges appends the ranges by which a kernel with these accesses would be ordered.
func (c *Context) AppendRanges(list []Range, accesses []Access) []Range {
	c.mu.Lock()
	defer c.mu.Unlock()
	var room [4]target
	for i := range accesses {
		for _, t := range accesses[i].target().appendUses(room[:0], true) {
			if t.res.isOrdered() {
				list = append(list, t.toRange())
			}
		}
	}
	return list
}

func (r *Resource) isOrdered() bool { return r.ordered || !r.ctx.cfg.Unordered }
