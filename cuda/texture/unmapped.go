package texture

import (
	"errors"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/report"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/sys/cu"
)

// unmapped asks about an array that has no memory, and that lives for the call.
func unmapped(c *cuda.Context, l Layout, f cpu.Format, flags uint32, query func(device, handles) error) error {
	return withGPU(c, func(d device) error {
		if err := d.allows(l); err != nil {
			return err
		}
		raw, err := d.create(l, f, flags)
		if err != nil {
			return err
		}
		return errors.Join(query(d, raw), d.destroy(raw))
	})
}

// MemoryRequirements returns the bytes that a GPU needs behind an array with
// deferred mapping, and their alignment. It allocates none.
func MemoryRequirements[T gpu.Texel](c *cuda.Context, l Layout) (size, alignment int, err error) {
	var needs cu.CUDA_ARRAY_MEMORY_REQUIREMENTS
	err = unmapped(c, l, formatOf[T](), cu.CUDA_ARRAY3D_DEFERRED_MAPPING, func(d device, raw handles) error {
		if raw.mipmap != 0 {
			return d.gpu.Call("cuMipmappedArrayGetMemoryRequirements", func() error {
				return cu.MipmappedArrayGetMemoryRequirements(&needs, raw.mipmap, d.gpu.Device.Raw)
			})
		}
		return d.gpu.Call("cuArrayGetMemoryRequirements", func() error {
			return cu.ArrayGetMemoryRequirements(&needs, raw.levels[0], d.gpu.Device.Raw)
		})
	})
	return int(needs.Size), int(needs.Alignment), report.Fail("memory requirements", err)
}

// Sparse is how a GPU divides a sparse array for mapping.
type Sparse struct {
	// Tile is the size, in elements, of what is mapped at once.
	Tile gpu.Dim
	// The levels from TailLevel on are mapped together, in TailBytes. There is
	// one such tail for each layer, unless SingleTail is set.
	TailLevel, TailBytes int
	SingleTail           bool
}

// SparseProperties describes a sparse array of the layout. It allocates no memory.
func SparseProperties[T gpu.Texel](c *cuda.Context, l Layout) (tiling Sparse, err error) {
	err = unmapped(c, l, formatOf[T](), cu.CUDA_ARRAY3D_SPARSE, func(d device, raw handles) (err error) {
		tiling, err = d.tiling(raw)
		return err
	})
	return tiling, report.Fail("sparse properties", err)
}

func (d device) tiling(raw handles) (_ Sparse, err error) {
	var p cu.CUDA_ARRAY_SPARSE_PROPERTIES
	if raw.mipmap != 0 {
		err = d.gpu.Call("cuMipmappedArrayGetSparseProperties", func() error { return cu.MipmappedArrayGetSparseProperties(&p, raw.mipmap) })
	} else {
		err = d.gpu.Call("cuArrayGetSparseProperties", func() error { return cu.ArrayGetSparseProperties(&p, raw.levels[0]) })
	}
	return Sparse{
		Tile:      gpu.Dim{X: int(p.TileExtent.Width), Y: int(p.TileExtent.Height), Z: int(p.TileExtent.Depth)},
		TailLevel: int(p.MiptailFirstLevel), TailBytes: int(p.MiptailSize),
		SingleTail: p.Flags&cu.CU_ARRAY_SPARSE_PROPERTIES_SINGLE_MIPTAIL != 0,
	}, err
}
