package tile_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/tile"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/tensor"
)

// onEachPath runs a test on each device, and on Hopper also as other GPUs would.
func onEachPath(t *testing.T, test func(t *testing.T, s *cuda.Stream)) {
	t.Helper()
	for _, d := range devicetest.Devices(t) {
		paths := []string{""}
		switch {
		case d.IsCPU():
		case d.Arch() == 90:
			paths = append(paths, "portable")
		case d.Arch() < 80:
			continue
		}
		for _, path := range paths {
			t.Run(devicetest.Name(d)+map[string]string{"portable": " portable"}[path], func(t *testing.T) {
				t.Setenv("WEFT_TILES", path)
				test(t, devicetest.Open(t, d).Stream())
			})
		}
	}
}

func isGPU(s *cuda.Stream) bool { return devicetest.Name(s.Context().Device()) == "gpu" }

// A layout gives the start and the strides of a tensor of planes×rows×cols.
type layout func(planes, rows, cols int) (start int, strides [3]int)

func dense(_, rows, cols int) (int, [3]int) { return 0, [3]int{rows * cols, cols, 1} }

// padded suits the copy engine at any size. Its planes are interleaved, as the heads of a transformer are.
func padded(planes, _, cols int) (int, [3]int) {
	pitch := cols&^15 + 32
	return 48, [3]int{pitch, planes * pitch, 1}
}

// askew has rows of 16-bit floats that start at odd multiples of 16 bytes, for which Hopper's blocks work in pairs.
func askew(_, rows, cols int) (int, [3]int) {
	pitch := cols&^15 + 24
	return 8, [3]int{rows * pitch, pitch, 1}
}

func unaligned(_, rows, cols int) (int, [3]int) {
	return 3, [3]int{rows*(cols|1+2) + 1, cols | 1 + 2, 1}
}
func transposed(_, rows, cols int) (int, [3]int) { return 0, [3]int{rows * cols, 1, rows} }
func reversed(planes, rows, cols int) (int, [3]int) {
	return 2 * planes * rows * cols, [3]int{-2 * rows * cols, -2 * cols, -2}
}

// matrix is a random tensor, with NaNs around and between its elements.
type matrix[T tile.Element] struct {
	tensor.Tensor[T]
	t       *testing.T
	s       *cuda.Stream
	data    cuda.Slice[T]
	host    []T
	numbers []float64
	start   int
	strides [3]int
}

func newMatrix[T tile.Element](t *testing.T, s *cuda.Stream, l layout, planes, rows, cols int) *matrix[T] {
	t.Helper()
	m := &matrix[T]{t: t, s: s}
	m.start, m.strides = l(planes, rows, cols)
	m.host = make([]T, max(m.start, m.index(planes, rows, cols))+64)
	m.numbers = make([]float64, len(m.host))
	for i := range m.host {
		m.host[i] = narrow[T](math.NaN())
	}
	for i := range planes * rows * cols {
		at := m.index(i/cols/rows, i/cols%rows, i%cols)
		m.host[at] = narrow[T](rand.NormFloat64())
		m.numbers[at] = widen(m.host[at])
	}
	m.data = Try(cuda.Upload(s, m.host)).Must(t)
	m.Tensor = tensor.Strided(m.data, m.start, []int{planes, rows, cols}, m.strides[:])
	t.Cleanup(func() { OK(t, m.data.Close()) })
	return m
}

func (m *matrix[T]) index(plane, row, col int) int {
	return m.start + plane*m.strides[0] + row*m.strides[1] + col*m.strides[2]
}

// at returns an element as it was at first, or zero outside the matrix.
func (m *matrix[T]) at(plane, row, col int) float64 { return m.numbers[m.index(plane, row, col)] }

func (m *matrix[T]) first() tensor.Tensor[T] { return m.Index(0, 0) }

// check fails unless each element is within slack of what is wanted, besides its own rounding, and nothing else has changed.
func (m *matrix[T]) check(slack float64, want func(plane, row, col int) float64) {
	m.t.Helper()
	got := make([]T, len(m.host))
	OK(m.t, m.data.Download(m.s, got))
	rows, cols, rounding := m.Dim(1), m.Dim(2), 0.0
	switch any(got).(type) {
	case []gpu.BFloat16:
		rounding = 0x1p-8
	case []gpu.Float16:
		rounding = 0x1p-11
	}
	// The reference takes long for a large result, so a sample that meets each row and column serves.
	step := 1 + 2*(m.Len()/20_000)
	for i := range m.Len() {
		plane, row, col := i/cols/rows, i/cols%rows, i%cols
		at := m.index(plane, row, col)
		if x := widen(got[at]); (i+row)%step == 0 || x != x {
			if w := want(plane, row, col); !(math.Abs(x-w) <= slack+rounding*math.Abs(w)) {
				m.t.Fatalf("element %d, %d, %d is %v, want %v", plane, row, col, x, w)
			}
		}
		got[at] = m.host[at]
	}
	for i := range got {
		if got[i] != m.host[i] && !math.IsNaN(widen(got[i])) {
			m.t.Fatalf("%v was written outside the tensor, at %d", got[i], i)
		}
	}
}

