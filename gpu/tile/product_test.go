package tile_test

import (
	"testing"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/tile"
)

// sizes are those of a kernel's tiles, and say which factors it transposes.
type sizes struct {
	height, width, depth int
	turnsA, turnsB       bool
}

// product multiplies the planes that the block's Y selects.
func product[In, Sum, Out tile.Element](t gpu.Thread, cs gpu.Tensor3[Out], as, bs gpu.Tensor3[In], z sizes,
	multiply func(a, b tile.Factor[In], sum tile.Tile[Sum]) tile.Tile[Sum], finish func(Sum) Out) {
	c, a, b := cs.Index(t.Block().Y), as.Index(t.Block().Y), bs.Index(t.Block().Y)
	terms := a.Dim(1)
	if z.turnsA {
		terms = a.Dim(0)
	}
	steps := (terms + z.depth - 1) / z.depth
	for top, left := range tile.Cover(t, c.Dim(0), c.Dim(1), z.height, z.width) {
		var lefts, rights *tile.Stream[In]
		if z.turnsA {
			lefts = tile.At(t, a, 0, top, z.depth, z.height).Down(steps)
		} else {
			lefts = tile.At(t, a, top, 0, z.height, z.depth).Across(steps)
		}
		if z.turnsB {
			rights = tile.At(t, b, left, 0, z.width, z.depth).Across(steps)
		} else {
			rights = tile.At(t, b, 0, left, z.depth, z.width).Down(steps)
		}
		sum := tile.Zeros[Sum](t, z.height, z.width)
		for rest := steps; rest > 0; rest-- {
			x, y := lefts.Next(), rights.Next()
			if z.turnsA {
				x = x.T()
			}
			if z.turnsB {
				y = y.T()
			}
			sum = multiply(x, y, sum)
		}
		tile.At(t, c, top, left, z.height, z.width).Store(tile.Map(sum, finish))
	}
}

func same[T any](x T) T { return x }

// The errors for each term. Hopper keeps fewer bits of a sum of 8-bit floats.
const sumSlack, float8Slack, tf32Slack = 2e-6, 2e-4, 1e-2

//weft:kernel block=128
func halves(t gpu.Thread, c, a, b gpu.Tensor3[gpu.Float16]) {
	product(t, c, a, b, sizes{64, 64, 64, true, false}, tile.MultiplyAdd, gpu.ToFloat16)
}

func TestFloat16WithTheLeftFactorTransposed(t *testing.T) {
	productTest[gpu.Float16, gpu.Float16]{launch: launchHalves, block: 128, turnsA: true, slack: sumSlack}.run(t)
}

//weft:kernel block=128
func bytes(t gpu.Thread, c gpu.Tensor3[int32], a, b gpu.Tensor3[int8]) {
	product(t, c, a, b, sizes{64, 32, 64, false, true}, tile.MultiplyAddInt, same)
}

func TestInt8IsExact(t *testing.T) {
	productTest[int8, int32]{launch: launchBytes, block: 128, turnsB: true}.run(t)
}
