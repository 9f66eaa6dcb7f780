package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// normalLoops gives each loop one latch, and one block before it that leads
// nowhere else, and returns the loops.
func normalLoops(f *ir.Func) *ir.Loops {
	for _, l := range f.Loops().All {
		h := l.Header
		outside := slices.DeleteFunc(slices.Clone(h.Preds), func(p *ir.Block) bool { return slices.Contains(l.Latches, p) })
		funnel(h, outside)
		funnel(h, l.Latches)
	}
	return f.Loops()
}

// funnel leads some of b's predecessors through one block that only jumps to b.
func funnel(b *ir.Block, preds []*ir.Block) {
	if len(preds) == 1 {
		if len(preds[0].Succs) > 1 {
			preds[0].SplitEdge(b)
		}
		return
	}
	mid := &ir.Builder{Func: b.Func, Block: b.Func.NewBlock()}
	for _, phi := range b.Phis() {
		var args []*ir.Value
		for _, p := range preds {
			args = append(args, phi.Args[b.PredIndex(p)])
		}
		joined := args[0]
		if slices.ContainsFunc(args, func(a *ir.Value) bool { return a != joined }) {
			joined = mid.Emit(ir.Phi, phi.Type, args...)
		}
		phi.Args = append(phi.Args, joined)
	}
	mid.Jump(b)
	for _, p := range preds {
		p.Redirect(b, mid.Block)
	}
}

// preheader returns the block before a normal loop.
func preheader(l *ir.Loop) *ir.Block {
	return l.Header.Preds[1-l.Header.PredIndex(l.Latches[0])]
}

// demoteLoops makes loops, none of which holds another, safe to copy.
func demoteLoops(f *ir.Func, loops []*ir.Loop) {
	of := map[*ir.Block]*ir.Loop{}
	for _, l := range loops {
		for _, b := range l.Blocks {
			of[b] = l
		}
	}
	demote(f, func(b *ir.Block) *ir.Loop { return of[b] })
}

// copyLoop makes n copies of a normal loop, and enters the first in its place.
func copyLoop(l *ir.Loop, n int) []*ir.Cloner {
	copies := []*ir.Cloner{enterCopy(preheader(l), l.Header, l.Blocks)}
	for range n - 1 {
		c := ir.NewCloner(l.Header.Func)
		c.Clone(l.Blocks)
		copies = append(copies, c)
	}
	return copies
}

// continueAt sends the latch of a normal loop's copy to a header, which is the
// loop's own or another copy's.
func continueAt(l *ir.Loop, c *ir.Cloner, header *ir.Block) {
	latch, own := c.Blocks[l.Latches[0]], c.Blocks[l.Header]
	for i, phi := range own.Phis() {
		header.Values[i].Args = append(header.Values[i].Args, phi.Args[own.PredIndex(latch)])
	}
	latch.Redirect(own, header)
}

// weight estimates the instructions in a loop. It is negative if copying the
// loop is not worth considering.
func weight(l *ir.Loop) int {
	n := 0
	for v := range ir.ValuesOf(l.Blocks) {
		switch {
		case isCollective(v) || isRolled(v):
			return -1
		case v.Op == ir.Call || v.Op == ir.Print || v.Op == ir.Alloc && (!v.Args[0].IsConst() || v.Args[0].Int > registerBytes):
			return -1
		case v.Op == ir.External && v.IsPure() && !v.Extern().Cheap, v.Op == ir.Div && !v.Args[1].IsConst():
			n += 20
		case v.Op != ir.Phi && v.Op != ir.Jump && v.Op != ir.Result && !v.Op.IsMarker():
			n++
		}
	}
	return n
}

func loopHas(l *ir.Loop, is func(*ir.Value) bool) bool {
	return slices.ContainsFunc(slices.Collect(ir.ValuesOf(l.Blocks)), is)
}

func synchronizes(l *ir.Loop) bool { return loopHas(l, (*ir.Value).Synchronizes) }

// before returns a builder whose values go before b's terminator once the
// returned function is called.
func before(b *ir.Block, loc *ir.Loc) (*ir.Builder, func()) {
	scratch := &ir.Builder{Func: b.Func, Block: &ir.Block{}, Loc: loc}
	return scratch, func() { b.Append(scratch.Block.Values...) }
}
