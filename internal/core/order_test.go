package core

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// TestUsesOrderExactlyWhatConflicts checks random accesses against a model that
// remembers all of them, and what each is known to come after.
func TestUsesOrderExactlyWhatConflicts(t *testing.T) {
	const streams, size = 3, 12
	type clock [streams]uint64
	type access struct {
		use
		stream int
		after  clock
	}
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c := new(Context)
		r := &Resource{ctx: c, kind: DeviceMemory}
		var (
			queues  [streams]queue
			clocks  [streams]clock
			history []access
		)
		for i := range queues {
			queues[i].ctx, queues[i].id = c, uint64(i)
		}
		for range 60 {
			i, lo := rng.IntN(streams), rng.IntN(size)
			q, now := &queues[i], &clocks[i]
			now[i]++
			p := plan{point: point{q, now[i]}, flags: opFlags(rng.IntN(2)) * opKernel}
			a := use{point: p.point, lo: lo, hi: lo + 1 + rng.IntN(size-lo), write: rng.IntN(2) == 0, kernel: p.flags != 0}
			p.add(target{res: r, lo: a.lo, hi: a.hi, write: a.write})

			conflicts := func(old access) bool { return old.lo < a.hi && a.lo < old.hi && (old.write || a.write) }
			for _, wait := range p.after {
				if !slices.ContainsFunc(history, func(old access) bool { return old.q == wait.q && conflicts(old) }) {
					t.Fatalf("seed %d: %+v waits for a stream that it has no conflict with", seed, a)
				}
				at := slices.IndexFunc(history, func(old access) bool { return old.point == wait })
				for s, seq := range history[at].after {
					now[s] = max(now[s], seq)
				}
			}
			for _, old := range history {
				if conflicts(old) && now[old.stream] < old.seq && !old.finished() {
					t.Fatalf("seed %d: %+v does not wait for %+v", seed, a, old.use)
				}
			}
			history = append(history, access{a, i, *now})
			if rng.IntN(10) == 0 {
				for s, seq := range history[rng.IntN(len(history))].after {
					queues[s].completed(seq)
				}
			}
		}
	}
}
