package peer_test

import (
	"testing"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/peer"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
)

func TestPanicsSpreadBothWaysAcrossALoan(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, c *cuda.Context) {
		const file, message = "gather.go", "algo: index 1 at position 0 is out of range for 1 elements"
		owner := devicetest.Open(t, c.Device())
		access, s, from := Try(peer.Enable(c, owner)).Must(t), c.Stream(), owner.Stream()
		d, seen := Try(cuda.Alloc[uint32](from, 1)).Must(t), Try(cuda.Upload(s, []uint32{1})).Must(t)
		OK(t, peer.Borrow(access, s, d, from, func(view cuda.Slice[uint32]) error { return algo.Gather(s, view, seen, seen) }))
		Panics(t, Try(d.At(from, 0)).Err, file, message)
		Panics(t, s.Sync(), file, message)

		OK(t, peer.Borrow(access, s, d.ReadOnly(), from, func(view cuda.Slice[uint32]) error { return seen.Copy(s, view) }))
		Panics(t, Try(seen.At(s, 0)).Err, file, message)

		OK(t, peer.Borrow(access, s, d, from, func(view cuda.Slice[uint32]) error { return view.Fill(s, 3) }))
		WantElems(t, from, d, []uint32{3})
		OK(t, access.Close())
	})
}
