package launch

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
)

// ShapeKind says how a Shape's grid is given.
type ShapeKind uint8

// The kinds of Shape. The zero Shape is refused.
const (
	_         ShapeKind = iota
	ByThreads           // Size is in threads
	ByBlocks            // Size is in blocks of Block
	ByFill
)

// Shape is the threads that a user asks for.
type Shape struct {
	Kind        ShapeKind
	Cooperative bool
	Priority    int16
	Dims        int // how many sizes Threads was given
	Size, Block [3]int
	Cluster     [3]int // zero for none
	SharedBytes int
	Persistence *memory.Persistence // nil for none
}

// OpaqueShape has the fields of cuda.Shape, which must show none.
type OpaqueShape struct{ s Shape }

// Opaque hides the fields of s.
func Opaque(s Shape) OpaqueShape { return OpaqueShape{s} }

// Shape shows them.
func (o *OpaqueShape) Shape() *Shape { return &o.s }

const (
	usualBlock = 256
	warp       = 32
)

const axes = "XYZ"

func count(d [3]int) int { return d[0] * d[1] * d[2] }

// resolve turns a shape into a grid for f, or says which limit it breaks. It
// reports false for a grid of no threads.
func (f *Function) resolve(g *backend.Grid, shape *Shape, variant int) (bool, error) {
	if f.resolveLine(g, shape) {
		return true, nil
	}
	return f.resolveAny(g, shape, variant)
}

// resolveLine resolves the commonest shapes: valid ones, of one dimension, with
// nothing added. Go keeps no array in registers, which makes resolveAny slow.
func (f *Function) resolveLine(g *backend.Grid, shape *Shape) bool {
	if shape.Cooperative || f.uses&abi.GridSync != 0 || shape.SharedBytes|shape.Cluster[0]|shape.Cluster[1]|shape.Cluster[2] != 0 ||
		shape.Size[0] < 1 || shape.Size[1] != 1 || shape.Size[2] != 1 || f.block[1] > 1 || f.block[2] > 1 {
		return false
	}
	blocks, block := shape.Size[0], f.block[0]
	switch {
	case shape.Kind == ByBlocks && shape.Block[1] == 1 && shape.Block[2] == 1 && (block == 0 || block == shape.Block[0]):
		block = shape.Block[0]
	case shape.Kind == ByThreads && shape.Dims == 1:
		if block == 0 {
			block = min(usualBlock/warp, blocksFor(blocks, warp)) * warp
		}
		blocks = blocksFor(blocks, block)
	default:
		return false
	}
	if block < 1 || block > f.maxLine || blocks > f.maxBlocks {
		return false
	}
	*g = backend.Grid{}
	g.Priority = shape.Priority
	g.Blocks[0], g.Blocks[1], g.Blocks[2] = blocks, 1, 1
	g.Block[0], g.Block[1], g.Block[2] = block, 1, 1
	return true
}

func (f *Function) resolveAny(g *backend.Grid, shape *Shape, variant int) (bool, error) {
	*g = backend.Grid{Cluster: shape.Cluster, SharedBytes: shape.SharedBytes, Cooperative: shape.Cooperative || f.uses&abi.GridSync != 0}
	g.Priority = shape.Priority
	switch {
	case shape.Kind == 0:
		return false, errors.New("the shape is empty: make one with Threads, Blocks or Fill")
	case shape.Kind == ByThreads && (shape.Dims < 1 || shape.Dims > 3):
		return false, fmt.Errorf("a shape has 1 to 3 dimensions, not %d", shape.Dims)
	case min(shape.Size[0], shape.Size[1], shape.Size[2]) < 0:
		return false, fmt.Errorf("the shape %v has a negative size", shape.Size)
	}
	if err := f.chooseBlock(g, shape); err != nil {
		return false, err
	}
	if g.SharedBytes != 0 || g.Cooperative || g.Cluster != [3]int{} {
		if err := f.checkExtras(g); err != nil {
			return false, err
		}
	}
	some, err := f.layOut(g, shape, variant)
	refusal, tooLarge := errors.AsType[largeGridError](err)
	if !tooLarge || shape.Kind != ByThreads || f.block != [3]int{} {
		return some, err
	}
	block, err := f.fittingBlock(*g, shape, variant)
	if err != nil {
		return false, err
	}
	if size := shape.Size; block == [3]int{} {
		return false, fmt.Errorf("no block fits %v threads: with %v, the %w", size[:shape.Dims], g.Block, refusal)
	}
	g.Block = block
	return f.layOut(g, shape, variant)
}

