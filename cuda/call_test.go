package cuda_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
)

func TestAHostFunctionHoldsUpItsStreamAndTheUsersOfItsSlices(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other := ctx.Stream(), newStream(t, ctx)
		h, d := try(cuda.AllocHost[uint32](ctx, 1)).must(t), zeros[uint32](t, s, 1)
		elems, entered, leave := try(h.Host()).must(t), make(chan struct{}), make(chan struct{})
		ok(t, errors.Join(h.Fill(s, 20), doubleWords(s, h)))
		ok(t, s.Call(func() error {
			close(entered)
			<-leave
			elems[0]++
			return nil
		}, h))
		ok(t, d.Copy(other, h))
		<-entered
		wantBusy(t, s)
		wantBusy(t, other)
		close(leave)
		wantElems(t, other, d, 41)
	})
}

func TestAHostFunctionFailsAsAKernelDoes(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other, mine := ctx.Stream(), newStream(t, ctx), errors.New("mine")
		for text, f := range map[string]func() error{
			"mine":                func() error { return mine },
			"panicked: oh":        func() error { panic("oh") },
			"ended its goroutine": func() error { runtime.Goexit(); return nil },
		} {
			h, d := try(cuda.AllocHost[uint32](ctx, 1)).must(t), zeros[uint32](t, s, 1)
			ok(t, errors.Join(s.Call(f, h), d.Copy(other, h)))
			wantText(t, errorOf(d.At(other, 0)), text)
			wantText(t, s.Sync(), "a host function failed", text)

			nothing := func() error { return nil }
			ok(t, other.Call(nothing, h.ReadOnly()))
			wantText(t, other.Sync(), text)
			ok(t, errors.Join(other.Call(nothing, h.WriteOnly()), other.Sync(), errorOf(h.Host())))
		}
		wantText(t, s.Call(nil), "nil")
		closed := zeros[int](t, s, 1)
		ok(t, closed.Close())
		wantIs(t, s.Call(func() error { return mine }, closed), cuda.ErrClosed)
	})
}

func TestAHostFunctionUsesAMirrorOnAStreamAndInAGraph(t *testing.T) {
	eachMirrored(t, func(t *testing.T, ctx *cuda.Context, alloc func(int) cuda.Slice[uint32]) {
		s, d := ctx.Stream(), alloc(1)
		elems := try(d.Host()).must(t)
		work := func(s *cuda.Stream) error {
			return errors.Join(doubleWords(s, d), s.Call(func() error { elems[0]++; return nil }, d), doubleWords(s, d))
		}
		g := try(graph.Capture(ctx, work)).must(t)
		equal(t, "kind", g.Nodes()[1].Kind(), graph.Host)
		elems[0] = 1
		ok(t, errors.Join(work(s), try(g.Instantiate()).must(t).Launch(s), s.Sync()))
		equal(t, "result", elems[0], 26)
	})
}
