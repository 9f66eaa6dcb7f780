package cuda_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func scatter(table []int, seed int) {
	for k := range 5 {
		table[(seed+k*k*977)%len(table)] += seed + k
	}
}

func collect(table []int, seed int) (sum int) {
	for k := range 8 {
		sum = 3*sum + table[(seed+k*k*977)%len(table)]
	}
	return sum
}

func scattered(n, seed int) int {
	table := make([]int, n)
	scatter(table, seed)
	return collect(table, seed)
}

// The arrays of these kernels have 125 KiB and 2 KiB.
const largeTable, smallTable = 16000, 256

// largeFrame has all of a block's arrays at once. A thread whose element is negative panics.
//
//weft:kernel
func largeFrame(t gpu.Thread, out []int) {
	var table [largeTable]int
	i := t.Global().X
	scatter(table[:], i+out[i])
	t.Sync()
	out[i] = collect(table[:], i)
}

//go:noinline
func inSmallTable(seed int) int {
	var table [smallTable]int
	scatter(table[:], seed)
	return collect(table[:], seed)
}

//weft:kernel
func smallFrame(t gpu.Thread, out []int) {
	for i := range t.Each(len(out)) {
		out[i] = inSmallTable(i)
	}
}

func collectDeeply(table []int, seed, n int) int {
	if n == 0 {
		return collect(table, seed)
	}
	return -collectDeeply(table, seed, n-1)
}

//weft:kernel
func deepFrame(t gpu.Thread, out []int, n int) {
	var table [largeTable]int
	i := t.Global().X
	scatter(table[:], i)
	out[i] = collectDeeply(table[:], i, n)
}

func wantScattered(t *testing.T, s *cuda.Stream, out cuda.Slice[int], n int) {
	t.Helper()
	got := download(t, s, out)
	for i := 0; i < len(got); i += 1 + i/100 {
		if want := scattered(n, i); got[i] != want {
			t.Fatalf("thread %d computed %d, want %d", i, got[i], want)
		}
	}
}

// manyThreads is more than a GPU of 8 GB has room to give 125 KiB each.
func manyThreads(ctx *cuda.Context) (blocks, threads int) {
	if devicetest.Name(ctx.Device()) == "gpu" {
		return 400, 256
	}
	return 24, 8
}

func TestLargeLocalVariablesRunWithinASmallLimit(t *testing.T) {
	for _, d := range devicetest.Devices(t) {
		t.Run(devicetest.Name(d), func(t *testing.T) {
			limit := 256 << 20
			if devicetest.Simulated(d) {
				limit = 8 << 20
			}
			ctx := devicetest.Open(t, d, cuda.WithMemoryLimit(limit))
			s := ctx.Stream()
			blocks, threads := manyThreads(ctx)
			before := stackSize(t, ctx)
			for _, n := range [][2]int{{1, 1}, {blocks, threads}} {
				shape, out := cuda.Blocks(gpu.Dim{X: n[0]}, gpu.Dim{X: n[1]}), zeros[int](t, s, n[0]*n[1])
				ok(t, launchLargeFrame(s, shape, out))
				wantScattered(t, s, out, largeTable)
				equal(t, "the stack", stackSize(t, ctx), before)

				// A panic leaves slots taken, which must hold up neither other blocks nor the next replay.
				x := try(try(graph.Capture(ctx, func(s *cuda.Stream) error { return launchLargeFrame(s, shape, out) })).must(t).Instantiate()).must(t)
				ok(t, errors.Join(out.Fill(s, 0), out.Set(s, 0, -1), x.Launch(s)))
				wantPanic(t, s.Sync())
				ok(t, errors.Join(ctx.Trim(), out.Fill(s, 0), x.Launch(s)))
				wantScattered(t, s, out, largeTable)
				ok(t, x.Close())
			}
			out := zeros[int](t, s, blocks*threads)
			ok(t, launchSmallFrame(s, cuda.Fill(), out))
			wantScattered(t, s, out, smallTable)
		})
	}
}

