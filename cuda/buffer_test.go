package cuda_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
)

// granule is the most memory that a buffer takes at a time, in uint32s.
const granule = 2 << 20 / 4

func TestABufferGrowsInPlace(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, other := ctx.Stream(), newStream(t, ctx)
		b := try(cuda.NewBuffer[uint32](ctx, 1<<34)).must(t) // more than the limit, and than many devices have
		equal(t, "the first length", b.Len(), 0)
		first, added := try(b.Append(s, 1, 2)).must(t), upload[uint32](t, s, 3, 4)
		replay := try(try(graph.Capture(ctx, func(s *cuda.Stream) error { return added.Copy(s, first) })).must(t).Instantiate()).must(t)

		newGate(t, ctx).blockThenCopy(other, first, added).openSoon()
		all := try(b.Grow(s, granule)).must(t)
		equal(t, "the address", all.Raw(), first.Raw())
		equal(t, "the length", b.Slice().Len(), granule+2)
		equal(t, "the capacity", b.Cap(), 1<<34)
		wantElems(t, s, all, append([]uint32{3, 4}, make([]uint32, granule)...)...)

		// A kernel and a copy cross from one piece of memory to the next.
		seam := all.Slice(granule-1, granule+1)
		ok(t, launchHold(s, one, upload[uint32](t, s, repeat[uint32](1, gateWords)...), seam, upload[uint32](t, s, 5, 6)))
		ok(t, first.Copy(s, seam))
		ok(t, b.Close())
		ok(t, replay.Launch(s))
		wantElems(t, s, added, 5, 6)
		wantIs(t, first.Fill(s, 0), cuda.ErrClosed)
		wantIs(t, errorOf(b.Grow(s, 1)), cuda.ErrClosed)
	}, cuda.WithMemoryLimit(64<<20))
}

func TestABuffersMemoryIsCountedAndGivenBack(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for round := range 4 {
			b := try(cuda.NewBuffer[uint32](ctx, 100*granule)).must(t)
			try(b.Grow(s, 2*granule)).must(t)
			if round == 0 {
				wantIs(t, errorOf(b.Grow(s, 2*granule)), cuda.ErrOutOfMemory)
				equal(t, "the length after a failure", b.Len(), 2*granule)
			}
			if round%2 == 0 { // and the others are forgotten
				ok(t, b.Close())
			}
		}
	}, cuda.WithMemoryLimit(3*4*granule))
}

func TestGoroutinesAppendToOneBuffer(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		b, want := try(cuda.NewBuffer[uint32](ctx, 32)).must(t), series(0, 32)
		var group sync.WaitGroup
		for part := range slices.Chunk(want, 4) {
			s := newStream(t, ctx)
			group.Go(func() {
				if _, err := b.Append(s, part...); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		got := download(t, ctx.Stream(), b.Slice())
		slices.Sort(got)
		ok(t, differ(got, slices.Sorted(slices.Values(want))))
	})
}

func TestBadGrowthIsRefused(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, b := ctx.Stream(), try(cuda.NewBuffer[bool](ctx, 3)).must(t)
		wantElems(t, s, try(b.Grow(s, 2)).must(t), false, false)
		wantText(t, errorOf(b.Grow(s, 2)), "capacity of 3", "2 are in use")
		wantText(t, errorOf(b.Grow(s, -1)), "negative")
		wantText(t, errorOf(b.Append(nil, true)), "stream is nil")
		wantIs(t, errorOf(graph.Capture(ctx, func(s *cuda.Stream) error { return errorOf(b.Grow(s, 1)) })), graph.ErrCaptured)
		equal(t, "the length", b.Len(), 2)

		wantText(t, errorOf(cuda.NewBuffer[int](ctx, -1)), "-1")
		wantText(t, errorOf(cuda.NewBuffer[*int](ctx, 1)), "pointer")
		wantText(t, errorOf(cuda.NewBuffer[int](nil, 1)), "context is nil")
		equal(t, "elements of no size", try(try(cuda.NewBuffer[struct{}](ctx, 5)).must(t).Grow(s, 5)).must(t).Len(), 5)
	})
}
