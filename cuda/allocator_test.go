package cuda_test

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

// arena cuts one block into pieces, and starts over when all are back.
type arena struct {
	mu        sync.Mutex
	base      cuda.DevicePtr
	next      int
	live      map[cuda.DevicePtr]int
	hostBytes int
	resets    int
	freeError error
}

const arenaBytes = 16 << 20

func (a *arena) Alloc(c *cuda.Context, bytes int) (p cuda.DevicePtr, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.base == 0 {
		if a.base, err = (cuda.Plain{}).Alloc(c, arenaBytes); err != nil {
			return 0, err
		}
		a.live = map[cuda.DevicePtr]int{}
	}
	if len(a.live) == 0 {
		a.next = 0
	}
	if bytes > arenaBytes-a.next {
		return 0, cuda.ErrOutOfMemory
	}
	p = a.base + cuda.DevicePtr(a.next)
	a.live[p], a.next = bytes, a.next+(bytes+15)&^15
	return p, nil
}

func (a *arena) Free(_ *cuda.Context, p cuda.DevicePtr, bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.live[p] != bytes {
		return fmt.Errorf("%d bytes at %#x were never allocated", bytes, p)
	}
	delete(a.live, p)
	return a.freeError
}

func (a *arena) AllocHost(c *cuda.Context, bytes int) ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hostBytes += bytes
	return cuda.Plain{}.AllocHost(c, bytes)
}

func (a *arena) FreeHost(c *cuda.Context, mem []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hostBytes -= len(mem)
	return cuda.Plain{}.FreeHost(c, mem)
}

func (a *arena) MemoryInfo(*cuda.Context) (free, total int, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return arenaBytes - a.next, arenaBytes, nil
}

func (a *arena) Reset(c *cuda.Context) error {
	a.resets++
	return cuda.Plain{}.Free(c, a.base, arenaBytes)
}

func (a *arena) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.live)
}

func (a *arena) holds(d cuda.AnySlice) bool { return d.Raw()-a.base < arenaBytes }

func eachWithArena(t *testing.T, test func(*testing.T, *cuda.Context, *arena)) {
	for _, device := range devicetest.Devices(t) {
		t.Run(devicetest.Name(device), func(t *testing.T) {
			a := new(arena)
			test(t, devicetest.Open(t, device, cuda.WithAllocator(a), cuda.WithHeapSize(1<<20)), a)
		})
	}
}

// driverCalls returns the log of the driver calls that f makes.
func driverCalls(f func()) string {
	var log strings.Builder
	cuda.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
	func() {
		defer cuda.SetLogger(nil)
		f()
	}()
	return log.String()
}

func TestAUsersAllocatorServesAllOfAContextsMemory(t *testing.T) {
	eachWithArena(t, func(t *testing.T, ctx *cuda.Context, a *arena) {
		s := ctx.Stream()
		log := driverCalls(func() {
			d, sums := upload(t, s, series(1, 100_000)...), zeros[int](t, s, 1)
			clone, w := try(d.Clone(s)).must(t), try(cuda.Constant(ctx, &weights)).must(t)
			equal(t, "in the arena", a.holds(d) && a.holds(clone) && a.holds(sums) && a.holds(w), true)
			ok(t, launchGather(s, one, sums, 10))
			wantElems(t, s, sums, 45)
			wantElems(t, s, clone, series(1, 100_000)...)
		})
		if !ctx.Device().IsCPU() {
			equal(t, "the driver's allocations", strings.Count(log, "cuMemAlloc"), 1)
		}
		before := a.hostBytes
		try(cuda.AllocHost[byte](ctx, 5000)).must(t)
		equal(t, "host bytes", a.hostBytes-before, 5000)
		free, total, err := ctx.MemoryInfo()
		ok(t, err)
		equal(t, "memory", [2]int{free, total}, [2]int{arenaBytes - a.next, arenaBytes})

		ok(t, ctx.Close())
		equal(t, "left, host bytes and resets", [3]int{a.count(), a.hostBytes, a.resets}, [3]int{0, 0, 1})
	})
}

func TestAFullAllocatorIsCalledAgainAfterCollection(t *testing.T) {
	eachWithArena(t, func(t *testing.T, ctx *cuda.Context, a *arena) {
		for range 10 {
			zeros[byte](t, ctx.Stream(), arenaBytes/3)
		}
	})
}

