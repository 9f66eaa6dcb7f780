package support

// The float64 forms of these functions are compiled from Go's own source.

// gammaProduct returns scale times the factors between Γ(1+f) and Γ(n+f), as a sum of two
// float32s: (f+1)…(f+n-1) if n >= 1, and otherwise (f+n)…f, which divide. Each factor is exact.
func gammaProduct(f, n, scale float32) (hi, lo float32) {
	i, end := float32(1), n
	if n < 1 {
		i, end = n, 1
	}
	for hi = scale; i < end; i++ {
		p := hi * (f + i)
		hi, lo = p, FMA32(lo, f+i, FMA32(hi, f+i, -p))
	}
	return hi, lo
}

// gammaNegative reports whether Γ(x) < 0. It doesn't hold at a pole.
func gammaNegative(x float32) bool {
	floor := Floor32(x)
	return x < 0 && x != floor && floor*0.5 != Floor32(floor*0.5)
}

func Gamma32(x float32) float32 {
	n := RoundToEven32(x)
	switch {
	case Abs32(x) < 0x1p-26:
		return 1 / x
	case x > 36:
		return inf32()
	case x != x || x < 0 && x == n:
		return nan32()
	case x < -43:
		if gammaNegative(x) {
			return FromBits32(sign32)
		}
		return 0
	}
	// The product may overflow where the result doesn't.
	var down, up float32 = 1, 1
	if Abs32(n) > 24 {
		down, up = 0x1p-64, 0x1p64
	}
	f := x - n
	hi, lo := gammaProduct(f, n, down)
	tail := float32(f * gammaPoly32(f))
	if n < 1 {
		return 1 / (float32(hi) + FMA32(hi, tail, FMA32(lo, tail, lo))) * down
	}
	return (float32(hi) + lo) / (1 + tail) * up
}

// preciseLog32 is Log32 as it is without fastmath, for a positive x, less a constant.
func preciseLog32(x, less float32) float32 {
	f, k := logReduceAny32(x)
	return FMA32(k, ln2, -less) + FMA32(f*logPoly32(f), f, FMA32(k, ln2Rest32, f))
}

func Lgamma32(x float32) (lgamma float32, sign int) {
	sign = 1
	if gammaNegative(x) {
		sign = -1
	}
	a, n := Abs32(x), RoundToEven32(x)
	f := x - n
	switch {
	case !(a < inf32()):
		return x, sign
	case x <= 0 && f == 0:
		return inf32(), sign
	case a < 16:
		hi, lo := gammaProduct(f, n, 1)
		product := preciseLog32(Abs32(float32(hi)+lo), 0)
		if n < 1 {
			product = -product
		}
		return product - Log1p32(float32(f*gammaPoly32(f))), sign
	}
	// Stirling's series, and for a negative x, Γ(x) Γ(-x) = -π/(x sin πx).
	r := ApproxReciprocal(a)
	lgamma = FMA32(a-0.5, preciseLog32(a, 1), FMA32(r, FMA32(r*r, -1.0/360, 1.0/12), lnRootTwoPi-0.5))
	if x < 0 {
		half := f * (pi / 2)
		sin, cos := sincosReduced32(half)
		lgamma = -preciseLog32(Abs32(a*sin*cos*(2/pi)), 0) - lgamma
	}
	return lgamma, sign
}
