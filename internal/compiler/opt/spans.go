package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// spanner bounds integers over all the threads and iterations of a launch, by
// formulas of its arguments. It is interval arithmetic that is left to the launcher.
type spanner struct {
	*launchValues
	*ranges.Analysis
	facts map[*ir.Block][]*fact
	// open are the facts and phis that a question is being asked about, which can't help to answer it.
	openFacts map[*fact]bool
	openPhis  map[*ir.Value]bool
	// used are the conditions that answers have drawn on, and fuel bounds their work.
	used map[*ir.Value]bool
	fuel int
}

func (k *kernel) spanner(f *ir.Func) *spanner {
	s := &spanner{
		launchValues: k.launchValues(), Analysis: k.analyze(f, true),
		facts: map[*ir.Block][]*fact{}, openFacts: map[*fact]bool{}, openPhis: map[*ir.Value]bool{},
	}
	s.findFacts(f)
	return s
}

// fact says that a sum of terms that vary is at most, or else at least, another sum over a divisor.
type fact struct {
	terms   []summand
	limit   sum
	divisor int64
	isUpper bool
	cond    *ir.Value
}

// maxFacts is how many of the nearest facts are considered.
const maxFacts = 48

// branchTo returns the condition that decides whether b is entered, and what it is then, or nil.
func branchTo(b *ir.Block) (cond *ir.Value, holds bool) {
	if len(b.Preds) != 1 || b.Preds[0].Last().Op != ir.If {
		return nil, false
	}
	return b.Preds[0].Last().Args[0], b == b.Preds[0].Succs[0]
}

// eachPart calls visit for the conditions that are known if cond is.
func eachPart(cond *ir.Value, holds bool, depth int, visit func(cond *ir.Value, holds bool)) {
	switch {
	case depth > 0 && cond.Op == ir.Not:
		eachPart(cond.Args[0], !holds, depth-1, visit)
	case depth > 0 && (cond.Op == ir.And && holds || cond.Op == ir.Or && !holds):
		eachPart(cond.Args[0], holds, depth-1, visit)
		eachPart(cond.Args[1], holds, depth-1, visit)
	default:
		visit(cond, holds)
	}
}

// findFacts fills in those of each block, from the branches that lead to it.
func (s *spanner) findFacts(f *ir.Func) {
	for _, b := range f.Blocks {
		inherited := s.facts[s.Parent(b)]
		s.facts[b] = slices.Clip(inherited[max(len(inherited)-maxFacts, 0):])
		if cond, holds := branchTo(b); cond != nil {
			eachPart(cond, holds, maxSumDepth, func(cond *ir.Value, holds bool) { s.addFacts(b, cond, holds) })
		}
	}
}

func (s *spanner) addFacts(b *ir.Block, cond *ir.Value, holds bool) {
	if !cond.Op.IsComparison() || !cond.Args[0].Type.IsInt() {
		return
	}
	x, y, at := cond.Args[0], cond.Args[1], ranges.End(b)
	if (x.Type == ir.U64 || cond.Op == ir.Below) && (s.At(x, at).Lo < 0 || s.At(y, at).Lo < 0) {
		return
	}
	order := func(low *ir.Value, gap int64, high *ir.Value) {
		s.addFact(b, cond, s.flatten(low).plus(gap, sum{constant: 1}), s.flatten(high), true)
		s.addFact(b, cond, s.flatten(high).plus(-gap, sum{constant: 1}), s.flatten(low), false)
	}
	switch isEquality := cond.Op == ir.Eq || cond.Op == ir.Ne; {
	case isEquality && holds == (cond.Op == ir.Eq):
		order(x, 0, y)
		order(y, 0, x)
	case isEquality && s.AtMost(x, 0, y, at), !isEquality && holds && cond.Op != ir.Le:
		order(x, 1, y)
	case isEquality && s.AtMost(y, 0, x, at), !holds && cond.Op == ir.Le:
		order(y, 1, x)
	case isEquality:
	case holds:
		order(x, 0, y)
	default:
		order(y, 0, x)
	}
}

// addFact moves what doesn't vary from the side that is bounded to its limit.
func (s *spanner) addFact(b *ir.Block, cond *ir.Value, side, limit sum, isUpper bool) {
	varying := sum{terms: slices.DeleteFunc(slices.Clone(side.terms), func(t summand) bool { return s.isKnown(t.Value) })}
	if len(varying.terms) == 0 {
		return
	}
	limit = limit.plus(-1, side).plus(1, varying)
	s.facts[b] = append(s.facts[b], &fact{varying.terms, limit, 1, isUpper, cond})
	// Where 4*i < n, that is at most the last multiple of 4 below n. A quotient that is truncated is never too low.
	if terms, factor := withoutCommonFactor(varying.terms); factor > 1 && isUpper {
		s.facts[b] = append(s.facts[b], &fact{terms, limit, factor, isUpper, cond})
	}
}

