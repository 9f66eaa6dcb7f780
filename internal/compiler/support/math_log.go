package support

const (
	log10E = 1 / ln10

	// The bits of √½.
	rootHalfBits32  = 0x3F3504F3
	rootHalfUpper64 = 0x3FE6A09F
)

// logReduce32 returns f and k such that a positive normal x is (1+f) 2^k, with 1+f
// from √½ to √2. It leaves k times 2^23, which an FMA undoes for nothing.
func logReduce32(x float32) (f, shiftedK float32) {
	exponent := (Bits32(x) - rootHalfBits32) &^ (1<<23 - 1)
	return FromBits32(Bits32(x)-exponent) - 1, float32(int32(exponent))
}

// logReduceAny32 is logReduce32 for any x. It gives k itself, and for 0, a negative
// number, an infinity or a NaN, k is the logarithm.
func logReduceAny32(x float32) (f, k float32) {
	var offset float32
	if x < minNormal32 {
		x, offset = x*0x1p23, -23
	}
	f, k = logReduce32(x)
	k = FMA32(k, 0x1p-23, offset)
	if Bits32(x)-1 >= infBits32-1 {
		k = ApproxLog2(x)
	}
	return f, k
}

func Log32(x float32) float32 {
	if FastMath() {
		return ApproxLog2(x) * ln2
	}
	f, k := logReduceAny32(x)
	return FMA32(k, ln2, FMA32(f*logPoly32(f), f, f))
}

func Log232(x float32) float32 {
	if FastMath() {
		return ApproxLog2(x)
	}
	f, k := logReduceAny32(x)
	return k + FMA32(f, log2E, f*FMA32(f*logPoly32(f), log2E, log2ERest32))
}

func Log1032(x float32) float32 {
	if FastMath() {
		return ApproxLog2(x) * (ln2 / ln10)
	}
	f, k := logReduceAny32(x)
	return FMA32(k, ln2/ln10, FMA32(f, log10E, f*logPoly32(f)*f*log10E))
}

// Log1p32 is the logarithm of the rounded sum, plus its slope times what the rounding lost.
func Log1p32(x float32) float32 {
	sum := 1 + x
	if x == 0 {
		return x
	}
	if Bits32(sum)-1 >= infBits32-1 {
		return ApproxLog2(sum)
	}
	f, k := logReduce32(sum)
	lost := (x - (sum - 1)) * ApproxReciprocal(sum)
	return FMA32(k, ln2*0x1p-23, f+FMA32(f*logPoly32(f), f, lost))
}

// positiveNormal64 reports whether x is positive, normal and finite.
func positiveNormal64(x float64) bool {
	hi, _ := Halves64(x)
	return hi-1<<20 < infUpper64-1<<20
}

// logReduce64 returns f and k such that a positive normal x is (1+f) 2^k, with 1+f from √½ to √2.
func logReduce64(x float64) (f, k float64) {
	hi, _ := Halves64(x)
	n := int32(hi-rootHalfUpper64) >> 20
	return addExponent64(x, -n) - 1, float64(n)
}

// logReduceAny64 is logReduce64 for any x. For 0, a negative number, an infinity or a NaN, k is the logarithm.
func logReduceAny64(x float64) (f, k float64) {
	if Unlikely(!positiveNormal64(x)) {
		switch {
		case x == 0:
			return 0, -inf64()
		case x < 0:
			return 0, nan64()
		case !(x < 1):
			return 0, x
		}
		f, k = logReduce64(x * 0x1p54)
		return f, k - 54
	}
	return logReduce64(x)
}

// logTail64 returns log(1+f) - f + extra. With s = f/(2+f), the logarithm is 2 atanh(s),
// and 2s is f - s f, so that the error in s counts only in the smaller term.
func logTail64(f, extra float64) float64 {
	s := f * reciprocal64(2+f)
	z := s * s
	return FMA64(s, FMA64(z, logPoly64(z), -f), extra)
}

func Log64(x float64) float64 {
	f, k := logReduceAny64(x)
	return FMA64(k, ln2, f+logTail64(f, k*ln2Rest64))
}

func Log264(x float64) float64 {
	f, k := logReduceAny64(x)
	return k + FMA64(f, log2E, FMA64(logTail64(f, 0), log2E, f*log2ERest64))
}

func Log1064(x float64) float64 {
	f, k := logReduceAny64(x)
	return FMA64(k, ln2/ln10, FMA64(f, log10E, logTail64(f, 0)*log10E))
}

func Log1p64(x float64) float64 {
	sum := 1 + x
	if sum == 1 {
		return x
	}
	if Unlikely(!positiveNormal64(sum)) {
		_, k := logReduceAny64(sum)
		return k
	}
	f, k := logReduce64(sum)
	lost := (x - (sum - 1)) * reciprocal64(sum)
	return FMA64(k, ln2, f+logTail64(f, FMA64(k, ln2Rest64, lost)))
}
