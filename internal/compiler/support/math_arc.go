package support

// Beyond this, asin(a) is π/2 - 2 asin(√((1-a)/2)). Here the second term is just below 1,
// which halves its error. The polynomials reach that far.
const (
	asinFar32      = 0.56
	asinFarUpper64 = 0x3FE20000 // 0.5625
)

// asinReduce32 returns s and t such that s + s t is the arcsine of x or, if far, half the arccosine of |x|.
func asinReduce32(x float32) (s, t float32, far bool) {
	s, far = x, Abs32(x) > asinFar32
	z := x * x
	if far {
		z = FMA32(Abs32(x), -0.5, 0.5)
		s = root32(z)
	}
	return s, z * asinPoly32(z), far
}

func asinReduce64(x float64) (s, t float64, far bool) {
	s, far = x, upperAbs(x) >= asinFarUpper64
	z := x * x
	if far {
		z = FMA64(Abs64(x), -0.5, 0.5)
		s = root64(z)
	}
	return s, z * asinPoly64(z), far
}

func Asin32(x float32) float32 {
	s, t, far := asinReduce32(x)
	r := FMA32(s, t, s)
	if far {
		r = FMA32(r, -2, pi/2) + halfPiRest32
	}
	return Copysign32(r, x)
}

func Asin64(x float64) float64 {
	s, t, far := asinReduce64(x)
	r := FMA64(s, t, s)
	if far {
		r = FMA64(r, -2, pi/2) + halfPiRest64
	}
	return Copysign64(r, x)
}

func Acos32(x float32) float32 {
	s, t, far := asinReduce32(-x)
	if far {
		s = Copysign32(s, x)
	}
	r := FMA32(s, t, s)
	if x <= asinFar32 {
		r = r + halfPiRest32 + pi/2
	}
	if far {
		r += r
	}
	return r
}

func Acos64(x float64) float64 {
	s, t, far := asinReduce64(x)
	r := Copysign64(FMA64(s, t, s), x)
	if !far {
		return pi/2 - (r - halfPiRest64)
	}
	if hi, _ := Halves64(x); hi >= sign32 {
		r += pi / 2
	}
	return r + r
}

// atanReduced32 returns the arctangent of t or, if inverted, of 1/t, for t from 0 to 1.
func atanReduced32(t float32, inverted bool) float32 {
	z := t * t
	r := FMA32(z*atanPoly32(z), t, t)
	if inverted {
		r = pi/2 - r
	}
	return r
}

func atanReduced64(t float64, inverted bool) float64 {
	z := t * t
	r := FMA64(z*atanPoly64(z), t, t)
	if inverted {
		r = pi/2 - r
	}
	return r
}

func Atan32(x float32) float32 {
	t := Abs32(x)
	inverted := t > 1
	if inverted {
		t = ApproxReciprocal(t)
	}
	return Copysign32(atanReduced32(t, inverted), x)
}

func Atan64(x float64) float64 {
	t := Abs64(x)
	inverted := t > 1
	if inverted {
		// From 2^64 on the result is π/2, and an infinity would give a NaN.
		_, lo := Halves64(x)
		t = reciprocal64(FromHalves64(min(upperAbs(x), oneUpper64+64<<20), lo))
	}
	return Copysign64(atanReduced64(t, inverted), x)
}

func Atan232(y, x float32) float32 {
	small, large := Abs32(y), Abs32(x)
	steep := small > large
	if steep {
		small, large = large, small
	}
	t := small * ApproxReciprocal(large)
	t = FMA32(FMA32(-t, large, small), ApproxReciprocal(large), t)
	if Unlikely(!(small > 0x1p-100 && large < 0x1p100)) {
		t = slopeEdge32(small, large)
	}
	r := atanReduced32(t, steep)
	if Bits32(x) >= sign32 {
		r = pi - r
	}
	return Copysign32(r, y)
}

// slopeEdge32 is small/large, but 0 for two zeros and 1 for two infinities.
func slopeEdge32(small, large float32) float32 {
	if small == large {
		return Saturate32(small * inf32())
	}
	if FastMath() && large > 0x1p126 { // its reciprocal counts as zero
		small, large = small*0.25, large*0.25
	}
	return small / large
}

func Atan264(y, x float64) float64 {
	small, large := Abs64(y), Abs64(x)
	steep := small > large
	if steep {
		small, large = large, small
	}
	t := quotient64(small, large)
	if Unlikely(upperAbs(small) < oneUpper64-900<<20 || upperAbs(large) > oneUpper64+100<<20) {
		t = slopeEdge64(small, large)
	}
	r := atanReduced64(t, steep)
	if hi, _ := Halves64(x); hi >= sign32 {
		r = pi - r
	}
	return Copysign64(r, y)
}

func slopeEdge64(small, large float64) float64 {
	switch {
	case small != large:
		return small / large
	case small == 0:
		return 0
	}
	return 1
}
