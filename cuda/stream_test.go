package cuda_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestCancellingEndsTheWaitAndNotTheWork(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		equal(t, "own stream", ctx.Stream(), s)
		d, src := zeros[uint32](t, s, 2), upload[uint32](t, s, 1, 2)
		event := try(ctx.NewEvent()).must(t)
		g := newGate(t, ctx).blockThenCopy(s, d, src)
		ok(t, launchPoke(s, one, src, 2))
		ok(t, event.Record(s))
		wantBusy(t, s)
		for _, wait := range []func(context.Context) error{s.Wait, event.Wait} {
			brief, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
			equal(t, "wait", wait(brief), context.DeadlineExceeded)
			cancel()
		}
		g.open()
		wantPanic(t, s.Wait(t.Context()))
		equal(t, "idle", try(s.Finished()).must(t), true)
		wantElems(t, s, d, 1, 2)
	})
}

func TestAWaitDoesNotCoverLaterWork(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		first, second := newGate(t, ctx), newGate(t, ctx)
		first.block(s)
		done := s.Done()
		second.block(s)
		first.open()
		ok(t, <-done)
		wantBusy(t, s)
		second.open()
	})
}

func TestDoneAndCallbacksReceiveTheError(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := newStream(t, ctx)
		d := zeros[uint32](t, s, 1)
		called := make(chan error, 3)
		callback := func(err error) { called <- err }
		g := newGate(t, ctx).block(s)
		ok(t, launchPoke(s, one, d, 1))
		first, second := s.Done(), s.Done()
		ok(t, s.AfterFunc(callback))
		wantBusy(t, s)
		equal(t, "early results", len(first)+len(called), 0)
		g.open()
		wantPanic(t, <-first)
		wantPanic(t, <-second)
		wantPanic(t, <-called)
		ok(t, s.Sync())

		// A callback leaves the error for a wait, and not for later callbacks.
		ok(t, launchPoke(s, one, d, 1))
		ok(t, s.AfterFunc(callback))
		wantPanic(t, <-called)
		ok(t, s.AfterFunc(callback))
		ok(t, <-called)
		wantPanic(t, s.Sync())

		ok(t, s.Close())
		wantIs(t, <-s.Done(), cuda.ErrClosed)
		wantIs(t, s.AfterFunc(callback), cuda.ErrClosed)
	})
}

func TestAHundredThousandCallbacksRun(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := zeros[uint32](t, s, 1)
		var wg sync.WaitGroup
		var failed atomic.Int32
		n := 100_000
		if testing.Short() {
			n = 5000
		}
		for i := range n {
			if i%100 == 0 {
				ok(t, d.Fill(s, uint32(i)))
			}
			wg.Add(1)
			ok(t, s.AfterFunc(func(err error) {
				if err != nil {
					failed.Add(1)
				}
				wg.Done()
			}))
		}
		wg.Wait()
		equal(t, "failures", failed.Load(), 0)
	})
}

func TestCallbacksMayCallBlockAndPanic(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := upload[uint32](t, s, 41)
		release, results := make(chan struct{}), make(chan error)
		ok(t, s.AfterFunc(func(error) { <-release }))
		ok(t, s.AfterFunc(func(error) { results <- errors.Join(d.Fill(s, 42), s.Sync(), ctx.Sync()) }))
		ok(t, <-results)
		wantElems(t, s, d, 42)

		ok(t, s.AfterFunc(func(error) { panic("oops") }))
		var err error
		eventually(t, "the report of the panic", func() bool { err = s.Sync(); return err != nil })
		wantText(t, err, "a callback panicked: oops")

		ok(t, s.AfterFunc(func(error) { results <- ctx.Close() }))
		ok(t, <-results)
		close(release)
	})
}

func threadCount() int {
	sample := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestTenThousandWaitersTakeFewThreads(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d, event := upload[uint32](t, s, 5), try(ctx.NewEvent()).must(t)
		g := newGate(t, ctx).block(s)
		ok(t, event.Record(s))
		before := threadCount()
		var started, finished sync.WaitGroup
		errs := make([]error, 10_000)
		for i := range errs {
			started.Add(1)
			finished.Go(func() {
				started.Done()
				switch i % 20 {
				case 0:
					errs[i] = errorOf(d.At(s, 0))
				case 1, 2:
					errs[i] = event.Sync()
				default:
					errs[i] = s.Sync()
				}
			})
		}
		started.Wait()
		time.Sleep(50 * time.Millisecond)
		grown := threadCount() - before
		t.Logf("%d more threads", grown)
		if grown > 16+3*runtime.GOMAXPROCS(0) {
			t.Errorf("waiting took %d more threads", grown)
		}
		g.open()
		finished.Wait()
		ok(t, errors.Join(errs...))
	})
}