func TestAllocFromUsesTheGivenAllocator(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, a := ctx.Stream(), new(arena)
		d := try(cuda.AllocFrom[uint32](s, a, 2)).must(t)
		ok(t, d.Fill(s, 3))
		wantElems(t, s, d, 3, 3)
		equal(t, "in the arena", a.holds(d), true)
		ok(t, d.Close())
		equal(t, "left", a.count(), 0)
		ok(t, a.Reset(ctx))
		wantText(t, errorOf(cuda.AllocFrom[int](s, nil, 1)), "allocator is nil")
	})
}

func TestCleanupWaitsForTheLastPause(t *testing.T) {
	eachWithArena(t, func(t *testing.T, ctx *cuda.Context, a *arena) {
		s, event := newStream(t, ctx), try(ctx.NewEvent()).must(t)
		d := try(cuda.AllocUninit[int](s, 1)).must(t)
		outer, inner := ctx.PauseCleanup(), ctx.PauseCleanup()
		during := driverCalls(func() {
			ok(t, errors.Join(d.Close(), s.Close(), event.Close()))
			inner()
			inner()
		})
		equal(t, "allocations while paused", a.count(), 1)
		equal(t, "driver calls while paused", during, "")
		after := driverCalls(outer)
		equal(t, "allocations", a.count(), 0)
		if !ctx.Device().IsCPU() {
			wantText(t, errors.New(after), "cuStreamDestroy", "cuEventDestroy")
		}
	})
}

func TestAnErrorInBackgroundCleanupSurfacesAtTheNextWait(t *testing.T) {
	eachWithArena(t, func(t *testing.T, ctx *cuda.Context, a *arena) {
		s, broken := ctx.Stream(), errors.New("broken")
		a.freeError = broken
		try(cuda.AllocUninit[int](s, 1)).must(t)
		var err error
		eventually(t, "the report", func() bool { runtime.GC(); err = s.Sync(); return err != nil })
		wantIs(t, err, broken)
		ok(t, s.Sync())

		kept := try(cuda.AllocUninit[int](s, 1)).must(t)
		wantIs(t, ctx.Close(), broken)
		runtime.KeepAlive(kept)
	})
}

func TestPoolsKeepMemoryUntilTrimmed(t *testing.T) {
	const size = 100 << 20
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	for _, pool := range []*cuda.Pool{try(ctx.NewPool()).must(t), try(ctx.Pool()).must(t)} {
		stats := func() cuda.PoolStats {
			ok(t, ctx.Sync())
			return try(pool.Stats()).must(t)
		}
		d := try(cuda.AllocFrom[byte](s, pool, size)).must(t)
		equal(t, "pool", try(ctx.PointerInfo(d.Raw())).must(t).Pool, pool.Raw())
		equal(t, "used", stats().Used, size)
		ok(t, d.Close())
		if st := stats(); st.Used != 0 || st.PeakUsed != size || st.Reserved < size {
			t.Errorf("after Close: %+v", st)
		}
		ok(t, pool.Trim(0))
		ok(t, pool.ResetPeaks())
		equal(t, "after Trim", stats(), cuda.PoolStats{})

		ok(t, pool.SetReleaseThreshold(0))
		equal(t, "threshold", try(pool.ReleaseThreshold()).must(t), 0)
		ok(t, pool.Free(ctx, try(pool.Alloc(ctx, size)).must(t), size))
		stats()
		equal(t, "reserved above the threshold", stats().Reserved, 0)

		equal(t, "access", try(pool.Access(ctx.Device())).must(t), cu.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
		ok(t, pool.SetAccess(ctx.Device(), cu.CU_MEM_ACCESS_FLAGS_PROT_READWRITE))
		wantText(t, pool.SetAccess(ctx.Device(), cu.CU_MEM_ACCESS_FLAGS_PROT_NONE), "cuMemPoolSetAccess")

		last := try(cuda.AllocFrom[byte](s, pool, 2)).must(t)
		ok(t, pool.Close())
		ok(t, last.Fill(s, 1))
		wantElems(t, s, last, 1, 1)
	}
}
