package graph_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/sys/cu"
)

var soakFor = flag.Duration("soak", time.Second, "how long the soak test lasts; from a minute on, it needs the GPU to itself")

const (
	soakers     = 64
	soakMemory  = 512 << 20
	soakLongest = 1 << 16
)

// request is one of a server's: it has a stream and a slice, and knows what that should hold.
type request struct {
	s      *cuda.Stream
	rng    *rand.Rand
	d, src words
	want   []uint32
	input  []uint32
}

func (q *request) mixed(k uint32) {
	for i := range q.want {
		q.want[i] = 31*q.want[i] + q.input[i] + k
	}
}

func (q *request) launch() error {
	k := q.rng.Uint32()
	q.mixed(k)
	return launchMix(q.s, cuda.Threads(256), q.d, q.src, k)
}

// copyElsewhere leaves the order of three streams to the runtime, and its slice to the collector.
func (q *request) copyElsewhere() error {
	other, err := q.s.Context().NewStream()
	if err != nil {
		return err
	}
	clone, err := q.d.Clone(other)
	return errors.Join(err, q.d.Fill(q.s, 0), q.d.Copy(other, clone), other.Close())
}

func (q *request) replay() error {
	g, err := graph.Capture(q.s.Context(), func(s *cuda.Stream) error { return launchMix(s, cuda.Threads(256), q.d, q.src, 7) })
	if err != nil {
		return err
	}
	defer g.Close()
	x, err := g.Instantiate()
	if err != nil {
		return err
	}
	q.mixed(7)
	q.mixed(7)
	return errors.Join(x.Launch(q.s), x.Launch(q.s), x.Close())
}

func (q *request) panics() error {
	count, err := cuda.Alloc[uint32](q.s, 1)
	if err = errors.Join(err, launchTick(q.s, one, count, 1), count.Close()); err != nil {
		return err
	}
	if p, ok := errors.AsType[*cuda.PanicError](q.s.Sync()); !ok || p.Message != "run 1" {
		return fmt.Errorf("a kernel that panics gave %w", p)
	}
	return nil
}

func (q *request) cancelWait() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(q.rng.IntN(200))*time.Microsecond)
	defer cancel()
	for i := range min(len(q.want), 3) {
		q.want[i] = 5
	}
	if err := launchSlowSet(q.s, one, q.d.Slice(0, min(len(q.want), 3)), 5); err != nil {
		return err
	}
	if err := q.s.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

// cancelWork ends a kernel that never would, with work behind it, and makes the slice good again.
func (q *request) cancelWork() (err error) {
	hung := func(s *cuda.Stream) error {
		return errors.Join(launchHang(s, one, q.d), launchMix(s, cuda.Threads(256), q.d, q.src, 1))
	}
	if q.rng.IntN(3) == 0 {
		g, err := graph.Capture(q.s.Context(), hung)
		if err != nil {
			return err
		}
		defer g.Close()
		x, err := g.Instantiate()
		if err != nil {
			return err
		}
		defer x.Close()
		hung = x.Launch
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(q.rng.IntN(2000))*time.Microsecond)
	defer cancel()
	if q.rng.IntN(2) == 0 {
		// The context may end before the work is queued, or part of the way.
		stop := q.s.CancelOn(ctx)
		err = errors.Join(hung(q.s), q.d.Download(q.s, make([]uint32, len(q.want))), q.s.Sync())
		stop()
	} else {
		// A second launch might wait for the first, and nothing would cancel that.
		queued := launchHang(q.s, one, q.d)
		<-ctx.Done()
		err = errors.Join(queued, q.s.Cancel(ctx.Err()), q.s.Sync())
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("work that was canceled gave %w", err)
	}
	copy(q.want, q.input)
	return q.d.Copy(q.s, q.src)
}

// exhaust asks for what is within the limit, and can't fit beside the request's own slices.
func (q *request) exhaust() error {
	d, err := cuda.AllocUninit[uint32](q.s, soakMemory/4)
	if !errors.Is(err, cuda.ErrOutOfMemory) {
		return errors.Join(errors.New("all of the memory was granted"), err, d.Close())
	}
	return nil
}

