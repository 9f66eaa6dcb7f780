package support

// reduce32 returns a mod b exactly, for a finite a >= 0 and b > 0. It is long division
// with digits of 20 bits, few enough that a quotient is off by less than 1.
func reduce32(a, b float32) float32 {
	for a >= b {
		step := b
		if Unlikely(a*0x1p-20 > b) {
			_, top := Frexp32(a)
			fraction, _ := Frexp32(b)
			step = Ldexp32(fraction, top-19)
		}
		q := a / step
		if FastMath() && step > 0x1p126 { // its reciprocal counts as zero
			q = (a * 0.25) / (step * 0.25)
		}
		if a = FMA32(-RoundToEven32(q), step, a); a < 0 {
			a += step
		}
	}
	return a
}

// reduce64 is reduce32 with digits of 50 bits.
func reduce64(a, b float64) float64 {
	for a >= b {
		step := b
		if Unlikely(a*0x1p-50 > b) {
			_, top := Frexp64(a)
			fraction, _ := Frexp64(b)
			step = Ldexp64(fraction, top-49)
		}
		if a = FMA64(-RoundToEven64(a/step), step, a); a < 0 {
			a += step
		}
	}
	return a
}

func Mod32(x, y float32) float32 {
	a, b := Abs32(x), Abs32(y)
	if !(a < inf32() && b > 0) {
		return nan32()
	}
	return Copysign32(reduce32(a, b), x)
}

func Mod64(x, y float64) float64 {
	a, b := Abs64(x), Abs64(y)
	if !(a < inf64() && b > 0) {
		return nan64()
	}
	return Copysign64(reduce64(a, b), x)
}

// Remainder32 takes away an even multiple of y first, so that it knows which way a tie goes.
func Remainder32(x, y float32) float32 {
	a, b := Abs32(x), Abs32(y)
	if !(a < inf32() && b > 0) {
		return nan32()
	}
	if a = reduce32(a, b+b); a+a > b {
		if a -= b; a+a >= b {
			a -= b
		}
	}
	return flip32(a, Bits32(x))
}

func Remainder64(x, y float64) float64 {
	a, b := Abs64(x), Abs64(y)
	if !(a < inf64() && b > 0) {
		return nan64()
	}
	if a = reduce64(a, b+b); a+a > b {
		if a -= b; a+a >= b {
			a -= b
		}
	}
	sign, _ := Halves64(x)
	return flip64(a, sign)
}
