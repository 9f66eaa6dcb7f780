package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/globals"
)

// This file says how the running program can recognise a function or a type.

// identified is a function that the runtime can recognise and copy.
type identified struct {
	abi.Case
	// environment is nil unless it captures something.
	environment *types.Struct
}

// capturedField names each field of an environment, and no other.
const capturedField = "·"

// identify returns nil for a function that the runtime might mistake.
func (l *lowerer) identify(fn *ssa.Function) *identified {
	c := &identified{}
	var captures []globals.Capture
	switch method, _ := fn.Object().(*types.Func); {
	case fn.Parent() != nil:
		var known bool
		if captures, known = globals.Captures(fn, hostSizes); !known || !l.placeLiteral(fn, &c.Case) {
			return nil
		}
	case method == nil || len(fn.TypeArgs()) > 0:
		return nil
	case len(fn.FreeVars) > 0:
		c.Name, captures = methodName(fn.FreeVars[0].Type(), method.Name()+"-fm"), []globals.Capture{{}}
	case method.Signature().Recv() != nil:
		c.Name = methodName(paramTypes(fn.Signature)[0], method.Name())
	default:
		c.Name = linkName(method.Pkg()) + "." + method.Name()
	}
	if len(captures) > 0 {
		l.placeCaptures(fn, captures, c)
	}
	if c.Name == "" || c.environment != nil && globals.LeadsTo(c.environment, isDeviceType) {
		return nil
	}
	return c
}

// methodName is empty unless the receiver is a plain named type, or points to one.
func methodName(receiver types.Type, method string) string {
	format := "%s.%s.%s"
	if p, ok := types.Unalias(receiver).(*types.Pointer); ok {
		format, receiver = "%s.(*%s).%s", p.Elem()
	}
	named, ok := types.Unalias(receiver).(*types.Named)
	if !ok || types.IsInterface(named) || named.TypeArgs().Len() > 0 || named.Obj().Parent() != named.Obj().Pkg().Scope() {
		return ""
	}
	return fmt.Sprintf(format, linkName(named.Obj().Pkg()), named.Obj().Name(), method)
}

// placeLiteral fails if another literal of the same type shares a line with fn.
func (l *lowerer) placeLiteral(fn *ssa.Function, c *abi.Case) bool {
	lines := func(n ast.Node) (first, last token.Position) {
		return l.prog.Fset.Position(n.Pos()), l.prog.Fset.Position(n.End())
	}
	first, last := lines(fn.Syntax())
	outermost := fn
	for outermost.Parent() != nil {
		outermost = outermost.Parent()
	}
	c.Name, _, _ = strings.Cut(outermost.Name(), "#")
	c.File, c.FirstLine, c.LastLine = filepath.Base(first.Filename), first.Line, last.Line
	var clashes func(*ssa.Function) bool
	clashes = func(other *ssa.Function) bool {
		if other != fn && types.Identical(other.Signature, fn.Signature) {
			if from, to := lines(other.Syntax()); from.Filename == first.Filename && from.Line <= last.Line && first.Line <= to.Line {
				return true
			}
		}
		return slices.ContainsFunc(other.AnonFuncs, clashes)
	}
	return !isLoopBody(fn) && !slices.ContainsFunc(outermost.AnonFuncs, clashes)
}

func (l *lowerer) placeCaptures(fn *ssa.Function, captures []globals.Capture, c *identified) {
	environment, copied := l.environment(fn)
	fields := make([]*types.Var, environment.NumFields())
	for i := range fields {
		// The name is no Go field's, but may not repeat.
		fields[i] = types.NewField(token.NoPos, types.NewPackage(fmt.Sprint(i), ""), capturedField, environment.Field(i).Type(), false)
	}
	c.environment = types.NewStruct(fields, nil)
	offsets, from := hostSizes.Offsetsof(fields), hostSizes.Sizeof(wordType)
	for _, capture := range captures {
		// A method value holds its receiver itself.
		t, isLiteral := fn.FreeVars[capture.Index].Type(), fn.Parent() != nil
		if isLiteral {
			t = pointee(t)
		}
		inClosure := t
		if capture.ByAddress {
			inClosure = wordType
		}
		from = alignUp(from, hostSizes.Alignof(inClosure))
		c.Captures = append(c.Captures, abi.Capture{
			From: int(from), To: int(offsets[capture.Index]), Size: int(hostSizes.Sizeof(t)),
			FromAddress: capture.ByAddress, ToAddress: isLiteral && !copied[capture.Index],
		})
		from += hostSizes.Sizeof(inClosure)
	}
}

// runtimeTypeName is empty for a type that the runtime might mistake, or can't copy.
func (l *lowerer) runtimeTypeName(t types.Type) string {
	if globals.LeadsTo(t, isDeviceType) {
		return ""
	}
	within := func(prefix string, elem types.Type) string {
		if name := l.runtimeTypeName(elem); name != "" {
			return prefix + name
		}
		return ""
	}
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		if t.Kind() != types.UnsafePointer {
			return types.Typ[t.Kind()].Name()
		}
	case *types.Pointer:
		return within("*", t.Elem())
	case *types.Slice:
		return within("[]", t.Elem())
	case *types.Array:
		return within(fmt.Sprintf("[%d]", t.Len()), t.Elem())
	case *types.Named:
		pkg := t.Obj().Pkg()
		for arg := range t.TypeArgs().Types() {
			if l.runtimeTypeName(arg) == "" {
				return ""
			}
		}
		if pkg != nil && namesakes(pkg.Scope(), t.Obj().Name()) <= 1 && (t.TypeArgs().Len() == 0 || t.Obj().Parent() == pkg.Scope()) && t.Obj().Parent() != nil {
			return spell(t, linkName)
		}
	}
	return ""
}

// namesakes counts the types that have a name, in a scope and those within it.
func namesakes(scope *types.Scope, name string) (n int) {
	if t, ok := scope.Lookup(name).(*types.TypeName); ok && !t.IsAlias() {
		if _, isParam := t.Type().(*types.TypeParam); !isParam {
			n++
		}
	}
	for inner := range scope.Children() {
		n += namesakes(inner, name)
	}
	return n
}
