package fft_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/fft"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cufft"
)

func errorOf[T any](_ T, err error) error { return err }

func TestBadArgumentsAreRefusedByName(t *testing.T) { devicetest.Each(t, badArguments) }

func badArguments(t *testing.T, ctx *cuda.Context) {
	s := ctx.Stream()
	plan, errPlan := fft.NewPlan[complex64](ctx, 1, 16)
	closed, errClosed := fft.NewPlan[complex64](ctx, 1, 16)
	realPlan, errReal := fft.NewRealPlan[float32, complex64](ctx, 1, 16)
	all := upload(t, s, false, make([]complex64, 32))
	parts, errParts := cuda.Reinterpret[float32](all)
	odd, errOdd := cuda.Reinterpret[complex64](parts.Slice(1, 33))
	ok(t, errPlan, errClosed, errReal, errParts, errOdd, closed.Close(), closed.Close())
	x, y := all.Split(16)
	other := devicetest.Open(t, cuda.CPU()).Stream()

	for _, tt := range []struct {
		err    error
		text   string
		target error
	}{
		{errorOf(fft.NewPlan[complex64](nil, 1, 4)), "fft: new plan: the context is nil", nil},
		{errorOf(fft.NewPlan[complex64](ctx, 4)), "there are 0 sizes", nil},
		{errorOf(fft.NewPlan[complex64](ctx, 1, 2, 2, 2, 2)), "there are 4 sizes", nil},
		{errorOf(fft.NewPlan[complex64](ctx, -1, 4)), "the batch of -1 is negative", nil},
		{errorOf(fft.NewPlan[complex64](ctx, 1, 4, 0)), "the sizes are [4 0]", nil},
		{errorOf(fft.NewPlan[complex64](ctx, 1<<32, 1<<32, 4)), "exceeds the limit", nil},
		{errorOf(fft.NewPlan[complex64](ctx, math.MaxInt, 1)), "exceeds the limit", nil},
		{errorOf(fft.NewRealPlan[float64, complex64](ctx, 1, 4)), "the parts of a complex64 are not float64", nil},
		{plan.Forward(nil, x, y), "fft: forward: the stream is nil", nil},
		{(*fft.Plan[complex64])(nil).Inverse(s, x, y), "fft: inverse: the plan is nil", nil},
		{plan.Forward(other, x, y), "the plan belongs to another context", nil},
		{plan.Forward(s, x, upload(t, other, false, make([]complex64, 16))), "the slice belongs to another context", nil},
		{closed.Forward(s, x, y), "the plan is closed", cuda.ErrClosed},
		{plan.Forward(s, all, y), "dst has 32 elements, and a batch of 1 with sizes [16] needs 16", nil},
		{plan.Forward(s, x.ReadOnly(), y), "dst: the slice is read-only", cuda.ErrReadOnly},
		{plan.Forward(s, x, all.Slice(15, 31)), "overlap", nil},
		{plan.Forward(s, odd, odd), "not a multiple of 8", nil},
		{realPlan.Forward(s, x.Slice(0, 9), parts.Slice(0, 16)), "overlap", nil},
		{realPlan.Inverse(s, parts.Slice(0, 16), y), "src has 16 elements, and a batch of 1 with sizes [16] needs 9", nil},
	} {
		if tt.err == nil || !strings.Contains(tt.err.Error(), tt.text) || tt.target != nil && !errors.Is(tt.err, tt.target) {
			t.Errorf("got error %v, want %q", tt.err, tt.text)
		}
	}
}

// The size is one that makes cuFFT use a work area, which streams must not share.
func TestGoroutinesShareAPlan(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { manyGoroutines(t, ctx, 3<<14) }, cuda.WithoutOrdering())
}

func manyGoroutines(t *testing.T, ctx *cuda.Context, n int) {
	plan, err := fft.NewPlan[complex64](ctx, 1, n)
	ok(t, err)
	var wg sync.WaitGroup
	for g := range 6 {
		s, err := ctx.NewStream()
		ok(t, err)
		impulse, want := make([]complex64, n), make([]complex128, n)
		impulse[g] = 1
		for k := range want {
			want[k] = cmplx.Rect(1, -2*math.Pi*float64(g*k)/float64(n))
		}
		src, dst := upload(t, s, false, impulse), upload(t, s, false, impulse)
		wg.Go(func() {
			for range 4 {
				if err := plan.Forward(s, dst, src); err != nil {
					t.Error(err)
				}
			}
			near(t, fmt.Sprint("goroutine ", g), s, dst, want, 1)
		})
	}
	wg.Wait()
}

