package ipc

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/internal/foreign"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/order"
	"github.com/weft-gpu/weft/sys/cu"
)

var shared = backend.EventConfig{Interprocess: true}

// NewEvent makes an event that can be exported. It is untimed.
func NewEvent(c *cuda.Context) (*cuda.Event, error) {
	if _, err := foreign.GPU(c); err != nil {
		return nil, fail("new event", err)
	}
	e, err := (*order.Context)(c).NewEvent(shared)
	return (*cuda.Event)(e), fail("new event", err)
}

// ExportEvent lets other processes open e, which is from [NewEvent].
//
// Any of them may record it or wait for it. A wait is for the latest Record that
// has returned, so the one that records must tell the others when it has.
func ExportEvent(e *cuda.Event) (*Export, error) {
	if e == nil {
		return nil, fail("export event", errors.New("the event is nil"))
	}
	x, err := export((*order.Event)(e).Handle(), eventKind, func(gpu *driver.Context, b *body) error {
		var raw cu.CUipcEventHandle
		err := gpu.Call("cuIpcGetEventHandle", func() error { return cu.IpcGetEventHandle(&raw, e.Raw()) })
		if errors.Is(err, cu.CUDA_ERROR_INVALID_HANDLE) || errors.Is(err, cu.CUDA_ERROR_INVALID_VALUE) {
			return fmt.Errorf("the event is not from ipc.NewEvent, so %w (%w)", ErrNotShareable, err)
		}
		b.Driver = raw.Reserved
		return err
	})
	return x, fail("export event", err)
}

// OpenEvent returns the event that another process exported. The context must be
// on the event's device, but a stream of any GPU may then wait for it.
func OpenEvent(c *cuda.Context, h Handle) (*cuda.Event, error) {
	e, err := openEvent(c, h)
	return (*cuda.Event)(e), fail("open event", err)
}

func openEvent(c *cuda.Context, h Handle) (*order.Event, error) {
	home, err := h.device(eventKind)
	if err != nil {
		return nil, err
	}
	gpu, err := foreign.GPU(c)
	if err != nil {
		return nil, err
	}
	if c.Device() != home {
		return nil, fmt.Errorf("the event is on %v, and the context on %v", home, c.Device())
	}
	return (*order.Context)(c).OwnEvent(shared, func() (backend.Event, error) {
		var raw cu.CUevent
		err := gpu.Call("cuIpcOpenEventHandle", func() error {
			return cu.IpcOpenEventHandle(&raw, cu.CUipcEventHandle{Reserved: h.body.Driver})
		})
		if err != nil {
			return nil, refused(err)
		}
		e, err := gpu.AdoptEvent(raw, true)
		if err != nil {
			err = errors.Join(err, gpu.Destroy("cuEventDestroy", func() error { return cu.EventDestroy(raw) }))
		}
		return e, err
	})
}
