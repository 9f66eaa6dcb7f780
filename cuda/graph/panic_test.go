package graph_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

func TestAPanicFailsItsReplayAlone(t *testing.T) {
	each(t, func(r rig) {
		table, at, out, copied, other := r.upload(10, 11), r.upload(0), r.upload(0), r.upload(0), r.stream()
		x := r.instantiate(r.capture(func(s *cuda.Stream) error {
			return errors.Join(launchPick(s, one, out.WriteOnly(), table, at), copied.Copy(s, out))
		}))
		for i := uint32(2); i < 14; i++ {
			text := fmt.Sprintf("index out of range [%d] with length 2", i)
			r.ok(at.Set(r.s, 0, i), x.Launch(r.s))
			r.panicked(r.s.Sync(), "pick", text)
			r.panicked(errorOf(out.At(other, 0)), "pick", text)
			r.panicked(errorOf(copied.At(other, 0)), "pick", text)
			holds(r, table, 10, 11)
			if i%3 != 0 { // or else the same node fails twice running
				r.ok(at.Set(r.s, 0, i%2), x.Launch(r.s))
				holds(r, copied, 10+i%2)
			}
		}
	})
}

func TestTheEarliestPanicAmongBranchesIsReported(t *testing.T) {
	each(t, func(r rig) {
		const branches = 100
		g, table, at, out := r.graph(), r.upload(7), must(cuda.Alloc[uint32](r.s, branches))(r), must(cuda.Alloc[uint32](r.s, branches))(r)
		for i := range branches {
			must(graph.AddKernel(g, pickKernel(), one, pickArgs{Dst: out.Slice(i, i+1).WriteOnly(), Table: table, At: at.Slice(i, i+1)}))(r)
		}
		x := r.instantiate(g)
		for _, first := range []int{0, 70, 99} {
			r.ok(at.Fill(r.s, 0), at.Slice(first, branches).Fill(r.s, 1000), at.Set(r.s, first, uint32(first+1)), x.Launch(r.s))
			r.panicked(r.s.Sync(), "pick", fmt.Sprintf("[%d]", first+1))
			r.ok(at.Fill(r.s, 0), x.Launch(r.s))
			for _, v := range contents(r, out) {
				same(r, "a branch's result", v, 7)
			}
		}
	})
}

func TestPanicsGoToTheStreamOfTheirReplay(t *testing.T) {
	each(t, func(r rig) {
		// The one that fails is past the replays that can be in flight at once.
		const failing = 1500
		count, streams := r.upload(0), []*cuda.Stream{r.stream(), r.stream(), r.stream()}
		x := r.instantiate(r.capture(func(s *cuda.Stream) error { return launchTick(s, one, count, failing) }))
		for run := 1; run < 2*failing; run++ {
			if run == failing {
				r.ok(x.Launch(streams[2]))
			} else {
				r.ok(x.Launch(streams[run%2]))
			}
		}
		r.ok(streams[0].Sync(), streams[1].Sync())
		r.panicked(streams[2].Sync(), "tick", fmt.Sprint("run ", failing))
		runs, err := count.At(r.s, 0)
		r.panicked(err, "tick", fmt.Sprint("run ", failing))
		same(r, "runs", runs, 2*failing-1)
	})
}

func TestManyFailedReplaysBetweenWaitsAreNotLost(t *testing.T) {
	each(t, func(r rig) {
		count, busy := r.upload(0), r.upload(0)
		x := r.instantiate(r.capture(func(s *cuda.Stream) error { return launchTick(s, one, count, 1) }))
		r.ok(launchSlowSet(r.s, one, busy, 0))
		r.replay(x, 30)
		r.panicked(r.s.Sync(), "tick", "run 1")
		if _, spoilt := errors.AsType[*cuda.PanicError](errorOf(count.At(r.stream(), 0))); !spoilt {
			r.Error("the last replay's result is not spoilt")
		}
	})
}

// spoil has a launch on s fail to write d.
func (r rig) spoil(s *cuda.Stream, d words) {
	r.Helper()
	r.ok(launchPick(s, one, d, r.upload(7), r.upload(5)))
}

func TestAReplaySpoilsWhatItComputesFromSpoiltElements(t *testing.T) {
	each(t, func(r rig) {
		for _, asChild := range []bool{false, true} {
			in, out, state, other := r.upload(1), r.upload(0), r.upload(0), r.stream()
			x := r.instantiate(r.capture(func(s *cuda.Stream) error {
				scratch := must(cuda.Alloc[uint32](s, 1))(r)
				return errors.Join(launchMix(s, one, scratch, in, 1), out.Copy(s, scratch), scratch.Close())
			}))
			if child := x; asChild {
				x = r.instantiate(r.capture(child.Launch))
			}
			inPlace := r.instantiate(r.capture(func(s *cuda.Stream) error { return launchMix(s, one, state, out, 0) }))
			r.spoil(other, in)
			r.ok(x.Launch(r.s), inPlace.Launch(r.s), r.s.Sync())
			r.panicked(errorOf(out.At(r.s, 0)), "pick", "[5]")
			r.panicked(other.Sync(), "pick", "[5]")

			r.ok(in.Fill(r.s, 3), x.Launch(r.s), inPlace.Launch(r.s))
			holds(r, out, 4)
			r.panicked(errorOf(state.At(r.s, 0)), "pick", "[5]")
		}
	})
}

func TestAReplayThatGivesSpoiltElementsToAHostFunctionFails(t *testing.T) {
	each(t, func(r rig) {
		g, in, host, other := r.graph(), r.upload(1), must(cuda.AllocHost[uint32](r.ctx, 1))(r), r.stream()
		elems, seen := must(host.Host())(r), uint32(0)
		must(graph.AddCopy(g, host, in))(r)
		must(g.AddHost(func() error { seen = elems[0]; return nil }, []cuda.AnySlice{host.ReadOnly()}))(r)
		x := r.instantiate(g)
		r.spoil(other, in)
		for range 2 { // before and after the panic is known
			r.ok(x.Launch(r.s))
			r.panicked(r.s.Sync(), "pick", "[5]")
		}
		r.ok(in.Fill(r.s, 3), x.Launch(r.s), r.s.Sync())
		same(r, "what the function saw", seen, 3)
		r.panicked(other.Sync(), "pick", "[5]")
	})
}

// The simulator runs the kernel that ends a replay, so this tests that where there is no GPU.
func TestEachReplaysPanicReachesItsOwnStreamOnTheSimulatedGPU(t *testing.T) {
	d, err := cuda.FindDevice("sim")
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, devicetest.Open(t, d))
	table, at, g := r.upload(7), r.upload(0), r.graph()
	// Only the last of many branches can fail.
	for range 70 {
		must(graph.AddKernel(g, mixKernel(), one, mixArgs{r.upload(0), table, 1}))(r)
	}
	must(graph.AddKernel(g, pickKernel(), one, pickArgs{r.upload(0), table, at}))(r)
	x, streams := r.instantiate(g), []*cuda.Stream{r.stream(), r.stream(), r.stream()}
	for i, s := range streams {
		r.ok(at.Fill(s, uint32(i%2)), x.Launch(s))
	}
	r.ok(streams[2].Sync(), streams[0].Sync())
	r.panicked(streams[1].Sync(), "pick", "index out of range [1] with length 1")
}
