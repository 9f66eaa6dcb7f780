package pitched

import (
	"errors"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/report"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Region is a box of elements: a [Slice], a [Host], or all or part of an array of
// package texture.
type Region[T any] interface {
	// Size returns the width, height and depth.
	Size() gpu.Dim
	region[T]
}

// region keeps the name of an internal package out of the documentation.
type region[T any] = memory.Region[T]

func sizeOf[T any](r memory.Region[T]) gpu.Dim {
	size := memory.BoxOf(r).Size
	return gpu.Dim{X: size[0], Y: size[1], Z: size[2]}
}

func regionOf[T any](r memory.Region[T], origin gpu.Dim, size []int) (memory.Box, error) {
	b, err := memory.BoxOf(r).Region([3]int{origin.X, origin.Y, origin.Z}, size)
	return b, report.Fail("region", err)
}

// Host is ordinary Go memory as a [Region]. The zero Host is empty.
type Host[T any] struct{ boxed[T] }

// OfHost is like [Of] for a Go slice, whose elements the result shares.
func OfHost[T any](elems []T, size ...int) (Host[T], error) {
	b, err := memory.InGo(elems, size)
	return Host[T]{memory.BoxedOf[T](b)}, report.Fail("shape a slice", err)
}

// Size returns the width, height and depth.
func (h Host[T]) Size() gpu.Dim { return sizeOf(h) }

// Region returns the part of the given size whose first element is the one at origin.
func (h Host[T]) Region(origin gpu.Dim, size ...int) (Host[T], error) {
	b, err := regionOf(h, origin, size)
	return Host[T]{memory.BoxedOf[T](b)}, err
}

var errNilRegion = errors.New("the region is nil")

// Copy queues a copy of src to dst, which has its size. They may overlap.
//
// It has finished with a [Host] when it returns. A copy to one from a device is a
// download: it counts as a wait on s, and fails if the source is spoilt.
func Copy[T any](s *cuda.Stream, dst, src Region[T]) error {
	return report.OnStream(s, "copy", func(s *order.Stream) error {
		if dst == nil || src == nil {
			return errNilRegion
		}
		return memory.CopyBox(s, memory.BoxOf(dst), memory.BoxOf(src))
	})
}

// Transfer is like Copy, for a src of another context or device. The copy is
// work of s, and is ordered against the source's uses through its stream from.
func Transfer[T any](s *cuda.Stream, dst, src Region[T], from *cuda.Stream) error {
	return report.OnStream(s, "transfer", func(s *order.Stream) error {
		switch {
		case from == nil:
			return report.ErrNilStream
		case dst == nil || src == nil:
			return errNilRegion
		}
		return memory.CopyBoxAcross(s, memory.BoxOf(dst), (*order.Stream)(from), memory.BoxOf(src))
	})
}

// Fill sets each element of dst to v, and leaves what lies between its rows.
func Fill[T any](s *cuda.Stream, dst Region[T], v T) error {
	return report.OnStream(s, "fill", func(s *order.Stream) error {
		if dst == nil {
			return errNilRegion
		}
		return memory.FillBox(s, memory.BoxOf(dst), memory.BytesOf([]T{v}))
	})
}
