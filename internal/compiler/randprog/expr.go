package randprog

import (
	"fmt"
	"strings"
)

type expression = choice[func() string]

// expr returns an expression of type t. It is never constant, so Go's rules for
// constants can't refuse it.
func (g *generator) expr(t *typ, depth int) string { return g.changing(g.plainExpr(t, depth)) }

func (g *generator) plainExpr(t *typ, depth int) string {
	if depth <= 0 || g.chance(25) || t.kind > boolKind && g.chance(35) {
		if p := g.place(t, false); p != "" {
			return p
		}
	}
	if depth > 0 && t.kind != funcKind && g.chance(4) {
		return fmt.Sprintf("either[%s](%s, %s, %s)", t, g.condition(depth-1), g.operand(t, depth-1), g.operand(t, depth-1))
	}
	switch t.kind {
	case intKind:
		return g.intExpr(t, depth)
	case floatKind:
		return g.floatExpr(t, depth)
	case boolKind:
		return g.condition(depth)
	case stringKind:
		return g.stringExpr(depth)
	case arrayKind, structKind:
		return g.literal(t, depth)
	case pointerKind:
		return g.pointerExpr(t, depth)
	case sliceKind:
		return g.sliceExpr(t, depth)
	case interfaceKind:
		return g.interfaceExpr(t, depth)
	default:
		return g.funcExpr()
	}
}

// operand is like expr, but may return a constant.
func (g *generator) operand(t *typ, depth int) string {
	if t.kind <= stringKind && g.chance(30) {
		return g.constant(t)
	}
	return g.expr(t, depth)
}

// operands returns two operands, of which at most one is constant.
func (g *generator) operands(t *typ, depth int) (a, b string) {
	a, b = g.expr(t, depth), g.operand(t, depth)
	if g.chance(25) {
		return b, a
	}
	return a, b
}

func (g *generator) constant(t *typ) string {
	switch t.kind {
	case intKind:
		return fmt.Sprintf("%s(%s)", t, g.intConstant(t))
	case floatKind:
		return fmt.Sprintf("%s(%s)", t, pick(g, "0", "1", "-1", "0.5", "0.1", "3", "-2.5", "1e-40", "1e38", "16777217"))
	case boolKind:
		return pick(g, "true", "false")
	default:
		return pick(g, `""`, `"warp"`, `"é\xc3"`, `"??/\n"`)
	}
}

// intConstant returns a value of t, most often a small one or one beside a
// power of two.
func (g *generator) intConstant(t *typ) string {
	var v uint64
	switch g.rand.IntN(5) {
	case 0:
		v = g.rand.Uint64()
	case 1:
		v = 1<<g.rand.IntN(t.bits) + uint64(g.between(-1, 1))
	case 2:
		v = 1<<(t.bits-1) - uint64(g.between(0, 1))
	default:
		v = uint64(g.between(-2, 9))
	}
	v <<= 64 - t.bits
	if t.signed {
		return fmt.Sprint(int64(v) >> (64 - t.bits))
	}
	return fmt.Sprint(v >> (64 - t.bits))
}

