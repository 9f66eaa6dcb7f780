package support

// Up to this integer exponent, Pow multiplies as Go's does, so that Pow(10, 2) is exact.
const mostMultiplied = 64

// power64 returns x^n by squaring.
func power64(x float64, n uint32) float64 {
	r := 1.0
	if n&1 != 0 {
		r = x
	}
	for n >>= 1; n != 0; n >>= 1 {
		x *= x
		if n&1 != 0 {
			r *= x
		}
	}
	return r
}

func PowInt32(x float32, n int) float32 {
	switch {
	case n == 1:
		return x
	case n == 2:
		return x * x
	case FastMath():
		count, r := uint64(n), float32(1)
		if n < 0 {
			count, x = -count, 1/x
		}
		for ; count != 0; count, x = count>>1, x*x {
			if count&1 != 0 {
				r *= x
			}
		}
		return r
	case Unlikely(n < -mostMultiplied || n > mostMultiplied):
		return powIntWide32(x, n)
	}
	return powSmall32(x, int32(n))
}

// powSmall32 squares and multiplies sums of two float32s, and so rounds only once.
func powSmall32(x float32, n int32) float32 {
	count := uint32(n)
	if n < 0 {
		count = -count
	}
	var hi, lo, square, squareLo float32 = 1, 0, x, 0
	if count&1 != 0 {
		hi = x
	}
	for count >>= 1; count != 0; count >>= 1 {
		p := square * square
		square, squareLo = p, FMA32(square+square, squareLo, FMA32(square, square, -p))
		if count&1 != 0 {
			p = hi * square
			hi, lo = p, FMA32(hi, squareLo, FMA32(lo, square, FMA32(hi, square, -p)))
		}
	}
	if Unlikely(!(Abs32(hi) > 0x1p-100 && Abs32(hi) < 0x1p100)) { // a lower part may be denormal
		if x == 0 && n > 0 {
			return hi
		}
		return powIntWide32(x, int(n))
	}
	if n >= 0 {
		return float32(hi) + lo
	}
	r := ApproxReciprocal(hi)
	e := FMA32(-lo, r, FMA32(-hi, r, 1))
	return FMA32(r, FMA32(e, e, e), r)
}

//go:noinline
func powIntWide32(x float32, n int) float32 {
	count, square, r := uint64(n), float64(x), 1.0
	if n < 0 {
		count = -count
	}
	for ; count != 0; count, square = count>>1, square*square {
		if count&1 != 0 {
			r *= square
		}
	}
	if n < 0 {
		r = 1 / r
	}
	return float32(r)
}

func Pow32(x, y float32) float32 {
	if FastMath() {
		return fastPow32(x, y)
	}
	if y == 2 {
		return x * x
	}
	if Abs32(y) <= mostMultiplied && y == Trunc32(y) {
		return powSmall32(x, int32(y))
	}
	f, k := logReduce32(x)
	m, rounded, size := powParts32(f, k*0x1p-23, y)
	if Unlikely(Bits32(x)-1<<23 >= infBits32-1<<23 || !(Abs32(size) < 125)) {
		return powEdge32(x, y)
	}
	return FromBits32(Bits32(m) + Bits32(rounded)<<23)
}

// powParts32 returns ((1+f) 2^k)^y as m 2^n, where rounded is n + rounder32. Size is about
// its binary logarithm. That may reach 150, so it is found as a sum of two float32s.
func powParts32(f, k, y float32) (m, rounded, size float32) {
	r := ApproxReciprocal(2 + f)
	s := f * r
	sLo := r * FMA32(-s, f, FMA32(s, -2, f))
	z := s * s
	w := z * powPoly32(z)
	head := FMA32(s, 2*log2E, k)
	tail := FMA32(s, 2*log2ERest32, FMA32(s, 2*log2E, k-head))
	tail = FMA32(s, w, FMA32(sLo, FMA32(w, 3, 2*log2E), tail))
	hi := head + tail
	lo := tail - (hi - head)

	rounded = FMA32(y, hi, rounder32)
	size = rounded - rounder32
	fraction := FMA32(y, lo, FMA32(y, hi, -size))
	return FMA32(exp2Poly32(fraction), fraction, 1), rounded, size
}

