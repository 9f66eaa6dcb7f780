package cu_test

import (
	"bytes"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// enter makes a new context current until the test ends.
func enter(tb testing.TB) {
	tb.Helper()
	runtime.LockOSThread()
	tb.Cleanup(runtime.UnlockOSThread)
	var ctx cu.CUcontext
	must(tb, cu.Init(0))
	must(tb, cu.CtxCreate(&ctx, 0, 0))
	tb.Cleanup(func() { must(tb, cu.CtxDestroy(ctx)) })
}

func function(tb testing.TB, ptx, name string) (fn cu.CUfunction) {
	tb.Helper()
	var module cu.CUmodule
	must(tb, cu.ModuleLoadData(&module, unsafe.Pointer(ffi.CString(ptx))))
	must(tb, cu.ModuleGetFunction(&fn, module, ffi.CString(name)))
	return fn
}

// The stand-in also leaves rubbish in the upper half of every result.
func TestArgumentsArriveIntact(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		enter(t)
		check := func(err error, want string) {
			t.Helper()
			if err != nil || d.Last() != want {
				t.Errorf("got %q, %v; want %q", d.Last(), err, want)
			}
		}
		check(cu.ParamSetf(7, -8, 2.5), "7 -8 2.5")
		check(cu.TexRefSetMipmapLevelClamp(9, 0.25, -4), "9 0.25 -4")
		check(cu.LaunchKernel(function(t, "ptx", "f"), 1<<31, 2, 3, 4, 5, 6, 7, 0, nil, nil), "grid 2147483648 2 3 block 4 5 6 shared 7")

		// This driver has both versions, and each name gets its own.
		check(cu.MemAdvise(1<<40, 1<<33, 3, 5), "1099511627776 8589934592 3 device 5")
		check(cu.MemAdvise_v2(1, 2, 3, cu.CUmemLocation{Type: cu.CU_MEM_LOCATION_TYPE_HOST, Id: -5}), "1 2 3 location 2 -5")

		text := strings.Repeat("0123456789abcdef", 4)
		var addr cu.CUdeviceptr
		check(cu.IpcOpenMemHandle(&addr, cu.CUipcMemHandle{Reserved: [64]byte([]byte(text))}, 42), text+" 42")
		if addr != 0x1234 {
			t.Errorf("result is %#x", addr)
		}
	})
}

//go:noinline
func growStack(depth int) byte {
	var frame [1024]byte
	if depth > 0 {
		frame[depth%len(frame)] = growStack(depth - 1)
	}
	return frame[0]
}

func TestPointersSurviveStackGrowthAndCollection(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		enter(t)
		called := false
		during := ffi.NewCallback(func(int32) uintptr {
			called = true
			growStack(1000)
			runtime.GC()
			return 0
		})
		var grid, block int32
		must(t, cu.OccupancyMaxPotentialBlockSize(&grid, &block, function(t, "ptx", "f"), cu.CUoccupancyB2DSize(during), 0, 96))
		if !called || grid != 8 || block != 96 {
			t.Errorf("called %v, grid %d, block %d", called, grid, block)
		}
	})
}

func TestCallsDoNotAllocate(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		enter(t)
		fn, params := function(t, "ptx", "f"), new(unsafe.Pointer)
		d.SetBusy(true)
		// The average is rounded down, which forgives the race detector for
		// emptying purego's pool now and then.
		allocs := testing.AllocsPerRun(1000, func() {
			must(t, cu.LaunchKernel(fn, 1, 1, 1, 1, 1, 1, 0, 0, params, nil))
			if err := cu.StreamQuery(0); !errors.Is(err, cu.CUDA_ERROR_NOT_READY) {
				t.Fatal(err)
			}
		})
		if allocs != 0 {
			t.Errorf("%v allocations", allocs)
		}
	})
}

func TestLoggerSeesEachCall(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		var log bytes.Buffer
		ffi.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		must(t, cu.Init(0))
		must(t, cu.ParamSetf(16, -8, 2.5))
		err := cu.DeviceGet(nil, -3)
		ffi.SetLogger(nil)
		wantError(t, err, cu.CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE: error from the stand-in driver")

		var got []string
		for line := range strings.Lines(log.String()) {
			_, call, _ := strings.Cut(line, "msg=")
			got = append(got, call)
		}
		const want = "cuInit flags=0 status=ok\n" +
			"cuParamSetf hfunc=0x10 offset=-8 value=2.5 status=ok\n" +
			"cuDeviceGet device=0x0 ordinal=-3 status=CUDA_ERROR_INVALID_DEVICE\n"
		if strings.Join(got, "") != want {
			t.Errorf("log is:\n%s", &log)
		}
	})
}
