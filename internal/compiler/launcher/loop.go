package launcher

import (
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Loop is an instance of a function that is given to cudaimpl.Loop.
type Loop struct {
	Name      string
	Signature *types.Signature
	// Body is the generic function's, as source.
	Body string
}

// NewLoop reports whether package to can hold a copy of an instance of the generic
// function that decl declares.
func NewLoop(to *types.Package, name string, decl *ast.FuncDecl, generic *types.Signature, typeArgs []types.Type) (Loop, bool) {
	instance, err := types.Instantiate(nil, generic, typeArgs, false)
	if err != nil || slices.ContainsFunc(typeArgs, func(t types.Type) bool { return !CanNameType(to, t) }) {
		return Loop{}, false
	}
	for n := range ast.Preorder(decl) {
		if id, ok := n.(*ast.Ident); ok && types.Universe.Lookup(id.Name) != nil && to.Scope().Lookup(id.Name) != nil {
			return Loop{}, false
		}
	}
	var body strings.Builder
	err = format.Node(&body, token.NewFileSet(), decl.Body)
	return Loop{name, instance.(*types.Signature), body.String()}, err == nil
}

func (w *fileWriter) loops() {
	for i, l := range w.Loops {
		w.printf("\nvar _ = %s.RegisterLoop(%q, %s, %s %s)\n", w.impl(), l.Name, w.originOf(len(w.Compiled)+i), w.spell(l.Signature), l.Body)
	}
}
