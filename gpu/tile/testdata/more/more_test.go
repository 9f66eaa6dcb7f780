// These kernels join the package's tests in a module of their own, so that their code need not be kept.

package tile_test

import (
	"math"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/math32"
	"github.com/weft-gpu/weft/gpu/tile"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/tensor"
)

type (
	brain = gpu.BFloat16
	e4m3  = gpu.Float8E4M3
	e5m2  = gpu.Float8E5M2
)

//weft:kernel block=256
func wide(t gpu.Thread, c, a, b gpu.Tensor3[brain]) {
	product(t, c, a, b, sizes{128, 256, 64, false, false}, tile.MultiplyAdd, gpu.ToBFloat16)
}

//weft:kernel block=256
func tall(t gpu.Thread, c gpu.Tensor3[float32], a, b gpu.Tensor3[brain]) {
	product(t, c, a, b, sizes{256, 96, 32, true, true}, tile.MultiplyAdd, same)
}

//weft:kernel block=128 resident=2
func narrowPanels(t gpu.Thread, c, a, b gpu.Tensor3[brain]) {
	product(t, c, a, b, sizes{128, 48, 48, false, false}, tile.MultiplyAdd, gpu.ToBFloat16)
}

//weft:kernel block=384
func threeGroups(t gpu.Thread, c, a, b gpu.Tensor3[brain]) {
	product(t, c, a, b, sizes{192, 96, 128, false, false}, tile.MultiplyAdd, gpu.ToBFloat16)
}

//weft:kernel block=32
func oneWarp(t gpu.Thread, c, a, b gpu.Tensor3[brain]) {
	product(t, c, a, b, sizes{16, 32, 64, false, true}, tile.MultiplyAdd, gpu.ToBFloat16)
}

//weft:kernel block=256
func float8(t gpu.Thread, c gpu.Tensor3[float32], a, b gpu.Tensor3[e4m3]) {
	product(t, c, a, b, sizes{128, 160, 128, false, true}, tile.MultiplyAdd, same)
}

//weft:kernel block=128 fastmath
func float8Fast(t gpu.Thread, c gpu.Tensor3[float32], a, b gpu.Tensor3[e5m2]) {
	product(t, c, a, b, sizes{128, 32, 64, false, true}, tile.MultiplyAdd, same)
}

//weft:kernel block=128
func float8ByRows(t gpu.Thread, c gpu.Tensor3[float32], a, b gpu.Tensor3[e5m2]) {
	product(t, c, a, b, sizes{64, 32, 32, true, false}, tile.MultiplyAdd, same)
}

//weft:kernel block=128
func unsigned(t gpu.Thread, c, a, b gpu.Tensor3[uint8]) {
	product(t, c, a, b, sizes{64, 64, 32, false, true}, tile.MultiplyAddInt, func(x int32) uint8 { return uint8(x) })
}

//weft:kernel block=128
func tf32(t gpu.Thread, c, a, b gpu.Tensor3[float32]) {
	product(t, c, a, b, sizes{64, 48, 32, false, true}, tile.MultiplyAddTF32, same)
}

//weft:kernel block=128
func tf32ByRows(t gpu.Thread, c, a, b gpu.Tensor3[float32]) {
	product(t, c, a, b, sizes{64, 32, 8, false, false}, tile.MultiplyAddTF32, same)
}

// shares has each block add every other step's terms to all of c.
//
//weft:kernel block=128
func shares(t gpu.Thread, cs gpu.Tensor3[float32], as, bs gpu.Tensor3[brain]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	steps := (a.Dim(1) + 32*t.GridSize().X - 1) / (32 * t.GridSize().X)
	from := t.Block().X * steps * 32
	for top := 0; top < c.Dim(0); top += 64 {
		for left := 0; left < c.Dim(1); left += 64 {
			xs, ys, sum := tile.At(t, a, top, from, 64, 32).Across(steps), tile.At(t, b, from, left, 32, 64).Down(steps), tile.Zeros[float32](t, 64, 64)
			for i := 0; i < steps; i++ {
				sum = tile.MultiplyAdd(xs.Next(), ys.Next(), sum)
			}
			tile.AtomicAdd(tile.At(t, c, top, left, 64, 64), sum)
		}
	}
}

