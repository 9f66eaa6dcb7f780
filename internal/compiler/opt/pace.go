package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// pace is how much a counter changes from one iteration to the next. Whatever is not
// linear in a loop's counters has the zero pace: NVVM may yet find that it is fixed.
type pace struct {
	step ranges.Interval
	// launched says that the step depends on the launch, so that no compiler knows it.
	launched bool
	// wraps says that some arithmetic on the way may overflow.
	wraps bool
}

func (p pace) counts() bool { return p.step != ranges.Interval{} }

// with applies an operation to the steps.
func (p pace) with(op ir.Op, q pace) pace {
	step, _ := ranges.Apply(op, ir.I64, p.step, q.step)
	return pace{step, p.launched || q.launched, p.wraps || q.wraps}
}

// or is the pace of one of two paths, which NVVM may give a loop each.
func (p pace) or(q pace) pace {
	return pace{p.step.Union(q.step), p.launched && q.launched, p.wraps || q.wraps}
}

// counters finds the paces in one loop.
type counters struct {
	*ranges.Analysis
	loop    *ir.Loop
	inEntry bool
	paces   map[*ir.Value]pace
}

func (c *counters) pace(v *ir.Value) pace {
	if p, known := c.paces[v]; known || !c.loop.Contains(v.Block) || !v.Type.IsInt() {
		return p
	}
	var p pace
	switch v.Op {
	case ir.Phi:
		if v.Block == c.loop.Header {
			p, _ = c.advance(v, v, map[*ir.Value]*pace{})
		}
	case ir.Convert:
		p = c.pace(v.Args[0])
	case ir.Neg, ir.Not:
		p = p.with(ir.Sub, c.pace(v.Args[0]))
	case ir.Add, ir.Sub:
		p = c.pace(v.Args[0]).with(v.Op, c.pace(v.Args[1]))
	case ir.Mul, ir.Shl:
		x, y := v.Args[0], v.Args[1]
		if v.Op == ir.Mul && !c.pace(x).counts() {
			x, y = y, x
		}
		if c.pace(x).counts() && !c.pace(y).counts() {
			p = c.pace(x).with(v.Op, c.amount(y, v))
		}
	}
	if c.paces[v] = c.through(v, p); !p.counts() {
		c.paces[v] = pace{}
	}
	return c.paces[v]
}

// advance returns what has been added to a header's phi by the time that it is v,
// if nothing else has been done to it. For the phi itself that is a whole iteration.
func (c *counters) advance(v, phi *ir.Value, seen map[*ir.Value]*pace) (pace, bool) {
	if p, ok := seen[v]; ok && p != nil {
		return *p, true
	} else if ok || !c.loop.Contains(v.Block) {
		return pace{}, v == phi
	}
	seen[v] = nil
	var paths []pace
	follow := func(w *ir.Value, op ir.Op, by pace) {
		if p, ok := c.advance(w, phi, seen); ok {
			paths = append(paths, p.with(op, by))
		}
	}
	switch {
	case v.Op == ir.Add:
		follow(v.Args[1], ir.Add, c.amount(v.Args[0], v))
		fallthrough
	case v.Op == ir.Sub:
		follow(v.Args[0], v.Op, c.amount(v.Args[1], v))
	case v.Op == ir.Convert && v.Type.IsInt(), v.Op == ir.Select, v.Op == ir.Phi && (v == phi || v.Block != c.loop.Header):
		for _, w := range v.Args {
			follow(w, ir.Add, pace{})
		}
	}
	if len(paths) == 0 {
		return pace{}, false
	}
	p := paths[0]
	for _, other := range paths[1:] {
		p = p.or(other)
	}
	p = c.through(v, p)
	seen[v] = &p
	return p, true
}

// through notes whether v's own arithmetic may overflow.
func (c *counters) through(v *ir.Value, p pace) pace {
	exact := v.Op == ir.Phi || v.Op == ir.Select || c.Exact(v)
	if n := decrement(v); n > 0 {
		exact = c.At(v.Args[0], c.Before(v)).Lo >= n
	}
	p.wraps = p.wraps || !exact
	return p
}

// decrement returns n if v is an unsigned x-n, which folding has made the sum of x
// and a large constant. Otherwise it is zero.
func decrement(v *ir.Value) int64 {
	if most := ranges.Full(v.Type).Hi; v.Op == ir.Add && v.Type.Size() < 8 && !v.Type.IsSigned() && v.Args[1].IsConst() && v.Args[1].Int > most/2 {
		return most + 1 - v.Args[1].Int
	}
	return 0
}

// amount returns an operand of user as a step.
func (c *counters) amount(v, user *ir.Value) pace {
	z := c.At(v, c.Before(user))
	if n := decrement(user); n > 0 && v.IsConst() {
		z = ranges.Interval{Lo: -n, Hi: -n}
	}
	return pace{step: z, launched: z.Lo < z.Hi && c.dependsOnLaunch(v, maxTrendDepth)}
}

func (c *counters) dependsOnLaunch(v *ir.Value, depth int) bool {
	switch {
	case v.Op == ir.Special:
		return true
	case v.Op == ir.Param:
		return c.inEntry
	case v.Op == ir.Load:
		return c.inEntry && v.Args[0].Root().Op == ir.Param
	case depth == 0 || !v.Op.IsArithmetic() || v.Op == ir.Select:
		return false
	}
	return slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return c.dependsOnLaunch(a, depth-1) })
}
