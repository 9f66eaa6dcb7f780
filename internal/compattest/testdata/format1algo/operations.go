// Package format1algo has what format 1 generates for a user's operations: instances
// of package algo's kernels, and copies of its loops.
package format1algo

import (
	"errors"

	"github.com/weft-gpu/weft/algo"
	"github.com/weft-gpu/weft/cuda"
)

// Op is every kind of operation.
type Op struct{ By int32 }

func (Op) Identity() int32          { return 0 }
func (Op) Combine(a, b int32) int32 { return a + b }
func (o Op) Map(v int32) int32      { return o.By * v }
func (Op) Zip(a, b int32) int32     { return a - b }
func (Op) Keep(v int32) bool        { return v%4 == 0 }
func (Op) Bin(v int32) int          { return int(v % 3) }

// Results are what [Apply] computes. The slices are the caller's.
type Results struct {
	Mapped, Zipped, Inclusive, Exclusive, Kept cuda.Slice[int32]
	Counts                                     cuda.Slice[int]
	Total, MappedTotal                         int32
	NumKept                                    int
}

// Apply calls each algorithm that takes an operation.
func Apply(s *cuda.Stream, r *Results, src cuda.Slice[int32], op Op) error {
	var errs [3]error
	r.Total, errs[0] = algo.Reduce(s, src, op)
	r.MappedTotal, errs[1] = algo.MapReduce(s, src, op, op)
	r.NumKept, errs[2] = algo.Filter(s, r.Kept, src, op)
	return errors.Join(errors.Join(errs[:]...),
		algo.Map(s, r.Mapped, src, op), algo.Zip(s, r.Zipped, r.Mapped, src, op),
		algo.InclusiveScan(s, r.Inclusive, src, op), algo.ExclusiveScan(s, r.Exclusive, src, op),
		algo.Histogram(s, r.Counts, src, op))
}

// Replace calls, in turn, each algorithm that can work in place.
func Replace(s *cuda.Stream, d, other cuda.Slice[int32], op Op) error {
	return errors.Join(algo.Map(s, d, d, op), algo.Zip(s, d, d, other, op), algo.Zip(s, d, other, d, op), algo.InclusiveScan(s, d, d, op))
}
