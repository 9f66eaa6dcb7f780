package mathtest

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
)

//go:generate go tool weft gen

// function selects a function, or one of its results.
type function int

const (
	fnAbs function = iota
	fnCeil
	fnFloor
	fnRound
	fnRoundToEven
	fnTrunc
	fnSqrt
	fnCbrt
	fnRsqrt
	fnExp
	fnExp2
	fnExpm1
	fnLog
	fnLog2
	fnLog10
	fnLog1p
	fnSin
	fnCos
	fnTan
	fnSincosSin
	fnSincosCos
	fnAsin
	fnAcos
	fnAtan
	fnAtan2
	fnSinh
	fnCosh
	fnTanh
	fnAsinh
	fnAcosh
	fnAtanh
	fnErf
	fnErfc
	fnErfinv
	fnGamma
	fnLgamma
	fnLgammaSign
	fnHypot
	fnPow
	fnMod
	fnRemainder
	fnCopysign
	fnNextafter
	fnPowInt
	fnFMA
	fnLdexp
	fnFrexpFraction
	fnFrexpExponent
	fnModfInteger
	fnModfFraction
	fnClassify

	// Package math32 lacks the rest.
	fnJ0
	fnJ1
	fnY0
	fnY1
	fnJn
	fnYn
	fnErfcinv
	fnLogb
	fnIlogb
	fnPow10
	fnMax
	fnMin
	fnDim
)

func call64(f function, x, y, z float64) (r float64) {
	switch f {
	case fnAbs:
		return math.Abs(x)
	case fnCeil:
		return math.Ceil(x)
	case fnFloor:
		return math.Floor(x)
	case fnRound:
		return math.Round(x)
	case fnRoundToEven:
		return math.RoundToEven(x)
	case fnTrunc:
		return math.Trunc(x)
	case fnSqrt:
		return math.Sqrt(x)
	case fnCbrt:
		return math.Cbrt(x)
	case fnRsqrt:
		return 1 / math.Sqrt(x)
	case fnExp:
		return math.Exp(x)
	case fnExp2:
		return math.Exp2(x)
	case fnExpm1:
		return math.Expm1(x)
	case fnLog:
		return math.Log(x)
	case fnLog2:
		return math.Log2(x)
	case fnLog10:
		return math.Log10(x)
	case fnLog1p:
		return math.Log1p(x)
	case fnSin:
		return math.Sin(x)
	case fnCos:
		return math.Cos(x)
	case fnTan:
		return math.Tan(x)
	case fnSincosSin:
		r, _ = math.Sincos(x)
	case fnSincosCos:
		_, r = math.Sincos(x)
	case fnAsin:
		return math.Asin(x)
	case fnAcos:
		return math.Acos(x)
	case fnAtan:
		return math.Atan(x)
	case fnAtan2:
		return math.Atan2(x, y)
	case fnSinh:
		return math.Sinh(x)
	case fnCosh:
		return math.Cosh(x)
	case fnTanh:
		return math.Tanh(x)
	case fnAsinh:
		return math.Asinh(x)
	case fnAcosh:
		return math.Acosh(x)
	case fnAtanh:
		return math.Atanh(x)
	case fnErf:
		return math.Erf(x)
	case fnErfc:
		return math.Erfc(x)
	case fnErfinv:
		return math.Erfinv(x)
	case fnGamma:
		return math.Gamma(x)
	case fnLgamma:
		r, _ = math.Lgamma(x)
	case fnLgammaSign:
		_, n := math.Lgamma(x)
		return float64(n)
	case fnHypot:
		return math.Hypot(x, y)
	case fnPow:
		return math.Pow(x, y)
	case fnMod:
		return math.Mod(x, y)
	case fnRemainder:
		return math.Remainder(x, y)
	case fnCopysign:
		return math.Copysign(x, y)
	case fnNextafter:
		return math.Nextafter(x, y)
	case fnPowInt:
		return math.Pow(x, float64(count(y)))
	case fnFMA:
		return math.FMA(x, y, z)
	case fnLdexp:
		return math.Ldexp(x, count(y))
	case fnFrexpFraction:
		r, _ = math.Frexp(x)
	case fnFrexpExponent:
		_, n := math.Frexp(x)
		return float64(n)
	case fnModfInteger:
		r, _ = math.Modf(x)
	case fnModfFraction:
		_, r = math.Modf(x)
	case fnClassify:
		return float64(flags(math.IsNaN(x), math.IsInf(x, 1), math.IsInf(x, -1), math.IsInf(x, 0), math.Signbit(x) && !math.IsNaN(x),
			x == math.Inf(1), x == math.Inf(-1), math.IsNaN(math.NaN())))
	case fnJ0:
		return math.J0(x)
	case fnJ1:
		return math.J1(x)
	case fnY0:
		return math.Y0(x)
	case fnY1:
		return math.Y1(x)
	case fnJn:
		return math.Jn(count(y)%8, x)
	case fnYn:
		return math.Yn(count(y)%8, x)
	case fnErfcinv:
		return math.Erfcinv(x)
	case fnLogb:
		return math.Logb(x)
	case fnIlogb:
		return float64(math.Ilogb(x))
	case fnPow10:
		return math.Pow10(count(x))
	case fnMax:
		return math.Max(x, y)
	case fnMin:
		return math.Min(x, y)
	case fnDim:
		return math.Dim(x, y)
	}
	return r
}

