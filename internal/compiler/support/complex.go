package support

import "unsafe"

const signBit = 1 << 63

// The two casts are between a float64 and its bits.
func bits(x float64) uint64     { return *(*uint64)(unsafe.Pointer(&x)) }
func fromBits(b uint64) float64 { return *(*float64)(unsafe.Pointer(&b)) }

func magnitude(x float64) float64 { return fromBits(bits(x) &^ signBit) }
func infinity() float64           { return fromBits(0x7FF << 52) }
func isInf(x float64) bool        { return magnitude(x) == infinity() }
func isFinite(x float64) bool     { return magnitude(x) < infinity() }
func isNaN(x float64) bool        { return !(magnitude(x) <= infinity()) }

func withSign(x, sign float64) float64 { return fromBits(bits(x) | bits(sign)&signBit) }

// direction is 1 for an infinity and otherwise 0, with the sign of x.
func direction(x float64) float64 {
	if isInf(x) {
		return withSign(1, x)
	}
	return withSign(0, x)
}

// DivideComplex is (a+bi) / (c+di) as Go computes it: by Smith's method, with
// the infinities and zeros of C99's annex G.
func DivideComplex(a, b, c, d float64) (re, im float64) {
	if magnitude(c) >= magnitude(d) {
		ratio := d / c
		scale := c + ratio*d
		re, im = (a+b*ratio)/scale, (b-a*ratio)/scale
	} else {
		ratio := c / d
		scale := d + ratio*c
		re, im = (a*ratio+b)/scale, (b*ratio-a)/scale
	}
	if !isNaN(re) || !isNaN(im) {
		return re, im
	}
	var scale float64
	switch {
	case c == 0 && d == 0 && !(isNaN(a) && isNaN(b)):
		scale = withSign(infinity(), c)
		return scale * a, scale * b
	case (isInf(a) || isInf(b)) && isFinite(c) && isFinite(d):
		scale, a, b = infinity(), direction(a), direction(b)
	case (isInf(c) || isInf(d)) && isFinite(a) && isFinite(b):
		c, d = direction(c), direction(d)
	default:
		return re, im
	}
	return scale * (a*c + b*d), scale * (b*c - a*d)
}

// DivideComplex32 is DivideComplex in float32, for fastmath.
func DivideComplex32(a, b, c, d float32) (re, im float32) {
	p, q, r, s := a, b, c, d
	if Abs32(c) < Abs32(d) {
		p, q, r, s = b, -a, d, -c // both times -i
	}
	// An approximate division takes a divisor above 2^126 for infinite, and the sums could overflow.
	if max(Abs32(p), Abs32(q), Abs32(r)) > 0x1p124 {
		p, q, r, s = p/16, q/16, r/16, s/16
	}
	ratio := s / r
	scale := r + ratio*s
	re, im = (p+q*ratio)/scale, (q-p*ratio)/scale
	if !isNaN32(re) || !isNaN32(im) {
		return re, im
	}
	inf := FromBits32(infinity32)
	scale = 0
	switch {
	case c == 0 && d == 0 && !(isNaN32(a) && isNaN32(b)):
		return Copysign32(inf, c) * a, Copysign32(inf, c) * b
	case (Abs32(a) == inf || Abs32(b) == inf) && Abs32(c) < inf && Abs32(d) < inf:
		scale, a, b = inf, direction32(a), direction32(b)
	case (Abs32(c) == inf || Abs32(d) == inf) && Abs32(a) < inf && Abs32(b) < inf:
		a, b, c, d = a/2, b/2, direction32(c), direction32(d)
	default:
		return re, im
	}
	return scale * (a*c + b*d), scale * (b*c - a*d)
}

const infinity32 = 0xFF << 23

func isNaN32(x float32) bool { return !(Abs32(x) <= FromBits32(infinity32)) }

func direction32(x float32) float32 {
	if Abs32(x) == FromBits32(infinity32) {
		return Copysign32(1, x)
	}
	return Copysign32(0, x)
}
