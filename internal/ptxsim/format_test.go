package ptxsim

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// Among normal numbers, a big.Float of the same precision rounds as a format does.
func TestRoundingAgreesWithBigFloat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	modes := map[rounding]big.RoundingMode{nearest: big.ToNearestEven, towardZero: big.ToZero, down: big.ToNegativeInf, up: big.ToPositiveInf}
	for _, f := range []*format{half, bfloat, single, double} {
		number := func() float64 {
			x := math.Ldexp(1+random.Float64(), random.IntN(7)-3) * float64(1-2*random.IntN(2))
			return f.float(f.round(x, nearest) &^ ones(random.IntN(f.fraction))) // short fractions make ties
		}
		for range 500 {
			a, b, c := number(), number(), number()
			for mode, bigMode := range modes {
				result := func() *big.Float { return new(big.Float).SetPrec(uint(f.fraction + 1)).SetMode(bigMode) }
				check := func(name string, got float64, want *big.Float) {
					got = f.float(f.round(got, mode))
					if w, _ := want.Float64(); got != w && math.Abs(w) >= math.Ldexp(1, f.minExponent) {
						t.Fatalf("%+v, %v: %s of %x, %x, %x is %x, want %x", *f, bigMode, name, a, b, c, got, w)
					}
				}
				product := new(big.Float).SetPrec(106).Mul(big.NewFloat(a), big.NewFloat(b))
				check("fma", f.fma(a, b, c, mode), result().Add(product, big.NewFloat(c)))
				check("the quotient", f.divide(a, b, mode), result().Quo(big.NewFloat(a), big.NewFloat(b)))
			}
		}
	}
}

func TestEveryHalfSurvivesARoundTrip(t *testing.T) {
	for _, f := range []*format{half, bfloat} {
		for x := range uint64(1 << 16) {
			want := x
			if x&^f.sign() > f.infinity() {
				want = f.nan()
			}
			if got := f.round(f.float(x), up); got != want {
				t.Fatalf("%+v: %#x comes back as %#x", *f, x, got)
			}
		}
	}
}
