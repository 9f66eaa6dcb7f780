package driver_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// withVariants gives a kernel a variant for aligned slices, and a plain one.
func withVariants(c *cudaimpl.Code) {
	c.Kernel.Steps = []cudaimpl.Step{{Op: abi.Signed, X: 48, Y: 8}}
	c.Kernel.Variants = []cudaimpl.Variant{
		{Entry: "k_fast", Conditions: []cudaimpl.Condition{{Test: abi.Multiple, N: 16}}}, {Entry: "k_plain"}, {Entry: "k"},
	}
	text := ".version 7.0\n.target sm_70\n.address_size 64\n\n// foreign\n"
	for _, v := range c.Kernel.Variants {
		text += "\n.visible .entry " + v.Entry + "(.param .u64 p)\n{\n\tret;\n}\n"
	}
	c.PTX = bundle.Plain(text)
}

func TestTheTraceNamesEachLaunchsVariant(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		s, k := open(t).Stream(), kernel(withVariants)
		x, err := cuda.Alloc[int32](s, 8)
		ok(t, err)
		var log strings.Builder
		cuda.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		ok(t, k.Launch(s, cuda.Threads(1), args{x}))
		ok(t, k.Launch(s, cuda.Threads(1), args{x.Slice(1, 8)}))
		ok(t, k.Launch(s, cuda.Threads(1<<30), args{x}))
		cuda.SetLogger(nil)
		for _, want := range []string{
			"msg=launch kernel=k variant=fast\n",
			`variant=plain missed="fast assumes that the address of x is a multiple of 16: the remainder is 4"`,
			`variant=general missed="the grid has 1073741824 threads`,
		} {
			if !strings.Contains(log.String(), want) {
				t.Errorf("the log lacks %q:\n%s", want, &log)
			}
		}
	})
}

func TestALargeKernelIsLinkedOrElseLoadedAsItIs(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		s := open(t).Stream()
		x, err := cuda.Alloc[int32](s, 8)
		ok(t, err)
		var log strings.Builder
		cuda.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		defer cuda.SetLogger(nil)
		large := func(c *cudaimpl.Code) {
			withVariants(c)
			c.PTX, c.Kernel.CallRegisters = cudaimpl.WithLinker(c.PTX), 64
		}
		ok(t, kernel(withVariants).Launch(s, cuda.Threads(1), args{x}))
		ok(t, kernel(large).Launch(s, cuda.Threads(1), args{x}))
		d.Fail("cuLinkAddData_v2", 1, cu.CUDA_ERROR_INVALID_PTX)
		ok(t, kernel(large).Launch(s, cuda.Threads(1), args{x}))
		for call, want := range map[string]int{"cuLinkCreate": 2, "cuLinkComplete": 1, "cuLinkDestroy": 2, "cuLibraryLoadData": 3} {
			if got := strings.Count(log.String(), "msg="+call); got != want {
				t.Errorf("%d calls of %s, want %d", got, call, want)
			}
		}
	})
}

func TestOnlyAVariantThatIsPickedGetsLoaded(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		ctx := open(t)
		s, k := ctx.Stream(), kernel(withVariants)
		x, err := cuda.Alloc[int32](s, 8)
		ok(t, err)
		var log strings.Builder
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		cuda.SetLogger(logger)
		defer cuda.SetLogger(nil)
		step := func(what string, err error, loads, grants int) {
			t.Helper()
			ok(t, err)
			if l, g := strings.Count(log.String(), "msg=cuLibraryLoadData"), strings.Count(log.String(), "msg=cuFuncSetAttribute"); l != loads || g != grants {
				t.Errorf("%s loaded %d modules and set %d attributes, want %d and %d", what, l, g, loads, grants)
			}
			log.Reset()
		}
		large := cuda.Threads(1).SharedMemory(60 << 10)
		step("the first launch", k.Launch(s, large, args{x}), 1, 1)
		step("the same again", k.Launch(s, large, args{x}), 0, 0)
		d.Fail("cuLibraryGetModule", 1, cu.CUDA_ERROR_UNKNOWN)
		wantError(t, k.Launch(s, large, args{x.Slice(1, 8)}), cu.CUDA_ERROR_UNKNOWN, "load the variant plain")
		log.Reset()
		step("an unaligned view", k.Launch(s, large, args{x.Slice(1, 8)}), 1, 1)
		_, err = k.Function(ctx)
		step("Function", err, 1, 0)
		step("a large grid", k.Launch(s, cuda.Threads(1<<30), args{x}), 0, 0)

		filling := kernel(withVariants)
		step("Fill with an unaligned view", filling.Launch(s, cuda.Fill(), args{x.Slice(1, 8)}), 1, 0)
		step("a cooperative launch with it", filling.Launch(s, cuda.Threads(64).Cooperative(), args{x.Slice(1, 8)}), 0, 0)
		if n := testing.AllocsPerRun(10, func() {
			cuda.SetLogger(nil)
			ok(t, filling.Launch(s, cuda.Fill(), args{x}))
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
		cuda.SetLogger(logger)

		stateful := kernel(func(c *cudaimpl.Code) { withVariants(c); readLevel(c) })
		step("a kernel with an image", stateful.Launch(s, cuda.Threads(1), args{x}), 1, 0)
		step("its other variant", stateful.Launch(s, cuda.Threads(1), args{x.Slice(1, 8)}), 0, 0)

		ok(t, ctx.Close())
		if n := strings.Count(log.String(), "msg=cuLibraryUnload"); n != 6 {
			t.Errorf("%d of 6 modules were unloaded", n)
		}
	})
}

func TestCompilingAKernelHoldsUpNoStream(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		ctx := open(t)
		s, warm := ctx.Stream(), kernel(nil)
		ok(t, warm.Launch(s, cuda.Fill(), args{}))
		d.Stall("cuLibraryLoadData")
		loaded := make(chan error)
		go func() { loaded <- kernel(withVariants).Launch(s, cuda.Fill(), args{}) }()
		for d.Stalled() == 0 {
			time.Sleep(time.Millisecond)
		}
		host, err := cuda.AllocHost[int32](ctx, 1)
		ok(t, errors.Join(err, warm.Launch(s, cuda.Fill(), args{host}), host.Close(), s.Sync()))
		d.Stall("")
		ok(t, <-loaded)
	})
}

func TestCodeThatIsRefusedAsALibraryIsLoadedAsAModule(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		ctx := open(t)
		for _, symbol := range []string{"cuLibraryLoadData", "cuLibraryGetModule"} {
			d.Fail(symbol, 1, cu.CUDA_ERROR_NO_BINARY_FOR_GPU)
			if err := kernel(nil).Launch(ctx.Stream(), cuda.Fill(), args{}); err != nil || d.Failed() != symbol {
				t.Errorf("after a refusal by %q: %v", d.Failed(), err)
			}
		}
		malformed := kernel(func(c *cudaimpl.Code) { c.PTX = bundle.Plain(ptx + "\n.target sm_70\n") })
		wantError(t, malformed.Launch(ctx.Stream(), cuda.Fill(), args{}), cu.CUDA_ERROR_INVALID_PTX, "cuModuleLoadDataEx")
		if err := ctx.Close(); err != nil || len(d.Live()) > 0 || d.Misuses() > 0 {
			t.Errorf("Close returned %v and left %v, with %d misuses", err, d.Live(), d.Misuses())
		}
	})
}
