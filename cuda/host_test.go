package cuda_test

import (
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestHostCopiesAreAsynchronousAndHostWaitsForThem(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, n := ctx.Stream(), 1<<20
		in, out := try(cuda.AllocHost[uint32](ctx, n)).must(t), try(cuda.AllocHost[uint32](ctx, n)).must(t)
		equal(t, "kind", in.Kind(), cuda.HostMemory)
		copy(try(in.Host()).must(t), series(1, n))
		d := zeros[uint32](t, s, n)
		first, second := newGate(t, ctx), newGate(t, ctx)
		first.block(s)
		ok(t, d.Copy(s, in))
		ok(t, out.Copy(s, d))
		second.block(s)
		equal(t, "read while a copy reads", try(in.ReadOnly().Host()).must(t)[5], series(1, 6)[5])
		first.openSoon()
		ok(t, differ(try(out.Host()).must(t), series(1, n)))
		wantBusy(t, s)
		second.open()
		wantText(t, errorOf(d.Host()), "device memory")
	})
}

func TestClosingHostMemoryWaitsAndLeavesItsGoSliceValid(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, paused := range []bool{false, true} {
			if paused {
				defer ctx.PauseCleanup()()
			}
			h, src := try(cuda.AllocHost[uint32](ctx, 2)).must(t), upload[uint32](t, s, 1, 2)
			elems := try(h.Host()).must(t)
			newGate(t, ctx).blockThenCopy(s, h, src).openSoon()
			ok(t, h.Close())
			ok(t, differ(elems, []uint32{1, 2}))
			wantIs(t, errorOf(h.Host()), cuda.ErrClosed)
		}
	})
}

func TestHostMemoryOptions(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, c := range []struct {
			opts  []cuda.HostOption
			align uintptr
			flags cuda.HostFlags
		}{
			{nil, 4096, cuda.HostFlags{Mapped: true}},
			{[]cuda.HostOption{cuda.WithPortable(), cuda.WithAlignment(1 << 21)}, 1 << 21, cuda.HostFlags{Mapped: true, Portable: true}},
			{[]cuda.HostOption{cuda.WithWriteCombining(), cuda.WithAlignment(1 << 16)}, 1 << 16, cuda.HostFlags{Mapped: true, Portable: true, WriteCombined: true}},
		} {
			h := try(cuda.AllocHost[float32](ctx, 3, c.opts...)).must(t)
			elems := try(h.Host()).must(t)
			equal(t, "misalignment", uintptr(unsafe.Pointer(&elems[0]))%c.align, 0)
			elems[1] = 4
			ok(t, launchDouble(s, cuda.Fill(), h))
			ok(t, differ(try(h.Host()).must(t), []float32{0, 8, 0}))
			if !ctx.Device().IsCPU() {
				equal(t, "flags", try(h.HostFlags()).must(t), c.flags)
			}
		}
		wantText(t, errorOf(cuda.AllocHost[int](ctx, 1, cuda.WithAlignment(48))), "48 is not a power of two")
		wantIs(t, errorOf(cuda.AllocHost[int](ctx, 1, cuda.WithAlignment(1<<62))), cuda.ErrOutOfMemory)
	})
}

func TestRegisteredMemoryIsUnregisteredAtOnce(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s, elems := ctx.Stream(), []int32{0, 1, 2, 3}
		for range 3 {
			h := try(cuda.RegisterHost(ctx, elems[1:])).must(t)
			wantText(t, errorOf(cuda.RegisterHost(ctx, elems[1:])), "register")
			ok(t, launchDouble(s, cuda.Fill(), h))
			ok(t, h.Close())
		}
		ok(t, differ(elems, []int32{0, 8, 16, 24}))
	})
}

func TestManagedMemoryIsSharedWithTheHost(t *testing.T) {
	each(t, func(t *testing.T, ctx *cuda.Context) {
		s := ctx.Stream()
		for _, to := range []cuda.Attachment{cuda.AttachGlobal, cuda.AttachHost} {
			m := try(cuda.AllocManaged[int32](ctx, 3, to)).must(t)
			equal(t, "kind", m.Kind(), cuda.ManagedMemory)
			try(m.Host()).must(t)[1] = 21
			ok(t, m.Attach(s, cuda.AttachStream))
			ok(t, m.Prefetch(s, ctx.Device()))
			ok(t, launchDouble(s, cuda.Fill(), m))
			ok(t, differ(try(m.Host()).must(t), []int32{0, 42, 0}))
			wantElems(t, s, m, 0, 42, 0)
			wantText(t, m.Slice(0, 1).Attach(s, to), "whole allocation")
			ok(t, m.Close())
		}
		wantText(t, zeros[int](t, s, 1).Prefetch(s, ctx.Device()), "needs managed memory")
	})
}

func TestManagedAdviceAndPrefetchesAreReadBack(t *testing.T) {
	ctx := devicetest.GPU(t)
	s, device := ctx.Stream(), ctx.Device()
	m := try(cuda.AllocManaged[byte](ctx, 4<<20, cuda.AttachGlobal)).must(t)
	advised, plain := m.Split(2 << 20)
	ok(t, advised.Advise(cu.CU_MEM_ADVISE_SET_READ_MOSTLY, device))
	ok(t, advised.Advise(cu.CU_MEM_ADVISE_SET_PREFERRED_LOCATION, cuda.CPU()))
	ok(t, advised.Advise(cu.CU_MEM_ADVISE_SET_ACCESSED_BY, device))
	ok(t, advised.Prefetch(s, device))
	ok(t, s.Sync())

	info := try(advised.ManagedInfo()).must(t)
	if !info.ReadMostly || info.Preferred == nil || !info.Preferred.IsCPU() || info.LastPrefetch == nil || *info.LastPrefetch != device {
		t.Errorf("advised: %+v", info)
	}
	ok(t, differ(info.AccessedBy, []cuda.Device{device}))
	if info := try(plain.ManagedInfo()).must(t); info.ReadMostly || info.Preferred != nil || info.LastPrefetch != nil || info.AccessedBy != nil {
		t.Errorf("not advised: %+v", info)
	}
}
