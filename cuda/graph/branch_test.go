package graph_test

import (
	"errors"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/sys/cu"
)

// advance counts a round, and asks for another while the count is below the limit.
//
//weft:kernel
func advance(t gpu.Thread, more []bool, count []uint32, limit uint32) {
	count[0]++
	more[0] = count[0] < limit
}

func (r rig) flag(v bool) cuda.Slice[bool] {
	r.Helper()
	return must(cuda.Upload(r.s, []bool{v}))(r)
}

// branching instantiates a graph, or skips the test if the driver is too old for branches.
func (r rig) branching(g *graph.Graph) *graph.Exec {
	r.Helper()
	x, err := g.Instantiate()
	if v, _ := cuda.DriverVersion(); errors.Is(err, errors.ErrUnsupported) && v.Major == 12 && v.Minor < 4 {
		r.Skip(err)
	}
	r.ok(err)
	return x
}

type work = func(*cuda.Stream) error

// bothWays runs a test with its work queued directly, and as a replay.
func bothWays(t *testing.T, test func(r rig, ready func(work) func() error)) {
	t.Helper()
	t.Run("direct", func(t *testing.T) {
		each(t, func(r rig) {
			test(r, func(f work) func() error { return func() error { return errors.Join(f(r.s), r.s.Sync()) } })
		})
	})
	t.Run("captured", func(t *testing.T) {
		each(t, func(r rig) {
			test(r, func(f work) func() error {
				x := r.branching(r.capture(f))
				return func() error { return errors.Join(x.Launch(r.s), r.s.Sync()) }
			})
		})
	})
}

func TestIfRunsOneArmEvenIfThatChangesTheCondition(t *testing.T) {
	bothWays(t, func(r rig, ready func(work) func() error) {
		condition, counts, sum := r.flag(true), r.upload(0, 0, 0), r.upload(0)
		then, otherwise, alone := counts.Slice(0, 1), counts.Slice(1, 2), counts.Slice(2, 3)
		run := ready(func(s *cuda.Stream) error {
			return errors.Join(
				graph.If(s, condition, func(s *cuda.Stream) error { return launchTick(s, one, alone, 100) }, nil),
				graph.If(s, condition,
					func(s *cuda.Stream) error { return launchAdvance(s, one, condition, then, 0) },
					func(s *cuda.Stream) error { return launchAdvance(s, one, condition, otherwise, 100) }),
				launchMix(s, one, sum, then, 0))
		})
		for _, want := range [][]uint32{{1, 0, 1}, {1, 1, 1}, {2, 1, 2}} {
			r.ok(run())
			holds(r, counts, want...)
		}
		holds(r, sum, (31+1)*31+2)
	})
}

func TestWhileTestsBeforeEachRoundAndNests(t *testing.T) {
	bothWays(t, func(r rig, ready func(work) func() error) {
		outer, inner := r.flag(false), r.flag(false)
		rows, columns, cells := r.upload(0), r.upload(0), r.upload(0)
		cell := func(s *cuda.Stream) error {
			beside, err := s.Fork()
			return errors.Join(err, launchTick(beside, one, cells, 100), launchAdvance(s, one, inner, columns, 4), s.Join(beside))
		}
		run := ready(func(s *cuda.Stream) error {
			return graph.While(s, outer, func(s *cuda.Stream) error {
				return errors.Join(columns.Fill(s, 0), inner.Fill(s, true), graph.While(s, inner, cell), launchAdvance(s, one, outer, rows, 3))
			})
		})
		r.ok(run())
		holds(r, cells, 0)
		r.ok(outer.Fill(r.s, true), run())
		holds(r, rows, 3)
		holds(r, cells, 12)
	})
}

func TestAPanicEndsALoopAndNotTheNextRun(t *testing.T) {
	bothWays(t, func(r rig, ready func(work) func() error) {
		forever, count := r.flag(true), r.upload(0)
		run := ready(func(s *cuda.Stream) error {
			return graph.While(s, forever, func(s *cuda.Stream) error {
				return graph.While(s, forever, func(s *cuda.Stream) error { return launchTick(s, one, count, 5) })
			})
		})
		r.panicked(run(), "tick", "run 5")
		r.panicked(count.Download(r.s, make([]uint32, 1)), "tick", "run 5")
		r.ok(count.Fill(r.s, 6))
		r.panicked(run(), "tick", "run 10")
	})
}

func TestAHostFunctionsFailureEndsALaterLoop(t *testing.T) {
	each(t, func(r rig) {
		more, count, failure := r.flag(true), must(cuda.AllocHost[uint32](r.ctx, 1))(r), errors.New("no input")
		rounds, result := must(count.Host())(r), failure
		g := r.graph()
		host := must(g.AddHost(func() error { return result }, nil))(r)
		loop := must(g.AddWhile(more, r.capture(func(s *cuda.Stream) error { return launchAdvance(s, one, more, count, 3) }), host))(r)
		same(r, "the node", loop.String(), "loop")
		x := r.branching(g)
		r.replay(x, 1)
		r.refused(r.s.Sync(), failure, "host function")
		same(r, "rounds after the failure", rounds[0], 0)

		result = nil
		r.ok(more.Fill(r.s, true), count.Fill(r.s, 0), x.Launch(r.s))
		holds(r, count, 3)
	})
}

