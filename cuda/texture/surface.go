package texture

import (
	"errors"

	"github.com/weft-gpu/weft/cuda/internal/report"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/sys/cu"
)

// Surface is the argument for a kernel's [gpu.Surface]. It is a small value, and
// its copies are the same surface. A kernel that uses the zero Surface panics.
type Surface[T gpu.Texel] memory.Sampled[T]

func (s Surface[T]) shaped() memory.Shaped { return memory.Sampled[T](s).Shaped() }

// NewSurface returns a surface over an array whose layout allows one. For a
// mipmapped array, that is over its first level.
func NewSurface[T gpu.Texel](a Array[T]) (Surface[T], error) {
	const op = "new surface"
	switch {
	case a.a == nil:
		return Surface[T]{}, report.Fail(op, errNoArray)
	case !a.a.Surface:
		return Surface[T]{}, report.Fail(op, errors.New("the array was made without Layout.Surface"))
	}
	first, _ := a.Level(0) // every array has it
	src := arraySource(first.a)
	if src.isCube() {
		src.geometry = cpu.Layered2D
	}
	shaped, err := src.own("surface", true, func() (uint64, func() error, error) {
		if d := src.device(); d.gpu != nil {
			return d.createSurface(src)
		}
		return cpuHandle(src.forCPU())
	})
	return Surface[T](memory.SampledOf[T](shaped)), report.Fail(op, err)
}

func (d device) createSurface(src *source) (handle uint64, free func() error, err error) {
	var raw cu.CUsurfObject
	err = memory.Of(d.Context).WithRoom(func() error {
		return d.gpu.Call("cuSurfObjectCreate", func() error { return cu.SurfObjectCreate(&raw, &src.resource) })
	})
	return uint64(raw), func() error {
		return d.gpu.Destroy("cuSurfObjectDestroy", func() error { return cu.SurfObjectDestroy(raw) })
	}, err
}

// Close destroys the surface, once the work that uses it has finished.
func (s Surface[T]) Close() error { return report.Fail("close surface", s.shaped().View.Close()) }

// Size returns what [gpu.Surface.Size] does in a kernel.
func (s Surface[T]) Size() gpu.Dim { return dimOf(s.shaped().Size) }
