package randprog

import (
	"fmt"
	"strings"
)

// sizedKernel writes a kernel of the kind whose checks the launcher makes: its indices come from
// thread positions, size parameters and loop counters. It reads x and big, finds indices
// in z, and writes y and out. Its barriers guard nothing, so any thread may panic.
type sizedKernel struct {
	*generator
	elem sizedElem
	// sizes are the few that this kernel uses, so that guards and indices often have the same.
	sizes []string
	axes  []axis
	reads []string
	// diverged says that threads may be in different places, and returned that some may have ended.
	diverged, returned bool
	// loops counts those that are open.
	loops int
}

// axis is an int that varies, and what it usually stays below.
type axis struct{ name, extent string }

// sizedElem is the type of the elements of x and y, which is a struct if it has fields.
type sizedElem struct {
	name   string
	bytes  int
	fields []string
}

var sizedElems = []sizedElem{
	{"uint8", 1, nil}, {"uint8", 1, nil}, {"uint16", 2, nil}, {"int32", 4, nil}, {"uint32", 4, nil}, {"uint64", 8, nil},
	{"pixel", 4, []string{".r", ".g", ".b"}}, {"edge", 8, []string{".to", ".cost", ".kind"}}, {"quad", 16, []string{".a", ".b", ".c", ".d"}},
}

func (g *generator) sizedProgram(p *Program) {
	k := &sizedKernel{generator: g, elem: pick(g, sizedElems...), reads: []string{"x"}}
	for range g.between(2, 3) {
		k.sizes = append(k.sizes, pick(g, "n", "n", "n", "m", "m", "m", "int(signed)", "int(unsigned)", "dims.Rows", "int(dims.Cols)", "int(dims.Depth)", "int(dims.Halo)"))
	}
	p.Mode, p.Sized, p.ElemBytes = Grid, true, [3]int{k.elem.bytes, k.elem.bytes, 4}
	directive := "//weft:kernel"
	if g.chance(60) {
		p.Block = g.sizedBlock()
		directive += fmt.Sprintf(" block=%dx%d", p.Block[0], p.Block[1])
	}
	g.begin(g.between(2, 6))
	g.line("%s", directive)
	g.line("func %s(t gpu.Thread, n, m int, x, y []%s, z []int32, big []uint8, out []uint64, %s) {", p.Kernel, k.elem.name, moreParams)
	g.nested(func() {
		g.line("tx, bx, gx, gy := t.Local().X, t.Block().X, t.Global().X, t.Global().Y")
		g.line("g := gy*t.GridSize().X*t.BlockSize().X + gx")
		g.line("h := uint64(tx + bx)")
		k.axes = []axis{{"tx", "t.BlockSize().X"}, {"bx", "t.GridSize().X"}, {"gx", k.size()}, {"gy", k.size()}}
		for g.statements > 0 {
			k.statement()
		}
		if g.chance(50) {
			k.storeOwn()
		}
		g.line("out[g] = h")
	})
	g.line("}")
	g.end()
	for i := range 6 {
		p.Inputs = append(p.Inputs, k.input(p, i))
	}
}

func (k *sizedKernel) size() string {
	if k.chance(15) {
		return pick(k.generator, "2", "3", "4", "8", "len(z)/128", "t.BlockSize().X")
	}
	return pick(k.generator, k.sizes...)
}

// axis prefers the innermost.
func (k *sizedKernel) axis() axis {
	return k.axes[max(k.rand.IntN(len(k.axes)), k.rand.IntN(len(k.axes)))]
}

// name declares an int, and makes it an axis.
func (k *sizedKernel) name(extent, format string, args ...any) string {
	name := k.local("i")
	k.line("%s := %s", name, fmt.Sprintf(format, args...))
	k.line("_ = %s", name)
	k.axes = append(k.axes, axis{name, extent})
	return name
}

// inside writes a block, in which more is known and threads may have parted.
func (k *sizedKernel) inside(diverges bool, write func()) {
	axes, reads, diverged := len(k.axes), len(k.reads), k.diverged
	k.diverged = diverged || diverges
	k.nested(write)
	k.axes, k.reads, k.diverged = k.axes[:axes], k.reads[:reads], diverged
}

