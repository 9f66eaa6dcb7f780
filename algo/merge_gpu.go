package algo

import (
	"github.com/weft-gpu/weft/gpu"
)

// An element never leaves its segment, so its position says which that is. When two runs
// are merged, only the segment that lies across their border changes.

// The numbers of items are odd, so that a warp's threads start in different banks of shared memory.
const maxMergeItems = 15

// mergeItems is how many elements a thread merges in shared memory. It is zero for a type too large for that.
func mergeItems[T any]() int {
	switch size := sizeOf[T](); {
	case size <= 4:
		return maxMergeItems
	case size <= 16:
		return 7
	case size <= 40:
		return 3
	case size <= 128:
		return 1
	}
	return 0
}

func mergeTile[T any]() int { return max(mergeItems[T](), 1) * threads }

func mergeRoom[T any](t gpu.Thread) []T {
	switch mergeItems[T]() {
	case maxMergeItems:
		return gpu.Shared[[maxMergeItems * threads]T](t)[:]
	case 7:
		return gpu.Shared[[7 * threads]T](t)[:]
	case 3:
		return gpu.Shared[[3 * threads]T](t)[:]
	case 1:
		return gpu.Shared[[threads]T](t)[:]
	}
	return nil
}

// merger has two sorted runs of x that meet at mid, and the bounds of the segment around that.
type merger[T any, C Comparer[T], I int32 | int] struct {
	x               []T
	start, mid, end I
	lo, hi          I
	c               C
}

// overtakes reports whether element j of the second run comes before element i of the first.
func (m *merger[T, C, I]) overtakes(i, j I) bool {
	return m.lo <= i && j < m.hi && m.c.Compare(m.x[j], m.x[i]) < 0
}

// limits and isPast define a split: how far the first run has been used once the merge has reached a place.
func (m *merger[T, C, I]) limits(at I) (least, most I) {
	return max(m.start, at-(m.end-m.mid)), min(at, m.mid)
}

func (m *merger[T, C, I]) isPast(i, at I) bool { return m.overtakes(i, m.mid+at-i-1) }

func (m *merger[T, C, I]) split(at I) I {
	lo, hi := m.limits(at)
	for lo < hi {
		if i := (lo + hi) >> 1; m.isPast(i, at) {
			hi = i
		} else {
			lo = i + 1
		}
	}
	return lo
}

// mustAgree keeps a bad comparison from losing some elements, and repeating others.
func mustAgree(splitsAgree bool) {
	if !splitsAgree {
		panic("algo: the comparison contradicts itself")
	}
}

// inRoom keeps positions within the first n elements, and so within 32 bits.
func inRoom[T any, C Comparer[T]](x []T, n int, c C, start, mid, end, lo, hi int) merger[T, C, int32] {
	at := func(i int) int32 { return int32(within(i, min(n, len(x)))) }
	return merger[T, C, int32]{x, at(start), at(mid), at(end), at(lo), at(hi), c}
}

// mergeInRoom has each thread merge its items of shared memory. All of the block's threads call it.
func mergeInRoom[T any, C Comparer[T]](t gpu.Thread, m merger[T, C, int32]) {
	splits, me, each := gpu.Shared[[threads + 1]int32](t), t.Local().X, int32(mergeItems[T]())
	at := min(int32(me)*each, m.end)
	i := m.split(at)
	splits[me] = i
	// The heads of the runs stay in registers. Past a run's end any element will do.
	var items [maxMergeItems]T
	head := func(i int32) T { return m.x[min(uint32(i), uint32(len(m.x)-1))] }
	j := m.mid + at - i
	a, b := head(i), head(j)
	for item := range each {
		takesB := j < m.end && (i >= m.mid || m.lo <= i && j < m.hi && m.c.Compare(b, a) < 0)
		if takesB {
			items[item], j = b, j+1
			b = head(j)
		} else {
			items[item], i = a, i+1
			a = head(i)
		}
	}
	t.Sync()
	mustAgree(at+each >= m.end || splits[me+1] == i)
	for item := range each {
		m.x[int32(me)*each+item] = items[item] // Past the end, nothing reads it.
	}
	t.Sync()
}

// tileOf returns the start and the end of a block's group, and those of its tile.
func tileOf[T any](t gpu.Thread, n, group int) (base, limit, from, to int) {
	tiles := max(ceilDiv(group, mergeTile[T]()), 1)
	base = within(t.Block().X/tiles*group, n)
	limit = within(base+group, n)
	from = within(base+t.Block().X%tiles*mergeTile[T](), limit)
	return base, limit, from, min(from+mergeTile[T](), limit)
}

