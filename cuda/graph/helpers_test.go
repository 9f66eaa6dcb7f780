package graph_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var one = cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1})

type words = cuda.Slice[uint32]

// rig is a test on one device, with the context's own stream.
type rig struct {
	testing.TB
	ctx *cuda.Context
	s   *cuda.Stream
}

func newRig(tb testing.TB, ctx *cuda.Context) rig { return rig{tb, ctx, ctx.Stream()} }

func each(t *testing.T, test func(r rig), opts ...cuda.Option) {
	t.Helper()
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) { test(newRig(t, ctx)) }, opts...)
}

// must returns a function that ends the test on an error, and else gives the value.
func must[T any](v T, err error) func(rig) T {
	return func(r rig) T {
		r.Helper()
		r.ok(err)
		return v
	}
}

func errorOf[T any](_ T, err error) error { return err }

func (r rig) ok(errs ...error) {
	r.Helper()
	if err := errors.Join(errs...); err != nil {
		r.Fatal(err)
	}
}

func (r rig) refused(err, target error, text string) {
	r.Helper()
	if _, ok := errors.AsType[*cuda.Error](err); !ok || !strings.Contains(err.Error(), text) || target != nil && !errors.Is(err, target) {
		r.Errorf("got error %v, want a cuda.Error with %q that matches %v", err, text, target)
	}
}

func (r rig) panicked(err error, kernel, text string) {
	r.Helper()
	if p, ok := errors.AsType[*cuda.PanicError](err); !ok || p.Kernel != kernel || !strings.Contains(p.Message, text) || !strings.HasSuffix(p.File, "kernels_test.go") {
		r.Errorf("got error %v, want a panic of %s with %q", err, kernel, text)
	}
}

func (r rig) upload(values ...uint32) words {
	r.Helper()
	return must(cuda.Upload(r.s, values))(r)
}

func (r rig) stream() *cuda.Stream {
	r.Helper()
	return must(r.ctx.NewStream())(r)
}

func (r rig) graph() *graph.Graph {
	r.Helper()
	return must(graph.New(r.ctx))(r)
}

func (r rig) capture(f func(s *cuda.Stream) error) *graph.Graph {
	r.Helper()
	return must(graph.Capture(r.ctx, f))(r)
}

func (r rig) instantiate(g *graph.Graph) *graph.Exec {
	r.Helper()
	return must(g.Instantiate())(r)
}

func (r rig) replay(x *graph.Exec, times int) {
	r.Helper()
	for range times {
		r.ok(x.Launch(r.s))
	}
}

func (r rig) dot(g *graph.Graph) string {
	r.Helper()
	var text strings.Builder
	r.ok(g.WriteDOT(&text))
	return text.String()
}

func contents[T any](r rig, d cuda.Slice[T]) []T {
	r.Helper()
	got := make([]T, d.Len())
	r.ok(d.Download(r.s, got))
	return got
}

func holds[T comparable](r rig, d cuda.Slice[T], want ...T) {
	r.Helper()
	if got := contents(r, d); !slices.Equal(got, want) {
		r.Errorf("the slice holds %v, want %v", got[:min(len(got), 40)], want[:min(len(want), 40)])
	}
}

func same[T comparable](r rig, what string, got, want T) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// eventually collects garbage until done.
func (r rig) eventually(what string, done func() bool) {
	r.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Since(start) > 5*time.Second {
			r.Fatalf("%s never happened", what)
		}
	}
}

func collect() {
	for range 3 {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}
