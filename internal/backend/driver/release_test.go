package driver_test

import (
	"errors"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/standin"
)

// closeInUse closes a stream, and one of each thing that its work uses.
func closeInUse(t *testing.T, ctx *cuda.Context, k *cuda.Kernel[args]) {
	t.Helper()
	s, err := ctx.NewStream()
	ok(t, err)
	d, err := cuda.Alloc[int32](s, 1)
	ok(t, err)
	g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return k.Launch(s, cuda.Fill(), args{d}) })
	ok(t, err)
	x, err := g.Instantiate()
	ok(t, err)
	ok(t, errors.Join(x.Launch(s), x.Close(), g.Close(), d.Close(), s.Close()))
}

func TestDeferredReleasesTakeFewThreadsOfASlowDriver(t *testing.T) {
	for _, symbol := range []string{"cuEventRecord", "cuStreamDestroy_v2", "cuGraphExecDestroy", "cuGraphDestroy", "cuMemFreeAsync"} {
		t.Run(symbol, func(t *testing.T) {
			standin.Run(t, standin.Config{}, func(d *standin.Driver) {
				ctx, err := cuda.Open()
				ok(t, err)
				k, resume := kernel(nil), ctx.PauseCleanup()
				for range 100 {
					closeInUse(t, ctx, k)
				}
				d.SetBusy(true)
				if symbol == "cuEventRecord" { // which comes before the wait, and the others after it
					d.Stall(symbol)
					resume()
				} else {
					resume()
					d.Stall(symbol)
					d.SetBusy(false)
				}
				for d.Stalled() == 0 {
					time.Sleep(time.Millisecond)
				}
				time.Sleep(100 * time.Millisecond)
				if n := d.Stalled(); n > 4 {
					t.Errorf("%d threads are in %s", n, symbol)
				}
				d.Stall("")
				d.SetBusy(false)
				if err := ctx.Close(); err != nil || len(d.Live()) > 0 || d.Misuses() > 0 {
					t.Errorf("Close returned %v and left %v, with %d misuses", err, d.Live(), d.Misuses())
				}
			})
		})
	}
}
