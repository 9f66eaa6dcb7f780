package opt

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// combineAccesses joins the loads, or the stores, that fill an aligned unit of up to 16 bytes
// of a slice or a local array into one, on condition that the slice is aligned. If more could be joined where a
// stride is a multiple of that, as for the rows of a matrix, that makes a variant of its own.
func combineAccesses(k *kernel) {
	for _, f := range k.refinable() {
		if c := findUnits(k, f, aligner{ofSlices: true}); len(c.units) > 0 && k.requireMultiples(f, c.needs) {
			c.apply()
		}
		c := findUnits(k, f, aligner{ofSlices: true, ofStrides: true})
		if !slices.ContainsFunc(c.needs, func(m multiple) bool { return m.param.Type.IsInt() }) {
			continue
		}
		if k.fork(f, f.Name+wideSuffix) && k.requireMultiples(f, c.needs) {
			c.apply()
		}
	}
}

func findUnits(k *kernel, f *ir.Func, a aligner) *combiner {
	c := &combiner{aliases: k.aliases(f), aligner: a}
	for _, b := range f.Blocks {
		if b.Cold {
			continue
		}
		for _, v := range b.Values {
			c.visit(v)
		}
		c.close(func(*run) bool { return true })
	}
	return c
}

// unit is accesses that can be one.
type unit struct {
	area
	start    int64
	typ      ir.Type
	accesses []access
}

// unitTypes are those of 16, 8 and 4 bytes.
var unitTypes = []ir.Type{ir.Wide, ir.U64, ir.U32}

// filled counts the bytes that the accesses cover.
func (u *unit) filled() int64 {
	var mask uint32
	for _, a := range u.accesses {
		mask |= (1<<a.typ.Size() - 1) << (a.offset - u.start)
	}
	return int64(bits.OnesCount32(mask))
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
	*aliases
	aligner
	open  []*run
	units []*unit
}

// maxOpenRuns keeps long blocks linear.
const maxOpenRuns = 32

func (c *combiner) isVolatile(r *run) bool { return !c.isInvariant(r.root) }

func (c *combiner) visit(v *ir.Value) {
	switch {
	case v.Op == ir.Load || v.Op == ir.Store:
		c.add(locate(v))
	case v.IsRemovable() || v.Op == ir.Assume:
	case v.Op == ir.External && !v.Extern().Exits:
		c.close(c.isVolatile)
	default: // what follows may depend on having come this far
		c.close(func(*run) bool { return true })
	}
}

func (c *combiner) add(where area, a access) {
	c.close(func(r *run) bool {
		switch {
		case r.op == ir.Load && a.Op == ir.Load:
			return r.area == where && slices.ContainsFunc(r.stored, a.overlaps)
		case r.area != where:
			return c.isVolatile(r) && c.mayShare(r.root, where.root)
		case r.op == ir.Load:
			r.stored = append(r.stored, a)
			return false
		default:
			return slices.ContainsFunc(r.accesses, a.overlaps)
		}
	})
	// ptxas does this itself for shared memory.
	if o := c.object(where.root); c.slice(o) == nil && (o == nil || o.Op != ir.Alloc) {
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
		for _, t := range unitTypes {
			rest = c.findFull(r.area, rest, t)
		}
		return true
	})
}

// isAligned adds the needs of an area that is aligned for t.
func (c *combiner) isAligned(where area, t ir.Type) bool {
	zeros, before := bits.TrailingZeros64(uint64(t.Size())), len(c.needs)
	if c.shows(where.root, zeros) && !slices.ContainsFunc(where.terms[:], func(term summand) bool {
		return term.Value != nil && !c.shows(term.Value, zeros-bits.TrailingZeros64(uint64(term.times)))
	}) {
		return true
	}
	c.needs = c.needs[:before]
	return false
}

// findFull keeps the accesses that fill a unit of type t, and returns the others.
func (c *combiner) findFull(where area, accesses []access, t ir.Type) (rest []access) {
	byStart := map[int64][]access{}
	for _, a := range accesses {
		byStart[a.offset&-t.Size()] = append(byStart[a.offset&-t.Size()], a)
	}
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		u := &unit{where, start, t, byStart[start]}
		strays := slices.ContainsFunc(u.accesses, func(a access) bool {
			return a.typ == ir.Ptr || a.typ.Size() >= t.Size() || a.offset%a.typ.Size() != 0
		})
		if !strays && u.filled() == t.Size() && c.isAligned(where, t) {
			c.units = append(c.units, u)
		} else {
			rest = append(rest, u.accesses...)
		}
	}
	return rest
}

// apply makes each unit one access: a load at its first, or a store at its last.
func (c *combiner) apply() {
	ahead := map[*ir.Value][]*ir.Value{}
	for _, u := range c.units {
		at := u.accesses[0]
		if at.Op == ir.Store {
			at = u.accesses[len(u.accesses)-1]
		}
		b := &ir.Builder{Func: c.f, Block: &ir.Block{}, Loc: at.Loc}
		u.combine(b, b.Field(at.Args[0], u.start-at.offset))
		ahead[at.Value] = b.Block.Values
	}
	for _, b := range c.f.Blocks {
		values := b.Values
		b.Values = nil
		for _, v := range values {
			b.Insert(len(b.Values), append(ahead[v], v)...)
		}
	}
	c.f.Sweep()
	removeDeadValues(c.f)
}

func (u *unit) combine(b *ir.Builder, p *ir.Value) {
	if u.accesses[0].Op == ir.Load {
		whole := b.Emit(ir.Load, u.typ, p)
		for _, a := range u.accesses {
			a.Replace(b.EmitInt(ir.Part, a.typ, a.offset-u.start, whole))
		}
		return
	}
	slices.SortFunc(u.accesses, func(x, y access) int { return int(x.offset - y.offset) })
	whole := b.Emit(ir.Pack, u.typ)
	for _, a := range u.accesses {
		whole.Args = append(whole.Args, a.Args[1])
		a.Delete()
	}
	b.Emit(ir.Store, ir.Void, p, whole)
}
