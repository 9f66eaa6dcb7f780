package graph_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// cube returns 3×2×2 elements that count from first, and their memory.
func cube(r rig, first uint32) (pitched.Slice[uint32], words) {
	values := make([]uint32, 12)
	for i := range values {
		values[i] = first + uint32(i)
	}
	d := r.upload(values...)
	return must(pitched.Of(d, 3, 2, 2))(r), d
}

func TestRegionNodesAreAddedReadAndSet(t *testing.T) {
	each(t, func(r rig) {
		src, _ := cube(r, 100)
		dst, d := cube(r, 0)
		column := func(p pitched.Slice[uint32], x int) pitched.Slice[uint32] {
			return must(p.Region(gpu.Dim{X: x}, 1, 2, 2))(r)
		}
		g := r.graph()
		copying := must(graph.AddRegionCopy(g, column(dst, 0), column(src, 2)))(r)
		filling := must(graph.AddRegionFill(g, column(dst, 1), 7))(r)
		same(r, "description", copying.String()+", "+filling.String(), "copy 1×2×2, fill 1×2×2")
		x := r.instantiate(g)
		r.replay(x, 1)
		holds(r, d, 102, 7, 2, 105, 7, 5, 108, 7, 8, 111, 7, 11)

		to, from := copying.Params()
		filled, v := filling.Params()
		same(r, "size", from.Size(), gpu.Dim{X: 1, Y: 2, Z: 2})
		r.ok(copying.Set(column(dst, 2), to), filling.Set(filled, v+1), x.Update(g))
		r.replay(x, 1)
		holds(r, d, 102, 8, 102, 105, 8, 105, 108, 8, 108, 111, 8, 111)

		// Rows that overlap, and then planes that are one run of addresses.
		r.ok(copying.Set(must(dst.Region(gpu.Dim{X: 1}, 2, 2, 2))(r), must(dst.Region(gpu.Dim{}, 2, 2, 2))(r)),
			filling.Set(must(dst.Region(gpu.Dim{Z: 1}, 3, 2))(r), 9), x.Update(g))
		r.replay(x, 1)
		holds(r, d, 102, 102, 8, 105, 105, 8, 9, 9, 9, 9, 9, 9)
	})
}

func TestCapturedRegionsAreFoundByTheirDestination(t *testing.T) {
	each(t, func(r rig) {
		if devicetest.Simulated(r.ctx.Device()) {
			r.Skip("the simulator has no arrays")
		}
		dst, d := cube(r, 0)
		array := must(texture.NewArray[uint32](r.s, texture.Layout{Width: 2, Height: 2}))(r)
		corner := must(dst.Region(gpu.Dim{X: 1, Z: 1}, 2, 2))(r)
		g := r.capture(func(s *cuda.Stream) error {
			return errors.Join(pitched.Fill(s, array, 5), pitched.Copy(s, corner, array))
		})
		same(r, "copies to the whole", len(graph.RegionCopies(g, dst)), 1)
		same(r, "copies to the first column", len(graph.RegionCopies(g, must(dst.Region(gpu.Dim{}, 1, 2, 2))(r))), 0)
		same(r, "fills of the whole", len(graph.RegionFills(g, dst)), 0)
		r.ok(graph.RegionFills(g, array)[0].Set(array, 50))
		x := r.instantiate(g)
		r.ok(array.Close(), g.Close())
		r.replay(x, 1)
		holds(r, d, 0, 1, 2, 3, 4, 5, 6, 50, 50, 9, 50, 50)
	})
}

func TestRegionNodesRefuseMistakes(t *testing.T) {
	each(t, func(r rig) {
		g := r.graph()
		p, d := cube(r, 0)
		part := must(p.Region(gpu.Dim{}, 1, 2))(r)
		inGo := must(pitched.OfHost(make([]uint32, 12), 3, 2, 2))(r)
		r.refused(errorOf(graph.AddRegionCopy(g, p, inGo)), nil, "cuda.AllocHost")
		r.refused(errorOf(graph.AddRegionFill(g, inGo, 1)), nil, "cuda.AllocHost")
		r.refused(errorOf(graph.AddRegionCopy(g, p, part)), nil, "width of 3")
		r.refused(errorOf(graph.AddRegionCopy[uint32](g, p, nil)), nil, "nil")
		r.refused(errorOf(graph.AddRegionFill(g, must(pitched.Of(d.ReadOnly(), 3, 4))(r), 1)), cuda.ErrReadOnly, "")
		r.ok(d.Close())
		r.refused(errorOf(graph.AddRegionFill(g, part, 1)), cuda.ErrClosed, "")
		r.refused(errorOf(graph.AddRegionCopy(g, part, part)), cuda.ErrClosed, "")
		same(r, "nodes", len(g.Nodes()), 0)
		must(graph.AddRegionFill(g, pitched.Slice[uint32]{}, 1))(r)
		r.replay(r.instantiate(g), 1)
	})
}