// powEdge32 is for an x that isn't positive and normal, or a result that isn't normal. y is not 0.
//
//go:noinline
func powEdge32(x, y float32) float32 {
	a, whole := Abs32(x), y == Trunc32(y)
	var r float32
	switch {
	case x == 1 || a == 1 && whole:
		r = 1
	case x != x || y != y || x < 0 && a < inf32() && !whole:
		return nan32()
	default:
		size := inf32()
		if a != 0 && a != inf32() {
			f, k := logReduceAny32(a)
			r, _, size = powParts32(f, k, y)
		}
		if Abs32(size) < 200 {
			n := int32(size)
			r = r * twoTo32(n>>1) * twoTo32(n-n>>1)
		} else if r = 0; a > 1 == (y > 0) {
			r = inf32()
		}
	}
	if whole && y*0.5 != Trunc32(y*0.5) {
		return Copysign32(r, x)
	}
	return r
}

func fastPow32(x, y float32) float32 {
	switch y {
	case 1:
		return x
	case 2:
		return x * x
	}
	a, whole := Abs32(x), y == Trunc32(y)
	r := ApproxExp2(y * ApproxLog2(a))
	if y == 0 || x == 1 || a == 1 && whole {
		r = 1
	}
	switch {
	case whole && y*0.5 != Trunc32(y*0.5):
		return Copysign32(r, x)
	case !whole && x < 0 && a < inf32():
		return nan32()
	}
	return r
}

func Pow64(x, y float64) float64 {
	if n := Abs64(y); n <= mostMultiplied && n == Trunc64(n) {
		r := power64(x, uint32(int32(n)))
		if y >= 0 {
			return r
		}
		if Abs64(r) > 0x1p-1000 && Abs64(r) < 0x1p1000 {
			return reciprocal64(r)
		}
		return powEdge64(x, y)
	}
	f, k := logReduce64(x)
	m, n, size := powParts64(f, k, y)
	if Unlikely(!positiveNormal64(x) || upperAbs(size) >= expNormalUpper) {
		return powEdge64(x, y)
	}
	return addExponent64(m, n)
}

// powParts64 returns ((1+f) 2^k)^y as m 2^n. Size is about its natural logarithm. That may
// reach 745, so 2 atanh(s) = 2s + 2s³/3 + … has its first two terms as sums of two float64s.
func powParts64(f, k, y float64) (m float64, n int32, size float64) {
	r := reciprocal64(2 + f)
	s := f * r
	sLo := r * FMA64(-s, f, FMA64(s, -2, f))
	z := s * s
	cube := s * z
	cubeLo := FMA64(s, FMA64(s, s, -z), FMA64(s, z, -cube))
	twice := s + s
	series := FMA64(cube, 2.0/3, twice)
	tail := FMA64(cube, 2.0/3, twice-series)
	tail = FMA64(cube, FMA64(z, powPoly64(z), twoThirdsRest64), FMA64(cubeLo, 2.0/3, tail))
	tail = FMA64(sLo, FMA64(z, 2, 2), tail)

	scale := float64(k * ln2)
	head := scale + series
	tail += series - (head - scale) + FMA64(k, ln2Rest64, FMA64(k, ln2, -scale))
	hi := head + tail
	lo := tail - (hi - head)

	size = y * hi
	reduced, n := expReduce64(size)
	return expReduced64(reduced + FMA64(y, lo, FMA64(y, hi, -size))), n, size
}

// powEdge64 is for an x that isn't positive and normal, or a result that isn't normal. y is not 0.
//
//go:noinline
func powEdge64(x, y float64) float64 {
	a, whole := Abs64(x), y == Trunc64(y)
	var r float64
	switch {
	case x == 1 || a == 1 && whole:
		r = 1
	case x != x || y != y || x < 0 && a < inf64() && !whole:
		return nan64()
	case a == 0 || a == inf64():
		if a > 1 == (y > 0) {
			r = inf64()
		}
	default:
		f, k := logReduceAny64(a)
		m, n, size := powParts64(f, k, y)
		r = expEdge64(m, n, size, 750)
	}
	if whole && y*0.5 != Trunc64(y*0.5) {
		return Copysign64(r, x)
	}
	return r
}