// index returns an int that is seldom negative.
func (k *sizedKernel) index(depth int) string {
	a, b := k.axis(), k.axis()
	if depth == 0 {
		return a.name
	}
	rest := func() string { return k.index(depth - 1) }
	format := func(format string, args ...any) string { return "(" + fmt.Sprintf(format, args...) + ")" }
	switch t := pick(k.generator, "int32", "int32", "uint32", "uint32", "uint", "int16", "uint8"); k.rand.IntN(16) {
	case 0, 1, 2, 3:
		return format("%s*%s + %s", rest(), b.extent, b.name)
	case 4:
		return format("%s + %s", rest(), pick(k.generator, "1", "2", "7", k.size(), b.name))
	case 5:
		return format("%s*%s", rest(), pick(k.generator, "2", "4", "4", "16", k.size()))
	case 6:
		return fmt.Sprintf("int(%[1]s(%[2]s)*%[1]s(%[3]s) + %[1]s(%[4]s))", t, rest(), k.size(), b.name)
	case 7:
		return fmt.Sprintf("min(max(%s-%s, 0), %s-1)", rest(), pick(k.generator, "1", "2", k.size()), pick(k.generator, k.size(), "len(x)"))
	case 8:
		return format("%s %s", rest(), pick(k.generator, ">> 1", "<< 2", "/ 3", "% 5", "& 7", "& ("+k.size()+"-1)", "&^ 3"))
	case 9:
		return fmt.Sprintf("max(%s-1-%s, %s)", a.extent, a.name, pick(k.generator, "0", "0", b.name))
	case 10:
		return format("%s + %s - %s", rest(), pick(k.generator, a.extent, "16", "16"), a.name)
	case 11:
		return fmt.Sprintf("min(%s, %s)", rest(), pick(k.generator, k.size(), rest()))
	default:
		return rest()
	}
}

func (k *sizedKernel) anyIndex() string { return k.index(k.between(0, 3)) }

func (k *sizedKernel) field() string {
	if k.elem.fields == nil {
		return ""
	}
	return pick(k.generator, k.elem.fields...)
}

func (k *sizedKernel) load(index string) {
	if k.chance(12) {
		k.line("h = mix(h, uint64(big[%s]))", index)
	} else {
		k.line("h = h*31 + uint64(%s[%s]%s)", pick(k.generator, k.reads...), index, k.field())
	}
}

func (k *sizedKernel) statement() {
	k.statements--
	shallow := k.depth < 4
	weighted(k.generator, []choice[func()]{
		{5, func() { k.load(k.anyIndex()) }},
		{when(k.loops < 2 && shallow, 8), k.loop},
		{when(shallow, 6), k.guard},
		{when(k.loops == 0, 1), k.leaveEarly},
		{2, k.clamp}, {4, k.divide}, {2, k.reslice}, {4, k.gather}, {2, k.neighbours}, {2, k.localArray},
		{when(k.elem.fields != nil, 5), k.readFields},
		{when(k.elem.bytes == 1, 12), k.joinBytes},
		{1, k.storeOwn},
	})()
}

// some writes statements that use the latest axes.
func (k *sizedKernel) some() {
	if k.statements > 0 && k.chance(60) {
		k.statement()
	}
	k.load(k.anyIndex())
}

func (k *sizedKernel) loop() {
	i, end, a := k.local("k"), k.size(), k.axis()
	if k.chance(30) {
		end = pick(k.generator, end+"-1", end+"+1", end+"*"+k.size(), "("+end+"+3)/4", "min("+end+", 5)", "16")
	}
	step := pick(k.generator, "2", "3", "4", "t.BlockSize().X", "max("+k.size()+", 1)")
	uniform := []string{
		"I := range E", "I := range E", "I := 1; I < E; I++", "I := 0; I <= E; I++", "I := 0; I < E; I += S", "I := 1; I+1 < E; I += S",
		"I := E - 1; I >= 0; I--", "I := E; I > 0; I -= S", "I := 0; I != max(E, 0); I++", "I := E; I > 0; I /= 2", "I := 1; I < E; I *= 2",
	}
	varying := []string{"I := A; I < E; I += S", "I := tx; I < E; I += B", "I := 0; I <= A; I++", "I := A + 1; I < E; I++", "I := A; I >= 0; I -= S", "I := 4 * tx; I < E; I += 16"}
	diverges := k.chance(35)
	header := pick(k.generator, map[bool][]string{false: uniform, true: varying}[diverges]...)
	counter := i
	if t := pick(k.generator, "int32", "uint32", "int16"); !diverges && k.chance(15) {
		header, counter = fmt.Sprintf(pick(k.generator, "I := range %s(E)", "I := %[1]s(1); I < %[1]s(E); I += 2"), t), "int("+i+")"
	}
	k.line("for %s {", strings.NewReplacer("I", i, "E", end, "S", step, "A", a.name, "B", "t.BlockSize().X").Replace(header))
	k.loops++
	k.inside(diverges, func() {
		k.name("("+end+")", "%s", counter)
		k.some()
		if !k.diverged && !k.returned && k.chance(25) {
			k.line("t.Sync()")
		} else if k.diverged && k.chance(10) {
			k.line("if h&3 == 0 {")
			k.line("\t%s", pick(k.generator, "break", "continue"))
			k.line("}")
		}
	})
	k.loops--
	k.line("}")
}

