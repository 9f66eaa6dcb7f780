package gpu_test

import (
	"fmt"

	"github.com/weft-gpu/weft/gpu"
)

func rounded[T gpu.ShortFloat](x float32) float32 { return gpu.Widen(gpu.Narrow[T](x)) }

func ExampleNarrow() {
	const x = 300.3
	fmt.Println(rounded[float32](x), rounded[gpu.Float16](x), rounded[gpu.BFloat16](x), rounded[gpu.Float8E4M3](x), rounded[gpu.Float8E5M2](x))
	// Output: 300.3 300.25 300 288 320
}
