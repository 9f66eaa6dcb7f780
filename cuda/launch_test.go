package cuda_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestSaxpyUnderEachShape(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, n := ctx.Stream(), 3001
		x, want := make([]float32, n+1), make([]float32, n+1)
		for i := range x {
			x[i], want[i] = float32(i), 1+2*float32(i)
		}
		for _, shape := range []cuda.Shape{cuda.Fill(), cuda.Threads(n), cuda.Threads(7, 3, 2), one} {
			for _, from := range []int{0, 1} { // aligned, and not
				dx, dy := upload(t, s, x...).Slice(from, n), upload(t, s, repeat[float32](1, n)...).Slice(from, n)
				ok(t, launchSaxpy(s, shape, 2, dx, dy))
				wantElems(t, s, dy, want[from:n]...)
			}
		}
	})
}

func TestShapesGiveTheThreadsAskedFor(t *testing.T) {
	type dim = gpu.Dim
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, c := range []struct {
			shape       cuda.Shape
			grid, block dim
		}{
			{cuda.Threads(1), dim{X: 1, Y: 1, Z: 1}, dim{X: 32, Y: 1, Z: 1}},
			{cuda.Threads(257), dim{X: 2, Y: 1, Z: 1}, dim{X: 256, Y: 1, Z: 1}},
			{cuda.Threads(33, 9), dim{X: 2, Y: 2, Z: 1}, dim{X: 32, Y: 8, Z: 1}},
			{cuda.Threads(5, 2, 5), dim{X: 1, Y: 1, Z: 2}, dim{X: 32, Y: 2, Z: 4}},
			{cuda.Blocks(dim{X: 3, Z: 2}, dim{X: 5, Y: 7}), dim{X: 3, Y: 1, Z: 2}, dim{X: 5, Y: 7, Z: 1}},
		} {
			threads, shape := zeros[uint32](t, s, 1), zeros[dim](t, s, 2)
			ok(t, launchCensus(s, c.shape, threads, shape))
			wantElems(t, s, shape, c.grid, c.block)
			wantElems(t, s, threads, uint32(c.grid.X*c.grid.Y*c.grid.Z*c.block.X*c.block.Y*c.block.Z))
		}
		threads, shape := zeros[uint32](t, s, 1), zeros[dim](t, s, 2)
		ok(t, launchCensus(s, cuda.Fill(), threads, shape))
		if grid, p := download(t, s, shape)[0], try(ctx.Device().Properties()).must(t); grid.X < p.Multiprocessors {
			t.Errorf("Fill gave %v blocks for %d multiprocessors", grid, p.Multiprocessors)
		}
	})
}

func TestAFixedBlockIsHonouredOrRefused(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, shape := range []cuda.Shape{cuda.Fill(), cuda.Threads(100), cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 32, Y: 2})} {
			block := zeros[gpu.Dim](t, s, 1)
			ok(t, launchTiled(s, shape, block))
			wantElems(t, s, block, gpu.Dim{X: 32, Y: 2, Z: 1})
		}
		err := launchTiled(s, cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 64}), zeros[gpu.Dim](t, s, 1))
		wantText(t, err, "launch tiled", "block=32x2x1")
	})
}

func TestBadShapesNameTheLimit(t *testing.T) {
	type dim = gpu.Dim
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		d := upload[float32](t, s, 1)
		for _, c := range []struct {
			shape cuda.Shape
			want  string
		}{
			{cuda.Shape{}, "Threads, Blocks or Fill"},
			{cuda.Threads(), "1 to 3 dimensions, not 0"},
			{cuda.Threads(1, 1, 1, 1), "1 to 3 dimensions, not 4"},
			{cuda.Threads(-1), "negative"},
			{cuda.Threads(math.MaxInt), "in X exceeds the device's limit of 2147483647"},
			{cuda.Threads(1, math.MaxInt), "in Y exceeds the device's limit of 65535"},
			{cuda.Blocks(dim{X: 1<<32 + 1}, dim{X: 1}), "limit of 2147483647"},
			{cuda.Blocks(dim{X: math.MaxInt32, Y: 65535, Z: 65535}, dim{X: 1024}), "limit of 9223372036854775807 threads"},
			{cuda.Blocks(dim{X: 1}, dim{X: 64, Y: 32}), "block of 2048 threads exceeds the device's limit of 1024"},
			{cuda.Blocks(dim{X: 1}, dim{X: 1, Z: 65}), "in Z exceeds the device's limit of 64"},
			{cuda.Blocks(dim{X: 1}, dim{}), "below the limit of 1"},
			{cuda.Blocks(dim{X: 1}, dim{X: -1, Y: -1}), "below the limit of 1"},
			{one.SharedMemory(1 << 32), "shared memory of 4294967296 bytes"},
			{one.SharedMemory(-1), "shared memory of -1 bytes"},
			{one.Cluster(dim{X: 64}), "cluster"},
			{one.Cluster(dim{X: 2}), "cluster"},
			{cuda.Threads(1 << 30).Cooperative(), "at once"},
		} {
			wantText(t, launchSaxpy(s, c.shape, 1, d, d), "cuda: launch saxpy: ", c.want)
		}
		wantText(t, launchSaxpy(nil, one, 1, d, d), "stream is nil")
		wantElems(t, s, d, 1)
	})
}

