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
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

// These are for profiling the runtime. The comparison with C is in bench/.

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

// BenchmarkQueueing times launches without the waits between their batches, by
// turns with the bare driver call, and reports the medians.
func BenchmarkQueueing(b *testing.B) {
	ctx := devicetest.GPU(b)
	s, warp := ctx.Stream(), cuda.Threads(32)
	x := zeros[float32](b, s, 1)
	m := try(ctx.Compile(nvrtc.Source{Text: `extern "C" __global__ void nothing(float *x, float a, int n) {}`})).must(b)
	f, raw := function(b, m, "nothing"), newStream(b, ctx)
	bound := try(cuda.Bind[nothingArgs](f)).must(b)
	zero := unsafe.Pointer(new(uint64))
	params, rawF, rawS := []unsafe.Pointer{zero, zero, zero}, f.Raw(), raw.Raw()
	ways := map[string]func() error{
		"go-ns":  func() error { return launchNothing(s, warp, x, 1, 1) },
		"cpp-ns": func() error { return bound.Launch(s, warp, nothingArgs{x, 1, 1}) },
		"raw-ns": func() error { return cu.LaunchKernel(rawF, 1, 1, 1, 32, 1, 1, 0, rawS, &params[0], nil) },
	}
	const batch = 200
	times := map[string][]time.Duration{}
	ok(b, ctx.Do(func() error {
		for b.Loop() {
			for name, launch := range ways {
				start := time.Now()
				for range batch {
					if err := launch(); err != nil {
						return err
					}
				}
				times[name] = append(times[name], time.Since(start)/batch)
				ok(b, ctx.Sync())
			}
		}
		return nil
	}))
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(float64(all[len(all)/2]), name)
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
