package fft_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/fft"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// irfftn is NumPy's, unscaled: complex transforms along all axes but the last, and
// then a real one that ignores the imaginary parts of the edges.
func irfftn(spectrum []complex128, sizes []int) (data []complex128) {
	n := sizes[len(sizes)-1]
	x, stride := slices.Clone(spectrum), n/2+1
	for _, size := range slices.Backward(sizes[:len(sizes)-1]) {
		for block := range slices.Chunk(x, size*stride) {
			before := slices.Clone(block)
			for i := range block {
				block[i] = 0
				for k := range size {
					block[i] += before[k*stride+i%stride] * cmplx.Rect(1, 2*math.Pi*float64(i/stride*k%size)/float64(size))
				}
			}
		}
		stride *= size
	}
	transform := fourier.NewCmplxFFT(n)
	for half := range slices.Chunk(x, n/2+1) {
		row := make([]complex128, n)
		for k, v := range half {
			if row[k], row[(n-k)%n] = v, cmplx.Conj(v); k == (n-k)%n {
				row[k] = complex(real(v), 0)
			}
		}
		data = append(data, transform.Sequence(row, row)...)
	}
	return data
}

func TestRealInverseIgnoresWhatRealDataCannotHave(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, sizes := range [][]int{
			{1}, {2}, {15}, {131}, {2048}, {8192}, {1 << 15}, {3375},
			{4, 1}, {3, 2}, {5, 7}, {6, 8}, {2, 8192}, {32, 64}, {3, 4, 5}, {4, 3, 6}, {1, 5, 4}, {8, 16, 32},
		} {
			t.Run(fmt.Sprint(sizes), func(t *testing.T) {
				anySpectrum[float32, complex64](t, ctx, 1, sizes)
				anySpectrum[float64, complex128](t, ctx, 3, sizes)
			})
		}
	})
}

func anySpectrum[R fft.Real, C fft.Complex](t *testing.T, ctx *cuda.Context, batch int, sizes []int) {
	plan, err := fft.NewRealPlan[R, C](ctx, batch, sizes...)
	ok(t, err)
	random, spectrum := rand.New(rand.NewPCG(1, 2)), make([]complex128, plan.SpectrumLen())
	for i := range spectrum {
		spectrum[i] = complex(float64(random.IntN(19)-9), float64(1+random.IntN(9)))
	}
	want := irfftn(spectrum, sizes)
	spectrum[0] = complex(real(spectrum[0]), math.NaN())
	s := ctx.Stream()
	src, dst := upload(t, s, false, convert(spectrum, func(v complex128) C { return C(v) })), upload(t, s, false, make([]R, plan.Len()))
	ok(t, plan.Inverse(s, dst, src), plan.Close())
	near(t, "the data", s, dst, want, 1)
	near(t, "the input", s, src.Slice(1, src.Len()), spectrum[1:], 1)
}
