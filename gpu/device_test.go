package gpu_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

//go:generate go tool weft gen

// device is a test on one device. Its helpers end the test at an error.
type device struct {
	testing.TB
	ctx *cuda.Context
	s   *cuda.Stream
}

func eachDevice(t *testing.T, test func(d device)) {
	t.Helper()
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { test(device{t, ctx, ctx.Stream()}) })
}

// needs skips the rest of the test on a GPU below a compute capability.
func (d device) needs(arch int) {
	if dev := d.ctx.Device(); !dev.IsCPU() && dev.Arch() < arch {
		d.Skipf("%v is older than sm_%d", dev, arch)
	}
}

func (d device) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// wantPanic checks the outcome of a launch, whose own error is err.
func (d device) wantPanic(err error, message, file string) {
	d.Helper()
	d.must(err)
	err = d.s.Sync()
	p, ok := errors.AsType[*cuda.PanicError](err)
	if !ok || !strings.Contains(p.Message, message) || path.Base(p.File) != file {
		d.Errorf("got %v, want a panic in %s with %q", err, file, message)
	}
}

func upload[T any](d device, values ...T) cuda.Slice[T] {
	d.Helper()
	s, err := cuda.Upload(d.s, values)
	d.must(err)
	return s
}

func zeros[T any](d device, n int) cuda.Slice[T] { return upload(d, make([]T, n)...) }

func download[T any](d device, s cuda.Slice[T]) []T {
	d.Helper()
	values := make([]T, s.Len())
	d.must(s.Download(d.s, values))
	return values
}

func wantAll[T comparable](d device, got []T, want func(i int) T) {
	d.Helper()
	for i, v := range got {
		if w := want(i); v != w {
			d.Errorf("element %d of %T is %+v, want %+v", i, got, v, w)
			return
		}
	}
}

func blocks(grid, block int) cuda.Shape { return cuda.Blocks(gpu.Dim{X: grid}, gpu.Dim{X: block}) }

func fill[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// identical is ==, except that it tells zeros apart and takes NaNs for equal.
func identical[T gpu.Number](a, b T) bool {
	x, y := float64(a), float64(b)
	return a == b && math.Signbit(x) == math.Signbit(y) || math.IsNaN(x) && math.IsNaN(y)
}
