package launch

import (
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/core/order"
)

// LaunchDirect queues a kernel that is loaded and needs only its arguments, as most on a GPU do. It reports
// false for the others, and for a launch that is wrong, which [Launch] then starts again.
//
// It builds the launch in the stream's own room, and nests few calls: the driver leaves the caches
// cold, so each line and each frame counts.
func (d *Descriptor) LaunchDirect(s *order.Stream, shape *Shape, args unsafe.Pointer) (taken bool, err error) {
	b, err := d.in(s.Context())
	if err != nil {
		return true, err
	}
	if !b.direct || b.ctx != s.Context() || shape.Persistence != nil || s.Captured() {
		return false, nil
	}
	var op order.Submission
	launcher := s.Launcher()
	if b.kernel != nil {
		if _, err := launcher.Prepare(b.kernel); err != nil {
			return true, err
		}
	}
	if !op.Lock(s) {
		return false, nil
	}
	l := s.LaunchRoom()
	if cap(l.Params) < b.bytes {
		l.Params = make([]byte, max(b.bytes, 256))
	}
	l.Params, l.Kernel = l.Params[:b.bytes], b.kernel
	var (
		accesses []order.Access
		variant  int
		some     bool
	)
	if b.simple.ok {
		var room [maxSimpleSlices]order.Access
		n, first := b.takeSimple(&room, unsafe.Pointer(&l.Params[0]), args)
		accesses, variant, some = room[:max(n, 0)], first, n >= 0
	} else {
		var room [8]order.Access
		accesses, variant, err = b.take(room[:0], l.Params, arguments{base: args})
		some = err == nil
	}
	switch {
	case !some:
	case b.fast && !b.dependsOnOccupancy(shape) && b.resolveLine(&l.Grid, shape):
		if l.Variant = variant; b.hasSteps || l.Blocks[0]*l.Block[0] > abi.FastLimit {
			l.Variant = b.choose(variant, l.Params, &l.Grid)
		}
	default:
		l.Variant, some, err = b.decide(&l.Grid, variant, shape, l.Params)
	}
	if err != nil || !some || b.ready.Load()&(1<<uint(l.Variant)) == 0 || backend.Tracing() {
		op.Unlock()
		return false, nil //nolint:nilerr // Launch finds it again, and words it
	}
	seq, err := op.Start(accesses)
	if err == nil {
		err = launcher.Sign(l, seq)
	}
	if err == nil {
		err = s.Backend().Launch(b.dev, l)
	}
	return true, op.Finish(err)
}
