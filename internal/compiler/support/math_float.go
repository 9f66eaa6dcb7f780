package support

// The files math_*.go are packages math and math32 for a GPU. Special cases are Go's.
//
// Their polynomials and constants are in zmath.go, from tools/minimax. A product that
// feeds a sum is either an FMA or converted, so that the host rounds as the device does.
// Common float32 paths use no float64, which takes 64 times as long on a GeForce.
//
// This file has the functions that take floats apart, round them and scale them.

const (
	sign32      = 1 << 31 // also of a float64's upper half
	infBits32   = 0xFF << 23
	infUpper64  = 0x7FF << 20
	oneBits32   = 127 << 23
	oneUpper64  = 1023 << 20
	minNormal32 = 0x1p-126
	minNormal64 = 0x1p-1022

	// Adding one of these to a smaller number rounds it to an integer, and
	// leaves that in the low bits. It is quicker than a conversion.
	rounder32 = 0x1.8p23
	rounder64 = 0x1.8p52
)

func inf32() float32 { return FromBits32(infBits32) }
func inf64() float64 { return FromHalves64(infUpper64, 0) }
func nan32() float32 { return FromBits32(infBits32 | 1<<22) }
func nan64() float64 { return FromHalves64(infUpper64|1<<19, 1) }

// upperAbs returns the upper half of |x|. Comparing it spares the float64 unit.
func upperAbs(x float64) uint32 {
	hi, _ := Halves64(x)
	return hi &^ sign32
}

// flip32 and flip64 negate x if the top bit of sign is set.
func flip32(x float32, sign uint32) float32 { return FromBits32(Bits32(x) ^ sign&sign32) }
func flip64(x float64, sign uint32) float64 {
	hi, lo := Halves64(x)
	return FromHalves64(hi^sign&sign32, lo)
}

// twoTo32 and twoTo64 return 2^n, which must be normal.
func twoTo32(n int32) float32 { return FromBits32(uint32(n+127) << 23) }
func twoTo64(n int32) float64 { return FromHalves64(uint32(n+1023)<<20, 0) }

// addExponent64 returns x 2^n. Both that and x must be normal.
func addExponent64(x float64, n int32) float64 {
	hi, lo := Halves64(x)
	return FromHalves64(hi+uint32(n)<<20, lo)
}

// Round32 adds the number just below ½, since with ½ itself that number would round up.
func Round32(x float32) float32 { return Trunc32(x + Copysign32(0.5-0x1p-25, x)) }
func Round64(x float64) float64 { return Trunc64(x + Copysign64(0.5-0x1p-54, x)) }

func Frexp32(x float32) (fraction float32, exp int) {
	if x == 0 || !(Abs32(x) < inf32()) {
		return x, 0
	}
	bias := int32(126)
	if Abs32(x) < minNormal32 {
		x, bias = x*0x1p24, bias+24
	}
	b := Bits32(x)
	return FromBits32(b&^infBits32 | 126<<23), int(int32(b&infBits32>>23) - bias)
}

func Frexp64(x float64) (fraction float64, exp int) {
	if x == 0 || upperAbs(x) >= infUpper64 {
		return x, 0
	}
	bias := int32(1022)
	if upperAbs(x) < 1<<20 {
		x, bias = x*0x1p54, bias+54
	}
	hi, lo := Halves64(x)
	return FromHalves64(hi&^infUpper64|1022<<20, lo), int(int32(hi&infUpper64>>20) - bias)
}

// Ldexp32 takes up to two exact steps, and one that rounds: a step down stops
// 24 bits short of the denormals unless the result is zero anyway.
func Ldexp32(x float32, exp int) float32 {
	n := int32(min(max(exp, -126-2*102), 3*127))
	for Unlikely(n > 127) {
		x, n = x*0x1p127, n-127
	}
	for Unlikely(n < -126) {
		x, n = x*0x1p-102, n+102
	}
	return x * twoTo32(n)
}

func Ldexp64(x float64, exp int) float64 {
	n := int32(min(max(exp, -1022-2*969), 3*1023))
	for Unlikely(n > 1023) {
		x, n = x*0x1p1023, n-1023
	}
	for Unlikely(n < -1022) {
		x, n = x*0x1p-969, n+969
	}
	return x * twoTo64(n)
}
