package load

import (
	"go/ast"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/lower"
	"github.com/weft-gpu/weft/internal/stale"
)

// factFinder lists what one kernel or loop relies on: the functions that it was compiled
// from, and all that their names lead to. Of any other function only the signature matters.
type factFinder struct {
	*recorder
	// hasBody reports whether a function's body was compiled.
	hasBody func(*types.Func) bool

	facts     []stale.Fact
	seen      map[types.Object]bool
	pending   []types.Object
	seenTypes typeutil.Map
	// structs are the types that have been met and embed others. selected has the
	// names of fields and methods, with an object of each name for its package.
	structs  []*types.Named
	selected map[string]types.Object
	// formats is set if a value may be printed through its own methods.
	formats bool
}

func (r *recorder) newFinder(hasBody func(*types.Func) bool) *factFinder {
	return &factFinder{recorder: r, hasBody: hasBody, seen: map[types.Object]bool{}, selected: map[string]types.Object{}}
}

// kernelFacts returns the facts of a compiled kernel.
func (r *recorder) kernelFacts(spec compiler.Spec, reached lower.Reached) []stale.Fact {
	bodies, asserted := map[*types.Func]bool{}, map[string]bool{}
	for _, fn := range reached.Funcs {
		assertedMethods(fn, asserted)
		for fn.Parent() != nil {
			fn = fn.Parent()
		}
		if obj, ok := fn.Object().(*types.Func); ok {
			bodies[obj.Origin()] = true
		}
	}
	f := r.newFinder(func(fn *types.Func) bool { return bodies[fn] })
	for fn := range bodies {
		f.object(fn)
		if fn.Signature().Recv() != nil {
			f.selected[fn.Id()] = fn
		}
	}
	for _, c := range spec.Constants {
		f.object(c)
	}
	for _, t := range slices.Concat(spec.Fn.TypeArgs(), reached.Boxed) {
		f.typ(t)
	}
	for _, literal := range reached.Placed {
		f.lines(literal)
	}
	if f.drain(); f.formats {
		for _, name := range []string{"Error", "Format", "GoString", "String"} {
			asserted[name] = true
		}
	}
	for _, t := range reached.Boxed {
		for name := range asserted {
			f.method(t, name, map[types.Type]bool{})
		}
	}
	return f.finish()
}

// lines notes where the declaration around a function literal has its literals.
func (f *factFinder) lines(literal *ssa.Function) {
	s := f.sources[globals.PackageOf(literal)]
	if s == nil || s.checked == nil {
		return
	}
	for _, file := range s.checked.files {
		path, _ := astutil.PathEnclosingInterval(file.syntax, literal.Pos(), literal.Pos())
		for _, n := range slices.Backward(path) {
			var name *ast.Ident
			if fn, ok := n.(*ast.FuncDecl); ok {
				name = fn.Name
			} else if spec, ok := n.(*ast.ValueSpec); ok {
				name = spec.Names[0]
			} else {
				continue
			}
			at := f.loader.fset.PositionFor(name.Pos(), false)
			if decl := f.folder(s).Find(at.Filename, at.Offset); decl != nil {
				f.add(s, stale.Fact{Kind: stale.Lines, Name: decl.Name, Sum: decl.Sum(stale.Lines)})
			}
			return
		}
	}
}

// assertedMethods adds the methods that a function looks for at run time.
func assertedMethods(fn *ssa.Function, names map[string]bool) {
	for _, block := range fn.Blocks {
		for _, instr := range block.Instrs {
			if assert, ok := instr.(*ssa.TypeAssert); ok && types.IsInterface(assert.AssertedType) {
				for m := range assert.AssertedType.Underlying().(*types.Interface).Methods() {
					names[m.Name()] = true
				}
			}
		}
	}
}

// finish adds that no new method hides a promoted one, and returns the facts.
func (f *factFinder) finish() []stale.Fact {
	f.drain()
	selected := slices.Collect(maps.Values(f.selected))
	for _, t := range f.structs {
		for _, obj := range selected {
			if _, path, _ := types.LookupFieldOrMethod(t, true, obj.Pkg(), obj.Name()); len(path) > 1 {
				f.method(t, obj.Name(), map[types.Type]bool{})
			}
		}
	}
	f.drain()
	return f.facts
}

// method notes whether a type has a method of some name, and if not, whether those that it embeds do.
func (f *factFinder) method(t types.Type, name string, seen map[types.Type]bool) {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		t = p.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && !types.IsInterface(named) {
		if seen[named] {
			return
		}
		seen[named] = true
		for m := range named.Methods() {
			if m.Name() == name {
				f.object(m)
				return
			}
		}
		if obj := named.Obj(); obj.Parent() == obj.Pkg().Scope() {
			f.add(f.sources[obj.Pkg()], stale.Fact{Kind: stale.Absent, Name: obj.Name() + "." + name})
		}
	}
	if s, ok := t.Underlying().(*types.Struct); ok {
		for field := range s.Fields() {
			if field.Embedded() {
				f.method(field.Type(), name, seen)
			}
		}
	}
}

// typ visits the types that spell t.
func (f *factFinder) typ(t types.Type) {
	if f.seenTypes.Set(t, true) != nil {
		return
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		f.object(t.Obj())
		for arg := range t.TypeArgs().Types() {
			f.typ(arg)
		}
	case interface{ Elem() types.Type }:
		f.typ(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			f.typ(field.Type())
		}
	}
}

