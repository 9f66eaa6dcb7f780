package tensor_test

import (
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/tensor"
)

func counting[T int8 | int32 | float32](n int) []T {
	elems := make([]T, n)
	for i := range elems {
		elems[i] = T(i)
	}
	return elems
}

func upload[T any](t *testing.T, s *cuda.Stream, data []T, shape ...int) tensor.Tensor[T] {
	t.Helper()
	return Try(tensor.Upload(s, data, shape...)).Must(t)
}

func contents[T any](t *testing.T, s *cuda.Stream, x tensor.Tensor[T]) []T {
	t.Helper()
	elems := make([]T, x.Len())
	OK(t, x.Download(s, elems))
	return elems
}

// picked has a kernel read a tensor of rank 1 to 4.
func picked(t *testing.T, s *cuda.Stream, x tensor.Tensor[int32], indices ...[4]int) ([]int32, error) {
	t.Helper()
	var v viewsArg
	*[]*tensor.Tensor[int32]{&v.v1, &v.v2, &v.v3, &v.v4}[x.Rank()-1] = x
	got := make([]int32, len(indices))
	out, at := Try(cuda.Upload(s, got)).Must(t), Try(cuda.Upload(s, indices)).Must(t)
	OK(t, launchPick(s, cuda.Threads(len(got)), out, at, v))
	return got, out.Download(s, got)
}

func wantOutOfRange(t *testing.T, err error, index, length int) {
	t.Helper()
	message := fmt.Sprintf("runtime error: index out of range [%d]", index)
	if index >= 0 {
		message += fmt.Sprint(" with length ", length)
	}
	Panics(t, err, "kernels_test.go", message)
}

func TestEachIndexIsCheckedAgainstItsOwnDimension(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for x := upload(t, s, counting[int32](120), 2, 3, 4, 5); x.Rank() > 0; x = x.Index(0, 1) {
			for axis, length := range x.Shape() {
				for _, i := range []int{-1, length, 1 << 32} {
					at := [4]int{1, 1, 1, 1}
					at[axis] = i
					wantOutOfRange(t, Try(picked(t, s, x, at)).Err, i, length)
				}
			}
		}
	})
}

func TestChecksThatAreMadeTogetherMissNoIndex(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for i, wrong := range map[int32]int{-1: -1, 2: 3} {
			x := upload(t, s, counting[int32](5)).Slice(0, 1, 4)
			OK(t, launchAddPair(s, cuda.Threads(1), x, Try(cuda.Upload(s, []int32{i})).Must(t)))
			wantOutOfRange(t, s.Sync(), wrong, 3)
		}
		x := upload(t, s, counting[int32](5))
		OK(t, launchAddPair(s, cuda.Threads(1), x.Step(0, -2), Try(cuda.Upload(s, []int32{0})).Must(t)))
		Same(t, "elements", contents(t, s, x), []int32{0, 1, 2, 3, 6})
	})
}

func TestARowIsASliceThatEndsWhereItDoes(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s, one := ctx.Stream(), cuda.Threads(1)
		x := Try(tensor.New[int8](s, 2, 2, 3)).Must(t)
		OK(t, launchMarkRow(s, one, x.Step(0, -1).Slice(2, 1, 3), 0, 0, 1))
		OK(t, launchMarkRow(s, one, x.Slice(2, 1, 2).Step(2, -5), 0, 1, 0)) // One element has no stride.
		OK(t, launchMarkRow(s, one, x.Slice(2, 3, 3), 1, 1, 0))
		Same(t, "elements", contents(t, s, x), []int8{0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0})

		OK(t, launchMarkRow(s, one, x, 0, 0, 3))
		wantOutOfRange(t, s.Sync(), 3, 3)
		OK(t, launchMarkRow(s, one, x.Transpose(1, 2), 0, 0, 0))
		Panics(t, s.Sync(), "kernels_test.go", "gpu: Row needs a tensor whose last stride is 1")
	})
}

