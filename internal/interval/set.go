// Package interval keeps ranges of integers: a [Set] of them that never changes, and
// a [Tree] of values that are found by overlap.
package interval

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
)

// Span is the integers from Lo up to Hi.
type Span struct{ Lo, Hi int }

// Set is spans that are sorted, and neither touch nor are empty.
type Set struct{ spans []Span }

// NewSet returns the union of the spans. It takes over the list.
func NewSet(spans []Span) *Set {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Lo, b.Lo) })
	merged := spans[:0]
	for _, s := range spans {
		switch last := len(merged) - 1; {
		case s.Lo >= s.Hi:
		case last >= 0 && s.Lo <= merged[last].Hi:
			merged[last].Hi = max(merged[last].Hi, s.Hi)
		default:
			merged = append(merged, s)
		}
	}
	return &Set{merged}
}

// Spans returns the set's own list, which must not be changed.
func (s *Set) Spans() []Span { return s.spans }

// from returns the spans that end after n.
func (s *Set) from(n int) []Span {
	return s.spans[sort.Search(len(s.spans), func(i int) bool { return s.spans[i].Hi > n }):]
}

// NextIn returns the least member that is at least n, or math.MaxInt.
func (s *Set) NextIn(n int) int {
	if rest := s.from(n); len(rest) > 0 {
		return max(n, rest[0].Lo)
	}
	return math.MaxInt
}

// NextOut returns the least integer that is at least n, and is not a member.
func (s *Set) NextOut(n int) int {
	if rest := s.from(n); len(rest) > 0 && rest[0].Lo <= n {
		return rest[0].Hi
	}
	return n
}

// Within yields the parts of the set from lo up to hi.
func (s *Set) Within(lo, hi int) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, span := range s.from(lo) {
			if span.Lo >= hi || lo >= hi || !yield(Span{max(span.Lo, lo), min(span.Hi, hi)}) {
				return
			}
		}
	}
}
