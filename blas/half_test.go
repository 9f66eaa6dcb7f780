package blas_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestHalfProductsSumInFloat32(t *testing.T) { devicetest.Each(t, halfProducts) }

func halfProducts(t *testing.T, ctx *cuda.Context) {
	same := func(v float32) float32 { return v }
	halfProduct(t, ctx.Stream(), gpu.ToFloat16[float32], gpu.ToFloat16[float32])
	halfProduct(t, ctx.Stream(), gpu.ToFloat16[float32], same)
	if d := ctx.Device(); d.IsCPU() || d.Arch() >= 80 {
		halfProduct(t, ctx.Stream(), gpu.ToBFloat16[float32], gpu.ToBFloat16[float32])
		halfProduct(t, ctx.Stream(), gpu.ToBFloat16[float32], same)
	}
}

// The elements are small whole numbers. Their sums are exact in float32, and pass
// what either half-precision type holds exactly.
func halfProduct[In gpu.Half, Out blas.HalfResult](t *testing.T, s *cuda.Stream, toIn func(float32) In, toOut func(float32) Out) {
	const m, n, k, alpha, beta = 3, 8, 200, 2, -1
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2} {
		for _, ta := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			for _, tb := range []blas.Transpose{blas.NoTrans, blas.ConjTrans} {
				factor := func(tr blas.Transpose, rows, cols int) (blas.Batch[In], func(b, i, j int) float32) {
					rows, cols = flip(tr, rows, cols)
					values, halves := make([]float32, count*rows*cols), make([]In, count*rows*cols)
					for i := range values {
						values[i] = float32(1 + random.IntN(9))
						halves[i] = toIn(values[i])
					}
					return blas.NewBatch(count, rows, cols, upload(t, s, halves...)), func(b, i, j int) float32 {
						i, j = flip(tr, i, j)
						return values[(b*rows+i)*cols+j]
					}
				}
				a, atA := factor(ta, m, k)
				b, atB := factor(tb, k, n)
				before := make([]Out, count*m*n)
				for i := range before {
					before[i] = toOut(float32(i))
				}
				c := blas.NewBatch(count, m, n, upload(t, s, before...))
				if count == 1 {
					ok(t, blas.GemmHalf(s, ta, tb, alpha, a.General, b.General, beta, c.General))
				} else {
					ok(t, blas.GemmHalfBatched(s, ta, tb, alpha, a, b, beta, c))
				}
				for i, got := range download(t, s, c.Data) {
					sum := beta * float32(i)
					for l := range k {
						sum += alpha * atA(i/(m*n), i/n%m, l) * atB(i/(m*n), l, i%n)
					}
					if want := toOut(sum); got != want {
						t.Errorf("%d of %T to %T, %c%c: element %d is %v, want %v", count, toIn(0), got, ta, tb, i, got, want)
						break
					}
				}
			}
		}
	}
}
