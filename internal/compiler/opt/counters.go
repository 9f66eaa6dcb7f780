package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// hideCounters keeps ptxas from miscounting loops. It unrolls a loop whose one exit
// compares a counter of constant step with a bound, and takes for granted that
// nothing overflows: not the counter, its distance from the bound, or a few steps
// together. PTX promises none of that, and nor does Go. Where it can't be shown, the
// test gets a copy of the counter that ptxas doesn't recognise.
func hideCounters(k *kernel, f *ir.Func) {
	if len(f.Loops().All) == 0 {
		return
	}
	a := k.analyze(f, false)
	var risky []loopTest
	for _, l := range a.All {
		c := &counters{Analysis: a, loop: l, inEntry: slices.Contains(k.Entries(), f), inductions: map[*ir.Value]induction{}}
		risky = append(risky, c.riskyTests()...)
	}
	for _, t := range risky {
		cmp := t.comparison
		if counter := cmp.Args[t.side]; counter.Op != ir.Hide {
			hidden := f.NewValue(ir.Hide, counter.Type, counter)
			hidden.Loc, cmp.Args[t.side] = cmp.Loc, hidden
			cmp.InsertBefore(hidden)
		}
	}
}

// loopTest is a comparison that can end a loop.
type loopTest struct {
	comparison *ir.Value
	// stays is the result with which the loop goes on.
	stays bool
	// side is an operand that counts.
	side int
}

// riskyTests returns none if a sound test stands in each iteration, since the loop
// then has two exits or that one.
func (c *counters) riskyTests() (risky []loopTest) {
	for v := range ir.ValuesOf(c.loop.Blocks) {
		b := v.Block
		leaves := v.Op == ir.If && c.loop.Contains(b.Succs[0]) != c.loop.Contains(b.Succs[1])
		if !leaves && v.Op != ir.Check {
			continue
		}
		always := !slices.ContainsFunc(c.loop.Latches, func(latch *ir.Block) bool { return !c.Dominates(b, latch) })
		for _, t := range c.testsIn(v.Args[0], !leaves || c.loop.Contains(b.Succs[0]), maxTrendDepth) {
			switch counts, sound := c.judge(&t); {
			case counts && !sound:
				risky = append(risky, t)
			case counts && always && t.comparison == v.Args[0]:
				return nil
			}
		}
	}
	return risky
}

func (c *counters) testsIn(cond *ir.Value, stays bool, depth int) []loopTest {
	switch {
	case depth == 0 || !c.loop.Contains(cond.Block):
	case cond.Op == ir.Not:
		return c.testsIn(cond.Args[0], !stays, depth-1)
	case cond.Op == ir.And || cond.Op == ir.Or:
		return append(c.testsIn(cond.Args[0], stays, depth-1), c.testsIn(cond.Args[1], stays, depth-1)...)
	case cond.Op.IsComparison() && cond.Args[0].Type.IsInt():
		return []loopTest{{comparison: cond, stays: stays}}
	}
	return nil
}

// unrolledSteps is more steps than the passes and ptxas together make one of.
const unrolledSteps = 128

// judge reports whether t compares a counter, and if so whether ptxas is right about it.
func (c *counters) judge(t *loopTest) (counts, sound bool) {
	cmp := t.comparison
	low, high := cmp.Args[0], cmp.Args[1]
	if !t.stays {
		low, high = high, low
	}
	gain := c.induction(low).with(ir.Sub, c.induction(high))
	if !gain.counts() {
		return false, false
	}
	if !c.induction(cmp.Args[0]).counts() {
		t.side = 1
	}
	if gain.launched {
		return true, true
	}

	x, y := c.At(low, c.Before(cmp)), c.At(high, c.Before(cmp))
	width := ir.I64
	if x.Fits(ir.I32) && y.Fits(ir.I32) || x.Fits(ir.U32) && y.Fits(ir.U32) {
		width = ir.I32
	}
	most := ranges.Full(width).Hi / unrolledSteps
	ordered := cmp.Op != ir.Eq && cmp.Op != ir.Ne
	nears := gain.step.Lo >= 0
	switch {
	case gain.wraps || !gain.step.Within(ranges.Interval{Lo: -most, Hi: most}):
		return true, false
	case !ordered, cmp.Op == ir.Below && t.stays, !low.Type.IsSigned() && low.Type != ir.U64 && nears:
		return true, true // ptxas tests the distance's sign, or it has none
	}
	distance, exact := ranges.Apply(ir.Sub, ir.I64, ranges.Interval{Lo: y.Hi, Hi: y.Hi}, ranges.Interval{Lo: x.Lo, Hi: x.Lo})
	return true, exact && distance.Hi <= ranges.Full(width).Hi && (low.Type != ir.U64 || min(x.Lo, y.Lo) >= 0)
}
