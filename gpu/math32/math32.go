// Package math32 has the functions of package math for float32, which on a GPU
// is from twice to 64 times as fast as float64.
//
// Special cases are those of the function of the same name in package math. On
// the host, each function rounds that function's result. On a GPU it is an
// instruction or Weft's own code, with the error that docs/math.md lists.
package math32

import (
	"math"
	"math/cmplx"

	"github.com/weft-gpu/weft/internal/cpu"
)

const signBit = 1 << 31

// Inf returns positive infinity if sign >= 0, and negative infinity otherwise.
func Inf(sign int) float32 {
	const inf = 0x7f800000
	if sign < 0 {
		return math.Float32frombits(signBit | inf)
	}
	return math.Float32frombits(inf)
}

// NaN returns a value that is not a number.
func NaN() float32 { return math.Float32frombits(0x7fc00000) }

// IsNaN reports whether x is not a number.
func IsNaN(x float32) bool { return x != x }

// IsInf reports whether x is an infinity: a positive one if sign > 0, a
// negative one if sign < 0, and either if sign is 0.
func IsInf(x float32, sign int) bool {
	return sign >= 0 && x > math.MaxFloat32 || sign <= 0 && x < -math.MaxFloat32
}

// Signbit reports whether x is negative or -0.
func Signbit(x float32) bool { return math.Float32bits(x)&signBit != 0 }

// Abs returns the magnitude of x.
func Abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ signBit) }

// Copysign returns the magnitude of x with the sign of sign.
func Copysign(x, sign float32) float32 {
	return math.Float32frombits(math.Float32bits(x)&^signBit | math.Float32bits(sign)&signBit)
}

// Nextafter returns the next float32 after x in the direction of y.
func Nextafter(x, y float32) float32 { return math.Nextafter32(x, y) }

// FMA returns x*y + z, rounded once.
func FMA(x, y, z float32) float32 { return float32(cpu.AddToOdd(float64(x)*float64(y), float64(z))) }

// Modf returns the integer and the fraction that add up to x, both with its sign.
func Modf(x float32) (integer, fraction float32) {
	integer = Trunc(x)
	return integer, Copysign(x-integer, x)
}

// Frexp returns a fraction of magnitude in [½, 1) and the power of two that
// scales it to x.
func Frexp(x float32) (fraction float32, exp int) {
	f, exp := math.Frexp(float64(x))
	return float32(f), exp
}

// Ldexp returns fraction times 2 to the power exp.
func Ldexp(fraction float32, exp int) float32 {
	return float32(math.Ldexp(float64(fraction), min(max(exp, -400), 400)))
}

