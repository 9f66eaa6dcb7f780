package mathtest

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var samples = flag.Int("samples", 0, "the number of random arguments for each function, if not the device's usual")

type float interface{ float32 | float64 }

// precision describes a float type.
type precision struct {
	digits          int
	tiny, low, huge float64 // the least denormal, the least normal, and the greatest value
}

func precisionOf[T float]() precision {
	if _, narrow := any(T(0)).(float32); narrow {
		return precision{24, math.SmallestNonzeroFloat32, 0x1p-126, math.MaxFloat32}
	}
	return precision{53, math.SmallestNonzeroFloat64, 0x1p-1022, math.MaxFloat64}
}

// distance returns the error of got in units in the last place of want, or of
// floor if that is larger. An infinity counts as the step after the last number.
func (p precision) distance(got, want, floor float64) float64 {
	switch {
	case math.IsNaN(got) != math.IsNaN(want):
		return math.Inf(1)
	case math.IsNaN(got) || got == want:
		return 0
	}
	_, exponent := math.Frexp(min(max(math.Abs(want), floor, p.low), p.huge))
	steps := func(x float64) float64 {
		if math.IsInf(x, 0) {
			return math.Ldexp(math.Copysign(p.huge, x), p.digits-exponent) + math.Copysign(1, x)
		}
		return math.Ldexp(x, p.digits-exponent)
	}
	return math.Abs(steps(got) - steps(want))
}

// A NaN, an infinity or a zero from one of the first few is a special case, which
// must be exact. The rest are at the edges of the type.
func (p precision) specialValues() (values []float64, exact int) {
	for _, x := range []float64{0, math.Inf(1), math.NaN(), 1, 2, 3, 0.5, 2.5, p.tiny, p.low / 2, p.low, p.huge} {
		values = append(values, x, -x)
	}
	return values, 16
}

// variant is one column of the table.
type variant[T float] struct {
	launch func(*cuda.Stream, cuda.Shape, function, cuda.Slice[T], cuda.Slice[[3]T]) error
	// approximate is for float32 under fastmath, which is judged only on the
	// function's usual range and the special cases.
	approximate bool
}

// arguments returns all pairs of special values, then n random triples: from lo
// to hi, and unless approximate, a quarter of them of any size at all.
func (v variant[T]) arguments(n int, lo, hi float64) (in [][3]T, special int) {
	p, r := precisionOf[T](), rand.New(rand.NewPCG(3, 4))
	values, exact := p.specialValues()
	if v.approximate {
		values = values[:exact]
	}
	for _, group := range [][]float64{values[:exact], values} {
		for _, x := range group {
			for _, y := range group {
				in = append(in, [3]T{T(x), T(y), T(values[r.IntN(len(values))])})
			}
		}
	}
	for i := range n {
		var triple [3]T
		for j := range triple {
			x := lo + (hi-lo)*r.Float64()
			if i%4 == 0 && !v.approximate {
				least, most := math.Log2(p.tiny), math.Log2(p.huge)
				x = math.Copysign(math.Exp2(least+(most-least)*r.Float64()), r.Float64()-0.5)
			}
			triple[j] = T(x)
		}
		in = append(in, triple)
	}
	return in, exact * exact
}

// reference returns what package math gives, rounded to T.
func reference[T float](f function, in [3]T) float64 {
	x, y, z := float64(in[0]), float64(in[1]), float64(in[2])
	r := call64(f, x, y, z)
	if precisionOf[T]().digits == 24 {
		switch {
		case f == fnNextafter:
			return float64(math.Nextafter32(float32(x), float32(y)))
		case f == fnFMA && r-r == 0:
			exact, _ := new(big.Float).SetPrec(600).Add(big.NewFloat(x*y), big.NewFloat(z)).Float32()
			return float64(exact)
		}
	}
	return float64(T(r))
}

// goIsOff reports whether package math's own float64 result, want, is too far
// from the truth to judge another by.
func goIsOff(f function, x, y, want float64) bool {
	size := math.Abs(x)
	switch f {
	case fnLog, fnLog10, fnY0, fnY1, fnYn: // amd64's Log doesn't know denormals
		return x > 0 && x < 0x1p-1022
	case fnLgamma, fnPow:
		return size > 0 && size < 0x1p-1022
	case fnLog2: // cancellation
		return x > 1 && x < 1.25
	case fnAsin, fnAcos: // cancellation
		return size > 0.95 && size < 1
	case fnSin, fnCos, fnTan, fnSincosSin, fnSincosCos: // the reduced angle lacks digits
		return size > 100 && (math.Abs(want) < 0.25 || math.Abs(want) > 4)
	case fnAtan2: // the sign is lost when the quotient underflows
		return x < 0 && y < 0 && x/y == 0 && !math.IsInf(y, 0)
	case fnJn: // it scales by J0, which has few correct digits near its zeros
		return size < 8 && math.Abs(math.J0(x)) < 0.01
	}
	return false
}

