package load

import (
	"errors"
	"fmt"
	"go/ast"
	"go/scanner"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// checked is a package that has been type-checked from source.
type checked struct {
	pkg   *types.Package
	info  *types.Info
	files []*file
	// kernels have valid signatures, and stubs declares their launchers.
	kernels []*Kernel
	stubs   *file

	// fatal errors leave nothing to compile: syntax errors and failed imports.
	fatal diag.List
	// refused is what is wrong with directives and with kernels' declarations.
	refused diag.List
	// typeErrors matter only where kernels reach them. Host code has them in the
	// ordinary course of things, when a kernel has just been changed.
	typeErrors []types.Error

	decls map[types.Object]ast.Node   // see declOf
	defs  map[types.Object]definition // see definitions
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// check type-checks a package from source, unless that has been done.
func (l *Loader) check(n *node) *checked {
	if n.checked != nil {
		return n.checked
	}
	n.checking = true
	defer func() { n.checking = false }()

	c := l.checkPortable(n)
	if c == nil {
		c = l.checkWithStubs(n, l.scan(n))
	}
	n.pkg, n.checked = c.pkg, c
	return c
}

func (l *Loader) checkWithStubs(n *node, files []*file) *checked {
	l.parseAll(files)
	if refused := l.tooLarge(files); refused != nil {
		c := l.typeCheck(n, nil, true)
		c.fatal = refused
		return c
	}
	var stubs *file
	// Nothing can call a launcher without package cuda.
	if hasKernels, _ := l.declares(n); hasKernels && n.imports[launcher.CUDAPath] != nil {
		outline := l.typeCheck(n, files, false)
		l.findKernels(outline)
		var funcs []*types.Func
		for _, k := range outline.kernels {
			funcs = append(funcs, k.Func)
		}
		if len(funcs) > 0 {
			text := launcher.Stubs(outline.pkg, funcs, func(path string) bool { return n.imports[path] != nil })
			stubs = &file{path: filepath.Join(n.Dir, stale.Prefix+".go"), content: []byte(text)}
			l.parse(stubs)
			files = append(slices.Clip(files), stubs)
		}
	}
	c := l.typeCheck(n, files, true)
	c.stubs = stubs
	l.findKernels(c)
	return c
}

func (l *Loader) typeCheck(n *node, files []*file, bodies bool) *checked {
	c := &checked{
		pkg:   types.NewPackage(n.PkgPath, n.Name),
		files: files,
		info:  &types.Info{Defs: map[*ast.Ident]types.Object{}},
	}
	if bodies {
		c.info.Types = map[ast.Expr]types.TypeAndValue{}
		c.info.Uses = map[*ast.Ident]types.Object{}
		c.info.Implicits = map[ast.Node]types.Object{}
		c.info.Instances = map[*ast.Ident]types.Instance{}
		c.info.Scopes = map[ast.Node]*types.Scope{}
		c.info.Selections = map[*ast.SelectorExpr]*types.Selection{}
		c.info.FileVersions = map[*ast.File]string{}
	}
	var syntax []*ast.File
	for _, f := range files {
		syntax = append(syntax, f.syntax)
		c.fatal = append(c.fatal, syntaxErrors(f.err)...)
		if name := f.syntax.Name; f.err == nil && name.Name != n.Name {
			c.fatal = append(c.fatal, l.diagnostic(name.Pos(), fmt.Sprintf("package %s is in the folder of package %s", name.Name, n.Name), ""))
		}
	}
	cfg := &types.Config{
		Sizes:            launcher.Sizes,
		IgnoreFuncBodies: !bodies,
		FakeImportC:      true,
		Importer:         importerFunc(func(path string) (*types.Package, error) { return l.importPath(n, path) }),
		Error: func(err error) {
			if e, ok := errors.AsType[types.Error](err); !ok {
				c.fatal = append(c.fatal, diag.Diagnostic{Message: err.Error()})
			} else if strings.HasPrefix(e.Msg, "could not import ") {
				c.fatal = append(c.fatal, l.diagnostic(e.Pos, e.Msg, ""))
			} else {
				c.typeErrors = append(c.typeErrors, e)
			}
		},
	}
	if n.Module != nil && n.Module.GoVersion != "" {
		cfg.GoVersion = "go" + n.Module.GoVersion
	}
	_ = types.NewChecker(cfg, l.fset, c.pkg, c.info).Files(syntax) // cfg.Error has seen it.
	return c
}

func (l *Loader) importPath(from *node, path string) (*types.Package, error) {
	dep := from.imports[path]
	if dep == nil {
		// Stubs name the elements of slice types that are declared further away.
		deps := closure(from)
		i := slices.IndexFunc(deps, func(n *node) bool { return n.PkgPath == path })
		if i < 0 {
			return nil, fmt.Errorf("the go command did not list %s", path)
		}
		dep = deps[i]
	}
	return l.importNode(dep)
}

func (l *Loader) diagnostic(pos token.Pos, message, hint string) diag.Diagnostic {
	return diag.Diagnostic{Pos: l.fset.Position(pos), Message: message, Hint: hint}
}

func syntaxErrors(err error) diag.List {
	if err == nil {
		return nil
	}
	errs, ok := errors.AsType[scanner.ErrorList](err)
	if !ok {
		return diag.List{{Message: err.Error()}}
	}
	var list diag.List
	for _, e := range errs {
		list = append(list, diag.Diagnostic{Pos: e.Pos, Message: e.Msg})
	}
	return list
}

// declOf returns the FuncDecl, ValueSpec or TypeSpec of a package-level object or method.
func (c *checked) declOf(obj types.Object) ast.Node {
	if c.decls == nil {
		c.decls = map[types.Object]ast.Node{}
		for _, f := range c.files {
			ast.Inspect(f.syntax, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.File, *ast.GenDecl:
					return true
				case *ast.FuncDecl:
					c.decls[c.info.Defs[n.Name]] = n
				case *ast.TypeSpec:
					c.decls[c.info.Defs[n.Name]] = n
				case *ast.ValueSpec:
					for _, name := range n.Names {
						c.decls[c.info.Defs[name]] = n
					}
				}
				return false
			})
		}
	}
	return c.decls[obj]
}
