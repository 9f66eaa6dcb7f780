package lower

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// A GPU can't follow a misaligned pointer. One that an unsafe conversion may give is
// traced to all its uses, which then go byte by byte.

// checkAlignment is for a conversion from unsafe.Pointer.
func (f *function) checkAlignment(v *ssa.Convert) {
	a := &alignments{f.lowerer, map[multiple]bool{}}
	if !a.divides(f.layout(pointee(v.Type())).align, v.X) {
		f.spread(v)
	}
}

// isUnderaligned reports whether p reinterprets a less aligned value, only to load or store it.
func (f *function) isUnderaligned(p ssa.Value) bool {
	from, to := f.reinterpreted(p)
	return from != nil && to.align > from.align && onlyDereferenced(p)
}

// loadMisaligned takes a small value's bytes straight to registers.
func (f *function) loadMisaligned(p *ir.Value, t types.Type) (v value) {
	if f.layout(t).large {
		return f.loadUnaligned(p, t)
	}
	for _, leaf := range f.layout(t).leaves {
		if leaf.typ.Size() == 1 {
			v = append(v, f.Emit(ir.Load, leaf.typ, f.Field(p, leaf.offset)))
			continue
		}
		bits := f.Const(wordOf(leaf.typ), 0)
		for i := range leaf.typ.Size() {
			b := f.Convert(bits.Type, f.Emit(ir.Load, ir.U8, f.Field(p, leaf.offset+i)))
			bits = f.Binary(ir.Or, bits, f.Binary(ir.Shl, b, f.Const(bits.Type, 8*i)))
		}
		v = append(v, f.recast(leaf.typ, bits))
	}
	return v
}

func (f *function) storeMisaligned(p *ir.Value, t types.Type, v value) {
	if f.layout(t).large {
		f.storeUnaligned(p, t, v)
	}
	for n, leaf := range f.layout(t).leaves {
		if leaf.typ.Size() == 1 {
			f.Emit(ir.Store, ir.Void, f.Field(p, leaf.offset), v[n])
			continue
		}
		bits := f.recast(wordOf(leaf.typ), v[n])
		for i := range leaf.typ.Size() {
			f.Emit(ir.Store, ir.Void, f.Field(p, leaf.offset+i), f.Convert(ir.U8, f.Binary(ir.Shr, bits, f.Const(bits.Type, 8*i))))
		}
	}
}

func wordOf(t ir.Type) ir.Type { return map[int64]ir.Type{2: ir.U16, 4: ir.U32, 8: ir.U64}[t.Size()] }

// recast returns the bits of x as a t of the same size.
func (f *function) recast(t ir.Type, x *ir.Value) *ir.Value {
	if t.IsFloat() || x.Type.IsFloat() {
		return f.Emit(ir.Bitcast, t, x)
	}
	return f.Convert(t, x)
}

func (f *function) loadUnaligned(p *ir.Value, t types.Type) value {
	aligned := f.alloc(f.layout(t))
	f.EmitInt(ir.Move, ir.Void, 1, aligned, p, f.Int(f.layout(t).size))
	return f.view(aligned, t)
}

func (f *function) storeUnaligned(p *ir.Value, t types.Type, v value) {
	f.EmitInt(ir.Move, ir.Void, 1, p, f.inMemory(t, v), f.Int(f.layout(t).size))
}

// alignments answers one question. An answer needs all those that it leads to, so
// one that has been asked before can be taken for yes.
type alignments struct {
	*lowerer
	asked map[multiple]bool
}

type multiple struct {
	of int64
	v  ssa.Value
}

