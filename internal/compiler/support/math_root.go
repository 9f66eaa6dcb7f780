package support

// reciprocal64 returns 1/x to about ½ ULP, for x and 1/x normal. Unlike a division it has no branch.
func reciprocal64(x float64) float64 {
	r := ApproxReciprocal64(x)
	e := FMA64(-x, r, 1)
	return FMA64(r, FMA64(e, e, e), r)
}

// quotient64 returns x/y to about ½ ULP, where nothing overflows or is denormal.
func quotient64(x, y float64) float64 {
	r := ApproxReciprocal64(y)
	r = FMA64(r, FMA64(-y, r, 1), r)
	q := x * r
	return FMA64(FMA64(-q, y, x), r, q)
}

// root32 returns √x to about ½ ULP, for x that is 0, negative, or finite and above 2^-70.
func root32(x float32) float32 {
	r := ApproxRsqrt(x + 0x1p-100)
	s := x * r
	return FMA32(FMA32(-s, s, x), 0.5*r, s)
}

// root64 is root32 for x that is 0, negative, or finite and above 2^-900.
func root64(x float64) float64 {
	hi, _ := Halves64(x)
	r := ApproxRsqrt64(FromHalves64(max(hi, 1<<20), 0))
	s, h := x*r, 0.5*r
	s = FMA64(FMA64(-s, s, x), h, s)
	return FMA64(FMA64(-s, s, x), h, s)
}

func Rsqrt32(x float32) float32 {
	if FastMath() {
		return ApproxRsqrt(x)
	}
	denormal := Abs32(x) < minNormal32
	if denormal {
		x *= 0x1p24
	}
	r := ApproxRsqrt(x)
	if denormal {
		r *= 0x1p12
	}
	return r
}

func roughCbrt(x float32) float32 { return ApproxExp2(ApproxLog2(x) * (1.0 / 3)) }

// Cbrt32 takes one of Newton's steps, with the cube in twice the precision.
func Cbrt32(x float32) float32 {
	a, scale := Abs32(x), float32(1)
	if a == 0 || a == inf32() {
		return x
	}
	if a < 0x1p-90 {
		a, scale = a*0x1p96, 0x1p-32
	}
	y := roughCbrt(a)
	square := y * y
	excess := FMA32(FMA32(y, y, -square), y, FMA32(square, y, -a))
	return Copysign32(FMA32(excess*ApproxReciprocal(square), -1.0/3, y)*scale, x)
}

func Cbrt64(x float64) float64 {
	if x == 0 || upperAbs(x) >= infUpper64 {
		return x
	}
	a, exp := Frexp64(Abs64(x))
	third := int32(exp) / 3
	a = addExponent64(a, int32(exp)-3*third)
	rough := roughCbrt(float32(a))
	y, slope := float64(rough), float64(ApproxReciprocal(-3*rough*rough))
	y = FMA64(FMA64(y*y, y, -a), slope, y)
	square := y * y
	excess := FMA64(FMA64(y, y, -square), y, FMA64(square, y, -a))
	return Copysign64(addExponent64(FMA64(excess, slope, y), third), x)
}

// Hypot32 scales by a power of two that keeps the larger square in range.
func Hypot32(p, q float32) float32 {
	// In the order of their bits, a NaN is the largest.
	u, v := Bits32(p)&^sign32, Bits32(q)&^sign32
	if u == infBits32 || v == infBits32 {
		return inf32()
	}
	exponent := max(u, v)&(0xFC<<23) | 1<<23
	down := FromBits32(2*oneBits32 - exponent)
	large, small := FromBits32(max(u, v))*down, FromBits32(min(u, v))*down
	return root32(FMA32(large, large, small*small)) * FromBits32(exponent)
}

func Hypot64(p, q float64) float64 {
	large, small := Abs64(p), Abs64(q)
	if large == inf64() || small == inf64() {
		return inf64()
	}
	if large < small {
		large, small = small, large
	}
	exponent := upperAbs(large)&(0x7FC<<20) | 1<<20
	down := FromHalves64(2*oneUpper64-exponent, 0)
	large, small = large*down, small*down
	return root64(FMA64(large, large, small*small)) * FromHalves64(exponent, 0)
}