// loadTile has a block fill the room with n elements, and then with copies of the last. The loads have no branch between them, and so overlap.
func loadTile[T any](t gpu.Thread, room []T, n int, element func(i int) T) {
	if n == 0 {
		return
	}
	var items [maxMergeItems]T
	for item := range mergeItems[T]() {
		items[item] = element(min(item*threads+t.Local().X, n-1))
	}
	for item := range mergeItems[T]() {
		room[item*threads+t.Local().X] = items[item]
	}
}

func storeTile[T any](t gpu.Thread, dst, room []T) {
	for item := range mergeItems[T]() {
		if i := item*threads + t.Local().X; i < len(dst) {
			dst[i] = room[i]
		}
	}
}

//weft:kernel block=256 gpuonly
func sortTiles[T any, C Comparer[T]](t gpu.Thread, data []T, offsets []int, width, group int, c C) {
	room, each, me := mergeRoom[T](t), mergeItems[T](), t.Local().X
	if len(room) == 0 {
		return
	}
	_, _, from, to := tileOf[T](t, len(data), group)
	n := within(to-from, len(room))
	loadTile(t, room, n, func(i int) T { return data[from+i] })
	near := layout{offsets, width}.near(t.Warp(), from, to)
	t.Sync()

	// Swaps of neighbours keep equal elements in order.
	var items [maxMergeItems]T
	own, heads := me*each, near.heads(from+me*each, each)
	for item := range each {
		items[item] = room[own+item]
	}
	for round := range each {
		for pair := range (each - round%2) / 2 {
			if i := round%2 + 2*pair + 1; own+i < n && heads>>i&1 == 0 && c.Compare(items[i], items[i-1]) < 0 {
				items[i-1], items[i] = items[i], items[i-1]
			}
		}
	}
	for item := range each {
		room[own+item] = items[item]
	}
	t.Sync()

	for half := 1; half*each < n; half *= 2 {
		start := me &^ (2*half - 1) * each
		lo, hi := near.around(from + min(start+half*each, n))
		mergeInRoom(t, inRoom(room, n, c, start, start+half*each, start+2*half*each, lo-from, hi-from))
	}
	storeTile(t, data[from:to], room)
}

// mergeRuns has each block write a tile of dst.
//
//weft:kernel block=256 gpuonly
func mergeRuns[T any, C Comparer[T]](t gpu.Thread, dst, src []T, offsets []int, width, group, run int, c C) {
	room, w := mergeRoom[T](t), t.Warp()
	base, limit, from, to := tileOf[T](t, len(src), group)
	if len(room) == 0 {
		from += t.Local().X
	} else if from == to {
		return
	}
	start := from - (from-base)%max(2*run, 1)
	m := merger[T, C, int]{x: src, start: start, mid: min(start+run, limit), end: min(start+2*run, limit), c: c}
	if len(room) == 0 {
		if from < to {
			m.lo, m.hi = layout{offsets, width}.around(m.mid)
			dst[from] = src[m.source(from)]
		}
		return
	}

	// One search among the offsets is enough, since only those beside the border matter.
	next := search(w, 0, len(offsets), func(j int) bool { return offsets[j] > m.mid })
	m.lo, m.hi = layout{offsets[max(next-1, 0):min(next+1, len(offsets))], width}.around(m.mid)
	ends := gpu.Shared[[2]int](t)
	if w.Index() < len(ends) {
		at := from + w.Index()*(to-from)
		least, most := m.limits(at)
		if i := search(w, least, most, func(i int) bool { return m.isPast(i, at) }); w.Lane() == 0 {
			ends[w.Index()] = i
		}
	}
	if t.Sync(); len(src) == 0 {
		return // It never is, and the loads below then need no checks.
	}
	i, j, n := ends[0], m.mid+from-ends[0], within(to-from, len(room))
	mustAgree(i <= ends[1] && ends[1]-i <= n)
	first := within(ends[1]-i, n)
	loadTile(t, room, n, func(at int) T {
		start := within(i, len(src))
		if at >= first {
			start = within(j, len(src)) - first
		}
		return src[within(start+at, len(src)-1)]
	})
	t.Sync()
	mergeInRoom(t, inRoom(room, n, c, 0, first, n, m.lo-i, first+within(m.hi-j, n)))
	storeTile(t, dst[from:to], room)
}

// source returns the position of the element that the merge puts at a place.
func (m *merger[T, C, I]) source(at I) I {
	i, next := m.split(at), m.split(at+1)
	mustAgree(next == i || next == i+1)
	if next == i {
		return m.mid + at - i
	}
	return i
}
