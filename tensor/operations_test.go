package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/tensor"
)

func onEach(t *testing.T, test func(t *testing.T, s *cuda.Stream), opts ...cuda.Option) {
	t.Helper()
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { test(t, ctx.Stream()) }, opts...)
}

func results[T any](t *testing.T, s *cuda.Stream, e tensor.Expr[T]) []T {
	t.Helper()
	x := Try(e.Eval(s)).Must(t)
	defer x.Close()
	return contents(t, s, x)
}

// spelt compares as text, in which NaN equals itself and -0 differs from 0.
func spelt[T any](t *testing.T, s *cuda.Stream, e tensor.Expr[T], want string) {
	t.Helper()
	Equal(t, e.String(), fmt.Sprint(results(t, s, e)), want)
}

var nan, inf, minusZero = float32(math.NaN()), float32(math.Inf(1)), float32(math.Copysign(0, -1))

func TestNaNAndZerosAreAsInGo(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		x := upload(t, s, []float32{minusZero, 0, minusZero, minusZero, 1, nan, -inf, -inf}, 4, 2)
		a, b := x.Index(1, 0), x.Index(1, 1)
		spelt(t, s, tensor.Min(x, 1), "[-0 -0 NaN -Inf]")
		spelt(t, s, tensor.Max(x, 1), "[0 -0 NaN -Inf]")
		spelt(t, s, tensor.Minimum(b, a), "[-0 -0 NaN -Inf]")
		spelt(t, s, tensor.Maximum(a, b), "[0 -0 NaN -Inf]")
		spelt(t, s, tensor.ArgMax(x, 1), "[0 0 1 0]")
		spelt(t, s, tensor.ArgMin(x), "[5]")
		spelt(t, s, tensor.Equal(a, b), "[true true false true]")
		spelt(t, s, tensor.NotEqual(a, b), "[false false true false]")
		spelt(t, s, tensor.Neg(b), "[-0 0 NaN +Inf]")
		spelt(t, s, tensor.Abs(a), "[0 0 1 +Inf]")
		spelt(t, s, tensor.CumSum(x, 1), "[-0 0 -0 -0 1 NaN -Inf -Inf]")
		spelt(t, s, tensor.Div(tensor.Scalar[float32](1), b), "[+Inf -Inf NaN -0]")
		spelt(t, s, tensor.Convert[bool](b), "[false false true true]")
		spelt(t, s, tensor.Mean(x, -1), "[0 0 NaN -Inf]")
		spelt(t, s, tensor.Mean(x.Slice(0, 0, 0), 0), "[NaN NaN]")
		spelt(t, s, tensor.Max(tensor.Less(x, 0), 0), "[true true]")
		spelt(t, s, tensor.Min(tensor.LessEqual(x, 1), 0), "[true false]")
		spelt(t, s, tensor.CumSum(x.Index(0, 1).Index(0, 0).Broadcast(9000), 0), fmt.Sprint(slices.Repeat([]float32{minusZero}, 9000)))
	})
}

func TestIntegersDivideAsInGo(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		x, y := upload(t, s, []int{-7, 7, math.MinInt, 1, 0}, 5), upload(t, s, []int{2, -2, -1, 5, 0}, 5)
		spelt(t, s, tensor.Div(x.Slice(0, 0, 4), y.Slice(0, 0, 4)), "[-3 -3 -9223372036854775808 0]")
		spelt(t, s, tensor.Mod(x.Slice(0, 0, 4), y.Slice(0, 0, 4)), "[-1 1 0 1]")
		spelt(t, s, tensor.Mod(tensor.Convert[uint64](x), 10), "[9 7 8 1 0]")
		for _, e := range []tensor.Expr[int]{tensor.Div(x, y), tensor.Mod(x, 0)} {
			_, err := tensor.Sum(e).Value(s)
			if p, ok := errors.AsType[*cuda.PanicError](err); !ok || p.Message != "runtime error: integer divide by zero" {
				t.Errorf("%v gives %v", e, err)
			}
			_ = s.Sync()
		}
		// No thread may divide by what another has written.
		z := upload(t, s, slices.Repeat([]int{2}, 1001), 1001)
		OK(t, z.Set(s, tensor.Div(tensor.Scalar(1), z)))
		spelt(t, s, tensor.Max(z), "[0]")
	})
}

