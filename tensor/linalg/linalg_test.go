package linalg_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/tensor"
	"github.com/weft-gpu/weft/tensor/linalg"
)

func each(t *testing.T, test func(t *testing.T, s *cuda.Stream)) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		if devicetest.Simulated(ctx.Device()) {
			t.Skip("the simulator has no cuBLAS")
		}
		test(t, ctx.Stream())
	})
}

func contents[T any](t *testing.T, s *cuda.Stream, x tensor.Tensor[T]) []T {
	all := make([]T, x.Len())
	OK(t, x.Download(s, all))
	return all
}

// factor has small integers, whose sums are exact, in a random layout.
func factor(t *testing.T, s *cuda.Stream, r *rand.Rand, shape ...int) tensor.Tensor[float32] {
	order, stored, back, n := r.Perm(len(shape)), make([]int, len(shape)), make([]int, len(shape)), 1
	if r.IntN(2) == 0 {
		slices.Sort(order)
	}
	for i, axis := range order {
		stored[i], back[axis] = shape[axis]+r.IntN(4)/3, i
		n *= stored[i]
	}
	data := make([]float32, n)
	for i := range data {
		data[i] = float32(r.IntN(9) - 4)
	}
	x := Try(tensor.Upload(s, data, stored...)).Must(t).Permute(back...)
	for axis, length := range shape {
		switch x = x.Slice(axis, 0, length); r.IntN(12) {
		case 0:
			x = x.Step(axis, -1)
		case 1:
			x = x.Slice(axis, 0, min(length, 1)).Broadcast(x.Shape()...)
		}
	}
	return x
}

func TestRandomProductsAgreeWithLoops(t *testing.T) {
	each(t, func(t *testing.T, s *cuda.Stream) {
		for seed := range uint64(400) {
			r := rand.New(rand.NewPCG(seed, 2))
			length := func() int { return []int{0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 8}[r.IntN(16)] }
			m, k, n := length(), length(), length()
			batch := []int{length(), length(), length()}[:r.IntN(4)]
			part := func() []int {
				part := slices.Clone(batch[r.IntN(len(batch)+1)*r.IntN(2):])
				for i := range part {
					part[i] = []int{part[i], part[i], 1}[r.IntN(3)]
				}
				return part
			}
			xs, ys := part(), part()
			x, y := factor(t, s, r, append(xs, m, k)...), factor(t, s, r, append(ys, k, n)...)
			batch = Try(tensor.BroadcastShapes(xs, ys)).Must(t)
			a, b := contents(t, s, x.Broadcast(append(batch, m, k)...)), contents(t, s, y.Broadcast(append(batch, k, n)...))
			shape := slices.Concat(batch, []int{m, n})
			dst := Try(tensor.New[float32](s, shape...)).Must(t)
			want := make([]float32, dst.Len())
			for at := range want {
				for l := range k {
					want[at] += a[at/n*k+l] * b[(at/n/m*k+l)*n+at%n]
				}
			}
			if len(ys) == 0 && n == 1 {
				y, shape = y.Index(1, 0), shape[:len(shape)-1]
			}
			if len(xs) == 0 && m == 1 {
				x, shape = x.Index(0, 0), slices.Delete(shape, len(batch), len(batch)+1)
			}
			what := fmt.Sprint(x.Shape(), x.Strides(), " by ", y.Shape(), y.Strides())
			Same(t, what+": shape", linalg.MatMul(x, y).Shape(), shape)
			if dst = dst.Reshape(shape...); len(shape) > 0 && r.IntN(3) == 0 {
				dst = dst.Step(-1, -1)
			}
			OK(t, dst.Fill(s, 99))
			OK(t, dst.Set(s, linalg.MatMul(x, y)))
			Same(t, what, contents(t, s, dst), want)
		}
	})
}

func squareInPlace[T linalg.Element](t *testing.T, s *cuda.Stream, of func(float64) T) {
	x := Try(tensor.Upload(s, []T{of(1), of(2), of(3), of(4)}, 2, 2)).Must(t)
	OK(t, x.Set(s, linalg.MatMul(x, x.Transpose(0, 1))))
	Same(t, "elements", contents(t, s, x), []T{of(5), of(11), of(11), of(25)})
}

func TestOtherTypesMayBeMultipliedInPlace(t *testing.T) {
	each(t, func(t *testing.T, s *cuda.Stream) {
		squareInPlace(t, s, func(v float64) complex128 { return complex(v, 0) })
		squareInPlace(t, s, gpu.ToFloat16[float64])
		if d := s.Context().Device(); d.IsCPU() || d.Arch() >= 80 {
			squareInPlace(t, s, gpu.ToBFloat16[float64])
		}
	})
}

func TestAProductCanBeCapturedWithinAnExpression(t *testing.T) {
	each(t, func(t *testing.T, s *cuda.Stream) {
		x := Try(tensor.Upload(s, []float32{1, 2, 3, 4}, 2, 2)).Must(t)
		g := Try(graph.Capture(s.Context(), func(s *cuda.Stream) error {
			return x.Set(s, tensor.Sub(linalg.MatMul(tensor.Mul(x, 2), x.Step(0, -1)), 10))
		})).Must(t)
		exec := Try(g.Instantiate()).Must(t)
		for _, want := range [][]float32{{0, 6, 16, 30}, {-10, 62, 502, 1310}} {
			OK(t, exec.Launch(s))
			Same(t, "elements", contents(t, s, x), want)
		}
	})
}

func TestErrorsGiveTheShapes(t *testing.T) {
	x := Try(tensor.New[float32](devicetest.Open(t, cuda.CPU()).Stream(), 2, 3, 4)).Must(t)
	Says(t, linalg.MatMul(x, x).Err(), "can't multiply [2 3 4] by [2 3 4]")
	Says(t, linalg.MatMul(x, x.Reshape(3, 4, 2)).Err(), "can't multiply [2 3 4] by [3 4 2]")
	Says(t, linalg.MatMul(x, tensor.Scalar[float32](2)).Err(), "can't multiply [2 3 4] by []")
	Says(t, linalg.MatMul(x, x.Index(5, 0)).Err(), "has no axis 5")
	Says(t, linalg.MatMul(x, nil).Err(), "an operand is nil")
}
