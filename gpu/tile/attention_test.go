package tile_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/gpu/tile"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/tensor"
)

func greater(a, b float32) float32 { return max(a, b) }
func plus(a, b float32) float32    { return a + b }
func times(a, b float32) float32   { return a * b }

// attend is causal attention, for some queries and so many keys at a time.
func attend(t gpu.Thread, out, q, k, v gpu.Tensor3[gpu.BFloat16], queries, keys, width int) {
	head, top := t.Block().Y, t.Block().X*queries
	steps, scale := (top+queries+keys-1)/keys, 1/math32.Sqrt(float32(width))
	ks, vs := tile.At(t, k.Index(head), 0, 0, keys, width).Down(steps), tile.At(t, v.Index(head), 0, 0, keys, width).Down(steps)
	own := tile.At(t, q.Index(head), top, 0, queries, width).Factor()
	sum, peak, total := tile.Zeros[float32](t, queries, width), tile.Full(t, queries, 1, math32.Inf(-1)), tile.Zeros[float32](t, queries, 1)
	for step := range steps {
		scores := tile.MapAt(tile.Multiply(own, ks.Next().T()), func(row, col int, x float32) float32 {
			if step*keys+col > top+row {
				return math32.Inf(-1)
			}
			return x * scale
		})
		decay := func(x, peak float32) float32 { return math32.Exp(x - peak) }
		higher := tile.Combine(peak, scores.ReduceRows(greater), greater)
		weights, fade := tile.Combine(scores, higher, decay), tile.Combine(peak, higher, decay)
		peak, total = higher, tile.Combine(tile.Combine(total, fade, times), weights.ReduceRows(plus), plus)
		sum = tile.MultiplyAdd(tile.Map(weights, gpu.ToBFloat16).Factor(), vs.Next(), tile.Combine(sum, fade, times))
	}
	tile.At(t, out.Index(head), top, 0, queries, width).Store(tile.Combine(sum, total, func(x, total float32) gpu.BFloat16 { return gpu.ToBFloat16(x / total) }))
}

//weft:kernel block=128 fastmath
func attention(t gpu.Thread, out, q, k, v gpu.Tensor3[gpu.BFloat16]) {
	attend(t, out, q, k, v, 64, 32, 32)
}

func TestAttention(t *testing.T) { testAttention(t, launchAttention, 128, 64, 32) }

func testAttention(t *testing.T, launch func(s *cuda.Stream, shape cuda.Shape, out, q, k, v tensor.Tensor[gpu.BFloat16]) error, block, queries, width int) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		for n, l := range map[int]layout{1: dense, 70: unaligned, map[bool]int{false: 201, true: 1001}[isGPU(s)]: padded} {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				var m [4]*matrix[gpu.BFloat16]
				for i := range m {
					m[i] = newMatrix[gpu.BFloat16](t, s, l, 2, n, width)
				}
				out, q, k, v := m[0], m[1], m[2], m[3]
				OK(t, launch(s, cuda.Blocks(gpu.Dim{X: (n + queries - 1) / queries, Y: 2}, gpu.Dim{X: block}), out.Tensor, q.Tensor, k.Tensor, v.Tensor))
				known := map[[2]int][]float64{}
				out.check(1e-2, func(head, row, col int) float64 {
					weights := known[[2]int{head, row}]
					for key := len(weights); key <= row; key++ {
						score := 0.0
						for i := range width {
							score += q.at(head, row, i) * k.at(head, key, i)
						}
						weights = append(weights, math.Exp(score/math.Sqrt(float64(width))))
					}
					known[[2]int{head, row}] = weights
					sum, total := 0.0, 0.0
					for key, w := range weights {
						sum, total = sum+w*v.at(head, key, col), total+w
					}
					return sum / total
				})
			})
		}
	})
}
