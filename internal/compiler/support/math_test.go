package support

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

var samples = flag.Int("samples", 3000, "the number of random arguments for each function of math")

type (
	binary64 = func(x, y float64) float64
	binary32 = func(x, y float32) float32
)

func one[T any](f func(T) T) func(x, y T) T { return func(x, _ T) T { return f(x) } }

func first[T, U any](f func(T) (T, U)) func(x, y T) T {
	return func(x, _ T) T { r, _ := f(x); return r }
}

func second[T float32 | float64, U int | float32 | float64](f func(T) (T, U)) func(x, y T) T {
	return func(x, _ T) T { _, r := f(x); return T(r) }
}

func withInt[T float32 | float64](f func(T, int) T) func(x, y T) T {
	return func(x, y T) T {
		if math.IsNaN(float64(y)) {
			y = 0
		}
		return f(x, int(min(max(y, -1<<40), 1<<40)))
	}
}

// Each limit is the greatest difference from package math, in ULP, so it includes Go's own error.
var functions = []struct {
	name             string
	want, wide       binary64
	narrow           binary32
	lo, hi           float64 // where most arguments are drawn
	limit64, limit32 float64
}{
	{"Round", one(math.Round), one(Round64), one(Round32), -100, 100, 0, 0},
	{"Frexp", first(math.Frexp), first(Frexp64), first(Frexp32), -10, 10, 0, 0},
	{"FrexpExponent", second(math.Frexp), second(Frexp64), second(Frexp32), -10, 10, 0, 0},
	{"Ldexp", withInt(math.Ldexp), withInt(Ldexp64), withInt(Ldexp32), -1200, 1200, 0, 0},
	{"Mod", math.Mod, Mod64, Mod32, -10, 10, 0, 0},
	{"Remainder", math.Remainder, Remainder64, Remainder32, -10, 10, 0, 0},
	{"Rsqrt", func(x, _ float64) float64 { return 1 / math.Sqrt(x) }, nil, one(Rsqrt32), 0, 1000, 0, 1},
	{"Cbrt", one(math.Cbrt), one(Cbrt64), one(Cbrt32), -1000, 1000, 1, 1},
	{"Hypot", math.Hypot, Hypot64, Hypot32, -10, 10, 3, 1},
	{"Exp", one(math.Exp), one(Exp64), one(Exp32), -110, 110, 2, 2},
	{"ExpToOverflow", one(math.Exp), one(Exp64), nil, -760, 709, 2, 0},
	{"Exp2", one(math.Exp2), one(Exp264), one(Exp232), -160, 160, 1, 2},
	{"Exp2ToOverflow", one(math.Exp2), one(Exp264), nil, -1100, 1100, 1, 0},
	{"Expm1", one(math.Expm1), one(Expm164), one(Expm132), -3, 3, 1, 1},
	{"Log", one(math.Log), one(Log64), one(Log32), 0, 4, 1, 1},
	{"Log2", one(math.Log2), one(Log264), one(Log232), 0, 4, 2, 1},
	{"Log10", one(math.Log10), one(Log1064), one(Log1032), 0, 4, 2, 2},
	{"Log1p", one(math.Log1p), one(Log1p64), one(Log1p32), -1, 4, 1, 2},
	{"Pow", math.Pow, Pow64, Pow32, -10, 10, 256, 1},
	{"PowToOverflow", math.Pow, nil, Pow32, -60, 60, 0, 1},
	{"PowInt", withInt(func(x float64, n int) float64 { return math.Pow(x, float64(n)) }), nil, withInt(PowInt32), -10, 10, 0, 1},
	{"Sin", one(math.Sin), one(Sin64), one(Sin32), -10, 10, 2, 1},
	{"Cos", one(math.Cos), one(Cos64), one(Cos32), -10, 10, 2, 1},
	{"SincosSin", first(math.Sincos), first(Sincos64), first(Sincos32), -10, 10, 2, 1},
	{"SincosCos", second(math.Sincos), second(Sincos64), second(Sincos32), -10, 10, 2, 1},
	{"Tan", one(math.Tan), one(Tan64), one(Tan32), -1.5, 1.5, 26, 3},
	{"Asin", one(math.Asin), one(Asin64), one(Asin32), -1, 1, 3, 2},
	{"Acos", one(math.Acos), one(Acos64), one(Acos32), -1, 1, 5, 1},
	{"Atan", one(math.Atan), one(Atan64), one(Atan32), -4, 4, 2, 2},
	{"Atan2", math.Atan2, Atan264, Atan232, -10, 10, 2, 2},
	{"Sinh", one(math.Sinh), one(Sinh64), one(Sinh32), -10, 10, 3, 3},
	{"Cosh", one(math.Cosh), one(Cosh64), one(Cosh32), -10, 10, 2, 2},
	{"Tanh", one(math.Tanh), one(Tanh64), one(Tanh32), -4, 4, 2, 2},
	{"Asinh", one(math.Asinh), one(Asinh64), one(Asinh32), -4, 4, 2, 2},
	{"Acosh", one(math.Acosh), one(Acosh64), one(Acosh32), 1, 4, 2, 2},
	{"Atanh", one(math.Atanh), one(Atanh64), one(Atanh32), -1, 1, 2, 3},
	{"Erf", one(math.Erf), one(Erf64), one(Erf32), -5, 5, 1, 1},
	{"Erfc", one(math.Erfc), one(Erfc64), one(Erfc32), -5, 11, 5, 4},
	{"ErfcToUnderflow", one(math.Erfc), one(Erfc64), nil, 0, 28, 5, 0},
	{"Erfinv", one(math.Erfinv), nil, one(Erfinv32), -1, 1, 0, 2},
	{"ErfinvTail", one(math.Erfinv), nil, one(Erfinv32), 0.9999, 1, 0, 2},
	{"Gamma", one(math.Gamma), nil, one(Gamma32), -45, 37, 0, 4},
	{"Lgamma", first(math.Lgamma), nil, first(Lgamma32), -30, 30, 0, 4},
	{"LgammaSign", second(math.Lgamma), nil, second(Lgamma32), -30, 30, 0, 0},
}

