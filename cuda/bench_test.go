package cuda_test

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

// These are for profiling the runtime. The comparison with C++ programs is in bench/.

func benchEach(b *testing.B, bench func(*testing.B, *cuda.Context)) {
	for _, d := range devicetest.Devices(b) {
		b.Run(devicetest.Name(d), func(b *testing.B) { bench(b, devicetest.Open(b, d)) })
	}
}

func launchBatches(b *testing.B, s *cuda.Stream, n, batch int) {
	x, warp := zeros[float32](b, s, 1), cuda.Threads(32)
	for i := range n {
		err := launchNothing(s, warp, x, 1, 1)
		if err == nil && (i+1)%batch == 0 {
			err = s.Sync()
		}
		if err != nil {
			b.Error(err)
			return
		}
	}
}

func BenchmarkLaunch(b *testing.B) {
	for _, c := range []struct {
		name           string
		streams, batch int
	}{{"queue", 1, 200}, {"wait", 1, 1}, {"8streams", 8, 200}} {
		b.Run(c.name, func(b *testing.B) {
			benchEach(b, func(b *testing.B, ctx *cuda.Context) {
				launchBatches(b, ctx.Stream(), 1, 1)
				b.ResetTimer()
				var wg sync.WaitGroup
				for range c.streams {
					s := newStream(b, ctx)
					wg.Go(func() { launchBatches(b, s, b.N/c.streams, c.batch) })
				}
				wg.Wait()
				b.StopTimer()
			})
		})
	}
}

const launchLoop = `
int cuLaunchKernel(void *, int, int, int, int, int, int, int, void *, void **, void **);

int launch_loop(void *f, void *stream, long n) {
	long zero = 0;
	void *params[] = {&zero, &zero, &zero};
	int status = 0;
	while (n-- > 0 && status == 0) status = cuLaunchKernel(f, 1, 1, 1, 32, 1, 1, 0, stream, params, 0);
	return status;
}`

// launchesFromC returns a function that makes n launches in a loop of C.
func launchesFromC(b *testing.B, f cu.CUfunction, s cu.CUstream) func(n int) error {
	const variable = "WEFT_TEST_LAUNCH_LOOP"
	b.Setenv(variable, standin.BuildLibrary(b, "loop.so", launchLoop, "-O2", "-xnone", try(cu.Load()).must(b)))
	library := &ffi.Library{Name: "the C side", Variable: variable, Status: func(code int32) error { return cu.CUresult(code) }}
	loop := &ffi.Proc{Library: library, Symbol: "launch_loop"}
	return func(n int) error { return loop.Call(uintptr(f), uintptr(s), uintptr(n)) }
}

func launchesFromGo(launch func() error) func(n int) error {
	return func(n int) (err error) {
		for ; n > 0 && err == nil; n-- {
			err = launch()
		}
		return err
	}
}

// BenchmarkQueueing times launches without the waits between their batches, by turns with
// the bare driver call from Go and from C. It reports the medians over C's. One process
// has them all, since the host's speed can differ between two by more than they do.
func BenchmarkQueueing(b *testing.B) {
	ctx := devicetest.GPU(b)
	s, warp := ctx.Stream(), cuda.Threads(32)
	x := zeros[float32](b, s, 1)
	m := try(ctx.Compile(nvrtc.Source{Text: `extern "C" __global__ void nothing(float *x, float a, int n) {}`})).must(b)
	f, raw := function(b, m, "nothing"), newStream(b, ctx)
	defer raw.Close() // The collector would otherwise close it under its driver's handle.
	bound := try(cuda.Bind[nothingArgs](f)).must(b)
	zero := unsafe.Pointer(new(uint64))
	params, rawF, rawS := []unsafe.Pointer{zero, zero, zero}, f.Raw(), raw.Raw()
	ways := map[string]func(n int) error{
		"c":   launchesFromC(b, rawF, rawS),
		"go":  launchesFromGo(func() error { return launchNothing(s, warp, x, 1, 1) }),
		"cpp": launchesFromGo(func() error { return bound.Launch(s, warp, nothingArgs{x, 1, 1}) }),
		"raw": launchesFromGo(func() error { return cu.LaunchKernel(rawF, 1, 1, 1, 32, 1, 1, 0, rawS, &params[0], nil) }),
	}
	const batch = 200
	times := map[string][]float64{}
	ok(b, ctx.Do(func() error {
		for b.Loop() {
			for name, launch := range ways {
				start := time.Now()
				err := launch(batch)
				times[name] = append(times[name], float64(time.Since(start))/batch)
				if err = cmp.Or(err, s.Sync(), cu.StreamSynchronize(rawS)); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	median := func(name string) float64 { return slices.Sorted(slices.Values(times[name]))[len(times[name])/2] }
	b.ReportMetric(median("c"), "c-ns")
	for _, name := range []string{"go", "cpp", "raw"} {
		b.ReportMetric(median(name)/median("c"), name+"/c")
	}
}

// BenchmarkFirstResult is the runtime's part of starting a program.
func BenchmarkFirstResult(b *testing.B) {
	benchEach(b, func(b *testing.B, kept *cuda.Context) {
		ok(b, request(kept, 1))
		for b.Loop() {
			ctx := try(cuda.Open(cuda.WithDevice(kept.Device()))).must(b)
			ok(b, request(ctx, 1))
			b.StopTimer()
			ok(b, ctx.Close())
			b.StartTimer()
		}
	})
}

func BenchmarkAllocAndClose(b *testing.B) {
	benchEach(b, func(b *testing.B, ctx *cuda.Context) {
		for b.Loop() {
			d, err := cuda.AllocUninit[byte](ctx.Stream(), 1<<20)
			if err != nil || d.Close() != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkRequest(b *testing.B) {
	benchEach(b, func(b *testing.B, ctx *cuda.Context) {
		ok(b, request(ctx, 1))
		for b.Loop() {
			ok(b, request(ctx, 1))
		}
	})
}

func BenchmarkCopy(b *testing.B) {
	benchEach(b, func(b *testing.B, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, n := range []int{4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 256 << 20} {
			d, mem, pinned := zeros[byte](b, s, n), repeat[byte](1, n), try(cuda.AllocHost[byte](ctx, n)).must(b)
			for _, c := range []struct {
				name string
				copy func() error
			}{
				{"up", func() error { return d.CopyFrom(s, mem) }},
				{"down", func() error { return d.Download(s, mem) }},
				{"pinnedUp", func() error { return d.Copy(s, pinned) }},
				{"pinnedDown", func() error { return pinned.Copy(s, d) }},
			} {
				b.Run(fmt.Sprintf("%s/%dKiB", c.name, n>>10), func(b *testing.B) {
					ok(b, c.copy())
					b.SetBytes(int64(n))
					for b.Loop() {
						if err := cmp.Or(c.copy(), s.Sync()); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	})
}