func (g *generator) intExpr(t *typ, depth int) string {
	if depth <= 0 {
		return fmt.Sprintf("%s(%s)", t, g.integer())
	}
	d := depth - 1
	sized := append(g.ofKind(sliceKind), g.ofKind(stringKind)...)
	calm := filter(g.funcs, (*function).quiet)
	return weighted(g, []expression{
		{30, func() string {
			a, b := g.operands(t, d)
			return fmt.Sprintf("(%s %s %s)", a, pick(g, "+", "+", "-", "-", "*", "*", "&", "|", "^", "&^"), b)
		}},
		{8, func() string { return fmt.Sprintf("(%s %s %s)", g.expr(t, d), pick(g, "/", "%"), g.divisor(t, d)) }},
		{10, func() string { return fmt.Sprintf("(%s %s %s)", g.expr(t, d), pick(g, "<<", ">>"), g.shiftCount(t, d)) }},
		{1, func() string {
			return fmt.Sprintf("(%s %s uint8(%s))", g.constant(t), pick(g, "<<", ">>"), g.integer())
		}},
		{4, func() string { return fmt.Sprintf("(%s%s)", pick(g, "-", "^"), g.expr(t, d)) }},
		{12, func() string { return fmt.Sprintf("%s(%s)", t, g.expr(pick(g, g.ints...), d)) }},
		{3, func() string { return fmt.Sprintf("%s(%s)", t, g.expr(pick(g, intTypes...), d)) }},
		{4, func() string {
			a, b := g.operands(t, d)
			return fmt.Sprintf("%s(%s, %s)", pick(g, "min", "max"), a, b)
		}},
		{2, func() string { return fmt.Sprintf("%s(bit(%s))", t, g.condition(d)) }},
		{when(g.has(functions), 2), func() string {
			return fmt.Sprintf("total(%s, %s)", g.expr(t, d), g.operand(t, d))
		}},
		{when(g.has(floats), 6), func() string {
			return fmt.Sprintf("%s(tame(float64(%s)))", t, g.expr(pick(g, float32Type, float64Type), d))
		}},
		{when(len(sized) > 0, 6), func() string {
			v := pick(g, sized...)
			if v.typ.kind == sliceKind && g.chance(40) {
				return fmt.Sprintf("%s(cap(%s))", t, v.name)
			}
			return fmt.Sprintf("%s(len(%s))", t, v.name)
		}},
		{when(len(g.ofKind(stringKind)) > 0 && g.canRisk(), 8), func() string {
			g.risk()
			s := pick(g, g.ofKind(stringKind)...).name
			return fmt.Sprintf("%s(%s[%s])", t, s, g.sliceIndex(s))
		}},
		{when(g.has(changes), 25), func() string { return fmt.Sprintf("%s(%s)", t, g.orderedInteger(d)) }},
		{when(len(calm) > 0, 10), func() string {
			f := pick(g, calm...)
			return fmt.Sprintf("%s(%s(%s))", t, f.name, g.arguments(f, d))
		}},
	})()
}

func (g *generator) divisor(t *typ, depth int) string {
	switch {
	case g.daring():
		g.risk()
		return g.expr(t, depth)
	case g.chance(50):
		return fmt.Sprintf("(%s | 1)", g.expr(t, depth))
	}
	for {
		if c := g.intConstant(t); c != "0" {
			return c
		}
	}
}

func (g *generator) shiftCount(t *typ, depth int) string {
	switch {
	case g.daring():
		g.risk()
		return g.expr(pick(g, g.ints...), depth)
	case g.chance(45):
		return fmt.Sprint(pick(g, 1, 2, g.rand.IntN(t.bits), t.bits-1, t.bits, 32, 64, 70))
	case g.chance(70):
		return fmt.Sprintf("(%s & %d)", g.expr(pick(g, g.ints...), depth), pick(g, 7, 31, 63, 127, t.bits-1))
	default:
		return g.expr(pick(g, uint8Type, uint32Type, uint64Type), depth)
	}
}

// floatExpr converts each result, which forbids fusing it with the next.
func (g *generator) floatExpr(t *typ, depth int) string {
	d := depth - 1
	return weighted(g, []expression{
		{3, func() string { return fmt.Sprintf("%s(%s)", t, g.expr(pick(g, g.ints...), d)) }},
		{when(depth > 0, 8), func() string {
			a, b := g.operands(t, d)
			return fmt.Sprintf("%s(%s %s %s)", t, a, pick(g, "+", "-", "*"), b)
		}},
		{when(depth > 0, 2), func() string { return fmt.Sprintf("%s(%s / %s)", t, g.operand(t, d), g.expr(t, d)) }},
		{when(depth > 0, 1), func() string { return fmt.Sprintf("(-%s)", g.expr(t, d)) }},
		{when(depth > 0, 2), func() string { return fmt.Sprintf("%s(%s)", t, g.expr(pick(g, float32Type, float64Type), d)) }},
		{when(depth > 0, 2), func() string {
			a, b := g.operands(t, d)
			return fmt.Sprintf("%s(%s, %s)", pick(g, "min", "max"), a, b)
		}},
	})()
}

func (g *generator) relation() string { return pick(g, "<", "<", "<=", ">", ">=", "==", "!=") }

