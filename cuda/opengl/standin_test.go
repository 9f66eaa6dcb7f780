package opengl_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/opengl"
	"github.com/weft-gpu/weft/cuda/texture"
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
