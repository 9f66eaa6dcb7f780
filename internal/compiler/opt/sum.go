package opt

import (
	"cmp"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// sum is a constant plus multiples of values, which are distinct and in order.
type sum struct {
	terms    []summand
	constant int64
}

type summand struct {
	*ir.Value
	times int64
}

// These keep sums short, and their numbers far from overflow.
const (
	maxSumDepth  = 5
	maxSumNumber = 1 << 10
)

// flatten returns v as a sum, in which each addition, subtraction or product with a
// small constant for which opens holds gives way to its operands.
func flatten(v *ir.Value, opens func(*ir.Value) bool) sum { return flattenTo(maxSumDepth, v, opens) }

// isAny opens all, for a sum that only has to be right modulo the width.
func isAny(*ir.Value) bool { return true }

func flattenTo(depth int, v *ir.Value, opens func(*ir.Value) bool) sum {
	part := func(i int) sum { return flattenTo(depth-1, v.Args[i], opens) }
	switch {
	case v.IsConst() && v.Int == int64(int32(v.Int)):
		return sum{constant: v.Int}
	case depth == 0 || v.Op != ir.Add && v.Op != ir.Sub && v.Op != ir.Mul || !opens(v):
	case v.Op == ir.Add:
		return part(0).plus(1, part(1))
	case v.Op == ir.Sub:
		return part(0).plus(-1, part(1))
	case v.Args[1].IsConst() && 0 < v.Args[1].Int && v.Args[1].Int <= maxSumNumber:
		// A product of a product stays whole, so that factors can't pile up.
		return sum{}.plus(v.Args[1].Int, flattenTo(depth-1, v.Args[0], func(w *ir.Value) bool { return w.Op != ir.Mul && opens(w) }))
	}
	return sum{terms: []summand{{v, 1}}}
}

// plus returns s + times*t.
func (s sum) plus(times int64, t sum) sum {
	out := sum{slices.Clone(s.terms), s.constant + times*t.constant}
	for _, term := range t.terms {
		i, found := slices.BinarySearchFunc(out.terms, term, func(a, b summand) int { return cmp.Compare(a.ID, b.ID) })
		if !found {
			out.terms = slices.Insert(out.terms, i, summand{term.Value, 0})
		}
		if out.terms[i].times += times * term.times; out.terms[i].times == 0 {
			out.terms = slices.Delete(out.terms, i, i+1)
		}
	}
	return out
}

// multipleOf returns the number of times that s has all of some terms, or zero.
func (s sum) multipleOf(terms []summand) (times int64) {
	for _, term := range terms {
		i := slices.IndexFunc(s.terms, func(own summand) bool { return own.Value == term.Value })
		if i < 0 {
			return 0
		}
		if times = cmp.Or(times, s.terms[i].times/term.times); s.terms[i].times != times*term.times {
			return 0
		}
	}
	return times
}
