package tile_test

import (
	"testing"

	"github.com/weft-gpu/weft/cuda"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

func TestOccupancyCountsTheMemoryOfTiles(t *testing.T) {
	onEachPath(t, func(t *testing.T, s *cuda.Stream) {
		if !isGPU(s) {
			t.Skip("only a GPU knows its occupancy")
		}
		f, block := Try(halvesKernel().Function(s.Context())).Must(t), cuda.Threads(128)
		active := Try(f.ActiveBlocks(block)).Must(t)
		// Each block has four stages of two factors, and no multiprocessor has more than 228 KiB.
		if most := 228 / (4 * 2 * 8); active < 1 || active > most {
			t.Errorf("%d blocks are active, want from 1 to %d", active, most)
		}
		threads, blocks, err := f.BestBlock(nil)
		if want := active * Try(s.Context().Device().Properties()).Must(t).Multiprocessors; err != nil || threads != 128 || blocks != want {
			t.Errorf("the best is %d blocks of %d, %v; want %d of 128", blocks, threads, err, want)
		}
		if left := Try(f.AvailableSharedMemory(block, active)).Must(t); left != 0 {
			t.Errorf("%d bytes are available, want none", left)
		}
		_, err = f.ActiveBlocks(block.SharedMemory(16))
		Says(t, err, "all of which is for the kernel's tiles")
	})
}
