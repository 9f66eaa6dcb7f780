package opt

import (
	"path"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/escape"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// findAccesses records which slices and variables the kernel reads and writes.
func findAccesses(k *kernel) {
	flow := escape.Analyze(k.Funcs())
	var fields *escape.Fields
	if storesPointer := func(v *ir.Value) bool { return v.Op == ir.Store && v.Args[1].Type == ir.Ptr }; findIn(k.Funcs(), storesPointer)[k.Entry] != nil {
		fields = escape.AnalyzeFields(k.Funcs(), k.Entry)
	}
	for i, input := range k.Inputs {
		if param := &k.Kernel.Params[input.Param]; param.Kind == abi.SliceParam && k.Entry.Params[i].Type == ir.Ptr {
			param.Reads, param.Writes = flow.Accesses(k.Entry, k.Entry.Params[i])
			if fields != nil {
				reads, writes := fields.Accesses(k.Entry.Params[i])
				param.Reads, param.Writes = param.Reads && reads, param.Writes && writes
			}
		}
	}
	for _, w := range flow.SymbolWrites() {
		w.Symbol.Written = true
		switch {
		case !w.Certain:
		case w.Symbol.HoldsPointers() && w.Symbol.Package != "" && w.By.Op != ir.Call:
			k.refuse(place(w.By), "a kernel can't write to the package-level variable "+path.Base(w.Symbol.Package)+"."+w.Symbol.Name,
				"write to an argument, or declare the variable as a gpu.Global")
		case w.Symbol.Space == ir.ConstantVar:
			k.refuse(place(w.By), "a kernel can't write to "+w.Symbol.Name+", which is a gpu.Constant",
				"copy the value first, or declare the variable as a gpu.Global")
		}
	}
}
