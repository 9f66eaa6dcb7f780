package graph_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestPersistenceChangesNoResultAndLastsWhileItIsUsed(t *testing.T) {
	each(t, func(r rig) {
		table, sum := r.upload(1, 2), r.upload(0, 0)
		p := must(cuda.Persist(table))(r)
		add := func(s *cuda.Stream) error { return launchMix(s, one.Persisting(p), sum, table, 0) }
		x := r.instantiate(r.capture(add))
		r.ok(add(r.s), p.Close())
		r.refused(add(r.s), cuda.ErrClosed, "persistence")
		r.ok(launchMix(r.s, one.Persisting(p).Persisting(nil), sum, table, 0), table.Close(), x.Launch(r.s))
		holds(r, sum, 993, 1986)

		r.refused(errorOf(cuda.Persist(table)), cuda.ErrClosed, "slice")
		r.refused(errorOf(cuda.Persist(words{})), nil, "empty")
		r.refused(errorOf(cuda.Persist(nil)), nil, "nil")
	})
}

func TestTheDriverGetsTheCacheAndTheWindow(t *testing.T) {
	r := newRig(t, devicetest.GPU(t))
	if must(r.ctx.Device().Attribute(cu.CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE))(r) < 1<<20 {
		t.Skip("the GPU sets aside too little cache")
	}
	limit := func() (bytes uint64) {
		r.ok(r.ctx.Do(func() error { return cu.CtxGetLimit(&bytes, cu.CU_LIMIT_PERSISTING_L2_CACHE_SIZE) }))
		return bytes
	}
	before, table := limit(), must(cuda.Alloc[uint32](r.s, 1<<18))(r)
	p := must(cuda.Persist(table))(r)
	same(r, "the bytes set aside", p.Bytes(), 1<<20)
	same(r, "whether the limit covers them", limit() >= 1<<20, true)

	g := r.graph()
	must(graph.AddKernel(g, mixKernel(), cuda.Fill().Persisting(p), mixArgs{Dst: table, Src: table}))(r)
	x := r.instantiate(g)
	nodes, n := new([4]cu.CUgraphNode), uint64(4)
	var windows []uint64
	r.ok(r.ctx.Do(func() error {
		err := cu.GraphGetNodes(x.RawGraph(), &nodes[0], &n)
		for _, node := range nodes[:n] {
			v := new(cu.CUlaunchAttributeValue)
			err = errors.Join(err, cu.GraphKernelNodeGetAttribute(node, cu.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, v))
			if w := v.AccessPolicyWindow(); w.HitProp == cu.CU_ACCESS_PROPERTY_PERSISTING {
				windows = append(windows, w.Num_bytes)
			}
		}
		return err
	}))
	if len(windows) != 1 || windows[0] != 1<<20 {
		t.Errorf("the nodes have windows of %v bytes, want one of the slice's", windows)
	}
	r.ok(x.Launch(r.s), x.Close(), g.Close(), p.Close())
	r.eventually("restoring the limit", func() bool { return limit() == before })
}
