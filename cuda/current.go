package cuda

import (
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/sys/cu"
)

// CurrentContext returns the driver's context that is current on the calling thread, for
// [AdoptContext] or to compare with [Context.Raw]. It is zero if there is none, or no GPU.
//
// A goroutine moves between threads, so ask within [Context.Do], a call from C or
// [runtime.LockOSThread]. Ask first, since Weft's own calls leave their context current.
func CurrentContext() (raw cu.CUcontext, err error) {
	n, _, err := driver.Count()
	if n > 0 {
		err = driver.Check("cuCtxGetCurrent", cu.CtxGetCurrent(&raw))
	}
	return raw, fail("current context", err)
}

// IsPrimary reports whether c is on its GPU's primary context, which libraries that use
// the CUDA runtime share. The CPU device has none.
func (c *Context) IsPrimary() (primary bool, err error) {
	if err = c.check(); err == nil && c.state().gpu != nil {
		err = c.withDriver(func(gpu *driver.Context) (err error) {
			primary, err = gpu.IsPrimary()
			return err
		})
	}
	return primary, fail("is primary", err)
}