// goIsOff reports whether package math's own float64 result, want, is too far from the
// truth to judge another by. TestResultsWhereGoIsOff covers those places.
func goIsOff(name string, x, y, want float64) bool {
	size := math.Abs(x)
	switch name {
	case "Log", "Log10", "Pow":
		return size > 0 && size < minNormal64
	case "Log2":
		return x > 1 && x < 1.5
	case "Asin", "Acos":
		return size > 0.95 && size < 1
	case "Sin", "Cos", "Tan", "SincosSin", "SincosCos":
		return size > 100 && (math.Abs(want) < 0.25 || math.Abs(want) > 4)
	case "Atan2":
		return x < 0 && y < 0 && x/y == 0 && !math.IsInf(y, 0)
	}
	return false
}

// A format describes float32 or float64.
type format struct {
	digits          int
	tiny, low, huge float64 // the least denormal, the least normal, and the greatest value
	round           func(float64) float64
}

var (
	format32 = format{24, math.SmallestNonzeroFloat32, minNormal32, math.MaxFloat32, func(x float64) float64 { return float64(float32(x)) }}
	format64 = format{53, math.SmallestNonzeroFloat64, minNormal64, math.MaxFloat64, func(x float64) float64 { return x }}
)

// distance is in ULP of want, or of floor if that is larger. An infinity is the step after the last number.
func (f format) distance(got, want, floor float64) float64 {
	if math.IsNaN(got) != math.IsNaN(want) || got == 0 && want == 0 && math.Signbit(got) != math.Signbit(want) {
		return math.Inf(1)
	}
	if math.IsNaN(got) || got == want {
		return 0
	}
	_, exponent := math.Frexp(min(max(math.Abs(want), floor, f.low), f.huge))
	steps := func(x float64) float64 {
		if math.IsInf(x, 0) {
			return math.Ldexp(math.Copysign(f.huge, x), f.digits-exponent) + math.Copysign(1, x)
		}
		return math.Ldexp(x, f.digits-exponent)
	}
	return math.Abs(steps(got) - steps(want))
}

