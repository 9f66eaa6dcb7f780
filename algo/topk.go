package algo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/parallel"
)

// TopK finds the elements that a stable sort of src would put first, as many as
// values is long. It writes them to values in that order, and their positions in
// src to indices. With [Descending] they are the greatest. It waits for the stream.
func TopK[T Element](s *cuda.Stream, values cuda.Slice[T], indices cuda.Slice[int], src cuda.Slice[T], order Order) error {
	return call("TopK", s, func() error {
		err := topK(s, values, indices, src, 1, order)
		if err == nil && indices.Len() > 0 {
			_, err = indices.At(s, 0)
		}
		return err
	})
}

// TopKInto is like [TopK], and only queues the work.
func TopKInto[T Element](s *cuda.Stream, values cuda.Slice[T], indices cuda.Slice[int], src cuda.Slice[T], order Order) error {
	return call("TopKInto", s, func() error { return topK(s, values, indices, src, 1, order) })
}

// TopKRows is like [TopKInto] for each row of src, whose rows have the given width. There are
// as many rows in values and indices. An index is a position in its row.
func TopKRows[T Element](s *cuda.Stream, values cuda.Slice[T], indices cuda.Slice[int], src cuda.Slice[T], width int, order Order) error {
	rows, err := Rows(width).count(arg("src", src))
	if n := values.Len(); err == nil && n > 0 && (rows == 0 || n%rows != 0) {
		err = fmt.Errorf("values has %d elements, which can't be shared among %d rows", n, rows)
	}
	return call("TopKRows", s, func() error { return topK(s, values, indices, src, max(rows, 1), order) }, err)
}

func topK[T Element](s *cuda.Stream, values cuda.Slice[T], indices cuda.Slice[int], src cuda.Slice[T], rows int, order Order) error {
	v, i, from := arg("values", values), arg("indices", indices), arg("src", src)
	if err := errors.Join(order.check(), v.asLongAs(i), allApart(v, i, from)); err != nil {
		return err
	}
	switch {
	case v.len > from.len && rows == 1:
		return fmt.Errorf("%d elements are wanted, and src has %d", v.len, from.len)
	case v.len > from.len:
		return fmt.Errorf("%d elements are wanted, and a row has %d", v.len/rows, from.len/rows)
	}
	return ofWidth(sizeOf[T]()).topK(s, erase(values), indices, erase(src), rows, rankingOf[T](order))
}

// candidates are rows of elements, and their positions in the rows of the source. Those are
// in order. The source itself has none.
type candidates[K word] struct {
	values    cuda.Slice[K]
	positions cuda.Slice[int]
}

func withCandidates[K word](s *cuda.Stream, n int, f func(candidates[K]) error) error {
	return withScratch(s, n, func(values cuda.Slice[K]) error {
		return withScratch(s, n, func(positions cuda.Slice[int]) error { return f(candidates[K]{values, positions}) })
	})
}

// selection is a search for the first k of each row.
type selection[K word] struct {
	s       *cuda.Stream
	rows, k int
	by      ranking
}

func (widthOf[K]) topK(s *cuda.Stream, values untyped, indices cuda.Slice[int], src untyped, rows int, by ranking) error {
	f := selection[K]{s, rows, indices.Len() / rows, by}
	dst, from := candidates[K]{recast[K](values), indices}, candidates[K]{values: recast[K](src)}
	if err := f.rank(noThreads(), dst, from, false); err != nil || f.k == 0 {
		return err
	}
	if onHost(s) {
		return runOnHost(s, nil, func() error {
			return f.onHost(cudaimpl.Elems(dst.values), cudaimpl.Elems(indices), cudaimpl.Elems(from.values))
		}, dst.values.WriteOnly(), indices.WriteOnly(), from.values.ReadOnly())
	}
	return f.narrow(dst, from)
}

// onHost gathers what may be among the first, and sorts that whenever it has doubled.
func (f selection[K]) onHost(values []K, indices []int, src []K) error {
	keyer, width := keyerFor[K](f.by), len(src)/f.rows
	trim := func(best []ranked) []ranked {
		slices.SortFunc(best, func(a, b ranked) int { return cmp.Or(cmp.Compare(a.key, b.key), a.index-b.index) })
		return best[:f.k]
	}
	return parallel.Runs("rankRows", f.rows, func(first, end int) {
		best := make([]ranked, 0, min(2*f.k+64, width))
		for row := first; row < end; row++ {
			own, isBounded := src[row*width:][:width], false
			best = best[:0]
			for i, v := range own {
				if r := keyer.of(i, v); !isBounded || r.key < best[f.k-1].key {
					if best = append(best, r); len(best) == cap(best) {
						best, isBounded = trim(best), true
					}
				}
			}
			for i, r := range trim(best) {
				values[row*f.k+i], indices[row*f.k+i] = own[r.index], r.index
			}
		}
	})
}
