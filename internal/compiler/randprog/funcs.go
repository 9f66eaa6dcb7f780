package randprog

import (
	"fmt"
	"strings"
)

// function is a package-level function. Its first result is its digest.
type function struct {
	name   string
	params []*typ
	// result is the type of the second result, if there is one.
	result *typ
	// recursive functions take the depth that is left as a last parameter.
	recursive, panics bool
	// open says that the body is still being written.
	open bool
}

// quiet reports whether a call can stand anywhere in an expression, because it
// neither panics nor changes anything.
func (f *function) quiet() bool {
	for _, p := range f.params {
		if p.holds(pointerKind, sliceKind, funcKind, interfaceKind) {
			return false
		}
	}
	return !f.panics && !f.open && f.result == nil
}

// declareFunctions writes the methods and then the functions. Each calls only
// earlier ones, or itself with a smaller depth.
func (g *generator) declareFunctions() {
	if g.has(interfaces) {
		for range g.between(1, 3) {
			g.declareMethod()
		}
		g.boxed = append(g.boxed, pick(g, g.ints...), pick(g, g.types...))
		g.boxed = filter(g.boxed, func(t *typ) bool { return t.kind != pointerKind || t.gets })
		g.types = append(g.types, getterType, getterType, anyType)
	}
	if g.has(closures) {
		g.types = append(g.types, funcType)
	}
	if g.has(functions | defers) {
		for range g.between(1, 2) {
			g.declareFunction()
		}
	}
}

func (g *generator) declareMethod() {
	named := *pick(g, filter(g.types, func(t *typ) bool { return t.kind == intKind || t.kind == structKind })...)
	underlying := named.name
	named.name, named.hash, named.gets = g.global("T"), "", false
	g.decls = append(g.decls, fmt.Sprintf("type %s %s\n", named.name, underlying))

	pointer := pointerTo(&named)
	receiver := pointer
	if g.chance(60) {
		receiver = &named
	}
	g.begin(g.between(1, 3))
	g.line("func (r %s) Get(a int) (h uint64) {", receiver)
	r := g.declare(&variable{name: "r", typ: receiver})
	g.functionBody([]*variable{r, g.declare(&variable{name: "a", typ: intType})}, func() { g.line("return h") })
	g.end()

	receiver.gets, pointer.gets = true, true // only now, so that the method doesn't call itself
	g.types = append(g.types, &named)
	g.boxed = append(g.boxed, receiver, pick(g, receiver, pointer))
}

func (g *generator) declareFunction() {
	f := &function{name: g.global("f"), recursive: g.chance(25), open: true}
	g.begin(g.between(2, 5))
	g.calm = g.chance(30)
	var params []string
	for range g.between(1, 3) {
		t := pick(g, g.types...)
		v := g.declare(&variable{name: g.local("p"), typ: t, fixed: t == funcType})
		f.params, params = append(f.params, t), append(params, v.name+" "+t.name)
	}
	observed := g.vars
	if f.recursive {
		params = append(params, "depth int")
		g.funcs = append(g.funcs, f)
	}
	results, leave := "h uint64", func() { g.line("return%s", pick(g, "", " h", " h + 1")) }
	if g.chance(50) {
		f.result = pick(g, g.types...)
		results += ", _ " + f.result.name
		leave = func() { g.line("return h, %s", g.operand(f.result, 2)) }
	}
	g.line("func %s(%s) (%s) {", f.name, strings.Join(params, ", "), results)
	g.functionBody(observed, leave)
	f.panics, f.open = g.panics, false
	g.end()
	if !f.recursive {
		g.funcs = append(g.funcs, f)
	}
}

func (g *generator) functionBody(params []*variable, leave func()) {
	g.leave, g.canDefer = leave, true
	g.nested(func() {
		g.declare(&variable{name: "h", typ: uint64Type, fixed: true})
		g.observe(params)
		g.block(g.statements)
		if n := len(g.funcs); n > 0 && g.funcs[n-1].open {
			g.callFunction(g.funcs[n-1])
		}
		leave()
	})
	g.line("}")
}