func withoutCommonFactor(terms []summand) (reduced []summand, factor int64) {
	for _, t := range terms {
		for rest := max(t.times, -t.times); rest != 0; {
			factor, rest = rest, factor%rest
		}
	}
	for _, t := range terms {
		t.times /= max(factor, 1)
		reduced = append(reduced, t)
	}
	return reduced, factor
}

// maxIndexDepth reaches the thread's position in a neighbour's index in three dimensions.
const maxIndexDepth = 7

// flatten opens what can't wrap.
func (s *spanner) flatten(v *ir.Value) sum { return flattenTo(maxIndexDepth, v, s.Exact) }

// span bounds v at the end of a block.
func (s *spanner) span(v *ir.Value, at *ir.Block) span {
	if own := s.of(v); own.hi.known {
		return own
	}
	z := s.ofSum(s.flatten(v), at)
	if least := s.At(v, ranges.End(at)).Lo; least >= 0 && (!z.lo.known || z.lo.isNumber() && z.lo.plus < least) {
		z.lo = number(least)
	}
	return z
}

// join makes a span's bounds of those of two others.
func (s *spanner) join(op abi.Op, x, y span) span {
	return span{lo: s.apply(op, x.lo, y.lo), hi: s.apply(op, x.hi, y.hi), needs: x.needs}.given(y.needs...)
}

func (s *spanner) scaled(x span, by int64) span {
	if by < 0 {
		x.lo, x.hi = x.hi, x.lo
	}
	return s.join(abi.Mul, x, exactly(number(by)))
}

// added returns x + times*y.
func (s *spanner) added(x span, times int64, y span) span {
	if times > 0 {
		return s.join(abi.Add, x, s.scaled(y, times))
	}
	y.lo, y.hi = y.hi, y.lo
	return s.join(abi.Sub, x, s.scaled(y, -times))
}

// ofSum bounds together the most terms that a fact is about, and then the rest.
func (s *spanner) ofSum(total sum, at *ir.Block) span {
	if s.fuel--; s.fuel < 0 {
		return span{}
	}
	var part []summand
	for _, f := range s.facts[at] {
		if len(f.terms) > len(part) && !s.openFacts[f] && total.multipleOf(f.terms) != 0 {
			part = f.terms
		}
	}
	if part != nil {
		times := total.multipleOf(part)
		return s.added(s.ofSum(total.plus(-times, sum{terms: part}), at), times, s.byFacts(part, at))
	}
	z := exactly(number(total.constant))
	for _, t := range total.terms {
		z = s.added(z, t.times, s.ofTerm(t.Value, at))
	}
	return z
}

func (s *spanner) byFacts(terms []summand, at *ir.Block) span {
	facts := slices.DeleteFunc(slices.Clone(s.facts[at]), func(f *fact) bool { return s.openFacts[f] || !slices.Equal(f.terms, terms) })
	for _, f := range facts {
		s.openFacts[f] = true
		defer delete(s.openFacts, f)
	}
	z := s.ofSum(sum{terms: terms}, at)
	for _, f := range facts {
		limit := s.ofSum(f.limit, at)
		if f.isUpper {
			limit.lo = formula{}
		} else {
			limit.hi = formula{}
		}
		if f.divisor > 1 {
			limit.hi = s.apply(abi.Div, limit.hi, number(f.divisor))
		}
		if limit.lo.known || limit.hi.known {
			z, s.used[f.cond] = s.meet(z, limit), true
		}
	}
	if len(terms) == 1 && terms[0].times == 1 {
		z = s.onStep(terms[0].Value, z)
	}
	return z
}

// meet returns what two spans of one value say together.
func (s *spanner) meet(x, y span) span {
	return span{lo: s.either(abi.Max, x.lo, y.lo), hi: s.either(abi.Min, x.hi, y.hi), needs: x.needs}.given(y.needs...)
}

// either applies an op, or else returns the operand that is known.
func (s *spanner) either(op abi.Op, x, y formula) formula {
	switch {
	case !x.known:
		return y
	case !y.known:
		return x
	default:
		return s.apply(op, x, y)
	}
}

// onStep lowers the bound of a rising counter to a value that it can take.
func (s *spanner) onStep(v *ir.Value, z span) span {
	if v.Op != ir.Phi || !z.hi.known {
		return z
	}
	first, step := s.Induction(v)
	if step == nil || s.At(step, ranges.End(v.Block)).Lo < 1 || s.At(first, ranges.End(v.Block)).Lo < 0 {
		return z
	}
	start, stride := s.of(first), s.of(step)
	if !start.hi.known || !stride.hi.known || stride.hi.interval().Lo < 1 {
		start, stride = exactly(number(0)), exactly(number(1<<provenZeros(v)))
	}
	if stride.hi == number(1) {
		return z
	}
	steps := s.apply(abi.Div, s.apply(abi.Sub, z.hi, start.hi), stride.hi)
	z.hi = s.apply(abi.Add, start.hi, s.apply(abi.Mul, steps, stride.hi))
	return z.given(slices.Concat(start.needs, stride.needs)...)
}

