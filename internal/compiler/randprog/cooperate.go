package randprog

import (
	"fmt"
	"strings"
)

// This file writes the outline of a Cooperative kernel: the control flow that a
// whole block follows together. The kernel has these variables:
//
//	size  the threads in a block
//	l     the thread's number in its block
//	g     its number in the grid
//	w     its warp

// A Cooperative kernel's out starts with words for the whole grid. One for each
// thread follows them.
const (
	// totalWords are changed only by atomic operations, each word by one kind.
	totalWords = 8
	// ticketWord starts at zero, and counts the threads that have finished.
	ticketWord = totalWords
	// lastWord is written by the last of them.
	lastWord    = ticketWord + 1
	threadWords = lastWord + 1
)

// maxBlock is the most threads that a block of a Cooperative kernel has.
const maxBlock = 96

// team is the state of a Cooperative kernel as it is written.
type team struct {
	regions []*region
	// columns stand for each element of the threads' rows, if y is in rows.
	columns []*region
	// pending has the accesses that may have come since the last barrier, and
	// accesses has all so far.
	pending, accesses []access
	// owners are variables that number the block's threads, each in another order.
	owners []string
	// leaving says that threads may return early.
	leaving bool
	// absent says that a warp may lack lanes.
	absent bool
	// looping says that a break would end a loop of the whole block.
	looping bool
}

func (g *generator) cooperativeBlock() [3]int {
	return pick(g, [3]int{64, 1, 1}, [3]int{64, 1, 1}, [3]int{maxBlock, 1, 1}, [3]int{32, 2, 1}, [3]int{8, 8, 1}, [3]int{40, 1, 1}, [3]int{7, 5, 1})
}

func (g *generator) cooperativeKernel(p *Program, l layout) {
	// What the others do after a thread has panicked is unspecified.
	g.calm = true
	g.team = team{leaving: g.chance(20), owners: []string{"l"}}
	g.absent = g.leaving || p.Block[0] == 0 || p.Block[0]*p.Block[1]%32 != 0

	g.line("size, w := t.BlockSize().X*t.BlockSize().Y, t.Warp()")
	g.line("l := %s", pick(g, "t.Local().Y*t.BlockSize().X + t.Local().X", "w.Index()*32 + w.Lane()"))
	g.line("g := t.Block().X*size + l")
	g.line("h := mix(uint64(g), uint64(%s))", g.load(g.views[0], "uint(g)%uint(len(x))"))
	for _, name := range []string{"l", "g"} {
		g.declare(&variable{name: name, typ: intType, fixed: true})
	}
	g.declare(&variable{name: "h", typ: uint64Type, fixed: true})
	first := len(g.vars)
	g.declareLocals()
	locals := g.vars[first:]
	other := g.local("o")
	g.line("%s := %s", other, pick(g, "size - 1 - l", "(l + 32) % size", "(l + 1) % size", "(l + n) % size"))
	g.line("_, _ = w, %s", other)
	g.owners = append(g.owners, other)
	g.declareRegions(l)

	g.statements = g.between(6, 14)
	g.together(g.statements)
	g.observe(locals)
	for _, r := range g.regions {
		g.read(r)
	}
	g.line("out[%d+g] = h", threadWords)
	if !g.leaving && g.chance(25) {
		g.lastThread(l)
	}
}

// together writes up to n statements that all of a block's threads reach.
func (g *generator) together(n int) {
	for i := 0; i < n && (i == 0 || g.statements > 0); i++ {
		g.statements--
		deep, r := g.depth < 3 && g.statements > 0, pick(g, g.regions...)
		weighted(g, []statement{
			{8, func() { g.read(r) }},
			{8, func() { g.write(r) }},
			{5, func() { g.relay(r) }},
			{3, func() { g.handOver(r) }},
			{when(g.columns != nil, 12), g.passRow},
			{2, func() { g.fold(r) }},
			{when(r.takesAtomics(), 8), func() { g.atomic(r) }},
			{2, g.addToTotal},
			{2, g.barrier},
			{8, func() { g.warpOperation("w", g.absent) }},
			{3, g.partOfWarp},
			{5, func() { g.block(g.between(1, 2)) }},
			{when(deep, 7), func() { g.uniformLoop(func() { g.together(g.between(2, 4)) }) }},
			{when(deep, 4), g.uniformIf},
			{when(g.looping, 2), g.uniformBreak},
			{when(g.leaving, 5), g.earlyReturn},
		})()
	}
}