// largeGridError is a limit that fewer blocks might keep.
type largeGridError struct{ error }

func clusterOf(g *backend.Grid) [3]int {
	return [3]int{max(g.Cluster[0], 1), max(g.Cluster[1], 1), max(g.Cluster[2], 1)}
}

// layOut completes a grid that has its block.
func (f *Function) layOut(g *backend.Grid, shape *Shape, variant int) (bool, error) {
	limits, cluster := f.limits, clusterOf(g)
	switch shape.Kind {
	case ByFill:
		if limits.ChoosesFill {
			g.Fill, g.Block = true, f.block
			return true, nil
		}
		resident, err := f.resident(variant, g)
		if err != nil {
			return false, err
		}
		if g.Blocks = cluster; count(cluster) > 1 {
			resident /= count(cluster)
		}
		g.Blocks[0] *= max(resident, 1)
	case ByThreads:
		for i, n := range shape.Size {
			g.Blocks[i] = blocksFor(n, g.Block[i])
			if cluster[i] > 1 && g.Blocks[i] <= limits.Grid[i] {
				g.Blocks[i] = (g.Blocks[i] + cluster[i] - 1) / cluster[i] * cluster[i]
			}
		}
	case ByBlocks:
		g.Blocks = shape.Size
	}
	for i, n := range g.Blocks {
		if n > limits.Grid[i] {
			return false, largeGridError{fmt.Errorf("grid of %d blocks in %c exceeds the device's limit of %d", n, axes[i], limits.Grid[i])}
		}
		if cluster[i] > 1 && n%cluster[i] != 0 {
			return false, fmt.Errorf("grid of %d blocks in %c is not a multiple of the cluster's %d", n, axes[i], cluster[i])
		}
	}
	blocks := count(g.Blocks) // the limits keep this within an int
	if hi, lo := bits.Mul64(uint64(blocks), uint64(count(g.Block))); hi != 0 || lo > math.MaxInt {
		return false, fmt.Errorf("grid of %v blocks of %v exceeds the limit of %d threads", g.Blocks, g.Block, math.MaxInt)
	}
	if g.Cooperative && blocks > 0 {
		resident, err := f.resident(variant, g)
		if err != nil {
			return false, err
		}
		if blocks > resident {
			return false, largeGridError{fmt.Errorf("cooperative grid of %d blocks exceeds the device's limit of %d at once", blocks, resident)}
		}
	}
	return blocks > 0, nil
}

// blocksFor divides, rounding up. It seldom needs a division, which would be a
// good part of a launch's own cost.
func blocksFor(threads, block int) int {
	switch {
	case threads == 0:
		return 0
	case block&(block-1) == 0:
		return (threads-1)>>bits.TrailingZeros(uint(block)) + 1
	}
	return (threads-1)/block + 1
}

func (f *Function) chooseBlock(g *backend.Grid, shape *Shape) error {
	fixed := f.block != [3]int{}
	switch {
	case shape.Kind == ByBlocks:
		if g.Block = shape.Block; fixed && g.Block != f.block {
			return fmt.Errorf("block of %v differs from the kernel's block=%dx%dx%d", g.Block, f.block[0], f.block[1], f.block[2])
		}
	case fixed:
		g.Block = f.block
	default:
		g.Block = usualBlockFor(shape, min(usualBlock, f.maxThreads))
	}
	limits := f.limits
	for i, n := range g.Block {
		if n < 1 {
			return fmt.Errorf("block of %d threads in %c is below the limit of 1", n, axes[i])
		}
		if n > limits.Block[i] {
			return fmt.Errorf("block of %d threads in %c exceeds the device's limit of %d", n, axes[i], limits.Block[i])
		}
	}
	if n := count(g.Block); n > limits.BlockThreads {
		return fmt.Errorf("block of %d threads exceeds the device's limit of %d", n, limits.BlockThreads)
	} else if n > f.maxThreads {
		return fmt.Errorf("block of %d threads exceeds the kernel's limit of %d", n, f.maxThreads)
	}
	return nil
}

