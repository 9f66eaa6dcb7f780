package texture

import (
	"fmt"
	"runtime"
	"unsafe" // the CPU device's kernels find an object by its address

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/sys/cu"
)

// source is the memory under a texture or surface, as that shows it.
type source struct {
	memory    memory.View
	geometry  cpu.Geometry
	format    cpu.Format
	mipmapped bool
	// size is what kernels are told, and check indices against.
	size [3]int
	// levels serve the CPU device, and resource and view a GPU.
	levels   []memory.Box
	resource cu.CUDA_RESOURCE_DESC
	view     cu.CUDA_RESOURCE_VIEW_DESC
}

func (src *source) isCube() bool { return src.geometry == cpu.Cube || src.geometry == cpu.LayeredCube }

func (src *source) device() device { return deviceOf(src.memory.Handle().Context()) }

func linearSource(v memory.View, f cpu.Format) *source {
	b := memory.Dense([3]int{v.Len(), 1, 1}, f.Size()).In(v)
	src := &source{memory: v, geometry: cpu.Linear, format: f, size: b.Size, levels: []memory.Box{b}}
	src.resource.ResType = cu.CU_RESOURCE_TYPE_LINEAR
	*src.resource.Res.Linear() = cu.CUDA_RESOURCE_DESC_Res_Linear{
		DevPtr: cu.CUdeviceptr(v.Addr()), Format: channelOf(f).array, NumChannels: uint32(f.Channels), SizeInBytes: uint64(v.Bytes()),
	}
	return src
}

func pitchedSource(b memory.Box, f cpu.Format) *source {
	src := &source{memory: b.Spanned(), geometry: cpu.Plain2D, format: f, size: b.Size, levels: []memory.Box{b}}
	src.resource.ResType = cu.CU_RESOURCE_TYPE_PITCH2D
	*src.resource.Res.Pitch2D() = cu.CUDA_RESOURCE_DESC_Res_Pitch2D{
		DevPtr: cu.CUdeviceptr(b.View.Addr()), Format: channelOf(f).array, NumChannels: uint32(f.Channels),
		Width: uint64(b.Size[0]), Height: uint64(b.Size[1]), PitchInBytes: uint64(b.Steps[0] * b.Elem),
	}
	return src
}

func arraySource(a *array) *source {
	src := &source{memory: a.view, geometry: a.geometry(), format: a.format, mipmapped: a.Levels > 0, size: a.size(), levels: a.boxes}
	if a.mipmap != 0 {
		src.resource.ResType, src.resource.Res.Mipmap().HMipmappedArray = cu.CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, a.mipmap
	} else if a.levels != nil {
		src.resource.ResType, src.resource.Res.Array().HArray = cu.CU_RESOURCE_TYPE_ARRAY, a.levels[0]
	}
	return src
}

// span resolves the part of a View that is about levels or layers.
func span(what string, first, count, have int) (int, error) {
	if first < 0 || first >= have || count < 0 || count > have-first {
		return 0, fmt.Errorf("a view of %d %s from %d does not fit the array's %d", count, what, first, have)
	}
	if count == 0 {
		return have - first, nil
	}
	return count, nil
}

// textureSource returns an array as a view shows it.
func textureSource(a *array, v View) (*source, error) {
	src := arraySource(a)
	levels, err := span("levels", v.FirstLevel, v.Levels, len(a.boxes))
	if err != nil {
		return nil, err
	}
	layers, err := span("layers", v.FirstLayer, v.Layers, max(a.Layers, 1))
	if err != nil {
		return nil, err
	}
	if src.format, err = viewed(a.format, v.Format); err != nil {
		return nil, err
	}
	whole, faces := a.Layout, 1
	if _, blocks := compressed[v.Format]; blocks {
		if a.Height == 0 {
			return nil, fmt.Errorf("View.Format has blocks of %d×%[1]d, and the array has one dimension", blockSide)
		}
		whole.Width, whole.Height = blockSide*a.Width, blockSide*a.Height
	}
	if a.Cube {
		faces = cubeFaces
	}
	if src.size = whole.level(v.FirstLevel).size(); a.Depth == 0 {
		src.size[2] = layers
	}
	src.levels = nil
	for _, b := range a.boxes[v.FirstLevel:][:levels] {
		if a.Layers > 0 {
			b, _ = b.Region([3]int{2: faces * v.FirstLayer}, []int{b.Size[0], b.Size[1], faces * layers}) // span has checked
		}
		src.levels = append(src.levels, b)
	}
	if v == (View{}) {
		return src, nil
	}
	src.view = cu.CUDA_RESOURCE_VIEW_DESC{
		Format: v.Format, Width: uint64(whole.Width), Height: uint64(whole.Height), Depth: uint64(a.planes()),
		FirstMipmapLevel: uint32(v.FirstLevel), LastMipmapLevel: uint32(v.FirstLevel + levels - 1),
	}
	if v.Format == cu.CU_RES_VIEW_FORMAT_NONE {
		src.view.Format = viewFormatOf(a.format)
	}
	if a.Layers > 0 {
		src.view.FirstLayer, src.view.LastLayer = uint32(faces*v.FirstLayer), uint32(faces*(v.FirstLayer+layers)-1)
	}
	return src, nil
}

// forCPU returns the object of the CPU device, before any Sampler.
func (src *source) forCPU() *cpu.Texture {
	t := &cpu.Texture{Geometry: src.geometry, Format: src.format}
	for _, b := range src.levels {
		t.Levels = append(t.Levels, cpu.Level{First: backend.HostPointer(b.View.Addr()), Size: b.Size, Stride: b.Steps[0], PlaneStride: b.Steps[1]})
	}
	return t
}

// cpuHandle returns the address of t, which stays valid until free is called.
func cpuHandle(t *cpu.Texture) (handle uint64, free func() error, err error) {
	return uint64(uintptr(unsafe.Pointer(t))), func() error {
		runtime.KeepAlive(t)
		return nil
	}, nil
}

// own returns the argument for an object that create makes over the source.
func (src *source) own(what string, write bool, create func() (uint64, func() error, error)) (memory.Shaped, error) {
	h, err := order.OwnProxy(what, src.memory.Access(write), create)
	if err != nil {
		return memory.Shaped{}, err
	}
	return memory.Shaped{View: memory.Whole(h, 1, 1), Size: src.size, Steps: [2]int{int(src.geometry)}}, nil
}
