package driver

import (
	"math"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// maxPitch is CU_DEVICE_ATTRIBUTE_MAX_PITCH, on every GPU that is supported.
const maxPitch = math.MaxInt32

// CopyBox implements backend.Stream.
func (s *Stream) CopyBox(c backend.BoxCopy) error {
	// The driver takes the layers of a 1D array for rows, on both sides of a copy.
	thin := c.Size[1] == 1 && c.Size[2] > 1
	if thin {
		c.Dst.Pitch, c.Src.Pitch = c.Dst.PlanePitch, c.Src.PlanePitch
	}
	if max(c.Dst.Pitch, c.Src.Pitch) > maxPitch || thin && c.Dst.Array != 0 && c.Src.Array != 0 {
		return s.copyRows(c)
	}
	dst, src := sideOf(&c.Dst), sideOf(&c.Src)
	width, height, depth := uint64(c.Size[0]), uint64(c.Size[1]), uint64(c.Size[2])
	if dst.context != src.context {
		p := &cu.CUDA_MEMCPY3D_PEER{
			SrcMemoryType: src.kind, SrcDevice: src.addr, SrcPitch: src.pitch, SrcHeight: src.rows,
			SrcArray: src.array, SrcXInBytes: src.x, SrcY: src.y, SrcZ: src.z, SrcContext: src.context,
			DstMemoryType: dst.kind, DstDevice: dst.addr, DstPitch: dst.pitch, DstHeight: dst.rows,
			DstArray: dst.array, DstXInBytes: dst.x, DstY: dst.y, DstZ: dst.z, DstContext: dst.context,
			WidthInBytes: width, Height: height, Depth: depth,
		}
		return s.Queue("cuMemcpy3DPeerAsync", func(raw cu.CUstream) error { return cu.Memcpy3DPeerAsync(p, raw) })
	}
	p := &cu.CUDA_MEMCPY3D{
		SrcMemoryType: src.kind, SrcDevice: src.addr, SrcPitch: src.pitch, SrcHeight: src.rows,
		SrcArray: src.array, SrcXInBytes: src.x, SrcY: src.y, SrcZ: src.z,
		DstMemoryType: dst.kind, DstDevice: dst.addr, DstPitch: dst.pitch, DstHeight: dst.rows,
		DstArray: dst.array, DstXInBytes: dst.x, DstY: dst.y, DstZ: dst.z,
		WidthInBytes: width, Height: height, Depth: depth,
	}
	return s.Queue("cuMemcpy3DAsync", func(raw cu.CUstream) error { return cu.Memcpy3DAsync(p, raw) })
}

// copyRows is for rows that one copy can't describe, of which there are never many.
func (s *Stream) copyRows(c backend.BoxCopy) error {
	width := c.Size[0]
	row := func(p backend.Place, y, z int) backend.Place {
		p.Addr, p.Pitch, p.PlanePitch = p.Row(y, z), width, width
		p.Origin[1] += y
		p.Origin[2] += z
		return p
	}
	for z := range c.Size[2] {
		for y := range c.Size[1] {
			var err error
			switch dst, src := row(c.Dst, y, z), row(c.Src, y, z); {
			case dst.Array != 0 || src.Array != 0:
				err = s.CopyBox(backend.BoxCopy{Dst: dst, Src: src, Size: [3]int{width, 1, 1}})
			case s.c.Reach(src.Context) != backend.Same:
				err = s.CopyPeer(dst.Addr, src.Context, src.Addr, width)
			default:
				err = s.Copy(dst.Addr, src.Addr, width)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// side is a Place in the driver's terms.
type side struct {
	context     cu.CUcontext
	kind        cu.CUmemorytype
	addr        cu.CUdeviceptr
	pitch, rows uint64
	array       cu.CUarray
	x, y, z     uint64
}

func sideOf(p *backend.Place) side {
	s := side{context: p.Context.(*Context).Raw}
	if p.Array != 0 {
		s.kind, s.array = cu.CU_MEMORYTYPE_ARRAY, cu.CUarray(p.Array)
		s.x, s.y, s.z = uint64(p.Origin[0]), uint64(p.Origin[1]), uint64(p.Origin[2])
	} else {
		s.kind, s.addr = cu.CU_MEMORYTYPE_UNIFIED, cu.CUdeviceptr(p.Addr)
		s.pitch, s.rows = uint64(p.Pitch), uint64(p.PlanePitch/p.Pitch)
	}
	return s
}
