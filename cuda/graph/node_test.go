package graph_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/graph"
	"github.com/weft-gpu/weft/gpu"
)

func TestNodesOfEachKindRunInTheGivenOrder(t *testing.T) {
	each(t, func(r rig) {
		g, child := r.graph(), r.graph()
		host, out := must(cuda.AllocHost[uint32](r.ctx, 2))(r), r.upload(0, 0)
		elems := must(host.Host())(r)
		scratch, alloc, err := graph.AddAlloc[uint32](g, 2)
		r.ok(err)
		left := must(graph.AddKernel(g, slowSetKernel(), one, slowSetArgs{Dst: scratch.Slice(0, 1), V: 1}, alloc))(r)
		right := must(graph.AddFill(g, scratch.Slice(1, 2), 2, alloc))(r)
		both := must(g.AddEmpty(left, right))(r)
		down := must(graph.AddCopy(g, host, scratch, both))(r)
		free := must(graph.AddFree(g, scratch, down))(r)
		call := must(g.AddHost(func() error {
			time.Sleep(2 * time.Millisecond)
			elems[0], elems[1] = 10*elems[0], 10*elems[1]
			return nil
		}, []cuda.AnySlice{host}, down))(r)
		must(graph.AddKernel(child, mixKernel(), cuda.Fill(), mixArgs{Dst: out, Src: host, K: 1}))(r)
		must(g.AddChild(child, call, free))(r)
		r.ok(child.Close())

		r.replay(r.instantiate(g), 2)
		holds(r, out, 32*11, 32*21)
		var kinds []string
		for _, n := range g.Nodes() {
			kinds = append(kinds, n.Kind().String())
		}
		same(r, "kinds", strings.Join(kinds, " "), "alloc kernel fill empty copy free host child")
		same(r, "dependencies", slices.Equal(both.Dependencies(), []graph.Node{left.Node, right.Node}), true)
		r.refused(scratch.Fill(r.s, 0), cuda.ErrClosed, "slice")
	}, cuda.WithoutOrdering())
}

func TestNodesThatConflictKeepTheirOrder(t *testing.T) {
	each(t, func(r rig) {
		g, a, b, c := r.graph(), r.upload(0, 0), r.upload(0), r.upload(0)
		low := a.Slice(0, 1)
		must(graph.AddKernel(g, slowSetKernel(), one, slowSetArgs{Dst: low, V: 5}))(r)
		must(graph.AddKernel(g, slowGetKernel(), one, slowGetArgs{Dst: b, Src: low}))(r)
		must(graph.AddCopy(g, c, low))(r)
		must(graph.AddFill(g, a.Slice(1, 2), 6))(r)
		must(graph.AddFill(g, low, 7, g.Nodes()[2]))(r)
		r.replay(r.instantiate(g), 1)
		holds(r, a, 7, 6)
		holds(r, b, 5)
		holds(r, c, 5)
		same(r, "the graph", r.dot(g), `digraph {
	node [shape=box]
	0 [label="kernel slowSet"]
	1 [label="kernel slowGet"]
	0 -> 1 [style=dashed]
	2 [label="copy 4 bytes"]
	0 -> 2 [style=dashed]
	3 [label="fill 4 bytes"]
	4 [label="fill 4 bytes"]
	1 -> 4 [style=dashed]
	2 -> 4
}
`)
	})
}

func TestBranchesOverlap(t *testing.T) {
	each(t, func(r rig) {
		g, met, flags := r.graph(), r.upload(0, 0), r.upload(0, 0)
		for i := range 2 {
			args := meetArgs{Met: met.Slice(i, i+1), Mine: flags.Slice(i, i+1), Other: flags.Slice(1-i, 2-i)}
			must(graph.AddKernel(g, meetKernel(), one, args))(r)
		}
		r.replay(r.instantiate(g), 1)
		holds(r, met, 1, 1)
	}, cuda.WithoutOrdering())
}

