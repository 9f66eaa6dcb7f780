package graph_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/cuda/pitched"
	"github.com/weft-gpu/weft/cuda/texture"
	"github.com/weft-gpu/weft/gpu"
)

func TestReplaysPrintInOrder(t *testing.T) {
	each(t, func(r rig) {
		who := r.upload(1)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			return errors.Join(launchGreet(s, one, who), launchPart(s, one, who), launchGreet(s, one, who))
		}))
		file := must(os.Create(filepath.Join(r.TempDir(), "output")))(r)
		defer file.Close()
		func() {
			defer func(old *os.File) { os.Stdout = old }(os.Stdout)
			os.Stdout = file
			r.ok(launchGreet(r.s, one, who), x.Launch(r.s), x.Launch(r.s), x.Close(), launchGreet(r.s, one, who), r.s.Sync())
		}()
		same(r, "output", string(must(os.ReadFile(file.Name()))(r)),
			"hello 1\n"+"hello 1\ngoodbye 1\nhello 2\n"+"hello 2\ngoodbye 2\nhello 3\n"+"hello 3\n")
	})
}

func TestReplaysUseTheHeapAndTheStack(t *testing.T) {
	each(t, func(r rig) {
		sums, deep := r.upload(0, 0, 0), r.upload(0, 0)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			return errors.Join(launchTriangle(s, cuda.Threads(3), sums, 100), launchDescend(s, one, deep, 20))
		}))
		r.replay(x, 100)
		holds(r, sums, 495000, 505000, 515100)
		holds(r, deep, 2000, 0)
	}, cuda.WithHeapSize(64<<10), cuda.WithStackSize(4<<10))
}

func TestReplaysSeeConstantsAndGlobalsAsTheyAreThen(t *testing.T) {
	test := func(r rig) {
		w, sum := must(cuda.Constant(r.ctx, &weight))(r), must(cuda.Global(r.ctx, &total))(r)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			return errors.Join(launchTally(s, one), launchTally(s, one), w.Fill(s, 1000), launchTally(s, one), w.Fill(s, 100_000))
		}))
		r.ok(w.Set(r.s, 0, 1), x.Launch(r.s))
		holds(r, sum, 1002)
		r.ok(launchTally(r.s, one), w.Set(r.s, 0, 10), launchTally(r.s, one), x.Launch(r.s))
		holds(r, sum, 102_032)
	}
	each(t, test)
	each(t, test, cuda.WithoutOrdering())
}

func TestGridBarriersWorkAgainAfterAPanic(t *testing.T) {
	each(t, func(r rig) {
		grid, at := cuda.Blocks(gpu.Dim{X: 4}, gpu.Dim{X: 32}), r.upload(0)
		a, b, scratch := r.upload(1, 2, 3, 4), r.upload(5, 6, 7, 8), must(cuda.Alloc[uint32](r.s, 8))(r)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			fork := must(s.Fork())(r)
			return errors.Join(launchRotate(s, grid, a, scratch.Slice(0, 4), at), launchRotate(s, grid, a, scratch.Slice(0, 4), at),
				launchRotate(fork, grid, b, scratch.Slice(4, 8), at))
		}))
		r.replay(x, 3)
		holds(r, a, 3, 4, 1, 2)
		holds(r, b, 8, 5, 6, 7)
		r.ok(at.Set(r.s, 0, 4), x.Launch(r.s))
		r.panicked(r.s.Sync(), "rotate", "[4]")
		r.ok(at.Set(r.s, 0, 0), a.CopyFrom(r.s, []uint32{1, 2, 3, 4}), b.Fill(r.s, 0), scratch.Fill(r.s, 0), x.Launch(r.s))
		holds(r, a, 3, 4, 1, 2)
	})
}

func TestNodesKeepClustersAndSharedMemory(t *testing.T) {
	each(t, func(r rig) {
		if !must(r.ctx.Device().Properties())(r).Clusters {
			r.Skip("the device has no clusters")
		}
		g, out := r.graph(), must(cuda.Alloc[int](r.s, 3))(r)
		node := must(graph.AddKernel(g, describeShapeKernel(), cuda.Threads(32), describeShapeArgs{Out: out}))(r)
		x := r.instantiate(g)
		for _, want := range [][3]int{{4, 2, 64}, {8, 2, 64 << 10}, {8, 4, 0}} {
			shape := cuda.Threads(32 * want[0]).Cluster(gpu.Dim{X: want[1]}).SharedMemory(want[2])
			r.ok(node.Set(shape, describeShapeArgs{Out: out}), x.Update(g), x.Launch(r.s))
			holds(r, out, want[:]...)
		}
	})
}

func TestTexturesAndRegionsAreCapturedInOrder(t *testing.T) {
	each(t, func(r rig) {
		array := must(texture.NewArray[float32](r.s, texture.Layout{Width: 3, Height: 2, Surface: true}))(r)
		surface, image := must(texture.NewSurface(array))(r), must(texture.OfArray[float32](array, texture.Sampler{}))(r)
		sums, out := must(pitched.Alloc[float32](r.s, 3, 2))(r), must(cuda.Alloc[float32](r.s, 6))(r)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			painter, sampler := must(s.Fork())(r), must(s.Fork())(r)
			r.refused(sums.Download(s, make([]float32, 6)), graph.ErrCaptured, "cuda.AllocHost")
			return errors.Join(array.CopyFrom(s, []float32{1, 2, 3, 4, 5, 6}), launchSlowPaint(painter, one, surface, 1, 20),
				launchSampleRow(sampler, cuda.Fill(), sums, image), pitched.Copy(s, must(pitched.Of(out, 3, 2))(r), sums))
		}))
		r.ok(surface.Close(), image.Close(), array.Close())
		r.replay(x, 2)
		holds(r, out, 2, 40, 6, 0, 0, 0)
	})
}
