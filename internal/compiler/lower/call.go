package lower

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/support"
)

// call lowers a call of any kind. The result is nil for a deferred one.
func (f *function) call(c *ssa.CallCommon, result *ssa.Call) value {
	if c.IsInvoke() {
		return f.invoke(c.Value.Type(), f.value(c.Value), c.Method, f.valuesOf(c.Args))
	}
	switch callee := c.Value.(type) {
	case *ssa.Builtin:
		if v, ok := f.compactBuiltin(callee, c.Args); ok {
			return v
		}
		return f.builtin(callee, c.Args)
	case *ssa.Function:
		if v, ok := f.callFormatter(c, result); ok {
			return v
		}
		f.noteSharedCall(callee, result)
		return f.callStatic(callee, nil, f.valuesOf(c.Args))
	case *ssa.MakeClosure:
		return f.callStatic(callee.Fn.(*ssa.Function), f.value(callee)[1], f.valuesOf(c.Args))
	default:
		return f.callValue(c.Signature(), f.value(callee), f.valuesOf(c.Args))
	}
}

// callStatic calls a known function. The environment is for a closure.
func (f *function) callStatic(fn *ssa.Function, environment *ir.Value, args value) value {
	name := fullName(fn)
	if v, ok := f.callNative(name, fn, args); ok {
		return v
	}
	if v, ok := f.callTile(name, fn, args); ok {
		return v
	}
	if v, ok := f.callInFmt(name, args); ok {
		return v
	}
	if v, ok := f.callReflection(name, fn, args); ok {
		return v
	}
	if v, ok := f.callReplacer(name, fn, args); ok {
		return v
	}
	if standIn, ok := support.StandIns[name]; ok {
		return f.callSupport(standIn, args...)
	}
	if in := intrinsic.Lookup(name); in != nil {
		return f.callIntrinsic(fn, in, args)
	}
	if foreign := f.foreign(fn); foreign != nil {
		return f.callForeign(fn, foreign, args)
	}
	if f.refusePackage(fn) || !f.hasBody(fn) {
		return f.zero(fn.Signature.Results())
	}
	if len(fn.FreeVars) > 0 {
		args = slices.Concat(value{environment}, args)
	}
	callee := f.callee(fn)
	return f.withResults(fn.Signature, args, func(args value) value { return f.Call(callee, args...) })
}

// withResults makes room for the large results of a call, and returns all of them.
func (f *function) withResults(sig *types.Signature, args value, call func(args value) value) value {
	var outputs, results value
	for r := range sig.Results().Variables() {
		if lay := f.layout(r.Type()); lay.large {
			outputs = append(outputs, f.alloc(lay))
		}
	}
	small := call(slices.Concat(args, outputs))
	for r := range sig.Results().Variables() {
		lay := f.layout(r.Type())
		if lay.large {
			results, outputs = append(results, outputs[0]), outputs[1:]
		}
		for _, leaf := range lay.leaves {
			small[0].Limit = leaf.limit
			results, small = append(results, small[0]), small[1:]
		}
	}
	return results
}

// forward ends a function that stands for fn. It calls fn with first, and then
// its own parameters after the environment, and passes the results on.
func (f *function) forward(fn *ssa.Function, first value) value {
	rest := f.Params[1:]
	n := -len(first)
	for _, t := range paramTypes(fn.Signature) {
		n += f.width(t)
	}
	all := f.callStatic(fn, f.Params[0], slices.Concat(first, rest[:n]))
	if all == nil {
		all = f.zero(fn.Signature.Results())
	}
	var results value
	outputs := rest[n:]
	for r := range fn.Signature.Results().Variables() {
		width := f.width(r.Type())
		if f.layout(r.Type()).large {
			f.store(outputs[0], r.Type(), all[:1])
			outputs = outputs[1:]
		} else {
			results = append(results, all[:width]...)
		}
		all = all[width:]
	}
	return results
}
