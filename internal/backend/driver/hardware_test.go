package driver_test

// These tests are for the rules that only some GPUs, systems and drivers have.

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func wantElems(t *testing.T, s *cuda.Stream, d cuda.Slice[int32], want ...int32) {
	t.Helper()
	got := make([]int32, d.Len())
	ok(t, d.Download(s, got))
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got[:min(len(got), 4)], want[:min(len(want), 4)])
	}
}

func TestTransfersBetweenGPUsNeedNoPeerAccess(t *testing.T) {
	standin.Run(t, standin.Config{Devices: 2}, func(*standin.Driver) {
		gpus, err := cuda.Devices()
		ok(t, err)
		from, to := open(t, cuda.WithDevice(gpus[0])).Stream(), open(t, cuda.WithDevice(gpus[1])).Stream()
		kinds := func(s *cuda.Stream) []cuda.Slice[int32] {
			pooled, err1 := cuda.Alloc[int32](s, 1)
			host, err2 := cuda.AllocHost[int32](s.Context(), 1)
			managed, err3 := cuda.AllocManaged[int32](s.Context(), 1, cuda.AttachGlobal)
			ok(t, errors.Join(err1, err2, err3))
			return []cuda.Slice[int32]{pooled, host, managed}
		}
		for i, src := range kinds(from) {
			ok(t, src.Set(from, 0, int32(i+1)))
			for _, dst := range kinds(to) {
				ok(t, dst.Transfer(to, src, from))
				wantElems(t, to, dst, int32(i+1))
			}
		}
	})
}

func TestAnUploadsSourceIsFreeOnAGPUThatReadsItInPlace(t *testing.T) {
	// Under HMM the GPU has page tables of its own, and so this is all that shows.
	reaches := map[cu.CUdevice_attribute]int{cu.CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS: 1}
	standin.Run(t, standin.Config{Attributes: reaches}, func(d *standin.Driver) {
		for _, staged := range []bool{true, false} {
			for _, n := range []int{1, 20 << 10} {
				s, src := open(t).Stream(), slices.Repeat([]int32{7}, n)
				if !staged {
					d.Fail("cuMemHostAlloc", 1, cu.CUDA_ERROR_OUT_OF_MEMORY)
				}
				dst, err := cuda.Upload(s, src)
				clear(src)
				ok(t, err)
				if waited := d.Last() != ""; waited == staged {
					t.Errorf("%d elements, staged %t: the last wait is %q", n, staged, d.Last())
				}
				wantElems(t, s, dst, slices.Repeat([]int32{7}, n)...)
			}
		}
	})
}

func TestManagedMemoryOnAGPUThatTakesTurnsWithTheHost(t *testing.T) {
	exclusive := map[cu.CUdevice_attribute]int{cu.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: 0}
	standin.Run(t, standin.Config{Attributes: exclusive}, func(d *standin.Driver) {
		ctx := open(t)
		s, err1 := ctx.NewStream()
		m, err2 := cuda.AllocManaged[int32](ctx, 2, cuda.AttachHost)
		ok(t, errors.Join(err1, err2))
		wantWait := func(after error, want string) {
			t.Helper()
			ok(t, errors.Join(after, kernel(nil).Launch(ctx.Stream(), cuda.Threads(1), args{})))
			err := m.Visit(func([]int32) error { return nil })
			if got := d.Last(); got != want || err != nil {
				t.Errorf("the last call %s, want %s; error %v", got, want, err)
			}
		}
		wantWait(nil, "grid 1 1 1 block 32 1 1 shared 0")
		wantWait(m.Attach(s, cuda.AttachGlobal), "waited for the context")
		wantWait(m.Attach(s, cuda.AttachStream), fmt.Sprint("waited for stream ", uintptr(s.Raw())))
		wantWait(s.Close(), "waited for the context")

		s = ctx.Stream()
		ok(t, errors.Join(m.Attach(s, cuda.AttachGlobal), m.Prefetch(s, ctx.Device()), m.Prefetch(s, cuda.CPU())))
		wantError(t, m.Advise(cu.CU_MEM_ADVISE_SET_ACCESSED_BY, ctx.Device()), errors.ErrUnsupported, "no concurrent access")

		plain, err := cuda.Alloc[int32](s, 2)
		ok(t, err)
		g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return errors.Join(plain.Copy(s, m), m.Copy(s, plain)) })
		ok(t, err)
		_, err = g.Instantiate()
		ok(t, err)
	})
}

