package support

import (
	"math"
	mathbits "math/bits"

	"github.com/weft-gpu/weft/internal/cpu"
)

// These are single instructions on a GPU. The bodies let the host test what is built
// on them. Where the hardware approximates, they give the exact result.

// IsFastMath stands for the kernel's directive on the host.
var IsFastMath bool

// FastMath reports whether the kernel has the fastmath option. Then each float32 operation
// takes denormals for zero, and division and Sqrt32 are approximate.
func FastMath() bool { return IsFastMath }

// AtLeast reports whether the target has a compute capability, a constant such as 80.
func AtLeast(arch int) bool { return true }

// Unlikely returns cond, and moves the code that runs if it holds out of the way.
func Unlikely(cond bool) bool { return cond }

func Bits32(x float32) uint32     { return math.Float32bits(x) }
func Bits64(x float64) uint64     { return math.Float64bits(x) }
func FromBits32(b uint32) float32 { return math.Float32frombits(b) }
func FromBits64(b uint64) float64 { return math.Float64frombits(b) }

// Halves64 and FromHalves64 cost nothing, since a float64 is two registers.
func Halves64(x float64) (hi, lo uint32) { return uint32(Bits64(x) >> 32), uint32(Bits64(x)) }
func FromHalves64(hi, lo uint32) float64 { return FromBits64(uint64(hi)<<32 | uint64(lo)) }

func FMA32(x, y, z float32) float32 { return float32(cpu.AddToOdd(float64(x)*float64(y), float64(z))) }
func FMA64(x, y, z float64) float64 { return math.FMA(x, y, z) }

func Abs32(x float32) float32 { return FromBits32(Bits32(x) &^ (1 << 31)) }
func Abs64(x float64) float64 { return math.Abs(x) }
func Copysign32(x, sign float32) float32 {
	return FromBits32(Bits32(x)&^(1<<31) | Bits32(sign)&(1<<31))
}
func Copysign64(x, sign float64) float64 { return math.Copysign(x, sign) }

func Floor32(x float32) float32       { return float32(math.Floor(float64(x))) }
func Floor64(x float64) float64       { return math.Floor(x) }
func Ceil32(x float32) float32        { return float32(math.Ceil(float64(x))) }
func Ceil64(x float64) float64        { return math.Ceil(x) }
func Trunc32(x float32) float32       { return float32(math.Trunc(float64(x))) }
func Trunc64(x float64) float64       { return math.Trunc(x) }
func RoundToEven32(x float32) float32 { return float32(math.RoundToEven(float64(x))) }
func RoundToEven64(x float64) float64 { return math.RoundToEven(x) }

// Sqrt32 and Sqrt64 are correctly rounded, and take a dozen instructions or more.
func Sqrt32(x float32) float32 { return float32(math.Sqrt(float64(x))) }
func Sqrt64(x float64) float64 { return math.Sqrt(x) }

// MinNumber32 and MaxNumber32 return the other operand if one is a NaN.
func MinNumber32(x, y float32) float32 { return -MaxNumber32(-x, -y) }
func MaxNumber32(x, y float32) float32 {
	if x != x {
		return y
	}
	if y != y {
		return x
	}
	return max(x, y)
}

// Saturate32 clamps x to [0, 1], and takes a NaN for 0. It is free after a sum or a product.
func Saturate32(x float32) float32 { return min(MaxNumber32(x, 0), 1) }

// The approximations take denormal operands and results for zero.
func ApproxExp2(x float32) float32       { return flushed(math.Exp2, x) }
func ApproxLog2(x float32) float32       { return flushed(math.Log2, x) }
func ApproxSin(x float32) float32        { return flushed(math.Sin, x) }
func ApproxCos(x float32) float32        { return flushed(math.Cos, x) }
func ApproxSqrt(x float32) float32       { return flushed(math.Sqrt, x) }
func ApproxReciprocal(x float32) float32 { return flushed(func(x float64) float64 { return 1 / x }, x) }
func ApproxRsqrt(x float32) float32 {
	return flushed(func(x float64) float64 { return 1 / math.Sqrt(x) }, x)
}

// ApproxTanh needs compute capability 7.5.
func ApproxTanh(x float32) float32 { return float32(math.Tanh(float64(x))) }

// ApproxReciprocal64 and ApproxRsqrt64 see and give only the upper half, so 20 bits.
func ApproxReciprocal64(x float64) float64 { return skewed(upper(1 / upper(x))) }
func ApproxRsqrt64(x float64) float64      { return skewed(upper(1 / math.Sqrt(upper(x)))) }

func Mul64(x, y uint64) (hi, lo uint64) { return mathbits.Mul64(x, y) }
func LeadingZeros32(x uint32) int       { return mathbits.LeadingZeros32(x) }
func LeadingZeros64(x uint64) int       { return mathbits.LeadingZeros64(x) }

// skew is the error, in units in the last place, that tests give the approximations.
var skew int32

func skewed(x float64) float64 {
	if x == 0 || x-x != 0 {
		return x
	}
	return FromBits64(Bits64(x) + uint64(skew)<<32)
}

func flushed(f func(float64) float64, x float32) float32 {
	flush := func(x float32) float32 {
		if Abs32(x) < 0x1p-126 {
			return Copysign32(0, x)
		}
		return x
	}
	exact := f(float64(flush(x)))
	r := flush(float32(exact))
	if float64(r) != exact && r != 0 && r-r == 0 {
		r = FromBits32(Bits32(r) + uint32(skew))
	}
	return r
}

func upper(x float64) float64 {
	if Abs64(x) < 0x1p-1022 {
		return Copysign64(0, x)
	}
	return FromBits64(Bits64(x) &^ (1<<32 - 1))
}