func checkFill[T comparable](r rig, n int, v T) {
	r.Helper()
	for _, d := range []cuda.Slice[T]{must(cuda.Alloc[T](r.s, n+2))(r), must(cuda.AllocHost[T](r.ctx, n+2))(r), must(cuda.AllocManaged[T](r.ctx, n+2, cuda.AttachGlobal))(r)} {
		g, back := r.graph(), must(cuda.AllocHost[T](r.ctx, n+2))(r)
		must(graph.AddFill(g, d.Slice(1, n+1), v))(r)
		must(graph.AddCopy(g, back, d))(r)
		r.replay(r.instantiate(g), 1)
		edge := make([]T, 1)
		holds(r, back, slices.Concat(edge, slices.Repeat([]T{v}, n), edge)...)
	}
}

func TestFillsAndCopiesOfAnyTypeAndMemory(t *testing.T) {
	each(t, func(r rig) {
		checkFill(r, 5, byte(3))
		checkFill(r, 5, int16(-300))
		checkFill(r, 1000, float32(1.5))
		checkFill(r, 7, [3]byte{1, 2, 3})
		checkFill(r, 100_001, 1.5)
		checkFill(r, 0, 1)
		checkFill(r, 3, struct{}{})
	})
}

func TestEventNodesJoinAReplayToOtherStreams(t *testing.T) {
	each(t, func(r rig) {
		in, mid, out, before, after := r.upload(0), r.upload(0), r.upload(0), r.stream(), r.stream()
		ready, start, done := must(r.ctx.NewEvent())(r), must(r.ctx.NewEvent())(r), must(r.ctx.NewEvent())(r)
		g := r.graph()
		wait := must(g.AddWait(start))(r)
		began := must(g.AddRecord(start, wait))(r)
		work := must(graph.AddKernel(g, slowGetKernel(), one, slowGetArgs{Dst: mid, Src: in}, began))(r)
		same(r, "event", must(g.AddRecord(done, work))(r).Event(), done)
		x := r.instantiate(g)
		r.ok(wait.Set(ready), x.Update(g), r.s.Sync())
		for v := uint32(1); v < 4; v++ {
			for range 3 {
				r.ok(launchSlowSet(before, one, in, v))
			}
			r.ok(ready.Record(before), x.Launch(r.s), after.WaitFor(done), out.Copy(after, mid), after.Sync())
			holds(r, out, v)
			if took := must(done.Since(start))(r); took < 2*time.Millisecond {
				r.Errorf("the events are %v apart, with a pause of 5ms between them", took)
			}
		}
	}, cuda.WithoutOrdering())
}

func TestAHostFunctionsFailureIsItsReplays(t *testing.T) {
	each(t, func(r rig) {
		g, host, failure := r.graph(), must(cuda.AllocHost[uint32](r.ctx, 1))(r), errors.New("no luck")
		node := must(g.AddHost(func() error { return nil }, nil))(r)
		x := r.instantiate(g)
		for text, f := range map[string]func() error{
			"no luck":             func() error { return failure },
			"panicked: oops":      func() error { panic("oops") },
			"ended its goroutine": func() error { runtime.Goexit(); return nil },
		} {
			r.ok(node.Set(f, []cuda.AnySlice{host.WriteOnly()}), x.Update(g), x.Launch(r.s))
			r.refused(r.s.Sync(), nil, text)
			r.refused(errorOf(host.Host()), nil, text)
		}
		calls := 0
		r.ok(node.Set(func() error { calls++; return nil }, []cuda.AnySlice{host.WriteOnly()}), node.Func()(), x.Update(g))
		r.replay(x, 3000)
		r.ok(r.s.Sync(), errorOf(host.Host()))
		same(r, "calls", calls, 3001)
	})
}

