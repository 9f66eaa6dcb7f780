package lower

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/abi"
	weftdirective "github.com/weft-gpu/weft/internal/compiler/directive"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// A function with //weft:ptx starts by asking for the target. If it has the instructions, they
// run and the function returns. Otherwise the Go body follows. So all passes see both, and
// one description of the kernel holds for each target.

// ptxOf returns what fn's //weft:ptx lines say, or nil.
func ptxOf(fn *ssa.Function) (*weftdirective.PTX, *weftdirective.Problem) {
	if decl, ok := fn.Syntax().(*ast.FuncDecl); ok {
		return weftdirective.ReadPTX(decl)
	}
	return nil, nil
}

func hasPTX(fn *ssa.Function) bool {
	text, _ := ptxOf(fn)
	return text != nil
}

// tryInstructions comes before the body of the function at hand.
func (f *function) tryInstructions() {
	var e *ir.Extern
	text, problem := ptxOf(f.fn)
	if text != nil {
		e, problem = f.bind(text)
	}
	if problem != nil {
		f.lowerer.refuse(&ir.Loc{Pos: problem.Pos, Func: f.source(f.fn), Caller: f.Reached}, problem.Message, problem.Hint)
	}
	if problem != nil || e == nil {
		return
	}
	test := &ir.Extern{Intrinsic: *intrinsic.Primitive(intrinsic.HasTarget), Name: "support." + intrinsic.HasTarget, Results: []ir.Type{ir.Bool}}
	has, lacks := f.NewBlock(), f.NewBlock()
	f.Branch(f.Results(f.EmitAux(ir.External, test, f.Int(int64(text.Arch)), f.Bool(text.Exact)), test.Results)[0], has, lacks)
	f.Block = has
	for _, p := range f.Params {
		if p.Type == ir.Ptr {
			f.checkNotNil(p)
		}
	}
	f.Emit(ir.Return, ir.Void, f.Results(f.EmitAux(ir.External, e, f.Params...), e.Results)...)
	f.Block = lacks
}

func (f *function) bind(text *weftdirective.PTX) (*ir.Extern, *weftdirective.Problem) {
	in := &ir.Instructions{Arch: text.Arch, Exact: text.Exact, Version: text.Version, AllLanes: text.Warp && text.AllLanes}
	for _, line := range text.Lines {
		in.Lines = append(in.Lines, ir.InstructionLine{Text: line.Text, Loc: &ir.Loc{Pos: line.Pos, Func: f.source(f.fn)}})
	}
	sig, name := f.fn.Signature, displayName(f.fn)
	params := slices.Collect(sig.Params().Variables())
	if sig.Recv() != nil {
		params = slices.Insert(params, 0, sig.Recv())
	}
	hasPointers := slices.ContainsFunc(params, func(v *types.Var) bool { return isPointer(v.Type()) })
	for i, v := range slices.AppendSeq(params, sig.Results().Variables()) {
		isParam, lay := i < len(params), f.layout(v.Type())
		refuse := func(what, hint string) (*ir.Extern, *weftdirective.Problem) {
			return nil, &weftdirective.Problem{Pos: v.Pos(), Message: fmt.Sprintf("%s has //weft:ptx, which can't pass %s", name, what), Hint: hint}
		}
		switch p, isPointer := v.Type().Underlying().(*types.Pointer); {
		case isPointer && isParam && text.Pure:
			return refuse("a pointer to a pure function", "pass the value, or say readonly")
		case isPointer && isParam && !f.layout(p.Elem()).pointers:
		case lay.pointers:
			return refuse(typeName(v.Type()), "take and return booleans, numbers, and arrays and structs of those; for a slice, take a pointer to an element or to an array")
		case lay.large:
			return refuse(fmt.Sprintf("a value of more than %d numbers", maxLeaves), "split the value")
		}
		if len(lay.leaves) > 0 && (v.Name() == "" || v.Name() == "_") {
			return refuse("a value that has no name", "name each parameter and result: the instructions use those names")
		}
		if isParam {
			in.Params = append(in.Params, registerNames(v.Name(), len(lay.leaves))...)
		} else {
			in.Results = append(in.Results, registerNames(v.Name(), len(lay.leaves))...)
		}
	}
	return &ir.Extern{Intrinsic: effectsOf(text, hasPointers), Name: name, Results: f.resultTypes(sig), Instructions: in}, text.CheckNames(in.Params, in.Results)
}

func registerNames(name string, scalars int) (names []string) {
	if scalars == 1 {
		return []string{name}
	}
	for i := range scalars {
		names = append(names, fmt.Sprint(name, i))
	}
	return names
}

// maxCheapLines is how many lines of pure instructions count as one of arithmetic.
const maxCheapLines = 4

func effectsOf(text *weftdirective.PTX, hasPointers bool) intrinsic.Intrinsic {
	in := *intrinsic.Primitive(intrinsic.Instructions)
	switch {
	case text.Pure:
		in.Effects, in.Cheap = 0, !text.Warp && len(text.Lines) <= maxCheapLines
	case text.ReadOnly && hasPointers:
		in.Effects = intrinsic.Reads | intrinsic.Varying
	case text.ReadOnly:
		in.Effects = intrinsic.Ordered | intrinsic.Varying
	}
	if text.Warp {
		in.Effects |= intrinsic.WarpSync | intrinsic.Tile | intrinsic.Observes | intrinsic.Varying
		in.Uses = abi.Barriers
	}
	return in
}
