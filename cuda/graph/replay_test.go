package graph_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestAReplayIsOrderedAgainstOtherStreams(t *testing.T) {
	each(t, func(r rig) {
		in, out, before, after := r.upload(0), r.upload(0), r.stream(), r.stream()
		x := r.instantiate(r.capture(func(s *cuda.Stream) error { return launchSlowGet(s, one, out, in) }))
		for v := uint32(1); v < 4; v++ {
			r.ok(launchSlowSet(before, one, in, 0), launchSlowSet(before, one, in, v), x.Launch(r.s), in.Fill(before, 99))
			same(r, "what the replay read", must(out.At(after, 0))(r), v)
		}
	})
}

// watched returns a slice that notes when its memory is released.
func watched(r rig, freed *atomic.Bool, v uint32) words {
	owner := r.upload(v)
	r.ok(r.s.Sync())
	return must(cuda.AdoptSlice[uint32](r.ctx, owner.Raw(), 1, func() error {
		freed.Store(true)
		return owner.Close()
	}))(r)
}

func TestGraphsKeepTheirSlicesUntilTheyAreGone(t *testing.T) {
	each(t, func(r rig) {
		var closedFreed, forgottenFreed atomic.Bool
		alive := func(when string) {
			r.Helper()
			collect()
			same(r, "freed "+when, closedFreed.Load() || forgottenFreed.Load(), false)
		}
		closed, out, e := watched(r, &closedFreed, 1), r.upload(0), must(r.ctx.NewEvent())(r)
		g := r.capture(func(s *cuda.Stream) error {
			return errors.Join(launchMix(s, one, out, closed, 0), launchMix(s, one, out, watched(r, &forgottenFreed, 2), 0), e.Record(s))
		})
		r.ok(closed.Close(), e.Close())
		alive("under the graph")
		x := r.instantiate(g)
		r.ok(g.Close())
		alive("under the instance")
		r.ok(launchSlowSet(r.s, one, out, 0), x.Launch(r.s), x.Close())
		holds(r, out, 33)
		r.eventually("freeing", func() bool { return closedFreed.Load() && forgottenFreed.Load() })
	})
}

func TestForgottenAndReplacedWorkIsFreed(t *testing.T) {
	each(t, func(r rig) {
		var replaced, forgotten atomic.Bool
		out, e := r.upload(0), must(r.ctx.NewEvent())(r)
		g := r.capture(func(s *cuda.Stream) error { return errors.Join(out.Copy(s, watched(r, &replaced, 1)), e.Record(s)) })
		x := r.instantiate(g)
		r.ok(graph.Copies(g, out)[0].Set(out, watched(r, &forgotten, 2)), x.Update(g))
		r.eventually("freeing what was replaced", replaced.Load)
		runtime.KeepAlive(g)
		runtime.KeepAlive(x)
		r.eventually("freeing what a forgotten graph used", forgotten.Load)
	})
}

func TestGoroutinesReplayUpdateAndCloseAtOnce(t *testing.T) {
	each(t, func(r rig) {
		const goroutines, replays = 8, 50
		count := r.upload(0)
		g := r.capture(func(s *cuda.Stream) error { return launchTick(s, one, count, 1<<30) })
		shared, node := r.instantiate(g), graph.Kernels(g, tickKernel())[0]
		var wg sync.WaitGroup
		for range goroutines {
			s, own := r.stream(), r.instantiate(g)
			wg.Go(func() {
				for i := range uint32(replays) {
					err := errors.Join(shared.Launch(s), own.Launch(s), node.Set(one, tickArgs{Count: count, Every: 1<<30 + i}), shared.Update(g))
					if err != nil {
						r.Error(err)
					}
				}
				if err := errors.Join(own.Close(), s.Close()); err != nil {
					r.Error(err)
				}
			})
		}
		wg.Wait()
		holds(r, count, 2*goroutines*replays)

		wg.Go(func() {
			for shared.Launch(r.s) == nil && shared.Update(g) == nil && errorOf(g.Instantiate()) == nil {
				runtime.Gosched()
			}
		})
		collect()
		r.ok(r.ctx.Close())
		wg.Wait()
		r.refused(shared.Launch(r.s), cuda.ErrClosed, "context")
		r.ok(shared.Close(), g.Close())
	})
}

func TestASliceCanBeDetachedOnceItsGraphIsClosed(t *testing.T) {
	each(t, func(r rig) {
		count := r.upload(0)
		g := r.capture(func(s *cuda.Stream) error { return launchTick(s, one, count, 1<<30) })
		must(g.AddHost(func() error { time.Sleep(20 * time.Millisecond); return nil }, nil))(r)
		x := r.instantiate(g)
		r.ok(g.Close(), x.Launch(r.s))
		_, _, err := count.Detach()
		r.refused(err, nil, "tied to something else")
		r.ok(x.Close())
		p, free, err := count.Detach()
		r.ok(err)
		holds(r, must(cuda.AdoptSlice[uint32](r.ctx, p, 1, free))(r), 1)
	})
}

// residentBytes is zero where the system doesn't say.
func residentBytes() int {
	var size, pages int
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return pages * os.Getpagesize()
}

func TestTenThousandReplaysLeaveMemoryFlat(t *testing.T) {
	each(t, func(r rig) {
		state, in, out := r.upload(1, 2, 3, 4), r.upload(1, 2, 3, 4), r.upload(1, 2, 3, 4)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error { return pipeline(s, state, in, out) }))
		used := func(replays int) (heap, device int) {
			r.replay(x, replays)
			r.ok(r.s.Sync())
			collect()
			var stats runtime.MemStats
			runtime.ReadMemStats(&stats)
			if pool, err := r.ctx.Pool(); err == nil {
				return int(stats.HeapAlloc), must(pool.Stats())(r).Used
			}
			free, total, err := r.ctx.MemoryInfo()
			r.ok(err)
			return int(stats.HeapAlloc), total - free
		}
		heap, device := used(2000)
		resident := residentBytes()
		heapAfter, deviceAfter := used(10_000)
		if grown := residentBytes() - resident; !r.ctx.Device().IsCPU() && grown > 4<<20 {
			r.Errorf("the process, with its driver, grew by %d bytes", grown)
		}
		same(r, "device memory in use", deviceAfter, device)
		if heapAfter-heap > 80_000 { // under a word for each
			r.Errorf("Go's heap grew from %d to %d bytes", heap, heapAfter)
		}
		runtime.KeepAlive(x)
	})
}

func TestAReplayDoesNotAllocate(t *testing.T) {
	r := newRig(t, devicetest.GPU(t))
	d := r.upload(0)
	x := r.instantiate(r.capture(func(s *cuda.Stream) error { return launchMix(s, one, d, d, 1) }))
	var err error
	same(r, "allocations", testing.AllocsPerRun(200, func() { err = x.Launch(r.s) }), 0)
	r.ok(err)
}
