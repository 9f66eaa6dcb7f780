package support

const log2E = 1 / ln2

// expParts32 returns e^x as m times a normal power of two. Only their product can
// be denormal, which the hardware's exponential would flush.
func expParts32(x float32) (m, scale float32) {
	// x/ln 2 is clamped to the 254 normal exponents, and rounded with its bias in the low bits.
	place := Saturate32(FMA32(x, log2E/253, 126.0/253))
	biased := FMA32(place, 253, 0x1p23+1)
	n := biased - (0x1p23 + 127)
	return ApproxExp2(FMA32(x, log2ERest32, FMA32(x, log2E, -n))), FromBits32(Bits32(biased) << 23)
}

func Exp32(x float32) float32 {
	if FastMath() {
		return ApproxExp2(x * log2E)
	}
	m, scale := expParts32(x)
	return m * scale
}

func Exp232(x float32) float32 {
	if FastMath() {
		return ApproxExp2(x)
	}
	denormal := x < -126
	if denormal {
		x += 64
	}
	r := ApproxExp2(x)
	if denormal {
		r *= 0x1p-64
	}
	return r
}

// nearest64 returns the integer nearest to x y, and its low 32 bits.
func nearest64(x, y float64) (n float64, low int32) {
	sum := FMA64(x, y, rounder64)
	_, lo := Halves64(sum)
	return sum - rounder64, int32(lo)
}

// expReduce64 returns r and n such that x = r + n ln 2, with |r| <= ½ ln 2.
func expReduce64(x float64) (r float64, n int32) {
	k, n := nearest64(x, log2E)
	return FMA64(k, -ln2Rest64, FMA64(k, -ln2, x)), n
}

// expReduced64 is e^r for |r| <= ½ ln 2.
func expReduced64(r float64) float64 { return FMA64(FMA64(expPoly64(r), r, 1), r, 1) }

// expNormalUpper is the upper half of 708, below which e^±x is normal.
const expNormalUpper = 0x40862000

// expEdge64 returns m 2^n where that may overflow or be denormal. If |x| is
// not below limit, m and n mean nothing, and x's sign decides.
func expEdge64(m float64, n int32, x, limit float64) float64 {
	switch {
	case Abs64(x) < limit:
		return addExponent64(m, n>>1) * twoTo64(n-n>>1)
	case x < 0:
		return 0
	}
	return x + inf64()
}

func Exp64(x float64) float64 {
	r, n := expReduce64(x)
	m := expReduced64(r)
	if Unlikely(upperAbs(x) >= expNormalUpper) {
		return expEdge64(m, n, x, 750)
	}
	return addExponent64(m, n)
}

func Exp264(x float64) float64 {
	k, n := nearest64(x, 1)
	m := expReduced64(FMA64(x-k, ln2, (x-k)*ln2Rest64))
	if Unlikely(!(Abs64(x) < 1021)) {
		return expEdge64(m, n, x, 1080)
	}
	return addExponent64(m, n)
}

// Expm132 is 2^n (1 + r + tail) - 1. Where that cancels, all but the tail is exact.
// It works with half of each term, since 2^n alone may overflow.
func Expm132(x float32) float32 {
	if !(Abs32(x) >= 0x1p-25) {
		return x
	}
	x = MinNumber32(MaxNumber32(x, -20), 89)
	sum := FMA32(x, log2E, rounder32)
	k := sum - rounder32
	r, rest := FMA32(k, -ln2, x), float32(k*-ln2Rest32)
	whole := r + rest
	tail := FMA32(whole*whole, expPoly32(whole), rest)
	half := FromBits32((Bits32(sum) + 126) << 23)
	return 2 * FMA32(half, tail, FMA32(half, r, half-0.5))
}

func Expm164(x float64) float64 {
	switch {
	case !(Abs64(x) >= 0x1p-54):
		return x
	case x < -40:
		return -1
	case x > 710:
		return inf64()
	}
	k, n := nearest64(x, log2E)
	r, rest := FMA64(k, -ln2, x), float64(k*-ln2Rest64)
	whole := r + rest
	tail := FMA64(whole*whole, expPoly64(whole), rest)
	half := twoTo64(n - 1)
	return 2 * FMA64(half, tail, FMA64(half, r, half-0.5))
}
