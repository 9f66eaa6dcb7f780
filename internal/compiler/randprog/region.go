package randprog

import (
	"fmt"
	"strings"
)

// This file writes accesses to the memory that a block's threads share, and puts
// a barrier between two of them only where they would otherwise race.

// region is shared or device memory with a cell for each thread of a block, from
// 0 to size-1. The cells -1 and size are only read, so that a thread can read
// its neighbour's without a test.
type region struct {
	view
	// origin is the index of cell 0.
	origin string
	// finite says that no cell holds a NaN.
	finite bool
}

func (r *region) index(cell string) string { return r.origin + "+" + cell }

func (r *region) pointer(cell string) string { return fmt.Sprintf("&%s[%s]", r.name, r.index(cell)) }

func (r *region) takesAtomics() bool {
	return r.elem.kind == intKind && r.elem.bits >= 32 || r.elem == float32Type && r.finite
}

// access is one statement's use of a region.
type access struct {
	region *region
	// pattern is the same for accesses that don't race: "read", an atomic
	// operation that commutes, or a name for who may touch which cells.
	pattern string
	// inWarp says that each thread keeps to the cells of its own warp, and synced
	// that the warp has synchronised since.
	inWarp, synced bool
}

func (a access) races(later access) bool {
	return a.region == later.region && a.pattern != later.pattern && (!a.synced || !later.inWarp)
}

// separate writes a barrier if one of the accesses would race with an earlier one.
func (g *generator) separate(next ...access) {
	racing, inWarp := false, true
	for _, a := range g.pending {
		for _, b := range next {
			if a.races(b) {
				racing, inWarp = true, inWarp && a.inWarp && b.inWarp
			}
		}
	}
	switch {
	case racing && inWarp:
		g.line("w.Sync()")
		for i := range g.pending {
			g.pending[i].synced = g.pending[i].inWarp
		}
	case racing:
		g.barrier()
	}
}

// prepare comes before the statement that makes an access.
func (g *generator) prepare(r *region, pattern string, inWarp bool) {
	a := access{region: r, pattern: pattern, inWarp: inWarp}
	g.separate(a)
	g.pending, g.accesses = append(g.pending, a), append(g.accesses, a)
}

func (g *generator) declareRegions(l layout) {
	g.line("base := t.Block().X*(size+2) + 1")
	g.line("_ = base")
	global := g.rand.Perm(2)[:g.between(1, 2)]
	if g.chance(40) {
		global = []int{1}
		g.line("row := (*[%d]%s)(y[%d*(g+t.Block().X):])", 2*rowLength, l.elems[1], rowLength)
		g.line("_ = row")
		for range rowLength {
			g.columns = append(g.columns, &region{view: view{name: "row", elem: l.elems[1]}})
		}
	}
	for _, i := range global {
		r := &region{view: view{name: "yz"[i : i+1], elem: l.elems[1+i]}, origin: "base"}
		part := r.name + "[base-1 : base+size+1]"
		switch g.rand.IntN(8) {
		case 0:
			r.name, r.origin = g.local("part"), "1"
			g.line("%s := %s", r.name, part)
		case 1: // of an address space that only the launch decides
			shared := g.sharedRegion(r.elem)
			r.name, r.origin = g.local("part"), "1"
			g.line("%s := either(m&2 == 0, %s, %s[:])", r.name, part, shared.name)
		}
		g.regions = append(g.regions, r)
	}
	for range g.between(0, 2) {
		g.regions = append(g.regions, g.sharedRegion(pick(g, g.ints[1], int32Type, uint32Type, uint64Type, float32Type, quadType)))
	}
}

func (g *generator) sharedRegion(elem *typ) *region {
	r := &region{view: view{name: g.local("s"), elem: elem}, origin: "1", finite: true}
	g.line("%s := gpu.Shared[[%d]%s](t)%s", r.name, maxBlock+2, elem, pick(g, "", "", "[:size+2]"))
	g.line("for i := l; i < size+2; i += size {")
	if elem == quadType {
		g.line("\t%s[i] = quad{a: int32(h), c: int32(i)}", r.name)
	} else {
		g.line("\t%s[i] = %s(h + uint64(i))", r.name, elem)
	}
	g.line("}")
	g.line("t.Sync()")
	return r
}

// anyCell returns a cell that many threads may pick.
func (g *generator) anyCell() string {
	return pick(g, "0", "1", "l/2", "l&3", "int(h>>7%uint64(size))", fmt.Sprintf("int(uint(%s)%%uint(size))", g.integer()))
}

// sometimes may put a statement under a condition on which threads differ.
func (g *generator) sometimes(write func()) {
	if !g.chance(25) {
		write()
		return
	}
	g.line("if %s {", g.vote())
	g.nested(write)
	g.line("}")
}

func (g *generator) readCell(r *region, cell string) {
	g.line("h = h*31 + uint64(%s)", g.load(r.view, r.index(cell)))
}

func (g *generator) writeCell(r *region, cell string) {
	if r.elem.kind == intKind && g.chance(10) {
		g.line("put(%s, %s(h))", r.pointer(cell), r.elem)
		return
	}
	g.store(r.view, r.index(cell), pick(g, "h", "h>>3", "h+uint64("+g.integer()+")"))
}

// read has few cells to choose from, so that the same address comes again on the
// other side of a barrier.
func (g *generator) read(r *region) {
	switch owner := pick(g, g.owners...); g.rand.IntN(5) {
	case 0:
		g.prepare(r, owner, owner == "l")
		g.sometimes(func() { g.readCell(r, owner) })
	case 1:
		g.prepare(r, "read", true)
		g.readCell(r, fmt.Sprintf("min(l^%d, size-1)", pick(g, 1, 16, 31)))
	default:
		g.prepare(r, "read", false)
		g.sometimes(func() { g.readCell(r, pick(g, "l+1", "l-1", owner, "0", g.anyCell())) })
	}
}

