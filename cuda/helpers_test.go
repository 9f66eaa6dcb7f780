package cuda_test

// The tests of this package are the conformance suite. They use only the public
// API, and run on each device that is present.

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

var (
	each = devicetest.Each
	one  = cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 1})
)

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// result is a value that a test can't go on without.
type result[T any] struct {
	v   T
	err error
}

func try[T any](v T, err error) result[T] { return result[T]{v, err} }

func (r result[T]) must(tb testing.TB) T {
	tb.Helper()
	ok(tb, r.err)
	return r.v
}

func errorOf[T any](_ T, err error) error { return err }

func wantIs(tb testing.TB, err, target error) {
	tb.Helper()
	if !errors.Is(err, target) {
		tb.Errorf("got error %v, want one that matches %q", err, target)
	}
}

func wantText(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			tb.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantPanic(tb testing.TB, err error) {
	tb.Helper()
	_ = panicOf(tb, err)
}

func panicOf(tb testing.TB, err error) *cuda.PanicError {
	tb.Helper()
	p, isPanic := errors.AsType[*cuda.PanicError](err)
	if !isPanic {
		tb.Fatalf("got error %v, want a PanicError", err)
	}
	return p
}

func equal[T comparable](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if got != want {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func differ[T comparable](got, want []T) error {
	if len(got) != len(want) {
		return fmt.Errorf("got %d elements, want %d", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			return fmt.Errorf("element %d of %d is %v, want %v", i, len(got), got[i], want[i])
		}
	}
	return nil
}

func upload[T any](tb testing.TB, s *cuda.Stream, src ...T) cuda.Slice[T] {
	tb.Helper()
	return try(cuda.Upload(s, src)).must(tb)
}

func zeros[T any](tb testing.TB, s *cuda.Stream, n int) cuda.Slice[T] {
	tb.Helper()
	return try(cuda.Alloc[T](s, n)).must(tb)
}

func download[T any](tb testing.TB, s *cuda.Stream, d cuda.Slice[T]) []T {
	tb.Helper()
	got := make([]T, d.Len())
	ok(tb, d.Download(s, got))
	return got
}

func wantElems[T comparable](tb testing.TB, s *cuda.Stream, d cuda.Slice[T], want ...T) {
	tb.Helper()
	if err := differ(download(tb, s, d), want); err != nil {
		tb.Error(err)
	}
}

func repeat[T any](v T, n int) []T { return slices.Repeat([]T{v}, n) }

// series returns n values that all differ, and differ from another seed's.
func series(seed uint32, n int) []uint32 {
	values := make([]uint32, n)
	for i := range values {
		values[i] = (seed<<24 + uint32(i)) * 2654435761
	}
	return values
}

func newStream(tb testing.TB, ctx *cuda.Context, opts ...cuda.StreamOption) *cuda.Stream {
	tb.Helper()
	return try(ctx.NewStream(opts...)).must(tb)
}

func eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for start := time.Now(); !done(); time.Sleep(200 * time.Microsecond) {
		if time.Since(start) > patience/2 {
			tb.Fatalf("%s never happened", what)
		}
	}
}

// gate holds up a stream until the test opens it.
type gate struct {
	tb    testing.TB
	mem   cuda.Slice[uint32]
	words []uint32
}

// newGate also loads the kernels that tests queue behind a gate: loading
// waits for the whole GPU.
func newGate(tb testing.TB, ctx *cuda.Context) *gate {
	tb.Helper()
	try(holdKernel().Function(ctx)).must(tb)
	try(mixKernel().Function(ctx)).must(tb)
	try(pokeKernel().Function(ctx)).must(tb)
	g := &gate{tb: tb, mem: try(cuda.AllocHost[uint32](ctx, gateWords)).must(tb)}
	g.words = try(g.mem.Host()).must(tb)
	tb.Cleanup(func() {
		g.open()
		if atomic.LoadUint32(&g.words[gateTimedOut]) != 0 {
			tb.Error("something waited for a stream that was held up")
		}
	})
	return g
}

// blockThenCopy holds up s, which then copies src to dst.
func (g *gate) blockThenCopy(s *cuda.Stream, dst, src cuda.Slice[uint32]) *gate {
	g.tb.Helper()
	ok(g.tb, launchHold(s, one, g.mem, dst, src))
	return g
}

func (g *gate) block(s *cuda.Stream) *gate {
	g.tb.Helper()
	return g.blockThenCopy(s, cuda.Slice[uint32]{}, cuda.Slice[uint32]{})
}

func (g *gate) awaitReached() {
	g.tb.Helper()
	eventually(g.tb, "reaching the gate", func() bool { return atomic.LoadUint32(&g.words[gateReached]) != 0 })
}

func (g *gate) open() { atomic.StoreUint32(&g.words[gateOpen], 1) }

// openSoon opens the gate after long enough for work that fails to wait to run.
func (g *gate) openSoon() { time.AfterFunc(30*time.Millisecond, g.open) }

func wantBusy(tb testing.TB, s *cuda.Stream) {
	tb.Helper()
	time.Sleep(5 * time.Millisecond)
	if try(s.Finished()).must(tb) {
		tb.Error("the stream is idle, and should be waiting")
	}
}
