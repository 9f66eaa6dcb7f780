package expand

import (
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// chooseInstructions answers the test with which a function that has //weft:ptx starts.
// It reports whether it has put something in v's place.
func (w *rewriter) chooseInstructions(v *ir.Value) bool {
	switch in := v.Instructions(); {
	case isPrimitive(v, intrinsic.AtLeast):
		w.results[v] = []*ir.Value{w.Bool(w.atLeast(int(v.Args[0].Int)))}
	case in == nil || w.atLeast(in.Arch):
		return false
	default: // A pass may have moved them ahead of the test. Nothing that runs uses them.
		for _, t := range v.ResultTypes() {
			w.results[v] = append(w.results[v], w.Const(t, 0))
		}
	}
	return true
}
