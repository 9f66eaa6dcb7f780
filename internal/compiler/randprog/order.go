package randprog

import "fmt"

// changing may pass an expression through a call that assigns to something, most
// often to what the line has used already.
func (g *generator) changing(e string) string {
	if !g.has(changes) || !g.chance(14) {
		return e
	}
	targets := filter(g.mentioned, func(v *variable) bool { return !v.fixed })
	if len(targets) == 0 || g.chance(15) {
		if targets = g.visible(func(v *variable) bool { return !v.fixed && !v.grown }); len(targets) == 0 {
			return e
		}
	}
	root, indirect := pick(g, targets...), g.canRisk()
	t := pick(g, append(filter(g.types, func(t *typ) bool { return reaches(root.typ, t, indirect) }), root.typ)...)
	return fmt.Sprintf("change(%s, &%s, %s)", e, g.partOf(root, t, indirect), g.unchanging(t, 1))
}

// unchanging is operand without calls that change anything.
func (g *generator) unchanging(t *typ, depth int) string {
	defer func(before feature) { g.features = before }(g.features)
	g.features &^= changes
	return g.operand(t, depth)
}

// orderedInteger returns an integer of any type, made in a way for which gc has a
// rule of its own.
func (g *generator) orderedInteger(depth int) string {
	t := pick(g, g.types...)
	loud := filter(g.funcs, func(f *function) bool { return !f.open && f.result == nil })
	risky := func(format string, args ...any) string {
		g.risk()
		return fmt.Sprintf(format, args...)
	}
	return weighted(g, []expression{
		{3, func() string { return g.digest(t, g.expr(t, depth)) }},
		{2, func() string { return g.digest(t, fmt.Sprintf("*new(%s)", g.expr(t, depth))) }},
		{2, func() string { return fmt.Sprintf("word(int(%s))[%s&3]", g.integer(), g.integer()) }},
		{2, func() string {
			return fmt.Sprintf("total(both(%s, %s))", g.expr(intType, depth), g.operand(intType, depth))
		}},
		{3, func() string {
			return g.digest(t, fmt.Sprintf("either[any](true, %s, %s).(%s)", g.expr(t, depth), g.integer(), t))
		}},
		{when(len(g.ofKind(interfaceKind)) > 0 && g.daring(), 8), func() string {
			v := pick(g, g.ofKind(interfaceKind)...)
			g.mentioned = append(g.mentioned, v)
			to := pick(g, g.implementers(v.typ)...)
			return g.digest(to, fmt.Sprintf("either(true, %s, %s)", risky("%s.(%s)", v.name, to), g.expr(to, depth)))
		}},
		{when(len(loud) > 0 && g.canRisk(), 5), func() string {
			f := pick(g, loud...)
			return risky("%s(%s)", f.name, g.arguments(f, depth))
		}},
		{when(len(g.receivers()) > 0 && g.canRisk(), 5), func() string {
			v := pick(g, g.receivers()...)
			g.mentioned = append(g.mentioned, v)
			return risky("%s(%s)", g.method(v), g.expr(intType, depth))
		}},
		{when(len(g.ofKind(funcKind)) > 0 && g.canRisk(), 5), func() string {
			v := pick(g, g.ofKind(funcKind)...)
			g.mentioned = append(g.mentioned, v)
			callee := pick(g, "%s", "(*either(true, &%s, nil))")
			return risky(callee+"(%s)", v.name, g.expr(intType, depth))
		}},
	})()
}

// several declares or assigns two values at once.
func (g *generator) several() {
	if a, t := g.target(g.types); a != "" && g.chance(50) {
		if b, u := g.target(g.types); b != "" {
			g.line(pick(g, "%s, %s = %s, %s", "%s, %s = both(%s, %s)"), a, b, g.expr(t, 1), g.expr(u, 1))
			return
		}
	}
	a, b := &variable{name: g.local("v"), typ: pick(g, g.types...)}, &variable{name: g.local("v"), typ: pick(g, g.types...)}
	g.line(pick(g, "var %s, %s = %s, %s", "%s, %s := %s, %s"), a.name, b.name, g.expr(a.typ, 1), g.expr(b.typ, 1))
	g.declare(a)
	g.declare(b)
}
