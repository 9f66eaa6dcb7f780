package opt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// variable is a scalar within allocated memory, on its way to becoming values.
type variable struct {
	offset int64
	typ    ir.Type
	// home is the block of the allocation, as long as no other block assigns.
	home *ir.Block
}

// cell is an allocation, and the variables in it.
type cell struct {
	variables []*variable
	at        map[int64]*variable
	types     []ir.Type
	// cuts are the offsets at which a Zero starts or ends.
	cuts []int64
	// pinned is set if the memory has to stay, and punned if accesses of different types overlap.
	pinned, punned bool
}

// promote turns memory into values where it is only loaded and stored, at
// constant offsets. It reports whether it found any.
func promote(f *ir.Func) bool {
	f.Order()
	cells := findCells(f)
	if unpun(f, cells) {
		cells = findCells(f)
	}
	if maps.DeleteFunc(cells, func(_ *ir.Value, c *cell) bool { return c.pinned || c.punned }); len(cells) == 0 {
		return false
	}
	p := &promoter{f, map[definition]*ir.Value{}, map[definition]*ir.Value{}, nil}
	var loads []func()
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if c := cells[v]; c != nil {
				p.clear(b, c, 0, v.Args[0].Int)
			}
			if v.Op != ir.Load && v.Op != ir.Store && v.Op != ir.Zero {
				continue
			}
			base, offset := v.Args[0].Base()
			c := cells[base]
			switch {
			case c == nil:
			case v.Op == ir.Zero:
				p.clear(b, c, offset, v.Args[1].Int)
				v.Delete()
			case v.Op == ir.Store:
				p.assign(b, c.at[offset], v.Args[1])
				v.Delete()
			default:
				x := c.at[offset]
				if value := p.atEnd[definition{b, x}]; value != nil {
					loads = append(loads, func() { v.Replace(value) })
				} else {
					loads = append(loads, func() { v.Replace(p.valueAtStart(b, x)) })
				}
			}
		}
	}
	for _, replace := range loads {
		replace()
	}
	p.finishPhis()
	f.Sweep()
	removeDeadValues(f)
	return true
}

// findCells looks at each allocation of a constant size.
func findCells(f *ir.Func) map[*ir.Value]*cell {
	cells := map[*ir.Value]*cell{}
	for v := range f.Values() {
		if v.Op == ir.Alloc && v.Args[0].IsConst() {
			cells[v] = &cell{at: map[int64]*variable{}}
		}
	}
	for v := range f.Values() {
		for i, a := range v.Args {
			base, offset := a.Base()
			c := cells[base]
			switch {
			case c == nil:
			case i == 0 && v.Op == ir.Load:
				c.access(base, offset, v.Type)
			case i == 0 && v.Op == ir.Store:
				c.access(base, offset, v.Args[1].Type)
			case i == 0 && v.Op == ir.Zero && v.Args[1].IsConst():
				c.cuts = append(c.cuts, offset, offset+v.Args[1].Int)
			case i == 0 && v.Op == ir.Offset && v.Args[1].IsConst():
			default:
				c.pinned = true
			}
		}
	}
	for _, c := range cells {
		slices.SortFunc(c.variables, func(a, b *variable) int { return cmp.Compare(a.offset, b.offset) })
		for i := 1; i < len(c.variables); i++ {
			before := c.variables[i-1]
			c.punned = c.punned || before.offset+before.typ.Size() > c.variables[i].offset
		}
		c.pinned = c.pinned || slices.ContainsFunc(c.cuts, c.isInsideVariable)
	}
	return cells
}

func (c *cell) isInsideVariable(offset int64) bool {
	for start := offset - 1; start > offset-ir.Wide.Size(); start-- {
		if x := c.at[start]; x != nil && offset < start+x.typ.Size() {
			return true
		}
	}
	return false
}

func (c *cell) access(alloc *ir.Value, offset int64, t ir.Type) {
	x := c.at[offset]
	if x == nil {
		x = &variable{offset, t, alloc.Block}
		c.at[offset] = x
		c.variables = append(c.variables, x)
	}
	if c.punned = c.punned || x.typ != t; !slices.Contains(c.types, t) {
		c.types = append(c.types, t)
	}
	// Memory outside the allocation is only named behind a check that fails.
	c.pinned = c.pinned || offset%t.Size() != 0 || offset < 0 || offset > alloc.Args[0].Int-t.Size()
}