// stackSize is zero on a device that has no driver.
func stackSize(t *testing.T, ctx *cuda.Context) int {
	t.Helper()
	if ctx.Raw() == 0 {
		return 0
	}
	return try(ctx.Limit(cu.CU_LIMIT_STACK_SIZE)).must(t)
}

func TestRecursionReservesNoStackForALargeLocalVariable(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := zeros[int](t, s, 32)
		ok(t, launchDeepFrame(s, cuda.Threads(32), out, 10))
		wantScattered(t, s, out, largeTable)
		if size := stackSize(t, ctx); size > 2<<10 {
			t.Errorf("each thread has %d bytes of stack", size)
		}
	})
}

func TestALargeLaunchHasItsVariablesInFrames(t *testing.T) {
	aloneOnGPU(t, func() {
		ctx := devicetest.GPU(t)
		s, before := ctx.Stream(), stackSize(t, ctx)
		out := zeros[int](t, s, 1<<20)
		ok(t, launchSmallFrame(s, cuda.Fill(), out))
		wantScattered(t, s, out, smallTable)
		if size := stackSize(t, ctx); size < 8*smallTable {
			t.Errorf("each thread has only %d bytes of stack", size)
		}
		ok(t, ctx.Trim())
		equal(t, "the stack after Trim", stackSize(t, ctx), before)
	})
}

// framedCode has a frame of some size, which an index that it loads keeps out of registers.
const framedCode = `.version 7.0
.target sm_70
.address_size 64
.visible .entry framed(.param .u64 p) {
	.local .align 8 .b8 frame[%d];
	.reg .b64 %%p, %%i, %%f;
	ld.param.u64 %%p, [p];
	ld.u64 %%i, [%%p+8];
	and.b64 %%i, %%i, 2040;
	mov.u64 %%f, frame;
	add.u64 %%i, %%f, %%i;
	st.local.u64 [%%i], 0;
	ld.local.u64 %%i, [%%f];
	st.u64 [%%p], %%i;
	ret;
}
`

// framed returns a launcher of a kernel that needs so much stack. It takes a slice of two.
func framed(t *testing.T, ctx *cuda.Context, bytes int) func(*cuda.Stream, cuda.Slice[int]) error {
	t.Helper()
	f := try(try(ctx.LoadModule(fmt.Appendf(nil, framedCode, bytes))).must(t).Function("framed")).must(t)
	return func(s *cuda.Stream, x cuda.Slice[int]) error { return f.Launch(s, one, x) }
}

// aloneOnGPU gives a test a process of its own. Once another has lent the context to other code, its stack never shrinks.
func aloneOnGPU(t *testing.T, test func()) {
	t.Helper()
	standin.Isolate(t, func() []string {
		devicetest.GPU(t)
		return []string{"WEFT_DEVICE=" + os.Getenv("WEFT_DEVICE"), "WEFT_LIMITS=" + os.Getenv("WEFT_LIMITS")}
	}, test)
}

// onGPUAndStandIn is for tests that don't look at what kernels compute.
func onGPUAndStandIn(t *testing.T, test func(*testing.T, func(...cuda.Option) *cuda.Context)) {
	t.Run("gpu", func(t *testing.T) {
		aloneOnGPU(t, func() {
			test(t, func(opts ...cuda.Option) *cuda.Context { return devicetest.GPU(t, opts...) })
		})
	})
	t.Run("stand-in", func(t *testing.T) {
		standin.Run(t, standin.Config{MemoryBytes: 8 << 30}, func(*standin.Driver) {
			test(t, func(opts ...cuda.Option) *cuda.Context {
				ctx := try(cuda.Open(opts...)).must(t)
				t.Cleanup(func() { ok(t, ctx.Close()) })
				return ctx
			})
		})
	})
}

