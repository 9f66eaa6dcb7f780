package load

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/directive"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
)

// reach follows names from kernels to the declarations that they use. It is a
// guess that saves compiling several times: it doesn't see calls through
// interfaces, for which the compiler asks with a NeedSourceError.
type reach struct {
	loader *Loader
	byPath map[string]*node
	seen   map[types.Object]bool
	// missing are the reached packages that have no source yet.
	missing []*node
	// errs are the type errors in reached declarations.
	errs diag.List
	// chain leads from a kernel to the declaration that is being read.
	chain []diag.Call
}

// unlikely are packages that the compiler replaces or refuses, and that are
// large or lead to others that are.
var unlikely = []string{"fmt", "os", "reflect", "runtime", "sync", "syscall", "time", launcher.ModulePath + "/internal/cpu"}

func (l *Loader) reachFrom(root *node) *reach {
	r := &reach{loader: l, byPath: map[string]*node{}, seen: map[types.Object]bool{}}
	nodes := closure(root)
	for _, n := range nodes {
		r.byPath[n.PkgPath] = n
	}
	for _, n := range nodes {
		if n.checked == nil {
			continue
		}
		for _, k := range n.checked.kernels {
			if n == root || k.generic() || slices.Contains(root.staleImports.nodes, n) {
				r.object(k.Func)
			}
		}
	}
	if l.mayInstantiate(root) {
		r.genericCallers(nodes)
	}
	return r
}

// genericCallers asks for the packages whose generic code may call a generic launcher.
func (r *reach) genericCallers(nodes []*node) {
	may := map[*node]bool{}
	for _, n := range nodes {
		_, may[n] = r.loader.declares(n)
		for _, dep := range n.imports {
			may[n] = may[n] || may[dep]
		}
	}
	for _, n := range nodes {
		if !may[n] || n.checked == nil {
			continue
		}
		for id := range n.checked.info.Instances {
			if dep := r.nodeOf(n.checked.info.Uses[id]); may[dep] && !dep.fromSource {
				r.missing = append(r.missing, dep)
			}
		}
	}
}

func (r *reach) nodeOf(obj types.Object) *node {
	if obj == nil || obj.Pkg() == nil {
		return nil
	}
	return r.byPath[obj.Pkg().Path()]
}

func (r *reach) object(obj types.Object) {
	if fn, ok := obj.(*types.Func); ok {
		obj = fn.Origin()
	}
	n := r.nodeOf(obj)
	if n == nil || r.seen[obj] || slices.Contains(unlikely, n.PkgPath) {
		return
	}
	r.seen[obj] = true
	needsSource := false
	switch obj := obj.(type) {
	case *types.Func:
		if intrinsic.Lookup(obj.FullName()) != nil {
			return
		}
		recv := obj.Signature().Recv()
		needsSource = recv == nil || !types.IsInterface(recv.Type())
	case *types.Var:
		needsSource = obj.Parent() == obj.Pkg().Scope()
	case *types.Const, *types.TypeName: // for the record
		needsSource = n.checked == nil && n.isRecorded() && !r.loader.importsC(n)
	}
	if n.checked == nil {
		if needsSource {
			r.missing = append(r.missing, n)
		}
		return
	}
	if decl := n.checked.declOf(obj); decl != nil {
		// What an initializer can't do is no error: the value then comes from the host.
		if _, isVar := obj.(*types.Var); !isVar || obj.Type() == types.Typ[types.Invalid] {
			r.declaration(n.checked, obj, decl)
		}
	}
}

func (r *reach) declaration(c *checked, obj types.Object, decl ast.Node) {
	if fn, ok := decl.(*ast.FuncDecl); ok && c.isExtern(fn) {
		decl = fn.Type // The body is for the CPU device alone.
	}
	r.refuse(r.loader.errorsIn(c, decl)...)
	for n := range ast.Preorder(decl) {
		id, _ := n.(*ast.Ident)
		used := c.info.Uses[id]
		if fn, ok := used.(*types.Func); ok && !r.seen[fn.Origin()] {
			r.chain = append(r.chain, diag.Call{Pos: r.loader.diagnostic(id.Pos(), "", "").Pos, Caller: qualified(obj), Callee: qualified(fn)})
			r.object(fn)
			r.chain = r.chain[:len(r.chain)-1]
		} else {
			r.object(used)
		}
	}
}

func qualified(obj types.Object) string {
	if obj.Pkg() == nil {
		return obj.Name()
	}
	return obj.Pkg().Name() + "." + obj.Name()
}

func (r *reach) refuse(errs ...diag.Diagnostic) {
	for _, e := range errs {
		e.Chain = slices.Clone(r.chain)
		r.errs = append(r.errs, e)
	}
}

func (c *checked) isExtern(fn *ast.FuncDecl) bool {
	return slices.ContainsFunc(c.files, func(f *file) bool {
		return slices.ContainsFunc(f.Externs, func(e directive.Extern) bool { return e.Decl == fn })
	})
}