func TestForkJoinAndEventsOrderStreams(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		event := try(ctx.NewEvent(cuda.WithoutTiming())).must(t)
		for name, follower := range map[string]func() *cuda.Stream{
			"fork": func() *cuda.Stream { return try(s.Fork()).must(t) },
			"join": func() *cuda.Stream {
				next := newStream(t, ctx)
				ok(t, next.Join(s))
				return next
			},
			"event": func() *cuda.Stream {
				next := newStream(t, ctx)
				ok(t, event.Record(s))
				ok(t, next.WaitFor(event))
				return next
			},
		} {
			t.Log(name)
			d, src := zeros[uint32](t, s, 1), upload[uint32](t, s, 8)
			g := newGate(t, ctx).blockThenCopy(s, d, src)
			next := follower()
			wantBusy(t, next)
			g.open()
			wantElems(t, next, d, 8)
		}
	}, cuda.WithoutOrdering())
}

func TestEventsTimeWork(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		start, end := try(ctx.NewEvent()).must(t), try(ctx.NewEvent(cuda.WithBlockingWait())).must(t)
		equal(t, "done before any record", try(end.Finished()).must(t), true)
		wantText(t, errorOf(end.Since(start)), "time events")

		g := newGate(t, ctx)
		began := time.Now()
		ok(t, start.Record(s))
		g.block(s).awaitReached()
		ok(t, end.Record(s))
		equal(t, "done", try(end.Finished()).must(t), false)
		g.openSoon()
		if took := try(end.Since(start)).must(t); took < 29*time.Millisecond || took > time.Since(began)+time.Millisecond {
			t.Errorf("the events are %v apart, within %v on the host", took, time.Since(began))
		}
		equal(t, "done", try(end.Finished()).must(t), true)

		untimed := try(ctx.NewEvent(cuda.WithoutTiming())).must(t)
		ok(t, untimed.Record(s))
		wantText(t, errorOf(untimed.Since(start)), "untimed")
		other := devicetest.Open(t, ctx.Device())
		wantText(t, start.Record(other.Stream()), "event belongs to another context")
		ok(t, other.Stream().WaitFor(start))
		ok(t, start.Close())
		wantIs(t, start.Record(s), cuda.ErrClosed)
		wantIs(t, start.Sync(), cuda.ErrClosed)
	})
}

func TestSlicesOutliveTheirStream(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := newStream(t, ctx)
		d, src := zeros[uint32](t, s, 1), upload[uint32](t, s, 3)
		g := newGate(t, ctx).blockThenCopy(s, d, src)
		ok(t, s.Close())
		wantIs(t, s.Sync(), cuda.ErrClosed)
		wantIs(t, d.Fill(s, 0), cuda.ErrClosed)
		g.openSoon()
		ok(t, ctx.Stream().Close())
		wantElems(t, ctx.Stream(), d, 3)
	})
}

func TestStreamPriorityAndFlags(t *testing.T) {
	ctx := devicetest.GPU(t)
	lowest, highest, err := ctx.PriorityRange()
	ok(t, err)
	if highest >= lowest {
		t.Errorf("priorities run from %d to %d", lowest, highest)
	}
	for asked, want := range map[int]int{lowest: lowest, highest: highest, -1 << 40: highest} {
		equal(t, "priority", try(newStream(t, ctx, cuda.WithPriority(asked)).Priority()).must(t), want)
	}
	equal(t, "flags", try(ctx.Stream().Flags()).must(t), cu.CU_STREAM_NON_BLOCKING)

	tied, legacy := newStream(t, ctx, cuda.WithLegacySync()), try(ctx.LegacyStream()).must(t)
	equal(t, "flags", try(tied.Flags()).must(t), cu.CU_STREAM_DEFAULT)
	d, e := zeros[uint32](t, ctx.Stream(), 1), zeros[uint32](t, ctx.Stream(), 1)
	ok(t, ctx.Sync())
	g := newGate(t, ctx).block(legacy)
	ok(t, d.Fill(tied, 1))
	ok(t, e.Fill(ctx.Stream(), 2))
	wantElems(t, ctx.Stream(), e, 2)
	wantBusy(t, tied)
	g.open()
	wantElems(t, legacy, d, 1)
}

func TestAPerThreadStreamIsOnlyForItsThread(t *testing.T) {
	ctx := devicetest.GPU(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := try(ctx.PerThreadStream()).must(t)
	d, src := zeros[uint32](t, s, 1), upload[uint32](t, s, 6)
	newGate(t, ctx).blockThenCopy(s, d, src).openSoon()
	var wg sync.WaitGroup
	wg.Go(func() {
		wantElems(t, ctx.Stream(), d, 6)
		wantText(t, d.Fill(s, 0), "per-thread stream is only for")
		if err := s.Sync(); err != nil {
			t.Error(err)
		}
	})
	wg.Wait()
	wantElems(t, s, d, 6)
}