// divides reports whether a power of two surely divides an integer or an address.
func (a *alignments) divides(n int64, v ssa.Value) bool {
	if n <= 1 || a.asked[multiple{n, v}] {
		return true
	}
	if a.asked[multiple{n, v}] = true; a.misaligned[v] {
		return false
	}
	if isGeneric(v) {
		return false
	}
	if _, isConversion := v.(*ssa.Convert); !isConversion && a.referent(v.Type()).align >= n {
		return true
	}
	all := func(list ...ssa.Value) bool {
		return !slices.ContainsFunc(list, func(v ssa.Value) bool { return !a.divides(n, v) })
	}
	scaled := func(i ssa.Value, size int64) bool { return i == nil || size == 0 || a.divides(n/min(n, size&-size), i) }
	switch v := v.(type) {
	case *ssa.Const:
		return v.Value == nil || hasInfo(v.Type(), types.IsInteger) && lowBits(v)%n == 0
	case *ssa.FieldAddr:
		return a.referent(v.X.Type()).offsets[v.Field]%n == 0 && all(v.X)
	case *ssa.IndexAddr:
		return all(v.X) && scaled(v.Index, a.elementSize(v.X.Type()))
	case *ssa.Slice:
		return all(v.X) && scaled(v.Low, a.elementSize(v.Type()))
	case *ssa.Convert:
		isExact := func(t types.Type) bool { return hasInfo(t, types.IsInteger) || isPointer(t) || isUnsafePointer(t) }
		return isExact(v.X.Type()) && isExact(v.Type()) && all(v.X)
	case *ssa.ChangeType:
		return all(v.X)
	case *ssa.Phi:
		return all(v.Edges...)
	case *ssa.UnOp:
		_, stored, ok := accessesOf(declaration(v.X))
		return ok && all(stored...)
	case *ssa.Parameter:
		arguments := a.Globals.Arguments(v)
		return len(arguments) > 0 && all(arguments...)
	case *ssa.Call:
		name := builtinName(v)
		return (name == "Add" || name == "SliceData") && all(v.Call.Args...)
	case *ssa.BinOp:
		x, leftIsConst := v.X.(*ssa.Const)
		y, rightIsConst := v.Y.(*ssa.Const)
		switch {
		case v.Op == token.ADD || v.Op == token.SUB:
			return all(v.X, v.Y)
		case v.Op == token.MUL && leftIsConst:
			return scaled(v.Y, lowBits(x))
		case v.Op == token.MUL && rightIsConst:
			return scaled(v.X, lowBits(y))
		case v.Op == token.SHL && rightIsConst:
			return scaled(v.X, 1<<min(y.Uint64(), 8))
		}
	}
	return false
}

func lowBits(c *ssa.Const) int64 {
	if hasInfo(c.Type(), types.IsUnsigned) {
		return int64(c.Uint64())
	}
	return c.Int64()
}

// isGeneric reports whether v is in a function whose types have no layout yet.
func isGeneric(v ssa.Value) bool {
	fn := v.Parent()
	return fn != nil && fn.TypeParams().Len() > len(fn.TypeArgs())
}

// referent returns the layout of what a pointer or a slice points to, and that of a byte for any other type.
func (l *lowerer) referent(t types.Type) *layout {
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return l.layout(t.Elem())
	case *types.Slice:
		return l.layout(t.Elem())
	default:
		return l.layout(types.Typ[types.Byte])
	}
}

// spread marks a pointer, a slice or a tuple of results as misaligned, and all that comes of it.
func (f *function) spread(start ssa.Value) {
	seen := map[ssa.Value]bool{}
	var mark func(ssa.Value)
	mark = func(v ssa.Value) {
		_, isTuple := v.Type().(*types.Tuple)
		if seen[v] || !isTuple && (f.referent(v.Type()).align == 1 || f.referent(v.Type()).pointers) {
			return
		}
		seen[v] = true
		f.markMisaligned(v)
		for _, use := range uses(v) {
			next, ok := f.misalignedBy(use, v)
			if !ok && !seen[nil] {
				seen[nil] = true
				f.refuseMisaligned(f.here())
			}
			for _, v := range next {
				mark(v)
			}
		}
	}
	mark(start)
}

func (l *lowerer) markMisaligned(v ssa.Value) {
	if !l.misaligned[v] {
		l.misaligned[v], l.outdated = true, true
	}
}

func (l *lowerer) refuseMisaligned(at *ir.Loc) {
	l.refuse(at, "this gives a pointer that may be misaligned, and it goes where the compiler can't follow it",
		"keep it in local variables, and pass it only to functions that are called by name")
}