// Rsqrt returns 1/Sqrt(x), which a GPU computes in one instruction.
func Rsqrt(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

// PowInt returns x to the power n.
func PowInt(x float32, n int) float32 {
	r := math.Pow(math.Abs(float64(x)), float64(n))
	if n&1 != 0 { // which float64(n) may have lost
		r = math.Copysign(r, float64(x))
	}
	return float32(r)
}

// PowComplex returns x to the power y. It computes in complex128 on every device.
func PowComplex(x, y complex64) complex64 { return complex64(cmplx.Pow(complex128(x), complex128(y))) }

// Sincos returns Sin(x) and Cos(x).
func Sincos(x float32) (sin, cos float32) {
	s, c := math.Sincos(float64(x))
	return float32(s), float32(c)
}

// Lgamma returns the natural logarithm of the magnitude of Gamma(x), and its
// sign as -1 or 1.
func Lgamma(x float32) (lgamma float32, sign int) {
	l, sign := math.Lgamma(float64(x))
	return float32(l), sign
}

// Floor returns the greatest integer that is not above x.
func Floor(x float32) float32 { return float32(math.Floor(float64(x))) }

// Ceil returns the least integer that is not below x.
func Ceil(x float32) float32 { return float32(math.Ceil(float64(x))) }

// Trunc returns x without its fraction.
func Trunc(x float32) float32 { return float32(math.Trunc(float64(x))) }

// Round returns the nearest integer, with halves away from zero.
func Round(x float32) float32 { return float32(math.Round(float64(x))) }

// RoundToEven returns the nearest integer, with halves to the even one.
func RoundToEven(x float32) float32 { return float32(math.RoundToEven(float64(x))) }

// Sqrt returns the square root of x.
func Sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Cbrt returns the cube root of x.
func Cbrt(x float32) float32 { return float32(math.Cbrt(float64(x))) }

// Exp returns e to the power x.
func Exp(x float32) float32 { return float32(math.Exp(float64(x))) }

// Exp2 returns 2 to the power x.
func Exp2(x float32) float32 { return float32(math.Exp2(float64(x))) }

// Expm1 returns Exp(x) - 1, accurately for x near zero.
func Expm1(x float32) float32 { return float32(math.Expm1(float64(x))) }

// Log returns the natural logarithm of x.
func Log(x float32) float32 { return float32(math.Log(float64(x))) }

// Log2 returns the binary logarithm of x.
func Log2(x float32) float32 { return float32(math.Log2(float64(x))) }

// Log10 returns the decimal logarithm of x.
func Log10(x float32) float32 { return float32(math.Log10(float64(x))) }

// Log1p returns Log(1 + x), accurately for x near zero.
func Log1p(x float32) float32 { return float32(math.Log1p(float64(x))) }

// Sin returns the sine of x radians.
func Sin(x float32) float32 { return float32(math.Sin(float64(x))) }

// Cos returns the cosine of x radians.
func Cos(x float32) float32 { return float32(math.Cos(float64(x))) }

// Tan returns the tangent of x radians.
func Tan(x float32) float32 { return float32(math.Tan(float64(x))) }

// Asin returns the arcsine of x, in radians.
func Asin(x float32) float32 { return float32(math.Asin(float64(x))) }

// Acos returns the arccosine of x, in radians.
func Acos(x float32) float32 { return float32(math.Acos(float64(x))) }

// Atan returns the arctangent of x, in radians.
func Atan(x float32) float32 { return float32(math.Atan(float64(x))) }

// Sinh returns the hyperbolic sine of x.
func Sinh(x float32) float32 { return float32(math.Sinh(float64(x))) }

// Cosh returns the hyperbolic cosine of x.
func Cosh(x float32) float32 { return float32(math.Cosh(float64(x))) }

// Tanh returns the hyperbolic tangent of x.
func Tanh(x float32) float32 { return float32(math.Tanh(float64(x))) }

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x float32) float32 { return float32(math.Asinh(float64(x))) }

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x float32) float32 { return float32(math.Acosh(float64(x))) }

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x float32) float32 { return float32(math.Atanh(float64(x))) }

// Erf returns the error function of x.
func Erf(x float32) float32 { return float32(math.Erf(float64(x))) }

// Erfc returns 1 - Erf(x), accurately for large x.
func Erfc(x float32) float32 { return float32(math.Erfc(float64(x))) }

// Erfinv returns the inverse error function of x.
func Erfinv(x float32) float32 { return float32(math.Erfinv(float64(x))) }

// Gamma returns the gamma function of x.
func Gamma(x float32) float32 { return float32(math.Gamma(float64(x))) }

// Atan2 returns the angle of the point (x, y), from -π to π.
func Atan2(y, x float32) float32 { return float32(math.Atan2(float64(y), float64(x))) }

// Hypot returns Sqrt(p*p + q*q), without overflow on the way.
func Hypot(p, q float32) float32 { return float32(math.Hypot(float64(p), float64(q))) }

// Pow returns x to the power y.
func Pow(x, y float32) float32 { return float32(math.Pow(float64(x), float64(y))) }

// Mod returns the remainder of x/y, with the sign of x.
func Mod(x, y float32) float32 { return float32(math.Mod(float64(x), float64(y))) }

// Remainder returns the IEEE 754 remainder of x/y.
func Remainder(x, y float32) float32 { return float32(math.Remainder(float64(x), float64(y))) }
