package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// setBodiesAside makes a function with //weft:ptx one operation, where its Go body does nothing
// that the passes have to see. Loops that call it are then unrolled, and their accesses joined,
// as if it were arithmetic. Any other body stays behind its test of the target.
func setBodiesAside(k *kernel) {
	for _, f := range k.Funcs() {
		var call *ir.Value
		for v := range f.Values() {
			if v.Instructions() != nil {
				call = v
			}
		}
		// A function that can unwind has more parameters and results.
		if call == nil || len(call.Args) != len(f.Params) || !slices.Equal(call.Extern().Results, f.Results) {
			continue
		}
		whole := k.flattened(f)
		if !k.isMerelyComputed(whole) {
			continue
		}
		if k.bodies == nil {
			k.bodies = map[*ir.Extern]*ir.Func{}
		}
		// The tests for nil are in f already.
		for v := range whole.Values() {
			if v.Op == ir.Check {
				v.Delete()
			}
		}
		whole.Sweep()
		k.bodies[call.Extern()] = whole
		for v := range f.Values() {
			if v.Op == ir.Result && v.Args[0].Op == ir.External && v.Args[0].Extern().Func == intrinsic.HasTarget {
				v.Replace(f.Bool(true))
			}
		}
		f.Sweep()
		simplify(f)
	}
}

// A body is set aside only if its calls go so deep at most, and it has so many values.
const maxBodyDepth, maxBodySize = 8, 2000

// flattened returns a copy of f, with its calls inlined and its loops unrolled as far as they can be.
func (k *kernel) flattened(f *ir.Func) *ir.Func {
	whole := f.Clone(f.Name)
	for range maxBodyDepth {
		if k.tidy(whole); whole.Size() > maxBodySize {
			return whole
		}
		replaceCalls(whole, func(v *ir.Value) bool { return v.Op == ir.Call && !v.Callee().NeverInline }, func(b *ir.Builder, call *ir.Value) []exit {
			if original := k.original(call.Callee()); original != nil {
				call.Aux = original
			}
			return copyBody(b, call)
		})
	}
	k.tidy(whole)
	unroll(k, whole)
	prove(k, whole)
	forgetAssumptions(k, whole)
	return whole
}

// original returns the whole of a function whose body has been set aside, or nil.
func (k *kernel) original(f *ir.Func) *ir.Func {
	for v := range f.Values() {
		if v.Instructions() != nil {
			return k.bodies[v.Extern()]
		}
	}
	return nil
}

// isMerelyComputed reports whether a function ends soon and can't fail, whatever its arguments,
// and does nothing that its instructions aren't assumed to.
func (k *kernel) isMerelyComputed(f *ir.Func) bool {
	if loops := f.Loops(); len(loops.All)+len(loops.Irreducible) > 0 || f.Size() > maxBodySize {
		return false
	}
	for v := range f.Values() {
		if slices.ContainsFunc(v.Args, func(a *ir.Value) bool {
			return a.Op == ir.Special || a.Op == ir.Address && a.Symbol().Space != ir.ReadOnly
		}) {
			return false
		}
		switch {
		case v.IsPure(), v.Op == ir.Phi, v.Op == ir.Jump, v.Op == ir.If, v.Op == ir.Return, v.Op == ir.Load:
		case v.Op == ir.Check && isNilTest(v.Args[0]): // which the instructions have too
		case v.Instructions() != nil && !v.Synchronizes() && v.Loc.Caller == nil:
		default:
			return false
		}
	}
	return true
}

// isNilTest reports whether v is that a parameter isn't nil.
func isNilTest(v *ir.Value) bool {
	if v.Op != ir.Not || v.Args[0].Op != ir.Eq {
		return false
	}
	p := v.Args[0].Args[0]
	return p.Op == ir.Param && p.Type == ir.Ptr && v.Args[0].Args[1].Is(0)
}

// restoreBodies puts back what setBodiesAside took, for the passes that all code must go through.
func restoreBodies(k *kernel, f *ir.Func) {
	if replaceCalls(f, func(v *ir.Value) bool { return v.Instructions() != nil && k.bodies[v.Extern()] != nil }, func(b *ir.Builder, v *ir.Value) []exit {
		whole := k.bodies[v.Extern()]
		// The copy's places start with the function's own.
		v.Op, v.Aux, v.Loc = ir.Call, whole, v.Loc.Caller
		return copyBody(b, v)
	}) {
		simplify(f)
	}
}