type definition struct {
	block    *ir.Block
	variable *variable
}

// promoter builds SSA form on demand, as Braun and others describe. It leaves
// needless phis to simplify.
type promoter struct {
	f              *ir.Func
	atEnd, atStart map[definition]*ir.Value
	phis           []definition
}

func (p *promoter) assign(b *ir.Block, x *variable, value *ir.Value) {
	p.atEnd[definition{b, x}] = value
	if b != x.home {
		x.home = nil
	}
}

func (p *promoter) clear(b *ir.Block, c *cell, offset, size int64) {
	for _, x := range c.variables {
		if offset <= x.offset && x.offset < offset+size {
			p.assign(b, x, p.f.Const(x.typ, 0))
		}
	}
}

func (p *promoter) valueAtEnd(b *ir.Block, x *variable) *ir.Value {
	if value := p.atEnd[definition{b, x}]; value != nil {
		return value
	}
	return p.valueAtStart(b, x)
}

func (p *promoter) valueAtStart(b *ir.Block, x *variable) *ir.Value {
	if x.home != nil {
		return p.atEnd[definition{x.home, x}]
	}
	d := definition{b, x}
	if p.atStart[d] == nil {
		if len(b.Preds) == 1 {
			p.atStart[d] = p.valueAtEnd(b.Preds[0], x)
		} else {
			p.atStart[d] = p.f.NewValue(ir.Phi, x.typ)
			p.phis = append(p.phis, d)
		}
	}
	return p.atStart[d]
}

func (p *promoter) finishPhis() {
	added := make([][]*ir.Value, p.f.NumBlocks)
	for ; len(p.phis) > 0; p.phis = p.phis[1:] { // finishing one can add more
		d := p.phis[0]
		phi := p.atStart[d]
		for _, pred := range d.block.Preds {
			phi.Args = append(phi.Args, p.valueAtEnd(pred, d.variable))
		}
		added[d.block.ID] = append(added[d.block.ID], phi)
	}
	for _, b := range p.f.Blocks {
		b.Insert(0, added[b.ID]...)
	}
}

// demote makes regions safe to copy: a value that is used outside its region
// goes there through memory, which promote later turns into the right phis.
// Blocks in no region map to nil.
func demote[R any](f *ir.Func, region func(*ir.Block) *R) {
	gatherResults(f)
	slots := map[*ir.Value]*ir.Value{}
	var allocs []*ir.Value
	for _, b := range f.Blocks {
		var values []*ir.Value
		reload := func(user *ir.Value, i int, pos *ir.Loc) {
			a := user.Args[i]
			if a.Block == nil || region(a.Block) == nil || region(a.Block) == region(b) {
				return
			}
			if slots[a] == nil {
				slots[a] = f.NewValue(ir.Alloc, ir.Ptr, f.Int(a.Type.Size()))
				slots[a].Int = a.Type.Size()
				allocs = append(allocs, slots[a])
			}
			load := f.NewValue(ir.Load, a.Type, slots[a])
			load.Block, load.Loc, user.Args[i] = b, pos, load
			values = append(values, load)
		}
		for _, v := range b.Values {
			if v.Op.IsTerminator() {
				for _, s := range b.Succs {
					for _, phi := range s.Phis() {
						reload(phi, s.PredIndex(b), v.Loc)
					}
				}
			}
			for i := range v.Args {
				if v.Op != ir.Phi {
					reload(v, i, v.Loc)
				}
			}
			values = append(values, v)
		}
		b.Values = values
	}
	for _, b := range f.Blocks {
		var stores []*ir.Value
		for _, v := range b.Values {
			if slots[v] != nil {
				stores = append(stores, f.NewValue(ir.Store, ir.Void, slots[v], v))
			}
		}
		b.Append(stores...)
	}
	f.Blocks[0].Insert(0, allocs...)
}

// gatherResults moves each Result to its call's block, since a call can't go through
// memory. Merging equal calls can leave the two apart.
func gatherResults(f *ir.Func) {
	isApart := func(v *ir.Value) bool { return v.Op == ir.Result && v.Args[0].Block != v.Block }
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool {
			if !isApart(v) {
				return false
			}
			v.Limit = 0
			v.Args[0].Block.Append(v)
			return true
		})
	}
}
