package cuda_test

import (
	"math/rand/v2"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
)

type views = []cuda.Slice[uint32]

func TestABatchIsItsCopiesInTurn(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, random := ctx.Stream(), rand.New(rand.NewPCG(1, 2))
		const n = 64 // in which about half of the batches have an overlap
		all := zeros[uint32](t, s, n)
		for round := range 200 {
			want := series(uint32(round), n)
			ok(t, all.CopyFrom(s, want))
			var dst, src views
			for range random.IntN(6) {
				length := random.IntN(5)
				to, from := random.IntN(n-length), random.IntN(n-length)
				dst, src = append(dst, all.Slice(to, to+length)), append(src, all.Slice(from, from+length))
				copy(want[to:to+length], want[from:])
			}
			ok(t, cuda.CopyBatch(s, dst, src))
			wantElems(t, s, all, want...)
		}
	})
}

func TestABatchIsOrderedAndTakesEveryKindOfMemory(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		a, b := ctx.Stream(), newStream(t, ctx)
		host, managed := try(cuda.AllocHost[uint32](ctx, 2)).must(t), try(cuda.AllocManaged[uint32](ctx, 2, cuda.AttachGlobal)).must(t)
		late, input, device := zeros[uint32](t, a, 2), upload[uint32](t, a, 1, 2), zeros[uint32](t, a, 2)
		newGate(t, ctx).blockThenCopy(a, late, input).openSoon()
		ok(t, cuda.CopyBatch(b, views{host, managed, device}, views{late, late, late}))
		ok(t, late.Close())
		for _, d := range (views{host, managed, device}) {
			wantElems(t, a, d, 1, 2)
		}
	})
}

func TestACapturedBatchIsReplayed(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		dst, src := zeros[uint32](t, s, 2), zeros[uint32](t, s, 2)
		g := try(graph.Capture(ctx, func(s *cuda.Stream) error {
			return cuda.CopyBatch(s, views{dst.Slice(0, 1), dst.Slice(1, 2)}, views{src.Slice(1, 2), src.Slice(0, 1)})
		})).must(t)
		ok(t, src.CopyFrom(s, []uint32{1, 2}))
		ok(t, try(g.Instantiate()).must(t).Launch(s))
		wantElems(t, s, dst, 2, 1)
	})
}

func TestABatchSpoilsOnlyTheCopiesOfSpoiltElements(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		good, bad, x, y := upload[uint32](t, s, 7), zeros[uint32](t, s, 1), zeros[uint32](t, s, 1), zeros[uint32](t, s, 1)
		ok(t, launchPoke(s, one, bad, 1))
		ok(t, cuda.CopyBatch(s, views{x, y}, views{good, bad}))
		wantPanic(t, s.Sync())
		wantElems(t, s, x, 7)
		wantPanic(t, errorOf(y.At(s, 0)))
	})
}

func TestABatchWithABadPairCopiesNothing(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		dst, src, other, closed := zeros[uint32](t, s, 1), upload[uint32](t, s, 1), zeros[uint32](t, s, 2), zeros[uint32](t, s, 1)
		ok(t, closed.Close())
		wantText(t, cuda.CopyBatch(s, views{dst}, views{src, src}), "1 destinations", "2 sources")
		wantText(t, cuda.CopyBatch(s, views{dst, other}, views{src, src}), "pair 1", "2 elements")
		wantIs(t, cuda.CopyBatch(s, views{dst, src.ReadOnly()}, views{src, dst}), cuda.ErrReadOnly)
		wantIs(t, cuda.CopyBatch(s, views{dst, closed}, views{src, dst}), cuda.ErrClosed)
		wantText(t, cuda.CopyBatch(nil, views{dst}, views{src}), "stream is nil")
		wantElems(t, s, dst, 0)
	})
}