// exactValues are those at which a zero, an infinity or a NaN is a special case.
var exactValues = []float64{0, math.Inf(1), math.NaN(), 1, 2, 3, 0.5, 2.5}

func pairs(sizes ...float64) (all [][2]float64) {
	for _, x := range sizes {
		for _, y := range sizes {
			all = append(all, [2]float64{x, y}, [2]float64{x, -y}, [2]float64{-x, y}, [2]float64{-x, -y})
		}
	}
	return all
}

// arguments returns pairs of edge values, then random pairs: from lo to hi, and a quarter of any size.
func (f format) arguments(lo, hi float64) [][2]float64 {
	r := rand.New(rand.NewPCG(3, 4))
	all := pairs(append([]float64{f.tiny, f.low / 2, f.low, f.huge, f.huge / 2}, exactValues...)...)
	for i := range *samples {
		var pair [2]float64
		for j := range pair {
			x := lo + float64((hi-lo)*r.Float64())
			if least, most := math.Log2(f.tiny), math.Log2(f.huge); i%4 == 0 {
				x = math.Copysign(math.Exp2(least+float64((most-least)*r.Float64())), r.Float64()-0.5)
			}
			pair[j] = f.round(x)
		}
		all = append(all, pair)
	}
	return all
}

// worst returns the greatest error and its arguments, with the hardware's approximations
// too low, right and too high. It passes over an error that is a NaN.
func worst(arguments [][2]float64, errorAt func(x, y float64) float64) (most float64, at [2]float64) {
	defer func() { skew = 0 }()
	for skew = -1; skew <= 1; skew++ {
		for _, a := range arguments {
			if e := errorAt(a[0], a[1]); e > most {
				most, at = e, a
			}
		}
	}
	return most, at
}

func widened(f binary32) binary64 {
	return func(x, y float64) float64 { return float64(f(float32(x), float32(y))) }
}

func TestMathIsCloseToGos(t *testing.T) {
	for _, c := range functions {
		floor := 0.0
		if c.name == "Lgamma" { // it crosses zero
			floor = 1
		}
		check := func(f format, got binary64, limit float64) {
			most, at := worst(f.arguments(c.lo, c.hi), func(x, y float64) float64 {
				want := f.round(c.want(x, y))
				if f.digits == 53 && goIsOff(c.name, x, y, want) {
					return 0
				}
				return f.distance(got(x, y), want, floor)
			})
			if most > limit {
				t.Errorf("%s with %d bits: %v ULP at %v, above %v", c.name, f.digits, most, at, limit)
			}
		}
		if c.wide != nil {
			check(format64, c.wide, c.limit64)
		}
		if c.narrow != nil {
			check(format32, widened(c.narrow), c.limit32)
		}
	}
}

func TestMathHasGosSpecialCases(t *testing.T) {
	defer func() { IsFastMath = false }()
	for _, IsFastMath = range []bool{false, true} {
		for _, c := range functions {
			for _, a := range pairs(exactValues...) {
				want := c.want(a[0], a[1])
				check := func(name string, got float64) {
					special := want == 0 || want-want != 0 || got-got != 0
					if special && Bits64(got) != Bits64(want) && (got == got || want == want) {
						t.Errorf("%s%v, fastmath %v: got %v, want %v", name, a, IsFastMath, got, want)
					}
				}
				if c.wide != nil {
					check(c.name+"64", c.wide(a[0], a[1]))
				}
				if c.narrow != nil {
					check(c.name+"32", widened(c.narrow)(a[0], a[1]))
				}
			}
		}
	}
}

