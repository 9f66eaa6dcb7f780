package snapshot

import (
	"cmp"
	"slices"
	"unsafe"
)

const wordBytes = 8

// span is memory of the program's, within one of its objects.
type span struct {
	p    unsafe.Pointer
	size int
}

func (s span) start() uintptr { return uintptr(s.p) }
func (s span) end() uintptr   { return uintptr(s.p) + uintptr(s.size) }
func (s span) bytes() []byte  { return unsafe.Slice((*byte)(s.p), s.size) }

// merge sorts spans, and joins those that overlap. Those that only touch may be
// of two objects, and stay apart.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start(), b.start()) })
	merged := spans[:0]
	for _, s := range spans {
		if n := len(merged) - 1; n >= 0 && s.start() < merged[n].end() {
			merged[n].size = max(merged[n].size, int(s.end()-merged[n].start()))
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// copyLive hides from the race detector, since a struct is copied whole: other
// goroutines may be using the fields that the kernel doesn't.
//
//go:norace
//go:noinline
func copyLive(dst, live []byte) int { return copy(dst, live) }

func clone(live []byte) []byte {
	c := make([]byte, len(live))
	copyLive(c, live)
	return c
}