// below returns a condition that says x < y, or nearly, and its opposite.
func (k *sizedKernel) below(x, y string) (holds, fails string) {
	forms := [][2]string{
		{"X < Y", "X >= Y"}, {"X < Y", "X >= Y"}, {"Y > X", "Y <= X"}, {"X <= Y-1", "X > Y-1"}, {"X+1 <= Y", "X+1 > Y"}, {"X-Y < 0", "Y-X <= 0"},
		{"uint(X) < uint(Y)", "uint(X) >= uint(Y)"}, {"int32(X) < int32(Y)", "uint32(X) >= uint32(Y)"},
		{"X <= Y", "X > Y"}, {"X != Y", "X == Y"}, {"X == Y-1", "X != Y-1"},
	}
	form, r := pick(k.generator, forms...), strings.NewReplacer("X", x, "Y", y)
	return r.Replace(form[0]), r.Replace(form[1])
}

// guarded returns a condition, its opposite, and an index that it is meant to keep in range.
func (k *sizedKernel) guarded() (holds, fails, index string) {
	a, b := k.axis(), k.axis()
	switch k.rand.IntN(6) {
	case 0:
		by := pick(k.generator, "1", "1", k.size())
		holds, fails = k.below(by, "("+a.name+"+1)")
		if by == "1" && k.chance(40) {
			holds, fails = a.name+" != 0", a.name+" == 0"
		}
		return holds, fails, fmt.Sprintf("%s*%s + %s - %s", b.name, a.extent, a.name, by)
	case 1:
		holds, fails = k.below(a.name, a.extent)
		return holds, fails, fmt.Sprintf("%s*%s + %s - 1 - %s", b.name, a.extent, a.extent, a.name)
	case 2:
		index = k.anyIndex()
		holds, fails = k.below(index, pick(k.generator, k.size(), k.size()+"*"+k.size(), "len(x)", "len(y)"))
		return holds, fails, index + pick(k.generator, "", "", "+1", "*2")
	default:
		sum, limit := pick(k.generator, a.name, a.name+"+1", a.name+"+"+b.name, "4*"+a.name+"+"+b.name, a.name+"-"+b.name+"+16"), k.size()
		holds, fails = k.below("("+sum+")", limit)
		return holds, fails, fmt.Sprintf(pick(k.generator, "%s*%s + %s", "%s + %s*(%s)", "%s + %s - (%s) + 1"), k.axis().name, limit, sum)
	}
}

func (k *sizedKernel) guard() {
	holds, fails, index := k.guarded()
	also, alsoFails, other := k.guarded()
	condition := pick(k.generator, holds, holds, holds, "!("+fails+")", holds+" && "+also, "!("+fails+" || "+alsoFails+")", holds+" || "+also)
	k.line("if %s {", condition)
	k.inside(true, func() {
		if k.load(index); strings.Contains(condition, also) || strings.Contains(condition, alsoFails) {
			k.load(other)
		}
		if k.statements > 0 && k.chance(50) {
			k.statement()
		}
	})
	if k.chance(25) {
		k.line("} else {")
		k.inside(true, k.some)
	}
	k.line("}")
}

func (k *sizedKernel) leaveEarly() {
	_, fails, index := k.guarded()
	k.line("if %s {", fails+pick(k.generator, "", " || gx >= "+k.axes[2].extent, " || gy >= "+k.axes[3].extent))
	k.line("\treturn")
	k.line("}")
	k.returned = true
	k.load(index)
}

func (k *sizedKernel) clamp() {
	limit := pick(k.generator, k.size(), "len(x)")
	i := k.name(limit, "%s - %s", k.anyIndex(), pick(k.generator, "1", "3", k.size()))
	k.line("if %s < 0 {", i)
	k.line("\t%s = %s", i, pick(k.generator, "0", "0", "-"+i, limit+" - 1", i+" + "+limit))
	k.line("}%s", pick(k.generator, "", " else if "+i+" == 2 {\n"+strings.Repeat("\t", k.depth+1)+"h++\n"+strings.Repeat("\t", k.depth)+"}"))
	k.line("if %s %s %s {", i, pick(k.generator, ">=", ">=", ">"), limit)
	k.line("\t%s = %s", i, pick(k.generator, limit+" - 1", limit+" - 1", i+" - "+limit, "0"))
	k.line("}")
	k.load(pick(k.generator, i, k.axis().name+"*"+limit+" + "+i))
}