// usualBlockFor picks a block of whole warps, no larger than the work needs. Rows
// are a warp wide, so that neighbouring threads touch neighbouring memory.
func usualBlockFor(shape *Shape, threads int) [3]int {
	if shape.Kind == ByFill || threads < warp {
		return [3]int{threads, 1, 1}
	}
	warps, y, z := threads/warp, 1, 1
	if shape.Dims > 1 {
		y = max(min(warps, shape.Size[1]), 1)
		z = max(min(warps/y, shape.Size[2]), 1)
		warps /= y * z
	}
	return [3]int{min(warps, max(blocksFor(shape.Size[0], warp), 1)) * warp, y, z}
}

// maxClusterBlocks is the largest cluster that any device runs.
const maxClusterBlocks = 16

func (f *Function) checkExtras(g *backend.Grid) error {
	limits := f.limits
	if room := limits.SharedBytes - f.dev.SharedBytes(); g.SharedBytes < 0 || g.SharedBytes > room {
		return fmt.Errorf("dynamic shared memory of %d bytes is outside the device's limit of 0 to %d for this kernel", g.SharedBytes, room)
	}
	if g.Cooperative && !limits.Cooperative {
		return fmt.Errorf("the device has no cooperative launches: %w", errors.ErrUnsupported)
	}
	if g.Cluster == [3]int{} {
		return nil
	}
	if !limits.Clusters {
		return fmt.Errorf("clusters need compute capability 9.0: %w", errors.ErrUnsupported)
	}
	c := g.Cluster
	if min(c[0], c[1], c[2]) < 1 || max(c[0], c[1], c[2]) > maxClusterBlocks || count(c) > maxClusterBlocks {
		return fmt.Errorf("cluster of %v blocks is outside the limit of 1 to %d in all", c, maxClusterBlocks)
	}
	return nil
}

// occupancy is the last answer of Function.resident.
type occupancy struct {
	variant, threads, shared int
	cluster                  [3]int
	blocks                   int
}

func (f *Function) resident(variant int, g *backend.Grid) (int, error) {
	last := &f.occupancy[(variant-backend.AnyPlain)%len(f.occupancy)]
	threads := count(g.Block)
	if o := last.Load(); o != nil && o.variant == variant && o.threads == threads && o.shared == g.SharedBytes && o.cluster == g.Cluster {
		return o.blocks, nil
	}
	var blocks int
	grid := *g
	err := f.Do(func(dev backend.Function) (err error) {
		blocks, err = dev.Resident(variant, &grid)
		blocks = f.limits.Card.Resident(blocks, threads, dev.SharedBytes()+grid.SharedBytes)
		return err
	})
	if err == nil {
		last.Store(&occupancy{variant, threads, g.SharedBytes, g.Cluster, blocks})
	}
	return blocks, err
}

// Grid resolves a shape so that it suits any plain launch.
func (f *Function) Grid(shape Shape) (backend.Grid, error) {
	var g backend.Grid
	if f.tiles != nil {
		if shape.SharedBytes != 0 {
			return g, errSharedBesideTiles(shape.SharedBytes)
		}
		shape.SharedBytes = f.TileBytes()
	}
	_, err := f.resolve(&g, &shape, backend.AnyPlain)
	return g, err
}

// FixedBlock returns the threads that block= gives, or zero.
func (f *Function) FixedBlock() int { return count(f.block) }

// Priority returns a user's priority as a Shape has it. No GPU has one below that of zero.
func Priority(p int) int16 { return int16(max(min(p, 0), math.MinInt16)) }