// condition returns a boolean expression.
func (g *generator) condition(depth int) string {
	d := depth - 1
	return weighted(g, []expression{
		{when(g.has(arithmetic), 6), func() string {
			t := pick(g, filter(g.types, func(t *typ) bool { return t.kind <= stringKind && t.kind != boolKind })...)
			a, b := g.operands(t, d)
			return fmt.Sprintf("(%s %s %s)", a, g.relation(), b)
		}},
		{3, func() string { return fmt.Sprintf("(%s&%d != 0)", g.integer(), pick(g, 1, 2, 3, 4)) }},
		{when(g.has(indexing) && len(g.indices()) > 0, 8), func() string {
			return fmt.Sprintf("(%s %s %s)", g.index(1), g.relation(), g.limit())
		}},
		{when(depth > 0, 3), func() string {
			return fmt.Sprintf("(%s %s %s)", g.expr(boolType, d), pick(g, "&&", "||"), g.expr(boolType, d))
		}},
		{when(depth > 0, 1), func() string { return "!" + g.expr(boolType, d) }},
		{when(depth > 0, 3), func() string { return g.equality(d) }},
	})()
}

func (g *generator) equality(depth int) string {
	t, op := pick(g, g.types...), pick(g, "==", "!=")
	switch {
	case t.kind == sliceKind, t.kind == funcKind, t.kind >= pointerKind && g.chance(30):
		return fmt.Sprintf("(%s %s nil)", g.expr(t, depth), op)
	case t.holds(sliceKind), t.holds(interfaceKind) && !g.canRisk():
		return g.condition(depth)
	case t.holds(interfaceKind):
		g.risk()
	}
	return fmt.Sprintf("(%s %s %s)", g.expr(t, depth), op, g.expr(t, depth))
}

func (g *generator) stringExpr(depth int) string {
	d := depth - 1
	vars := g.ofKind(stringKind)
	return weighted(g, []expression{
		{3, func() string { return fmt.Sprintf("word(int(%s))", g.integer()) }},
		{when(depth > 0, 3), func() string {
			a, b := g.operands(stringType, d)
			return fmt.Sprintf("short(%s + %s)", a, b)
		}},
		{when(depth > 0, 1), func() string {
			return fmt.Sprintf("(string(rune(%s)%s) + \"ab\")", g.integer(), pick(g, "", "&0x7ff", "&0xffff", "&0x1fffff"))
		}},
		{when(depth > 0, 1), func() string {
			return fmt.Sprintf("short(string(%s(%s)))", pick(g, "[]byte", "[]rune"), g.expr(stringType, d))
		}},
		{when(len(vars) > 0 && g.canRisk(), 4), func() string {
			s := pick(g, vars...).name
			return fmt.Sprintf("%s[%s]", s, g.bounds(s, false))
		}},
	})()
}

// bounds returns what goes between the brackets of a slice expression on s.
func (g *generator) bounds(s string, hasCap bool) string {
	g.risk()
	if g.chance(g.hazard) {
		a, b, c := g.nearBound(2), g.nearBound(5), g.nearBound(7)
		if hasCap && g.chance(40) {
			return pick(g, a, "") + ":" + b + ":" + c
		}
		return pick(g, a+":", ":"+b, a+":"+b)
	}
	lo := pick(g, "", "", "len("+s+")/3", fmt.Sprintf("min(int(%s&1), len(%s)/2)", g.integer(), s))
	hi := pick(g, "len("+s+")", fmt.Sprintf("len(%s)-len(%[1]s)/3", s))
	if !hasCap {
		return lo + ":" + pick(g, hi, "")
	}
	return lo + ":" + pick(g, hi, "", "cap("+s+")", hi+":len("+s+")", hi+":cap("+s+")")
}

