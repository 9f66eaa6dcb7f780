package langtest

import (
	"math"
	"testing"
)

// awkward has the least value of each signed type, and some ordinary ones.
var awkward = []int64{0, 1, -2, -9, 100, math.MinInt8, math.MinInt16, math.MaxInt16, math.MinInt32, math.MinInt64}

// triples returns every three awkward values, once for each form, and what Go makes of them.
func triples[T integer]() (in view[T], want []int64) {
	var all []T
	for _, x := range awkward {
		for _, y := range awkward {
			for _, z := range awkward {
				for range negationForms {
					all = append(all, T(x), T(y), T(z))
				}
				want = append(want, make([]int64, negationForms)...)
				negateAll(want[len(want)-negationForms:], all[len(all)-3*negationForms:])
			}
		}
	}
	return whole(all), want
}

func TestNegationWrapsAndIsNeverDropped(t *testing.T) {
	i8, wantI8 := triples[int8]()
	i16, wantI16 := triples[int16]()
	i32, wantI32 := triples[int32]()
	i64, wantI64 := triples[int64]()
	u8, wantU8 := triples[uint8]()
	u16, wantU16 := triples[uint16]()
	u32, wantU32 := triples[uint32]()
	wants := [negatedTypes][]int64{wantI8, wantI16, wantI32, wantI64, wantU8, wantU16, wantU32}
	names := [negatedTypes]string{"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"}
	n := len(awkward)
	eachTarget(t, func(t *testing.T, on target) {
		out := make([]int64, n*n*n*negatedTypes*negationForms)
		mustRun(t, on, "negations", n, n*n, whole(out), i8, i16, i32, i64, u8, u16, u32)
		for typ, name := range names {
			for form := range negationForms {
				for i := range n * n * n {
					if got, want := out[(i*negatedTypes+typ)*negationForms+form], wants[typ][i*negationForms+form]; got != want {
						t.Errorf("form %d with %d, %d and %d as %s: got %d, want %d", form, awkward[i/n/n], awkward[i/n%n], awkward[i%n], name, got, want)
						break
					}
				}
			}
		}
	})
}

func TestNegatedIndexStaysInItsArray(t *testing.T) {
	eachTarget(t, func(t *testing.T, on target) {
		bins := make([]int32, 257)
		mustRun(t, on, "binNegated", 1, 1, view[int32]{bins, 0, 256}, whole([]int16{math.MinInt16, math.MinInt16}))
		if bins[0] != 2 || bins[256] != 0 {
			t.Errorf("the first bin has %d and the one past the end %d, want 2 and 0", bins[0], bins[256])
		}
	})
}