func (f *factFinder) object(obj types.Object) {
	if fn, ok := obj.(*types.Func); ok {
		obj = fn.Origin()
	}
	if !f.seen[obj] && f.sources[obj.Pkg()] != nil {
		f.seen[obj], f.pending = true, append(f.pending, obj)
	}
}

func (f *factFinder) drain() {
	for len(f.pending) > 0 {
		obj := f.pending[len(f.pending)-1]
		f.pending = f.pending[:len(f.pending)-1]
		f.declaration(f.sources[obj.Pkg()], obj)
	}
}

func (f *factFinder) declaration(s *source, obj types.Object) {
	if s.checked == nil {
		if !f.loader.importsC(s.node) { // Its constants would have no values as source.
			f.needed[s.PkgPath] = true
		}
		return
	}
	at := f.loader.fset.PositionFor(obj.Pos(), false)
	decl, d := f.folder(s).Find(at.Filename, at.Offset), s.checked.definitions()[obj]
	if decl == nil || d.file == nil {
		return // a stub, a field, or a function's variable
	}
	kind, code := stale.Whole, d.code
	switch obj := obj.(type) {
	case *types.Func:
		fn := code.(*ast.FuncDecl)
		if isExtern := f.extern(s, d.file, fn); isExtern || !f.hasBody(obj) {
			head := *fn
			head.Body = nil
			kind, code = stale.Head, &head
		}
	case *types.TypeName:
		if t, ok := obj.Type().(*types.Named); ok && embeds(t) {
			f.structs = append(f.structs, t)
		}
	}
	imports := map[string]bool{}
	f.names(s, d.file, code, imports)
	f.add(s, stale.Fact{Kind: kind, Name: decl.Name, Sum: decl.Sum(kind), Imports: strings.Join(slices.Sorted(maps.Keys(imports)), ",")})
}

func embeds(t types.Type) bool {
	s, ok := t.Underlying().(*types.Struct)
	return ok && slices.ContainsFunc(slices.Collect(s.Fields()), (*types.Var).Embedded)
}

// extern reports whether a device function stands for fn, and notes its file.
func (f *factFinder) extern(s *source, in *file, fn *ast.FuncDecl) bool {
	for _, e := range in.Externs {
		if e.Decl == fn {
			content, _ := os.ReadFile(filepath.Join(s.Dir, e.File)) // The compiler has read it, if it matters.
			f.add(s, stale.Fact{Kind: stale.Extern, Name: e.File, Sum: stale.HashText(string(content))})
			return true
		}
	}
	return false
}

// names follows the names in a piece of a file, and adds the imports that they go through.
func (f *factFinder) names(s *source, in *file, code ast.Node, imports map[string]bool) {
	info := s.checked.info
	through := func(pkg *types.Package, name string) {
		for _, spec := range in.syntax.Imports {
			if local := info.PkgNameOf(spec); local != nil && local.Imported() == pkg && local.Name() == name {
				path, _ := strconv.Unquote(spec.Path.Value)
				if spec.Name == nil {
					name = ""
				}
				imports[stale.Import(name, path)] = true
				return
			}
		}
	}
	for n := range ast.Preorder(code) {
		id, _ := n.(*ast.Ident)
		switch obj := info.Uses[id]; {
		case obj == nil:
		case obj.Parent() == types.Universe:
			f.formats = f.formats || obj.Name() == "panic"
			f.add(s, stale.Fact{Kind: stale.Absent, Name: obj.Name()})
		case obj.Parent() == nil: // a field or a method
			f.selected[obj.Id()] = obj
			if _, isMethod := obj.(*types.Func); isMethod {
				f.object(obj)
			}
		case obj.Pkg() != s.checked.pkg:
			through(obj.Pkg(), ".")
			f.object(obj)
		default:
			if name, ok := obj.(*types.PkgName); ok {
				f.formats = f.formats || name.Imported().Path() == "fmt"
				through(name.Imported(), name.Name())
			} else if !contains(code, obj.Pos()) {
				f.object(obj)
			}
		}
	}
}

// add notes a fact about a package, unless that is nil.
func (f *factFinder) add(s *source, fact stale.Fact) {
	if s == nil {
		return
	}
	fact.Package = s.subject
	if fact.Kind != stale.Extern {
		fact.When = f.folder(s).When(fact)
	}
	f.facts = append(f.facts, fact)
}

// definition is the syntax that gives a name its meaning.
type definition struct {
	file *file
	code ast.Node
}

// definitions includes the types and constants that functions declare.
func (c *checked) definitions() map[types.Object]definition {
	if c.defs != nil {
		return c.defs
	}
	c.defs = map[types.Object]definition{}
	for _, f := range c.files {
		for n := range ast.Preorder(f.syntax) {
			switch decl := n.(type) {
			case *ast.FuncDecl:
				c.defs[c.info.Defs[decl.Name]] = definition{f, decl}
			case *ast.TypeSpec:
				c.defs[c.info.Defs[decl.Name]] = definition{f, decl}
			case *ast.GenDecl:
				c.defineValues(f, decl)
			}
		}
	}
	return c.defs
}

func (c *checked) defineValues(f *file, decl *ast.GenDecl) {
	var last *ast.ValueSpec // A constant with neither type nor value repeats it.
	for _, spec := range decl.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok {
			return
		}
		if last == nil || spec.Type != nil || len(spec.Values) > 0 {
			last = spec
		}
		for _, name := range spec.Names {
			c.defs[c.info.Defs[name]] = definition{f, last}
		}
	}
}
