package randprog

import "fmt"

// warpOperation writes an operation on the gpu.Warp named w. If some lanes may be
// absent, what is shuffled from those goes unused.
func (g *generator) warpOperation(w string, absent bool) {
	wide := pick(g, int32Type, uint32Type, intType, uint64Type)
	weighted(g, []statement{
		{6, func() { g.shuffle(w, absent) }},
		{1, func() { g.line("h = h*31 + uint64(%s.Ballot(%s))", w, g.vote()) }},
		{1, func() { g.line("h += bit(%s.%s(%s))", w, pick(g, "Any", "All"), g.vote()) }},
		{1, func() {
			t := pick(g, g.ints[1], g.ints[2], float32Type)
			g.line("h = h*31 + uint64(gpu.Match(%s, %s(%s)))", w, t, pick(g, "h>>4&3", "h&(1<<40|1)", g.integer()))
		}},
		{4, func() {
			g.line("h = h*31 + uint64(gpu.Warp%s(%s, %s))", pick(g, "Sum", "Sum", "Min", "Max", "And", "Or", "Xor"), w, pick(g, g.expr(wide, 1), wide.name+"(h)"))
		}},
		{2, func() { // of values whose sum is exact in any order
			g.line("h = h*31 + floatBits(float64(gpu.Warp%s(%s, %s(int8(h)))))", pick(g, "Sum", "Min", "Max"), w, pick(g, float32Type, float64Type))
		}},
	})()
}

func (g *generator) shuffle(w string, absent bool) {
	t := pick(g, filter(g.types, func(t *typ) bool {
		return !t.holds(pointerKind, sliceKind, funcKind, interfaceKind, stringKind) && t.scalars() <= 8
	})...)
	by, got := g.local("by"), g.local("v")
	g.line("%s := %s", by, pick(g, "1", "2", "16", "31", "n", "l+1", "int(h>>3&31)", "int(int8(h))>>1", "m"))
	form := pick(g, [2]string{"", "%s&31"}, [2]string{"Up", "w.Lane()-max(%s, 0)"}, [2]string{"Down", "w.Lane()+max(%s, 0)"}, [2]string{"Xor", "w.Lane()^%s"})
	g.line("%s := gpu.Shuffle%s(%s, %s, %s)", got, form[0], w, g.expr(t, 1), by)
	if !absent {
		g.line("h = h*31 + %s", g.digest(t, got))
		return
	}
	g.line("if !lacks(%s.Ballot(true), %s) {", w, fmt.Sprintf(form[1], by))
	g.line("\th = h*31 + %s", g.digest(t, got))
	g.line("}")
}

// partOfWarp writes warp operations in a branch that not all threads take.
func (g *generator) partOfWarp() {
	operations := func(w string, absent bool) {
		for range g.between(1, 2) {
			g.warpOperation(w, absent)
		}
	}
	if g.chance(40) {
		g.line("%s {", pick(g, "if w.Index() == 1", "if w.Any(h&31 == 0)", "for range w.Index() + 1"))
		g.nested(func() { operations("w", g.absent) })
		g.line("}")
		return
	}
	vote, lanes := g.local("vote"), g.local("lanes")
	g.line("%s := %s", vote, g.vote())
	g.line("if %s := w.Ballot(%s); %[2]s {", lanes, vote)
	g.nested(func() { operations("w.Subset("+lanes+")", true) })
	if g.chance(40) {
		g.line("} else {")
		g.nested(func() { operations("w.Subset(^"+lanes+")", true) })
	}
	g.line("}")
}