func TestTheStackAndTheHeapCountAndAreGivenBack(t *testing.T) {
	onGPUAndStandIn(t, func(t *testing.T, open func(...cuda.Option) *cuda.Context) {
		const limit, heap = 3 << 29, 32 << 20
		ctx := open(cuda.WithMemoryLimit(limit), cuda.WithHeapSize(heap))
		needStack := framed(t, ctx, 2<<10)
		s, before := ctx.Stream(), stackSize(t, ctx)
		used := func() int { // to the MiB
			free, total, err := ctx.MemoryInfo()
			ok(t, err)
			return (total - free) >> 20
		}
		x := zeros[int](t, s, 2)
		ok(t, launchGather(s, one, x, 1))
		equal(t, "the MiB in use with the heap", used(), heap>>20)
		ok(t, needStack(s, x))
		raised, both := stackSize(t, ctx), used()
		if raised < 2<<10 || both <= heap>>20 {
			t.Errorf("a stack of %d bytes leaves %d MiB in use", raised, both)
		}

		g := try(graph.Capture(ctx, func(s *cuda.Stream) error {
			return errors.Join(launchGather(s, one, x, 1), needStack(s, x))
		})).must(t)
		ok(t, ctx.Trim())
		replay := try(g.Instantiate()).must(t)
		ok(t, errors.Join(g.Close(), ctx.Trim(), replay.Launch(s), s.Sync()))
		equal(t, "the MiB that a graph keeps", used(), both)
		equal(t, "the stack that a graph keeps", stackSize(t, ctx), raised)

		ok(t, errors.Join(replay.Close(), ctx.Trim()))
		equal(t, "the MiB in use after Trim", used(), 0)
		equal(t, "the stack after Trim", stackSize(t, ctx), before)

		// They come back, and make way for an allocation that needs their room.
		ok(t, errors.Join(launchGather(s, one, x, 1), needStack(s, x), s.Sync()))
		equal(t, "the MiB in use again", used(), both)
		ok(t, try(cuda.AllocUninit[byte](s, limit-1<<20)).must(t).Close())
		equal(t, "the stack after an allocation", stackSize(t, ctx), before)
	})
}

func TestLaunchesGoOnWhileOthersTrim(t *testing.T) {
	onGPUAndStandIn(t, func(t *testing.T, open func(...cuda.Option) *cuda.Context) {
		ctx := open(cuda.WithHeapSize(1 << 20))
		needStack := framed(t, ctx, 2<<10)
		before := stackSize(t, ctx)
		replayed := func(s *cuda.Stream, x cuda.Slice[int]) error {
			g, err := graph.Capture(ctx, func(s *cuda.Stream) error {
				return errors.Join(needStack(s, x), launchGather(s, one, x, 1), x.Fill(s, 0), launchLargeFrame(s, one, x))
			})
			if err != nil {
				return err
			}
			replay, err := g.Instantiate()
			if err != nil {
				return err
			}
			return errors.Join(g.Close(), replay.Launch(s), replay.Close())
		}
		var results []<-chan error
		for _, work := range slices.Repeat([]func(*cuda.Stream, cuda.Slice[int]) error{
			func(*cuda.Stream, cuda.Slice[int]) error { return ctx.Trim() },
			needStack,
			func(s *cuda.Stream, x cuda.Slice[int]) error { return launchGather(s, one, x, 1) },
			replayed,
		}, 2) {
			s := newStream(t, ctx)
			x := zeros[int](t, s, 2)
			results = append(results, started(func() (err error) {
				for i := 0; i < 15 && err == nil; i++ {
					err = errors.Join(work(s, x), s.Sync())
				}
				return err
			}))
		}
		for _, result := range results {
			ok(t, <-result)
		}
		ok(t, ctx.Close())
		equal(t, "the stack", stackSize(t, open()), before)
	})
}