// edges are numbers at which conversions go wrong.
func edges() (all []*big.Float) {
	for _, power := range []int{-150, -134, -25, -14, -1, 0, 1, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64, 128} {
		for _, parts := range [][]int{{}, {-8}, {-11}, {-24}, {-53}, {-8, -40}, {-11, -40}, {-24, -60}, {-8, -60}, {-power}} {
			for _, sign := range []float64{1, -1} {
				x := new(big.Float).SetPrec(200).SetFloat64(math.Ldexp(1, power))
				for _, part := range parts {
					x.Add(x, big.NewFloat(math.Ldexp(sign, power+part)))
				}
				all = append(all, x, new(big.Float).Neg(x))
			}
		}
	}
	return append(all, big.NewFloat(math.Inf(1)), big.NewFloat(math.Inf(-1)), big.NewFloat(65520), big.NewFloat(0))
}

// elementType describes one to the test of conversions, which knows its tensors only as any.
type elementType struct {
	name string
	// nearest is what a conversion to it should give.
	nearest  func(x *big.Float) *big.Float
	upload   func(all []*big.Float) any
	download func(x any) []*big.Float
}

func describe[T tensor.Element](t *testing.T, s *cuda.Stream, from func(*big.Float) T, to func(T) *big.Float) elementType {
	return elementType{fmt.Sprintf("%T", *new(T)), func(x *big.Float) *big.Float { return to(from(x)) }, func(all []*big.Float) any {
		elems := make([]T, len(all))
		for i, x := range all {
			elems[i] = from(x)
		}
		return upload(t, s, elems, len(elems))
	}, func(x any) (all []*big.Float) {
		for _, v := range results(t, s, convertAny[T](x)) {
			all = append(all, to(v))
		}
		return all
	}}
}

func convertAny[U tensor.Element](x any) tensor.Expr[U] {
	switch x := x.(type) {
	case tensor.Tensor[bool]:
		return tensor.Convert[U](x)
	case tensor.Tensor[int8]:
		return tensor.Convert[U](x)
	case tensor.Tensor[int16]:
		return tensor.Convert[U](x)
	case tensor.Tensor[int32]:
		return tensor.Convert[U](x)
	case tensor.Tensor[int]:
		return tensor.Convert[U](x)
	case tensor.Tensor[uint64]:
		return tensor.Convert[U](x)
	case tensor.Tensor[gpu.Float16]:
		return tensor.Convert[U](x)
	case tensor.Tensor[gpu.BFloat16]:
		return tensor.Convert[U](x)
	case tensor.Tensor[float32]:
		return tensor.Convert[U](x)
	}
	return tensor.Convert[U](x.(tensor.Tensor[float64]))
}

func describeInteger[T tensor.Integer](t *testing.T, s *cuda.Stream, least int64, most uint64) elementType {
	return describe(t, s, func(x *big.Float) T {
		if n, _ := x.Int64(); n < 0 {
			return T(max(n, least))
		}
		n, _ := x.Uint64()
		return T(min(n, most))
	}, func(v T) *big.Float {
		if v < 0 {
			return new(big.Float).SetInt64(int64(v))
		}
		return new(big.Float).SetUint64(uint64(v))
	})
}

// toOdd keeps enough of x for a 16-bit float to be rounded from it.
func toOdd(x *big.Float) float64 {
	kept := new(big.Float).SetPrec(50).SetMode(big.ToZero).Set(x)
	f, _ := kept.Float64()
	if kept.Acc() != big.Exact {
		f = math.Float64frombits(math.Float64bits(f) | 1)
	}
	return f
}

