package opengl_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/opengl"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// The stand-in counts mapping twice, or unregistering what is mapped, as a misuse.
func TestABufferIsUnmappedWhateverHappens(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, other, c *cuda.Context) {
		Same(t, "values", Try(opengl.Devices()).Must(t), []cuda.Device{c.Device()})
		s, buf := c.Stream(), Try(opengl.RegisterBuffer(c, 18, opengl.WriteDiscard)).Must(t)
		WantCall(t, d, "buffer 18 flags 2")
		fill := func(d cuda.Slice[uint32]) error { return d.CopyFrom(s, Count(0, 4)) }
		OK(t, opengl.MapBuffer(s, buf, fill))

		mine := errors.New("mine")
		Same(t, "values", []error{opengl.MapBuffer(s, buf, func(d cuda.Slice[uint32]) error {
			WantElems(t, s, d, Count(0, 4))
			WantError(t, opengl.MapBuffer(s, buf, fill), nil, "mapped already")
			WantError(t, buf.Close(), nil, "is mapped")
			return mine
		})}, []error{mine})
		func() {
			defer func() { Equal(t, "result", recover().(error), mine) }()
			_ = opengl.MapBuffer(s, buf, func(cuda.Slice[byte]) error { panic(mine) })
		}()
		brief := Try(c.NewStream()).Must(t)
		WantError(t, opengl.MapBuffer(brief, buf, func(cuda.Slice[byte]) error { return brief.Close() }), cuda.ErrClosed)
		for _, symbol := range []string{"cuGraphicsMapResources", "cuGraphicsResourceGetMappedPointer_v2", "cuGraphicsUnmapResources"} {
			d.Fail(symbol, 1, cu.CUDA_ERROR_UNKNOWN)
			WantError(t, opengl.MapBuffer(s, buf, fill), cu.CUDA_ERROR_UNKNOWN)
		}

		WantError(t, opengl.MapBuffer(other.Stream(), buf, fill), nil, "another context")
		WantError(t, opengl.MapBuffer(nil, buf, fill), nil, "stream is nil")
		WantError(t, opengl.MapBuffer(s, nil, fill), nil, "buffer is nil")
		WantError(t, Try(opengl.RegisterBuffer(c, 4, opengl.Surface)).Err, nil, "not a usage for an OpenGL buffer")
		WantError(t, Try(opengl.RegisterBuffer(c, 4, opengl.ReadOnly|opengl.WriteDiscard)).Err, nil, "not a usage")
		OK(t, errors.Join(buf.Close(), buf.Close()))
		Equal(t, "live shares", d.Live()["share"], 0) // on this goroutine, not later
		WantError(t, opengl.MapBuffer(s, buf, fill), cuda.ErrClosed)
	})
}

func TestAnImageIsAnArrayWhileItIsMapped(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, _, c *cuda.Context) {
		s := c.Stream()
		for target, levels := range map[opengl.Target]int{opengl.Texture2D: 2, opengl.Renderbuffer: 0} {
			img := Try(opengl.RegisterImage(c, 5, target, opengl.Surface|opengl.Gather)).Must(t)
			WantCall(t, d, fmt.Sprintf("image 5 target %x flags 12", uint32(target)))
			WantError(t, opengl.MapImage(s, img, func(texture.Array[float32]) error { return nil }), nil, "are not")
			var kept texture.Array[uint32]
			keep := func(a texture.Array[uint32]) error {
				kept = a
				return nil
			}
			OK(t, opengl.MapImage(s, img, keep))
			Equal(t, "layout", kept.Layout(), texture.Layout{Width: 8, Height: 4, Levels: levels})
			WantError(t, kept.Lend(s, func(cu.CUstream) error { return nil }), cuda.ErrClosed)
			OK(t, img.Close())
		}
	})
}

func TestAnEGLFrameLendsItsPlanes(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, _, c *cuda.Context) {
		s, arrays := c.Stream(), Try(opengl.RegisterEGLImage(c, 1, opengl.WriteDiscard)).Must(t)
		WantCall(t, d, "EGL image 1 flags 2")
		var (
			kept  opengl.Frame
			plane texture.Array[uint32]
		)
		OK(t, opengl.MapFrame(s, arrays, func(f opengl.Frame) error {
			kept, plane = f, Try(opengl.ArrayPlane[uint32](f, 1)).Must(t)
			Equal(t, "size", plane.Size(), f.Size)
			WantError(t, Try(opengl.ArrayPlane[uint32](f, 1)).Err, nil, "taken already")
			WantError(t, Try(opengl.ArrayPlane[uint32](f, f.Planes)).Err, nil, "with 2 planes")
			WantError(t, Try(opengl.ArrayPlane[float32](f, 0)).Err, nil, "are not")
			WantError(t, Try(opengl.PitchedPlane[uint32](f)).Err, nil, "Frame.Pitched")
			WantError(t, arrays.Close(), nil, "is mapped")
			return nil
		}))
		WantError(t, Try(opengl.ArrayPlane[uint32](kept, 0)).Err, cuda.ErrClosed)
		WantError(t, plane.Lend(s, func(cu.CUstream) error { return nil }), cuda.ErrClosed)

		rows := Try(opengl.RegisterEGLImage(c, 2, opengl.ReadWrite)).Must(t)
		for _, want := range []uint32{0, 7} {
			OK(t, opengl.MapFrame(s, rows, func(f opengl.Frame) error {
				WantError(t, Try(opengl.PitchedPlane[[4]uint8](f)).Err, nil, "are not [4]uint8")
				p := Try(opengl.PitchedPlane[uint32](f)).Must(t)
				stride, _ := p.Strides()
				Equal(t, "size and stride", [3]int{p.Size().X, p.Size().Y, stride}, [3]int{3, 2, 4})
				last, got := Try(p.Region(gpu.Dim{X: 2, Y: 1}, 1)).Must(t), []uint32{1}
				OK(t, last.Download(s, got))
				Equal(t, "the last element", got[0], want)
				return pitched.Fill(s, last, 7)
			}))
		}
		OK(t, errors.Join(arrays.Close(), rows.Close()))
		WantError(t, Try(opengl.RegisterEGLImage(c, 0, opengl.ReadWrite)).Err, nil, "zero")
		WantError(t, Try(opengl.ArrayPlane[uint32](opengl.Frame{}, 0)).Err, nil, "not from MapFrame")
	})
}
