package lower

import (
	"errors"
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/interp"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// symbolState holds the memory that exists before the kernel starts.
type symbolState struct {
	// nothing is what values of no size point at.
	nothing, dynamic *ir.Symbol
	texts            map[string]*ir.Symbol
	sharedMemory     map[sharedKey]*ir.Symbol
	sharedLines      []*sharedLine
	// dynamicElem is the first type as which the dynamic memory is taken.
	dynamicElem  types.Type
	variables    map[*ssa.Global]*ir.Symbol
	initializers []initializer
}

// initializer is a step of a package's initialization that the kernel needs.
type initializer struct {
	step *globals.Step
	code *ir.Func
	// variable is the first one found to need the step.
	variable *ssa.Global
}

func newSymbolState() symbolState {
	return symbolState{
		nothing:      &ir.Symbol{Name: "nothing"},
		dynamic:      &ir.Symbol{Name: "dynamic", Space: ir.DynamicShared},
		texts:        map[string]*ir.Symbol{},
		sharedMemory: map[sharedKey]*ir.Symbol{},
		variables:    map[*ssa.Global]*ir.Symbol{},
	}
}

func isDeviceVariable(g *ssa.Global) bool {
	return isGPUType(pointee(g.Type()), "Constant") || isGPUType(pointee(g.Type()), "Global")
}

func variableName(g *ssa.Global) string { return g.Pkg.Pkg.Name() + "." + g.Name() }

// global returns the address of a package-level variable. Its value is the one
// that it has when initialization ends, and so nothing may change it later.
func (f *function) global(g *ssa.Global) *ir.Value {
	t := pointee(g.Type())
	s, seen := f.variables[g]
	if !seen {
		s = &ir.Symbol{Name: g.Name(), Package: g.Pkg.Pkg.Path(), Size: f.layout(t).size}
		f.variables[g] = s
	}
	if isDeviceVariable(g) {
		f.deviceVariable(s, t)
		return f.Address(s)
	}
	// A device has none of the host's processor features.
	if s.Size == 0 || s.Package == "internal/cpu" {
		return f.Address(s)
	}
	v := f.Globals.Variable(g)
	switch {
	case v.NeedSource:
		f.needSource[s.Package] = true
	case len(v.Writes) > 0:
		f.refuseVariable(g, v.Writes)
	case !seen:
		for _, step := range v.Steps {
			f.addInitializer(step, g)
		}
	}
	return f.Address(s)
}

func (f *function) deviceVariable(s *ir.Symbol, t types.Type) {
	held := types.Unalias(t).(*types.Named).TypeArgs().At(0)
	s.Space, s.Size = ir.GlobalVar, f.layout(held).size
	if isGPUType(t, "Constant") {
		s.Space = ir.ConstantVar
	}
	if f.layout(held).pointers {
		f.refuse(fmt.Sprintf("%s holds %s, which has pointers", s.Name, typeName(held)), "the host can only set pointer-free values")
	}
}

func (f *function) refuseVariable(g *ssa.Global, writes []ssa.Instruction) {
	const hint = "pass the value as an argument, or declare the variable as a gpu.Constant or a gpu.Global"
	if i := slices.IndexFunc(writes, func(w ssa.Instruction) bool { return w.Parent() == f.fn }); i >= 0 {
		at := &ir.Loc{Pos: globals.Position(writes[i]), Func: f.source(f.fn), Caller: f.Reached}
		f.lowerer.refuse(at, "a kernel can't write to the package-level variable "+variableName(g), hint)
		return
	}
	f.refuse(fmt.Sprintf("a kernel can't use the package-level variable %s, since it may be written at %s",
		variableName(g), f.prog.Fset.Position(globals.Position(writes[0]))), hint)
}

func (f *function) addInitializer(step *globals.Step, g *ssa.Global) {
	if slices.ContainsFunc(f.initializers, func(i initializer) bool { return i.step == step }) {
		return
	}
	code := &ir.Func{Name: "init", Reached: f.here()}
	f.initializers = append(f.initializers, initializer{step, code, g})
	f.pending = append(f.pending, func() { f.newFunction(code).lowerBody(step.Func, step) })
}

// initializeVariables runs the initializers, and leaves their results in the symbols.
func (l *lowerer) initializeVariables() {
	slices.SortStableFunc(l.initializers, func(a, b initializer) int { return a.step.Compare(b.step) })
	m := interp.New()
	for _, i := range l.initializers {
		if err := m.Run(i.code); err != nil {
			message := fmt.Sprintf("the value of %s can't be worked out during generation: %v", variableName(i.variable), err)
			if stop := (*interp.Error)(nil); errors.As(err, &stop) && stop.Loc.Visible() != nil {
				message += fmt.Sprintf(" at %s", l.prog.Fset.Position(stop.Loc.Visible().Pos))
			}
			l.refuse(i.code.Reached, message, "compute it on the host, and pass it as an argument or in a gpu.Constant")
			return
		}
	}
	m.Freeze()
	l.limitLinks()
}