// ofTerm bounds a value by its operation.
func (s *spanner) ofTerm(v *ir.Value, at *ir.Block) span {
	if own := s.of(v); own.hi.known {
		return own
	}
	switch v.Op {
	case ir.Special:
		count := ir.ThreadCount
		if r := ir.Register(v.Int); r != ir.ThreadIndex {
			count = r + ir.BlockSizeX
		}
		return span{lo: number(0), hi: s.register(count).shifted(-1)}
	case ir.Phi:
		return s.ofPhi(v)
	case ir.Add, ir.Sub, ir.Mul, ir.Shl, ir.Convert:
		if v.Args[0].Type.IsInt() && s.Exact(v) {
			return s.ofArithmetic(v, at)
		} else if v.Args[0].Type.IsInt() && v.Args[0].Type != ir.U64 {
			return s.ofArithmetic(v, at).fitting(v.Type)
		}
	case ir.Div, ir.Shr, ir.Rem, ir.And, ir.Min, ir.Max:
		if v.Type != ir.U64 || s.At(v.Args[0], ranges.End(at)).Lo >= 0 && s.At(v.Args[1], ranges.End(at)).Lo >= 0 {
			return s.ofArithmetic(v, at)
		}
	}
	return span{}
}

func (s *spanner) ofArithmetic(v *ir.Value, at *ir.Block) span {
	if v.Op == ir.Add || v.Op == ir.Sub {
		if s.Exact(v) {
			return s.ofSum(s.flatten(v), at)
		}
		// Sums that wrap on the way still come right, if the whole fits.
		return s.ofSum(flattenTo(maxIndexDepth, v, func(w *ir.Value) bool { return w.Op != ir.Mul || s.Exact(w) }), at)
	}
	x := s.span(v.Args[0], at)
	if v.Op == ir.Convert {
		return x
	}
	y, zero := s.span(v.Args[1], at), number(0)
	positive := []requirement{atMost(zero, x.lo), atMost(zero, y.lo)}
	switch v.Op {
	case ir.Min:
		return span{lo: s.apply(abi.Min, x.lo, y.lo), hi: s.either(abi.Min, x.hi, y.hi), needs: x.needs}.given(y.needs...)
	case ir.Max:
		return span{lo: s.either(abi.Max, x.lo, y.lo), hi: s.apply(abi.Max, x.hi, y.hi), needs: x.needs}.given(y.needs...)
	case ir.And:
		return span{lo: zero, hi: y.hi, needs: y.needs}.given(positive[1])
	case ir.Rem:
		// A divisor of zero would leave the range empty, and what is assumed of it would rest on the division's check.
		positive[1] = atMost(number(1), y.lo)
		return span{lo: zero, hi: s.either(abi.Min, x.hi, y.hi.shifted(-1)), needs: x.needs}.given(slices.Concat(y.needs, positive)...)
	case ir.Mul:
		if y.lo == y.hi && y.hi.isNumber() {
			return s.scaled(x, y.hi.plus).given(y.needs...)
		}
		return s.join(abi.Mul, x, y).given(positive...)
	}
	if !y.hi.known || y.lo != y.hi {
		return span{}
	}
	op, operand, needs := asStep(v.Op, x, y.hi, v.Type)
	if op == abi.Div {
		needs = append(needs, atMost(number(1), operand))
	}
	return s.join(op, x, span{operand, operand, y.needs}).given(needs...)
}

// ofPhi takes each argument where it comes from. A counter stays on one side of its first value.
func (s *spanner) ofPhi(v *ir.Value) span {
	if s.openPhis[v] {
		return span{}
	}
	s.openPhis[v] = true
	defer delete(s.openPhis, v)
	var all, entering span
	for i, from := range v.Block.Preds {
		z := s.span(v.Args[i], from)
		if from.ID < v.Block.ID {
			entering = z
		}
		if i > 0 {
			z = span{lo: s.apply(abi.Min, all.lo, z.lo), hi: s.apply(abi.Max, all.hi, z.hi), needs: all.needs}.given(z.needs...)
		}
		all = z
	}
	// A choice such as `if n == size { n = 0 }` may be what keeps a value in range.
	if choice := s.Parent(v.Block).Last(); choice.Op == ir.If && (s.Of(v.Block) == nil || s.Of(v.Block).Header != v.Block) {
		eachPart(choice.Args[0], true, maxSumDepth, func(cond *ir.Value, _ bool) {
			if !s.used[cond] {
				all.lo, all.hi = formula{}, formula{}
			}
		})
	}
	if _, step := s.Induction(v); step != nil {
		if steps := s.At(step, ranges.End(s.Of(v.Block).Latches[0])); steps.Lo >= 0 {
			all.lo = entering.lo
		} else if steps.Hi <= 0 {
			all.hi = entering.hi
		}
		all = s.onStep(v, all.given(entering.needs...))
	}
	return all
}