func TestFreedMemoryGoesOnlyToNodesThatFollowTheFree(t *testing.T) {
	each(t, func(r rig) {
		g, out := r.graph(), r.upload(0)
		first, _, err := graph.AddAlloc[uint32](g, 1)
		r.ok(err)
		set := must(graph.AddFill(g, first, 1))(r)
		must(graph.AddKernel(g, slowGetKernel(), one, slowGetArgs{Dst: out, Src: first}))(r)
		free := must(graph.AddFree(g, first))(r)
		beside, _, err1 := graph.AddAlloc[uint32](g, 1, set)
		behind, _, err2 := graph.AddAlloc[uint32](g, 1, free)
		another, _, err3 := graph.AddAlloc[uint32](g, 1, free)
		r.ok(err1, err2, err3)
		same(r, "reused beside the free", beside.Raw() == first.Raw(), false)
		same(r, "reused behind the free", behind.Raw() == first.Raw(), true)
		same(r, "reused twice", another.Raw() == first.Raw(), false)
		must(graph.AddFill(g, behind, 2))(r)
		r.refused(set.Set(behind, 1), nil, "allocated by a later node")
		r.refused(errorOf(graph.AddFree(g, out)), nil, "not one that a node of this graph allocated")
		x := r.instantiate(g)
		r.replay(x, 1)
		r.ok(g.Close(), x.Close())
		holds(r, out, 1)
		holds(r, behind, 2)
	})
}

func TestBadNodesAreRefusedByName(t *testing.T) {
	each(t, func(r rig) {
		g, d, closed := r.graph(), r.upload(1, 2), r.upload(1, 2)
		r.ok(closed.Close())
		far := newRig(r, must(cuda.Open(cuda.WithDevice(r.ctx.Device())))(r))
		defer far.ctx.Close()
		stranger := must(r.graph().AddEmpty())(r)
		_, _, negative := graph.AddAlloc[int](g, -1)
		_, _, pointers := graph.AddAlloc[*int](g, 1)
		for text, err := range map[string]error{
			"dependency 1 is not a node": errorOf(g.AddEmpty(stranger)),
			"is not a node":              errorOf(g.AddEmpty(nil)),
			"graph is nil":               errorOf(g.AddChild(nil)),
			"the graph is nil":           errorOf(graph.AddFill(nil, d, 0)),
			"context is nil":             errorOf(graph.Capture(nil, nil)),
			"function is nil":            errorOf(g.AddHost(nil, nil)),
			"event is nil":               errorOf(g.AddWait(nil)),
			"kernel is nil":              errorOf(graph.AddKernel(g, nil, one, mixArgs{})),
			"stream is nil":              r.instantiate(g).Launch(nil),
			"in no graph":                graph.FillNode[uint32]{}.Set(d, 0),
			"2 elements, and the source": errorOf(graph.AddCopy(g, d, d.Slice(0, 1))),
			"read-only":                  errorOf(graph.AddFill(g, d.ReadOnly(), 0)),
			"argument src: the slice is": errorOf(graph.AddKernel(g, mixKernel(), one, mixArgs{Dst: d, Src: closed})),
			"mix: block of 2048":         errorOf(graph.AddKernel(g, mixKernel(), cuda.Blocks(gpu.Dim{X: 1}, gpu.Dim{X: 2048}), mixArgs{})),
			"slice belongs to another":   errorOf(graph.AddCopy(g, d, far.upload(1, 2))),
			"event belongs to another":   errorOf(g.AddRecord(must(far.ctx.NewEvent())(r))),
			"child graph belongs":        errorOf(g.AddChild(far.graph())),
			"stream belongs to another":  r.instantiate(g).Launch(far.s),
			"graph belongs to another":   r.instantiate(g).Update(far.graph()),
			"negative":                   negative,
			"holds a pointer":            pointers,
		} {
			r.refused(err, nil, text)
		}
		same(r, "nodes", len(g.Nodes()), 0)
		x := r.instantiate(g)
		r.ok(x.Launch(r.s), r.s.Sync(), g.Close(), g.Close())
		r.refused(errorOf(g.AddEmpty()), cuda.ErrClosed, "graph")
		r.refused(errorOf(g.Instantiate()), cuda.ErrClosed, "graph")
		r.refused(x.Update(g), cuda.ErrClosed, "graph")
		r.ok(x.Close(), x.Close())
		r.refused(x.Launch(r.s), cuda.ErrClosed, "graph")
	})
}
