package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
)

// lattice returns vectors of small integers, whose distances are exact on any
// device, and often equal.
func lattice(n, dim int, seed uint64) vectors {
	random := rand.New(rand.NewPCG(seed, 0))
	v := vectors{dim, make([]float32, n*dim)}
	for i := range v.values {
		v.values[i] = float32(random.IntN(9) - 4)
	}
	return v
}

func rows(v vectors) [][]float32 { return slices.Collect(slices.Chunk(v.values, v.dim)) }

// bySorting shares no code with the searches.
func bySorting(data vectors, queries [][]float32, k int) (found [][]neighbour) {
	for _, query := range queries {
		all := make([]neighbour, data.len())
		for i := range all {
			all[i].Index = i
			for j, v := range data.at(i) {
				all[i].Distance += (v - query[j]) * (v - query[j])
			}
		}
		slices.SortFunc(all, func(a, b neighbour) int { return cmp.Or(cmp.Compare(a.Distance, b.Distance), a.Index-b.Index) })
		found = append(found, all[:k])
	}
	return found
}

func mustIndex(t *testing.T, ctx *cuda.Context, data vectors) *index {
	t.Helper()
	x, err := newIndex(ctx, data, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func expect(t *testing.T, search searcher, queries [][]float32, want [][]neighbour) {
	t.Helper()
	got, err := search(t.Context(), queries, len(want[0]))
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got  %v, %v\nwant %v", got, err, want)
	}
}

func TestSearchMatchesSorting(t *testing.T) {
	tests := []struct {
		name               string
		n, dim, queries, k int
		gpuOnly            bool
	}{
		{"one vector", 1, 1, 1, 1, false},
		{"all of the vectors", 7, 5, 2, 7, false},
		{"a batch and one more", 300, 128, batch + 1, 2, false},
		{"several from one group", 2*groups + 77, 7, 1, 20, false},
		{"the most neighbours, from groups larger than a block", groups*pickers + 5000, 6, 2, maxK, true},
	}
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		for _, tt := range tests {
			if tt.gpuOnly && ctx.Device().IsCPU() {
				continue
			}
			t.Run(tt.name, func(t *testing.T) {
				data, queries := lattice(tt.n, tt.dim, 1), rows(lattice(tt.queries, tt.dim, 2))
				// The nearest to the first query are the last few of one group.
				for i := tt.n - 1; i >= max(0, tt.n-3*groups); i -= groups {
					copy(data.at(i), queries[0])
				}
				want := bySorting(data, queries, tt.k)
				expect(t, mustIndex(t, ctx, data).search, queries, want)
				expect(t, data.search, queries, want)
			})
		}
	})
}

func TestASlotKeepsNothingOfItsLastSearch(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		data, queries := lattice(9, 5, 1), slices.Repeat([][]float32{{1, 2, 3, 4, 5}}, batch+1)
		expect(t, mustIndex(t, ctx, data).search, queries, bySorting(data, queries, 1))
	})
}

func TestCancelledSearchesDisturbNoOthers(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		data := lattice(500, 9, 1)
		x := mustIndex(t, ctx, data)
		endless := slices.Repeat([][]float32{data.at(0)}, 1<<18) // outlasts the deadlines on any device
		var wg sync.WaitGroup
		for client := range inFlight + 2 {
			wg.Go(func() {
				brief, cancel := context.WithTimeout(t.Context(), time.Duration(client)*50*time.Microsecond)
				defer cancel()
				if _, err := x.search(brief, endless, 4); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("a search past its deadline returned %v", err)
				}
				queries := rows(lattice(1+client%2, 9, uint64(client)))
				expect(t, x.search, queries, bySorting(data, queries, 1))
			})
		}
		wg.Wait()
		if len(x.idle) != inFlight {
			t.Errorf("%d of %d slots came back", len(x.idle), inFlight)
		}
	})
}

func TestBenchComparesWithPlainGo(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		data := lattice(1, 3, 1)
		x := mustIndex(t, ctx, data)
		var said strings.Builder
		if err := bench(t.Context(), &said, io.Discard, x, data, 1); err != nil || strings.Count(said.String(), "in plain Go") != 2 {
			t.Errorf("printed %q, and returned %v", &said, err)
		}
		if err := bench(t.Context(), io.Discard, io.Discard, x, lattice(1, 3, 2), 1); err == nil {
			t.Error("searches of different vectors agreed")
		}
	})
}
