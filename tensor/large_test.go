package tensor_test

import (
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/tensor"
)

func TestSlowATensorMaySpanMoreThan2To32Elements(t *testing.T) {
	testenv.Slow(t)
	onEach(t, func(t *testing.T, s *cuda.Stream) {
		if devicetest.Simulated(s.Context().Device()) {
			t.Skip("the simulator has too little memory")
		}
		const rows, cols = 1<<16 + 2, 1 << 16
		x := Try(tensor.New[int8](s, 2, rows/2, cols)).Must(t)
		defer x.Close()
		OK(t, launchMarkRow(s, cuda.Threads(1), x.Slice(2, 0, 7), 1, rows/2-1, 6))
		OK(t, launchMarkRow(s, cuda.Threads(1), x.Step(0, -1).Slice(2, 0, 9), 1, 0, 0))
		matrix := x.Reshape(rows, cols)
		corners := matrix.Step(0, rows-1).Slice(1, 0, 7).Step(1, 6)
		Same(t, "elements", contents(t, s, corners), []int8{9, 0, 0, 7})
		spelt(t, s, tensor.Add(corners.Transpose(0, 1), corners.Step(0, -1)), "[9 7 9 7]")

		OK(t, x.Set(s, tensor.Sub(tensor.Scalar[int8](8), x)))
		spelt(t, s, tensor.Sum(tensor.Convert[int](x)), fmt.Sprint([]int{8*rows*cols - 16}))
		OK(t, matrix.Index(0, 0).Fill(s, 8))
		spelt(t, s, tensor.ArgMin(x), fmt.Sprint([]int{(rows-1)*cols + 6}))
		if s.Context().Device().IsCPU() {
			return // Each further pass takes it seconds.
		}
		spelt(t, s, tensor.ArgMin(matrix.Step(0, -1).Transpose(0, 1)), fmt.Sprint([]int{6 * rows}))
		spelt(t, s, tensor.Max(tensor.ArgMin(matrix, 0)), fmt.Sprint([]int{rows - 1}))
		OK(t, x.Reshape(-1).Set(s, tensor.CumSum(x.Reshape(-1), 0)))
		Same(t, "running sums", contents(t, s, corners), []int8{8, 56, 8, 49})
		// As many rows, of one run each.
		OK(t, x.Reshape(-1, 2).Copy(s, upload(t, s, []int8{3, 4}, 2)))
		spelt(t, s, tensor.Sum(tensor.Convert[int](x.Reshape(-1, 2)), 0), fmt.Sprint([]int{3 * rows * cols / 2, 2 * rows * cols}))
	})
}
