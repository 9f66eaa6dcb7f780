package cuda_test

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestOccupancyTakesALimitAndFlags(t *testing.T) {
	onDrivers(t, func(t *testing.T, ctx *cuda.Context) {
		f, p := try(nothingKernel().Function(ctx)).must(t), try(ctx.Device().Properties()).must(t)
		const uncached, unknown = cu.CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, 1 << 20
		threads, blocks, err := f.BestBlockFor(cuda.BlockSearch{MaxThreads: 140, Flags: uncached})
		ok(t, err)
		equal(t, "best block", [2]int{threads, blocks}, [2]int{128, p.Multiprocessors * p.ThreadsPerMultiprocessor / 128})
		block := cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 128})
		equal(t, "active blocks", try(f.ActiveBlocksWithFlags(block, uncached)).must(t), p.ThreadsPerMultiprocessor/128)

		if strings.HasPrefix(ctx.Device().String(), "Stand-in") { // where this shows that the flags arrive
			wantIs(t, errorOf(f.ActiveBlocksWithFlags(block, unknown)), cu.CUDA_ERROR_INVALID_VALUE)
		}
		_, _, err = f.BestBlockFor(cuda.BlockSearch{MaxThreads: -1})
		wantText(t, err, "negative")
		_, _, err = try(tiledKernel().Function(ctx)).must(t).BestBlockFor(cuda.BlockSearch{MaxThreads: 32})
		wantText(t, err, "fixed block of 64 threads")
	})
}
