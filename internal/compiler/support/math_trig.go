package support

// quadrant32 returns r and q such that x = r + q π/2 (mod 2π), with |r| at most about π/4.
func quadrant32(x float32) (r float32, q uint32) {
	if Unlikely(Abs32(x) >= 0x1p17) {
		return hugeQuadrant32(x)
	}
	sum := FMA32(x, 2/pi, rounder32)
	n := sum - rounder32
	return FMA32(n, -halfPiLow32, FMA32(n, -halfPiMiddle32, FMA32(n, -halfPiHigh32, x))), Bits32(sum)
}

func quadrant64(x float64) (r float64, q uint32) {
	if Unlikely(upperAbs(x) >= oneUpper64+32<<20) {
		return hugeQuadrant64(x)
	}
	n, low := nearest64(x, 2/pi)
	return FMA64(n, -halfPiLow64, FMA64(n, -halfPiMiddle64, FMA64(n, -halfPiHigh64, x))), uint32(low)
}

// twoOverPiAt returns 64 bits of 2/π. The last of them has the weight 2^-at.
func twoOverPiAt(at uint32) uint64 {
	word, shift := at/64, at%64
	return twoOverPi[word]<<shift | twoOverPi[word+1]>>1>>(63-shift)
}

// hugeQuadrant32 is Payne and Hanek's reduction: it multiplies x, as an integer, by only those bits
// of 2/π that don't give whole turns. The product has the quadrant in its top two bits.
//
//go:noinline
func hugeQuadrant32(x float32) (r float32, q uint32) {
	b := Bits32(x)
	if b&infBits32 == infBits32 {
		return nan32(), 0
	}
	m, at := uint64(b&(1<<23-1)|1<<23), b&infBits32>>23-(127+23)+62
	turns := m*twoOverPiAt(at) + m*(twoOverPiAt(at+64)>>32)>>32
	q = uint32((turns + 1<<61) >> 62)
	if x < 0 {
		q = -q
	}
	fraction := int64(turns << 2)
	hi := float32(fraction >> 1)
	lo := float32(fraction>>1 - int64(hi))
	return flip32(FMA32(hi, pi/2, FMA32(lo, pi/2, hi*halfPiRest32))*0x1p-63, b), q
}

//go:noinline
func hugeQuadrant64(x float64) (r float64, q uint32) {
	upper, _ := Halves64(x)
	if upper&infUpper64 == infUpper64 {
		return nan64(), 0
	}
	m, at := Bits64(x)&(1<<52-1)|1<<52, upper&infUpper64>>20-(1023+52)+62
	turns, middle := Mul64(m, twoOverPiAt(at+64))
	carried, _ := Mul64(m, twoOverPiAt(at+128))
	if middle += carried; middle < carried {
		turns++
	}
	turns += m * twoOverPiAt(at)
	q = uint32((turns + 1<<61) >> 62)
	if x < 0 {
		q = -q
	}
	// The fraction has 126 bits, of which up to 62 cancel. Its three parts convert exactly.
	top := float64(int64(turns<<2) >> 22 << 22)
	next := float64(int64(turns&(1<<20-1)<<22|middle>>42)) * 0x1p-20
	last := float64(int64(middle&(1<<42-1))) * 0x1p-62
	sum := top + float64(next)
	hi := sum + float64(last)
	lo := last - (hi - sum) + (next - (sum - top))
	return flip64(FMA64(hi, pi/2, FMA64(lo, pi/2, hi*halfPiRest64))*0x1p-64, upper), q
}

// odd32 and odd64 return x + x z p. Adding 0 to z p keeps the sign of a zero x.
func odd32(x, z, p float32) float32 { return FMA32(FMA32(z, p, 0), x, x) }
func odd64(x, z, p float64) float64 { return FMA64(FMA64(z, p, 0), x, x) }

func sincosReduced32(r float32) (sin, cos float32) {
	z := r * r
	return odd32(r, z, sinPoly32(z)), FMA32(z, cosPoly32(z), 1)
}

func sincosReduced64(r float64) (sin, cos float64) {
	z := r * r
	return odd64(r, z, sinPoly64(z)), FMA64(z, cosPoly64(z), 1)
}

// turn32 and turn64 return the sine of an angle that is q quadrants further on.
func turn32(sin, cos float32, q uint32) float32 {
	if q&1 != 0 {
		sin = cos
	}
	return flip32(sin, q<<30)
}

func turn64(sin, cos float64, q uint32) float64 {
	if q&1 != 0 {
		sin = cos
	}
	return flip64(sin, q<<30)
}

func Sincos32(x float32) (sin, cos float32) {
	if FastMath() {
		return ApproxSin(x), ApproxCos(x)
	}
	r, q := quadrant32(x)
	sin, cos = sincosReduced32(r)
	return turn32(sin, cos, q), turn32(sin, cos, q+1)
}

func Sincos64(x float64) (sin, cos float64) {
	r, q := quadrant64(x)
	sin, cos = sincosReduced64(r)
	return turn64(sin, cos, q), turn64(sin, cos, q+1)
}

func Sin32(x float32) float32 {
	sin, _ := Sincos32(x)
	return sin
}

func Cos32(x float32) float32 {
	_, cos := Sincos32(x)
	return cos
}

func Sin64(x float64) float64 {
	sin, _ := Sincos64(x)
	return sin
}

func Cos64(x float64) float64 {
	_, cos := Sincos64(x)
	return cos
}

func Tan32(x float32) float32 {
	if FastMath() {
		return ApproxSin(x) * ApproxReciprocal(ApproxCos(x))
	}
	r, q := quadrant32(x)
	z := r * r
	t := odd32(r, z, tanPoly32(z))
	if q&1 != 0 {
		t = ApproxReciprocal(-t)
	}
	return t
}

func Tan64(x float64) float64 {
	r, q := quadrant64(x)
	sin, cos := sincosReduced64(r)
	if q&1 != 0 {
		sin, cos = cos, sin
	}
	sign, _ := Halves64(r)
	return flip64(Abs64(quotient64(sin, cos)), sign^q<<31)
}
