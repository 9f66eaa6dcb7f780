package standin_test

import (
	"errors"
	"maps"
	"runtime"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestKeepsBooksAndInjectsFailures(t *testing.T) {
	standin.Run(t, standin.Config{Devices: 2, MemoryBytes: 1000}, func(d *standin.Driver) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		want := func(err, want error) {
			t.Helper()
			if !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		}
		var (
			ctx  cu.CUcontext
			a, b cu.CUdeviceptr
		)
		want(cu.CtxCreate(&ctx, 0, 1), cu.CUDA_ERROR_NOT_INITIALIZED)
		want(cu.Init(0), nil)
		want(cu.MemAlloc(&a, 600), cu.CUDA_ERROR_INVALID_CONTEXT)
		want(cu.CtxCreate(&ctx, 0, 2), cu.CUDA_ERROR_INVALID_DEVICE)
		want(cu.CtxCreate(&ctx, 0, 1), nil)
		want(cu.MemAlloc(&a, 600), nil)
		want(cu.MemAlloc(&b, 600), cu.CUDA_ERROR_OUT_OF_MEMORY)
		want(cu.MemsetD8(a+1, 0, 600), cu.CUDA_ERROR_INVALID_VALUE)

		d.Fail("", 2, cu.CUDA_ERROR_UNKNOWN)
		want(cu.CtxSynchronize(), nil)
		want(cu.MemFree(a), cu.CUDA_ERROR_UNKNOWN)
		if live := d.Live(); d.Failed() != "cuMemFree_v2" || !maps.Equal(live, map[string]int{"context": 1, "memory": 1}) {
			t.Errorf("failed %q, and %v are live", d.Failed(), live)
		}
		want(cu.MemFree(a), nil)
		want(cu.MemFree(a), cu.CUDA_ERROR_INVALID_VALUE)
		want(cu.CtxDestroy(ctx), nil)
		if len(d.Live()) != 0 || d.Misuses() != 3 {
			t.Errorf("%v are live, after %d misuses", d.Live(), d.Misuses())
		}
	})
}
