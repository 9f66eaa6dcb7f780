package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// source is a package as one Program has it, if records hold facts about it.
type source struct {
	*node
	// checked is nil if the types came from export data.
	checked *checked
	subject stale.Package
}

// newSource returns nil for the standard library and for Weft's runtime, whose
// meaning stays the same from one release to the next.
func newSource(n *node) *source {
	if !n.isRecorded() {
		return nil
	}
	s := &source{n, n.checked, stale.Package{Path: n.folderPath(), Name: n.Name, Module: n.Module.Path, Version: n.version()}}
	s.subject.Tests = slices.ContainsFunc(n.GoFiles, func(path string) bool { return strings.HasSuffix(path, "_test.go") })
	s.subject.Portable = n.checked != nil && len(n.portable) > 0 && slices.Equal(n.checked.files, n.portable)
	return s
}

func (n *node) isRecorded() bool {
	within := func(path string) bool { return strings.HasPrefix(n.PkgPath+"/", path+"/") }
	isRuntime := within(launcher.GPUPath) || within(launcher.CUDAPath) || within(launcher.ModulePath+"/internal/cpu")
	return n.Module != nil && (!isRuntime || n.PkgPath != n.folderPath())
}

// folderPath is the import path of the package's folder, which an external test doesn't have itself.
func (n *node) folderPath() string {
	if n.PkgPath == n.ForTest+"_test" {
		return n.ForTest
	}
	return n.PkgPath
}

func (n *node) version() string {
	m := n.Module
	if m.Replace != nil {
		m = m.Replace
	}
	return stale.Version(m.Path, m.Version)
}

func (l *Loader) importsC(n *node) bool {
	return slices.ContainsFunc(l.scan(n), func(f *file) bool {
		syntax, err := parser.ParseFile(token.NewFileSet(), f.path, f.content, parser.ImportsOnly)
		return err == nil && slices.Contains((&file{syntax: syntax}).importPaths(), "C")
	})
}

// outline returns the declarations in a package's folder, for every build.
func (n *node) outline(subject stale.Package) (*stale.Folder, error) {
	var err error
	if n.folder == nil {
		n.folder, err = stale.ReadFolder(n.Dir, subject, func(path string) ([]byte, error) { return n.contentOf(path), nil })
	}
	return n.folder, err
}

// recorder writes the records of one Program.
type recorder struct {
	loader  *Loader
	sources map[*types.Package]*source
	// needed are the packages that must be loaded from source first.
	needed map[string]bool
	err    error
}

func (r *recorder) folder(s *source) *stale.Folder {
	folder, err := s.outline(s.subject)
	if err != nil {
		r.err, folder = err, &stale.Folder{}
	}
	return folder
}

// record sets the Record of each unit that has been compiled.
func (l *Loader) record(p *Program, root *node) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if root == nil || root.Module == nil {
		return nil
	}
	r := &recorder{loader: l, sources: p.sources, needed: map[string]bool{}}
	for _, u := range p.Units {
		var entries []stale.Entry
		var facts [][]stale.Fact
		add := func(role stale.Role, name string, more []stale.Fact) {
			entries, facts = append(entries, stale.Entry{Role: role, Name: name}), append(facts, more)
		}
		for i, spec := range u.Specs {
			c := &u.Compiled[i]
			add(stale.Kernel, keyOf(c.Func, spec.Fn.TypeArgs()), r.kernelFacts(spec, u.Output.Kernels[i].Reached))
			c.LayoutVaries = c.Replaces || u.Variant == Library && root.Name != "main" && r.takesForeignTypes(c, root)
		}
		for i, loop := range u.Loops {
			f := r.newFinder(func(*types.Func) bool { return true })
			f.object(u.loopFuncs[i])
			add(stale.Loop, loop.Name, f.finish())
		}
		if root.Module.Path == launcher.ModulePath && u.Group == (Group{}) {
			if generic := r.genericFacts(r.sources[u.Package]); len(generic) > 0 {
				add(stale.Generic, "", generic)
			}
		}
		if len(entries) > 0 {
			u.Record = stale.NewRecord(root.folderPath(), root.Module.Path, entries, facts)
		}
	}
	if len(r.needed) > 0 {
		return &compiler.NeedSourceError{Packages: slices.Sorted(maps.Keys(r.needed))}
	}
	return r.err
}

// keyOf returns "" for an instance that can't be identified, which is refused elsewhere.
func keyOf(kernel *types.Func, typeArgs []types.Type) string {
	if keys, err := launcher.InstanceKeys(kernel, typeArgs); err == nil {
		return keys[0]
	}
	return ""
}

// takesForeignTypes reports whether another module has a say in the layout of a kernel's arguments.
func (r *recorder) takesForeignTypes(c *launcher.Compiled, root *node) bool {
	f := r.newFinder(func(*types.Func) bool { return false })
	for v := range c.Signature.Params().Variables() {
		f.typ(v.Type())
	}
	return slices.ContainsFunc(f.finish(), func(fact stale.Fact) bool { return fact.Package.Module != root.Module.Path })
}

// genericFacts covers what other packages' instances and loops can have copied of a package.
func (r *recorder) genericFacts(s *source) []stale.Fact {
	if s == nil || s.Name == "main" {
		return nil
	}
	f := r.newFinder(func(fn *types.Func) bool { return fn.Pkg() == s.checked.pkg })
	for _, k := range s.checked.kernels {
		if k.generic() {
			f.object(k.Func)
			for _, c := range k.constants {
				f.object(c)
			}
		}
	}
	for _, file := range s.checked.files {
		for n := range ast.Preorder(file.syntax) {
			if call, ok := n.(*ast.CallExpr); ok && isLoop(typeutil.Callee(s.checked.info, call)) {
				f.names(s, file, call.Args[1], map[string]bool{})
			}
		}
	}
	return f.finish()
}

func isLoop(obj types.Object) bool {
	return obj != nil && obj.Name() == "Loop" && obj.Pkg() != nil && obj.Pkg().Path() == launcher.ImplPath
}