func (k *sizedKernel) divide() {
	t := pick(k.generator, "int", "int", "int", "int", "int32", "int32", "uint32", "uint32", "uint64", "int16", "uint16", "int8", "uint8")
	divisor := pick(k.generator, k.sizes...)
	divisor = pick(k.generator, divisor, divisor, divisor, divisor+"*"+k.size(), divisor+"+1", divisor+"-1", "len(x)")
	if k.chance(40) { // of any size and sign
		dividend := pick(k.generator, "h", "mix(h, 1)", "mix(h, 1)", "-gx", "^uint64(tx)", "1<<63+uint64(tx)", "1<<31-uint64(tx)")
		k.line("h = mix(h, uint64(%[1]s(%[2]s) %[3]s %[1]s(%[4]s)))", t, dividend, pick(k.generator, "/", "%"), divisor)
		return
	}
	dividend := k.anyIndex()
	if k.chance(15) {
		dividend = "(" + dividend + " - 2)"
	}
	q := k.name(k.size(), "int(%[1]s(%[2]s) / %[1]s(%[3]s))", t, dividend, divisor)
	r := k.name("("+divisor+")", "int(%[1]s(%[2]s) %% %[1]s(%[3]s))", t, dividend, divisor)
	k.load(pick(k.generator, r, q, r+"*"+k.size()+" + "+q, q+"*("+divisor+") + "+r))
}

func (k *sizedKernel) reslice() {
	row, r, size := k.local("row"), k.anyIndex(), k.size()
	k.risks = 2
	k.line("%s := %s", row, strings.NewReplacer("R", r, "S", size).Replace(pick(k.generator, "x[R*S : (R+1)*S]", "x[R*S:][:S]", "x[R*S : R*S+S : R*S+S+1]", "x[R:]", "x[:R+S]")))
	i := k.local("k")
	k.line("for %s {", strings.NewReplacer("I", i, "E", "min(len("+row+"), 9)", "R", row, "S", size).Replace(
		pick(k.generator, "I := range E", "I := tx; I < E; I += 2", "I := range S", "I := min(len(R), S) - 1; I >= 0; I--")))
	k.line("\th = h*31 + uint64(%s[%s]%s)", row, i, k.field())
	k.line("}")
	if k.chance(30) {
		k.reads = append(k.reads, row)
	}
}

// gather goes through several loaded indices, so that more than one can be bad.
func (k *sizedKernel) gather() {
	base := k.anyIndex()
	for j := range k.between(1, 4) {
		i := k.local("j")
		k.line("%s := int(z[%s+%d])", i, base, j)
		for range pick(k.generator, 0, 0, 0, 1, 2, 4) {
			k.line("%s = int(z[%[1]s])", i)
		}
		switch k.rand.IntN(10) {
		case 5: // One check covers both loads.
			k.line("h += uint64(x[int(uint32(%s))+1]%s)", i, k.field())
			k.line("h ^= uint64(x[int(uint32(%s))]%s)", i, k.field())
		case 6:
			k.descend(i)
		case 0, 1:
			k.line("if %s&1 == 0 {", pick(k.generator, i, "h"))
			k.line("\t%s", pick(k.generator, "h += 3", "out[g] = h", i+"++", "h += uint64(z["+i+"])"))
			k.line("}")
		case 2:
			k.line("out[g] = h")
		case 3:
			k.line("%s %s", i, pick(k.generator, "&= 15", "%= "+pick(k.generator, k.sizes...), "= min("+i+", "+k.size()+")", "= int(uint8("+i+"))"))
		case 4:
			k.line("if %s >= 0 && %[1]s < %s {", i, k.size())
			k.inside(true, func() { k.load(i + pick(k.generator, "", "+1")) })
			k.line("}")
			continue
		}
		k.load(pick(k.generator, i, i, i+"+1", i+"*"+k.size()+" + "+k.axis().name))
		if k.chance(25) {
			k.load(pick(k.generator, "0", "1", base))
		}
	}
}

