package support

func Erf32(x float32) float32 {
	a := Abs32(x)
	r := FMA32(erfPoly32(x*x), a, a)
	tail := ApproxExp2(erfTailPoly32(MinNumber32(a, 4) - 1))
	if a >= 1 {
		r = 1 - tail
	}
	return Copysign32(r, x)
}

// Erf64 is 1 - e^-g for a polynomial g, so that one path serves small and large arguments.
func Erf64(x float64) float64 {
	a := Abs64(x)
	p := erfPoly64(a)
	g := FMA64(a, p, a)
	k, n := nearest64(g, -log2E)
	r := FMA64(k, ln2, g)
	tail := FMA64(-r*r, expPoly64(-r), FMA64(a, p, a-g))
	scale := twoTo64(n)
	result := FMA64(scale, r+tail, 1-scale)
	if a >= 6 {
		result = 1
	}
	return Copysign64(result, x)
}

// Erfc32 is e^-a² P(t)/(a+2), where t = (a-2)/(a+2) brings the whole tail into the
// polynomial's range. Each quotient is corrected by its remainder, as if a+2 were exact.
func Erfc32(x float32) float32 {
	a := Abs32(x)
	if a > 10.1 {
		a = 10.1
	}
	inverse := ApproxReciprocal(a + 2)
	t := FMA32(inverse, -4, 1)
	t = FMA32(FMA32(-t, a, FMA32(t+1, -2, a)), inverse, t)
	p := erfcPoly32(t)
	q := p * inverse
	square := a * a
	qLo := FMA32(FMA32(-q, a, FMA32(q, -2, p)), inverse, q*FMA32(-a, a, square))
	m, scale := expParts32(-square)
	r := FMA32(q, m, qLo*m) * scale
	if x < 0 {
		r = 2 - float32(r)
	}
	return r
}

// Erfc64 is Erfc32 with 4 for 2.
func Erfc64(x float64) float64 {
	a := Abs64(x)
	inverse := reciprocal64(a + 4)
	t := FMA64(inverse, -8, 1)
	t = FMA64(FMA64(-t, a, FMA64(t+1, -4, a)), inverse, t)
	p := erfcPoly64(t)
	q := p * inverse
	q = FMA64(FMA64(-q, a, FMA64(q, -4, p)), inverse, q)

	square := a * a
	reduced, n := expReduce64(-square)
	m := q * expReduced64(reduced+FMA64(-a, a, square))
	r := addExponent64(m, n)
	if Unlikely(upperAbs(x) >= 0x403A0000) { // 26
		r = expEdge64(m, n, -square, 750)
	}
	if hi, _ := Halves64(x); hi >= sign32 {
		r = 2 - float64(r)
	}
	return r
}

// Erfinv32 changes the variable to w = -log(1-x²), in which the function is nearly straight (Giles, 2010).
func Erfinv32(x float32) float32 {
	f, k := logReduceAny32(FMA32(-x, x, 1))
	w := -FMA32(k, ln2, FMA32(f*logPoly32(f), f, f))
	switch {
	case w < 4:
		return x * erfinvPoly32(w)
	case w == inf32():
		return x * w
	}
	return x * erfinvTailPoly32(root32(w)-3)
}