// vote returns a condition on which a block's threads differ.
func (g *generator) vote() string {
	return pick(g, g.condition(1), "(h&8 != 0)", "(h>>9&63 == 0)", "(h>>9&63 != 0)", fmt.Sprintf("(l %s %d)", g.relation(), g.between(0, 40)))
}

func (g *generator) barrier() {
	weighted(g, []statement{
		{10, func() { g.line("t.Sync()") }},
		{2, func() { g.line("wait(t)") }},
		{1, func() { g.line("h += uint64(t.SyncCount(%s))", g.vote()) }},
		{1, func() { g.line("h += bit(t.Sync%s(%s))", pick(g, "Any", "All"), g.vote()) }},
	})()
	g.pending = nil
}

// perhaps writes a body that a block may skip.
func (g *generator) perhaps(body func()) {
	before := append([]access{}, g.pending...)
	g.nested(body)
	g.pending = append(g.pending, before...)
	g.line("}")
}

func (g *generator) uniformIf() {
	if g.chance(25) {
		g.line("if t.Sync%s(%s) {", pick(g, "Any", "All"), g.vote())
		g.pending = nil
	} else {
		g.line("if %s {", pick(g, "m&1 == 0", "n > 1", "t.Block().X != 1", "size > 40"))
	}
	g.perhaps(func() { g.together(g.between(1, 3)) })
}

func (g *generator) uniformLoop(body func()) {
	i, first, looping := g.local("i"), len(g.accesses), g.looping
	g.line("for %s := %s {", i, strings.ReplaceAll(pick(g, "range n", "range n", "range 2", "range 3", "n; # > 0; #--", "0; # < n+t.Block().X; # += 2"), "#", i))
	g.looping = true
	g.perhaps(func() {
		g.declare(&variable{name: i, typ: intType, fixed: true})
		g.line("h += uint64(%s)", i)
		body()
		g.separate(g.accesses[first:]...) // from the next iteration
	})
	g.looping = looping
}

func (g *generator) uniformBreak() {
	g.line("if t.SyncCount(%s)%%3 == 1 { %s }", g.vote(), pick(g, "break", "continue"))
	g.pending = nil
}

// earlyReturn follows a barrier, since none orders the accesses of a thread that
// has returned.
func (g *generator) earlyReturn() {
	g.barrier()
	g.line("if %s {", pick(g, "h>>5&3 == 0", "l >= 33", "l < 3", "w.Index() == 1", "l&1 == 0"))
	g.line("\tout[%d+g] = h", threadWords)
	g.line("\treturn")
	g.line("}")
}

// lastThread has the last thread of the grid to finish read what all have written.
func (g *generator) lastThread(l layout) {
	g.line("gpu.Fence()")
	g.line("if gpu.AtomicAdd(&out[%d], 1) == uint64(t.GridSize().X*size-1) {", ticketWord)
	g.nested(func() {
		g.line("gpu.Fence()")
		g.line("var sum uint64")
		g.line("for i := range t.GridSize().X * size {")
		g.line("\tsum = sum*31 + out[%d+i] + uint64(%s)", threadWords, g.load(view{name: "z", elem: l.elems[2]}, "i"))
		g.line("}")
		g.line("out[%d] = sum", lastWord)
	})
	g.line("}")
}

func (g *generator) cooperativeInput(p *Program) Input {
	in := Input{N: g.between(0, 4), M: g.edgeValue(), Grid: [3]int{g.between(1, 3), 1, 1}, Block: p.Block}
	if in.Block[0] == 0 {
		in.Block = g.cooperativeBlock()
	}
	size, a := in.Block[0]*in.Block[1], allocator{g: g, aligned: g.chance(85)}
	in.X = a.reserve(g.between(1, 100), p.ElemBytes[0])
	in.Y = a.reserve(in.Grid[0]*(size+2)*max(len(g.columns), 1), p.ElemBytes[1])
	in.Z = a.reserve(in.Grid[0]*(size+2), p.ElemBytes[2])
	in.Out = a.reserve(threadWords+in.Grid[0]*size, 8)
	in.Memory = make([]byte, a.end+16)
	for i := range in.Memory {
		in.Memory[i] = byte(g.rand.Uint32())
	}
	clear(in.Memory[in.Out.Offset+8*ticketWord:][:8])
	return in
}
