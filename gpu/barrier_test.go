package gpu_test

import (
	"testing"

	"github.com/weft-gpu/weft/gpu"
)

type blockVotes struct {
	count             int
	some, none        bool
	all, allExceptOne bool
}

//weft:kernel
func voteInBlock(t gpu.Thread, out []blockVotes, live int) {
	i := t.Local().X
	if i >= live {
		return
	}
	out[t.Global().X] = blockVotes{t.SyncCount(i%3 == 0), t.SyncAny(i == 1), t.SyncAny(false), t.SyncAll(true), t.SyncAll(i != 1)}
}

func TestBlockVotesLeaveOutReturnedThreads(t *testing.T) {
	eachDevice(t, func(d device) {
		for _, live := range []int{100, 45, 2} {
			out := zeros[blockVotes](d, 300)
			d.must(launchVoteInBlock(d.s, blocks(3, 100), out, live))
			wantAll(d, download(d, out), func(i int) blockVotes {
				if i%100 >= live {
					return blockVotes{}
				}
				return blockVotes{count: (live + 2) / 3, some: true, all: true}
			})
		}
	})
}

// rotateGrid moves each value one place down in each round. Only every step'th
// thread takes part, and the culprit panics in the second round.
//
//weft:kernel
func rotateGrid(t gpu.Thread, values []int, step, rounds, culprit int) {
	i := t.Global().X / step
	if t.Global().X%step != step-1 || i >= len(values) {
		return
	}
	for round := range rounds {
		if i == culprit && round == 1 {
			panic("between grid barriers")
		}
		v := values[(i+1)%len(values)]
		t.SyncGrid()
		values[i] = v
		t.SyncGrid()
	}
}

func TestGridBarrier(t *testing.T) {
	const rounds = 20
	eachDevice(t, func(d device) {
		// All threads; then without some of each block; then without whole blocks.
		for _, c := range []struct{ n, step int }{{12 * 70, 1}, {12 * 70 / 3, 3}, {100, 1}} {
			values := upload(d, fill(c.n, func(i int) int { return i })...)
			d.wantPanic(launchRotateGrid(d.s, blocks(12, 70), zeros[int](d, c.n), c.step, rounds, 77), "between grid", "barrier_test.go")
			d.must(launchRotateGrid(d.s, blocks(12, 70), values, c.step, rounds, -1))
			wantAll(d, download(d, values), func(i int) int { return (i + rounds) % c.n })
		}
	})
}

//weft:kernel
func reverseCluster(t gpu.Thread, values []int) {
	size, i := t.ClusterSize().X*t.BlockSize().X, t.Global().X
	if i%size == 5 || i%size == size-6 {
		return
	}
	v := values[i/size*size+size-1-i%size]
	t.SyncCluster()
	values[i] = v
}

func TestClusterBarrier(t *testing.T) {
	eachDevice(t, func(d device) {
		for _, cluster := range []int{1, 4} {
			shape := blocks(8, 40)
			if cluster > 1 {
				d.needsClusters()
				shape = shape.Cluster(gpu.Dim{X: cluster})
			}
			values, size := upload(d, fill(8*40, func(i int) int { return i })...), cluster*40
			d.must(launchReverseCluster(d.s, shape, values))
			wantAll(d, download(d, values), func(i int) int {
				if i%size == 5 || i%size == size-6 {
					return i
				}
				return i/size*size + size - 1 - i%size
			})
		}
	})
}
