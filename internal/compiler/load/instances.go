package load

import (
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"
)

// instance is an instance of a generic kernel, or of a loop for cudaimpl.Loop.
type instance struct {
	fn     *ssa.Function
	kernel *Kernel
	loop   string // its name, if it is no kernel
	// pos is where the package's own code starts the way to it.
	pos token.Pos
}

// instanceFinder walks from a package's code through the instances of generic
// functions and methods that it mentions. It doesn't enter the plain functions
// of other packages, whose instances those packages compile.
type instanceFinder struct {
	prog    *ssa.Program
	kernels map[*types.Func]*Kernel // the generic ones
	// enter holds the packages whose generic code may lead to a kernel.
	enter map[*types.Package]bool

	seen      map[*ssa.Function]bool
	seenTypes typeutil.Map
	found     []instance
	// named holds all that has ever been found, by name.
	named map[string][]*ssa.Function
}

// file visits the code of one file.
func (w *instanceFinder) file(c *checked, f *file) {
	for _, decl := range f.syntax.Decls {
		for _, name := range declaredNames(decl) {
			if obj, ok := c.info.Defs[name].(*types.Func); ok {
				if sig := obj.Signature(); sig.TypeParams().Len()+sig.RecvTypeParams().Len() == 0 {
					w.body(w.prog.FuncValue(obj), token.NoPos, nil)
				}
			}
		}
	}
	w.body(w.prog.Package(c.pkg).Func("init"), token.NoPos, f)
}

// body visits a function's instructions, or only those within a file. From is
// valid once the walk has left the package's own code.
func (w *instanceFinder) body(fn *ssa.Function, from token.Pos, within *file) {
	if fn == nil {
		return
	}
	var operands []*ssa.Value
	for _, block := range fn.Blocks {
		last := token.NoPos
		for _, instr := range block.Instrs {
			if instr.Pos().IsValid() {
				last = instr.Pos()
			}
			if within != nil && last.IsValid() && !contains(within.syntax, last) {
				continue
			}
			pos := from
			if !pos.IsValid() {
				pos = last
			}
			if call, ok := instr.(*ssa.Call); ok {
				w.loop(call.Common())
			}
			for _, op := range instr.Operands(operands[:0]) {
				if callee, ok := (*op).(*ssa.Function); ok {
					w.function(callee, from, pos)
				}
			}
			if boxed, ok := instr.(*ssa.MakeInterface); ok {
				w.methods(boxed.X.Type(), pos)
			}
		}
	}
}

// loop notes the instance that a call gives to cudaimpl.Loop.
func (w *instanceFinder) loop(call *ssa.CallCommon) {
	callee := call.StaticCallee()
	if callee == nil || !isLoop(callee.Object()) {
		return
	}
	name, _ := call.Args[0].(*ssa.Const)
	if fn, _ := call.Args[1].(*ssa.Function); name != nil && fn != nil && !slices.ContainsFunc(w.found, func(in instance) bool { return in.fn == fn }) {
		w.found = append(w.found, instance{fn: fn, loop: constant.StringVal(name.Value)})
	}
}

func (w *instanceFinder) function(fn *ssa.Function, from, pos token.Pos) {
	if fn == nil || w.seen[fn] {
		return
	}
	w.seen[fn] = true
	obj, _ := fn.Object().(*types.Func)
	switch {
	case fn.Parent() != nil: // a closure of the function being visited
		w.body(fn, from, nil)
	case obj == nil || fn.Pkg != nil || !w.enter[obj.Pkg()]:
	case w.kernels[obj.Origin()] != nil:
		w.found = append(w.found, instance{fn: fn, kernel: w.kernels[obj.Origin()], pos: pos})
		if name := instanceName(fn, (*types.Package).Path); !slices.Contains(w.named[name], fn) {
			w.named[name] = append(w.named[name], fn)
		}
	default: // an instance, or a wrapper of a method
		w.body(fn, pos, nil)
	}
}

// methods visits what can be called through an interface that holds a t.
func (w *instanceFinder) methods(t types.Type, pos token.Pos) {
	if w.seenTypes.Set(t, true) != nil {
		return
	}
	for sel := range w.prog.MethodSets.MethodSet(t).Methods() {
		if w.enter[sel.Obj().Pkg()] {
			w.function(w.prog.MethodValue(sel), pos, pos)
		}
	}
}

// newInstanceFinder returns a finder that has seen the instances that root's
// imports compile, or nil if there is no generic kernel to find.
func (l *Loader) newInstanceFinder(prog *ssa.Program, root *node, v Variant) *instanceFinder {
	w := &instanceFinder{
		prog: prog, kernels: map[*types.Func]*Kernel{}, enter: map[*types.Package]bool{},
		seen: map[*ssa.Function]bool{}, named: map[string][]*ssa.Function{},
	}
	var owners []*checked
	for _, n := range closure(root) {
		_, generic := l.declares(n)
		leads := generic
		for _, dep := range n.imports {
			leads = leads || w.enter[dep.pkg]
		}
		if !leads || n.pkg == nil {
			continue
		}
		w.enter[n.pkg] = true
		if !generic {
			continue
		}
		owners = append(owners, n.checked)
		for _, k := range n.checked.kernels {
			if k.generic() {
				w.kernels[k.Func] = k
			}
		}
	}
	if len(w.kernels) == 0 {
		return nil
	}
	// Only the packages that declare generic kernels are relied on. Whether
	// others have source depends on what else has been loaded.
	for _, c := range append(owners, root.checked) {
		prog.Package(c.pkg).Build()
		w.walk(c, slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool {
			own := c == root.checked && f.isTest() == (v != Library)
			return own || f == c.stubs || f.buildConstraint() != ""
		}), true)
	}
	return w
}

// walk returns the instances that files reach and that were not seen before,
// in an order that depends only on the set. Later walks leave them out if keep is set.
func (w *instanceFinder) walk(c *checked, files []*file, keep bool) []instance {
	if !keep {
		w = &instanceFinder{prog: w.prog, kernels: w.kernels, enter: w.enter, seen: maps.Clone(w.seen), named: w.named}
	}
	w.found = nil
	for _, f := range files {
		w.file(c, f)
	}
	slices.SortStableFunc(w.found, func(a, b instance) int {
		return strings.Compare(instanceName(a.fn, (*types.Package).Path), instanceName(b.fn, (*types.Package).Path))
	})
	return w.found
}

// afresh returns a finder that has seen nothing.
func (w *instanceFinder) afresh() *instanceFinder {
	return &instanceFinder{prog: w.prog, kernels: w.kernels, enter: w.enter, seen: map[*ssa.Function]bool{}, named: w.named}
}

// hasNamesake reports whether another instance differs from fn only in which
// function declares a type.
func (w *instanceFinder) hasNamesake(fn *ssa.Function) bool {
	return len(w.named[instanceName(fn, (*types.Package).Path)]) > 1
}
