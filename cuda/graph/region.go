package graph

import (
	"errors"
	"reflect"

	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

var errNilRegion = errors.New("the region is nil")

// region is a node's parameter as a pitched.Region.
type region[T any] struct{ memory.Boxed[T] }

func (r region[T]) Size() gpu.Dim {
	size := memory.BoxOf(r).Size
	return gpu.Dim{X: size[0], Y: size[1], Z: size[2]}
}

func regionOf[T any](b memory.Box) pitched.Region[T] { return region[T]{memory.BoxedOf[T](b)} }

// boxTransfer returns what a copy or a fill of a region does. It is empty for any other node.
func (n Node) boxTransfer() *memory.BoxTransfer {
	if t, ok := n.op().Work.(*memory.BoxTransfer); ok {
		return t
	}
	return new(memory.BoxTransfer)
}

// nodesWritingRegion returns the nodes of a kind whose destination lies within r.
func nodesWritingRegion[T any](g *Graph, kind Kind, r pitched.Region[T]) (found []Node) {
	if g == nil || r == nil {
		return nil
	}
	outer := memory.BoxOf(r)
	for _, n := range g.Nodes() {
		if n.Kind() == kind && outer.Contains(&n.boxTransfer().Dst) {
			found = append(found, n)
		}
	}
	return found
}

// RegionCopyNode copies in two or three dimensions.
type RegionCopyNode[T any] struct{ Node }

// AddRegionCopy adds what [pitched.Copy] does. Neither region may be a [pitched.Host]:
// for host memory, use [pitched.Of] on a slice from cuda.AllocHost.
func AddRegionCopy[T any](g *Graph, dst, src pitched.Region[T], after ...AnyNode) (RegionCopyNode[T], error) {
	n, err := g.add("copy", after, regionCopyOf(dst, src))
	return RegionCopyNode[T]{n}, err
}

// RegionCopies returns the nodes that copy a region to dst or to a part of it, in order,
// whether captured or added. It leaves out captured copies from a [pitched.Host].
func RegionCopies[T any](g *Graph, dst pitched.Region[T]) (found []RegionCopyNode[T]) {
	for _, n := range nodesWritingRegion(g, Copy, dst) {
		found = append(found, RegionCopyNode[T]{n})
	}
	return found
}

// Params returns the regions.
func (n RegionCopyNode[T]) Params() (dst, src pitched.Region[T]) {
	t := n.boxTransfer()
	return regionOf[T](t.Dst), regionOf[T](t.Src)
}

// Set changes the regions.
func (n RegionCopyNode[T]) Set(dst, src pitched.Region[T]) error {
	return n.set("copy", regionCopyOf(dst, src))
}

func regionCopyOf[T any](dst, src pitched.Region[T]) maker {
	return func(c *order.Context) (*order.Op, error) {
		if dst == nil || src == nil {
			return nil, errNilRegion
		}
		return memory.CopyBoxOp(c, memory.BoxOf(dst), memory.BoxOf(src))
	}
}

// RegionFillNode sets every element of a region.
type RegionFillNode[T any] struct{ Node }

// AddRegionFill adds what [pitched.Fill] does, for a region that is not a [pitched.Host].
func AddRegionFill[T any](g *Graph, dst pitched.Region[T], v T, after ...AnyNode) (RegionFillNode[T], error) {
	n, err := g.add("fill", after, regionFillOf(dst, v))
	return RegionFillNode[T]{n}, err
}

// RegionFills returns the nodes that fill dst or a part of it as a region, in order,
// whether captured or added.
func RegionFills[T any](g *Graph, dst pitched.Region[T]) (found []RegionFillNode[T]) {
	for _, n := range nodesWritingRegion(g, Fill, dst) {
		found = append(found, RegionFillNode[T]{n})
	}
	return found
}

// Params returns the region and the value.
func (n RegionFillNode[T]) Params() (dst pitched.Region[T], v T) {
	t := n.boxTransfer()
	copy(bytesOf(&v), t.Value)
	return regionOf[T](t.Dst), v
}

// Set changes the region and the value.
func (n RegionFillNode[T]) Set(dst pitched.Region[T], v T) error {
	return n.set("fill", regionFillOf(dst, v))
}

func regionFillOf[T any](dst pitched.Region[T], v T) maker {
	return func(c *order.Context) (*order.Op, error) {
		if dst == nil {
			return nil, errNilRegion
		}
		if err := memory.CheckPointerFree(reflect.TypeFor[T]()); err != nil {
			return nil, err
		}
		return memory.FillBoxOp(c, memory.BoxOf(dst), bytesOf(&v))
	}
}
