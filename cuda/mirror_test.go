package cuda_test

import (
	"errors"
	"runtime"
	"testing"
	"weak"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// recycler is a HostAllocator whose memory, for all that the context knows, is used again.
type recycler struct{ cuda.Plain }

func doubleWords(s *cuda.Stream, d cuda.Slice[uint32]) error {
	signed, err := cuda.Reinterpret[int32](d)
	return errors.Join(err, launchDouble(s, one, signed))
}

// eachMirrored runs a test for each kind of memory that isn't Go's.
func eachMirrored(t *testing.T, test func(t *testing.T, ctx *cuda.Context, alloc func(n int) cuda.Slice[uint32])) {
	for name, c := range map[string]struct {
		opt   cuda.Option
		alloc func(*cuda.Context, int) (cuda.Slice[uint32], error)
	}{
		"managed": {nil, func(c *cuda.Context, n int) (cuda.Slice[uint32], error) {
			return cuda.AllocManaged[uint32](c, n, cuda.AttachGlobal)
		}},
		"write-combined": {nil, func(c *cuda.Context, n int) (cuda.Slice[uint32], error) {
			return cuda.AllocHost[uint32](c, n, cuda.WithWriteCombining())
		}},
		"an allocator's": {cuda.WithAllocator(recycler{}), func(c *cuda.Context, n int) (cuda.Slice[uint32], error) {
			return cuda.AllocHost[uint32](c, n)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, ctx *cuda.Context) {
				test(t, ctx, func(n int) cuda.Slice[uint32] { return try(c.alloc(ctx, n)).must(t) })
			}, c.opt)
		})
	}
}

func TestAGoSliceOutlivesItsMemoryAndItsContext(t *testing.T) {
	eachMirrored(t, func(t *testing.T, ctx *cuda.Context, alloc func(int) cuda.Slice[uint32]) {
		s, n := ctx.Stream(), 1<<18+3
		first := alloc(n)
		elems := try(first.Host()).must(t)
		ok(t, errors.Join(first.Fill(s, 7), first.Close()))
		ok(t, differ(elems, repeat[uint32](7, n)))

		next := alloc(n)
		ok(t, errors.Join(next.Fill(s, 8), s.Sync()))
		elems[5] = 1
		equal(t, "an element of the next allocation", try(next.At(s, 5)).must(t), 8)

		elems = try(next.Host()).must(t)
		ok(t, errors.Join(next.Fill(s, 9), ctx.Close()))
		ok(t, differ(elems, repeat[uint32](9, n)))
	})
}

func TestAMirrorKeepsUpWithEachKindOfWait(t *testing.T) {
	eachMirrored(t, func(t *testing.T, ctx *cuda.Context, alloc func(int) cuda.Slice[uint32]) {
		s, other, d := ctx.Stream(), newStream(t, ctx), alloc(2)
		event, elems := try(ctx.NewEvent()).must(t), try(d.Host()).must(t)
		until := func(finished func() (bool, error)) error {
			eventually(t, "finishing", func() bool { return try(finished()).must(t) })
			return nil
		}
		for name, wait := range map[string]func() error{
			"Sync":           s.Sync,
			"Context.Sync":   ctx.Sync,
			"Done":           func() error { return <-s.Done() },
			"Finished":       func() error { return until(s.Finished) },
			"Event.Sync":     func() error { return errors.Join(event.Record(s), event.Sync()) },
			"Event.Finished": func() error { return errors.Join(event.Record(s), until(event.Finished)) },
			"Join":           func() error { return errors.Join(other.Join(s), other.Sync()) },
			"At":             func() error { return errorOf(d.At(other, 0)) },
			"Host":           func() error { return errorOf(d.Host()) },
		} {
			elems[0], elems[1] = 3, 4
			ok(t, errors.Join(doubleWords(s, d), doubleWords(s, d), wait()))
			equal(t, name, [2]uint32(elems), [2]uint32{12, 16})
		}
	})
}

func TestTheHostUsesPartOfAMirrorWhileWorkUsesTheRest(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		if devicetest.Name(ctx.Device()) == "gpu" && !try(ctx.Device().Properties()).must(t).ConcurrentManagedAccess {
			t.Skip("the GPU takes turns with the host")
		}
		s, d, src := ctx.Stream(), try(cuda.AllocManaged[uint32](ctx, 4, cuda.AttachGlobal)).must(t), upload[uint32](t, ctx.Stream(), 1, 2)
		ok(t, doubleWords(s, d)) // which loads it
		all := try(d.Host()).must(t)
		g := newGate(t, ctx).blockThenCopy(s, d.Slice(0, 2), src)
		back := try(d.Slice(2, 4).Host()).must(t)
		back[0], back[1] = 3, 4
		ok(t, doubleWords(s, d))
		g.open()
		ok(t, s.Sync())
		ok(t, differ(all, []uint32{2, 4, 6, 8}))
	})
}

func TestReplaysAndTheirHostNodesShareAMirror(t *testing.T) {
	eachMirrored(t, func(t *testing.T, ctx *cuda.Context, alloc func(int) cuda.Slice[uint32]) {
		s, d := ctx.Stream(), alloc(1)
		elems, g := try(d.Host()).must(t), try(graph.New(ctx)).must(t)
		double := func(s *cuda.Stream) error { return doubleWords(s, d) }
		try(g.AddCapture(double)).must(t)
		try(g.AddHost(func() error { elems[0]++; return nil }, []cuda.AnySlice{d})).must(t)
		try(g.AddCapture(double)).must(t)
		x := try(g.Instantiate()).must(t)
		elems[0] = 1
		ok(t, errors.Join(x.Launch(s), x.Launch(s), s.Sync()))
		equal(t, "result", elems[0], 26)
	})
}

func TestVisitGivesTheElementsThemselves(t *testing.T) {
	eachMirrored(t, func(t *testing.T, ctx *cuda.Context, alloc func(int) cuda.Slice[uint32]) {
		s, d, mine := ctx.Stream(), alloc(2), errors.New("mine")
		ok(t, d.Fill(s, 1))
		mirror := try(d.Host()).must(t)
		mirror[0] = 2
		equal(t, "error", d.Visit(func(elems []uint32) error {
			equal(t, "is the mirror", &elems[0] == &mirror[0], false)
			elems[1] += elems[0]
			return mine
		}), mine)
		ok(t, differ(mirror, []uint32{2, 3}))
		wantElems(t, s, d, 2, 3)
		ok(t, d.Visit(func(elems []uint32) error {
			ok(t, errors.Join(d.Close(), ctx.Trim()))
			return differ(elems, []uint32{2, 3})
		}))
		wantIs(t, d.Visit(func([]uint32) error { return nil }), cuda.ErrClosed)
		wantText(t, zeros[uint32](t, s, 1).Visit(func([]uint32) error { return nil }), "device memory")
		wantText(t, d.Visit(nil), "nil")
	})
}

func TestAMirrorThatIsNoLongerUsedIsCollectedAndLosesNothing(t *testing.T) {
	eachMirrored(t, func(t *testing.T, ctx *cuda.Context, alloc func(int) cuda.Slice[uint32]) {
		s, d := ctx.Stream(), alloc(8)
		elems := try(d.Host()).must(t)
		elems[0] = 3
		mirror := weak.Make(&elems[0])
		runtime.GC()
		ok(t, doubleWords(s, d))
		runtime.GC()
		equal(t, "the mirror", mirror.Value(), nil)
		ok(t, errors.Join(s.Sync(), doubleWords(s, d)))
		equal(t, "result", try(d.Host()).must(t)[0], 12)
	})
}
