package cuda_test

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

const testLimit = 64 << 20

func memoryInUse(tb testing.TB, ctx *cuda.Context) int {
	tb.Helper()
	ok(tb, ctx.Sync())
	ok(tb, ctx.Trim())
	free, total, err := ctx.MemoryInfo()
	ok(tb, err)
	return total - free
}

// request is what a server's handler might do.
func request(ctx *cuda.Context, id uint32) error {
	s, err := ctx.NewStream()
	if err != nil {
		return err
	}
	values := series(id, 1+int(id%50))
	x, errX := cuda.Upload(s, values)
	y, errY := cuda.Alloc[uint32](s, len(values))
	for i := range values {
		values[i] += id
	}
	err = errors.Join(errX, errY, launchMix(s, one, y, x, id, 0), x.Copy(s, y), y.Close(), check(s, x, values))
	if id%3 == 0 { // the rest is left to the collector
		return err
	}
	return errors.Join(err, x.Close(), s.Close())
}

func TestAThousandGoroutinesShareTwoContexts(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		contexts := []*cuda.Context{ctx, devicetest.Open(t, ctx.Device(), cuda.WithSeparateContext(), cuda.WithMemoryLimit(testLimit))}
		for _, c := range contexts {
			ok(t, request(c, 1))
		}
		goroutines := runtime.NumGoroutine()
		var stop atomic.Bool
		var collector, wg sync.WaitGroup
		collector.Go(func() {
			for !stop.Load() {
				runtime.GC()
			}
		})
		errs := make([]error, 1000)
		for g := range errs {
			wg.Go(func() {
				for turn := range 2 {
					errs[g] = errors.Join(errs[g], request(contexts[(g+turn)%2], uint32(g)))
				}
			})
		}
		wg.Wait()
		stop.Store(true)
		collector.Wait()
		ok(t, errors.Join(errs...))
		for _, c := range contexts {
			eventually(t, "freeing all slices", func() bool {
				runtime.GC()
				return memoryInUse(t, c)%(8<<10) == 0 && memoryInUse(t, c) <= 16*8<<10 // what streams share
			})
		}
		eventually(t, "the end of all goroutines", func() bool { return runtime.NumGoroutine() <= goroutines })
	}, cuda.WithMemoryLimit(testLimit))
}

func forgetSlices(t *testing.T, s *cuda.Stream, bytes, count int) {
	for i := range count {
		d := try(cuda.AllocUninit[uint32](s, bytes/4)).must(t)
		ok(t, launchPoke(s, one, d, i))
	}
	ok(t, s.Sync())
}

func TestForgottenSlicesAreCollectedAtTheLimit(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		kept := upload(t, s, series(1, 1000)...)
		forgetSlices(t, s, testLimit/7, 70)

		big := try(cuda.AllocUninit[byte](s, testLimit*2/3)).must(t)
		wantIs(t, errorOf(cuda.AllocUninit[byte](s, testLimit/2)), cuda.ErrOutOfMemory)
		ok(t, big.Close())
		try(cuda.AllocUninit[byte](s, testLimit/2)).must(t)
		wantElems(t, s, kept, series(1, 1000)...)
	}, cuda.WithMemoryLimit(testLimit))
}

// This fills the card, so other packages' tests can't run beside it.
func TestSlowTenTimesTheGPUsMemoryIsAllocatedAndNeverClosed(t *testing.T) {
	testenv.Slow(t)
	ctx := devicetest.GPU(t)
	forgetSlices(t, ctx.Stream(), ctx.Device().Memory()/8, 80)
}

