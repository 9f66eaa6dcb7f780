// Package space finds which kind of memory each pointer leads to, from where it starts.
// An access to a known space is faster than a generic one, and its address is often shorter.
package space

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Space is a kind of memory.
type Space uint8

const (
	unreached Space = iota
	// Nil is nil alone.
	Nil
	// Invariant is device memory that nothing writes while the kernel runs.
	Invariant
	Global
	Shared
	Local
	Constant
	// Param is the argument buffer.
	Param
	// Generic is any of them. Pointers have this form in memory and in calls.
	Generic
)

// IsGlobal reports whether s is device memory, in which a generic address serves as it is.
func (s Space) IsGlobal() bool { return s == Invariant || s == Global }

func (s Space) join(t Space) Space {
	switch s, t = min(s, t), max(s, t); {
	case s == t || s == unreached:
		return t
	case t.IsGlobal():
		return t
	default: // Zero is a good address in the other spaces, so even nil makes them generic.
		return Generic
	}
}

// Map has the spaces of one function's pointers.
type Map struct {
	p      *ir.Program
	f      *ir.Func
	values []Space
	// tables is the space of a pointer that is loaded from invariant memory.
	tables Space
}

// Find analyzes a function of p.
func Find(p *ir.Program, f *ir.Func) *Map {
	f.Order()
	m := &Map{p: p, f: f, values: make([]Space, f.NumValues), tables: Invariant}
	if p.TablesLeadOut {
		m.tables = Generic
	}
	for changed := true; changed; {
		changed = false
		for v := range f.Values() {
			if v.Type == ir.Ptr {
				if s := m.values[v.ID].join(m.derive(v)); s != m.values[v.ID] {
					m.values[v.ID], changed = s, true
				}
			}
		}
	}
	return m
}

// Of returns a pointer's space, which is Generic for nil.
func (m *Map) Of(v *ir.Value) Space {
	if s := m.sofar(v); s > Nil {
		return s
	}
	return Generic
}

func (m *Map) sofar(v *ir.Value) Space {
	switch v.Op {
	case ir.Const:
		return Nil
	case ir.Address:
		return ofSymbol[v.Symbol().Space]
	case ir.Param:
		return m.ofParam(v)
	default:
		return m.values[v.ID]
	}
}

var ofSymbol = map[ir.Space]Space{
	ir.ReadOnly: Invariant, ir.HostVar: Invariant, ir.GlobalVar: Global, ir.Shared: Shared, ir.DynamicShared: Shared,
	ir.ConstantVar: Constant, ir.Arguments: Param,
}

func (m *Map) ofParam(v *ir.Value) Space {
	if !slices.Contains(m.p.Entries(), m.f) {
		return Generic
	}
	switch in := m.p.Inputs[v.Int]; {
	case in.Indirect:
		return Param
	case m.f.Variant && in.Invariant:
		return Invariant
	default:
		return Global
	}
}

func (m *Map) derive(v *ir.Value) Space {
	switch v.Op {
	case ir.Local, ir.Alloc:
		return Local
	case ir.Offset, ir.Opaque:
		return m.sofar(v.Args[0])
	case ir.Load:
		switch from := m.sofar(v.Args[0]); from {
		case unreached, Nil:
			return from
		case Invariant:
			return m.tables
		}
	case ir.Phi, ir.Select:
		s := unreached
		for _, a := range v.Args {
			if a.Type == ir.Ptr {
				s = s.join(m.sofar(a))
			}
		}
		return s
	}
	return Generic
}