func captureRoundTrip(t *testing.T, ctx *cuda.Context) (*graph.Graph, cuda.Slice[float32]) {
	plan, err := fft.NewRealPlan[float32, complex64](ctx, 1, 16)
	ok(t, err)
	x := upload(t, ctx.Stream(), true, []float32{1, 2, 3, 15: 4})
	g, err := graph.Capture(ctx, func(s *cuda.Stream) error {
		spectrum, err := cuda.AllocUninit[complex64](s, plan.SpectrumLen())
		return errors.Join(err, plan.Forward(s, spectrum, x), plan.Inverse(s, x, spectrum))
	})
	ok(t, err, plan.Close())
	runtime.GC()
	return g, x
}

func TestGraphsOutliveTheirPlan(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		g, x := captureRoundTrip(t, ctx)
		replay, err := g.Instantiate()
		ok(t, err)
		s := ctx.Stream()
		ok(t, replay.Launch(s), replay.Launch(s))
		near(t, "two replays", s, x, []complex128{1, 2, 3, 15: 4}, 16*16)
	})
}

func TestStandInLibrary(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		library := standin.UseLibrary(t, "WEFT_LIBCUFFT", "cufft.h", filepath.Join("testdata", "cufft.c"))
		plans := func() int { return library.Call("standin_plans") }
		awaitNoPlans := func(t *testing.T) {
			for deadline := time.Now().Add(10 * time.Second); plans() > 0; time.Sleep(time.Millisecond) {
				if runtime.GC(); time.Now().After(deadline) {
					t.Fatalf("%d plans are left", plans())
				}
			}
		}
		for _, tt := range []struct {
			name string
			test func(*testing.T, *cuda.Context)
		}{
			{"shapes", func(t *testing.T, ctx *cuda.Context) { everyShape(t, ctx, false) }},
			{"arguments", badArguments},
			{"goroutines", func(t *testing.T, ctx *cuda.Context) { manyGoroutines(t, ctx, 64) }},
			{"a graph keeps a closed plan", func(t *testing.T, ctx *cuda.Context) {
				g, _ := captureRoundTrip(t, ctx)
				if plans() != 2 {
					t.Errorf("there are %d of cuFFT's plans, want 2", plans())
				}
				ok(t, g.Close())
				awaitNoPlans(t)
			}},
			{"a forgotten plan is collected", func(t *testing.T, ctx *cuda.Context) {
				ok(t, errorOf(fft.NewPlan[complex64](ctx, 1, 4)))
				awaitNoPlans(t)
			}},
			{"the second direction fails", func(t *testing.T, ctx *cuda.Context) {
				const refused = 13
				_, err := fft.NewRealPlan[float32, complex64](ctx, 1, refused)
				if !errors.Is(err, cuda.ErrOutOfMemory) || !errors.Is(err, cufft.CUFFT_ALLOC_FAILED) || plans() != 0 {
					t.Errorf("got %v, with %d plans left", err, plans())
				}
			}},
		} {
			t.Run(tt.name, func(t *testing.T) {
				ctx, err := cuda.Open(cuda.WithSeparateContext())
				ok(t, err)
				defer func() { ok(t, ctx.Close()) }()
				tt.test(t, ctx)
			})
			if plans() != 0 || len(d.Live()) > 0 || d.Misuses() > 0 {
				t.Errorf("after %s: %d plans and %v are left, with %d misuses of the driver", tt.name, plans(), d.Live(), d.Misuses())
			}
		}
	})
}

func TestMissingLibrarySaysHowToInstallIt(t *testing.T) {
	standin.Run(t, standin.Config{Env: []string{"WEFT_LIBCUFFT="}}, func(*standin.Driver) {
		if path, err := cufft.Load(); err == nil {
			t.Skipf("cuFFT is installed: %s", path)
		}
		_, err := fft.NewPlan[complex64](devicetest.GPU(t), 1, 4)
		if !errors.Is(err, fft.ErrNotFound) || !strings.Contains(err.Error(), "pip's nvidia-cufft") {
			t.Errorf("got %v", err)
		}
	})
}