// updates reads what it writes, keeps its sums in an array, has no stream, and starts outside its tensors.
//
//weft:kernel block=128
func updates(t gpu.Thread, cs gpu.Tensor3[float32], as, bs gpu.Tensor3[brain]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	for top, left := range tile.Cover(t, c.Dim(0)+3, c.Dim(1)+8, 64, 64) {
		top, left = top-3, left-8
		var sums [2]tile.Tile[float32]
		for i := range sums {
			sums[i] = tile.At(t, c, top, left+32*i, 64, 32).Load()
		}
		for k := -16; k < a.Dim(1); k += 64 {
			x := tile.At(t, a, top, k, 64, 64).Factor()
			for i := range sums {
				sums[i] = tile.MultiplyAdd(x, tile.At(t, b, k, left+32*i, 64, 32).Factor(), sums[i])
			}
		}
		for i, sum := range sums {
			tile.At(t, c, top, left+32*i, 64, 32).Store(sum)
		}
	}
}

// widens takes its factors through registers.
//
//weft:kernel block=128
func widens(t gpu.Thread, cs gpu.Tensor3[float32], as, bs gpu.Tensor3[int8]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	load := func(m gpu.Tensor2[int8], top, left int) tile.Factor[gpu.Float16] {
		return tile.Map(tile.At(t, m, top, left, 64, 32).Load(), func(x int8) gpu.Float16 { return gpu.ToFloat16(float32(x)) }).Factor()
	}
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), 64, 64) {
		sum := tile.Zeros[float32](t, 64, 64)
		for k := 0; k < a.Dim(1); k += 32 {
			sum = tile.MultiplyAdd(load(a, top, k), load(b, left, k).T(), sum)
		}
		tile.At(t, c, top, left, 64, 64).Store(sum)
	}
}

// ahead fetches a tile's factors before it stores the last one, sums in two parts, and makes a factor of bytes from a tile.
//
//weft:kernel block=128
func ahead(t gpu.Thread, cs gpu.Tensor3[int32], as, bs gpu.Tensor3[int8]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	steps := (a.Dim(1) + 31) / 32
	for top := 64 * t.Block().X; top < c.Dim(0); top += 64 * t.GridSize().X {
		ys := tile.At(t, b, 0, 0, 32, 32).Across(steps)
		for left := 0; left < c.Dim(1); left += 32 {
			even, odd := tile.Zeros[int32](t, 64, 32), tile.Zeros[int32](t, 64, 32)
			for k := range steps {
				x, y := tile.At(t, a, top, 32*k, 64, 32).Load().Factor(), ys.Next().T()
				if k%3 == 0 {
					even, odd = odd, even
				}
				even = tile.MultiplyAddInt(x, y, even)
			}
			ys.Restart(left+32, 0, steps)
			tile.At(t, c, top, left, 64, 32).Store(tile.Combine(even, odd, func(x, y int32) int32 { return x + y }))
		}
	}
}

// uneven reads one tile's factors in two parts, whose lengths depend on its row. Such blocks can't work in pairs.
// The first loop is left between its fetch and its product, and the second from the start.
//
//weft:kernel block=128
func uneven(t gpu.Thread, cs gpu.Tensor3[float32], as, bs gpu.Tensor3[brain]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	steps := (a.Dim(1) + 63) / 64
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), 64, 64) {
		early := min(top/64%3, steps)
		xs, ys := tile.At(t, a, top, 0, 64, 64).Across(early+1), tile.At(t, b, 0, left, 64, 64).Down(early+1)
		first, second := tile.Zeros[float32](t, 64, 64), tile.Zeros[float32](t, 64, 64)
		for k := 0; ; k++ {
			x, y := xs.Next(), ys.Next()
			if k == early {
				break
			}
			first = tile.MultiplyAdd(x, y, first)
		}
		xs.Restart(top, 64*early, steps-early)
		ys.Restart(64*early, left, steps-early)
		for k := early; k < steps; k++ {
			second = tile.MultiplyAdd(xs.Next(), ys.Next(), second)
		}
		tile.At(t, c, top, left, 64, 64).Store(tile.Combine(first, second, plus))
	}
}

// watched stores its sum after each step, and so no part of a product can be left for the next.
//
//weft:kernel block=128
func watched(t gpu.Thread, cs gpu.Tensor3[float32], as, bs gpu.Tensor3[brain]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	steps := max((a.Dim(1)+63)/64, 1)
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), 64, 32) {
		xs, ys, sum := tile.At(t, a, top, 0, 64, 64).Across(steps), tile.At(t, b, 0, left, 64, 32).Down(steps), tile.Zeros[float32](t, 64, 32)
		for range steps {
			sum = tile.MultiplyAdd(xs.Next(), ys.Next(), sum)
			tile.At(t, c, top, left, 64, 32).Store(sum)
		}
	}
}

