package main

import (
	"math"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/gpu"
)

//go:generate go tool weft gen

// quad is four components of a vector, which a GPU reads in one access.
type quad = [4]float32

// place returns where quad j of vector i is kept. The vectors of a warp are
// interleaved, so that its threads read neighbouring memory.
func place(i, j, quads int) int {
	return (i/gpu.WarpSize*quads+j)*gpu.WarpSize + i%gpu.WarpSize
}

// key holds a squared distance above a vector's index. Floats that aren't
// negative order as their bits do, so the least key is the nearest vector, and
// among equals the first.
type key uint64

const noKey key = math.MaxUint64

func keyOf(distance float32, i int) key { return key(math.Float32bits(distance))<<32 | key(i) }
func (k key) distance() float32         { return math.Float32frombits(uint32(k >> 32)) }
func (k key) index() int                { return int(uint32(k)) }

// least is the operation for algo.BlockReduce.
type least struct{}

func (least) Identity() key        { return noKey }
func (least) Combine(a, b key) key { return min(a, b) }

const (
	// batch is how many queries share one reading of the vectors.
	batch = 8
	// Vector i is in group i%groups. Knowing each group's least key, pick need
	// look at few of the distances.
	groups = 4096
	// pickers is the block size of pick.
	pickers = 256
)

// measure writes the distances from each query to the n vectors, and lowers the
// groups' keys in best. The length of Sums is the number of queries: as a
// constant, it keeps the sums in registers.
//
//weft:kernel block=256
func measure[Sums [1]float32 | [batch]float32](t gpu.Thread, distances []float32, best []key, vectors, queries []quad, n, quads int) {
	i := t.Global().X
	if i >= n {
		return
	}
	var sums Sums
	for j := range quads {
		v := &vectors[place(i, j, quads)]
		for q := range len(sums) {
			u := &queries[j*len(sums)+q]
			a, b, c, d := v[0]-u[0], v[1]-u[1], v[2]-u[2], v[3]-u[3]
			sums[q] = sums[q] + a*a + b*b + c*c + d*d
		}
	}
	for q := range len(sums) {
		distances[q*n+i] = sums[q]
		gpu.AtomicMin(&best[q*groups+i%groups], keyOf(sums[q], i))
	}
}

// pick writes the k least keys of each query, in order, with a block for each
// query. It takes the least of the groups' keys, puts that group's next key in
// its place, and repeats.
//
//weft:kernel block=256
func pick(t gpu.Thread, nearest, best []key, distances []float32, n, k int) {
	q, me := t.Block().X, t.Local().X
	distances, best = distances[q*n:][:n], best[q*groups:][:groups]
	for rank := range k {
		mine := noKey
		for j := range groups / pickers {
			mine = min(mine, best[j*pickers+me])
		}
		winner := algo.BlockReduce(t, mine, least{})

		group, next := winner.index()%groups, noKey
		for i := group + me*groups; i < n; i += pickers * groups {
			if other := keyOf(distances[i], i); other > winner {
				next = min(next, other)
			}
		}
		next = algo.BlockReduce(t, next, least{})
		if me == group%pickers { // the only thread that reads this group's key
			nearest[q*k+rank], best[group] = winner, next
		}
	}
}
