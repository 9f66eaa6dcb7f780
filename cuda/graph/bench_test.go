package graph_test

import (
	"errors"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

const smallKernels = 100

func smallWork(r rig, pairs int) func(*cuda.Stream) error {
	vectors := make([]cuda.Slice[float32], pairs+1)
	for i := range vectors {
		vectors[i] = must(cuda.Alloc[float32](r.s, 256))(r)
	}
	return func(s *cuda.Stream) error {
		for i := range smallKernels {
			if err := launchSaxpy(s, cuda.Threads(256), 2, vectors[i%pairs], vectors[i%pairs+1]); err != nil {
				return err
			}
		}
		return nil
	}
}

// BenchmarkReplay alternates 100 small launches with a replay of them, each on an
// idle stream. It reports the host's time in the calls, and the time to finish.
func BenchmarkReplay(b *testing.B) {
	for name, pairs := range map[string]int{"slices=2": 1, "slices=101": smallKernels} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, devicetest.GPU(b))
			work := smallWork(r, pairs)
			x := r.instantiate(r.capture(work))
			r.ok(work(r.s), x.Launch(r.s), r.s.Sync())
			var host, whole [2]time.Duration
			for b.Loop() {
				for i, queue := range [...]func(*cuda.Stream) error{work, x.Launch} {
					start := time.Now()
					err := queue(r.s)
					host[i] += time.Since(start)
					r.ok(err, r.s.Sync())
					whole[i] += time.Since(start)
				}
			}
			micros := func(d time.Duration) float64 { return d.Seconds() * 1e6 / float64(b.N) }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(micros(host[0]), "launches-host-µs")
			b.ReportMetric(micros(host[1]), "replay-host-µs")
			b.ReportMetric(micros(host[1])/micros(host[0]), "host-ratio")
			b.ReportMetric(micros(whole[1])/micros(whole[0]), "finish-ratio")
		})
	}
}

// BenchmarkChange times the ways to change a graph of 100 small kernels.
func BenchmarkChange(b *testing.B) {
	r := newRig(b, devicetest.GPU(b))
	work, other := smallWork(r, 1), must(cuda.Alloc[float32](r.s, 256))(r)
	g := r.capture(work)
	x, node := r.instantiate(g), graph.Kernels(g, saxpyKernel())[smallKernels/2]
	shape, args := node.Params()
	for _, way := range []struct {
		name string
		do   func() error
	}{
		{"value", func() error {
			args.A++
			return errors.Join(node.Set(shape, args), x.Update(g))
		}},
		{"slice", func() error {
			args.X, other = other, args.X
			return errors.Join(node.Set(shape, args), x.Update(g))
		}},
		{"capture", func() error {
			g := r.capture(work)
			return errors.Join(x.Update(g), g.Close())
		}},
		{"instantiate", func() error { return r.instantiate(g).Close() }},
	} {
		b.Run(way.name, func(b *testing.B) {
			for b.Loop() {
				if err := way.do(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