func call32(f function, x, y, z float32) (r float32) {
	switch f {
	case fnAbs:
		return math32.Abs(x)
	case fnCeil:
		return math32.Ceil(x)
	case fnFloor:
		return math32.Floor(x)
	case fnRound:
		return math32.Round(x)
	case fnRoundToEven:
		return math32.RoundToEven(x)
	case fnTrunc:
		return math32.Trunc(x)
	case fnSqrt:
		return math32.Sqrt(x)
	case fnCbrt:
		return math32.Cbrt(x)
	case fnRsqrt:
		return math32.Rsqrt(x)
	case fnExp:
		return math32.Exp(x)
	case fnExp2:
		return math32.Exp2(x)
	case fnExpm1:
		return math32.Expm1(x)
	case fnLog:
		return math32.Log(x)
	case fnLog2:
		return math32.Log2(x)
	case fnLog10:
		return math32.Log10(x)
	case fnLog1p:
		return math32.Log1p(x)
	case fnSin:
		return math32.Sin(x)
	case fnCos:
		return math32.Cos(x)
	case fnTan:
		return math32.Tan(x)
	case fnSincosSin:
		r, _ = math32.Sincos(x)
	case fnSincosCos:
		_, r = math32.Sincos(x)
	case fnAsin:
		return math32.Asin(x)
	case fnAcos:
		return math32.Acos(x)
	case fnAtan:
		return math32.Atan(x)
	case fnAtan2:
		return math32.Atan2(x, y)
	case fnSinh:
		return math32.Sinh(x)
	case fnCosh:
		return math32.Cosh(x)
	case fnTanh:
		return math32.Tanh(x)
	case fnAsinh:
		return math32.Asinh(x)
	case fnAcosh:
		return math32.Acosh(x)
	case fnAtanh:
		return math32.Atanh(x)
	case fnErf:
		return math32.Erf(x)
	case fnErfc:
		return math32.Erfc(x)
	case fnErfinv:
		return math32.Erfinv(x)
	case fnGamma:
		return math32.Gamma(x)
	case fnLgamma:
		r, _ = math32.Lgamma(x)
	case fnLgammaSign:
		_, n := math32.Lgamma(x)
		return float32(n)
	case fnHypot:
		return math32.Hypot(x, y)
	case fnPow:
		return math32.Pow(x, y)
	case fnMod:
		return math32.Mod(x, y)
	case fnRemainder:
		return math32.Remainder(x, y)
	case fnCopysign:
		return math32.Copysign(x, y)
	case fnNextafter:
		return math32.Nextafter(x, y)
	case fnPowInt:
		return math32.PowInt(x, count(float64(y)))
	case fnFMA:
		return math32.FMA(x, y, z)
	case fnLdexp:
		return math32.Ldexp(x, count(float64(y)))
	case fnFrexpFraction:
		r, _ = math32.Frexp(x)
	case fnFrexpExponent:
		_, n := math32.Frexp(x)
		return float32(n)
	case fnModfInteger:
		r, _ = math32.Modf(x)
	case fnModfFraction:
		_, r = math32.Modf(x)
	case fnClassify:
		return float32(flags(math32.IsNaN(x), math32.IsInf(x, 1), math32.IsInf(x, -1), math32.IsInf(x, 0), math32.Signbit(x) && !math32.IsNaN(x),
			x == math32.Inf(1), x == math32.Inf(-1), math32.IsNaN(math32.NaN())))
	}
	return r
}

// count makes an integer argument of x, in the same way on every device.
func count(x float64) int {
	if math.IsNaN(x) {
		return 0
	}
	return int(min(max(x, -1<<40), 1<<40))
}

func flags(set ...bool) (bits int) {
	for i, on := range set {
		if on {
			bits |= 1 << i
		}
	}
	return bits
}

//weft:kernel
func plain64(t gpu.Thread, f function, out []float64, in [][3]float64) {
	if i := t.Global().X; i < len(in) {
		out[i] = call64(f, in[i][0], in[i][1], in[i][2])
	}
}

//weft:kernel fastmath
func fast64(t gpu.Thread, f function, out []float64, in [][3]float64) {
	if i := t.Global().X; i < len(in) {
		out[i] = call64(f, in[i][0], in[i][1], in[i][2])
	}
}

//weft:kernel
func plain32(t gpu.Thread, f function, out []float32, in [][3]float32) {
	if i := t.Global().X; i < len(in) {
		out[i] = call32(f, in[i][0], in[i][1], in[i][2])
	}
}

//weft:kernel fastmath
func fast32(t gpu.Thread, f function, out []float32, in [][3]float32) {
	if i := t.Global().X; i < len(in) {
		out[i] = call32(f, in[i][0], in[i][1], in[i][2])
	}
}
