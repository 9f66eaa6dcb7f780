package mathtest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var complexNames = [...]string{
	"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Conj", "Cos", "Cosh", "Cot", "Exp", "Log", "Log10",
	"Sin", "Sinh", "Sqrt", "Tan", "Tanh", "Pow", "Abs and Phase", "Polar", "Rect", "IsInf and IsNaN", "PowComplex",
}

type complexResults [len(complexNames)]complex128

func everyComplexFunction(x, y complex128) complexResults {
	return complexResults{
		cmplx.Acos(x), cmplx.Acosh(x), cmplx.Asin(x), cmplx.Asinh(x), cmplx.Atan(x), cmplx.Atanh(x), cmplx.Conj(x),
		cmplx.Cos(x), cmplx.Cosh(x), cmplx.Cot(x), cmplx.Exp(x), cmplx.Log(x), cmplx.Log10(x),
		cmplx.Sin(x), cmplx.Sinh(x), cmplx.Sqrt(x), cmplx.Tan(x), cmplx.Tanh(x), cmplx.Pow(x, y),
		complex(cmplx.Abs(x), cmplx.Phase(x)), complex(cmplx.Polar(x)), cmplx.Rect(real(x), imag(x)),
		complex(float64(flags(cmplx.IsInf(x), cmplx.IsNaN(x), cmplx.IsInf(cmplx.Inf()), cmplx.IsNaN(cmplx.NaN()))), 0),
		complex128(math32.PowComplex(complex64(x), complex64(y))),
	}
}

//weft:kernel
func complexFunctions(t gpu.Thread, out []complexResults, in [][2]complex128) {
	if i := t.Global().X; i < len(in) {
		out[i] = everyComplexFunction(in[i][0], in[i][1])
	}
}

func TestComplexFunctionsAgreeWithGo(t *testing.T) {
	var in [][2]complex128
	special := []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 2, math.Inf(1), math.Inf(-1), math.NaN()}
	for _, re := range special {
		for _, im := range special {
			in = append(in, [2]complex128{complex(re, im), 2}, [2]complex128{complex(re, im), -1 + 1i})
		}
	}
	r := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		in = append(in, [2]complex128{complex(r.NormFloat64(), r.NormFloat64()), complex(r.NormFloat64(), r.NormFloat64())})
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := apply(t, s, in, func(out cuda.Slice[complexResults], in cuda.Slice[[2]complex128]) error {
			return launchComplexFunctions(s, cuda.Threads(in.Len()), out, in)
		})
		want := make([]complexResults, len(in))
		for i := range in {
			want[i] = everyComplexFunction(in[i][0], in[i][1])
		}
		for f, name := range complexNames {
			p, limit := precisionOf[float64](), complexLimit
			switch name {
			case "PowComplex":
				p, limit = precisionOf[float32](), 1
			case "Tanh": // near a pole its divisor cancels, in Go too
				limit *= 4
			}
			worst, at := 0.0, 0
			for i := range in {
				// Each part is judged in ULP of the larger one, or of 1.
				g, w, floor := out[i][f], want[i][f], 1.0
				if !cmplx.IsInf(w) && !cmplx.IsNaN(w) {
					floor = max(math.Abs(real(w)), math.Abs(imag(w)), 1)
				}
				if e := max(p.distance(real(g), real(w), floor), p.distance(imag(g), imag(w), floor)); e > worst {
					worst, at = e, i
				}
			}
			t.Logf("%s: %.0f ULP", name, math.Ceil(worst))
			if worst > limit {
				t.Errorf("%s%v gives %v, want %v", name, in[at], out[at][f], want[at][f])
			}
		}
	})
}

const complexLimit = 256.0
