// Package devicetest runs tests on each device that is present.
//
// That is the CPU device and the first GPU, if there is one. WEFT_DEVICE narrows
// it to the device that it names, and then a missing GPU fails the test.
// WEFT_DEVICE=sim names a simulated GPU, which runs the kernels' PTX.
package devicetest

import (
	"os"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	_ "github.com/weft-gpu/weft/internal/backend/simdev" // the device "sim"
)

// Devices returns the devices to test on.
func Devices(tb testing.TB) []cuda.Device {
	tb.Helper()
	if name := os.Getenv("WEFT_DEVICE"); name != "" {
		d, err := cuda.FindDevice(name)
		if err != nil {
			tb.Fatalf("WEFT_DEVICE=%s: %v", name, err)
		}
		return []cuda.Device{d}
	}
	gpus, err := cuda.Devices()
	if err != nil {
		tb.Fatal(err)
	}
	return append([]cuda.Device{cuda.CPU()}, gpus[:min(len(gpus), 1)]...)
}

// Name returns "cpu", "sim" or "gpu", as subtests are called.
func Name(d cuda.Device) string {
	switch {
	case d.IsCPU():
		return "cpu"
	case Simulated(d):
		return "sim"
	}
	return "gpu"
}

// Simulated reports whether d is the simulated GPU, which is slow and has no driver.
func Simulated(d cuda.Device) bool { return !d.IsCPU() && d.Ordinal() < 0 }

// Open opens a context that is closed as the test ends. An error from that, such
// as a panic that the test never waited for, fails the test.
func Open(tb testing.TB, d cuda.Device, opts ...cuda.Option) *cuda.Context {
	tb.Helper()
	if Name(d) == "gpu" {
		keepOpen(tb, d)
	}
	ctx, err := cuda.Open(append([]cuda.Option{cuda.WithDevice(d)}, opts...)...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := ctx.Close(); err != nil {
			tb.Errorf("closing the context: %v", err)
		}
	})
	return ctx
}

var kept struct {
	sync.Mutex
	ctx *cuda.Context
}

// keepOpen holds the GPU's primary context between tests, since making it anew
// takes longer than most of them.
func keepOpen(tb testing.TB, d cuda.Device) {
	tb.Helper()
	kept.Lock()
	defer kept.Unlock()
	if kept.ctx == nil || kept.ctx.Stream().Sync() != nil {
		var err error
		if kept.ctx, err = cuda.Open(cuda.WithDevice(d)); err != nil {
			tb.Fatal(err)
		}
	}
}

// Each runs test as a subtest on each device, in a context of its own.
func Each(t *testing.T, test func(t *testing.T, ctx *cuda.Context), opts ...cuda.Option) {
	t.Helper()
	for _, d := range Devices(t) {
		t.Run(Name(d), func(t *testing.T) { test(t, Open(t, d, opts...)) })
	}
}

// GPU opens a context on the GPU, or skips the test if none is to be tested.
func GPU(tb testing.TB, opts ...cuda.Option) *cuda.Context {
	tb.Helper()
	for _, d := range Devices(tb) {
		if Name(d) == "gpu" {
			return Open(tb, d, opts...)
		}
	}
	tb.Skip("needs a GPU")
	return nil
}
