package interp

import (
	"fmt"
	"math"
	"math/bits"
	"path"
	"reflect"
	"runtime"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// external runs the host's own version of an intrinsic, whose parameters and
// results are each one scalar.
func external(v *ir.Value, args []int64) ([]int64, error) {
	name := v.Extern().Name
	fn, ok := hostFunctions[name]
	if !ok {
		return nil, fmt.Errorf("it calls %s, which needs a device", name)
	}
	if forms := narrowings[name]; forms != nil && v.Args[0].Type.IsInt() {
		fn = forms[v.Args[0].Type.IsSigned()]
	}
	in := make([]reflect.Value, len(args))
	for i, x := range args {
		in[i] = reflect.New(fn.Type().In(i)).Elem()
		switch t := v.Args[i].Type; {
		case in[i].Type() == reflect.TypeFor[gpu.Float16]():
			in[i] = reflect.ValueOf(gpu.Float16FromBits(uint16(x)))
		case in[i].Type() == reflect.TypeFor[gpu.BFloat16]():
			in[i] = reflect.ValueOf(gpu.BFloat16FromBits(uint16(x)))
		case in[i].Type() == reflect.TypeFor[gpu.Float8E4M3]():
			in[i] = reflect.ValueOf(gpu.Float8E4M3FromBits(uint8(x)))
		case in[i].Type() == reflect.TypeFor[gpu.Float8E5M2]():
			in[i] = reflect.ValueOf(gpu.Float8E5M2FromBits(uint8(x)))
		case t == ir.Bool:
			in[i].SetBool(x != 0)
		case t.IsFloat():
			in[i].SetFloat(t.Float(x))
		case t.IsSigned():
			in[i].SetInt(x)
		default:
			in[i].SetUint(uint64(x))
		}
	}
	results := make([]int64, len(v.Extern().Results))
	for i, out := range fn.Call(in) {
		switch t := v.Extern().Results[i]; {
		case out.Kind() == reflect.Struct:
			results[i] = int64(out.Field(0).Uint())
		case t.IsFloat():
			results[i] = t.FloatBits(out.Float())
		case t.IsSigned():
			results[i] = out.Int()
		case t != ir.Bool:
			results[i] = int64(out.Uint())
		case out.Bool():
			results[i] = 1
		}
	}
	return results, nil
}

// hostFunctions has the intrinsics that mean the same without a device.
var hostFunctions = byName(
	math.Abs, math.Acos, math.Acosh, math.Asin, math.Asinh, math.Atan, math.Atan2, math.Atanh, math.Cbrt,
	math.Ceil, math.Copysign, math.Cos, math.Cosh, math.Erf, math.Erfc, math.Erfinv, math.Exp, math.Exp2,
	math.Expm1, math.FMA, math.Floor, math.Frexp, math.Gamma, math.Hypot, math.Ldexp,
	math.Lgamma, math.Log, math.Log10, math.Log1p, math.Log2, math.Mod, math.Pow, math.Remainder, math.Round,
	math.RoundToEven, math.Sin, math.Sincos, math.Sinh, math.Sqrt, math.Tan, math.Tanh, math.Trunc,
	math32.Abs, math32.Acos, math32.Acosh, math32.Asin, math32.Asinh, math32.Atan, math32.Atan2, math32.Atanh,
	math32.Cbrt, math32.Ceil, math32.Copysign, math32.Cos, math32.Cosh, math32.Erf, math32.Erfc, math32.Erfinv,
	math32.Exp, math32.Exp2, math32.Expm1, math32.FMA, math32.Floor, math32.Frexp, math32.Gamma, math32.Hypot,
	math32.Ldexp, math32.Lgamma, math32.Log, math32.Log10, math32.Log1p, math32.Log2, math32.Mod, math32.Pow,
	math32.PowInt, math32.Remainder, math32.Round, math32.RoundToEven, math32.Rsqrt, math32.Sin, math32.Sincos,
	math32.Sinh, math32.Sqrt, math32.Tan, math32.Tanh, math32.Trunc,
	bits.Len8, bits.Len16, bits.Len32, bits.Len64, bits.OnesCount8, bits.OnesCount16, bits.OnesCount32,
	bits.OnesCount64, bits.TrailingZeros8, bits.TrailingZeros16, bits.TrailingZeros32, bits.TrailingZeros64,
	bits.LeadingZeros32, bits.LeadingZeros64, bits.Reverse8, bits.Reverse16, bits.Reverse32, bits.Reverse64,
	bits.ReverseBytes32, bits.ReverseBytes64, bits.RotateLeft32, bits.Mul64,
	gpu.Float16.Float32, gpu.Float16.Add, gpu.Float16.Mul, gpu.Float16.Div, gpu.Float16.FMA,
	gpu.BFloat16.Add, gpu.BFloat16.Mul, gpu.BFloat16.Div, gpu.BFloat16.FMA,
	gpu.ToFloat8E4M3, gpu.ToFloat8E5M2, gpu.Float8E4M3.Float32, gpu.Float8E5M2.Float32, gpu.PermuteBytes,
)

// narrowings has the generic intrinsics' forms for integers, by whether those are signed.
var narrowings = map[string]map[bool]reflect.Value{
	"gpu.ToFloat16":  {true: reflect.ValueOf(gpu.ToFloat16[int64]), false: reflect.ValueOf(gpu.ToFloat16[uint64])},
	"gpu.ToBFloat16": {true: reflect.ValueOf(gpu.ToBFloat16[int64]), false: reflect.ValueOf(gpu.ToBFloat16[uint64])},
}

func byName(funcs ...any) map[string]reflect.Value {
	named := map[string]reflect.Value{
		"support.IsGenerating": reflect.ValueOf(func() bool { return true }),
		"support.HasTarget":    reflect.ValueOf(func(int, bool) bool { return false }), // so a function with //weft:ptx runs its body
		anyOrder:               reflect.ValueOf(func() {}),
		"gpu.fromNibble":       reflect.ValueOf(func(bits uint8) float32 { x, _ := gpu.Float4E2M1x2FromBits(bits).Float32(); return x }),
		"gpu.ToFloat16":        reflect.ValueOf(gpu.ToFloat16[float64]),
		"gpu.ToBFloat16":       reflect.ValueOf(gpu.ToBFloat16[float64]),
	}
	for _, f := range funcs {
		fn := reflect.ValueOf(f)
		named[path.Base(runtime.FuncForPC(fn.Pointer()).Name())] = fn
	}
	return named
}
