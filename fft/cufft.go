package fft

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/library"
	"github.com/weft-gpu/weft/sys/cu"
	"github.com/weft-gpu/weft/sys/cufft"
)

// ErrNotFound matches the error for a plan on a GPU where cuFFT is not installed.
var ErrNotFound = cufft.ErrNotFound

var release = library.CuFFT

// gpuPlan has one of cuFFT's plans for complex data, and one for each direction
// for real data.
type gpuPlan struct {
	mu    sync.Mutex // held from setting a plan's stream until its work is queued
	plans []rawPlan
}

type rawPlan struct {
	handle    cufft.Handle
	kind      cufft.Type
	workspace int
}

func (sh shape) kinds() []cufft.Type {
	switch single := sh.width == 8; {
	case sh.real && single:
		return []cufft.Type{cufft.CUFFT_R2C, cufft.CUFFT_C2R}
	case sh.real:
		return []cufft.Type{cufft.CUFFT_D2Z, cufft.CUFFT_Z2D}
	case single:
		return []cufft.Type{cufft.CUFFT_C2C}
	}
	return []cufft.Type{cufft.CUFFT_Z2Z}
}

func newGPUPlan(c *cuda.Context, sh shape) (*gpuPlan, cuda.Slice[byte], error) {
	g := new(gpuPlan)
	var anchor cuda.Slice[byte]
	err := c.Do(func() (err error) {
		for _, kind := range sh.kinds() {
			if err == nil {
				err = g.add(sh, kind)
			}
		}
		if err == nil {
			anchor, err = library.Anchor(c, g.destroy)
		}
		if err != nil {
			return errors.Join(explain(release.Explain(c, err)), g.destroy())
		}
		return nil
	})
	return g, anchor, err
}

func (g *gpuPlan) add(sh shape, kind cufft.Type) error {
	var h cufft.Handle
	if err := cufft.Create(&h); err != nil {
		return fmt.Errorf("start cuFFT: %w", err)
	}
	sizes := make([]int64, len(sh.sizes))
	for i, n := range sh.sizes {
		sizes[i] = int64(n)
	}
	var workspace uint64
	err := cufft.SetAutoAllocation(h, 0)
	if err == nil {
		// Without the embedding sizes the data has no gaps, and the strides are ignored.
		err = cufft.MakePlanMany64(h, int32(len(sizes)), &sizes[0], nil, 1, 1, nil, 1, 1, kind, int64(sh.batch), &workspace)
	}
	g.plans = append(g.plans, rawPlan{h, kind, max(int(workspace), 1)})
	if err != nil {
		return fmt.Errorf("a batch of %d with sizes %v: %w", sh.batch, sh.sizes, err)
	}
	return nil
}

func (g *gpuPlan) destroy() (err error) {
	for _, p := range g.plans {
		err = errors.Join(err, cufft.Destroy(p.handle))
	}
	return err
}

// queue passes data through memory of its own where cuFFT can't take it as it is:
// real data that is not aligned as complex data would be, and a spectrum, which
// the inverse transform overwrites.
func (p *plan) queue(s *cuda.Stream, dir direction, dst, src cuda.Slice[byte]) (err error) {
	var temps [3]cuda.Slice[byte]
	defer func() { err = errors.Join(err, temps[0].Close(), temps[1].Close(), temps[2].Close()) }()

	raw, to, from := p.gpu.plans[0], dst, src.ReadOnly()
	if dir == inverse {
		raw = p.gpu.plans[len(p.gpu.plans)-1]
	}
	switch {
	case p.real && dir == inverse:
		temps[0], err = p.cloneHermitian(s, src)
		from = temps[0]
	case library.CheckAligned(src.Raw(), p.width) != nil:
		temps[0], err = src.Clone(s)
		from = temps[0]
	}
	if err != nil {
		return err
	}
	staged := library.CheckAligned(dst.Raw(), p.width) != nil
	if staged {
		if temps[1], err = cuda.AllocUninit[byte](s, dst.Len()); err != nil {
			return err
		}
		to = temps[1]
	}
	var workspace unsafe.Pointer
	if temps[2], workspace, err = library.Workspace(s, raw.workspace); err != nil {
		return err
	}
	err = s.Lend(func(stream cu.CUstream) error {
		p.gpu.mu.Lock()
		defer p.gpu.mu.Unlock()
		if err := errors.Join(cufft.SetStream(raw.handle, stream), cufft.SetWorkArea(raw.handle, workspace)); err != nil {
			return err
		}
		return raw.exec(dir, unsafe.Pointer(library.Pointer(from)), unsafe.Pointer(library.Pointer(to)))
	}, from, to, temps[2], p.anchor.ReadOnly())
	if err == nil && staged {
		err = dst.Copy(s, to)
	}
	return err
}

func (p rawPlan) exec(dir direction, from, to unsafe.Pointer) error {
	sign := int32(cufft.CUFFT_FORWARD)
	if dir == inverse {
		sign = cufft.CUFFT_INVERSE
	}
	switch p.kind {
	case cufft.CUFFT_R2C:
		return cufft.ExecR2C(p.handle, (*float32)(from), (*complex64)(to))
	case cufft.CUFFT_C2R:
		return cufft.ExecC2R(p.handle, (*complex64)(from), (*float32)(to))
	case cufft.CUFFT_D2Z:
		return cufft.ExecD2Z(p.handle, (*float64)(from), (*complex128)(to))
	case cufft.CUFFT_Z2D:
		return cufft.ExecZ2D(p.handle, (*complex128)(from), (*float64)(to))
	case cufft.CUFFT_C2C:
		return cufft.ExecC2C(p.handle, (*complex64)(from), (*complex64)(to), sign)
	}
	return cufft.ExecZ2Z(p.handle, (*complex128)(from), (*complex128)(to), sign)
}

// explain makes a result match what package cuda returns for the same trouble.
func explain(err error) error {
	switch result, _ := errors.AsType[cufft.Result](err); result {
	case cufft.CUFFT_ALLOC_FAILED:
		return fmt.Errorf("%w: %w", cuda.ErrOutOfMemory, err)
	case cufft.CUFFT_NOT_SUPPORTED, cufft.CUFFT_NOT_IMPLEMENTED:
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
	}
	return err
}