// measure returns the worst error of a function, and fails the test if that is
// above the limit or a special case differs.
func (v variant[T]) measure(t *testing.T, s *cuda.Stream, n int, f function, lo, hi, floor, limit float64) float64 {
	t.Helper()
	in, special := v.arguments(n, lo, hi)
	out := apply(t, s, in, func(out cuda.Slice[T], in cuda.Slice[[3]T]) error {
		return v.launch(s, cuda.Threads(in.Len()), f, out, in)
	})
	p, worst, at, wrong := precisionOf[T](), 0.0, 0, 0
	for i := range in {
		got, want := float64(out[i]), reference(f, in[i])
		if v.approximate && want != 0 && math.Abs(want) < p.low {
			continue // it may be flushed to zero
		}
		if p.digits == 53 && goIsOff(f, float64(in[i][0]), float64(in[i][1]), want) {
			continue
		}
		if i < special && (want == 0 || math.IsInf(want, 0)) && math.Float64bits(got) != math.Float64bits(want) {
			if wrong++; wrong <= 3 {
				t.Errorf("%T: special case %v gives %v, want %v", out[i], in[i], got, want)
			}
		} else if e := p.distance(got, want, floor); e > worst {
			worst, at = e, i
		}
	}
	if worst > limit {
		t.Errorf("%T, approximate %v: %v gives %v, want %v: %.3g ULP, above %v",
			out[at], v.approximate, in[at], out[at], T(reference(f, in[at])), worst, limit)
	}
	return worst
}

func TestFunctionsAgreeWithGo(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, n := ctx.Stream(), 1<<18
		if ctx.Device().IsCPU() {
			n = 1 << 8 // only package math32 is in question
		} else if devicetest.Simulated(ctx.Device()) {
			n = 1 << 10
		}
		n = cmp.Or(*samples, n)
		rows := make([]string, len(cases))
		t.Cleanup(func() { t.Log(ctx.Device(), strings.Join(rows, "")) })
		for i, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				worst := []float64{
					variant[float64]{launch: launchPlain64}.measure(t, s, n, c.f, c.lo, c.hi, c.floor, c.limits.wide),
					variant[float64]{launch: launchFast64}.measure(t, s, n, c.f, c.lo, c.hi, c.floor, c.limits.wide),
				}
				if c.f < fnJ0 {
					worst = append(worst,
						variant[float32]{launch: launchPlain32}.measure(t, s, n, c.f, c.lo, c.hi, c.floor, c.limits.narrow),
						variant[float32]{launchFast32, true}.measure(t, s, n, c.f, c.lo, c.hi, c.fastFloor, c.limits.fastNarrow))
				}
				rows[i] = fmt.Sprintf("\n| `%s` | %.3g to %.3g |", c.name, c.lo, c.hi)
				for _, e := range worst {
					rows[i] += fmt.Sprintf(" %.0f |", math.Ceil(e))
				}
			})
		}
	})
}

func TestResultsThatGoGivesExactlyAreExact(t *testing.T) {
	var powers, twos, squares [][3]float64
	for x := -12.0; x <= 12; x++ {
		for y := range 7 {
			powers = append(powers, [3]float64{x, float64(y)})
		}
		twos = append(twos, [3]float64{math.Exp2(x * 9)})
		squares = append(squares, [3]float64{x * 9})
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for f, in := range map[function][][3]float64{fnPow: powers, fnPowInt: powers, fnLog2: twos, fnExp2: squares} {
			exactly(t, ctx.Stream(), variant[float64]{launch: launchPlain64}, f, in)
			exactly(t, ctx.Stream(), variant[float32]{launch: launchPlain32}, f, in)
		}
	})
}

func exactly[T float](t *testing.T, s *cuda.Stream, v variant[T], f function, wide [][3]float64) {
	t.Helper()
	var in [][3]T
	var want []T
	for _, args := range wide {
		in = append(in, [3]T{T(args[0]), T(args[1])})
		want = append(want, T(call64(f, args[0], args[1], 0)))
	}
	got := apply(t, s, in, func(out cuda.Slice[T], in cuda.Slice[[3]T]) error {
		return v.launch(s, cuda.Threads(in.Len()), f, out, in)
	})
	if !slices.Equal(got, want) {
		t.Errorf("%s on %T:\n got %v\nwant %v", cases[f].name, got, got, want)
	}
}

// apply runs a kernel that gives one result for each argument.
func apply[In, Out any](t *testing.T, s *cuda.Stream, in []In, launch func(cuda.Slice[Out], cuda.Slice[In]) error) []Out {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	arguments, err := cuda.Upload(s, in)
	must(err)
	results, err := cuda.Alloc[Out](s, len(in))
	must(err)
	must(launch(results, arguments))
	out := make([]Out, len(in))
	must(results.Download(s, out))
	must(arguments.Close())
	must(results.Close())
	return out
}
