package timing_test

import (
	"fmt"
	"log"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/timing"
	"github.com/weft-gpu/weft/gpu"
)

//weft:kernel
func halve(t gpu.Thread, x []float32) {
	for i := range t.Each(len(x)) {
		x[i] /= 2
	}
}

func ExampleFastest() {
	ctx, err := cuda.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer ctx.Close()
	s := ctx.Stream()
	x, err := cuda.Alloc[float32](s, 1<<10)
	if err != nil {
		log.Print(err)
		return
	}
	best, trials, err := timing.Fastest(s, []int{128, 4096}, func(threads int) error {
		return launchHalve(s, cuda.Blocks(gpu.Dim{X: 4, Y: 1, Z: 1}, gpu.Dim{X: threads, Y: 1, Z: 1}), x)
	})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(best, "wins after", trials[0].Runs, "runs")
	fmt.Println("4096 was refused:", trials[1].Err != nil)
	// Output:
	// 128 wins after 21 runs
	// 4096 was refused: true
}
