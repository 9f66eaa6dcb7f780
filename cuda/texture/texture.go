package texture

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/report"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/cpu"
	"github.com/weft-gpu/weft/sys/cu"
)

// Texture is the argument for a kernel's [gpu.Texture]. It is a small value, and
// its copies are the same texture. A kernel that samples the zero Texture panics.
//
// T has as many channels as the elements under it, and decides how they are
// read. Integers come as they are in an int32 or uint32 of their own sign. Those
// of 8 and 16 bits can also come as a float32 from 0 to 1, or from -1 if they are
// signed. Floats come as float32.
type Texture[T gpu.Sample] memory.Sampled[T]

func (t Texture[T]) shaped() memory.Shaped { return memory.Sampled[T](t).Shaped() }

const newTexture = "new texture"

var errEmpty = errors.New("the slice is empty")

// OfArray returns a texture over an array, with the array's geometry.
func OfArray[T gpu.Sample, E gpu.Texel](a Array[E], s Sampler) (Texture[T], error) {
	if a.a == nil {
		return Texture[T]{}, report.Fail(newTexture, errNoArray)
	}
	src, err := textureSource(a.a, s.View)
	if err != nil {
		return Texture[T]{}, report.Fail(newTexture, err)
	}
	return over[T](src, s, nil)
}

// OfPitched returns a 2D texture over pitched memory of one plane. Its start and
// its stride must be aligned, as those from [pitched.Alloc] are.
func OfPitched[T gpu.Sample, E gpu.Texel](p pitched.Slice[E], s Sampler) (Texture[T], error) {
	b := memory.BoxOf(p)
	switch {
	case b.Empty():
		return Texture[T]{}, report.Fail(newTexture, errEmpty)
	case s.View != View{}:
		return Texture[T]{}, report.Fail(newTexture, errors.New("Sampler.View is for arrays"))
	}
	src := pitchedSource(b, formatOf[E]())
	return over[T](src, s, src.device().allowsPitched(&b))
}

// OfSlice returns a texture whose elements kernels read by index, with
// [gpu.Texture.At]. The slice's start must be aligned, as that of an allocation is.
func OfSlice[T gpu.Sample, E gpu.Texel](d cuda.Slice[E]) (Texture[T], error) {
	if d.Len() == 0 {
		return Texture[T]{}, report.Fail(newTexture, errEmpty)
	}
	src := linearSource(memory.Slice[E](d).View(), formatOf[E]())
	return over[T](src, Sampler{}, src.device().allowsLinear(src.memory, src.format))
}

// over makes a texture, unless the device has refused its source.
func over[T gpu.Sample](src *source, s Sampler, refused error) (Texture[T], error) {
	d, sample := src.device(), formatOf[T]()
	s.Normalized = s.Normalized || src.isCube() // as a place on a face always is
	if err := cmp.Or(refused, s.check(src.format, sample), s.checkSource(src, sample)); err != nil {
		return Texture[T]{}, report.Fail(newTexture, err)
	}
	shaped, err := src.own("texture", false, func() (uint64, func() error, error) {
		if d.gpu != nil {
			return d.createTexture(src, s.forGPU(sample, len(src.levels)))
		}
		if _, blocks := compressed[s.View.Format]; blocks || s.Seamless {
			return 0, nil, fmt.Errorf("the CPU device has no compressed formats or seamless cubemaps: %w", errors.ErrUnsupported)
		}
		t := src.forCPU()
		s.applyTo(t, sample)
		return cpuHandle(t)
	})
	return Texture[T](memory.SampledOf[T](shaped)), report.Fail(newTexture, err)
}

func (d device) createTexture(src *source, desc *cu.CUDA_TEXTURE_DESC) (handle uint64, free func() error, err error) {
	var raw cu.CUtexObject
	var view *cu.CUDA_RESOURCE_VIEW_DESC
	if src.view.Width != 0 {
		view = &src.view
	}
	if src.geometry == cpu.Plain1D { // A GPU samples it at y = 0, which is half border.
		desc.AddressMode[1] = cu.CU_TR_ADDRESS_MODE_CLAMP
	}
	err = memory.Of(d.Context).WithRoom(func() error {
		return d.gpu.Call("cuTexObjectCreate", func() error { return cu.TexObjectCreate(&raw, &src.resource, desc, view) })
	})
	return uint64(raw), func() error {
		return d.gpu.Destroy("cuTexObjectDestroy", func() error { return cu.TexObjectDestroy(raw) })
	}, err
}

// Close destroys the texture, once the work that uses it has finished.
func (t Texture[T]) Close() error { return report.Fail("close texture", t.shaped().View.Close()) }

// Size returns what [gpu.Texture.Size] does in a kernel.
func (t Texture[T]) Size() gpu.Dim { return dimOf(t.shaped().Size) }