func TestAReaderOutlivesCloseAndCollection(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		a, b := ctx.Stream(), newStream(t, ctx)
		for _, n := range []int{100, 3 << 20} { // kept for reuse, and not
			for _, drop := range []func(cuda.Slice[uint32]){
				func(d cuda.Slice[uint32]) { ok(t, d.Close()) },
				func(cuda.Slice[uint32]) { runtime.GC(); time.Sleep(time.Millisecond) },
			} {
				src, out := try(cuda.AllocUninit[uint32](a, n)).must(t), zeros[uint32](t, b, 100)
				ok(t, src.Slice(0, 100).CopyFrom(a, series(7, 100)))
				g := newGate(t, ctx).blockThenCopy(b, out, src)
				drop(src)
				// If the memory were free, these would take it and overwrite it.
				for _, s := range []*cuda.Stream{a, b} {
					next := try(cuda.AllocUninit[uint32](s, n)).must(t)
					ok(t, next.Slice(0, 100).Fill(a, 0))
				}
				g.openSoon()
				wantElems(t, b, out, series(7, 100)...)
			}
		}
	})
}

func TestCloseIsSafeAtAnyTime(t *testing.T) {
	for _, device := range devicetest.Devices(t) {
		t.Run(devicetest.Name(device), func(t *testing.T) {
			for round := range 10 {
				ctx := devicetest.Open(t, device)
				s := newStream(t, ctx)
				d, event := zeros[uint32](t, s, 100_000), try(ctx.NewEvent()).must(t)
				host := try(cuda.AllocHost[uint32](ctx, d.Len())).must(t)
				uses := []func() error{
					func() error { return launchMix(s, one, d.Slice(0, 9), d.Slice(0, 9), 1, 0) },
					func() error { return d.Download(s, make([]uint32, d.Len())) },
					func() error { return d.CopyFrom(ctx.Stream(), make([]uint32, d.Len())) },
					func() error { return host.Copy(s, d) },
					func() error { return errors.Join(event.Record(s), event.Sync()) },
					func() error { return <-s.Done() },
					func() error { return request(ctx, uint32(round)) },
					func() error { return errorOf(cuda.AllocHost[byte](ctx, 1)) },
					ctx.Sync, ctx.Trim,
				}
				closers := []func() error{d.Close, s.Close, host.Close, event.Close, ctx.Close}
				var wg sync.WaitGroup
				for _, use := range uses {
					wg.Go(func() {
						var err error
						for err == nil {
							err = use()
							time.Sleep(50 * time.Microsecond)
						}
						wantIs(t, err, cuda.ErrClosed)
					})
				}
				for i := range 2 * len(closers) {
					wg.Go(func() {
						time.Sleep(time.Duration(i+1) * time.Millisecond)
						if err := closers[(i+round)%len(closers)](); err != nil {
							t.Error(err)
						}
					})
				}
				wg.Wait()
				for _, use := range uses {
					wantIs(t, use(), cuda.ErrClosed)
				}
			}
		})
	}
}

func TestClosingAContextWaitsForItsWork(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, result := newStream(t, ctx), make([]uint32, 2)
		dst, src := try(cuda.RegisterHost(ctx, result)).must(t), upload[uint32](t, s, 1, 2)
		newGate(t, ctx).blockThenCopy(s, dst, src).openSoon()
		ok(t, ctx.Close())
		ok(t, differ(result, []uint32{1, 2}))
		wantIs(t, errorOf(ctx.NewStream()), cuda.ErrClosed)
		wantIs(t, ctx.Do(func() error { return nil }), cuda.ErrClosed)
	})
}

// The context refers to its own stream, staging buffers and modules, and their cleanups to it.
// A kernel remembers the context of its last launch, even one that failed.
func TestAClosedContextIsCollected(t *testing.T) {
	for _, device := range devicetest.Devices(t) {
		t.Run(devicetest.Name(device), func(t *testing.T) {
			memory := new(arena)
			ctx := try(cuda.Open(cuda.WithDevice(device), cuda.WithAllocator(memory), cuda.WithHeapSize(1<<20))).must(t)
			s, x := ctx.Stream(), zeros[float32](t, ctx.Stream(), 1)
			ok(t, errors.Join(request(ctx, 1), request(ctx, 3), launchDouble(s, one, x), ctx.Close()))
			wantIs(t, launchDouble(s, one, x), cuda.ErrClosed)
			kept := weak.Make(memory)
			eventually(t, "the collection of what only the context refers to", func() bool {
				runtime.GC()
				return kept.Value() == nil
			})
		})
	}
}
