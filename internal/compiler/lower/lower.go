// Package lower translates a kernel, and all that it reaches, from go/ssa to
// the compiler's IR. It refuses what a GPU can't do, and makes every run-time
// check of Go explicit. Each file covers one concept of the language.
//
// A Go value becomes a list of scalars: see layout.go. Function values and
// interfaces carry a tag, and are called through tables of the functions and
// types that the kernel reaches: see dispatch.go.
package lower

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Options are what lowering needs besides the kernel.
type Options struct {
	// Globals may be shared between the kernels of a program.
	Globals *globals.Analysis
	// Unchecked leaves out the checks of indices and slice bounds.
	Unchecked bool
	// FastMath keeps the products and quotients of complex64 in float32.
	FastMath bool
}

// Result is a lowered kernel, or the reasons why there is none.
type Result struct {
	Program *ir.Program
	Refused diag.List
	// NeedSource lists the packages that the kernel reaches and whose source
	// isn't loaded. Unless it is empty, Refused is incomplete.
	NeedSource []string
	Reached    Reached
}

// Reached is the Go code that a kernel was compiled from, in no order.
type Reached struct {
	// Funcs include those that a //weft:extern directive replaces.
	Funcs []*ssa.Function
	// Boxed are the types that an interface can hold, and those whose methods fmt looks for.
	Boxed []types.Type
	// Placed are the function literals that the runtime recognises by their lines.
	Placed []*ssa.Function
}

// lowerer holds what the functions of one kernel share.
type lowerer struct {
	Options
	prog    *ssa.Program
	home    *ssa.Package // the kernel's
	support *ssa.Package

	funcs   map[*ssa.Function]*ir.Func
	sources map[*ssa.Function]*ir.Source
	externs map[*ssa.Function]*ir.Extern
	// pending builds the bodies of functions that have been declared.
	pending []func()
	layouts typeutil.Map // *layout
	equals  typeutil.Map // *ir.Func
	// selected has the names of the fields that are used, in any struct.
	selected map[string]bool
	placed   []*ssa.Function // see Reached
	peers    bool            // see ir.Program

	summaries summaries

	dispatchState
	unwindState
	catchState
	formatState
	symbolState
	initState
	sizeState
	syncState

	refused    diag.List
	blamed     map[blame]bool
	needSource map[string]bool
}

// Kernel lowers a function whose first parameter is a gpu.Thread.
func Kernel(fn *ssa.Function, opts Options) Result {
	// Each attempt that fails to bake a variable in, or to compile what one may hold,
	// leaves that out of the next.
	for known := newSetbacks(); ; {
		l := newLowerer(fn, opts, known)
		p := l.entry(fn)
		if l.drain(false); !l.settleUnwinding() || !l.settleVariables(p) || !l.settleUnwinding() || !l.settleCatching() {
			continue
		}
		l.endGeneration()
		l.addUnwinding(p.Entry)
		p.Kernel.SharedLines, p.Peers = l.ambiguousLines(), l.peers
		funcs := slices.AppendSeq(slices.Collect(maps.Keys(l.funcs)), maps.Keys(l.externs))
		return Result{p, l.refused, slices.Sorted(maps.Keys(l.needSource)), Reached{funcs, slices.Concat(l.taggedTypes, l.formatted), l.placed}}
	}
}

func newLowerer(fn *ssa.Function, opts Options, known *setbacks) *lowerer {
	return &lowerer{
		Options:       opts,
		prog:          fn.Prog,
		home:          fn.Prog.Package(globals.PackageOf(fn)),
		support:       supportPackage(fn.Prog),
		funcs:         map[*ssa.Function]*ir.Func{},
		sources:       map[*ssa.Function]*ir.Source{},
		externs:       map[*ssa.Function]*ir.Extern{},
		summaries:     summaries{},
		dispatchState: newDispatchState(),
		symbolState:   newSymbolState(),
		initState:     initState{setbacks: known, candidates: map[*ssa.Function]bool{}},
		syncState:     syncState{sprawling: map[string]bool{}},
		unwindState:   newUnwindState(),
		catchState:    newCatchState(),
		selected:      map[string]bool{},
		blamed:        map[blame]bool{},
		needSource:    map[string]bool{},
	}
}