func TestStructsHaveGosLayout(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		by := padded{Flag: true, Big: 1 << 40, Small: -3, Grid: [2][3]int16{{1, 2, 3}, {4, 5, 6}}, Odd: [3]bool{true}}
		by.Inner.B, by.Inner.F = 200, 0.25
		all := []padded{{}, by, by.plus(by, 1)}
		d := upload(t, s, all...)
		ok(t, launchAddPadded(s, cuda.Fill(), 9, by, struct{}{}, d))
		for i := range all {
			all[i] = all[i].plus(by, 9)
		}
		wantElems(t, s, d, all...)
	})
}

func TestOverlappingArgumentsMeanWhatTheyDoInGo(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, n := ctx.Stream(), 64
		for _, at := range [][2]int{{0, 0}, {4, 0}, {0, 4}, {1, 0}, {60, 0}, {64, 0}} {
			model := series(5, 2*n)
			d := upload(t, s, model...)
			ok(t, launchSmear(s, one, d.Slice(at[0], at[0]+n), d.Slice(at[1], at[1]+n)))
			smearInOrder(model[at[0]:][:n], model[at[1]:][:n])
			wantElems(t, s, d, model...)
		}
	})
}

func TestGenericKernels(t *testing.T) {
	type metres float64
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		ints, lengths := upload[int32](t, s, 1, -2), upload[metres](t, s, 0.25)
		ok(t, launchDouble(s, cuda.Fill(), ints))
		ok(t, launchDouble(s, cuda.Fill(), lengths))
		wantElems(t, s, ints, 2, -4)
		wantElems(t, s, lengths, 0.5)
	})
}

func TestDynamicSharedMemory(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, bytes := range []int{400, try(ctx.Device().Properties()).must(t).SharedMemoryPerBlock - 1024, 50 << 10} {
			want := series(6, bytes/4)
			d := upload(t, s, want...)
			ok(t, launchReverse(s, cuda.Threads(1).SharedMemory(bytes), d))
			slices.Reverse(want)
			wantElems(t, s, d, want...)
		}
	})
}

func TestGridBarriersLaunchCooperatively(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, blocks := range []int{5, 3, 4} {
			out := zeros[int](t, s, blocks)
			ok(t, launchRotate(s, cuda.Threads(32*blocks), out, zeros[int](t, s, blocks)))
			wantElems(t, s, out, append([]int{101, 102, 103, 104}[:blocks-1], 100)...)
		}
		out := zeros[int](t, s, 1<<16)
		ok(t, launchRotate(s, cuda.Fill(), out, zeros[int](t, s, 1<<16)))
		equal(t, "under Fill", try(out.At(s, 0)).must(t), 101)
		wantText(t, launchRotate(s, cuda.Threads(1<<26), out, out), "cooperative grid", "at once")
	})
}

func TestClusters(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := zeros[int](t, s, 4)
		err := launchSwapInCluster(s, cuda.Threads(3*32).Cluster(gpu.Dim{X: 2}), out, zeros[int](t, s, 4))
		if !try(ctx.Device().Properties()).must(t).Clusters {
			wantIs(t, err, errors.ErrUnsupported)
			return
		}
		ok(t, err)
		wantElems(t, s, out, 201, 200, 203, 202)

		out = zeros[int](t, s, 1<<16)
		ok(t, launchSwapInCluster(s, cuda.Fill().Cluster(gpu.Dim{X: 4}), out, zeros[int](t, s, 1<<16)))
		wantElems(t, s, out.Slice(0, 2), 401, 400)
	})
}

