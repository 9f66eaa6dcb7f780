package order

import (
	"math/rand/v2"
	"testing"
)

func spoilt(h *Handle, lo, hi int) bool {
	return NewWatch(Access{Handle: h, Lo: lo, Hi: hi}).Peek() != nil
}

func TestFinishingReadsThePanicsOfTheStreamsUpstream(t *testing.T) {
	c := bareContext()
	first, second, third := bareQueue(c), bareQueue(c), bareQueue(c)
	x, y, z, apart := bareMemory(c), bareMemory(c), bareMemory(c), bareMemory(c)
	read := func(h *Handle) Access { return Access{Handle: h, Hi: size} }
	write := func(h *Handle) Access { return Access{Handle: h, Hi: size, Write: true} }
	failing := reserveKernel(t, first, write(x))
	reserveKernel(t, second, write(y), read(x))
	reserveKernel(t, third, write(z), read(y))
	last := reserveKernel(t, third, write(apart))

	first.launcher.(*ringLauncher).unread = []uint64{failing.seq}
	third.completed(last.seq)
	if !spoilt(z, 0, size) || spoilt(apart, 0, size) {
		t.Errorf("what is computed from the failure is spoilt: %t; other work: %t", spoilt(z, 0, size), spoilt(apart, 0, size))
	}
}

func TestALoopThatNeverWaitsKeepsFewEdges(t *testing.T) {
	c := bareContext()
	q, x := bareQueue(c), bareMemory(c)
	for range 100 * catchUpEvery {
		if p := reserveKernel(t, q, Access{Handle: x, Hi: size, Write: true, Effect: Updates}); p.crowded {
			q.completed(p.seq - 1)
		}
	}
	if n := cap(c.edges); n > 4*catchUpEvery {
		t.Errorf("there is room for %d edges", n)
	}
}

// The model knows at once which operations panic, and has a bit for each spoilt byte.
func TestAPanicSpoilsExactlyWhatIsComputedFromIt(t *testing.T) {
	layered := 0
	for seed := range uint64(400) {
		rng, c := rand.New(rand.NewPCG(seed, 1)), bareContext()
		h, q := bareMemory(c), bareQueue(c)
		ring, works := q.launcher.(*ringLauncher), randomWorks(rng, h)
		var want mask
		for range 100 {
			w := works[rng.IntN(1+rng.IntN(len(works)))]
			p, panics := w.reserve(t, q, Kernel), rng.IntN(25) == 0
			if panics {
				ring.unread = append(ring.unread, p.seq)
			}
			if panics || want&w.inputs != 0 {
				want |= w.writes
			} else {
				want &^= w.writes
			}
			if len(h.res.layers()) > 1 {
				layered++
			}
			if rng.IntN(8) != 0 {
				continue
			}
			q.completed(p.seq - rng.Uint64N(min(p.seq, 5)))
			ring.Collect()
			for i := range size {
				if got := spoilt(h, i, i+1); got != (want>>i&1 != 0) {
					t.Fatalf("seed %d: after operation %d, byte %d is spoilt: %t", seed, p.seq, i, got)
				}
			}
		}
	}
	if layered < 1000 {
		t.Errorf("there were several layers only %d times", layered)
	}
}

func TestARepeatedFootprintLeavesAFewRecordsHoweverManyItsRanges(t *testing.T) {
	c := bareContext()
	q, x, y := bareQueue(c), bareMemory(c), bareMemory(c)
	w := work{footprint: c.NewFootprint(func(yield func([]Access) bool) {
		for i := 0; i < 20_000 && yield([]Access{{Handle: x, Lo: i, Hi: i + 1}, {Handle: y, Lo: i, Hi: i + 1, Write: true, Effect: Updates}}); {
			i += 2
		}
	})}
	for range 100 {
		w.reserve(t, q, Kernel)
		reserveKernel(t, q, Access{Handle: x, Hi: 20_000, Write: true}, Access{Handle: y, Hi: 20_000})
	}
	records := len(w.footprint.uses) + len(w.footprint.flow)
	for _, r := range []*Resource{x.res, y.res} {
		if records += len(r.uses) + len(r.origins) + len(r.layers()); r.crowd != nil {
			records += r.crowd.len()
		}
	}
	if records > 16 {
		t.Errorf("there are %d records", records)
	}
}