// misalignedBy returns the values that a use of v makes misaligned. It fails if they can't all be found.
func (f *function) misalignedBy(use ssa.Instruction, v ssa.Value) (next []ssa.Value, ok bool) {
	switch use := use.(type) {
	case *ssa.UnOp, *ssa.BinOp:
		return nil, true
	case *ssa.FieldAddr, *ssa.IndexAddr, *ssa.Slice, *ssa.Phi, *ssa.ChangeType, *ssa.SliceToArrayPointer, *ssa.Extract:
		return []ssa.Value{use.(ssa.Value)}, true
	case *ssa.Convert:
		return nil, isUnsafePointer(use.Type())
	case *ssa.Store:
		if use.Val != v {
			return nil, true
		}
		next, _, ok = accessesOf(declaration(use.Addr))
		return next, ok
	case *ssa.Return:
		f.markMisaligned(use.Parent())
		return nil, true
	case *ssa.Call:
		switch builtinName(use) {
		case "len", "cap", "copy", "clear":
			return nil, true
		case "Slice", "SliceData", "ssa:wrapnilchk":
			return []ssa.Value{use}, true
		}
		callee := use.Call.StaticCallee()
		if callee == nil || f.isTransparent(callee) || f.foreign(callee) != nil || hasPTX(callee) || !f.hasBody(callee) {
			return nil, false
		}
		for i, arg := range use.Call.Args {
			if arg == v {
				next = append(next, callee.Params[i])
			}
		}
		return next, true
	}
	return nil, false
}

// declaration returns the local variable at p, which may have been captured, or nil.
func declaration(p ssa.Value) ssa.Value {
	switch p := p.(type) {
	case *ssa.Alloc:
		return p
	case *ssa.FreeVar:
		if closures := uses(p.Parent()); len(closures) == 1 {
			return declaration(closures[0].(*ssa.MakeClosure).Bindings[slices.Index(p.Parent().FreeVars, p)])
		}
	}
	return nil
}

// accessesOf returns all the loads of a local variable, and all that is stored in it. It fails if its address is taken.
func accessesOf(variable ssa.Value) (loads, stored []ssa.Value, ok bool) {
	ok = variable != nil && allUses(variable, func(use ssa.Instruction) bool {
		switch use := use.(type) {
		case *ssa.UnOp:
			loads = append(loads, use)
			return true
		case *ssa.Store:
			stored = append(stored, use.Val)
			return use.Val != variable
		case *ssa.MakeClosure:
			moreLoads, moreStored, ok := accessesOf(use.Fn.(*ssa.Function).FreeVars[slices.Index(use.Bindings, variable)])
			loads, stored = append(loads, moreLoads...), append(stored, moreStored...)
			return ok
		default:
			return false
		}
	})
	return loads, stored, ok
}

// callMisaligned lowers copy and clear of misaligned slices, and reports whether call is one.
func (f *function) callMisaligned(call *ssa.Call) (value, bool) {
	if callee := call.Call.StaticCallee(); callee != nil && f.misaligned[callee] {
		f.spread(call)
	}
	args, name := call.Call.Args, builtinName(call)
	if name != "copy" && name != "clear" || !slices.ContainsFunc(args, func(v ssa.Value) bool { return f.misaligned[v] }) {
		return nil, false
	}
	elem, dst := &layout{size: f.elementSize(args[0].Type()), align: 1}, f.value(args[0])
	if name == "clear" {
		f.clearElements(dst[0], elem, dst[1])
		return nil, true
	}
	src := f.value(args[1])
	n := f.Binary(ir.Min, dst[1], src[1])
	f.moveElements(dst[0], src[0], elem, n)
	return value{n}, true
}

// refuseIndirectResults refuses the functions that return what may be misaligned to a call through a table.
func (l *lowerer) refuseIndirectResults() {
	for _, fn := range slices.Concat(l.taggedFuncs, l.forwarded) {
		if out := l.funcs[fn]; out != nil && l.misaligned[fn] {
			l.refuseMisaligned((&ir.Loc{Pos: fn.Pos(), Func: l.source(fn)}).Under(out.Reached))
		}
	}
}
