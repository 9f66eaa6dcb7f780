package doctest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

// undocumented returns the exported functions, methods, types, constants and variables
// of a file that have no comment. That of a group covers its values.
func undocumented(file *ast.File) (names []*ast.Ident) {
	check := func(name *ast.Ident, comments ...*ast.CommentGroup) {
		for _, c := range comments {
			if c.Text() != "" {
				return
			}
		}
		if name.IsExported() {
			names = append(names, name)
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil || ast.IsExported(strings.TrimPrefix(types.ExprString(decl.Recv.List[0].Type), "*")) {
				check(decl.Name, decl.Doc)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					check(spec.Name, spec.Doc, decl.Doc)
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						check(name, spec.Doc, spec.Comment, decl.Doc)
					}
				}
			}
		}
	}
	return names
}

func TestExportedNamesAreDocumented(t *testing.T) {
	fset := token.NewFileSet()
	for _, p := range loaded(t).public() {
		var described bool
		for _, path := range p.GoFiles {
			file := Try(parser.ParseFile(fset, path, nil, parser.ParseComments|parser.SkipObjectResolution)).Must(t)
			described = described || strings.HasPrefix(file.Doc.Text(), "Package "+p.Name+" ")
			for _, name := range undocumented(file) {
				t.Errorf("%s: %s has no doc comment", fset.Position(name.Pos()), name)
			}
		}
		if !described {
			t.Errorf("%s has no package comment", p.PkgPath)
		}
	}
}

func TestMissingCommentsAreFound(t *testing.T) {
	const source = `package p
// A is.
func A() {}
func B() {}
//go:noinline
func C() {}
type D[T any] int
func (*D[T]) E() {}
func (d) F() {}
const (
	G = 1 // is
	H = 2
)
// These are.
var I, J int
var k int`
	var got []string
	for _, name := range undocumented(Try(parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments)).Must(t)) {
		got = append(got, name.Name)
	}
	Same(t, "names", got, []string{"B", "C", "D", "E", "H"})
}

// members returns the exported fields and methods of a type, promoted ones too.
func members(typ types.Type) (found []types.Object) {
	var fields func(types.Type)
	fields = func(typ types.Type) {
		if p, ok := typ.(*types.Pointer); ok {
			typ = p.Elem()
		}
		if s, ok := typ.Underlying().(*types.Struct); ok {
			for f := range s.Fields() {
				if f.Exported() {
					found = append(found, f)
				} else if f.Embedded() {
					fields(f.Type())
				}
			}
		}
	}
	fields(typ)
	if !types.IsInterface(typ) {
		typ = types.NewPointer(typ)
	}
	for m := range types.NewMethodSet(typ).Methods() {
		if m.Obj().Exported() {
			found = append(found, m.Obj())
		}
	}
	return found
}

// Many public types are defined as internal ones, so a field that is exported there
// for the sake of another internal package would have to be kept for ever.
func TestNothingInternalShows(t *testing.T) {
	for _, p := range loaded(t).public() {
		if p.Name == "cudaimpl" {
			continue // Its aliases are the contract with generated files.
		}
		for _, name := range p.Types.Scope().Names() {
			object := p.Types.Scope().Lookup(name)
			if !object.Exported() {
				continue
			}
			shown := []string{object.Type().String()}
			if _, ok := object.(*types.TypeName); ok {
				shown[0] = types.Unalias(object.Type()).String()
				if signature, ok := object.Type().Underlying().(*types.Signature); ok {
					shown = append(shown, signature.String())
				}
				for _, m := range members(object.Type()) {
					shown = append(shown, m.Pkg().Path()+"."+m.Name()+" "+m.Type().String())
				}
			}
			for _, text := range shown {
				if strings.Contains(text, "/internal/") {
					t.Errorf("%s.%s shows %s", p.Name, name, text)
				}
			}
		}
	}
}

// To stop being comparable is an incompatible change, which would limit such a type's fields.
func TestWhatIsClosedThroughAPointerIsNotComparable(t *testing.T) {
	closes := func(typ types.Type) bool { return types.NewMethodSet(typ).Lookup(nil, "Close") != nil }
	for _, p := range loaded(t).public() {
		for _, name := range p.Types.Scope().Names() {
			if object, ok := p.Types.Scope().Lookup(name).(*types.TypeName); ok && object.Exported() {
				if typ := object.Type(); closes(types.NewPointer(typ)) && !closes(typ) && types.Comparable(typ) {
					t.Errorf("%s.%s is comparable: start it with a field _ [0]func()", p.Name, name)
				}
			}
		}
	}
}
