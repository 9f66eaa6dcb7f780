package ranges

import (
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// proofSteps bounds the facts that one question may try.
const proofSteps = 48

type prover struct {
	polys map[*ir.Value]poly
	// facts has, for each value, the relations that it is a term of, in order.
	facts   map[*ir.Value][]fact
	answers map[question]bool
	// drifts has what is known of each loop's variable that is no counter.
	drifts map[*ir.Value][]poly
	steps  int
}

// fact is a polynomial that is not negative from a point on.
type fact struct {
	poly
	from Point
}

func (a *Analysis) indexFacts() {
	a.facts = map[*ir.Value][]fact{}
	note := func(p poly, from Point) {
		if p.lost {
			return
		}
		for _, t := range p.terms {
			a.facts[t.x] = append(a.facts[t.x], fact{p, from})
		}
	}
	for _, r := range a.all {
		if r.unequal || r.through != nil || r.unsigned && a.At(r.y, r.from).Lo < 0 {
			continue
		}
		below := poly{constant: -r.gap}.plus(-1, a.poly(r.x))
		note(below.plus(1, a.poly(r.y)), r.from)
		if r.y.Op == ir.Min && !r.unsigned {
			note(below.plus(1, a.poly(r.y.Args[0])), r.from)
			note(below.plus(1, a.poly(r.y.Args[1])), r.from)
		}
		if x := a.poly(r.x); r.unsigned && a.anywhere(r.x).Lo < 0 {
			note(x, r.from)
		}
	}
}

// AtMost reports whether x+gap <= y is known at p. Nil stands for zero.
func (a *Analysis) AtMost(x *ir.Value, gap int64, y *ir.Value, p Point) bool {
	if a.facts == nil {
		a.indexFacts()
	}
	var low, high Interval
	goal := poly{constant: -gap}
	if x != nil {
		low, goal = a.At(x, p), goal.plus(-1, a.poly(x))
	}
	if y != nil {
		high, goal = a.At(y, p), goal.plus(1, a.poly(y))
	}
	if top, ok := add(low.Hi, gap); ok && top <= high.Lo {
		return true
	}
	a.steps = proofSteps
	return a.prove(goal, p, 3)
}

// prove reports whether goal is not negative at p. It takes facts away from the
// goal until intervals suffice.
func (a *Analysis) prove(goal poly, p Point, depth int) bool {
	if goal.lost {
		return false
	}
	if least, ok := a.least(goal, p); ok && least >= 0 {
		return true
	}
	// For y*n - n it is no use to bound the two terms apart.
	for _, t := range goal.terms {
		for _, pair := range [...][2]*ir.Value{{t.x, t.y}, {t.y, t.x}} {
			if t.y == nil || t.factor < 0 || goal.factorOf(term{x: pair[1]}) >= 0 || a.At(pair[1], p).Lo < 0 {
				continue
			}
			smaller := goal.plus(-1, poly{terms: []term{t}}).plus(a.At(pair[0], p).Lo, poly{terms: []term{{t.factor, pair[1], nil}}})
			if a.prove(smaller, p, 0) {
				return true
			}
		}
	}
	if depth == 0 {
		return false
	}
	var candidates []poly
	for _, t := range goal.terms {
		use := func(f poly) {
			switch own := f.factorOf(t); {
			case own == 0 || a.steps <= 0:
			case t.factor/own > 0:
				a.steps--
				candidates = append(candidates, goal.plus(-(t.factor/own), f))
			case own/t.factor == 2: // For a midpoint. An integer g is not negative if 2g+1 isn't.
				a.steps--
				candidates = append(candidates, poly{constant: 1}.plus(2, goal).plus(-1, f))
			}
		}
		holding(a, a.facts[t.x], func(f fact) Point { return f.from }, p, func(f fact) { use(f.poly) })
		if t.y == nil {
			for _, f := range a.ownFacts(t.x) {
				use(f)
			}
		}
	}
	for _, rest := range candidates {
		if a.prove(rest, p, 0) {
			return true
		}
	}
	for _, rest := range candidates {
		if a.prove(rest, p, depth-1) {
			return true
		}
	}
	return a.proveByCases(goal, p, depth)
}

// least bounds a polynomial from below.
func (a *Analysis) least(q poly, p Point) (int64, bool) {
	sum := q.constant
	for _, t := range q.terms {
		z := a.At(t.x, p)
		if t.y != nil {
			var ok bool
			if z, ok = corners(z, a.At(t.y, p), mul); !ok {
				return 0, false
			}
		}
		end := z.Lo
		if t.factor < 0 {
			end = z.Hi
		}
		part, ok1 := mul(t.factor, end)
		next, ok2 := add(sum, part)
		if !ok1 || !ok2 {
			return 0, false
		}
		sum = next
	}
	return sum, true
}

// ownFacts returns what v's operation says about it.
func (a *Analysis) ownFacts(v *ir.Value) []poly {
	if v.Op == ir.Phi {
		if init, step := a.Induction(v); step != nil && a.anywhere(step).Lo >= 0 {
			return []poly{atom(v).plus(-1, a.poly(init))}
		} else if step != nil && a.anywhere(step).Hi <= 0 {
			return []poly{a.poly(init).plus(-1, atom(v))}
		}
		return a.drift(v)
	}
	if !a.exact[v.ID] || len(v.Args) != 2 {
		return nil
	}
	x, y := v.Args[0], v.Args[1]
	positive := func(w *ir.Value) bool { return a.At(w, a.Before(v)).Lo >= 0 }
	above := func(w *ir.Value, k int64) poly { return a.poly(w).plus(-k, atom(v)) }
	var list []poly
	switch v.Op {
	case ir.Min, ir.And:
		for _, w := range v.Args {
			if positive(w) || v.Op == ir.Min && v.Type != ir.U64 {
				list = append(list, above(w, 1))
			}
		}
		// Taking away the low bits rounds down.
		if v.Op == ir.And && y.IsConst() && y.Int > 0 && y.Int&(y.Int+1) == 0 && positive(x) {
			list = append(list, poly{constant: a.At(x, a.Before(v)).Hi &^ y.Int}.plus(-1, above(x, 1)))
		}
	case ir.Max:
		list = append(list, poly{}.plus(-1, above(x, 1)), poly{}.plus(-1, above(y, 1)))
	case ir.Rem:
		if positive(y) {
			list = append(list, above(y, 1).plusConstant(-1))
		}
	case ir.Div, ir.Shr:
		if !positive(x) {
			break
		}
		list = append(list, above(x, 1))
		if y.IsConst() && v.Op == ir.Div {
			list = append(list, above(x, y.Int))
		} else if y.IsConst() && uint64(y.Int) < uint64(v.Type.Bits()-1) {
			list = append(list, above(x, 1<<y.Int))
		}
	}
	return list
}

// drift finds whether a loop's variable stays on one side of its first value, as the ends of a binary search do.
func (a *Analysis) drift(phi *ir.Value) []poly {
	known, asked := a.drifts[phi]
	l := a.Of(phi.Block)
	if asked || l == nil || l.Header != phi.Block || len(phi.Args) != 2 || len(l.Latches) != 1 {
		return known
	}
	if a.drifts == nil {
		a.drifts = map[*ir.Value][]poly{}
	}
	a.drifts[phi] = nil // The answer can't help to find itself.
	defer func(steps int) { a.steps = steps }(a.steps)
	back := phi.Block.PredIndex(l.Latches[0])
	rise, gain := a.poly(phi.Args[back]).plus(-1, atom(phi)), atom(phi).plus(-1, a.poly(phi.Args[1-back]))
	for _, sign := range [...]int64{1, -1} {
		if a.steps = proofSteps; a.prove(poly{}.plus(sign, rise), End(l.Latches[0]), 3) {
			a.drifts[phi] = []poly{poly{}.plus(sign, gain)}
			break
		}
	}
	return a.drifts[phi]
}

// Induction returns the first value and the step of a phi that a loop only adds
// to, without wrapping, or nils.
func (a *Analysis) Induction(phi *ir.Value) (init, step *ir.Value) {
	l := a.Of(phi.Block)
	if l == nil || l.Header != phi.Block || len(phi.Args) != len(l.Latches)+1 {
		return nil, nil
	}
	next := phi.Args[phi.Block.PredIndex(l.Latches[0])]
	for i, p := range phi.Block.Preds {
		if !l.Contains(p) {
			init = phi.Args[i]
		} else if phi.Args[i] != next {
			return nil, nil
		}
	}
	switch {
	case next.Op != ir.Add || !a.exact[next.ID]:
		return nil, nil
	case next.Args[0] == phi:
		return init, next.Args[1]
	case next.Args[1] == phi:
		return init, next.Args[0]
	default:
		return nil, nil
	}
}

// proveByCases proves a goal for each value that one of its terms can have. For
// a phi that is at the end of each predecessor, where a loop's test is known.
func (a *Analysis) proveByCases(goal poly, p Point, depth int) bool {
	for _, t := range goal.terms {
		v := t.x
		if t.y != nil || a.steps <= 0 {
			continue
		}
		rest := goal.plus(-t.factor, atom(v))
		all := func(at func(i int) Point) bool {
			for i, arg := range v.Args {
				if a.steps--; !a.prove(rest.plus(t.factor, a.poly(arg)), at(i), depth-1) {
					return false
				}
			}
			return true
		}
		switch {
		case v.Op == ir.Min || v.Op == ir.Max:
			if all(func(int) Point { return p }) {
				return true
			}
		case v.Op == ir.Phi && a.isFixedBefore(rest, v.Block):
			if all(func(i int) Point { return End(v.Block.Preds[i]) }) {
				return true
			}
		}
	}
	return false
}

// isFixedBefore reports whether all of q's terms are computed before b is reached.
func (a *Analysis) isFixedBefore(q poly, b *ir.Block) bool {
	for _, t := range q.terms {
		for _, v := range [...]*ir.Value{t.x, t.y} {
			if v != nil && v.Block != nil && (v.Block == b || !a.Dominates(v.Block, b)) {
				return false
			}
		}
	}
	return true
}

// Ordered is AtMost with no gap, for asking about many pairs of indices. It also
// compares sums and products part by part, and remembers its answers.
func (a *Analysis) Ordered(x, y *ir.Value, p Point) bool {
	q := question{x, y, p}
	answer, asked := a.answers[q]
	if !asked {
		if a.answers == nil {
			a.answers = map[question]bool{}
		}
		answer = x == y || a.ordered(x, y, p)
		a.answers[q] = answer
	}
	return answer
}

type question struct {
	x, y *ir.Value
	at   Point
}

func (a *Analysis) ordered(x, y *ir.Value, p Point) bool {
	difference := a.poly(y).plus(-1, a.poly(x))
	if a.prove(difference, p, 0) {
		return true
	}
	if x.Op == y.Op && x.Type == ir.I64 && a.exact[x.ID] && a.exact[y.ID] && a.orderedByParts(x, y, p) {
		return true
	}
	return !a.prove(poly{constant: -1}.plus(-1, difference), p, 0) && len(difference.terms) <= 2 && a.AtMost(x, 0, y, p)
}

func (a *Analysis) orderedByParts(x, y *ir.Value, p Point) bool {
	switch x.Op {
	case ir.Add, ir.Min, ir.Max:
		return a.Ordered(x.Args[0], y.Args[0], p) && a.Ordered(x.Args[1], y.Args[1], p)
	case ir.Mul:
		for i, shared := range x.Args {
			if shared == y.Args[i] && a.At(shared, p).Lo >= 0 {
				return a.Ordered(x.Args[1-i], y.Args[1-i], p)
			}
		}
	case ir.Sub, ir.Div, ir.Shr:
		return x.Args[1] == y.Args[1] && a.Ordered(x.Args[0], y.Args[0], p)
	}
	return false
}

// Truth reports whether a condition is known at p, and if so its value.
func (a *Analysis) Truth(cond *ir.Value, p Point) (value, known bool) {
	return a.truth(cond, p, maxDepth)
}

func (a *Analysis) truth(cond *ir.Value, p Point, depth int) (value, known bool) {
	switch {
	case depth == 0:
		return false, false
	case cond.Op == ir.Not:
		value, known = a.truth(cond.Args[0], p, depth-1)
		return !value, known
	case cond.Op == ir.And:
		x, knownX := a.truth(cond.Args[0], p, depth-1)
		y, knownY := a.truth(cond.Args[1], p, depth-1)
		return knownX && knownY && x && y, knownX && (knownY || !x) || knownY && !y
	case !cond.Op.IsComparison() || !cond.Args[0].Type.IsInt():
		return false, false
	}
	x, y := cond.Args[0], cond.Args[1]
	if cond.Op == ir.Eq || cond.Op == ir.Ne {
		return cond.Op == ir.Ne, a.AtMost(x, 1, y, p) || a.AtMost(y, 1, x, p)
	}
	if (cond.Op == ir.Below || x.Type == ir.U64) && (!a.AtMost(nil, 0, x, p) || !a.AtMost(nil, 0, y, p)) {
		return false, false
	}
	gap := int64(1)
	if cond.Op == ir.Le {
		gap = 0
	}
	if a.AtMost(x, gap, y, p) {
		return true, true
	}
	return false, a.AtMost(y, 1-gap, x, p)
}
