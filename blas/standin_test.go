package blas_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	gonum "gonum.org/v1/gonum/blas"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cublas"
)

// The stand-in is column-major, so this is where the mapping from row-major is
// tested without a GPU.
func TestStandInLibrary(t *testing.T) {
	standin.Run(t, standin.Config{Arch: 90}, func(d *standin.Driver) {
		library := standin.UseLibrary(t, "WEFT_LIBCUBLAS", "cublas_v2.h", filepath.Join("testdata", "cublas.c"))
		gpu, err := cuda.FindDevice("gpu")
		ok(t, err)
		sizes := smallSizes
		if testing.Short() {
			sizes = sizes[2:5]
		}
		for _, tt := range []struct {
			name string
			test func(*testing.T, *cuda.Context)
		}{
			{"routines", func(t *testing.T, ctx *cuda.Context) { everyRoutine(t, ctx, sizes, standIn) }},
			{"long sums", eachTermOnce},
			{"half", halfProducts},
			{"arguments", badArguments},
			{"goroutines", manyGoroutines},
			{"capture", captureReachesTheLibrary},
			{"failures", func(t *testing.T, ctx *cuda.Context) { failuresAreExplained(t, ctx, library) }},
			{"adapter", func(t *testing.T, ctx *cuda.Context) { adapterChoosesBySize(t, ctx, library) }},
		} {
			t.Run(tt.name, func(t *testing.T) {
				ctx, err := cuda.Open(cuda.WithDevice(gpu), cuda.WithSeparateContext())
				ok(t, err)
				defer func() { ok(t, ctx.Close()) }()
				tt.test(t, ctx)
			})
			if handles := library.Call("standin_handles"); handles != 0 || len(d.Live()) > 0 || d.Misuses() > 0 {
				t.Errorf("after %s: %d handles and %v are left, with %d misuses of the driver", tt.name, handles, d.Live(), d.Misuses())
			}
		}
	})
}

func captureReachesTheLibrary(t *testing.T, ctx *cuda.Context) {
	x := blas.NewVector(upload[float32](t, ctx.Stream(), 1))
	g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return blas.Scal(s, 2, x) })
	ok(t, err)
	replay, err := g.Instantiate()
	ok(t, err)
	ok(t, replay.Launch(ctx.Stream()))
	holds(t, ctx.Stream(), x.Data, 2) // the stand-ins work as they are captured, and not again
}

func failuresAreExplained(t *testing.T, ctx *cuda.Context, library *standin.Library) {
	defer library.Call("standin_refuse", 0)
	x := blas.NewVector(upload[float32](t, ctx.Stream(), 1))
	for status, target := range map[cublas.Status]error{
		cublas.CUBLAS_STATUS_ALLOC_FAILED:     cuda.ErrOutOfMemory,
		cublas.CUBLAS_STATUS_NOT_SUPPORTED:    errors.ErrUnsupported,
		cublas.CUBLAS_STATUS_EXECUTION_FAILED: cublas.CUBLAS_STATUS_EXECUTION_FAILED,
	} {
		library.Call("standin_refuse", int(status))
		if err := blas.Scal(ctx.Stream(), 2, x); !errors.Is(err, target) || !errors.Is(err, status) {
			t.Errorf("%v gave %v", status, err)
		}
		if err, _ := panicOf(func() { square(blas.Adapter(ctx, 1), 2, 4) }).(error); !errors.Is(err, status) {
			t.Errorf("%v gave the adapter's caller %v", status, err)
		}
	}
}

func panicOf(f func()) (v any) {
	defer func() { v = recover() }()
	f()
	return nil
}

// square multiplies matrices of order n, in slices of the given length.
func square(impl gonum.Float64, n, length int) {
	impl.Dgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, make([]float64, length), n, make([]float64, length), n, 0, make([]float64, length), n)
}

func adapterChoosesBySize(t *testing.T, ctx *cuda.Context, library *standin.Library) {
	last := library.Call("standin_routines")
	sent := func() bool {
		before := last
		last = library.Call("standin_routines")
		return last > before
	}
	gonumSuite(t, ctx, func(t *testing.T) {
		if !sent() {
			t.Error("nothing reached cuBLAS")
		}
	})
	for n, want := range map[int]bool{7: false, 8: true} {
		if square(blas.Adapter(ctx, 8), n, 64); sent() != want {
			t.Errorf("order %d: sent to cuBLAS is not %v", n, want)
		}
	}
	if v := panicOf(func() { square(blas.Adapter(ctx, 1), 2, 3) }); v != "blas: insufficient length of a" {
		t.Errorf("a short slice gave %v, and not gonum's panic", v)
	}
}

func TestMissingLibrarySaysHowToInstallIt(t *testing.T) {
	standin.Run(t, standin.Config{Env: []string{"WEFT_LIBCUBLAS="}}, func(*standin.Driver) {
		if path, err := cublas.Load(); err == nil {
			t.Skipf("cuBLAS is installed: %s", path)
		}
		s := devicetest.GPU(t).Stream()
		err := blas.Scal(s, 2, blas.NewVector(upload[float32](t, s, 1)))
		if !errors.Is(err, blas.ErrNotFound) || !strings.Contains(err.Error(), "pip's nvidia-cublas") {
			t.Errorf("got %v", err)
		}
	})
}
