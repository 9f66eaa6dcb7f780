package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// threadedValues bounds what a block may compute and still be copied.
const threadedValues = 6

// threadJumps gives a predecessor its own copy of a small block whose branch it
// decides. That is what an inlined function's boolean result leaves behind,
// and the state of a range-over-func loop. Promotion must follow.
func threadJumps(f *ir.Func) bool {
	f.Order()
	deciders := map[*ir.Block][]*ir.Block{}
	for _, b := range f.Blocks {
		// Copying a loop's header would make a loop with two entries.
		if len(b.Preds) < 2 || slices.ContainsFunc(b.Preds, func(p *ir.Block) bool { return p.ID >= b.ID || deciders[p] != nil }) {
			continue
		}
		body := slices.DeleteFunc(slices.Clone(b.Values[len(b.Phis()):len(b.Values)-1]), func(v *ir.Value) bool { return v.Op.IsMarker() })
		if b.Last().Op != ir.If || len(body) > threadedValues || slices.ContainsFunc(body, func(v *ir.Value) bool { return !v.Op.IsArithmetic() }) {
			continue
		}
		for i, p := range b.Preds {
			if _, ok := evaluate(b.Last().Args[0], func(v *ir.Value) (int64, bool) {
				if v.Op == ir.Phi && v.Block == b && v.Args[i].IsConst() {
					return v.Args[i].Int, true
				}
				return 0, false
			}, threadedValues); ok {
				deciders[b] = append(deciders[b], p)
			}
		}
	}
	if len(deciders) == 0 {
		return false
	}
	demote(f, func(b *ir.Block) *ir.Block {
		if deciders[b] == nil {
			return nil
		}
		return b
	})
	for _, b := range slices.Clone(f.Blocks) {
		for _, p := range deciders[b] {
			enterCopy(p, b, []*ir.Block{b})
		}
	}
	return true
}

// enterCopy copies blocks, and moves the edge from p to first over to the copy.
func enterCopy(p, first *ir.Block, blocks []*ir.Block) *ir.Cloner {
	c := ir.NewCloner(p.Func)
	c.Clone(blocks)
	edge := first.PredIndex(p)
	for _, phi := range first.Phis() {
		c.Values[phi].Args = append(c.Values[phi].Args, phi.Args[edge])
	}
	p.Redirect(first, c.Blocks[first])
	return c
}

// evaluate computes v from constants and the values that given knows, looking
// at most depth operations deep.
func evaluate(v *ir.Value, given func(*ir.Value) (int64, bool), depth int) (int64, bool) {
	if v.IsConst() {
		return v.Int, true
	}
	if bits, ok := given(v); ok || depth == 0 || !v.Op.IsArithmetic() {
		return bits, ok
	}
	var args [3]int64
	for i, a := range v.Args {
		var ok bool
		if args[i], ok = evaluate(a, given, depth-1); !ok {
			return 0, false
		}
	}
	return ir.Eval(v, args[:])
}
