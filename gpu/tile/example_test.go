package tile_test

import (
	"fmt"
	"log"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/gpu/tile"
	"github.com/weft-gpu/weft/tensor"
)

// shareOfRow divides each element by the sum of its row, which has at most 8.
//
//weft:kernel block=32
func shareOfRow(t gpu.Thread, m gpu.Tensor2[float32]) {
	region := tile.At(t, m, 16*t.Block().X, 0, 16, 8)
	x := region.Load()
	sums := x.ReduceRows(func(a, b float32) float32 { return a + b })
	region.Store(tile.Combine(x, sums, func(x, sum float32) float32 { return x / sum }))
}

func Example() {
	ctx, err := cuda.Open(cuda.WithDevice(cuda.CPU()))
	if err != nil {
		log.Fatal(err)
	}
	defer ctx.Close()
	s, host := ctx.Stream(), []float32{1, 3, 4, 2, 2, 6}
	m, err := tensor.Upload(s, host, 2, 3)
	fmt.Println(err, launchShareOfRow(s, cuda.Threads(32), m), m.Download(s, host))
	fmt.Println(host)
	// Output:
	// <nil> <nil> <nil>
	// [0.125 0.375 0.5 0.2 0.2 0.6]
}
