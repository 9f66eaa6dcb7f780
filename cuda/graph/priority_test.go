package graph_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

// prioritized returns a graph of two kernels, of which the first has a priority
// from its shape, and the second from its stream.
func prioritized(r rig, first, second int) (*graph.Graph, words) {
	src, dst := r.upload(1), r.upload(0)
	return r.capture(func(s *cuda.Stream) error {
		err := launchMix(s, one.Priority(first), dst, src, 1)
		return errors.Join(err, launchMix(must(s.Fork(cuda.WithPriority(second)))(r), one, dst, src, 2))
	}), dst
}

func TestPrioritiesAreANodesParametersAndChangeNoResult(t *testing.T) {
	each(t, func(r rig) {
		plain, want := prioritized(r, 0, 0)
		g, got := prioritized(r, -1, -2)
		for i, node := range graph.Kernels(g, mixKernel()) {
			shape, _ := node.Params()
			same(r, "shape", shape, one.Priority(-1-i))
		}
		r.replay(r.instantiate(plain), 1)
		r.replay(r.instantiate(g), 1)
		for _, d := range []words{want, got} {
			r.ok(launchMix(r.s, one.Priority(-1<<40), d, r.upload(1), 3))
		}
		holds(r, got, contents(r, want)...)
	})
}

// wantPrioritiesToReachTheDriver reads them back from its graph. NVIDIA's driver takes the
// flag that puts them to use, but leaves it out of those that it reports.
func wantPrioritiesToReachTheDriver(r rig, reportsFlag bool) {
	g, _ := prioritized(r, 0, 0)
	x := r.instantiate(g)
	want := func(wantFlags cu.CUgraphInstantiate_flags, wantSum int32) {
		r.Helper()
		var (
			flags, n uint64
			sum      int32
		)
		r.ok(r.ctx.Do(func() error {
			r.ok(cu.GraphExecGetFlags(x.Raw(), &flags), cu.GraphGetNodes(x.RawGraph(), nil, &n))
			nodes := make([]cu.CUgraphNode, n)
			r.ok(cu.GraphGetNodes(x.RawGraph(), &nodes[0], &n))
			for _, node := range nodes {
				var (
					kind  cu.CUgraphNodeType
					value cu.CUlaunchAttributeValue
				)
				if r.ok(cu.GraphNodeGetType(node, &kind)); kind == cu.CU_GRAPH_NODE_TYPE_KERNEL {
					r.ok(cu.GraphKernelNodeGetAttribute(node, cu.CU_LAUNCH_ATTRIBUTE_PRIORITY, &value))
					sum += *value.Priority()
				}
			}
			return nil
		}))
		if reportsFlag {
			same(r, "flags", flags, uint64(wantFlags))
		}
		same(r, "the sum of the priorities", sum, wantSum)
	}
	want(0, 0)
	node := graph.Kernels(g, mixKernel())[0]
	shape, args := node.Params()
	r.ok(node.Set(shape.Priority(-1), args), x.Update(g))
	want(cu.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, -1)
	g, _ = prioritized(r, -1, -2)
	r.ok(x.Update(g))
	want(cu.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, -3)
}

func TestPrioritiesReachTheDriver(t *testing.T) {
	t.Run("stand-in", func(t *testing.T) {
		standin.Run(t, standin.Config{}, func(*standin.Driver) {
			wantPrioritiesToReachTheDriver(newRig(t, must(cuda.Open())(rig{TB: t})), true)
		})
	})
	t.Run("gpu", func(t *testing.T) { wantPrioritiesToReachTheDriver(newRig(t, devicetest.GPU(t)), false) })
}
