package lower

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// isTrusted reports whether the function may use package unsafe freely: it is
// Weft's own or the standard library's, whose uses keep pointers as pointers.
func (f *function) isTrusted() bool {
	return f.isTransparent(f.fn) || f.Globals.IsStandard(packagePath(f.fn))
}

func (f *function) convertUnsafe(v *ssa.Convert) value {
	if isPointer(v.Type()) && !f.isTrusted() {
		f.noteShared(pointee(v.Type()), "memory that is converted with package unsafe")
	}
	if hasInfo(v.Type(), types.IsInteger) && !f.isTrusted() && f.isOptional() {
		f.refuse("an address isn't known during generation", indexHint)
	}
	if f.isBounded() {
		return f.convertBounded(v)
	}
	x := f.value(v.X)
	switch {
	case hasInfo(v.X.Type(), types.IsInteger):
		if f.isTrusted() {
			f.refuseForged()
		} else {
			f.needBounds()
		}
		return nil
	case hasInfo(v.Type(), types.IsInteger):
		return value{f.Convert(ir.U64, x[0])}
	case isUnsafePointer(v.Type()):
		return x
	}
	from, to := f.reinterpreted(v)
	if !f.isTrusted() && (from == nil || from.size != to.size || from.pointers || to.pointers) {
		f.needBounds()
	}
	if from != nil && !onlyDereferenced(v) {
		f.checkAlignment(v)
	}
	return x
}

// reinterpreted returns the layouts of T and U if v is (*U)(unsafe.Pointer(p))
// for a p of type *T. Weft's own code checks alignment itself, so it has none.
func (f *function) reinterpreted(v ssa.Value) (from, to *layout) {
	outer, ok := v.(*ssa.Convert)
	if !ok || f.isTransparent(f.fn) {
		return nil, nil
	}
	inner, ok := outer.X.(*ssa.Convert)
	if !ok {
		return nil, nil
	}
	source, ok1 := inner.X.Type().Underlying().(*types.Pointer)
	target, ok2 := outer.Type().Underlying().(*types.Pointer)
	if !ok1 || !ok2 {
		return nil, nil
	}
	return f.layout(source.Elem()), f.layout(target.Elem())
}

// onlyDereferenced reports whether all that is done with p is to load and store *p.
func onlyDereferenced(p ssa.Value) bool {
	return !slices.ContainsFunc(uses(p), func(use ssa.Instruction) bool {
		store, isStore := use.(*ssa.Store)
		_, isLoad := use.(*ssa.UnOp)
		return !isLoad && (!isStore || store.Val == p)
	})
}

// measure evaluates Sizeof and Alignof, which are not constants where the type is a parameter.
func measure(b *ssa.Builtin, args []ssa.Value) (bytes int64, ok bool) {
	switch sizes := types.SizesFor("gc", "amd64"); b.Name() {
	case "Sizeof":
		return sizes.Sizeof(args[0].Type()), true
	case "Alignof":
		return sizes.Alignof(args[0].Type()), true
	}
	return 0, false
}

// skipMeasured leaves out the operands of Sizeof and Alignof. Go never evaluates them, and go/ssa does where their type is a parameter.
func (s *schedule) skipMeasured(blocks []*ssa.BasicBlock) {
	var skip func(v ssa.Value, call *ssa.Call)
	skip = func(v ssa.Value, call *ssa.Call) {
		instr, ok := v.(ssa.Instruction)
		if _, isPhi := v.(*ssa.Phi); !ok || isPhi || instr.Block() != call.Block() || len(uses(v)) != 1 {
			return
		}
		// A variable's load has no position, and nor may what was assigned to it before the call.
		if load, ok := v.(*ssa.UnOp); v.Pos() > call.Pos() || ok && !v.Pos().IsValid() && load.Op == token.MUL {
			s.skipped[instr] = true
			for _, operand := range instr.Operands(nil) {
				skip(*operand, call)
			}
		}
	}
	for _, b := range blocks {
		for _, instr := range b.Instrs {
			if name := builtinName(instr); name == "Sizeof" || name == "Alignof" {
				call := instr.(*ssa.Call)
				skip(call.Call.Args[0], call)
			}
		}
	}
}

// constantSize returns the value of a constant uintptr, or of what measure knows, or nil.
func constantSize(v ssa.Value) constant.Value {
	switch v := v.(type) {
	case *ssa.Const:
		if v.Type() == types.Typ[types.Uintptr] {
			return v.Value
		}
	case *ssa.Call:
		if b, ok := v.Call.Value.(*ssa.Builtin); ok {
			if bytes, ok := measure(b, v.Call.Args); ok {
				return constant.MakeInt64(bytes)
			}
		}
	}
	return nil
}

func (f *function) unsafeBuiltin(b *ssa.Builtin, args []ssa.Value) value {
	if bytes, ok := measure(b, args); ok {
		return value{f.Const(ir.U64, bytes)}
	}
	if !f.isTrusted() && !f.bounded {
		f.needBounds() // with which callInPlace takes these
		return nil
	}
	switch p := f.scalar(args[0]); b.Name() {
	case "SliceData", "StringData":
		return value{p}
	case "Add":
		return value{f.Index(p, f.Convert(ir.I64, f.scalar(args[1])), 1)}
	case "String":
		return value{p, f.Convert(ir.I64, f.scalar(args[1]))}
	case "Slice":
		n := f.Convert(ir.I64, f.scalar(args[1]))
		return value{p, n, n}
	}
	f.refuse("unsafe."+b.Name()+" can't be used in a kernel", indexHint)
	return nil
}

const indexHint = "use slices and indices"

// builtinName returns the name of the built-in function that instr calls, or "".
func builtinName(instr any) string {
	if call, ok := instr.(*ssa.Call); ok {
		if b, ok := call.Call.Value.(*ssa.Builtin); ok {
			return b.Name()
		}
	}
	return ""
}

// allUses reports whether each use of v is wanted.
func allUses(v ssa.Value, wanted func(ssa.Instruction) bool) bool {
	return !slices.ContainsFunc(uses(v), func(use ssa.Instruction) bool { return !wanted(use) })
}
