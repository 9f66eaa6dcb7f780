package cuda

import (
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// Call queues a call of f on the host, on a goroutine of its own. The stream's later work
// waits for f. Its error or panic comes from the next wait, and spoils what it writes, as
// a kernel's panic does. On a captured stream it becomes a host node.
//
// It may use the Go slices that [Slice.Host] has returned earlier for uses, and is taken
// to write those that are not read-only. If it reads spoilt elements, it still runs, and
// the next wait returns their panic. Pass a [Slice.WriteOnly] view of what it only writes.
//
// The device waits for f, and a driver may run one such function at a time. So f must not
// call this package, or wait for anything that does: for that, use [Stream.AfterFunc].
func (s *Stream) Call(f func() error, uses ...AnySlice) error {
	return s.do("call host function", func(s *order.Stream) error {
		accesses, err := memory.Updates(uses)
		switch {
		case f == nil:
			return errNilFunc
		case err != nil:
			return err
		case s.Captured():
			return s.Record(order.NewHostOp(order.HostCall{Func: f}, accesses), nil)
		}
		return s.Call(accesses, memory.OnHost(accesses, f))
	})
}
