package lower

import (
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/bom"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

const externUsage = "write //weft:extern SYMBOL FILE, where FILE is a .cu or .ptx file in the package's folder"

var symbolName = regexp.MustCompile(`^[A-Za-z_]\w*(::[A-Za-z_]\w*)*$`)

// foreign returns the device function that a //weft:extern directive puts in
// fn's place, or nil.
func (f *function) foreign(fn *ssa.Function) *ir.Extern {
	if e, seen := f.externs[fn]; seen {
		return e
	}
	f.externs[fn] = nil
	decl, ok := fn.Syntax().(*ast.FuncDecl)
	if !ok || decl.Doc == nil {
		return nil
	}
	for _, comment := range decl.Doc.List {
		words := strings.Fields(comment.Text)
		if words[0] != "//weft:extern" {
			continue
		}
		e, problem, hint := f.readForeign(fn, words[1:])
		if problem != "" {
			f.lowerer.refuse(&ir.Loc{Pos: comment.Pos(), Func: f.source(fn), Caller: f.here()}, problem, hint)
		}
		f.externs[fn] = e
	}
	return f.externs[fn]
}

func (f *function) readForeign(fn *ssa.Function, words []string) (e *ir.Extern, problem, hint string) {
	if len(words) != 2 || !symbolName.MatchString(words[0]) {
		return nil, "malformed //weft:extern directive", externUsage
	}
	symbol, name := words[0], words[1]
	if ext := filepath.Ext(name); !filepath.IsLocal(name) || ext != ".cu" && ext != ".ptx" {
		return nil, fmt.Sprintf("//weft:extern can't use the file %q", name), externUsage
	}
	text, err := os.ReadFile(filepath.Join(filepath.Dir(f.prog.Fset.PositionFor(fn.Pos(), false).Filename), name))
	if err != nil {
		return nil, fmt.Sprintf("//weft:extern: %v", err), externUsage
	}
	if text, err = bom.Trim(text); err != nil {
		return nil, fmt.Sprintf("//weft:extern: %s %v", name, err), ""
	}
	source := strings.ReplaceAll(string(text), "\r\n", "\n")
	if last := symbol[strings.LastIndex(symbol, ":")+1:]; !strings.Contains(source, last) {
		return nil, fmt.Sprintf("%s doesn't mention %s", name, symbol), "name the device function as the file does"
	}
	if !f.isForeignSignature(fn.Signature) {
		return nil, displayName(fn) + " has a signature that //weft:extern can't pass",
			"take booleans, numbers, and pointers to or slices of pointer-free values; return one boolean or number, or nothing"
	}
	return &ir.Extern{
		// Nothing is known about the function, so it may do anything with what it is given.
		Intrinsic: intrinsic.Intrinsic{Func: symbol, Effects: intrinsic.Reads | intrinsic.Writes | intrinsic.Ordered | intrinsic.Fences | intrinsic.Varying},
		Name:      displayName(fn),
		Results:   f.resultTypes(fn.Signature),
		Foreign:   &ir.Foreign{File: packagePath(fn) + "/" + filepath.ToSlash(name), Text: source, PTX: filepath.Ext(name) == ".ptx"},
	}, "", ""
}

func (l *lowerer) isForeignSignature(sig *types.Signature) bool {
	isScalar := func(t types.Type) bool { return hasInfo(t, types.IsBoolean|types.IsInteger|types.IsFloat) }
	for _, t := range paramTypes(sig) {
		switch u := t.Underlying().(type) {
		case *types.Pointer:
			if l.layout(u.Elem()).pointers {
				return false
			}
		case *types.Slice:
			if l.layout(u.Elem()).pointers {
				return false
			}
		default:
			if !isScalar(t) && !isGPUType(t, "Thread") {
				return false
			}
		}
	}
	return sig.Results().Len() == 0 || sig.Results().Len() == 1 && isScalar(sig.Results().At(0).Type())
}

// callForeign passes a slice as its address and length.
func (f *function) callForeign(fn *ssa.Function, e *ir.Extern, args value) value {
	var passed value
	for _, t := range paramTypes(fn.Signature) {
		n := f.width(t)
		passed, args = append(passed, args[:min(n, 2)]...), args[n:]
	}
	return f.Results(f.EmitAux(ir.External, e, passed...), e.Results)
}
