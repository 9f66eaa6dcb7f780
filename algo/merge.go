package algo

import (
	"slices"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/cudaimpl"
	"github.com/weft-gpu/weft/internal/parallel"
)

// SortBy sorts data by a comparison. Equal elements keep their order. It takes as much memory
// again while it runs. A comparison that contradicts itself gives some order or a kernel's panic.
// Where the order is that of a number in each element, [SortPairs] is faster.
func SortBy[T any, C Comparer[T]](s *cuda.Stream, data cuda.Slice[T], c C) error {
	return call("SortBy", s, func() error { return mergeSort(s, data, cuts{}, c) })
}

// SortSegmentsBy does what [SortBy] does to each segment.
func SortSegmentsBy[T any, C Comparer[T]](s *cuda.Stream, data cuda.Slice[T], segments Segments, c C) error {
	return call("SortSegmentsBy", s, func() error {
		return segments.cut(s, data.Len(), func(in cuts) error { return mergeSort(s, data, in, c) })
	}, segments.fit(arg("data", data)))
}

// mergeSort sorts each tile, and then merges neighbouring runs of twice the length in each pass.
// A run starts afresh with each group, which is a long row, a tile of short rows, or else all the data.
func mergeSort[T any, C Comparer[T]](s *cuda.Stream, data cuda.Slice[T], in cuts, c C) error {
	n, tile := data.Len(), mergeTile[T]()
	if err := launchMergeRuns(s, noThreads(), data, cuda.Slice[T]{}, in.offsets, 0, 0, 0, c); err != nil || n == 0 {
		return err
	}
	if onHost(s) {
		return runOnHost(s, nil, func() error { return mergeOnHost(cudaimpl.Elems(data), in.onHost(), c) }, data, in.offsets)
	}
	group := n
	if in.width > 0 {
		group = max(tile/in.width, 1) * in.width
	}
	shape, run := blocks(ceilDiv(n, group)*ceilDiv(group, tile)), 1
	if mergeItems[T]() > 0 {
		if err := launchSortTiles(s, shape, data, in.offsets, in.width, group, c); err != nil || group <= tile {
			return err
		}
		run = tile
	}
	return withScratch(s, n, func(spare cuda.Slice[T]) error {
		from, to := data, spare
		for ; run < group; run *= 2 {
			if err := launchMergeRuns(s, shape, to, from, in.offsets, in.width, group, run, c); err != nil {
				return err
			}
			from, to = to, from
		}
		return data.Copy(s, from)
	})
}

// mergeOnHost shares out the segments, or the parts of the only one.
func mergeOnHost[T any, C Comparer[T]](data []T, l layout, c C) error {
	merge, spare := cudaimpl.Loop("algo.SortBy", mergeLoop[T, C]), slices.Clone(data)
	var sortInto func(dst, same []T)
	sortInto = func(dst, same []T) {
		if mid := len(dst) / 2; mid > 0 {
			sortInto(same[:mid], dst[:mid])
			sortInto(same[mid:], dst[mid:])
			merge(c, dst, same[:mid], same[mid:])
		}
	}
	n := len(data)
	if l.count(n) > 1 {
		return eachSegment("mergeRuns", l, n, func(_, lo, hi int) { sortInto(data[lo:hi], spare[lo:hi]) })
	}
	run := ceilDiv(n, workersFor(n))
	part := func(all []T, i, runs int) []T { return all[min(i*run, n):min((i+runs)*run, n)] }
	err := parallel.Each("mergeRuns", ceilDiv(n, run), func(i int) { sortInto(part(data, i, 1), part(spare, i, 1)) })
	for ; run < n && err == nil; run *= 2 {
		err = parallel.Each("mergeRuns", ceilDiv(n, 2*run), func(i int) {
			copy(part(spare, 2*i, 2), part(data, 2*i, 2))
			merge(c, part(data, 2*i, 2), part(spare, 2*i, 1), part(spare, 2*i+1, 1))
		})
	}
	return err
}