// descend takes one of two elements, as a search of a tree does.
func (k *sizedKernel) descend(left string) {
	right, p := k.local("j"), k.local("p")
	k.line("%s := int(z[g])", right)
	k.line("var %s *%s", p, k.elem.name)
	k.line("if h&4 == 0 {")
	k.line("\t%s = &x[%s]", p, left)
	k.line("} else {")
	k.line("\t%s = &x[%s]", p, right)
	k.line("}")
	k.line("h += uint64((*%s)%s)", p, k.field())
}

// neighbours are what can be loaded together, if the stride allows.
func (k *sizedKernel) neighbours() {
	count := pick(k.generator, 2, 4, 4, 8)
	i := k.name(k.size(), "%s*%s + %d*%s", k.axis().name, pick(k.generator, k.size(), fmt.Sprint(count)), pick(k.generator, count, count, 2), k.axis().name)
	from := pick(k.generator, 0, 0, 0, 1)
	for _, j := range k.rand.Perm(count) {
		k.line("h = h*31 + uint64(x[%s+%d]%s)", i, from+j, k.field())
	}
}

func (k *sizedKernel) readFields() {
	p := k.local("p")
	if k.chance(40) {
		i := k.local("j")
		k.line("%s := z[%s]", i, k.anyIndex())
		k.line("%s := &x[%s]", p, i)
	} else {
		k.line("%s := &%s[%s]", p, pick(k.generator, k.reads...), k.anyIndex())
	}
	k.line("if %s%s&1 == 0 {", p, k.field())
	k.line("\th = h*31 + uint64(%[1]s%[2]s) ^ uint64(%[1]s%[3]s)", p, k.field(), k.field())
	k.line("} else {")
	k.line("\th -= uint64(%s%s)", p, k.field())
	k.line("}")
}

func (k *sizedKernel) joinBytes() {
	count, b := pick(k.generator, 2, 4, 4, 8, 8), k.local("b")
	k.line("%s := %s[%s*%s+%d:]", b, pick(k.generator, "x", "x", "x", "big"), k.index(k.between(0, 1)), pick(k.generator, "16", "16", "8", "4", k.size()), pick(k.generator, 0, 0, 0, 0, 4, 1))
	words := pick(k.generator, 1, 1, 2)
	k.line("_ = %s[%d]", b, words*count-1)
	for word := range words {
		order, t := pick(k.generator, "little", "big", "any"), pick(k.generator, "uint", "uint", "int")+fmt.Sprint(8*count)
		var parts []string
		for shift, j := range k.rand.Perm(count) {
			j = map[string]int{"little": shift, "big": count - 1 - shift, "any": j}[order]
			parts = append(parts, fmt.Sprintf("%s(%s[%d])<<%d", t, b, word*count+j, 8*shift))
		}
		k.line("h = mix(h, uint64(%s))", strings.Join(parts, " | "))
	}
}

func (k *sizedKernel) localArray() {
	a, i, count := k.local("a"), k.local("k"), pick(k.generator, 4, 8, 12, 16)
	k.line("var %s [%d]%s", a, count, pick(k.generator, "uint8", "uint16", "uint32", "uint32", "uint64"))
	k.line("for %s := range %s {", i, pick(k.generator, a, k.size()))
	k.line("\tfill(&%s[%s], h+uint64(%[2]s))", a, i)
	k.line("}")
	k.line("%s[%s]++", a, pick(k.generator, "h&3", "tx&3", k.axis().name))
	if j := k.local("j"); k.chance(60) { // The checks need a load, which needs the store.
		k.line("%s := int(%s[tx&3] & 7)", j, a)
		k.load(j + "*int(z[g])")
	}
	k.line("for %[1]s := 0; %[1]s < %[2]s; %[1]s += 4 {", i, pick(k.generator, "len("+a+")", k.size()))
	for j := range 4 {
		k.line("\th = h*31 + uint64(%s[%s+%d])", a, i, j)
	}
	k.line("}")
}

// storeOwn writes to the row of y that only this thread has.
func (k *sizedKernel) storeOwn() {
	width := k.sizes[0]
	store := func(indent, column string) {
		for _, field := range append([]string{""}, k.elem.fields...)[min(len(k.elem.fields), 1):] {
			k.line("%sfill(&y[g*%s+%s]%s, h)", indent, width, column, field)
			k.line("%sh += 77", indent)
		}
	}
	if i := k.local("k"); k.chance(50) {
		k.line("for %s := range %s {", i, width)
		store("\t", i)
	} else {
		k.line("for %[1]s := 0; %[1]s < %[2]s-3; %[1]s += 4 {", i, width)
		for j := range 4 {
			store("\t", fmt.Sprint(i, "+", j))
		}
	}
	k.line("}")
}
