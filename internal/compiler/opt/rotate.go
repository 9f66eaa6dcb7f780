package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxRotated bounds the values of a loop's test that are copied.
const maxRotated = 24

// rotateLoops moves each loop's test from its start to its end, and leaves a copy before
// it. That saves a jump in each iteration, gives a place for what may only be computed
// if the loop runs, and is the form that the assembler unrolls.
func rotateLoops(_ *kernel, f *ir.Func) {
	before := map[*ir.Block]*ir.Block{}
	var headers []*ir.Block
	for _, l := range normalLoops(f).All {
		h, latch := l.Header, l.Latches[0]
		if len(h.Succs) != 2 || l.Contains(h.Succs[0]) == l.Contains(h.Succs[1]) || h.Cold || len(h.Values)-len(h.Phis()) > maxRotated {
			continue
		}
		endsInTest := len(latch.Values) == 1 && len(latch.Preds) == 1 && leaves(l, latch.Preds[0]) != nil && !isDeadEnd(leaves(l, latch.Preds[0]))
		if !endsInTest && !slices.ContainsFunc(h.Values, func(v *ir.Value) bool { return v.Op == ir.Alloc || v.Op == ir.Call || v.Synchronizes() }) {
			before[h], headers = preheader(l), append(headers, h)
		}
	}
	demote(f, func(b *ir.Block) *ir.Block { return before[b] })
	for _, h := range headers {
		enterCopy(before[h], h, []*ir.Block{h})
	}
	promote(f)
	simplify(f)
}

// leaves returns the block outside l to which b branches, or nil.
func leaves(l *ir.Loop, b *ir.Block) *ir.Block {
	if i := slices.IndexFunc(b.Succs, func(s *ir.Block) bool { return !l.Contains(s) }); i >= 0 {
		return b.Succs[i]
	}
	return nil
}

// isDeadEnd reports whether b can only panic.
func isDeadEnd(b *ir.Block) bool { return b.Last().Op == ir.Panic || b.Last().Op == ir.Unreachable }
