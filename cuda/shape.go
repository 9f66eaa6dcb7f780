package cuda

import (
	"cmp"

	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/launch"
)

// Shape is the threads of a launch. What is wrong with one is reported by the
// launch, and one with no threads makes the launch do nothing.
type Shape launch.OpaqueShape

func (s *Shape) core() *launch.Shape { return (*launch.OpaqueShape)(s).Shape() }

// Threads asks for at least this many threads, in 1 to 3 dimensions. Blocks are
// whole, so the kernel must expect a few more.
func Threads(n ...int) Shape {
	s := launch.Shape{Kind: launch.ByThreads, Dims: len(n), Size: [3]int{1, 1, 1}}
	copy(s.Size[:], n)
	return Shape(launch.Opaque(s))
}

// Blocks asks for exactly this grid, in blocks of this many threads. An omitted
// Y or Z is 1.
func Blocks(grid, block gpu.Dim) Shape {
	return Shape(launch.Opaque(launch.Shape{Kind: launch.ByBlocks, Size: extent(grid), Block: extent(block)}))
}

// Fill asks for as many threads as keep the device busy, for a kernel that deals
// out its work with [gpu.Thread.Each].
func Fill() Shape { return Shape(launch.Opaque(launch.Shape{Kind: launch.ByFill})) }

func extent(d gpu.Dim) [3]int { return [3]int{d.X, cmp.Or(d.Y, 1), cmp.Or(d.Z, 1)} }

// SharedMemory gives each block this many bytes of dynamic shared memory, up to
// all that the device has.
func (s Shape) SharedMemory(bytes int) Shape {
	s.core().SharedBytes = bytes
	return s
}

// Cluster groups blocks into clusters of this size, which need compute
// capability 9.0. [Threads] and [Fill] round their grids to whole clusters.
func (s Shape) Cluster(blocks gpu.Dim) Shape {
	s.core().Cluster = extent(blocks)
	return s
}

// Cooperative makes all blocks run at once, so that they can wait for each
// other. A Go kernel with a grid barrier is always launched so.
func (s Shape) Cooperative() Shape {
	s.core().Cooperative = true
	return s
}

// Priority runs the launch at a priority of its own, as [WithPriority] gives one to a stream.
// Zero leaves it the stream's. If any of a graph's kernels has one, the rest have the lowest.
func (s Shape) Priority(priority int) Shape {
	s.core().Priority = launch.Priority(priority)
	return s
}
