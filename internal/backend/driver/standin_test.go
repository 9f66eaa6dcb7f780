package driver_test

// These tests use package cuda on the stand-in driver, for what hardware won't
// do on demand. Its kernels do nothing.

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

const ptx = ".version 7.0\n.target sm_70\n.entry k(.param .u64 p) { ret; }"

var table gpu.Constant[[4]int32]

type args struct{ X cuda.Slice[int32] }

// kernel describes a Go kernel, as a generated file would.
func kernel(change func(*cudaimpl.Code)) *cuda.Kernel[args] {
	code := &cudaimpl.Code{PTX: bundle.Plain(ptx), Kernel: cudaimpl.Kernel{
		Name: "k", Variants: []cudaimpl.Variant{{Entry: "k"}}, ParamBytes: 64,
		Params: []cudaimpl.Param{{Name: "x", Kind: cudaimpl.SliceParam, Offset: 48, Size: 16, Writes: true}},
	}}
	if change != nil {
		change(code)
	}
	return cudaimpl.NewKernel(code, func(*cudaimpl.Worker, *args) {})
}

var level int

// readLevel makes a kernel read an ordinary variable, so that each change needs a new image.
func readLevel(c *cudaimpl.Code) {
	c.Kernel.Image, c.Variables = "image", []cudaimpl.Address{cudaimpl.AddressOf(&level)}
	c.Kernel.Variables = []cudaimpl.Variable{{Package: "driver", Name: "level", Offset: 16}}
	c.Kernel.Types = []cudaimpl.Type{{Size: 8, HostSize: 8, Parts: []cudaimpl.Part{{Len: 8}}}}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, target error, parts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want one that matches %v", err, target)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func open(t *testing.T, opts ...cuda.Option) *cuda.Context {
	t.Helper()
	ctx, err := cuda.Open(opts...)
	ok(t, err)
	t.Cleanup(func() { ok(t, ctx.Close()) })
	return ctx
}

func TestOpenTakesTheCPUOnlyWhereThereIsNoGPU(t *testing.T) {
	for name, c := range map[string]struct {
		driver standin.Config
		absent bool
		want   string
	}{
		"switched off": {standin.Config{Env: []string{"WEFT_CUDA=off"}}, true, "WEFT_CUDA"},
		"no GPU":       {standin.Config{Devices: -1}, true, "CUDA_ERROR_NO_DEVICE"},
		"broken":       {standin.Config{Init: cu.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH}, false, "cuInit: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
		"stub":         {standin.Config{Init: cu.CUDA_ERROR_STUB_LIBRARY}, false, "stub"},
		"old GPU":      {standin.Config{Arch: 61}, false, "Stand-in 0 has compute capability 6.1, and 7.0 or later"},
	} {
		t.Run(name, func(t *testing.T) {
			standin.Run(t, c.driver, func(*standin.Driver) {
				var target error
				if c.absent {
					if d := open(t).Device(); !d.IsCPU() {
						t.Errorf("opened %v", d)
					}
					t.Setenv("WEFT_DEVICE", "gpu")
					target = cuda.ErrNoDevice
				}
				_, err := cuda.Open()
				wantError(t, err, target, c.want)
				t.Setenv("WEFT_DEVICE", "cpu")
				open(t)
			})
		})
	}
}

func TestTheStartOfAUUIDChoosesAGPU(t *testing.T) {
	// The UUIDs repeat 0x11, 0x22 and so on, and the last 0x10.
	standin.Run(t, standin.Config{Devices: 16}, func(*standin.Driver) {
		for name, want := range map[string]int{"GPU-2": 1, "gpu-AAAAAAAA": 9, "GPU-10101010-10": 15, "MIG-3333": 2} {
			if d, err := cuda.FindDevice(name); err != nil || d.Ordinal() != want {
				t.Errorf("%s is %v, %v", name, d, err)
			}
		}
		for name, want := range map[string]string{"GPU-1": "(GPU 15)] all start with GPU-1", "GPU-12": "has the UUID GPU-12", "GPU-": "is not cpu"} {
			if d, err := cuda.FindDevice(name); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s is %v, %v", name, d, err)
			}
		}
	})
}

func TestASecondGPUIsChosenAndReached(t *testing.T) {
	standin.Run(t, standin.Config{Devices: 2}, func(d *standin.Driver) {
		first := open(t)
		for _, name := range []string{"1", "0000:02:00.0", "02:00.0", "GPU-22222222-2222-2222-2222-222222222222", "MIG-22222222-2222-2222-2222-222222222222"} {
			t.Setenv("WEFT_DEVICE", name)
			if got := open(t).Device().String(); got != "Stand-in 1 (GPU 1)" {
				t.Errorf("%s is %s", name, got)
			}
		}
		if got := open(t, cuda.WithDevice(first.Device())).Device(); got != first.Device() {
			t.Errorf("an option gave %v", got)
		}
		second := open(t)
		src, err := cuda.Upload(first.Stream(), []int32{7})
		ok(t, err)
		dst, err := cuda.Alloc[int32](second.Stream(), 1)
		ok(t, err)
		k := kernel(nil)
		for range 2 {
			ok(t, errors.Join(k.Launch(first.Stream(), cuda.Fill(), args{src}), k.Launch(second.Stream(), cuda.Fill(), args{dst})))
		}
		ok(t, dst.Transfer(second.Stream(), src, first.Stream()))
		if v, err := dst.At(second.Stream(), 0); v != 7 || err != nil || d.Launches() != 4 || d.Misuses() != 0 {
			t.Errorf("got %d, %v, after %d launches and %d misuses", v, err, d.Launches(), d.Misuses())
		}
		t.Setenv("WEFT_DEVICE", "2")
		_, err = cuda.Open()
		wantError(t, err, cuda.ErrNoDevice, "ordinal 2", "count of 2")
	})
}

