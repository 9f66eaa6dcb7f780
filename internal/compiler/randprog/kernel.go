package randprog

import "fmt"

// layout is what a kernel expects of its inputs.
type layout struct {
	elems [3]*typ
	// planar kernels use two dimensions of the grid.
	planar bool
	// big says that the parameter of that name is used.
	big    bool
	stride int
}

func (g *generator) kernel(p *Program) layout {
	l := layout{stride: 1, planar: g.mode == Grid && g.chance(25)}
	for i := range l.elems {
		l.elems[i] = pick(g, g.ints[1], g.ints[1], g.ints[2], int32Type, float32Type, quadType)
		if i == 1 || i == 2 && g.chance(60) {
			l.elems[i] = l.elems[0]
		}
		p.ElemBytes[i] = l.elems[i].bits / 8
	}

	directive := "//weft:kernel"
	if g.mode != Serial && g.chance(50) {
		p.Block = g.blockSize(l)
		directive += fmt.Sprintf(" block=%dx%d", p.Block[0], p.Block[1])
	}
	if p.Strict = g.has(floats) && g.chance(30); p.Strict {
		directive += " strict"
	}

	g.begin(g.between(1, 2) + when(!g.has(numeric), g.between(2, 5)) + when(g.has(arithmetic), 4))
	g.line("%s", directive)
	g.line("func %s(t gpu.Thread, n, m int, x []%s, y []%s, z []%s, big []uint8, out []uint64, %s) {", p.Kernel, l.elems[0], l.elems[1], l.elems[2], moreParams)
	g.nested(func() {
		g.declare(&variable{name: "m", typ: intType, fixed: true, index: true})
		g.declare(&variable{name: "n", typ: intType, fixed: true, index: true})
		g.views = []view{{"x", l.elems[0], false}, {"y", l.elems[1], g.mode == Serial && g.chance(30)}}
		if g.mode == Cooperative {
			g.cooperativeKernel(p, l)
			return
		}
		if l.big = !g.has(numeric) && g.chance(35); l.big {
			g.views = append(g.views, view{"big", uint8Type, false})
		}
		if g.mode != Serial {
			l.stride = pick(g, 1, 1, 1, 2, 4)
			g.stride, g.offset, g.zElem = l.stride, pick(g, "", "", "", "", "+1", "+m"), l.elems[2]
		}
		switch g.mode {
		case Serial:
			g.serialKernel(l)
		case Grid:
			g.gridKernel(l)
		case Each:
			g.eachKernel()
		}
	})
	g.line("}")
	g.end()
	return l
}

func (g *generator) blockSize(l layout) [3]int {
	if g.mode == Cooperative {
		return g.cooperativeBlock()
	}
	if l.planar {
		return [3]int{pick(g, 2, 4, 8), pick(g, 2, 3), 1}
	}
	if g.has(numeric) {
		return [3]int{g.between(1, 4), 1, 1}
	}
	return [3]int{pick(g, 1, 2, 4, 5, 8, 32), 1, 1}
}

// kernelBody computes h, starting from an integer.
func (g *generator) kernelBody(start string) {
	g.line("h := uint64(%s)", start)
	g.declare(&variable{name: "h", typ: uint64Type, fixed: true})
	first := len(g.vars)
	if g.has(arithmetic) {
		g.declareLocals()
	}
	declared := g.vars[first:]
	g.block(g.statements)
	g.observe(declared)
}

// declareLocals gives a kernel a variable of each of its types.
func (g *generator) declareLocals() {
	for _, t := range g.ints[1:] {
		from := pick(g, "m", "m", "n", "m>>8", "m*n")
		if g.mode == Cooperative {
			from = pick(g, from, "h", "h>>11")
		}
		g.line("%s := %s(%s)", g.declare(&variable{name: g.local("v"), typ: t}).name, t, from)
	}
	for _, t := range g.types[len(g.ints):] {
		if t.kind != boolKind && g.place(t, true) == "" {
			g.risks = 0
			g.defineAs(t)
		}
		g.risks = 0
	}
}

func (g *generator) serialKernel(l layout) {
	g.views = append(g.views, view{"z", l.elems[2], true})
	if g.has(slices) && l.elems[2].kind == intKind {
		g.declare(&variable{name: "z", typ: sliceOf(l.elems[2])})
	}
	g.leave = func() {
		g.line("out[0] = h")
		g.line("return")
	}
	g.canDefer = true
	g.kernelBody("m")
	g.line("out[0] = h")
}

func (g *generator) gridKernel(l layout) {
	if l.planar {
		g.line("gx, gy := t.Global().X, t.Global().Y")
		g.line("g := gy*t.GridSize().X*t.BlockSize().X + gx")
		g.declare(&variable{name: "gx", typ: intType, fixed: true, index: true})
		g.declare(&variable{name: "gy", typ: intType, fixed: true, index: true})
	} else {
		g.line("g := %s", pick(g, "t.Global().X", "t.Global().X", "t.Block().X*t.BlockSize().X + t.Local().X"))
	}
	if g.chance(40) {
		g.line("j := t.%s().X", pick(g, "Local", "Local", "Block", "BlockSize", "GridSize"))
		g.line("_ = j")
		g.declare(&variable{name: "j", typ: intType, fixed: true, index: true})
	}
	g.declare(&variable{name: "g", typ: intType, fixed: true, index: true})
	g.own, g.leave = "g", func() { g.line("return") }
	guarded := g.chance(60)
	if guarded {
		g.line("if g >= %s {", pick(g, "n", g.length(), g.length()))
		g.line("\treturn")
		g.line("}")
	}
	g.kernelBody("g")
	if guarded && g.has(indexing) {
		g.storeOwn(g.value("g"))
	}
	g.line("out[g&%d] = h", OutWords-1)
}

// eachKernel keeps the iterations independent, since any thread may get any.
func (g *generator) eachKernel() {
	summing := g.chance(35)
	if summing {
		g.line("var sum uint64")
	}
	g.line("for g := range t.Each(%s) {", pick(g, "n", "n", "len(x)", "len(x)", "len(y)", "len(y)-1", fmt.Sprint("len(z)/", g.stride)))
	g.nested(func() {
		g.declare(&variable{name: "g", typ: intType, fixed: true, index: true})
		g.own = "g"
		// An unlabelled continue means this loop only where no other encloses it.
		g.exits = append(g.exits, &exit{"continue Each", "Each", len(g.lines) - 1})
		// Short, straight bodies are the ones that get unrolled and widened.
		simple := !g.has(arithmetic) && g.chance(50)
		if simple {
			g.line("h := uint64(%s)", g.load(g.views[0], "g"))
			g.declare(&variable{name: "h", typ: uint64Type, fixed: true})
		} else {
			g.kernelBody("g")
		}
		if g.has(indexing) && (!summing || g.chance(30)) {
			g.storeOwn(g.value("g"))
		}
		switch {
		case summing && g.chance(30):
			g.line("gpu.AtomicAdd(&out[h&7], h)")
		case summing:
			g.line("sum += h")
		case simple && g.chance(70):
			g.line("_ = h")
		default:
			g.line("out[g] = h")
		}
	})
	g.line("}")
	if summing {
		g.line("gpu.AtomicAdd(&out[0], sum)")
	}
}
