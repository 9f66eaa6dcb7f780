package peer_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/cuda/peer"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/sys/cu"
)

// takeTurns has the owner, the borrower and the owner work on a slice, each on a
// stream that only the slice ties to the rest.
func takeTurns(t *testing.T, c, owner *cuda.Context) {
	t.Helper()
	access, err := peer.Enable(c, owner)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	OK(t, err)
	s, work, theirs := c.Stream(), Try(c.NewStream()).Must(t), Try(owner.NewStream()).Must(t)
	OK(t, AddSlowly(s, Try(cuda.Alloc[uint32](s, 1)).Must(t), 0)) // loading a kernel would wait for the GPU
	d := Try(cuda.Upload(theirs, Count(0, 100))).Must(t)
	OK(t, AddSlowly(theirs, d, 1000))
	var kept cuda.Slice[uint32]
	seen := Try(cuda.Alloc[uint32](s, 90)).Must(t)
	OK(t, peer.Borrow(access, s, d.Slice(10, 100), owner.Stream(), func(view cuda.Slice[uint32]) error {
		kept = view
		return errors.Join(seen.Copy(work, view), AddSlowly(work, view, 5000))
	}))
	OK(t, access.Close())
	WantElems(t, theirs, d, slices.Concat(Count(1000, 10), Count(6010, 90)))
	WantElems(t, s, seen, Count(1010, 90))
	WantError(t, kept.Fill(s, 0), cuda.ErrClosed)
}

func TestBorrowedWorkIsOrderedAgainstTheOwners(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { takeTurns(t, ctx, devicetest.Open(t, ctx.Device())) })
}

func TestBorrowingFromASeparateContext(t *testing.T) {
	takeTurns(t, devicetest.GPU(t), devicetest.GPU(t, cuda.WithSeparateContext()))
}

func TestBorrowingFromASecondGPU(t *testing.T) {
	gpus := Try(cuda.Devices()).Must(t)
	if len(gpus) < 2 {
		t.Skip("needs two GPUs")
	}
	takeTurns(t, devicetest.Open(t, gpus[0]), devicetest.Open(t, gpus[1]))
}

func TestBorrowRefusesMistakes(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, c *cuda.Context) {
		owner := devicetest.Open(t, c.Device())
		access, s, from := Try(peer.Enable(c, owner)).Must(t), c.Stream(), owner.Stream()
		d := Try(cuda.Alloc[uint32](from, 4)).Must(t)
		write := func(view cuda.Slice[uint32]) error { return view.Fill(s, 1) }
		WantError(t, peer.Borrow(access, s, d.ReadOnly(), from, write), cuda.ErrReadOnly)
		WantError(t, peer.Borrow(access, from, d, s, write), nil, "in that order")
		WantError(t, peer.Borrow(access, s, Try(cuda.Alloc[uint32](s, 4)).Must(t), from, write), nil, "another context")
		WantError(t, peer.Borrow(access, s, Try(cuda.AllocHost[uint32](owner, 4)).Must(t), from, write), nil, "not device memory")
		WantError(t, peer.Borrow(access, nil, d, from, write), nil, "stream is nil")
		WantError(t, peer.Borrow(access, s, d, from, nil), nil, "function is nil")
		WantError(t, peer.Borrow(nil, s, d, from, write), nil, "access is nil")
		WantError(t, Try(graph.Capture(c, func(s *cuda.Stream) error { return peer.Borrow(access, s, d, from, write) })).Err, nil, "can't capture")
		OK(t, peer.Borrow(access, s, d.Slice(0, 0), from, write))
		OK(t, access.Close())
		WantError(t, peer.Borrow(access, s, d, from, write), cuda.ErrClosed)
		WantElems(t, from, d, make([]uint32, 4))
	})
}

func TestWhatKeepsABorrowedSliceIsRefusedAfterTheLoan(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, c *cuda.Context) {
		owner := devicetest.Open(t, c.Device())
		access, s, from := Try(peer.Enable(c, owner)).Must(t), c.Stream(), owner.Stream()
		var (
			exec  *graph.Exec
			table cuda.Slice[cuda.DevicePtr]
		)
		OK(t, peer.Borrow(access, s, Try(cuda.Alloc[uint32](from, 4)).Must(t), from, func(view cuda.Slice[uint32]) error {
			exec = Try(Try(graph.Capture(c, func(s *cuda.Stream) error { return view.Fill(s, 1) })).Must(t).Instantiate()).Must(t)
			table = Try(cuda.PointerTable(s, view)).Must(t)
			return exec.Launch(s)
		}))
		WantError(t, exec.Launch(s), cuda.ErrClosed, "the loan of the slice has ended")
		WantError(t, s.Lend(func(cu.CUstream) error { return nil }, table), cuda.ErrClosed, "the loan of the slice has ended")
		OK(t, access.Close())
	})
}
