package support

// halfExp32 and halfExp64 return e^a/2 for a >= 0, which is finite a little further than e^a.
func halfExp32(a float32) float32 {
	m, scale := expParts32(a)
	return m * (0.5 * scale)
}

func halfExp64(a float64) float64 {
	r, n := expReduce64(a)
	return expEdge64(expReduced64(r), n-1, a, 750)
}

func Sinh32(x float32) float32 {
	if a := Abs32(x); a >= 2 {
		h := halfExp32(a)
		return Copysign32(FMA32(ApproxReciprocal(h), -0.25, h), x)
	}
	z := x * x
	return odd32(x, z, sinhPoly32(z))
}

func Sinh64(x float64) float64 {
	if a := Abs64(x); a >= 1 {
		h := halfExp64(a)
		if a < 20 {
			h = FMA64(reciprocal64(h), -0.25, h)
		}
		return Copysign64(h, x)
	}
	z := x * x
	return odd64(x, z, sinhPoly64(z))
}

func Cosh32(x float32) float32 {
	h := halfExp32(Abs32(x))
	return FMA32(ApproxReciprocal(h), 0.25, h)
}

func Cosh64(x float64) float64 {
	h := halfExp64(Abs64(x))
	if Abs64(x) < 20 {
		h = FMA64(reciprocal64(h), 0.25, h)
	}
	return h
}

// Tanh32 is 1 - 2/(e^2x + 1) where that doesn't cancel.
func Tanh32(x float32) float32 {
	if FastMath() && AtLeast(75) {
		return ApproxTanh(x)
	}
	a, z := Abs32(x), x*x
	r := FMA32(ApproxReciprocal(ApproxExp2(a*(2*log2E))+1), -2, 1)
	if a < 0.625 {
		r = FMA32(z*tanhPoly32(z), a, a)
	}
	return Copysign32(r, x)
}

func Tanh64(x float64) float64 {
	const nearUpper = 0x3FE40000 // 0.625
	if upperAbs(x) < nearUpper {
		z := x * x
		return odd64(x, z, tanhPoly64(z))
	}
	// What ln 2 loses in rounding fades with e^-2x.
	a := Abs64(x)
	k, n := nearest64(a, 2*log2E)
	sum := FMA64(expReduced64(FMA64(k, -ln2, a+a)), twoTo64(n), 1)
	r := FMA64(reciprocal64(sum), -2, 1)
	if a > 20 {
		r = 1
	}
	return Copysign64(r, x)
}

// Asinh32 is log(a + √(a²+1)), less the 1 that would swamp a small a.
// Where a² might overflow, that is log(a) + ln 2.
func Asinh32(x float32) float32 {
	a := Abs32(x)
	t, extra := a, float32(ln2)
	if a < 0x1p26 {
		t, extra = FMA32(a, a/(1+root32(FMA32(a, a, 1))), a), 0
	}
	return Copysign32(Log1p32(t)+extra, x)
}

func Asinh64(x float64) float64 {
	a := Abs64(x)
	t, extra := a, float64(ln2)
	if a < 0x1p55 {
		t, extra = FMA64(a, quotient64(a, 1+root64(FMA64(a, a, 1))), a), 0
	}
	return Copysign64(Log1p64(t)+extra, x)
}

func Acosh32(x float32) float32 {
	if x < 1 {
		return nan32()
	}
	t, extra := x-1, float32(ln2)
	if x < 0x1p26 {
		t, extra = t+root32(FMA32(t, t, t+t)), 0
	}
	return Log1p32(t) + extra
}

func Acosh64(x float64) float64 {
	if x < 1 {
		return nan64()
	}
	t, extra := x-1, float64(ln2)
	if x < 0x1p55 {
		t, extra = t+root64(FMA64(t, t, t+t)), 0
	}
	return Log1p64(t) + extra
}

func Atanh32(x float32) float32 {
	a := Abs32(x)
	if a > 1 {
		return nan32()
	}
	return Copysign32(0.5*Log1p32((a+a)/(1-a)), x)
}

func Atanh64(x float64) float64 {
	a := Abs64(x)
	if a > 1 {
		return nan64()
	}
	return Copysign64(0.5*Log1p64((a+a)/(1-a)), x)
}
