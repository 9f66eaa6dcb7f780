package driver

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/sys/cu"
)

// setAside has the persisting L2 cache of each driver context that has windows. It is for
// the whole process, since Contexts may share one.
var setAside = struct {
	sync.Mutex
	of map[cu.CUcontext]cacheShare
}{of: map[cu.CUcontext]cacheShare{}}

type cacheShare struct {
	before uint64 // the limit that the first window found
	kept   int
}

const persistingLimit = cu.CU_LIMIT_PERSISTING_L2_CACHE_SIZE

func (s cacheShare) apply() error {
	return cu.CtxSetLimit(persistingLimit, max(s.before, uint64(s.kept)))
}

// Persist implements backend.Context.
func (c *Context) Persist(addr uint64, bytes int) (*backend.Window, error) {
	a := Attributes{Device: c.Device.Raw}
	w := &backend.Window{Addr: addr, Bytes: min(bytes, a.Get(cu.CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE))}
	most := a.Get(cu.CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE)

	setAside.Lock()
	defer setAside.Unlock()
	share := setAside.of[c.Raw]
	if w.Kept = min(w.Bytes, most-share.kept); w.Kept <= 0 || a.Err != nil {
		return nil, a.Err
	}
	var err error
	if share.kept == 0 {
		err = c.Call("cuCtxGetLimit", func() error { return cu.CtxGetLimit(&share.before, persistingLimit) })
	}
	if share.kept += w.Kept; err == nil {
		err = c.Call("cuCtxSetLimit", share.apply)
	}
	switch {
	case errors.Is(err, cu.CUDA_ERROR_UNSUPPORTED_LIMIT), errors.Is(err, errors.ErrUnsupported): // as under MPS
		return nil, nil
	case err != nil:
		return nil, err
	}
	setAside.of[c.Raw] = share
	return w, nil
}

// Unpersist implements backend.Context. The driver can only let go of all persisting lines,
// and those of other windows come back at their next use.
func (c *Context) Unpersist(w *backend.Window) error {
	setAside.Lock()
	defer setAside.Unlock()
	share := setAside.of[c.Raw]
	share.kept -= w.Kept
	if setAside.of[c.Raw] = share; share.kept == 0 {
		delete(setAside.of, c.Raw)
	}
	return backend.Join(c.Release("cuCtxResetPersistingL2Cache", cu.CtxResetPersistingL2Cache), c.Release("cuCtxSetLimit", share.apply))
}

// setWindow leaves the part that isn't kept to be cached as usual.
func setWindow(v *cu.CUlaunchAttributeValue, w *backend.Window) {
	p := v.AccessPolicyWindow()
	*(*uint64)(unsafe.Pointer(&p.Base_ptr)) = w.Addr // which Go must not see as a pointer
	p.Num_bytes, p.HitRatio = uint64(w.Bytes), float32(float64(w.Kept)/float64(w.Bytes))
	p.HitProp, p.MissProp = cu.CU_ACCESS_PROPERTY_PERSISTING, cu.CU_ACCESS_PROPERTY_NORMAL
}