func TestALaunchRefusesATensorThatDoesNotSuit(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x, closed := upload(t, s, counting[float32](12), 3, 4), upload(t, s, []float32{1}, 1, 1)
		OK(t, closed.Close())
		for text, out := range map[string]tensor.Tensor[float32]{
			"argument out: the tensor has the shape [3 2 2], and the kernel takes one of rank 2": x.Reshape(3, 2, 2),
			"argument out: tensor: can't give the 12 elements of [3 4] the shape [5 -1]":         x.Reshape(5, -1).Transpose(0, 1),
			"argument out: the slice is read-only":                                               x.Index(0, 0).Broadcast(3, 4),
			"closed":                                                                             closed,
		} {
			Says(t, launchStencil(s, cuda.Threads(4, 3), out, x), text)
		}
	})
}

func TestKernelsGiveTheSameForEveryLayout(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		const n = 12
		s, grid := ctx.Stream(), cuda.Threads(n, n)
		data := make([]float32, 4*n*n)
		for i := range data {
			data[i] = float32(i * i % 23)
		}
		big := upload(t, s, data, 2*n, 2*n)
		corner := big.Slice(0, 0, n).Slice(1, 0, n)
		layouts := []tensor.Tensor[float32]{
			upload(t, s, data[:n*n], n, n), corner, big.Slice(0, 1, n+1).Slice(1, 1, n+1), corner.Transpose(0, 1),
			big.Step(0, -2).Step(1, 2), corner.Index(0, 1).Broadcast(n, n), corner.Slice(1, 0, 1).Broadcast(n, n),
		}
		flat := func(x tensor.Tensor[float32]) cuda.Slice[float32] {
			return Try(cuda.Upload(s, contents(t, s, x))).Must(t)
		}
		for i, a := range layouts {
			b := layouts[max(i-1, 0)]
			got, want := Try(tensor.New[float32](s, n, n)).Must(t), Try(cuda.Alloc[float32](s, n*n)).Must(t)
			OK(t, launchStencil(s, grid, got, a))
			OK(t, launchFlatStencil(s, grid, want, flat(a), n, n))
			Same(t, "stencil", contents(t, s, got), contents(t, s, tensor.Of(want)))
			OK(t, launchMultiply(s, grid, got, a, b))
			OK(t, launchFlatMultiply(s, grid, want, flat(a), flat(b), n, n, n))
			Same(t, "product", contents(t, s, got), contents(t, s, tensor.Of(want)))
		}
		OK(t, launchMultiply(s, grid, Try(tensor.New[float32](s, n, n)).Must(t), corner, corner.Slice(0, 1, n)))
		wantOutOfRange(t, s.Sync(), n-1, n-1)
	})
}

func TestAGraphKeepsAndChangesItsTensors(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x, first := upload(t, s, counting[int32](4)), Try(cuda.Alloc[int32](s, 1)).Must(t)
		g := Try(graph.Capture(ctx, func(s *cuda.Stream) error { return launchAddPair(s, cuda.Threads(1), x, first) })).Must(t)
		exec := Try(g.Instantiate()).Must(t)
		OK(t, exec.Launch(s))
		node := graph.Kernels(g, addPairKernel())[0]
		shape, args := node.Params()
		args.X = args.X.Step(0, -1)
		OK(t, node.Set(shape, args))
		OK(t, exec.Update(g))
		OK(t, exec.Launch(s))
		Same(t, "elements", contents(t, s, x), []int32{1, 1, 2, 5})
	})
}

func TestABroadcastTensorMayHaveMoreThan2To32Elements(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x := upload(t, s, counting[int32](6), 2, 1, 3).Broadcast(2, 1<<33, 3)
		Equal(t, "the length", x.Len(), 6<<33)
		Same(t, "elements", Try(picked(t, s, x, [4]int{1, 1<<33 - 1, 2}, [4]int{0, 1 << 32, 1})).Must(t), []int32{5, 1})
		wantOutOfRange(t, Try(picked(t, s, x, [4]int{0, 1 << 33, 0})).Err, 1<<33, 1<<33)
		Same(t, "a view", contents(t, s, x.Step(1, -1<<32).Index(2, -1)), []int32{2, 2, 5, 5})
	})
}

func TestALaunchWithTensorsDoesNotAllocate(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	if devicetest.Simulated(s.Context().Device()) {
		t.Skip("the simulator allocates")
	}
	out, in := upload(t, s, make([]float32, 9), 3, 3), upload(t, s, counting[float32](9), 3, 3)
	Equal(t, "allocations", testing.AllocsPerRun(100, func() { OK(t, launchStencil(s, cuda.Threads(3, 3), out, in)) }), 0)
}