func TestConversionsRoundOnceAndSaturate(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		wide := func(v float32) *big.Float { return big.NewFloat(float64(v)) }
		integers := []elementType{
			describeInteger[int8](t, s, math.MinInt8, math.MaxInt8), describeInteger[int16](t, s, math.MinInt16, math.MaxInt16), describeInteger[int32](t, s, math.MinInt32, math.MaxInt32),
			describeInteger[int](t, s, math.MinInt, math.MaxInt), describeInteger[uint64](t, s, 0, math.MaxUint64),
		}
		all := append(slices.Clip(integers),
			describe(t, s, func(x *big.Float) bool { return x.Sign() != 0 }, func(v bool) *big.Float { return wide(map[bool]float32{true: 1}[v]) }),
			describe(t, s, func(x *big.Float) gpu.Float16 { return gpu.ToFloat16(toOdd(x)) }, func(v gpu.Float16) *big.Float { return wide(v.Float32()) }),
			describe(t, s, func(x *big.Float) gpu.BFloat16 { return gpu.ToBFloat16(toOdd(x)) }, func(v gpu.BFloat16) *big.Float { return wide(v.Float32()) }),
			describe(t, s, func(x *big.Float) float32 { v, _ := x.Float32(); return v }, wide),
			describe(t, s, func(x *big.Float) float64 { v, _ := x.Float64(); return v }, big.NewFloat))
		numbers := edges()
		for i, from := range all {
			x := from.upload(numbers)
			for j, to := range all {
				for k, got := range to.download(x) {
					v := from.nearest(numbers[k])
					// Between integers, Go wraps.
					if want := to.nearest(v); got.Cmp(want) != 0 && (max(i, j) >= len(integers) || want.Cmp(v) == 0) {
						t.Fatalf("%s(%s(%v)) is %v, want %v", to.name, from.name, v, got, want)
					}
				}
			}
		}
		spelt(t, s, tensor.Convert[int16](tensor.Convert[uint8](upload(t, s, []int{-1, 300}, 2))), "[255 44]")
		spelt(t, s, tensor.Div(tensor.Convert[uint64](upload(t, s, []int16{-1, 300}, 2)), 2), "[9223372036854775807 150]")
		spelt(t, s, tensor.Convert[uint64](upload(t, s, []float32{nan, -0.9, 2.9}, 3)), "[0 0 2]")
	})
}

func checkFunctions[T tensor.Float](t *testing.T, s *cuda.Stream, tolerance float64) {
	numbers := []float64{0, math.Copysign(0, -1), 0.5, 1.5, 2.5, -0.25, -3, 9.75, 0x1p-12, 200, -200, math.Inf(1), math.Inf(-1), math.NaN()}
	x := Try(tensor.Convert[T](upload(t, s, numbers, len(numbers))).Eval(s)).Must(t)
	for _, tt := range []struct {
		e    tensor.Expr[T]
		want func(float64) float64
	}{
		{tensor.Sqrt(x), math.Sqrt}, {tensor.Rsqrt(x), func(x float64) float64 { return 1 / math.Sqrt(x) }},
		{tensor.Exp(x), math.Exp}, {tensor.Expm1(x), math.Expm1}, {tensor.Log(x), math.Log}, {tensor.Log1p(x), math.Log1p},
		{tensor.Sin(x), math.Sin}, {tensor.Cos(x), math.Cos}, {tensor.Tanh(x), math.Tanh}, {tensor.Erf(x), math.Erf},
		{tensor.Sigmoid(x), func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }},
		{tensor.Floor(x), math.Floor}, {tensor.Ceil(x), math.Ceil}, {tensor.RoundToEven(x), math.RoundToEven},
		{tensor.Pow(x, 3), func(x float64) float64 { return x * x * x }}, {tensor.Pow(x, x), func(x float64) float64 { return math.Pow(x, x) }},
	} {
		exact := make([]float64, len(numbers))
		for i, v := range numbers {
			exact[i] = tt.want(v)
		}
		wanted := results(t, s, tensor.Convert[float64](tensor.Convert[T](upload(t, s, exact, len(exact)))))
		for i, got := range results(t, s, tensor.Convert[float64](tt.e)) {
			if want := wanted[i]; fmt.Sprint(got) != fmt.Sprint(want) && !(math.Abs(got/want-1) <= tolerance) {
				t.Errorf("%v of %T(%v) is %v, want %v", tt.e, *new(T), numbers[i], got, want)
			}
		}
	}
}