func TestPackageVariablesBelongToTheContextAndKeepOrder(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		a, b := ctx.Stream(), newStream(t, ctx)
		w, sum := try(cuda.Constant(ctx, &weights)).must(t), try(cuda.Global(ctx, &total)).must(t)
		unset, first, second := upload[uint32](t, a, 9, 9, 9), zeros[uint32](t, a, 3), zeros[uint32](t, a, 3)
		ok(t, launchWeigh(a, cuda.Fill(), unset))
		try(tallyKernel().Function(ctx)).must(t)
		try(readTotalKernel().Function(ctx)).must(t)

		g := newGate(t, ctx).block(a)
		ok(t, w.Set(a, 0, [3]uint32{1, 2, 3}))
		ok(t, launchWeigh(a, cuda.Fill(), first))
		ok(t, w.Set(b, 0, [3]uint32{4, 5, 6}))
		ok(t, launchWeigh(b, cuda.Fill(), second))
		ok(t, sum.Set(a, 0, 100))
		ok(t, launchTally(b, cuda.Blocks(gpu.Dim{X: 2}, gpu.Dim{X: 5})))
		seen := zeros[uint32](t, a, 1)
		ok(t, launchReadTotal(a, one, seen))
		g.openSoon()

		wantElems(t, b, second, 4, 5, 6)
		wantElems(t, b, first, 1, 2, 3)
		wantElems(t, b, unset, 0, 0, 0)
		wantElems(t, b, seen, 140)
		wantElems(t, b, sum, 140)

		other := devicetest.Open(t, ctx.Device())
		wantElems(t, other.Stream(), try(cuda.Global(other, &total)).must(t), 0)
	})
}

func TestKernelsAllocateFromTheHeap(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, n := ctx.Stream(), 1000
		counting := s.CountHeap(true)
		sums, want := zeros[int](t, s, n), make([]int, n)
		ok(t, launchGather(s, cuda.Threads(n), sums, 50))
		for i := range want {
			want[i] = (50 + i%7) * (49 + i%7) / 2
		}
		wantElems(t, s, sums, want...)
		if ctx.Device().IsCPU() {
			wantIs(t, counting, errors.ErrUnsupported)
			return
		}
		ok(t, counting)
		equal(t, "counts", try(s.HeapStats()).must(t), cuda.HeapStats{Allocs: n, Frees: n})

		ok(t, s.CountHeap(false))
		ok(t, launchGather(s, one, sums.Slice(0, 1), 1<<20)) // 8 MiB
		wantText(t, panicOf(t, s.Sync()), "memory")
		ok(t, launchGather(s, cuda.Threads(n), sums, 50))
		equal(t, "counts", try(s.HeapStats()).must(t), cuda.HeapStats{})
	}, cuda.WithHeapSize(4<<20))
}

func TestRecursionHasTheStackThatWasAskedFor(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		out := zeros[int](t, s, 2)
		if !ctx.Device().IsCPU() {
			ok(t, launchDescend(s, one, out, 1<<20))
			wantText(t, panicOf(t, s.Sync()), "stack")
		}
		out = zeros[int](t, s, 2) // the kernel reads it, so a panic would spread
		ok(t, launchDescend(s, one, out, 50))
		wantElems(t, s, out, 50, 0)
	})
}

func TestLaunchDoesNotAllocate(t *testing.T) {
	s := devicetest.GPU(t).Stream()
	x, y := zeros[float32](t, s, 32), zeros[float32](t, s, 32)
	allocs := testing.AllocsPerRun(500, func() {
		ok(t, launchSaxpy(s, cuda.Fill(), 1, x, y))
		ok(t, launchDouble(s, cuda.Threads(32), y))
	})
	equal(t, "allocations", allocs, 0)
}

func TestTallShapesGetABlockThatFits(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, tt := range []struct {
			shape       cuda.Shape
			grid, block gpu.Dim
		}{
			{cuda.Threads(3, 600_000), gpu.Dim{X: 1, Y: 9375, Z: 1}, gpu.Dim{X: 4, Y: 64, Z: 1}},
			{cuda.Threads(1, 1, 640_000), gpu.Dim{X: 1, Y: 1, Z: 10_000}, gpu.Dim{X: 1, Y: 1, Z: 64}},
		} {
			shape := zeros[gpu.Dim](t, s, 2)
			ok(t, launchCensus(s, tt.shape, zeros[uint32](t, s, 1), shape))
			wantElems(t, s, shape, tt.grid, tt.block)
		}
	})
}
