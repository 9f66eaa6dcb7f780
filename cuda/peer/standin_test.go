package peer_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/peer"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestWithoutPeerAccessCopiesStillWork(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, a, b *cuda.Context) {
		can := func(x, y cuda.Device) bool { return Try(peer.CanAccess(x, y)).Must(t) }
		Equal(t, "result", can(a.Device(), b.Device()), false)
		WantError(t, Try(peer.Enable(a, b)).Err, errors.ErrUnsupported, "Stand-in 0", "Stand-in 1", "Transfer")
		dst := Try(cuda.Alloc[uint32](a.Stream(), 5)).Must(t)
		OK(t, dst.Transfer(a.Stream(), Try(cuda.Upload(b.Stream(), Count(7, 5))).Must(t), b.Stream()))
		WantElems(t, a.Stream(), dst, Count(7, 5))

		d.SetPeers()
		Same(t, "values", []bool{can(a.Device(), b.Device()), can(a.Device(), a.Device()), can(cuda.CPU(), a.Device())}, []bool{true, false, false})
		Same(t, "values", []peer.Link{Try(peer.Describe(b.Device(), a.Device())).Must(t)}, []peer.Link{{Access: true, Arrays: true, Rank: 11}})
		WantError(t, Try(peer.Describe(a.Device(), a.Device())).Err, nil, "two different GPUs")
	})
}

func TestBorrowedMemoryIsReachableWhateverItsSource(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, a, b *cuda.Context) {
		d.SetPeers()
		s, from := a.Stream(), b.Stream()
		slices := []cuda.Slice[uint32]{
			Try(cuda.AllocUninit[uint32](from, 4)).Must(t),
			Try(cuda.AllocFrom[uint32](from, cuda.Plain{}, 4)).Must(t),
			Try(cuda.AllocFrom[uint32](from, Try(b.NewPool()).Must(t), 4)).Must(t),
		}
		reachable := func() (list []bool) {
			for _, each := range slices {
				list = append(list, d.Reaches(a.Raw(), each.Raw()))
			}
			return list
		}
		Same(t, "values", reachable(), []bool{false, false, false})
		access := Try(peer.Enable(a, b)).Must(t)
		Same(t, "values", reachable(), []bool{true, true, false})
		for _, each := range slices {
			OK(t, peer.Borrow(access, s, each, from, func(view cuda.Slice[uint32]) error { return view.CopyFrom(s, Count(1, 4)) }))
			WantElems(t, from, each, Count(1, 4))
		}
		Same(t, "values", reachable(), []bool{true, true, true})
	})
}

func TestAccessLastsWhileAnyoneWantsIt(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, a, b *cuda.Context) {
		d.SetPeers()
		enabled := func(want int) {
			t.Helper()
			Equal(t, "live shares", d.Live()["share"], want)
		}
		first, second := Try(peer.Enable(a, b)).Must(t), Try(peer.Enable(a, b)).Must(t)
		OK(t, errors.Join(first.Close(), first.Close()))
		enabled(1)
		OK(t, second.Close())
		enabled(0)

		// What foreign code enabled is left to it.
		OK(t, a.Do(func() error { return cu.CtxEnablePeerAccess(b.Raw(), 0) }))
		OK(t, Try(peer.Enable(a, b)).Must(t).Close())
		enabled(1)
		OK(t, a.Do(func() error { return cu.CtxDisablePeerAccess(b.Raw()) }))

		d.Fail("cuMemPoolSetAccess", 1, cu.CUDA_ERROR_UNKNOWN)
		WantError(t, Try(peer.Enable(b, Try(cuda.Open(cuda.WithDevice(a.Device()))).Must(t))).Err, cu.CUDA_ERROR_UNKNOWN)
		enabled(0)
		OK(t, a.Device().Reset())
	})
}

func TestClosingEitherContextEndsTheAccess(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, a, b *cuda.Context) {
		d.SetPeers()
		there, back := Try(peer.Enable(a, b)).Must(t), Try(peer.Enable(b, a)).Must(t)
		OK(t, b.Close())
		Equal(t, "live shares", d.Live()["share"], 0)
		OK(t, errors.Join(there.Close(), back.Close()))
		WantError(t, Try(peer.Enable(a, b)).Err, cuda.ErrClosed)
	})
}
