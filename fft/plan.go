package fft

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/library"
	"github.com/weft-gpu/weft/sys/cu"
)

type direction bool

const forward, inverse direction = false, true

// shape is what a plan is made for.
type shape struct {
	sizes []int
	batch int
	real  bool
	// width is the bytes of a complex element.
	width int
}

// maxElements keeps sizes in bytes far from overflow.
const maxElements = math.MaxInt >> 8

func (sh shape) check() error {
	if len(sh.sizes) < 1 || len(sh.sizes) > 3 {
		return fmt.Errorf("there are %d sizes, and must be 1 to 3", len(sh.sizes))
	}
	if sh.batch < 0 {
		return fmt.Errorf("the batch of %d is negative", sh.batch)
	}
	total := max(sh.batch, 1)
	for _, n := range sh.sizes {
		if n < 1 {
			return fmt.Errorf("the sizes are %v, and each must be at least 1", sh.sizes)
		}
		if n > maxElements/total {
			return fmt.Errorf("a batch of %d with sizes %v exceeds the limit of %d elements", sh.batch, sh.sizes, maxElements)
		}
		total *= n
	}
	return nil
}

func (sh shape) spectrumSizes() []int {
	sizes := slices.Clone(sh.sizes)
	if last := len(sizes) - 1; sh.real {
		sizes[last] = sizes[last]/2 + 1
	}
	return sizes
}

func product(sizes []int) int {
	total := 1
	for _, n := range sizes {
		total *= n
	}
	return total
}

// plan is what the typed plans share.
type plan struct {
	shape
	ctx *cuda.Context
	// One of these is set, unless the batch is empty.
	gpu  *gpuPlan
	host *hostPlan

	dataLen, spectrumLen int
	anchor               cuda.Slice[byte] // of gpu
	closed               atomic.Bool
}

func newPlan(c *cuda.Context, sh shape) (*plan, error) {
	if c == nil {
		return nil, library.ErrNilContext
	}
	sh.sizes = slices.Clone(sh.sizes)
	if err := sh.check(); err != nil {
		return nil, err
	}
	p := &plan{shape: sh, ctx: c, dataLen: sh.batch * product(sh.sizes), spectrumLen: sh.batch * product(sh.spectrumSizes())}
	var err error
	switch {
	case sh.batch == 0:
	case c.Device().IsCPU():
		p.host = &hostPlan{shape: sh}
	default:
		p.gpu, p.anchor, err = newGPUPlan(c, sh)
	}
	return p, err
}

func (p *plan) close() error {
	if p == nil {
		return nil
	}
	p.closed.Store(true)
	return fail("close plan", p.anchor.Close())
}

// operand is what the checks need of a slice.
type operand struct {
	name       string
	start, end cuda.DevicePtr
	len, want  int
	size       int
}

func operandOf[T any](name string, d cuda.Slice[T], want int) operand {
	size := library.SizeOf[T]()
	return operand{name, d.Raw(), d.Raw() + cuda.DevicePtr(d.Len()*size), d.Len(), want, size}
}

func (p *plan) checkCall(s *cuda.Stream, dst, src operand) error {
	switch {
	case s == nil:
		return library.ErrNilStream
	case s.Context() != p.ctx:
		return errors.New("the plan belongs to another context")
	case p.closed.Load():
		return fmt.Errorf("the plan is %w", cuda.ErrClosed)
	}
	for _, o := range []operand{dst, src} {
		if o.len != o.want {
			return fmt.Errorf("%s has %d elements, and a batch of %d with sizes %v needs %d", o.name, o.len, p.batch, p.sizes, o.want)
		}
		if err := library.CheckAligned(o.start, o.size); err != nil {
			return fmt.Errorf("%s: %w", o.name, err)
		}
	}
	if inPlace := !p.real && dst.start == src.start; !inPlace && dst.start < src.end && src.start < dst.end {
		return errors.New("dst and src overlap")
	}
	return nil
}

func transform[D, S any](p *plan, s *cuda.Stream, dir direction, dst cuda.Slice[D], src cuda.Slice[S], host func(*hostPlan, direction, []D, []S)) error {
	dstLen, srcLen := p.spectrumLen, p.dataLen
	if dir == inverse {
		dstLen, srcLen = srcLen, dstLen
	}
	dst = dst.WriteOnly() // in place, src is what is read
	switch err := p.checkCall(s, operandOf("dst", dst, dstLen), operandOf("src", src, srcLen)); {
	case err != nil || p.batch == 0:
		return err
	case dst.IsReadOnly():
		return fmt.Errorf("dst: %w", cuda.ErrReadOnly)
	case p.gpu != nil:
		to, errTo := cuda.Reinterpret[byte](dst)
		from, errFrom := cuda.Reinterpret[byte](src)
		if err := errors.Join(errTo, errFrom); err != nil {
			return err
		}
		return explain(p.queue(s, dir, to, from))
	}
	return s.Lend(func(cu.CUstream) error {
		host(p.host, dir, library.Elems(dst), library.Elems(src))
		return nil
	}, src.ReadOnly(), dst)
}
