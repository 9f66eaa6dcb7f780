package ipc

import (
	"github.com/weft-gpu/weft/cuda/internal/foreign"
	"github.com/weft-gpu/weft/cuda/internal/report"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/order"
)

func fail(op string, err error) error { return report.Fail(op, err) }

// Export keeps a slice or an event alive for other processes, even once it has
// been closed in this one. The garbage collector can't see those processes, so an
// Export lasts until it or its context is closed.
type Export struct {
	_ [0]func() // not comparable, so that it can gain any field

	handle Handle
	hold   *order.Handle
}

// export holds base, and lets describe fill in its handle.
func export(base *order.Handle, k kind, describe func(*driver.Context, *body) error) (*Export, error) {
	x := new(Export)
	var err error
	x.hold, err = foreign.Build(base, func(gpu *driver.Context) (_ order.Spec, err error) {
		if x.handle, err = newHandle(k, gpu); err == nil {
			err = describe(gpu, &x.handle.body)
		}
		return order.Spec{What: "export", Uncollected: true}, err
	})
	if err != nil {
		return nil, err
	}
	return x, nil
}

// Handle returns what other processes open. Any number of them may.
func (x *Export) Handle() Handle { return x.handle }

// Close lets the slice or event be released. The other processes must have closed
// what they opened, since the driver can't tell them that it has gone.
func (x *Export) Close() error { return fail("close export", x.hold.Close()) }