func TestMathFunctionsAgreeWithPackageMath(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		checkFunctions[gpu.Float16](t, s, 0)
		checkFunctions[float32](t, s, 5e-7)
		checkFunctions[float64](t, s, 1e-14)
	})
}

func TestLongSumsKeepTheirDigits(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		n := 1 << 21
		if devicetest.Simulated(s.Context().Device()) {
			n = 1 << 16
		}
		near := func(e tensor.Expr[float32], want float64) {
			t.Helper()
			got := results(t, s, e)
			if last := float64(got[len(got)-1]); math.Abs(last/want-1) > 4e-6 {
				t.Errorf("%v ends in %v, want %v", e, last, want)
			}
		}
		x := upload(t, s, slices.Repeat([]float32{0.1}, n), n)
		near(tensor.Sum(x), 0.1*float64(n))
		near(tensor.CumSum(x, 0), 0.1*float64(n))
		for _, width := range []int{2, 64} {
			near(tensor.Mean(x.Reshape(-1, width), 0), 0.1)
			near(tensor.CumSum(x.Reshape(-1, width), 0), 0.1*float64(n/width))
		}
		// Added up in their own type, these would stop at 2048 and 256.
		ones := upload(t, s, slices.Repeat([]gpu.Float16{gpu.ToFloat16(1)}, 1<<16), 1<<16)
		spelt(t, s, tensor.Sum(ones.Reshape(-1, 2), 0), "[32768 32768]")
		spelt(t, s, tensor.Mean(ones), "[1]")
		spelt(t, s, tensor.Sum(tensor.Convert[float32](ones)), "[65536]")
		spelt(t, s, tensor.Max(tensor.CumSum(tensor.Convert[gpu.BFloat16](ones), 0)), "[65536]")
		spelt(t, s, tensor.Sum(tensor.Convert[int](tensor.Equal(ones, 1))), "[65536]")
	})
}

func TestExpressionsCanBeCaptured(t *testing.T) {
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		const n = 70000 // for a sum in two launches
		x := upload(t, s, slices.Repeat([]int32{1, 2}, n), n, 2)
		g := Try(graph.Capture(s.Context(), func(s *cuda.Stream) error {
			return x.Set(s, tensor.Add(x.Step(1, -1), tensor.Div(tensor.Max(tensor.CumSum(x, 0), 0), n)))
		})).Must(t)
		exec := Try(g.Instantiate()).Must(t)
		for _, want := range []string{"[3 3]", "[6 6]"} {
			OK(t, exec.Launch(s))
			spelt(t, s, tensor.Div(tensor.Sum(x, 0), n), want)
		}
	})
}

func TestAnExpressionFreesWhatItComputesAndComputesItOnce(t *testing.T) {
	const n = 1 << 10
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		runs := 0
		ones := tensor.Custom("ones", []int{n}, func(s *cuda.Stream, dst tensor.Tensor[int], _ []tensor.Tensor[int]) error {
			runs++
			return dst.Fill(s, 1)
		})
		e := ones
		for range 50 {
			e = tensor.Add(e, e)
		}
		Equal(t, "the value", Try(tensor.Max(e).Value(s)).Must(t), 1<<50)
		Equal(t, "runs", runs, 1)
		refusing := tensor.Custom("refusing", nil, func(*cuda.Stream, tensor.Tensor[int], []tensor.Tensor[int]) error { return errors.ErrUnsupported }, ones)
		for range 50 {
			_, err := tensor.Add(ones, refusing).Eval(s)
			Says(t, err, "tensor: refusing: unsupported operation")
		}
	}, cuda.WithMemoryLimit(20*n*8))
}