// drain lowers all that is pending, or if impatient only up to the first refusal.
func (l *lowerer) drain(impatient bool) {
	for l.extendTables(); len(l.pending) > 0; l.extendTables() {
		for len(l.pending) > 0 {
			if impatient && len(l.refused) > 0 {
				return
			}
			next := l.pending[0]
			l.pending = l.pending[1:]
			next()
		}
	}
}

// entry builds the function that takes the launch's arguments and calls fn.
func (l *lowerer) entry(fn *ssa.Function) *ir.Program {
	p := &ir.Program{Fset: l.prog.Fset, Entry: &ir.Func{Name: "entry"}}
	f := l.newFunction(p.Entry)
	here := &ir.Loc{Pos: fn.Pos(), Func: l.source(fn)}
	args := f.receiveAll(p, fn, here)
	body := l.function(fn, nil)
	body.AlwaysInline = true
	f.Call(body, args...)
	l.prepareUnwinding(here)
	f.Emit(ir.Return, ir.Void)
	return p
}

// function declares fn, which is called at from, and queues its body.
func (l *lowerer) function(fn *ssa.Function, from *ir.Loc) *ir.Func {
	if out := l.funcs[fn]; out != nil {
		return out
	}
	out := l.declare(l.source(fn).Name, fn.Signature, len(fn.FreeVars) > 0)
	out.Reached, out.AlwaysInline = from, l.isTransparent(fn)
	out.NeverInline = packagePath(fn) == intrinsic.SupportPath && isNoinline(fn)
	l.funcs[fn] = out
	l.frame(out).forwards = fn.Syntax() == nil || strings.Contains(fn.Synthetic, "wrapper") || strings.Contains(fn.Synthetic, "thunk")
	l.admit(from)
	l.pending = append(l.pending, func() { l.newFunction(out).lowerBody(fn, nil) })
	return out
}

// declare returns a function with no body. Its parameters are the environment
// if it has one, the receiver, the Go parameters, and then the address at
// which to leave each large result.
func (l *lowerer) declare(name string, sig *types.Signature, environment bool) *ir.Func {
	out := &ir.Func{Name: name, Results: l.resultTypes(sig)}
	if environment {
		out.AddParam(ir.Ptr)
	}
	for _, t := range paramTypes(sig) {
		for _, leaf := range l.layout(t).parts() {
			out.AddParam(leaf.typ).Limit = leaf.limit
		}
	}
	for r := range sig.Results().Variables() {
		if l.layout(r.Type()).large {
			out.AddParam(ir.Ptr)
		}
	}
	return out
}

func (l *lowerer) resultTypes(sig *types.Signature) []ir.Type {
	var results []ir.Type
	for r := range sig.Results().Variables() {
		for _, leaf := range l.layout(r.Type()).leaves {
			results = append(results, leaf.typ)
		}
	}
	return results
}

// paramTypes returns the types of the receiver and the parameters.
func paramTypes(sig *types.Signature) []types.Type {
	var list []types.Type
	if sig.Recv() != nil {
		list = append(list, sig.Recv().Type())
	}
	for p := range sig.Params().Variables() {
		list = append(list, p.Type())
	}
	return list
}

// synthesize queues the body of a function that has no Go source. The body
// returns the function's results.
func (l *lowerer) synthesize(out *ir.Func, from *ir.Loc, body func(*function) value) *ir.Func {
	out.Reached, out.AlwaysInline, l.frame(out).forwards = from, true, true
	l.pending = append(l.pending, func() {
		f := l.newFunction(out)
		results := body(f)
		f.Emit(ir.Return, ir.Void, slices.Clone(results)...)
	})
	return out
}

// helper declares a function by its scalar types.
func helper(name string, results []ir.Type, params ...ir.Type) *ir.Func {
	out := &ir.Func{Name: name, Results: results}
	for _, t := range params {
		out.AddParam(t)
	}
	return out
}
