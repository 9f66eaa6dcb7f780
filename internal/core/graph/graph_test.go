package graph_test

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/core/graph"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/coretest"
)

func TestEdgesOrderExactlyWhatIsToldOrConflicts(t *testing.T) {
	const size, nodes = 24, 40
	c := coretest.Open(t, memory.Config{})
	h := coretest.Alloc(t, c.Stream(), size).Handle()
	conflict := func(a, b order.Access) bool { return a.Lo < b.Hi && b.Lo < a.Hi && (a.Write || b.Write) }
	for seed := range uint64(300) {
		rng, g := rand.New(rand.NewPCG(seed, 0)), Try(graph.New(c)).Must(t)
		var (
			ops []*order.Op
			// Each has a bit for all that a node follows, directly or not.
			want, got [nodes]big.Int
		)
		follow := func(sets *[nodes]big.Int, i, earlier int) {
			sets[i].SetBit(sets[i].Or(&sets[i], &sets[earlier]), earlier, 1)
		}
		for i := range nodes {
			op, after := new(order.Op), []int{}
			for range rng.IntN(3) {
				lo := rng.IntN(size)
				op.Accesses = append(op.Accesses, order.Access{Handle: h, Lo: lo, Hi: min(lo+1+rng.IntN(6), size), Write: rng.IntN(3) == 0})
			}
			for j, old := range ops {
				told := j == i-1 && rng.Uint64N(4) < seed%5 || rng.IntN(40) == 0
				if told {
					after = append(after, j)
				}
				if told || slices.ContainsFunc(old.Accesses, func(a order.Access) bool {
					return slices.ContainsFunc(op.Accesses, func(b order.Access) bool { return conflict(a, b) })
				}) {
					follow(&want, i, j)
				}
			}
			ops = append(ops, op)
			Try(g.Add(op, after)).Must(t)
		}
		_, edges, err := g.Edges()
		OK(t, errors.Join(err, g.Close()))
		for i, after := range edges {
			for _, earlier := range slices.Backward(after) {
				if got[i].Bit(earlier) != 0 {
					t.Fatalf("seed %d: node %d has an edge from %d that the others imply", seed, i, earlier)
				}
				follow(&got, i, earlier)
			}
			if got[i].Cmp(&want[i]) != 0 {
				t.Fatalf("seed %d: node %d follows %b, want %b", seed, i, &got[i], &want[i])
			}
		}
	}
}

func TestScratchMemoryIsReusedHoweverMuchOtherMemoryIsOpen(t *testing.T) {
	const open, rounds = 600, 3000
	g, addresses := Try(graph.New(coretest.Open(t, memory.Config{}))).Must(t), map[uint64]bool{}
	Try(g.Capture(nil, func(s *order.Stream) error {
		var queue []memory.View
		for range rounds {
			v := coretest.Alloc(t, s, 64)
			if addresses[v.Addr()], queue = true, append(queue, v); len(queue) > open {
				OK(t, queue[0].Close())
				queue = queue[1:]
			}
		}
		return nil
	})).Must(t)
	if len(addresses) > open+1 {
		t.Errorf("%d slices at a time took %d allocations", open, len(addresses))
	}
}

func TestMemoryIsDisownedOnceAClosedInstanceHasFinished(t *testing.T) {
	c := coretest.Open(t, memory.Config{})
	s, g := c.Stream(), Try(graph.New(c)).Must(t)
	v := coretest.Alloc(t, s, 4)
	Try(g.Capture(nil, func(s *order.Stream) error { return memory.Fill(s, v, []byte{7}) })).Must(t)
	x, open := Try(g.Instantiate()).Must(t), coretest.Block(t, s)
	OK(t, errors.Join(g.Close(), x.Launch(s)))
	if _, err := v.Handle().Disown(); err == nil {
		t.Fatal("memory that an open instance uses was disowned")
	}
	OK(t, x.Close())
	go open()
	free := Try(v.Handle().Disown()).Must(t)
	if got := memory.SliceOf[byte](v).Elems(); got[3] != 7 {
		t.Errorf("the memory holds %v", got)
	}
	OK(t, free())
}
