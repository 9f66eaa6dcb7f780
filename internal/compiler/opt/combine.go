package opt

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// combineAccesses joins the loads, or the stores, that fill an aligned unit of
// up to 16 bytes of a slice into one. In the fast entry slices are aligned, and
// those that are written overlap no other.
func combineAccesses(k *kernel) {
	if k.Fast == nil {
		return
	}
	for _, b := range k.Fast.Blocks {
		c := &combiner{kernel: k, ahead: map[*ir.Value][]*ir.Value{}}
		for _, v := range b.Values {
			c.visit(v)
		}
		c.close(func(*run) bool { return true })
		values := b.Values
		b.Values = nil
		for _, v := range values {
			b.Insert(len(b.Values), append(c.ahead[v], v)...)
		}
		for _, edit := range c.edits {
			edit()
		}
	}
	k.Fast.Sweep()
	removeDeadValues(k.Fast)
}

// area is the part of an address that isn't constant.
type area struct {
	root    *ir.Value
	indices [2]*ir.Value
	strides [2]int64
}

type access struct {
	*ir.Value
	offset int64
	typ    ir.Type
}

func (a access) overlaps(b access) bool {
	return a.offset < b.offset+b.typ.Size() && b.offset < a.offset+a.typ.Size()
}

// run is loads that could all be made at the first, or stores at the last.
type run struct {
	area
	op       ir.Op
	accesses []access
	// stored has what a later load of the run must not be moved across.
	stored []access
}

type combiner struct {
	*kernel
	open []*run
	// ahead has the new values that go before each old one.
	ahead map[*ir.Value][]*ir.Value
	edits []func()
}

// maxOpenRuns keeps long blocks linear.
const maxOpenRuns = 32

func locate(v *ir.Value) (area, access) {
	var where area
	a := access{Value: v, typ: v.Type}
	if v.Op == ir.Store {
		a.typ = v.Args[1].Type
	}
	p := v.Args[0]
	for n := 0; p.Op == ir.Offset && (n < len(where.indices) || p.Args[1].IsConst()); p = p.Args[0] {
		i := p.Args[1]
		if i.Op == ir.Add && i.Args[1].IsConst() {
			a.offset, i = a.offset+i.Args[1].Int*p.Int, i.Args[0]
		}
		if i.IsConst() {
			a.offset += i.Int * p.Int
		} else {
			where.indices[n], where.strides[n] = i, p.Int
			n++
		}
	}
	where.root = p
	return where, a
}

// slice returns the argument whose address p is, or nil.
func (k *kernel) slice(p *ir.Value) *abi.Param {
	if p.Op != ir.Param || k.Kernel.Params[k.Inputs[p.Int].Param].Kind != abi.SliceParam {
		return nil
	}
	return &k.Kernel.Params[k.Inputs[p.Int].Param]
}

func (c *combiner) mayChange(r *run) bool { return !c.Inputs[r.root.Int].Invariant }

func (c *combiner) visit(v *ir.Value) {
	switch {
	case v.Op == ir.Load || v.Op == ir.Store:
		c.add(locate(v))
	case v.IsRemovable() || v.Op == ir.Assume:
	case v.Op == ir.External && !v.Extern().Exits:
		c.close(c.mayChange)
	default: // what follows may depend on having come this far
		c.close(func(*run) bool { return true })
	}
}

func (c *combiner) add(where area, a access) {
	root := where.root.Root()
	isKnown := root.Op == ir.Param || root.Op == ir.Alloc || root.Op == ir.Address && !isGlobalVar(root)
	c.close(func(r *run) bool {
		switch {
		case r.op == ir.Load && a.Op == ir.Load:
			return r.area == where && slices.ContainsFunc(r.stored, a.overlaps)
		case r.area != where:
			return c.mayChange(r) && (r.root == root || !isKnown)
		case r.op == ir.Load:
			r.stored = append(r.stored, a)
			return false
		default:
			return slices.ContainsFunc(r.accesses, a.overlaps)
		}
	})
	if c.slice(where.root) == nil {
		return
	}
	i := slices.IndexFunc(c.open, func(r *run) bool { return r.area == where && r.op == a.Op })
	if i < 0 {
		if len(c.open) == maxOpenRuns {
			oldest := c.open[0]
			c.close(func(r *run) bool { return r == oldest })
		}
		r := &run{area: where, op: a.Op}
		for _, earlier := range c.open {
			// Stores that are still open may yet move down, past this load.
			if earlier.area == where && earlier.op == ir.Store {
				r.stored = slices.Clone(earlier.accesses)
			}
		}
		i, c.open = len(c.open), append(c.open, r)
	}
	c.open[i].accesses = append(c.open[i].accesses, a)
}

// close ends the runs for which ends holds, and combines what it can of them.
func (c *combiner) close(ends func(*run) bool) {
	c.open = slices.DeleteFunc(c.open, func(r *run) bool {
		if !ends(r) {
			return false
		}
		rest := r.accesses
		for _, t := range []ir.Type{ir.Wide, ir.U64, ir.U32} {
			if r.alignment() >= t.Size() {
				rest = c.combineUnits(rest, t)
			}
		}
		return true
	})
}

func (a area) alignment() int64 {
	zeros := bits.TrailingZeros64(abi.FastAlign)
	for n, i := range a.indices {
		if i != nil {
			zeros = min(zeros, trailingZeros(i, nil, maxTrendDepth/2)+bits.TrailingZeros64(uint64(a.strides[n])))
		}
	}
	return 1 << zeros
}

// combineUnits combines the accesses that fill a unit of type t, and returns the others.
func (c *combiner) combineUnits(accesses []access, t ir.Type) (rest []access) {
	units := map[int64][]access{}
	for _, a := range accesses {
		units[a.offset&-t.Size()] = append(units[a.offset&-t.Size()], a)
	}
	for _, start := range slices.Sorted(maps.Keys(units)) {
		unit := units[start]
		filled := 0
		for _, a := range unit {
			filled |= (1<<a.typ.Size() - 1) << (a.offset - start)
		}
		if filled != 1<<t.Size()-1 || slices.ContainsFunc(unit, func(a access) bool { return a.typ.Size() >= t.Size() }) {
			rest = append(rest, unit...)
		} else {
			c.combine(unit, start, t)
		}
	}
	return rest
}

func (c *combiner) combine(unit []access, start int64, t ir.Type) {
	at := unit[0]
	if at.Op == ir.Store {
		at = unit[len(unit)-1]
	}
	b := &ir.Builder{Func: c.Fast, Block: &ir.Block{}, Loc: at.Loc}
	p := b.Field(at.Args[0], start-at.offset)
	if at.Op == ir.Load {
		whole := b.Emit(ir.Load, t, p)
		for _, a := range unit {
			part := b.EmitInt(ir.Part, a.typ, a.offset-start, whole)
			c.edits = append(c.edits, func() { a.Replace(part) })
		}
	} else {
		slices.SortFunc(unit, func(x, y access) int { return int(x.offset - y.offset) })
		whole := b.Emit(ir.Pack, t)
		for _, a := range unit {
			whole.Args = append(whole.Args, a.Args[1])
			c.edits = append(c.edits, a.Delete)
		}
		b.Emit(ir.Store, ir.Void, p, whole)
	}
	c.ahead[at.Value] = b.Block.Values
}