// The stand-in frees to the C heap, which gives the address to the next allocation.
func TestAGoSliceOfManagedMemoryNeverReachesTheNextAllocation(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		ctx := open(t)
		var old [][]int32
		for range 4 {
			m, err := cuda.AllocManaged[int32](ctx, 1<<18, cuda.AttachGlobal)
			ok(t, errors.Join(err, m.Fill(ctx.Stream(), 7)))
			for _, elems := range old {
				elems[5] = 1
			}
			elems, err := m.Host()
			if ok(t, err); elems[5] != 7 {
				t.Errorf("the element is %d", elems[5])
			}
			old = append(old, elems)
			if ok(t, m.Close()); d.Live()["memory"] != 0 {
				t.Errorf("closing left %v", d.Live())
			}
		}
	})
}

func TestReadOnlyRegistrationFallsBackForMemoryThatCanBeWritten(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) { // whose device lacks the flag
		ctx := open(t)
		h, err := cuda.RegisterHost(ctx, []int32{7}, cuda.WithReadOnly())
		ok(t, err)
		wantElems(t, ctx.Stream(), h, 7)
		wantError(t, h.Fill(ctx.Stream(), 0), cuda.ErrReadOnly)
		d.Fail("cuMemHostRegister_v2", 2, cu.CUDA_ERROR_INVALID_VALUE)
		_, err = cuda.RegisterHost(ctx, []int32{7}, cuda.WithReadOnly())
		wantError(t, err, errors.ErrUnsupported, "mapped only for reading")
	})
}

func TestACooperativeNodeNeedsNoDriverThatDescribesParameters(t *testing.T) {
	standin.Run(t, standin.Config{Version: 12000}, func(d *standin.Driver) {
		ctx := open(t)
		out, err := cuda.Alloc[int32](ctx.Stream(), 1)
		ok(t, err)
		m, err := ctx.LoadModule([]byte(".version 7.0\n.target sm_70\n.entry k(.param .align 8 .b8 first[48], .param .u64 x) { ret; }"))
		ok(t, err)
		f, err := m.Function("k")
		ok(t, err)
		g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return f.Launch(s, cuda.Threads(32).Cooperative(), [6]int64{}, out) })
		ok(t, err)
		_, err = g.Instantiate()
		if got, want := d.Last(), "second argument at 48"; got != want || err != nil {
			t.Errorf("got %s, want %s; error %v", got, want, err)
		}
	})
}

func TestParentsTakeTurnsAtWhatTheDriverCaptured(t *testing.T) {
	standin.Run(t, standin.Config{}, func(*standin.Driver) {
		ctx := open(t)
		g, err := graph.Capture(ctx, func(s *cuda.Stream) error { return s.Lend(func(cu.CUstream) error { return nil }) })
		ok(t, err)
		var wg sync.WaitGroup
		for range 4 {
			parent, err := graph.New(ctx)
			ok(t, err)
			_, err = parent.AddChild(g)
			ok(t, err)
			wg.Go(func() {
				for range 20 {
					x, err := parent.Instantiate()
					if err == nil {
						err = x.Close()
					}
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestUncorrectableErrorsLoseTheContext(t *testing.T) {
	standin.Run(t, standin.Config{}, func(d *standin.Driver) {
		for _, code := range []cu.CUresult{cu.CUDA_ERROR_ECC_UNCORRECTABLE, cu.CUDA_ERROR_NVLINK_UNCORRECTABLE} {
			ctx, err := cuda.Open(cuda.WithSeparateContext())
			ok(t, err)
			d.Fail("cuStreamQuery", 1, code)
			wantError(t, ctx.Stream().Sync(), cuda.ErrContextLost, "UNCORRECTABLE")
			wantError(t, ctx.Stream().Sync(), cuda.ErrContextLost, "UNCORRECTABLE")
			_ = ctx.Close() // which says so again
		}
	})
}