func serve(ctx *cuda.Context, rng *rand.Rand) (err error) {
	q := &request{rng: rng, input: make([]uint32, 1+rng.IntN(1+soakLongest>>rng.IntN(16)))}
	for i := range q.input {
		q.input[i] = rng.Uint32()
	}
	q.want = slices.Clone(q.input)
	if q.s, err = ctx.NewStream(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, q.d.Close(), q.src.Close(), q.s.Close()) }()
	if q.src, err = cuda.Upload(q.s, q.input); err != nil {
		return err
	}
	if q.d, err = q.src.Clone(q.s); err != nil {
		return err
	}
	steps := []func() error{q.launch, q.launch, q.copyElsewhere, q.replay, q.panics, q.cancelWait, q.cancelWork}
	for range 6 {
		step := steps[rng.IntN(len(steps))]
		if rng.IntN(500) == 0 { // each costs several collections
			step = q.exhaust
		}
		if err := step(); err != nil {
			return err
		}
	}
	got := make([]uint32, len(q.want))
	if err := q.d.Download(q.s, got); err != nil || slices.Equal(got, q.want) {
		return err
	}
	return fmt.Errorf("a slice of %d elements is wrong", len(got))
}

// levels are what a long run must not raise.
// Under a limit, the context gives its own account of the device's memory. The driver's
// is of all processes.
type levels struct{ device, driver, heap, goroutines, threads int }

func (r rig) levels() (l levels) {
	for range 2 {
		collect()
		r.ok(r.ctx.Sync(), r.ctx.Trim())
	}
	free, total, err := r.ctx.MemoryInfo()
	r.ok(err)
	var driverFree, driverTotal uint64
	if !r.ctx.Device().IsCPU() {
		r.ok(r.ctx.Do(func() error { return cu.MemGetInfo(&driverFree, &driverTotal) }))
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return levels{total - free, int(driverTotal - driverFree), int(stats.HeapAlloc), runtime.NumGoroutine(), pprof.Lookup("threadcreate").Count()}
}

// fillStages makes the context take a large staging buffer for each soaker, which a short run may
// or may not do. The CPU device's are on Go's heap. A stream that is held up can't give its own back.
func (r rig) fillStages() {
	gate := make(chan struct{})
	defer close(gate)
	for range soakers {
		s, err := r.ctx.NewStream()
		r.ok(err)
		r.Cleanup(func() { r.ok(s.Close()) })
		r.ok(s.Call(func() error { <-gate; return nil }))
		_, err = cuda.Upload(s, make([]uint32, soakLongest))
		r.ok(err)
	}
}

func TestSoak(t *testing.T) {
	each(t, func(r rig) {
		var served atomic.Int64
		run := func(d time.Duration) levels {
			var wg sync.WaitGroup
			for i := range soakers {
				rng, end := rand.New(rand.NewPCG(uint64(d), uint64(i))), time.Now().Add(d)
				wg.Go(func() {
					for ; time.Now().Before(end) && !r.Failed(); served.Add(1) {
						if err := serve(r.ctx, rng); err != nil {
							r.Error(err)
						}
					}
				})
			}
			wg.Wait()
			return r.levels()
		}
		if r.ctx.Device().IsCPU() {
			r.fillStages()
		}
		// The context keeps some buffers once it has needed them, and Go its threads.
		before := run(*soakFor / 5)
		after := run(*soakFor)
		r.Logf("%d requests; before %+v, after %+v", served.Load(), before, after)
		const spareDevice, spareHeap = 1 << 20, 4 << 20
		if after.device > before.device+spareDevice || after.heap > before.heap+spareHeap ||
			after.goroutines > before.goroutines+2 || after.threads > before.threads+soakers/2 {
			r.Error("the levels have risen")
		}
		const spareDriver = 8 << 20
		if *soakFor >= time.Minute && after.driver > before.driver+spareDriver {
			r.Error("the driver has less memory, or another process has taken some")
		}
	}, cuda.WithMemoryLimit(soakMemory))
}