func TestAGraphKeepsTheStackThatItWasInstantiatedWith(t *testing.T) {
	onGPUAndStandIn(t, func(t *testing.T, open func(...cuda.Option) *cuda.Context) {
		ctx, deeper := open(), open()
		needStack := framed(t, ctx, 2<<10)
		s, before := ctx.Stream(), stackSize(t, ctx)
		x := zeros[int](t, s, 2)
		ok(t, framed(t, deeper, 4<<10)(deeper.Stream(), zeros[int](t, deeper.Stream(), 2)))
		raised := stackSize(t, ctx)
		g := try(graph.Capture(ctx, func(s *cuda.Stream) error { return needStack(s, x) })).must(t)
		replay := try(g.Instantiate()).must(t)
		ok(t, errors.Join(deeper.Close(), g.Close(), ctx.Trim(), replay.Launch(s), s.Sync()))
		equal(t, "the stack", stackSize(t, ctx), raised)
		ok(t, errors.Join(replay.Close(), ctx.Trim()))
		equal(t, "the stack without the graph", stackSize(t, ctx), before)
	})
}

func TestAStackOverTheLimitIsRefusedAndOthersAreShared(t *testing.T) {
	onGPUAndStandIn(t, func(t *testing.T, open func(...cuda.Option) *cuda.Context) {
		needStack := func(ctx *cuda.Context, bytes int) error {
			return framed(t, ctx, bytes)(ctx.Stream(), zeros[int](t, ctx.Stream(), 2))
		}
		small := open(cuda.WithMemoryLimit(16 << 20))
		before := stackSize(t, small)
		err := needStack(small, 8<<10)
		wantIs(t, err, cuda.ErrOutOfMemory)
		wantText(t, err, "8192 bytes of stack", "the limit of 16777216")
		equal(t, "the stack", stackSize(t, small), before)

		shallow, deep := open(), open()
		ok(t, needStack(shallow, 2<<10))
		low := stackSize(t, small)
		ok(t, needStack(deep, 5<<10))
		equal(t, "the stack of both contexts", stackSize(t, small), low+3<<10)
		ok(t, deep.Close())
		equal(t, "the stack of the one that is left", stackSize(t, small), low)
		ok(t, shallow.Close())
		equal(t, "the stack of neither", stackSize(t, small), before)
	})
}

func TestTheFrameOfACUDAKernelIsReservedAheadOfItsLaunch(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		const frame, threads = 2 << 10, 4 * 2048
		ctx := try(cuda.Open(cuda.WithMemoryLimit(64 << 20))).must(t)
		s, long := ctx.Stream(), newStream(t, ctx)
		needStack := framed(t, ctx, frame)
		d.Occupy(long.Raw())
		launched := started(func() error { return needStack(s, cuda.Slice[int]{}) })
		wantBusy(t, long)
		d.Occupy(0)
		wantDone(t, "the launch", launched)
		free, total, err := ctx.MemoryInfo()
		equal(t, "the bytes in use", total-free, (frame-1<<10)*threads)
		equal(t, "the call that would have stopped every stream", d.Blocked(), "")
		ok(t, errors.Join(err, ctx.Close()))
	})
}

func TestAFewSmallSlicesNeedNoPool(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		ctx := try(cuda.Open()).must(t)
		ok(t, warmRequest(ctx.Stream(), false))
		equal(t, "the pools after a request", d.Live()["pool"], 0)
		busy := newStream(t, ctx)
		d.Occupy(busy.Raw())
		wantDone(t, "Trim", started(ctx.Trim))
		d.Occupy(0)
		ok(t, busy.Close())
		for range 10 {
			zeros[int](t, ctx.Stream(), 1)
		}
		equal(t, "the pools after more", d.Live()["pool"], 1)
		ok(t, ctx.Close())
		equal(t, "the kinds of object that are left", len(d.Live()), 0)
	})
}

func TestTheStackStaysWhereAnotherLibraryMayHaveGraphs(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		var theirs cu.CUcontext
		ok(t, errors.Join(cu.Init(0), cu.DevicePrimaryCtxRetain(&theirs, 0)))
		ctx := try(cuda.Open()).must(t)
		ok(t, errors.Join(framed(t, ctx, 8<<10)(ctx.Stream(), zeros[int](t, ctx.Stream(), 2)), ctx.Trim()))
		if size := stackSize(t, ctx); size < 8<<10 {
			t.Errorf("each thread has only %d bytes of stack", size)
		}
		ok(t, ctx.Close())
	})
}