func (g *generator) write(r *region) {
	if g.chance(15) {
		thread := pick(g, "0", "33", "size-1")
		g.prepare(r, "thread "+thread, false)
		g.line("if l == %s {", thread)
		g.nested(func() { g.writeCell(r, g.anyCell()) })
		g.line("}")
		return
	}
	owner := pick(g, "l", pick(g, g.owners...))
	g.prepare(r, owner, owner == "l")
	g.sometimes(func() { g.writeCell(r, owner) })
}

// relay passes values to neighbours, several times. A thread's load and store are
// a constant apart, so only the barriers keep the loads from being merged or
// hoisted, and the stores from being dropped or sunk.
func (g *generator) relay(r *region) {
	neighbour := pick(g, "l+1", "l-1")
	step := func() {
		g.prepare(r, "read", false)
		g.readCell(r, neighbour)
		g.prepare(r, "l", true)
		g.writeCell(r, "l")
	}
	if g.chance(50) {
		g.uniformLoop(step)
		return
	}
	step()
	step()
}

// handOver has one thread change a cell that all read before and after. On the
// others' path, there are only barriers between the two loads.
func (g *generator) handOver(r *region) {
	cell, thread := pick(g, "0", "1"), pick(g, "0", "33", "size-1")
	g.prepare(r, "read", false)
	g.readCell(r, cell)
	g.prepare(r, "thread "+thread, false)
	g.line("if l == %s {", thread)
	g.nested(func() { g.writeCell(r, cell) })
	g.line("}")
	g.prepare(r, "read", false)
	g.readCell(r, cell)
}

// rowLength is the number of elements of y that a thread has, if y is in rows.
// The variable row points to those, and to the next thread's after them.
const rowLength = 4

// passRow writes a thread's row and reads the next one's, an element at a time.
// Only the barriers between them keep neighbouring accesses from becoming one.
func (g *generator) passRow() {
	for _, n := range g.rand.Perm(2 * rowLength) {
		column, index := g.columns[n%rowLength], fmt.Sprint(n)
		if n < rowLength {
			g.prepare(column, "l", false)
			g.store(column.view, index, "h")
		} else {
			g.prepare(column, "read", false)
			g.line("h = h*31 + uint64(%s)", g.load(column.view, index))
		}
	}
}

// fold is a reduction by halves.
func (g *generator) fold(r *region) {
	d := g.local("d")
	g.prepare(r, d, false)
	g.line("for %s := %s; %[1]s > 0; %[1]s /= 2 {", d, pick(g, "size/2", "16", "4"))
	g.nested(func() {
		g.line("if l < %s {", d)
		g.nested(func() { g.store(r.view, r.index("l"), g.load(r.view, r.index("l+"+d))) })
		g.line("}")
		g.barrier()
	})
	g.line("}")
}

var commutingAtomics = []string{"Add", "Min", "Max", "Xor", "And", "Or"}

// atomic uses the old value only in ways that don't depend on the threads' order.
func (g *generator) atomic(r *region) {
	op, value := pick(g, commutingAtomics...), fmt.Sprintf("%s(%s)", r.elem, pick(g, "h", "int8(h>>4)", g.integer()))
	whole := r.elem.kind == intKind
	if !whole {
		op = pick(g, "Min", "Max") // a sum of floats depends on its order
	}
	switch n := g.rand.IntN(8); {
	case n < 3:
		owner := pick(g, g.owners...)
		g.prepare(r, owner, owner == "l")
		g.ownAtomic(r, owner, pick(g, op, op, "Add", "Swap", "Load", "Store", "CompareAndSwap"), value)
	case n == 3 && whole:
		g.prepare(r, "Add", false)
		g.line("addByRetrying(%s, %s)", r.pointer(pick(g, "l/2", "l&^3")), value)
	case n == 4 && whole:
		// Whoever gets which, the same tickets are dealt out.
		g.prepare(r, g.local("tickets"), false)
		g.sometimes(func() {
			g.line("gpu.AtomicAdd(&out[0], mix(1, uint64(gpu.AtomicAdd(%s, %d))))", r.pointer(g.anyCell()), g.between(1, 3))
		})
	default:
		g.prepare(r, op, false)
		g.sometimes(func() { g.line("gpu.Atomic%s(%s, %s)", op, r.pointer(g.anyCell()), value) })
	}
}

// ownAtomic works on a cell that no other thread touches.
func (g *generator) ownAtomic(r *region, cell, op, value string) {
	args := []string{r.pointer(cell), value}
	result := r.elem
	switch op {
	case "Store":
		g.line("gpu.AtomicStore(%s, %s)", args[0], value)
		return
	case "Load":
		args = args[:1]
	case "CompareAndSwap":
		args, result = []string{args[0], fmt.Sprintf("%s[%s] + %s(h&1)", r.name, r.index(cell), r.elem), value}, boolType
	}
	old := g.local("v")
	g.line("%s := gpu.Atomic%s(%s)", old, op, strings.Join(args, ", "))
	g.line("h = h*31 + %s", g.digest(result, old))
}

// addToTotal changes a word that all blocks share, and none reads.
func (g *generator) addToTotal() {
	word := g.rand.IntN(totalWords)
	g.sometimes(func() { g.line("gpu.Atomic%s(&out[%d], h)", commutingAtomics[word%len(commutingAtomics)], word) })
}
