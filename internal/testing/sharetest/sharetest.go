// Package sharetest supports the tests of sharing with other processes, devices and
// APIs. It has their kernels, and enough Vulkan and OpenGL to be the other side.
package sharetest

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/standin"
)

//go:generate go tool weft gen

// Add adds by to each element.
//
//weft:kernel
func Add(t gpu.Thread, d []uint32, by uint32) {
	for i := range t.Each(len(d)) {
		d[i] += by
	}
}

// Dawdle is Add after so many steps of one thread. It gives work that fails to wait
// for it the time to go wrong.
//
//weft:kernel
func Dawdle(t gpu.Thread, d []uint32, by uint32, steps int) {
	x := by | 1
	for range steps {
		x = x*x*1664525 + 2 // stays odd
	}
	for i := range d {
		d[i] += by * (x & 1)
	}
}

// AddSlowly queues Dawdle for some tens of milliseconds.
func AddSlowly(s *cuda.Stream, d cuda.Slice[uint32], by uint32) error {
	return LaunchDawdle(s, cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1}), d, by, 10_000_000)
}

// WantError wants an error that has each of the parts, and matches target if that
// is not nil.
func WantError(tb testing.TB, err, target error, parts ...string) {
	tb.Helper()
	if err == nil || target != nil && !errors.Is(err, target) ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		tb.Errorf("got error %v, want one that matches %v and says %q", err, target, parts)
	}
}

// Count returns n numbers, counting up from first.
func Count(first uint32, n int) []uint32 {
	values := make([]uint32, n)
	for i := range values {
		values[i] = first + uint32(i)
	}
	return values
}

// WantElems checks a slice on a device.
func WantElems[T comparable](tb testing.TB, s *cuda.Stream, d cuda.Slice[T], want []T) {
	tb.Helper()
	got := make([]T, d.Len())
	checktest.OK(tb, d.Download(s, got))
	checktest.Same(tb, "values", got, want)
}

// OnStandIn runs f with a context on each of the stand-in driver's two devices, and
// then checks that closing them leaves nothing behind.
func OnStandIn(t *testing.T, f func(d *standin.Driver, first, second *cuda.Context)) {
	t.Helper()
	standin.Run(t, standin.Config{Devices: 2}, func(d *standin.Driver) {
		devices := checktest.Try(cuda.Devices()).Must(t)
		first, second := checktest.Try(cuda.Open(cuda.WithDevice(devices[0]))).Must(t), checktest.Try(cuda.Open(cuda.WithDevice(devices[1]))).Must(t)
		f(d, first, second)
		checktest.OK(t, errors.Join(first.Close(), second.Close()))
		if live := d.Live(); len(live) > 0 || d.Misuses() > 0 {
			t.Errorf("left %v, after %d misuses of the driver", live, d.Misuses())
		}
	})
}

// WantCall checks the arguments of the stand-in's latest call that records them.
func WantCall(tb testing.TB, d *standin.Driver, want string) {
	tb.Helper()
	if got := d.Last(); got != want {
		tb.Errorf("the driver got %q, want %q", got, want)
	}
}

// Collect gives the garbage collector its chance to close things.
func Collect(tb testing.TB, ctx *cuda.Context) {
	tb.Helper()
	for range 3 {
		done := make(chan struct{})
		runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
		runtime.GC()
		<-done
		checktest.OK(tb, ctx.Trim())
	}
}
