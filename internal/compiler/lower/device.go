package lower

import (
	"fmt"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

const (
	threadMethod = "(" + gpuPath + ".Thread)."
	primitive    = intrinsic.SupportPath + "."
)

// callNative lowers the functions that passes have to understand, and reports
// whether fn is one.
func (f *function) callNative(name string, fn *ssa.Function, args value) (value, bool) {
	switch name {
	case threadMethod + "Local":
		return f.dim(ir.ThreadX), true
	case threadMethod + "Block":
		return f.dim(ir.BlockX), true
	case threadMethod + "BlockSize":
		return f.dim(ir.BlockSizeX), true
	case threadMethod + "GridSize":
		return f.dim(ir.GridSizeX), true
	case threadMethod + "Global":
		local, block, size := f.dim(ir.ThreadX), f.dim(ir.BlockX), f.dim(ir.BlockSizeX)
		for i := range local {
			local[i] = f.Binary(ir.Add, f.Binary(ir.Mul, block[i], size[i]), local[i])
		}
		return local, true
	case threadMethod + "Each":
		return f.callSupport("Each", f.Special(ir.ThreadIndex), f.Special(ir.ThreadCount), args[0]), true
	case intrinsic.SupportPath + ".startEach":
		f.Emit(ir.Each, ir.Void, args[0])
		return nil, true
	case intrinsic.SupportPath + ".endEach":
		f.Emit(ir.EndEach, ir.Void)
		return nil, true
	case gpuPath + ".lane":
		return value{f.Binary(ir.And, f.rank(), f.Int(warpSize-1))}, true
	case gpuPath + ".warpIndex":
		return value{f.Binary(ir.Div, f.rank(), f.Int(warpSize))}, true
	case gpuPath + ".Shared":
		return value{f.shared(fn.TypeArgs()[0])}, true
	case gpuPath + ".DynamicShared":
		return f.dynamicShared(fn.TypeArgs()[0]), true
	case "(*" + gpuPath + ".Constant[T]).Get", "(*" + gpuPath + ".Global[T]).Get":
		// The address of such a variable is lowered as that of its value.
		f.checkNotNil(args[0])
		return args, true
	case gpuPath + ".peer":
		f.peers = true // even if the passes drop the call, which the CPU device will make
	case gpuPath + ".movedTo":
		return value{args[0], args[2], args[3]}, true
	case gpuPath + ".checkIndex":
		f.checkBound(boundIndex, args[0], args[1])
		return nil, true
	case gpuPath + ".element":
		f.EmitInt(ir.Assume, ir.Void, ir.AfterChecks, f.Binary(ir.Below, args[3], args[1]))
		return value{f.Index(args[0], args[3], f.layout(fn.TypeArgs()[0]).size)}, true
	case gpuPath + ".elements":
		f.EmitInt(ir.Assume, ir.Void, ir.AfterChecks, f.Binary(ir.Below, args[3], f.Binary(ir.Add, args[1], f.Int(1))))
		return value{f.Index(args[0], args[3], f.layout(fn.TypeArgs()[0]).size), args[4], args[4]}, true
	case gpuPath + ".advance", primitive + "advance":
		return value{f.Index(args[0], args[1], f.layout(fn.TypeArgs()[0]).size)}, true
	case primitive + "Register":
		return value{f.Special(ir.Register(args[0].Int))}, true
	case primitive + "Halves64":
		return value{f.EmitInt(ir.Part, ir.U32, 4, args[0]), f.EmitInt(ir.Part, ir.U32, 0, args[0])}, true
	case primitive + "FromHalves64":
		return value{f.Emit(ir.Pack, ir.F64, args[1], args[0])}, true
	case "math.Float32bits", "math.Float64bits", "math.Float32frombits", "math.Float64frombits",
		primitive + "Bits32", primitive + "Bits64", primitive + "FromBits32", primitive + "FromBits64":
		return value{f.Emit(ir.Bitcast, f.resultTypes(fn.Signature)[0], args[0])}, true
	case primitive + "hashKey":
		return value{f.hash(fn.TypeArgs()[0], args[:len(args)-1], args[len(args)-1])}, true
	case "maps.Clone":
		return f.callMap(fn.TypeArgs()[0], "Clone", args), true
	case "runtime.KeepAlive":
		return nil, true
	}
	f.refuseBoundedArguments(fn)
	if f.fn == nil {
		f.forwarded = append(f.forwarded, fn)
	}
	return f.callSync(name, fn, args)
}

// callInPlace lowers the calls whose meaning depends on where their arguments come
// from, and reports whether call is one.
func (f *function) callInPlace(call *ssa.Call) (value, bool) {
	if locksEmptyCache(call) || guardsOnlyReads(call) {
		return nil, true
	}
	if results, ok := f.callLazy(call); ok {
		return results, true
	}
	if results, ok := f.callMisaligned(call); ok {
		return results, true
	}
	return f.callBounded(call)
}

const warpSize = 32

// rank is the thread's number in its block. It is spelt out so that block= simplifies it.
func (f *function) rank() *ir.Value {
	local, size := f.dim(ir.ThreadX), f.dim(ir.BlockSizeX)
	row := f.Binary(ir.Add, f.Binary(ir.Mul, local[2], size[1]), local[1])
	return f.Binary(ir.Add, f.Binary(ir.Mul, row, size[0]), local[0])
}

func (f *function) dim(x ir.Register) value {
	return value{f.Special(x), f.Special(x + 1), f.Special(x + 2)}
}

func (f *function) callIntrinsic(fn *ssa.Function, in *intrinsic.Intrinsic, args value) value {
	if in.EachScalar {
		return f.callForEachScalar(fn, in, args)
	}
	e := f.externs[fn]
	if e == nil {
		e = &ir.Extern{Intrinsic: *in, Name: displayName(fn), Results: f.resultTypes(fn.Signature)}
		for _, t := range fn.TypeArgs() {
			if leaves := f.layout(t).leaves; len(leaves) == 1 {
				e.TypeArgs = append(e.TypeArgs, leaves[0].typ)
			}
		}
		f.externs[fn] = e
	}
	rest := args
	for _, t := range paramTypes(fn.Signature) {
		if isPointer(t) {
			f.checkNotNil(rest[0])
		}
		rest = rest[f.width(t):]
	}
	for r := range fn.Signature.Results().Variables() {
		if f.layout(r.Type()).large {
			f.refuse(fmt.Sprintf("%s can't return a value of more than %d numbers", e.Name, maxLeaves), "split the value")
			return nil
		}
	}
	return f.Results(f.EmitAux(ir.External, e, args...), e.Results)
}

// maxShuffledBytes bounds the code of one shuffle.
const maxShuffledBytes = 1 << 10

func (f *function) callForEachScalar(fn *ssa.Function, in *intrinsic.Intrinsic, args value) value {
	t := fn.TypeArgs()[0]
	lay, name := f.layout(t), displayName(fn)
	switch {
	case lay.pointers:
		f.refuse("lanes can't exchange "+typeName(t)+", which has pointers", "exchange indices instead")
		return nil
	case lay.size > maxShuffledBytes:
		f.refuse(fmt.Sprintf("lanes can't exchange %s, which has more than %d bytes", typeName(t), maxShuffledBytes), "use shared memory")
		return nil
	}
	first, scalars, last := args[0], args[1:len(args)-1], args[len(args)-1]
	call := func(x *ir.Value) *ir.Value {
		e := &ir.Extern{Intrinsic: *in, Name: name, TypeArgs: []ir.Type{x.Type}, Results: []ir.Type{x.Type}}
		return f.Results(f.EmitAux(ir.External, e, first, x, last), e.Results)[0]
	}
	if !lay.large {
		results := make(value, len(scalars))
		for i, x := range scalars {
			results[i] = call(x)
		}
		return results
	}
	result, word := f.alloc(lay), map[int64]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}[lay.align]
	for at := int64(0); at < lay.size; at += lay.align {
		f.Emit(ir.Store, ir.Void, f.Field(result, at), call(f.Emit(ir.Load, word, f.Field(scalars[0], at))))
	}
	return value{result}
}
