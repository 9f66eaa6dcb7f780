package cuda_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// onDrivers runs a test on the stand-in driver, and on a GPU if there is one.
func onDrivers(t *testing.T, test func(t *testing.T, ctx *cuda.Context)) {
	t.Run("stand-in", func(t *testing.T) {
		standin.Run(t, standin.Config{}, func(d *standin.Driver) {
			ctx := try(cuda.Open()).must(t)
			test(t, ctx)
			if ok(t, ctx.Close()); len(d.Live()) > 0 || d.Misuses() > 0 {
				t.Errorf("left %v, after %d misuses", d.Live(), d.Misuses())
			}
		})
	})
	t.Run("gpu", func(t *testing.T) { test(t, devicetest.GPU(t)) })
}

func TestPoolsHaveALimitPoliciesAndADefault(t *testing.T) {
	onDrivers(t, func(t *testing.T, ctx *cuda.Context) {
		s, pool := ctx.Stream(), try(ctx.NewPool()).must(t)
		ok(t, pool.SetLimit(1000))
		equal(t, "limit", pool.Limit(), 1000)
		first, direct := try(cuda.AllocFrom[byte](s, pool, 600)).must(t), try(pool.Alloc(ctx, 400)).must(t)
		err := errorOf(cuda.AllocFrom[byte](s, pool, 1))
		wantIs(t, err, cuda.ErrOutOfMemory)
		wantText(t, err, "pool", "1000 of the limit of 1000")
		wantIs(t, errorOf(pool.Alloc(ctx, 1)), cuda.ErrOutOfMemory)
		ok(t, errors.Join(first.Close(), pool.Free(ctx, direct, 400)))
		ok(t, try(cuda.AllocFrom[byte](s, pool, 1000)).must(t).Close())
		wantText(t, pool.SetLimit(-1), "negative")

		equal(t, "first policies", try(pool.Reuse()).must(t), cuda.PoolReuse{AfterEvent: true, Opportunistic: true, ByWaiting: true})
		for _, reuse := range []cuda.PoolReuse{{AfterEvent: true}, {Opportunistic: true}, {ByWaiting: true}} {
			ok(t, pool.SetReuse(reuse))
			equal(t, "policies", try(pool.Reuse()).must(t), reuse)
		}

		var raw cu.CUmemoryPool
		ok(t, cu.DeviceGetDefaultMemPool(&raw, ctx.Device().Raw()))
		shared := try(ctx.DefaultPool()).must(t)
		ok(t, shared.Close())
		equal(t, "the default pool", shared.Raw(), raw)
		equal(t, "asked for again", try(ctx.DefaultPool()).must(t), shared)
		d := try(cuda.AllocFrom[int](s, shared, 1)).must(t)
		ok(t, d.Fill(s, 3))
		wantElems(t, s, d, 3)
	})
	wantIs(t, errorOf(devicetest.Open(t, cuda.CPU()).DefaultPool()), errors.ErrUnsupported)
}

func TestAPoolReusesAcrossStreamsOnlyAsItIsAllowed(t *testing.T) {
	ctx := devicetest.GPU(t)
	for _, reuse := range []cuda.PoolReuse{{}, {AfterEvent: true}} {
		a, b, pool, g := newStream(t, ctx), newStream(t, ctx), try(ctx.NewPool()).must(t), newGate(t, ctx)
		ok(t, pool.SetReuse(reuse))
		first := try(cuda.AllocFrom[byte](a, pool, 32<<20)).must(t)
		g.block(a)
		ok(t, errors.Join(first.Fill(a, 1), first.Close(), b.Join(a)))
		second := try(cuda.AllocFrom[byte](b, pool, 32<<20)).must(t)
		g.open()
		equal(t, "reused", second.Raw() == first.Raw(), reuse.AfterEvent)
		ok(t, errors.Join(b.Sync(), second.Close(), pool.Close()))
	}
}