func TestProducts(t *testing.T) {
	addsToOld := func(product, old float64) float64 { return product + old }
	for name, test := range map[string]func(*testing.T){
		"wide":           productTest[brain, brain]{launch: launchWide, block: 256, slack: sumSlack}.run,
		"tall":           productTest[brain, float32]{launch: launchTall, block: 256, turnsA: true, turnsB: true, slack: sumSlack}.run,
		"narrow panels":  productTest[brain, brain]{launch: launchNarrowPanels, block: 128, slack: sumSlack}.run,
		"three groups":   productTest[brain, brain]{launch: launchThreeGroups, block: 384, slack: sumSlack}.run,
		"one warp":       productTest[brain, brain]{launch: launchOneWarp, block: 32, turnsB: true, slack: sumSlack}.run,
		"float8":         productTest[e4m3, float32]{launch: launchFloat8, block: 256, turnsB: true, slack: float8Slack}.run,
		"float8, fast":   productTest[e5m2, float32]{launch: launchFloat8Fast, block: 128, turnsB: true, slack: 2 * float8Slack}.run,
		"float8 by rows": productTest[e5m2, float32]{launch: launchFloat8ByRows, block: 128, turnsA: true, slack: sumSlack}.run,
		"unsigned":       productTest[uint8, uint8]{launch: launchUnsigned, block: 128, turnsB: true, finish: func(x, _ float64) float64 { return math.Mod(x, 256) }}.run,
		"tf32":           productTest[float32, float32]{launch: launchTf32, block: 128, turnsB: true, slack: tf32Slack}.run,
		"tf32 by rows":   productTest[float32, float32]{launch: launchTf32ByRows, block: 128, slack: tf32Slack}.run,
		"shares":         productTest[brain, float32]{launch: launchShares, block: 128, slack: sumSlack, finish: addsToOld}.run,
		"updates":        productTest[brain, float32]{launch: launchUpdates, block: 128, slack: sumSlack, finish: addsToOld}.run,
		"uneven":         productTest[brain, float32]{launch: launchUneven, block: 128, slack: sumSlack}.run,
		"watched":        productTest[brain, float32]{launch: launchWatched, block: 128, slack: sumSlack}.run,
		"widens":         productTest[int8, float32]{launch: launchWidens, block: 128, turnsB: true}.run,
		"ahead":          productTest[int8, int32]{launch: launchAhead, block: 128, turnsB: true}.run,
	} {
		t.Run(name, test)
	}
}

//weft:kernel block=256 fastmath
func wideAttention(t gpu.Thread, out, q, k, v gpu.Tensor3[brain]) {
	attend(t, out, q, k, v, 128, 128, 128)
}

func TestWideAttention(t *testing.T) { testAttention(t, launchWideAttention, 256, 128, 128) }

// overlapped computes each step's product while it sums the one before, and keeps a sum from before a product.
//
//weft:kernel block=128
func overlapped(t gpu.Thread, cs gpu.Tensor3[float32], as, bs gpu.Tensor3[brain]) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	steps := (a.Dim(1) + 31) / 32
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), 64, 32) {
		xs, ys := tile.At(t, a, top, 0, 64, 32).Across(steps), tile.At(t, b, 0, left, 32, 32).Down(steps)
		zero := tile.Zeros[float32](t, 64, 32)
		sum, last, running, before := zero, zero, zero, zero
		for range steps {
			x, y := xs.Next(), ys.Next()
			next := tile.Multiply(x, y)
			before, running = running, tile.MultiplyAdd(x, y, running)
			sum, last = tile.Combine(sum, last, plus), next
		}
		// sum and before both lack the last step.
		sum = tile.Combine(tile.Combine(sum, before, plus), last, func(x, y float32) float32 { return x + 2*y })
		tile.At(t, c, top, left, 64, 32).Store(tile.Combine(sum, running, func(x, y float32) float32 { return x - y }))
	}
}

func TestProductsThatOverlap(t *testing.T) {
	productTest[brain, float32]{launch: launchOverlapped, block: 128, slack: 4 * sumSlack}.run(t)
}

