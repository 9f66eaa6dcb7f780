package lower

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

const gpuPath = "github.com/weft-gpu/weft/gpu"

// packagePath returns the import path of the package that declares fn, or "".
func packagePath(fn *ssa.Function) string {
	if pkg := globals.PackageOf(fn); pkg != nil {
		return pkg.Path()
	}
	return ""
}

// fullName returns the name by which tables know a declared function, or "".
func fullName(fn *ssa.Function) string {
	if fn.Origin() != nil {
		fn = fn.Origin()
	}
	if obj, ok := fn.Object().(*types.Func); ok && fn.Prog.FuncValue(obj) == fn {
		return obj.FullName()
	}
	return ""
}

// isTransparent reports whether fn's code is reported at its caller's line:
// it is Weft's own, or a wrapper that go/ssa made.
func (l *lowerer) isTransparent(fn *ssa.Function) bool {
	path := packagePath(fn)
	return path == gpuPath || strings.HasPrefix(path, gpuPath+"/") && !strings.HasSuffix(path, "_test") ||
		path == intrinsic.SupportPath || path == intrinsic.RawPath ||
		fn.Syntax() == nil && fn.Pkg == nil
}

func (l *lowerer) source(fn *ssa.Function) *ir.Source {
	if s := l.sources[fn]; s != nil {
		return s
	}
	s := &ir.Source{Package: packagePath(fn), Name: displayName(fn), Small: isSmall(fn)}
	l.sources[fn] = s
	return s
}

// isSmall follows the budgets of Go's inliner, less the cost of one call, in instructions of go/ssa's.
func isSmall(fn *ssa.Function) bool {
	const function, closure = 10, 50
	n := bodySize(fn)
	return !isNoinline(fn) && (n <= function || fn.Parent() != nil && n <= closure)
}

// displayName names fn for messages, as in "sort.Search" or "main.Blur.func".
func displayName(fn *ssa.Function) string {
	if parent := fn.Parent(); parent != nil {
		if isLoopBody(fn) {
			return displayName(parent)
		}
		return displayName(parent) + ".func"
	}
	name, _, _ := strings.Cut(fn.Name(), "[")
	if recv := fn.Signature.Recv(); recv != nil {
		t := recv.Type()
		if p, ok := t.(*types.Pointer); ok {
			t = p.Elem()
		}
		if named, ok := types.Unalias(t).(*types.Named); ok {
			name = named.Obj().Name() + "." + name
		}
	}
	if pkg := globals.PackageOf(fn); pkg != nil {
		return pkg.Name() + "." + name
	}
	return name
}

// isLoopBody reports whether fn is the body of a range-over-func loop.
func isLoopBody(fn *ssa.Function) bool {
	_, ok := fn.Syntax().(*ast.RangeStmt)
	return ok
}

// hasBody makes sure that fn's package is built, and reports whether fn can be
// lowered. If not, it has recorded why.
func (f *function) hasBody(fn *ssa.Function) bool {
	if pkg := f.prog.Package(globals.PackageOf(fn)); pkg != nil {
		pkg.Build()
	}
	switch {
	case fn.Blocks != nil:
		return true
	case fn.Syntax() == nil:
		f.needSource[packagePath(fn)] = true
	default:
		f.refuse(displayName(fn)+" has no Go body: it is assembly, cgo or part of the runtime",
			"call a version that is written in Go, or bind a device function with //weft:extern")
	}
	return false
}

// callSupport calls a function of the support package.
func (f *function) callSupport(name string, args ...*ir.Value) value {
	fn := f.support.Func(name)
	return f.callStatic(fn, nil, args)
}