func (g *generator) arguments(f *function, depth int) string {
	var args []string
	for _, p := range f.params {
		args = append(args, g.operand(p, depth))
	}
	if f.open {
		args = append(args, "depth-1")
	} else if f.recursive {
		args = append(args, fmt.Sprintf("int(%s&3)", g.integer()))
	}
	return strings.Join(args, ", ")
}

func (g *generator) call() { g.callFunction(pick(g, g.funcs...)) }

// callFunction gives the results to new variables.
func (g *generator) callFunction(f *function) {
	g.panics = g.panics || f.panics
	write := func() {
		results := []*variable{{name: g.local("r"), typ: uint64Type}}
		names := results[0].name
		if f.result != nil {
			results = append(results, &variable{name: g.local("v"), typ: f.result})
			names += ", " + results[1].name
		}
		g.line("%s := %s(%s)", names, f.name, g.arguments(f, 1))
		g.line("h = h*31 + %s", results[0].name)
		g.vars = append(g.vars, results[1:]...)
		g.observe(results[1:])
	}
	if !f.open {
		write()
		return
	}
	g.line("if depth > 0 {")
	g.nested(write)
	g.line("}")
}

// receivers returns the variables on which Get can be selected here.
func (g *generator) receivers() []*variable {
	return g.visible(func(v *variable) bool {
		return v.typ.gets && (v.typ.kind < pointerKind || g.canRisk())
	})
}

// method returns the method value of a receiver.
func (g *generator) method(v *variable) string {
	if v.typ.kind >= pointerKind {
		g.risk()
	}
	return v.name + ".Get"
}

func (g *generator) callMethod() { g.callWithInt(g.method(pick(g, g.receivers()...))) }

func (g *generator) callValue() { g.callWithInt(pick(g, g.ofKind(funcKind)...).name) }

func (g *generator) callWithInt(callee string) {
	g.panics = true
	r := g.local("r")
	g.line("%s := %s(%s)", r, callee, g.operand(intType, 1))
	g.line("h = h*31 + %s", r)
}

// inFrame writes the body of a function literal that has the parameter a.
func (g *generator) inFrame(f frame, a *variable) {
	outer := g.frame
	g.frame = f
	g.inLiteral, g.canDefer = true, true
	g.nested(func() {
		g.declare(a)
		g.block(g.between(1, 3))
		g.observe([]*variable{a})
		g.leave()
	})
	g.frame = outer
}

func (g *generator) closure() {
	a := &variable{name: g.local("a"), typ: intType}
	f := frame{calm: g.calm, leave: func() { g.line("return %s", g.expr(uint64Type, 1)) }}
	assignable := filter(g.ofKind(funcKind), func(v *variable) bool { return !v.fixed })
	if len(assignable) > 0 && g.chance(70) {
		g.line("%s = func(%s int) uint64 {", pick(g, assignable...).name, a.name)
		g.inFrame(f, a)
		g.line("}")
		return
	}
	v := &variable{name: g.local("fn"), typ: funcType, fixed: g.chance(50)}
	g.line("%s := func(%s int) uint64 {", v.name, a.name)
	g.inFrame(f, a)
	g.line("}")
	g.declare(v)
	if !g.calm && g.chance(50) {
		g.callWithInt(v.name)
	}
}

// deferStatement defers only what can't panic, since a kernel that panics need
// not run its deferred calls.
func (g *generator) deferStatement() {
	a := &variable{name: g.local("a"), typ: pick(g, g.ints...)}
	g.line("defer func(%s %s) {", a.name, a.typ)
	g.inFrame(frame{calm: true, leave: func() { g.line("return") }}, a)
	g.line("}(%s)", g.operand(a.typ, 1))
}
