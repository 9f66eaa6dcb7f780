package cuda_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/nvrtc"
	"github.com/weft-gpu/weft/sys/cu"
)

// spoilt returns n elements that a launch on s fails to write.
func spoilt(t *testing.T, s *cuda.Stream, n int) cuda.Slice[uint32] {
	t.Helper()
	d := zeros[uint32](t, s, n)
	ok(t, launchPoke(s, one, d, n))
	return d
}

// TestPanicsSpreadAsInAModel queues random work on several streams: first with panics
// that have yet to happen, and then after they have been reported.
func TestPanicsSpreadAsInAModel(t *testing.T) {
	const size, steps = 24, 12
	each(t, func(t *testing.T, ctx *cuda.Context) {
		streams := []*cuda.Stream{newStream(t, ctx), newStream(t, ctx), newStream(t, ctx)}
		try(successorKernel().Function(ctx)).must(t)
		for seed := range uint64(40) {
			rng := rand.New(rand.NewPCG(seed, 0))
			d, bad := zeros[uint32](t, streams[0], size), make([]bool, size)
			for _, reported := range []bool{false, true} {
				g := newGate(t, ctx)
				if seed%2 == 0 {
					g.block(streams[0])
				}
				for step := range steps {
					s, n := streams[rng.IntN(len(streams))], 1+rng.IntN(3)
					i, j := rng.IntN(size-n+1), rng.IntN(size-n+1)
					dst, src := d.Slice(i, i+n), d.Slice(j, j+n)
					was, from := slices.Contains(bad[i:i+n], true), slices.Contains(bad[j:j+n], true)
					set := func(b bool) { copy(bad[i:], repeat(b, n)) }
					switch op := rng.IntN(4); {
					case !reported && step%4 == 0:
						ok(t, launchPoke(s, one, dst, n))
						set(true)
					case op == 0 || i < j+n && j < i+n:
						ok(t, dst.Fill(s, 1))
						set(false)
					case op == 1:
						ok(t, dst.Copy(s, src))
						copy(bad[i:i+n], bad[j:])
					case op == 2:
						ok(t, launchMix(s, one, dst, src, 0, 0))
						set(was || from)
					default:
						ok(t, launchSuccessor(s, one, dst, src))
						set(was && !reported || from)
					}
				}
				g.open()
				// Nothing waits for the streams that panicked until each element has been read.
				for i, want := range bad {
					if _, got := errors.AsType[*cuda.PanicError](errorOf(d.At(ctx.Stream(), i))); got != want {
						t.Fatalf("seed %d, reported %t: element %d is spoilt: %t, want %t", seed, reported, i, got, want)
					}
				}
				equal(t, "a stream reports a panic", ctx.Sync() != nil, !reported)
			}
		}
	})
}

func TestAnotherGoroutinesWaitLeavesResultsSpoilt(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		x, before, after := spoilt(t, s, 2), zeros[uint32](t, s, 2), zeros[uint32](t, s, 2)
		ok(t, launchSuccessor(s, one, before, x))
		waited := make(chan error)
		go func() { waited <- s.Sync() }()
		wantPanic(t, <-waited)
		ok(t, launchSuccessor(s, one, after, x))
		ok(t, launchMix(s, one, x, zeros[uint32](t, s, 2), 0, 0))
		for _, d := range []cuda.Slice[uint32]{x, before, after} {
			wantPanic(t, errorOf(d.At(s, 1)))
		}
	})
}

func TestAPanicSpreadsThroughALongChainAndClosedSlices(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		a, b := newStream(t, ctx), newStream(t, ctx)
		x := spoilt(t, a, 1)
		ok(t, a.Close())
		for range 3000 {
			next := try(cuda.AllocUninit[uint32](b, 1)).must(t)
			ok(t, errors.Join(launchSuccessor(b, one, next, x), x.Close()))
			x = next
		}
		wantPanic(t, errorOf(x.At(ctx.Stream(), 0)))
	})
}

func TestAPanicSpreadsThroughVariables(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, out := ctx.Stream(), zeros[uint32](t, ctx.Stream(), 1)
		constant := try(cuda.Reinterpret[uint32](try(cuda.Constant(ctx, &weights)).must(t))).must(t)
		global := try(cuda.Global(ctx, &total)).must(t)
		ok(t, constant.Copy(s, spoilt(t, s, 3)))
		wantPanic(t, s.Sync())
		ok(t, errors.Join(launchTally(s, one), launchReadTotal(s, one, out)))
		wantPanic(t, errorOf(out.At(s, 0)))
		ok(t, errors.Join(constant.Fill(s, 2), global.Fill(s, 1), launchTally(s, one), launchReadTotal(s, one, out)))
		wantElems(t, s, out, 3)
	})
}

func TestAPanicSpreadsThroughForeignCode(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, nothing := ctx.Stream(), func(cu.CUstream) error { return nil }
		x, y, read := spoilt(t, s, 1), zeros[uint32](t, s, 1), upload[uint32](t, s, 4)
		ok(t, s.Lend(nothing, y.WriteOnly(), x.ReadOnly(), read.ReadOnly()))
		wantPanic(t, s.Sync())
		wantElems(t, s, read, 4)
		ok(t, s.Lend(nothing, y))
		wantPanic(t, errorOf(y.At(s, 0)))
		ok(t, s.Lend(nothing, y.WriteOnly()))
		wantElems(t, s, y, 0)

		wantPanic(t, s.Lend(func(cu.CUstream) error { return &cuda.PanicError{Message: "own"} }, y.WriteOnly()))
		wantText(t, errorOf(y.At(s, 0)), "own")
	})
}

func TestAPanicSpreadsThroughCUDACpp(t *testing.T) {
	ctx := devicetest.GPU(t)
	s := ctx.Stream()
	f := function(t, try(ctx.Compile(nvrtc.Source{Text: `extern "C" __global__ void move(unsigned *dst, const unsigned *src) { *dst = *src; }`})).must(t), "move")
	y, good := zeros[uint32](t, s, 1), upload[uint32](t, s, 4).ReadOnly()
	ok(t, f.Launch(s, one, y, spoilt(t, s, 1).ReadOnly()))
	wantPanic(t, s.Sync())
	ok(t, f.Launch(s, one, y, good))
	wantPanic(t, errorOf(y.At(s, 0)))
	ok(t, f.Launch(s, one, y.WriteOnly(), good))
	wantElems(t, s, y, 4)
}

func TestAPanicSpreadsBetweenContexts(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, d := range devicetest.Devices(t) {
			from, s := newStream(t, ctx), devicetest.Open(t, d).Stream()
			x, y, z := spoilt(t, from, 2), zeros[uint32](t, s, 2), zeros[uint32](t, s, 2)
			if err := y.Transfer(s, x, from); d.IsCPU() == ctx.Device().IsCPU() {
				ok(t, err)
			} else {
				wantPanic(t, err)
			}
			ok(t, launchSuccessor(s, one, z, y))
			wantPanic(t, errorOf(z.At(s, 0)))
			_ = from.Sync() // unless the transfer has reported it
			ok(t, errors.Join(x.Fill(from, 5), y.Transfer(s, x, from)))
			wantElems(t, s, y, 5, 5)
		}
	})
}