func TestAWrongExpressionIsRefused(t *testing.T) {
	s := devicetest.Open(t, cuda.CPU()).Stream()
	x, closed := upload(t, s, counting[int32](12), 3, 4), upload(t, s, counting[int32](4), 4)
	OK(t, closed.Close())
	huge := x.Index(0, 0).Slice(0, 0, 1).Broadcast(1 << 30)
	for want, err := range map[string]error{
		"tensor: Add: can't broadcast [3 4] with [3]":                              tensor.Sum(tensor.Add(x, x.Index(1, 0))).Err(),
		"tensor: Mul: the shape [1073741824 1073741824] exceeds the limit of":      tensor.Mul(huge, huge.Reshape(-1, 1)).Err(),
		"tensor: Neg: can't broadcast the result [3 4] to [4]":                     x.Index(0, 0).Set(s, tensor.Neg(x)),
		"tensor: the shape [3 4] has no axis 2":                                    Try(tensor.Abs(x.Index(2, 0)).Eval(s)).Err,
		"tensor: Sum: the shape [3 4] has no axis -3":                              tensor.Sum(x, -3).KeepDims().Err(),
		"tensor: CumSum: the shape [3 4] has no axis 2":                            tensor.CumSum(x, 2).Err(),
		"tensor: Max: the axes [1 -1] name one of [3 4] twice":                     tensor.Max(x, 1, -1).Err(),
		"tensor: ArgMin: the shape [0 4] has no elements along the axes to reduce": tensor.ArgMin(x.Slice(0, 0, 0), 0).Err(),
		"tensor: 0.5 doesn't fit in an element of type int32":                      tensor.Mul(x, 0.5).Err(),
		"tensor: 2147483648 doesn't fit in an element of type int32":               tensor.Less(x, 1<<31).Err(),
		"tensor: -1 doesn't fit in an element of type uint64":                      tensor.Add(tensor.Convert[uint64](x), -1).Err(),
		"tensor: true doesn't fit in an element of type int32":                     tensor.Equal(x, true).Err(),
		"tensor: 100000 doesn't fit in an element of type gpu.Float16":             tensor.Div(tensor.Convert[gpu.Float16](x), 1e5).Err(),
		"tensor: Abs: KeepDims is for a reduction, and this is none":               tensor.Abs(x).KeepDims().Err(),
		"tensor: Sum: the result has the shape [4], and Value is for one element":  Try(tensor.Sum(x, 0).Value(s)).Err,
		"tensor: Abs: the slice is read-only":                                      x.ReadOnly().Set(s, tensor.Abs(x)),
		"tensor: Abs: the stream is nil":                                           x.Set(nil, tensor.Abs(x)),
		"tensor: the expression is a zero Expr":                                    x.Set(s, tensor.Expr[int32]{}),
		"tensor: an operand is nil":                                                tensor.Abs[int32](nil).Err(),
		"tensor: own: the function is nil":                                         tensor.Custom[int, int]("own", nil, nil).Err(),
	} {
		Says(t, err, want)
	}
	Is(t, x.Set(s, tensor.Add(x, closed)), cuda.ErrClosed)
	Is(t, x.Slice(0, 0, 0).Set(s, tensor.Abs(closed)), cuda.ErrClosed)
	Says(t, Try(tensor.Sum(x).Value(nil)).Err, "nil")
	Says(t, Try(tensor.Sum(x).Eval(nil)).Err, "nil")
}