func TestRoundResultsAreExact(t *testing.T) {
	exact := map[string][][2]float64{
		"Exp": {{0}}, "Cos": {{0}, {math.Pi}}, "Sin": {{math.Pi / 2}}, "Cosh": {{0}}, "Tanh": {{30}, {math.Inf(-1)}},
		"Asin": {{1}, {-1}}, "Acos": {{0}, {-1}}, "Atan": {{1}, {math.Inf(1)}}, "Atan2": pairs(0, 1, math.Inf(1)),
		"Erf": {{7}, {math.Inf(-1)}}, "Erfc": {{0}, {math.Inf(-1)}}, "Expm1": {{math.Inf(-1)}}, "Hypot": {{3, 4}, {5, 12}},
		"Log10": {{10}, {100}, {1e4}}, "Pow": {{9, 0.5}, {4, -0.5}, {2, 100}, {2, -140}, {-1, math.Inf(1)}},
	}
	for x := -12.0; x <= 12; x++ {
		for y := range 7 {
			exact["Pow"] = append(exact["Pow"], [2]float64{x, float64(y)})
		}
		exact["Exp2"] = append(exact["Exp2"], [2]float64{x * 12})
		exact["Log2"] = append(exact["Log2"], [2]float64{math.Exp2(x * 10)})
		exact["Cbrt"] = append(exact["Cbrt"], [2]float64{x * x * x})
		exact["Gamma"] = append(exact["Gamma"], [2]float64{x})
	}
	for _, c := range functions {
		most, at := worst(exact[c.name], func(x, y float64) (e float64) {
			if c.wide != nil {
				e = format64.distance(c.wide(x, y), c.want(x, y), 0)
			}
			if c.narrow != nil {
				e = max(e, format32.distance(widened(c.narrow)(x, y), format32.round(c.want(x, y)), 0))
			}
			return e
		})
		if most != 0 {
			t.Errorf("%s%v is off by %v ULP", c.name, at, most)
		}
	}
}

func TestPowIsAccurateUpToOverflow(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		format
		pow binary64
	}{{format64, Pow64}, {format32, widened(Pow32)}} {
		var arguments [][2]float64
		for range *samples / 10 {
			x := c.round(0.5 + float64(1.5*r.Float64()))
			size := math.Log(c.tiny*0x1p60) - 42 + float64(2.1*math.Log(c.huge)*r.Float64())
			arguments = append(arguments, [2]float64{x, c.round(math.Floor(size/math.Log(x)) + 0.5)})
		}
		most, at := worst(arguments, func(x, y float64) float64 {
			power, square := big.NewFloat(1).SetPrec(200), new(big.Float).SetPrec(200).Sqrt(big.NewFloat(x))
			for n := int64(2 * math.Abs(y)); n > 0; n >>= 1 {
				if n&1 != 0 {
					power.Mul(power, square)
				}
				square.Mul(square, square)
			}
			if y < 0 {
				power.Quo(big.NewFloat(1), power)
			}
			want, _ := power.Float64()
			return c.distance(c.pow(x, y), c.round(want), 0)
		})
		if most > 2 {
			t.Errorf("Pow%v with %d bits is off by %v ULP", at, c.digits, most)
		}
	}
}

func TestResultsWhereGoIsOff(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want float64
	}{
		{"the float64 nearest to a multiple of π/2", Cos64(6381956970095103 * 0x1p797), -4.6871659242546276e-19},
		{"Sin(1e22)", Sin64(1e22), -0.8522008497671888},
		{"Sin(π)", Sin64(pi), 2 * halfPiRest64},
		{"Tan(π/2)", Tan64(pi / 2), 1 / halfPiRest64},
		{"Log of a denormal", Log64(0x1p-1070), -1070 * ln2},
		{"Log10 of a denormal", Log1064(0x1p-1070), -1070 * ln2 / ln10},
		{"Pow of a denormal", Pow64(0x1p-1070, 0.5), 0x1p-535},
		{"Log2 above 1", Log264(1 + 0x1p-40), (0x1p-40 - 0x1p-81) / ln2},
		{"Acos below 1", Acos64(1 - 0x1p-41), 0x1p-20 + 0x1p-61/12},
		{"Atan2 of a quotient that underflows", Atan264(-0x1p-1000, -0x1p1000), -pi},
	} {
		if e := format64.distance(c.got, c.want, 0); e > 1 {
			t.Errorf("%s: got %v, want %v", c.name, c.got, c.want)
		}
	}
}
