package expand

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// chooseInstructions answers the test with which a function that has //weft:ptx starts.
// It reports whether it has put something in v's place.
func (w *rewriter) chooseInstructions(v *ir.Value) bool {
	switch in := v.Instructions(); {
	case isPrimitive(v, intrinsic.HasTarget):
		w.results[v] = []*ir.Value{w.Bool(w.has(int(v.Args[0].Int), v.Args[1].Is(1)))}
	case in == nil || w.has(in.Arch, in.Exact):
		return false
	default: // A pass may have moved them ahead of the test. Nothing that runs uses them.
		for _, t := range v.ResultTypes() {
			w.results[v] = append(w.results[v], w.Const(t, 0))
		}
	}
	return true
}

func (t *target) has(arch int, exact bool) bool {
	if exact {
		return t.exact && t.arch == arch
	}
	return t.atLeast(arch)
}

// ExactArchs returns the compute capabilities that have code of their own, for [Expander.Exactly].
func (e *Expander) ExactArchs() (archs []int) {
	if e.source.Kernel.Tiles.Maps != nil {
		archs = append(archs, abi.EngineArch)
	}
	for _, f := range e.source.Funcs() {
		for v := range f.Values() {
			if in := v.Instructions(); in != nil && in.Exact && !slices.Contains(archs, in.Arch) {
				archs = append(archs, in.Arch)
			}
		}
	}
	return archs
}