func TestABodyHasWhatAnyGraphHas(t *testing.T) {
	each(t, func(r rig) {
		more, rounds, x, at := r.flag(true), r.upload(0), r.upload(1, 2, 3), r.upload(0)
		w, sum := must(cuda.Constant(r.ctx, &weight))(r), must(cuda.Global(r.ctx, &total))(r)
		body := r.capture(func(s *cuda.Stream) error {
			scratch, err := cuda.Alloc[uint32](s, 3)
			return errors.Join(err, launchRotate(s, cuda.Blocks(gpu.Dim{X: 3}, gpu.Dim{X: 32}), x, scratch, at), scratch.Close(),
				launchAdvance(s, one, more, rounds, 4), launchTally(s, one), w.Copy(s, rounds))
		})
		child, g := r.graph(), r.graph()
		r.ok(errorOf(child.AddWhile(more, body)), body.Close(), errorOf(g.AddChild(child)), child.Close(), at.Close())
		collect()
		r.ok(w.Fill(r.s, 100), sum.Fill(r.s, 0), r.branching(g).Launch(r.s))
		holds(r, x, 2, 3, 1)
		holds(r, sum, 100+1+2+3)
	})
}

func TestAnUpdateReachesBodiesAndConditions(t *testing.T) {
	each(t, func(r rig) {
		first, second, count := r.flag(true), r.flag(true), r.upload(0)
		countTo := func(more cuda.Slice[bool], limit uint32) *graph.Graph {
			return r.capture(func(s *cuda.Stream) error {
				return graph.While(s, more, func(s *cuda.Stream) error { return launchAdvance(s, one, more, count, limit) })
			})
		}
		x := r.branching(countTo(first, 2))
		r.ok(x.Update(countTo(first, 5)), x.Launch(r.s))
		holds(r, count, 5)
		r.ok(x.Update(countTo(second, 7)), x.Launch(r.s))
		holds(r, count, 7)
	})
}

func TestABranchWaitsForItsConditionOnAnotherStream(t *testing.T) {
	each(t, func(r rig) {
		condition, count, ran, other := r.flag(false), r.upload(0), r.upload(0), r.stream()
		x := r.branching(r.capture(func(s *cuda.Stream) error {
			return graph.If(s, condition, func(s *cuda.Stream) error { return ran.Fill(s, 1) }, nil)
		}))
		r.ok(launchSlowSet(other, one, count, 0), launchAdvance(other, one, condition, count, 2), x.Launch(r.s))
		holds(r, ran, 1)
	})
}

func TestAnArmThatMayNotRunHidesNoPanic(t *testing.T) {
	each(t, func(r rig) {
		never, bad, out := r.flag(false), r.upload(0), r.upload(0)
		fill := func(s *cuda.Stream) error { return bad.Fill(s, 1) }
		skipped := r.branching(r.capture(func(s *cuda.Stream) error { return graph.If(s, never, fill, nil) }))
		r.ok(launchTick(r.s, one, bad, 1), skipped.Launch(r.stream()))
		r.panicked(bad.Download(r.stream(), make([]uint32, 1)), "tick", "run 1")
		r.panicked(r.s.Sync(), "tick", "run 1")

		other := r.branching(r.capture(func(s *cuda.Stream) error {
			return graph.If(s, never, fill, func(s *cuda.Stream) error { return out.Copy(s, bad) })
		}))
		r.replay(other, 1)
		r.panicked(out.Download(r.s, make([]uint32, 1)), "tick", "run 1")
	})
}

func TestForeignCodeCanBeABody(t *testing.T) {
	each(t, func(r rig) {
		more, count := r.flag(true), r.upload(0)
		r.replay(r.branching(r.capture(func(s *cuda.Stream) error {
			return graph.While(s, more, func(s *cuda.Stream) error {
				return errors.Join(s.Lend(func(cu.CUstream) error { return nil }, count), launchAdvance(s, one, more, count, 3))
			})
		})), 1)
		holds(r, count, 3)
	})
}

func TestBadBranchesAreRefused(t *testing.T) {
	each(t, func(r rig) {
		yes, closed, x, g := r.flag(true), r.flag(true), r.upload(0), r.graph()
		r.ok(closed.Close())
		e, nothing := must(r.ctx.NewEvent())(r), func(*cuda.Stream) error { return nil }
		withHost, parent := r.graph(), r.graph()
		r.ok(errorOf(withHost.AddHost(func() error { return nil }, nil)), errorOf(parent.AddChild(withHost)))

		r.refused(graph.While(nil, yes, nothing), nil, "stream is nil")
		r.refused(graph.If(r.s, yes, nil, nothing), nil, "function is nil")
		r.refused(graph.If(r.s, cuda.Slice[bool]{}, nothing, nil), nil, "has 0 elements")
		r.refused(errorOf(g.AddIf(must(cuda.Alloc[bool](r.s, 2))(r), r.graph(), nil)), nil, "has 2 elements")
		r.refused(errorOf(g.AddIf(closed, r.graph(), nil)), cuda.ErrClosed, "condition")
		r.refused(errorOf(g.AddWhile(yes, nil)), nil, "body is nil")
		r.refused(errorOf(g.AddIf(yes, r.graph(), parent)), errors.ErrUnsupported, "host function")
		r.refused(errorOf(g.AddWhile(yes, r.capture(e.Record))), errors.ErrUnsupported, "event")
		same(r, "nodes", len(g.Nodes()), 0)

		r.refused(errorOf(graph.Capture(r.ctx, func(outer *cuda.Stream) error {
			return graph.While(outer, yes, func(*cuda.Stream) error { return x.Fill(outer, 1) })
		})), nil, "the stream that it is given")
	})
}
