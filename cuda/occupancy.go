package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/sys/cu"
)

func (f *Function) askAbout(op string, shape Shape, job func(*driver.Function, *backend.Grid) (int, error)) (int, error) {
	return f.ask(op, func(dev *driver.Function) (int, error) {
		grid, err := f.core().Grid(*shape.core())
		if err != nil {
			return 0, err
		}
		return job(dev, &grid)
	})
}

// ActiveBlocks returns how many of the shape's blocks, with their dynamic shared
// memory, one multiprocessor runs at once.
func (f *Function) ActiveBlocks(shape Shape) (int, error) {
	return f.ActiveBlocksWithFlags(shape, cu.CU_OCCUPANCY_DEFAULT)
}

// ActiveBlocksWithFlags is like ActiveBlocks, with flags for the driver's calculation.
func (f *Function) ActiveBlocksWithFlags(shape Shape, flags cu.CUoccupancy_flags) (int, error) {
	return f.askAbout("active blocks", shape, func(dev *driver.Function, g *backend.Grid) (int, error) {
		return dev.ActiveBlocksWithFlags(g, flags)
	})
}

// ActiveClusters returns how many of the shape's clusters the device runs at once.
func (f *Function) ActiveClusters(shape Shape) (int, error) {
	return f.askAbout("active clusters", shape, func(dev *driver.Function, g *backend.Grid) (int, error) {
		if g.Cluster == [3]int{} {
			return 0, errors.New("the shape has no clusters")
		}
		return dev.ActiveClusters(backend.AnyPlain, g)
	})
}

// MaxClusterSize returns the most of the shape's blocks that can be one cluster.
func (f *Function) MaxClusterSize(shape Shape) (int, error) {
	return f.askAbout("cluster size", shape, (*driver.Function).MaxClusterSize)
}

// AvailableSharedMemory returns the bytes of dynamic shared memory that each of
// the shape's blocks can have, with this many on a multiprocessor. Tiles leave none.
func (f *Function) AvailableSharedMemory(shape Shape, blocks int) (int, error) {
	return f.askAbout("available shared memory", shape, func(dev *driver.Function, g *backend.Grid) (int, error) {
		// The driver's own answer leaves out what it reserves for each block.
		var err error
		room, tiles := dev.Context().Limits().SharedBytes-dev.SharedBytes(), f.core().TileBytes()
		if tiles > 0 {
			room = 0
		}
		tooMuch := sort.Search(room+1, func(bytes int) bool {
			var active int
			if g.SharedBytes = tiles + bytes; err == nil {
				active, err = dev.ActiveBlocks(backend.AnyPlain, g)
			}
			return active < blocks
		})
		if err == nil && (tooMuch == 0 || blocks < 1) {
			err = fmt.Errorf("a multiprocessor can't run %d such blocks", blocks)
		}
		return max(tooMuch-1, 0), err
	})
}

// BestBlock returns the largest block that keeps the most threads running, and
// how many such blocks fill the device. If shared is not nil, it gives the bytes
// of dynamic shared memory that a block of so many threads needs.
func (f *Function) BestBlock(shared func(threads int) int) (threads, blocks int, err error) {
	return f.BestBlockFor(BlockSearch{SharedMemory: shared})
}

// BlockSearch says which blocks [Function.BestBlockFor] may choose from.
type BlockSearch struct {
	// MaxThreads, if not zero, is the largest.
	MaxThreads int
	// SharedMemory, if set, gives the bytes of dynamic shared memory that one needs.
	SharedMemory func(threads int) int
	// Flags are for the driver's calculation.
	Flags cu.CUoccupancy_flags
}

// BestBlockFor is like BestBlock, with a limit on the block's size and with flags.
func (f *Function) BestBlockFor(search BlockSearch) (threads, blocks int, err error) {
	err = f.do("best block", func(dev *driver.Function) error {
		if err := notNegative("limit", search.MaxThreads); err != nil {
			return err
		}
		room := dev.Context().Limits().SharedBytes - dev.SharedBytes()
		limit := cmp.Or(search.MaxThreads, math.MaxInt)
		largest, smallest := min(dev.MaxThreads(), limit), 1
		if fixed := f.core().FixedBlock(); fixed > limit {
			return fmt.Errorf("the kernel's fixed block of %d threads exceeds the limit of %d", fixed, limit)
		} else if fixed != 0 {
			largest, smallest = fixed, fixed
		}
		for n := largest; n >= smallest; n = (n - 1) / cpu.WarpSize * cpu.WarpSize {
			g := backend.Grid{Block: [3]int{n, 1, 1}, SharedBytes: f.core().TileBytes()}
			if search.SharedMemory != nil {
				g.SharedBytes += search.SharedMemory(n)
			}
			if g.SharedBytes < 0 || g.SharedBytes > room {
				continue
			}
			active, err := dev.ActiveBlocksWithFlags(&g, search.Flags)
			if err != nil {
				return err
			}
			if resident := active * dev.Context().Multiprocessors(); resident*n > blocks*threads {
				threads, blocks = n, resident
			}
		}
		if threads == 0 {
			return fmt.Errorf("no block fits the limit of %d bytes of dynamic shared memory", room)
		}
		return nil
	})
	return threads, blocks, err
}