// literal returns a composite literal, in parentheses so that it can stand in
// the header of a statement.
func (g *generator) literal(t *typ, depth int) string {
	var parts []string
	switch t.kind {
	case structKind:
		for i, f := range t.fields {
			if f.holds(pointerKind, sliceKind) || g.chance(75) {
				parts = append(parts, fmt.Sprintf("f%d: %s", i, g.operand(f, depth-1)))
			}
		}
	case arrayKind:
		if t.length <= 4 && g.chance(g.hazard*2) || t.length <= 2 && g.chance(30) {
			if s := g.place(sliceOf(t.elem), false); s != "" && g.canRisk() {
				g.risk()
				return fmt.Sprintf(pick(g, "%s(%s)", "(*(*%s)(%s))"), t, s)
			}
		}
		for i := range t.length {
			if t.elem.holds(pointerKind, sliceKind) || g.rand.IntN(t.length) < 3 {
				parts = append(parts, fmt.Sprintf("%d: %s", i, g.operand(t.elem, min(depth-1, 1))))
			}
		}
	default:
		for range g.between(2, 4) {
			parts = append(parts, g.operand(t.elem, min(depth-1, 1)))
		}
	}
	return fmt.Sprintf("(%s{%s})", t, strings.Join(parts, ", "))
}

func (g *generator) pointerExpr(t *typ, depth int) string {
	if g.chance(g.hazard) {
		return fmt.Sprintf("either(%s, ref(%s), nil)", g.condition(0), g.expr(t.elem, depth-1))
	}
	if g.chance(75) {
		if p := g.place(t.elem, true); p != "" {
			return "(&" + p + ")"
		}
	}
	if !t.elem.holds(pointerKind, sliceKind) && g.chance(30) {
		return fmt.Sprintf("new(%s)", t.elem)
	}
	return fmt.Sprintf(pick(g, "ref(%s)", "new(%s)"), g.expr(t.elem, depth-1))
}

func (g *generator) sliceExpr(t *typ, depth int) string {
	same := g.visible(func(v *variable) bool { return !v.grown && v.typ.is(t) })
	backing := g.visible(func(v *variable) bool { return !v.fixed && v.typ.kind == arrayKind && v.typ.elem.is(t.elem) })
	return weighted(g, []expression{
		{3, func() string { return g.literal(t, depth) }},
		{when(!t.elem.holds(pointerKind, sliceKind), 2), func() string {
			if g.daring() {
				g.risk()
				return fmt.Sprintf("make(%s, int8(%s)%%8, int8(%s)%%16)", t, g.integer(), g.integer())
			}
			return fmt.Sprintf("make(%s, %s%s)", t, pick(g, "3", "2+"+g.integer()+"&3"), pick(g, "", ", 8", ", 5+"+g.integer()+"&7"))
		}},
		{when(len(same) > 0 && g.canRisk(), 6), func() string {
			s := pick(g, same...).name
			return fmt.Sprintf("%s[%s]", s, g.bounds(s, true))
		}},
		{when(len(backing) > 0, 8), func() string {
			a := pick(g, backing...)
			if g.daring() {
				g.risk()
				return fmt.Sprintf("%s[%s:%s]", a.name, g.nearBound(2), g.nearBound(a.typ.length))
			}
			return fmt.Sprintf("%s[%s]", a.name, pick(g, ":", fmt.Sprintf("uint(%s)%%%d:", g.integer(), (a.typ.length+1)/2)))
		}},
		{when(g.has(texts) && t.elem.is(uint8Type), 4), func() string {
			return fmt.Sprintf("clip([]byte(%s + \"yz\"))", g.expr(stringType, depth-1))
		}},
	})()
}

func (g *generator) interfaceExpr(t *typ, depth int) string {
	if g.chance(g.hazard / 2) {
		return fmt.Sprintf("%s(nil)", t)
	}
	inner := pick(g, g.implementers(t)...)
	if inner.kind == pointerKind {
		// Never nil: the wrapper of a value method panics on no line of ours.
		if p := g.place(inner.elem, true); p != "" {
			return fmt.Sprintf("%s(&%s)", t, p)
		}
		return fmt.Sprintf("%s(ref(%s))", t, g.expr(inner.elem, depth-1))
	}
	return fmt.Sprintf("%s(%s)", t, g.expr(inner, depth-1))
}

func (g *generator) implementers(t *typ) []*typ {
	return filter(g.boxed, func(b *typ) bool { return b.gets || !t.gets })
}

// funcExpr returns a function value that fits on a line.
func (g *generator) funcExpr() string {
	if receivers := g.receivers(); len(receivers) > 0 && g.chance(60) {
		return g.method(pick(g, receivers...))
	}
	return fmt.Sprintf("(func(a int) uint64 { return uint64(a) ^ uint64(%s) })", g.integer())
}
