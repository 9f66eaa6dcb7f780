package tensor_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/tensor"
)

// scattered returns a random view of a shape, with no element twice, that starts near the start of memory.
func scattered[T any](r *rand.Rand, memory cuda.Slice[T], shape []int) (x tensor.Tensor[T], places []int) {
	strides, start, step := make([]int, len(shape)), r.IntN(3)*r.IntN(2), 1
	order := r.Perm(len(shape))
	if r.IntN(2) == 0 {
		slices.SortFunc(order, func(a, b int) int { return b - a })
	}
	for _, axis := range order {
		step += r.IntN(4) / 3
		if strides[axis] = step; r.IntN(4) == 0 {
			strides[axis], start = -step, start+step*max(shape[axis]-1, 0)
		}
		step *= max(shape[axis], 1)
	}
	return tensor.Strided(memory, start, shape, strides), placesOf(start, shape, strides)
}

// placesOf returns that of each element of a layout, in row-major order.
func placesOf(start int, shape, strides []int) []int {
	places := []int{start}
	for axis, length := range shape {
		longer := make([]int, 0, len(places)*length)
		for _, place := range places {
			for i := range length {
				longer = append(longer, place+i*strides[axis])
			}
		}
		places = longer
	}
	return places
}

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// copyAtRandom keeps all of a slice beside a Go slice, so it sees a write between the elements too.
func copyAtRandom[T comparable](t *testing.T, s *cuda.Stream, value func(int) T) {
	const half = 1024
	want, got := make([]T, 2*half), make([]T, 2*half)
	memory := Try(cuda.Upload(s, want)).Must(t)
	for seed := range uint64(*chains / 8) {
		r := rand.New(rand.NewPCG(seed, 1))
		for i := range want {
			want[i] = value(r.Int())
		}
		OK(t, memory.CopyFrom(s, want))
		shape := make([]int, r.IntN(7))
		for i := range shape {
			shape[i] = []int{2, 2, 1, 3, 4, 5, 0, 8}[r.IntN([]int{8, 8, 8, 6, 4, 2, 2}[len(shape)])]
		}
		offset := half * r.IntN(2) // The two may overlap.
		dst, to := scattered(r, memory, shape)
		src, from := scattered(r, memory.Slice(offset, len(want)), shape)
		values := make([]T, len(from))
		for i, place := range from {
			values[i] = want[offset+place]
		}
		switch r.IntN(5) {
		case 0:
			values = slices.Repeat([]T{value(1)}, len(to))
			OK(t, dst.Fill(s, value(1)))
		case 1:
			OK(t, dst.CopyFrom(s, values))
		case 2:
			if len(to) > 0 && len(shape) > 0 {
				src, values = src.Index(0, 0), slices.Repeat(values[:len(to)/shape[0]], shape[0])
			}
			fallthrough
		default:
			OK(t, dst.Copy(s, src))
		}
		for i, place := range to {
			want[place] = values[i]
		}
		OK(t, memory.Download(s, got))
		Same(t, "memory", got, want)
	}
}

func TestRandomCopiesAgreeWithAModel(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		copyAtRandom(t, s, func(n int) bool { return n%2 == 1 })
		copyAtRandom(t, s, func(n int) int16 { return int16(n) })
		copyAtRandom(t, s, func(n int) [3]uint8 { return [3]uint8{uint8(n), uint8(n >> 8), uint8(n >> 16)} })
		copyAtRandom(t, s, func(n int) int32 { return int32(n) })
		copyAtRandom(t, s, func(n int) [2]int { return [2]int{n, -n} })
	})
}

func TestCopiesCanBeCaptured(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x, out := upload(t, s, counting[int32](4), 2, 2), Try(tensor.New[int32](s, 2, 3)).Must(t)
		g := Try(graph.Capture(ctx, func(s *cuda.Stream) error {
			s.StopOnError(true)
			_ = x.Copy(s, x.Transpose(0, 1))
			joined, _ := tensor.Concat(s, -1, x.Slice(1, 0, 0), x, x.Slice(1, 1, 2).Step(0, -1))
			_ = joined.Index(1, 0).Fill(s, 9)
			_ = out.Copy(s, joined)
			return joined.Close()
		})).Must(t)
		exec := Try(g.Instantiate()).Must(t)
		for _, want := range [][]int32{{9, 2, 3, 9, 3, 2}, {9, 1, 3, 9, 3, 1}} {
			OK(t, exec.Launch(s))
			Same(t, "elements", contents(t, s, out), want)
		}
	})
}

func TestAWrongCopyIsRefused(t *testing.T) {
	s := devicetest.Open(t, cuda.CPU()).Stream()
	x := upload(t, s, counting[int32](12), 3, 4)
	d, _ := x.Data()
	for want, err := range map[string]error{
		"tensor: can't broadcast [4 3] to [3 4]":                                                       x.Copy(s, x.Transpose(0, 1)),
		"tensor: the shape [3 4] has no axis 2":                                                        x.Index(2, 0).Fill(s, 1),
		"tensor: the shape [3 4] has no axis 3":                                                        Try(x.Index(3, 0).Clone(s)).Err,
		"tensor: the shape [3 4] has no axis 4":                                                        Try(tensor.Concat(s, 0, x, x.Index(4, 0))).Err,
		"tensor: copy: the slice is read-only":                                                         x.Index(0, 0).Broadcast(3, 4).Copy(s, x),
		"tensor: copy: the destination may repeat elements: it has the shape [3 4] with strides [1 1]": tensor.Strided(d, 0, []int{3, 4}, []int{1, 1}).Copy(s, x),
		"tensor: upload: the shape [3 4] has 12 elements, and the source 0":                            x.CopyFrom(s, nil),
		"tensor: concat: there are no tensors":                                                         Try(tensor.Concat[int](s, 0)).Err,
		"tensor: concat: the shape [3 4] has no axis 2":                                                Try(tensor.Concat(s, 2, x)).Err,
		"tensor: concat: can't join [3 4] and [4 3] along axis 1":                                      Try(tensor.Concat(s, -1, x, x.Transpose(0, 1))).Err,
		"tensor: concat: can't join [3 4] and [4] along axis 0":                                        Try(tensor.Concat(s, 0, x, x.Index(0, 0))).Err,
	} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
