package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// The work for one check, and for all of a function's.
const spanFuel, totalSpanFuel = 300, 30000

// leaveChecksToLauncher replaces checks by conditions on the launch. Where an index comes
// from the arguments, the thread's position and loop counters, the launcher can compute its
// extremes over the whole grid. All threads then run one version, so loops with barriers gain too.
//
// A launch that fails a condition loses the variant, however harmless it is. So a check is only
// taken if some thread is likely to reach the extreme, and a program that doesn't panic will pass.
func leaveChecksToLauncher(k *kernel) {
	for _, f := range k.refinable() {
		s := k.spanner(f)
		var taken []*ir.Value
		fuel := totalSpanFuel
		for v := range f.Values() {
			if v.Op != ir.Check || v.Block.Cold || fuel < 0 {
				continue
			}
			s.used, s.fuel = map[*ir.Value]bool{}, spanFuel
			if needs, ok := s.suffices(v); ok && s.isTight(v) && k.require(f, needs...) {
				taken = append(taken, v)
			}
			fuel -= spanFuel - s.fuel
		}
		for _, check := range taken {
			check.Rewrite(ir.Assume, check.Args[0])
		}
	}
}

// suffices returns what makes a check pass in every thread.
func (s *spanner) suffices(check *ir.Value) (needs []requirement, ok bool) {
	ok = true
	eachPart(check.Args[0], true, maxSumDepth, func(cond *ir.Value, holds bool) {
		if !cond.Op.IsComparison() || !cond.Args[0].Type.IsInt() || !s.isKnown(cond.Args[0]) && !s.isKnown(cond.Args[1]) {
			ok = false
			return
		}
		x, y := s.span(cond.Args[0], check.Block), s.span(cond.Args[1], check.Block)
		needs = slices.Concat(needs, x.needs, y.needs)
		if cond.Op == ir.Below || cond.Args[0].Type == ir.U64 {
			needs = append(needs, atMost(number(0), x.lo))
		}
		switch {
		case cond.Op == ir.Eq && !holds && cond.Args[1].Is(0): // a divisor
			needs = append(needs, atMost(number(1), x.lo))
		case holds && cond.Op == ir.Le:
			needs = append(needs, atMost(x.hi, y.lo))
		case holds && (cond.Op == ir.Lt || cond.Op == ir.Below):
			needs = append(needs, atMost(x.hi.shifted(1), y.lo))
		default:
			ok = false
		}
	})
	return needs, ok
}

// maxControlDepth bounds the walk up a check's dominators.
const maxControlDepth = 200

// isTight guesses whether some thread reaches the extremes that were found for a check.
func (s *spanner) isTight(check *ir.Value) bool {
	var index sources
	eachPart(check.Args[0], true, maxSumDepth, func(cond *ir.Value, _ bool) {
		index.add(s, source{Value: cond.Args[0]}, 1, maxTrendDepth)
		index.add(s, source{Value: cond.Args[1]}, 1, maxTrendDepth)
	})
	tight := !index.cancels
	for b, depth := check.Block, 0; b != nil && tight; b, depth = s.Parent(b), depth+1 {
		if depth == maxControlDepth {
			return false
		}
		if cond, holds := branchTo(b); cond != nil {
			eachPart(cond, holds, maxSumDepth, func(cond *ir.Value, _ bool) { tight = tight && (s.used[cond] || s.isHarmless(cond, b, &index)) })
		}
	}
	return tight
}

// isHarmless guesses that a condition, which leads to b, isn't there to keep an index in range.
func (s *spanner) isHarmless(cond *ir.Value, b *ir.Block, index *sources) bool {
	var own sources
	own.add(s, source{Value: cond}, 1, maxTrendDepth)
	if len(own.signs) == 0 { // It may say that an argument is left out.
		other := b.Preds[0].Succs[1-slices.Index(b.Preds[0].Succs, b)]
		next := afterJumps(b)
		return afterJumps(other).Last().Op == ir.Return && len(afterJumps(other).Values) == 1 && b.Preds[0].Last().Int == ir.BareReturn ||
			s.Of(next) != nil && s.Of(next).Header == next || s.Of(b.Preds[0]) != s.Of(b)
	}
	// Under a condition that we can't follow, x[i] is usually in range anyway, and x[i+1] often isn't.
	related := own.isHidden
	for v := range own.signs {
		related = related || index.signs[source{v.Value, false}] != 0 || index.signs[source{v.Value, true}] != 0
	}
	return !related || !index.isOffset
}

// afterJumps returns the first block from b on that does more than compute and jump, or starts a loop.
func afterJumps(b *ir.Block) *ir.Block {
	for range maxSumDepth {
		if len(b.Succs) != 1 || len(b.Phis()) > 0 || slices.ContainsFunc(b.Values[:len(b.Values)-1], func(v *ir.Value) bool { return !v.IsPure() }) {
			break
		}
		b = b.Succs[0]
	}
	return b
}

// source is a value in one of two roles. In a[(d-i)*n+i] it rises as a column and falls as a row, and each keeps to its own range.
type source struct {
	*ir.Value
	isRow bool
}

// sources are the varying values that an expression is computed from.
type sources struct {
	// signs says whether the expression rises or falls with each.
	signs map[source]int
	// cancels is set if it does both with one, so that interval arithmetic overestimates.
	cancels bool
	// isOffset is set if it adds something that doesn't vary, and isHidden if it depends on
	// memory, or on a flag that was set elsewhere.
	isOffset, isHidden bool
}

func (found *sources) add(s *spanner, at source, sign, depth int) {
	v := at.Value
	if s.fuel--; s.isKnown(v) || v.Block == nil && v.Op != ir.Special {
		return
	}
	isCounter := v.Op == ir.Add && v.Args[0].Op == ir.Phi && slices.Contains(v.Args[0].Args, v) && v.Block == v.Args[0].Block
	if v.Op.IsArithmetic() && !isCounter && depth > 0 && s.fuel > -spanFuel {
		for i, a := range v.Args {
			found.isOffset = found.isOffset || (v.Op == ir.Add || v.Op == ir.Sub) && s.isKnown(a)
			if i == 1 && (v.Op == ir.Sub || v.Op == ir.Div) {
				sign = -sign
			}
			isRow := at.isRow && v.Op != ir.Div && v.Op != ir.Shr || v.Op == ir.Mul && !v.Args[1].IsConst()
			found.add(s, source{a, isRow}, sign, depth-1)
		}
		return
	}
	if found.signs == nil {
		found.signs = map[source]int{}
	}
	found.cancels = found.cancels || found.signs[at] == -sign
	found.signs[at], found.isHidden = sign, found.isHidden || v.Op == ir.Load || v.Op == ir.Result || v.Type == ir.Bool
}
