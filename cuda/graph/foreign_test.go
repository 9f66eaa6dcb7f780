package graph_test

import (
	"errors"
	"sync"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/backend"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

// foreignCopy stands for a library, which has only raw handles.
func foreignCopy(raw cu.CUstream, dst, src words) error {
	if raw == 0 {
		*(*uint32)(backend.HostPointer(uint64(dst.Raw()))) = *(*uint32)(backend.HostPointer(uint64(src.Raw())))
		return nil
	}
	return cu.MemcpyDtoDAsync(dst.Raw(), src.Raw(), 4, raw)
}

func TestLentWorkIsReplayedInOrder(t *testing.T) {
	each(t, func(r rig) {
		a, b, sum := r.upload(0), r.upload(0), r.upload(0)
		work := func(v uint32) *graph.Graph {
			return r.capture(func(s *cuda.Stream) error {
				fork := must(s.Fork())(r)
				return errors.Join(launchSlowSet(s, one, a, v),
					fork.Lend(func(raw cu.CUstream) error { return foreignCopy(raw, b, a) }, b, a.ReadOnly()),
					launchMix(s, one, sum, b, 0))
			})
		}
		x := r.instantiate(work(2))
		holds(r, b, 0)
		r.replay(x, 1)
		r.ok(x.Update(work(3)))
		collect()
		r.replay(x, 1)
		holds(r, sum, 31*2+3)
	})
}

// The driver ties each instance to the graph that it captured, and guards neither.
func TestInstancesOfLentWorkComeAndGoAtOnce(t *testing.T) {
	each(t, func(r rig) {
		const goroutines, instances = 8, 100
		a, b := r.upload(7), r.upload(0)
		work := func() *graph.Graph {
			return r.capture(func(s *cuda.Stream) error {
				return s.Lend(func(raw cu.CUstream) error { return foreignCopy(raw, b, a) }, b, a.ReadOnly())
			})
		}
		first, second := work(), work()
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				for i := range instances {
					x, err := first.Instantiate()
					if err == nil && i%4 == 0 {
						err = errors.Join(x.Update(second), x.Launch(r.s))
					}
					if err == nil {
						err = x.Close()
					}
					if err != nil {
						r.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		holds(r, b, 7)
	})
}

func TestLentCodeMayUseItsStreamAndBeDisturbed(t *testing.T) {
	r := newRig(t, devicetest.GPU(t))
	a, b, c := r.upload(1), r.upload(0), r.upload(0)
	var wg sync.WaitGroup
	g := r.capture(func(s *cuda.Stream) error {
		return s.Lend(func(raw cu.CUstream) error {
			r.ok(foreignCopy(raw, b, a))
			wg.Go(func() {
				if err := disturb(r.ctx); err != nil {
					t.Error(err)
				}
			})
			for range 50 {
				collect()
			}
			return errors.Join(launchMix(s, one, b, a, 1), foreignCopy(raw, c, b))
		}, a, b, c)
	})
	wg.Wait()
	same(r, "nodes", len(g.Nodes()), 3)
	r.replay(r.instantiate(g), 1)
	holds(r, c, 33)
}

func TestLentWorkThatCannotBeReplayedFailsTheCapture(t *testing.T) {
	r := newRig(t, devicetest.GPU(t))
	d, ordinary := r.upload(1), make([]uint32, 1)
	for text, foreign := range map[string]func(cu.CUstream) error{
		"cuda.AllocHost": func(raw cu.CUstream) error { return cu.MemcpyDtoHAsync(unsafe.Pointer(&ordinary[0]), d.Raw(), 4, raw) },
		"workspace": func(raw cu.CUstream) error {
			var p cu.CUdeviceptr
			return errors.Join(cu.MemAllocAsync(&p, 256, raw), cu.MemFreeAsync(p, raw))
		},
		"cuStreamEndCapture": cu.StreamSynchronize,
	} {
		_, err := graph.Capture(r.ctx, func(s *cuda.Stream) error {
			r.refused(s.Lend(foreign, d), nil, text)
			return nil
		})
		r.refused(err, nil, text)
	}
	holds(r, d, 1)
}

func TestTakingTheRawStreamFailsTheCapture(t *testing.T) {
	each(t, func(r rig) {
		_, err := graph.Capture(r.ctx, func(s *cuda.Stream) error {
			s.Raw()
			return nil
		})
		r.refused(err, nil, "Stream.Lend")
	})
}

const addPTX = `.version 7.0
.target sm_70
.address_size 64
.visible .entry add(.param .u64 p, .param .u32 n) {
	.reg .u64 a;
	.reg .u32 v;
	ld.param.u64 a, [p];
	ld.param.u32 v, [n];
	red.add.u32 [a], v;
	ret;
}`

func TestGraphKeepsItsModule(t *testing.T) {
	r := newRig(t, devicetest.GPU(t))
	type addArgs struct {
		To words
		N  uint32
	}
	m := must(r.ctx.LoadModule([]byte(addPTX)))(r)
	f, d := must(m.Function("add"))(r), r.upload(0)
	g := r.capture(func(s *cuda.Stream) error { return f.Launch(s, one, d, uint32(1)) })
	node := must(graph.AddKernel(g, must(cuda.Bind[addArgs](f))(r), one, addArgs{d, 10}))(r)
	r.ok(m.Close())
	collect()
	x := r.instantiate(g)
	r.replay(x, 1)
	r.ok(node.Set(one, addArgs{d, 100}), x.Update(g), g.Close())
	r.replay(x, 1)
	holds(r, d, 112)
}
