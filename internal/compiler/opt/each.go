package opt

import (
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxWidened bounds the weight of one step of a widened loop.
const maxWidened = 400

// widenEach gives each thread runs of neighbouring indices in light loops over
// Each, so that their accesses join into ones of 16 bytes. The original loop
// stays, for the indices that fill no run.
func widenEach(k *kernel) {
	for _, f := range k.refinable() {
		for _, l := range normalLoops(f).All {
			if index := eachIndex(l); index != nil {
				if width := runLength(l, index); width > 1 && k.refine(f) {
					widen(l, index, width)
				}
			}
		}
		simplify(f)
	}
}

// eachIndex returns the index of an innermost loop over Each that only its own
// test leaves, or nil.
func eachIndex(l *ir.Loop) *ir.Value {
	test := l.Header.Last()
	if !l.Innermost || test.Op != ir.If || !l.Contains(l.Header.Succs[0]) {
		return nil
	}
	cond := test.Args[0]
	if cond.Op != ir.Lt || len(l.Header.Values) != len(l.Header.Phis())+2 || cond.Block != l.Header {
		return nil
	}
	for _, b := range l.Blocks[1:] {
		for _, s := range b.Succs {
			if !l.Contains(s) {
				return nil
			}
		}
	}
	index := cond.Args[0]
	if index.Op != ir.Phi || index.Block != l.Header || l.Contains(cond.Args[1].Block) ||
		index.Args[l.Header.PredIndex(preheader(l))] != index.Block.Func.Special(ir.ThreadIndex) {
		return nil
	}
	for v := range ir.ValuesOf(l.Blocks) {
		if v.Op == ir.Each && v.Args[0] == index {
			return index
		}
	}
	return nil
}

// runLength returns how many indices make 16 bytes of the smallest element. It
// is 1 if the loop reaches its arguments in other ways, which runs would spread
// over more memory transactions.
func runLength(l *ir.Loop, index *ir.Value) int64 {
	smallest := int64(vectorBytes)
	for v := range ir.ValuesOf(l.Blocks) {
		if v.Op != ir.Offset || v.Root().Op != ir.Param || !l.Contains(v.Args[1].Block) {
			continue
		}
		switch {
		case v.Args[1] == index && v.Args[0].Op == ir.Param && v.Int&(v.Int-1) == 0:
			smallest = min(smallest, v.Int)
		case v.Args[1].Op != ir.Load && (v.Args[1].Op != ir.Convert || v.Args[1].Args[0].Op != ir.Load):
			return 1
		}
	}
	width, w := vectorBytes/smallest, int64(weight(l))
	for width > 1 && (w < 0 || width*w > maxWidened) {
		width /= 2
	}
	return width
}

// widen puts a loop before l whose step number c runs l's body for the indices
// from c*width on.
func widen(l *ir.Loop, index *ir.Value, width int64) {
	h, pre := l.Header, preheader(l)
	f, n := h.Func, h.Last().Args[0].Args[1]
	b, place := before(pre, h.Last().Loc)
	runs := b.Binary(ir.Div, n, b.Int(width))
	rest := b.Binary(ir.Add, b.Binary(ir.Mul, runs, b.Int(width)), f.Special(ir.ThreadIndex))
	place()

	copies := copyLoop(l, int(width))
	head, run := copies[0].Blocks[h], copies[0].Values[index]
	start := f.NewValue(ir.Mul, ir.I64, run, f.Int(width))
	for i, c := range copies {
		own := f.NewValue(ir.Add, ir.I64, start, f.Int(int64(i)))
		c.Blocks[h].Insert(len(h.Phis()), own)
		for _, original := range l.Blocks[1:] {
			for _, v := range c.Blocks[original].Values {
				for j, a := range v.Args {
					if a == c.Values[index] {
						v.Args[j] = own
					}
				}
			}
		}
		for _, phi := range c.Blocks[h].Phis() { // what carries the index to the next step
			if j := phi.Block.PredIndex(c.Blocks[l.Latches[0]]); phi.Args[j] == c.Values[index] {
				phi.Args[j] = own
			}
		}
	}
	head.Insert(len(h.Phis()), start)
	for i, c := range copies {
		continueAt(l, c, copies[(i+1)%len(copies)].Blocks[h])
		if i > 0 {
			c.Blocks[h].JumpTo(c.Blocks[h].Succs[0])
		}
	}
	latch := copies[width-1].Blocks[l.Latches[0]]
	next := f.NewValue(ir.Add, ir.I64, run, f.Special(ir.ThreadCount))
	latch.Append(next)
	run.Args[head.PredIndex(latch)] = next
	head.Last().Args[0].Args[1] = runs

	head.Redirect(head.Succs[1], h)
	for _, phi := range h.Phis() {
		phi.Args = append(phi.Args, copies[0].Values[phi])
	}
	index.Args[h.PredIndex(head)] = rest
}
