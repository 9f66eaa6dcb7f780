package library

import (
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/backend/driver"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// What follows is all that a library's package needs beyond the public API.

// WhileOpen calls f, and keeps c from finishing its Close meanwhile.
func WhileOpen(c *cuda.Context, f func() error) error {
	inner := (*order.Context)(c)
	if err := inner.Enter(); err != nil {
		return err
	}
	defer inner.Leave()
	return f()
}

// RequirePrimary refuses a GPU's context that is not the primary one, for a library that
// knows a GPU only by its ordinal. It is called while c is open.
func RequirePrimary(c *cuda.Context) error {
	if gpu, ok := (*order.Context)(c).Backend().(*driver.Context); ok {
		return gpu.RequirePrimary()
	}
	return nil
}

// Abortable is a library's object whose work may be broken off, such as a communicator.
// That work then ends without an error, so a wait would succeed with rubbish.
//
// The object is lent beside the slices of each call, as two bytes that no device has.
type Abortable struct {
	handle *order.Handle
	// Alive is read, so that the object outlives the streams' work and the graphs that use it.
	// Turn is written, so that its work runs in the order of the calls.
	Alive, Turn cuda.Slice[byte]
}

// NewAbortable gives c an object, within WhileOpen. It calls release once it or c has been
// closed and nothing uses it, or at once on failure.
func NewAbortable(c *cuda.Context, what string, release func() error) (*Abortable, error) {
	h, err := (*order.Context)(c).Own(order.Spec{What: what, Free: release, Uncollected: true})
	if err != nil {
		return nil, err
	}
	both := cuda.Slice[byte](memory.SliceOf[byte](memory.Whole(h, 2, 2)))
	return &Abortable{h, both.Slice(0, 1).ReadOnly(), both.Slice(1, 2)}, nil
}

// Fail refuses new uses with err, which the streams that may still be using the object
// report too. It comes before the abort, and makes no call to the driver, where another
// thread may be waiting for the very work that is stuck.
func (a *Abortable) Fail(err error) { a.handle.Fail(err) }

// Await waits for the work that uses the object now.
func (a *Abortable) Await() error { return a.handle.Await() }

// Close doesn't wait.
func (a *Abortable) Close() error { return a.handle.Close() }