// normalizes is a layer norm, which also gives each row's mean.
//
//weft:kernel block=64
func normalizes(t gpu.Thread, out gpu.Tensor2[brain], means gpu.Tensor1[float32], in gpu.Tensor2[brain], gains gpu.Tensor1[float32]) {
	top, n := t.Block().X*32, float32(in.Dim(1))
	load := func(left int) tile.Tile[float32] {
		return tile.Map(tile.At(t, in, top, left, 32, 40).Load(), brain.Float32)
	}
	sum, squares := tile.Zeros[float32](t, 32, 1), tile.Zeros[float32](t, 32, 1)
	for left := 0; left < in.Dim(1); left += 40 {
		x := load(left)
		sum, squares = tile.Combine(sum, x.ReduceRows(plus), plus), tile.Combine(squares, tile.Combine(x, x, times).ReduceRows(plus), plus)
	}
	mean := tile.Map(sum, func(x float32) float32 { return x / n })
	scale := tile.Combine(squares, mean, func(squares, mean float32) float32 { return math32.Rsqrt(squares/n - mean*mean) })
	tile.Column(t, means, top, 32).Store(mean)
	for left := 0; left < in.Dim(1); left += 40 {
		x := tile.Combine(load(left), mean, func(x, mean float32) float32 { return x - mean })
		x = tile.Combine(tile.Combine(x, scale, times), tile.Row(t, gains, left, 40).Load(), times)
		tile.At(t, out, top, left, 32, 40).Store(tile.Map(x, gpu.ToBFloat16))
	}
}

func TestLayerNorm(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		const rows, cols = 70, 132
		for _, l := range []layout{dense, unaligned, reversed} {
			out, in := newMatrix[brain](t, s, l, 1, rows, cols), newMatrix[brain](t, s, l, 1, rows, cols)
			means, gains := newMatrix[float32](t, s, l, 1, 1, rows), newMatrix[float32](t, s, l, 1, 1, cols)
			OK(t, launchNormalizes(s, cuda.Threads(3*64), out.first(), means.vector(), in.first(), gains.vector()))
			moment := func(row int, power float64) (sum float64) {
				for col := range cols {
					sum += math.Pow(in.at(0, row, col), power) / cols
				}
				return sum
			}
			means.check(1e-5, func(_, _, row int) float64 { return moment(row, 1) })
			out.check(1e-4, func(_, row, col int) float64 {
				mean := moment(row, 1)
				return (in.at(0, row, col) - mean) / math.Sqrt(moment(row, 2)-mean*mean) * gains.at(0, 0, col)
			})
		}
	})
}

var offset gpu.Constant[float32]

// counted takes its tiles from a counter, has a bias with checks and vectors whose warps share rows, and visits its elements itself.
//
//weft:kernel block=256
func counted(t gpu.Thread, c gpu.Tensor2[float32], a, b gpu.Tensor2[brain], bias []float32, scales gpu.Tensor1[float32], next []int32) {
	ticket, steps := gpu.Shared[int32](t), (a.Dim(1)+31)/32
	for {
		if t.Sync(); t.Local().X == 0 {
			*ticket = gpu.AtomicAdd(&next[0], 1)
		}
		t.Sync()
		top := int(*ticket) * 128
		if top >= c.Dim(0) {
			return
		}
		xs, ys, sum := tile.At(t, a, top, 0, 128, 32).Across(steps), tile.At(t, b, 0, 0, 32, 64).Down(steps), tile.Zeros[float32](t, 128, 64)
		for range steps {
			sum = tile.MultiplyAdd(xs.Next(), ys.Next(), sum)
		}
		tile.Combine(sum, tile.Column(t, scales, top, 128).Load(), times).Each(func(row, col int, x float32) {
			if top+row < c.Dim(0) && col < c.Dim(1) {
				gpu.AtomicAdd(c.Ptr(top+row, col), x+bias[col]+*offset.Get(t))
			}
		})
	}
}

func TestTilesFromACounter(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		const m, n, k = 400, 50, 70
		c, a, b := newMatrix[float32](t, s, padded, 1, m, n), newMatrix[brain](t, s, padded, 1, m, k), newMatrix[brain](t, s, padded, 1, k, n)
		bias, scales := newMatrix[float32](t, s, dense, 1, 1, n), newMatrix[float32](t, s, dense, 1, 1, m)
		launch := func(biases int) error {
			return launchCounted(s, cuda.Threads(512), c.first(), a.first(), b.first(), bias.data.Slice(0, biases), scales.vector(), Try(cuda.Alloc[int32](s, 1)).Must(t))
		}
		OK(t, launch(n))
		c.check(1e-3, func(_, row, col int) (sum float64) {
			for i := range k {
				sum += a.at(0, row, i) * b.at(0, i, col)
			}
			return c.at(0, row, col) + sum*scales.at(0, 0, row) + bias.at(0, 0, col)
		})
		OK(t, launch(n-1))
		Panics(t, s.Sync(), "more_test.go", "runtime error: index out of range [49] with length 49")
	})
}

func (m *matrix[T]) vector() tensor.Tensor[T] { return m.first().Index(0, 0) }
