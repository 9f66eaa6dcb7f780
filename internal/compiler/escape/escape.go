// Package escape finds what pointers may point to, and from that how long each
// allocation lives and which arguments a kernel reads and writes.
//
// It is an inclusion-based analysis that ignores fields and the order of
// statements. Each function is solved alone, with one object for all that a
// parameter leads to, and is known to its callers by a summary. Inlining has
// already supplied most of the context.
package escape

import (
	"golang.org/x/tools/container/intsets"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Objects are numbered. Symbols are negative, and the same in all functions.
// Any other object has the ID of the parameter, allocation or call that it
// stands for, plus one. In a summary, fresh stands for all allocations.
const fresh = 0

type set = intsets.Sparse

// sets makes its members as they are asked for.
type sets map[int]*set

func (m sets) of(n int) *set {
	if m[n] == nil {
		m[n] = new(set)
	}
	return m[n]
}

func members(s *set) []int { return s.AppendTo(nil) }

// effects is what a function does, in terms of objects.
type effects struct {
	// contents has the objects whose addresses are stored in each object.
	contents                sets
	returned, read, written set
}

// Flow is the result of the analysis.
type Flow struct {
	order   []*function
	funcs   map[*ir.Func]*function
	symbols []*ir.Symbol
	numbers map[*ir.Symbol]int
}

type function struct {
	*ir.Func
	flow *Flow
	effects
	summary effects
	// targets has what each value may point to, by ID.
	targets sets
	params  map[int]*ir.Value
	changed bool
}

// Analyze takes all the functions of a program, callees first.
func Analyze(funcs []*ir.Func) *Flow {
	flow := &Flow{funcs: map[*ir.Func]*function{}, numbers: map[*ir.Symbol]int{}}
	for _, fn := range funcs {
		f := &function{Func: fn, flow: flow, targets: sets{}, params: map[int]*ir.Value{}}
		f.contents, f.summary.contents = sets{}, sets{}
		for _, p := range fn.Params {
			f.params[object(p)] = p
		}
		flow.funcs[fn] = f
		flow.order = append(flow.order, f)
	}
	for again := true; again; {
		again = false
		for _, f := range flow.order {
			f.solve()
			again = f.summarize() && f.Recursive || again
		}
	}
	return flow
}

func object(v *ir.Value) int { return v.ID + 1 }

// pointsTo returns the objects that v may point into.
func (f *function) pointsTo(v *ir.Value) *set {
	v = v.Root()
	s := f.targets.of(v.ID)
	switch v.Op {
	case ir.Param, ir.Alloc:
		if v.Type == ir.Ptr {
			s.Insert(object(v))
		}
	case ir.Address:
		if f.flow.numbers[v.Symbol()] == 0 {
			f.flow.symbols = append(f.flow.symbols, v.Symbol())
			f.flow.numbers[v.Symbol()] = -len(f.flow.symbols)
		}
		s.Insert(f.flow.numbers[v.Symbol()])
	}
	return s
}

// grow adds from to s. It doesn't rely on the result of UnionWith, which can
// report a change where there is none.
func grow(s, from *set) bool {
	if from.SubsetOf(s) {
		return false
	}
	s.UnionWith(from)
	return true
}

func (f *function) add(s, from *set) { f.changed = grow(s, from) || f.changed }

// loaded returns what a pointer that is loaded from one of the objects may point to.
func (f *function) loaded(from *set) *set {
	s := new(set)
	for _, o := range members(from) {
		s.UnionWith(f.contents.of(o))
		if f.params[o] != nil || o < 0 && f.flow.symbols[-o-1].HoldsPointers() {
			s.Insert(o)
		}
	}
	return s
}

// reach returns the objects and all that they lead to.
func (f *function) reach(from *set) *set {
	s := new(set)
	for next := from; grow(s, next); {
		next = f.loaded(next)
		next.DifferenceWith(s)
	}
	return s
}

// store records that the objects in into may hold pointers to those in s.
// Symbols are constant or pointer-free.
func (f *function) store(into, s *set) {
	for _, o := range members(into) {
		if o > 0 {
			f.add(f.contents.of(o), s)
		}
	}
}

func (f *function) solve() {
	for f.changed = true; f.changed; {
		f.changed = false
		for v := range f.Values() {
			f.visit(v)
		}
	}
}

func (f *function) visit(v *ir.Value) {
	read, written := Accesses(v)
	for _, p := range read {
		f.read.UnionWith(f.pointsTo(p))
	}
	for _, p := range written {
		f.written.UnionWith(f.pointsTo(p))
	}
	switch {
	case v.Op == ir.Store && v.Args[1].Type == ir.Ptr:
		f.store(f.pointsTo(v.Args[0]), f.pointsTo(v.Args[1]))
	case v.Op == ir.Move && v.Int >= ir.Ptr.Size(): // less aligned memory holds no pointers
		f.store(f.pointsTo(v.Args[0]), f.loaded(f.pointsTo(v.Args[1])))
	case v.Op == ir.Call:
		f.call(v)
	case v.Op == ir.Return:
		for _, p := range pointers(v.Args) {
			f.returned.UnionWith(f.pointsTo(p))
		}
	case v.Type != ir.Ptr:
	case v.Op == ir.Load:
		f.add(f.pointsTo(v), f.loaded(f.pointsTo(v.Args[0])))
	case v.Op == ir.Result:
		f.add(f.pointsTo(v), f.pointsTo(v.Args[0]))
	case v.Op == ir.Phi || v.Op == ir.Select:
		for _, p := range pointers(v.Args) {
			f.add(f.pointsTo(v), f.pointsTo(p))
		}
	}
}

func pointers(values []*ir.Value) []*ir.Value {
	var list []*ir.Value
	for _, v := range values {
		if v.Type == ir.Ptr {
			list = append(list, v)
		}
	}
	return list
}

// Accesses returns the pointers that v itself reads and writes through.
func Accesses(v *ir.Value) (read, written []*ir.Value) {
	switch v.Op {
	case ir.Print, ir.Panic:
		read = pointers(v.Args)
	case ir.External:
		if v.Has(intrinsic.Reads) {
			read = pointers(v.Args)
		}
		if v.Has(intrinsic.Writes) {
			written = pointers(v.Args)
		} else if v.Has(intrinsic.WritesFirst) {
			written = pointers(v.Args)[:1]
		}
	default:
		return v.Memory()
	}
	return read, written
}

// call applies the callee's summary.
func (f *function) call(v *ir.Value) {
	callee := f.flow.funcs[v.Callee()]
	translate := func(s *set) *set {
		out := new(set)
		for _, o := range members(s) {
			switch {
			case o < 0:
				out.Insert(o)
			case o == fresh:
				out.Insert(object(v))
			default:
				out.UnionWith(f.reach(f.pointsTo(v.Args[callee.params[o].Int])))
			}
		}
		return out
	}
	s := &callee.summary
	for o, held := range s.contents {
		var holder set
		holder.Insert(o)
		f.store(translate(&holder), translate(held))
	}
	f.add(f.pointsTo(v), translate(&s.returned))
	f.read.UnionWith(translate(&s.read))
	f.written.UnionWith(translate(&s.written))
}

// outliving returns the objects that the caller can reach after the return.
func (f *function) outliving() *set {
	var roots set
	roots.Copy(&f.returned)
	for o := range f.params {
		roots.UnionWith(f.contents.of(o))
	}
	return f.reach(&roots)
}

// summarize updates the summary, and reports whether it grew.
func (f *function) summarize() bool {
	isLocal := func(o int) bool { return o > 0 && f.params[o] == nil }
	project := func(s *set, keepLocals bool) *set {
		out := new(set)
		for _, o := range members(s) {
			if !isLocal(o) {
				out.Insert(o)
			} else if keepLocals {
				out.Insert(fresh)
			}
		}
		return out
	}
	f.changed = false
	f.add(&f.summary.returned, project(&f.returned, true))
	f.add(&f.summary.read, project(&f.read, false))
	f.add(&f.summary.written, project(&f.written, false))
	for o := range f.params {
		f.add(f.summary.contents.of(o), project(f.contents.of(o), true))
	}
	for _, o := range members(f.outliving()) {
		if isLocal(o) {
			f.add(f.summary.contents.of(fresh), project(f.contents.of(o), true))
		}
	}
	return f.changed
}

// Accesses reports whether a function may read and write through its parameter p.
func (flow *Flow) Accesses(f *ir.Func, p *ir.Value) (reads, writes bool) {
	return flow.funcs[f].read.Has(object(p)), flow.funcs[f].written.Has(object(p))
}

// SymbolWrite is a value that may write to a symbol.
type SymbolWrite struct {
	Symbol *ir.Symbol
	By     *ir.Value
	// Certain is set if the address can be that of nothing else.
	Certain bool
}

// SymbolWrites returns the writes to symbols, those by calls included.
func (flow *Flow) SymbolWrites() []SymbolWrite {
	var list []SymbolWrite
	for _, f := range flow.order {
		for v := range f.Values() {
			var targets []*set
			_, written := Accesses(v)
			for _, p := range written {
				targets = append(targets, f.pointsTo(p))
			}
			if v.Op == ir.Call {
				for i, p := range v.Callee().Params {
					if _, writes := flow.Accesses(v.Callee(), p); writes {
						targets = append(targets, f.reach(f.pointsTo(v.Args[i])))
					}
				}
			}
			// What a foreign function does with a pointer is only assumed.
			known := !v.IsOpaque()
			for _, s := range targets {
				for _, o := range members(s) {
					if o < 0 {
						list = append(list, SymbolWrite{flow.symbols[-o-1], v, known && s.Len() == 1})
					}
				}
			}
		}
	}
	return list
}