func narrow[T tile.Element](x float64) (v T) {
	small := int8(77)
	if !math.IsNaN(x) {
		small = int8(int(x * 50))
	}
	switch p := any(&v).(type) {
	case *float32:
		*p = float32(x)
	case *gpu.Float16:
		*p = gpu.ToFloat16(x)
	case *gpu.BFloat16:
		*p = gpu.ToBFloat16(x)
	case *gpu.Float8E4M3:
		*p = gpu.ToFloat8E4M3(float32(x))
	case *gpu.Float8E5M2:
		*p = gpu.ToFloat8E5M2(float32(x))
	case *int8:
		*p = small
	case *uint8:
		*p = uint8(small)
	case *int32:
		*p = int32(small)
	}
	return v
}

func widen[T tile.Element](v T) float64 {
	switch v := any(v).(type) {
	case interface{ Float32() float32 }:
		return float64(v.Float32())
	case float32:
		return float64(v)
	case int8:
		return float64(v)
	case uint8:
		return float64(v)
	case int32:
		return float64(v)
	}
	panic("no such element")
}

// A productCase has the sizes of a product, and the layouts of its result and its factors.
type productCase struct {
	name      string
	m, n, k   int
	out, a, b layout
}

func productCases(s *cuda.Stream) []productCase {
	cases := []productCase{
		{"ragged", 130, 72, 107, padded, padded, padded},
		{"in pairs", 130, 40, 300, padded, askew, askew},
		{"long", 20, 64, 704, dense, dense, dense},
		{"odd result", 70, 35, 64, unaligned, padded, padded},
		{"unaligned", 67, 35, 70, unaligned, unaligned, unaligned},
		{"transposed", 33, 70, 40, transposed, transposed, padded},
		{"reversed", 9, 20, 33, reversed, padded, reversed},
		{"one element", 1, 1, 1, dense, dense, dense},
		{"no terms", 5, 8, 0, dense, dense, dense},
	}
	if isGPU(s) {
		cases = append(cases, productCase{"large", 1024, 768, 1536, dense, dense, dense}, productCase{"large and ragged", 2500, 1111, 1001, padded, padded, padded},
			productCase{"large in pairs", 1000, 1111, 1001, padded, askew, askew}, productCase{"an odd number of tiles", 2060, 300, 400, dense, padded, askew})
	}
	return cases
}

// productTest is about a kernel that multiplies each of two planes, in the blocks of one Y.
type productTest[In, Out tile.Element] struct {
	launch func(s *cuda.Stream, shape cuda.Shape, c tensor.Tensor[Out], a, b tensor.Tensor[In]) error
	block  int
	// turnsA and turnsB say that it takes the transpose of a factor.
	turnsA, turnsB bool
	// slack is the error of a sum of one term.
	slack float64
	// finish, if not nil, gives the result from the product and the old value.
	finish func(product, old float64) float64
}

func (p productTest[In, Out]) run(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		factor := func(t *testing.T, l layout, turned bool, rows, cols int) (tensor.Tensor[In], func(plane, row, col int) float64) {
			if !turned {
				m := newMatrix[In](t, s, l, 2, rows, cols)
				return m.Tensor, m.at
			}
			m := newMatrix[In](t, s, l, 2, cols, rows)
			return m.Tensor, func(plane, row, col int) float64 { return m.at(plane, col, row) }
		}
		for _, c := range productCases(s) {
			t.Run(fmt.Sprint(c.name), func(t *testing.T) {
				out := newMatrix[Out](t, s, c.out, 2, c.m, c.n)
				a, inA := factor(t, c.a, p.turnsA, c.m, c.k)
				b, inB := factor(t, c.b, p.turnsB, c.k, c.n)
				OK(t, p.launch(s, cuda.Blocks(gpu.Dim{X: 2 + c.m/200*2, Y: 2}, gpu.Dim{X: p.block}), out.Tensor, a, b))
				out.check(p.slack*float64(c.k), func(plane, row, col int) (sum float64) {
					for k := range c.k {
						sum += inA(plane, row, k) * inB(plane, k, col)
					}
					if p.finish != nil {
						return p.finish(sum, out.at(plane, row, col))
					}
					return sum
				})
			})
		}
	})
}
