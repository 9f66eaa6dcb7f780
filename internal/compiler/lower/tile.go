package lower

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Package tile is ordinary Go, apart from the functions of its file primitive.go.

func isTileRegisters(t types.Type) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == "registers" && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == intrinsic.TilePath
}

// tileHandle is a number that stands for a thread's elements until the pass for tiles. On the CPU device it is a slice.
func tileHandle() *layout {
	lay := scalars(ir.U64)
	lay.pointers = true
	return lay
}

// callTile reports whether fn is one of those functions. Their pointers are not tested for nil.
func (f *function) callTile(name string, fn *ssa.Function, args value) (value, bool) {
	short, ok := strings.CutPrefix(name, intrinsic.TilePath+".")
	if !ok {
		return nil, false
	}
	var elem *layout
	if len(fn.TypeArgs()) > 0 {
		elem = f.layout(fn.TypeArgs()[0])
	}
	switch {
	case short == "onHost" || strings.HasPrefix(short, "host"):
		return f.zero(fn.Signature.Results()), true
	case short == "matrixOf" || short == "vectorOf":
		return args, true
	case short == "both":
		return value{f.Binary(ir.And, args[0], args[1])}, true
	case short == "choose":
		return value{f.Select(args[0], args[1], args[2])}, true
	case short == "addressOf":
		return args[:1], true
	case short == "advance":
		return value{f.Index(args[0], args[1], elem.size)}, true
	case short == "number":
		return value{f.Convert(ir.I64, args[0])}, true
	case short == "bitsOf" && args[0].Type.IsFloat():
		return value{f.Emit(ir.Bitcast, ir.U32, args[0])}, true
	case short == "bitsOf":
		return value{f.Convert(ir.U32, f.Convert(args[0].Type.Unsigned(), args[0]))}, true
	}
	in := intrinsic.Lookup(name)
	if in == nil {
		return nil, false
	}
	e := &ir.Extern{Intrinsic: *in, Name: displayName(fn), Results: f.resultTypes(fn.Signature)}
	if elem != nil {
		e.TypeArgs = []ir.Type{elem.leaves[0].typ}
	}
	switch short {
	case "unpack":
		e.Results = nil
		elems := f.allocElements(elem, args[1])
		f.EmitAux(ir.External, e, args[0], elems, args[1])
		return value{elems, args[1], args[1]}, true
	case "multiplyWarp":
		e.Func = intrinsic.FactorTypes[factorType(fn)].Func
	case "startProduct":
		const operands = 7 // a handle and two slices
		args = slices.Concat(value{f.Int(int64(factorType(fn)))}, args[operands:], args[:operands])
		e.TypeArgs = []ir.Type{f.layout(fn.TypeArgs()[1]).leaves[0].typ}
	}
	return f.Results(f.EmitAux(ir.External, e, args...), e.Results), true
}

func factorType(fn *ssa.Function) int {
	name := types.TypeString(types.Unalias(fn.TypeArgs()[0]), func(*types.Package) string { return "" })
	return slices.IndexFunc(intrinsic.FactorTypes, func(t intrinsic.FactorType) bool { return t.Name == name })
}