func TestAFullDeviceIsCollected(t *testing.T) {
	for name, noPools := range map[string]bool{"pools": false, "no pools": true} {
		t.Run(name, func(t *testing.T) {
			standin.Run(t, standin.Config{MemoryBytes: 8 << 20, NoPools: noPools}, func(*standin.Driver) {
				ctx := open(t)
				for range 80 {
					_, err := cuda.AllocUninit[byte](ctx.Stream(), 1<<20)
					ok(t, err)
				}
				if _, err := ctx.Pool(); errors.Is(err, errors.ErrUnsupported) != noPools {
					t.Errorf("asking for the pool: %v", err)
				}
				kept, err := cuda.AllocUninit[byte](ctx.Stream(), 5<<20)
				ok(t, err)
				defer kept.Close()
				_, err = cuda.AllocUninit[byte](ctx.Stream(), 5<<20)
				wantError(t, err, cuda.ErrOutOfMemory, "cuda: allocate", "CUDA_ERROR_OUT_OF_MEMORY")
			})
		})
	}
}

func TestNVRTCIsLoadedOnlyForCUDAThatHasNoPTX(t *testing.T) {
	const module = ".version 7.0\n.target sm_70\n// foreign\n.entry k(.param .u64 p) { ret; }"
	calling := func(c bundle.CUDA) *cuda.Kernel[args] {
		return kernel(func(code *cudaimpl.Code) {
			code.PTX = cudaimpl.WithNVRTC(bundle.Loose(bundle.Kernel{Modules: []bundle.Module{{Text: module}}, CUDA: &c}))
		})
	}
	compiled := []bundle.Module{{Target: bundle.Target{Arch: 75}, Text: ".version 8.1\n.target sm_75\n"}}
	// A refusal that only a library met would be tried again as a module.
	standin.Run(t, standin.Config{Env: []string{"WEFT_CACHE=off", "CUDA_MODULE_LOADING=EAGER"}}, func(d *standin.Driver) {
		s := open(t).Stream()
		ok(t, kernel(nil).Launch(s, cuda.Threads(300), args{}))
		if got := d.Last(); got != "grid 2 1 1 block 256 1 1 shared 0" {
			t.Errorf("launched %s", got)
		}

		// A driver that is too old for the version gets an earlier one.
		d.Fail("cuModuleLoadDataEx", 1, cu.CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
		_, err := calling(bundle.CUDA{Modules: compiled}).Function(s.Context())
		if got := d.Last(); err != nil || got != "PTX for 75" {
			t.Errorf("loaded %s: %v", got, err)
		}
		_, err = calling(bundle.CUDA{MinArch: 89}).Function(s.Context())
		wantError(t, err, errors.ErrUnsupported, "needs compute capability 8.9, and the GPU has 8.0")
		d.Fail("cuModuleLoadDataEx", 1, cu.CUDA_ERROR_INVALID_PTX)
		wantError(t, kernel(nil).Launch(s, cuda.Fill(), args{}), cu.CUDA_ERROR_INVALID_PTX)
		if maps, err := os.ReadFile("/proc/self/maps"); err != nil || strings.Contains(string(maps), "libnvrtc") {
			t.Errorf("NVRTC is loaded, or else: %v", err)
		}
		err = kernel(func(c *cudaimpl.Code) { c.Kernel.MinArch = 90 }).Launch(s, cuda.Fill(), args{})
		wantError(t, err, errors.ErrUnsupported, "needs compute capability 9.0, and Stand-in 0 has 8.0")

		testenv.NVRTC(t)
		_, err = calling(bundle.CUDA{Source: "__device__ void f() {}"}).Function(s.Context())
		if got := d.Last(); err != nil || got != "PTX for 80" {
			t.Errorf("loaded %s: %v", got, err)
		}
		d.Fail("cuModuleLoadDataEx", 1, cu.CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
		_, err = calling(bundle.CUDA{Source: "oops", Modules: []bundle.Module{{}}}).Function(s.Context())
		wantError(t, err, cu.CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "refused the embedded PTX", "extern.cu")
	})
}

func TestArgumentsAreCheckedUnderADriverThatCannotDescribeThem(t *testing.T) {
	standin.Run(t, standin.Config{Version: 12000}, func(d *standin.Driver) {
		ctx := open(t)
		check := func(m *cuda.Module, err error) {
			t.Helper()
			ok(t, err)
			f, err := m.Function("k")
			ok(t, err)
			wantError(t, f.Launch(ctx.Stream(), cuda.Fill()), nil, "takes 1 arguments, not 0")
			wantError(t, f.Launch(ctx.Stream(), cuda.Fill(), int32(1)), nil, "the kernel takes 8")
			ok(t, f.Launch(ctx.Stream(), cuda.Fill(), cuda.Slice[int]{}))
		}
		check(ctx.LoadModule([]byte(ptx)))
		testenv.NVRTC(t)
		out, err := nvrtc.Compile(nvrtc.Source{Text: `extern "C" __global__ void k(int *p) { *p = 1; }`}, nvrtc.Cubin(80))
		ok(t, err)
		check(ctx.LoadModule(out.Code))
	})
}

func TestLaunchesWaitsAndSmallDownloadsDoNotAllocate(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		s, k := open(t).Stream(), kernel(nil)
		x, err := cuda.Alloc[int32](s, 1)
		ok(t, err)
		result := make([]int32, 1)
		if n := testing.AllocsPerRun(100, func() {
			ok(t, k.Launch(s, cuda.Fill(), args{x}))
			ok(t, s.Sync())
			ok(t, x.Download(s, result))
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	})
}
