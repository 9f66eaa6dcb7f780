package launch

import (
	"unsafe"

	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// launch has the stream run the kernel, or record it.
//
// Most launches on a GPU need only their arguments, and take the direct way here, which
// builds them in the stream's own room and makes few calls: the driver leaves the caches
// cold, so each line of code counts. The others start again, and so does any that is wrong.
func (b *bound) launch(s *order.Stream, shape *Shape, args arguments, kept values) error {
	if !b.direct || b.ctx != s.Context() || shape.Persistence != nil || s.Captured() {
		return b.launchAny(s, shape, args, kept)
	}
	launcher := s.Launcher()
	if b.kernel != nil {
		if _, err := launcher.Prepare(b.kernel); err != nil {
			return err
		}
	}
	var op order.Submission
	if !op.Lock(s) {
		return b.launchAny(s, shape, args, kept)
	}
	l := s.LaunchRoom()
	if cap(l.Params) < b.bytes {
		l.Params = make([]byte, max(b.bytes, 256))
	}
	l.Params, l.Kernel = l.Params[:b.bytes], b.kernel
	var (
		accesses []order.Access
		variant  int
		err      error
		some     bool
	)
	if b.simple.ok {
		var room [maxSimpleSlices]order.Access
		n, first := b.takeSimple(&room, unsafe.Pointer(&l.Params[0]), args.base)
		accesses, variant, some = room[:max(n, 0)], first, n >= 0
	} else {
		var room [8]order.Access
		accesses, variant, err = b.take(room[:0], l.Params, args)
		some = err == nil
	}
	switch {
	case !some:
	case b.fast && !b.dependsOnOccupancy(shape) && b.resolveLine(&l.Grid, shape):
		l.Variant = b.choose(variant, l.Params, &l.Grid)
	default:
		l.Variant, some, err = b.decide(&l.Grid, variant, shape, l.Params)
	}
	if err != nil || !some || b.ready.Load()&(1<<uint(l.Variant)) == 0 || backend.Tracing() {
		op.Unlock()
		return b.launchAny(s, shape, args, kept)
	}
	seq, err := op.Start(accesses)
	if err == nil {
		err = launcher.Launch(b.dev, l, seq)
	}
	return op.Finish(err)
}
