package opt

import (
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// reuseRollCalls drops a vote that only asks which lanes are present, where an
// earlier one asked and no lane can have left since. Each tile's load makes one.
func reuseRollCalls(k *kernel, f *ir.Func) {
	f.Order()
	answerAtEnd, changed := map[*ir.Block]*ir.Value{}, false
	for _, b := range f.Blocks {
		var answer *ir.Value
		if len(b.Preds) == 1 {
			answer = answerAtEnd[b.Preds[0]]
		}
		for _, v := range b.Values {
			switch {
			case v.Op == ir.Result && isRollCall(v.Args[0]) && answer != nil:
				v.Args[0].Delete()
				v.Replace(answer)
				changed = true
			case v.Op == ir.Result && isRollCall(v.Args[0]):
				answer = v
			case mayPartLanes(v, answer):
				answer = nil
			}
		}
		answerAtEnd[b] = answer
	}
	if changed {
		f.Sweep()
		k.tidy(f)
		prove(k, f)
	}
}

// isRollCall reports whether v is Ballot(true) of a whole warp.
func isRollCall(v *ir.Value) bool {
	return v.Op == ir.External && v.Extern().Func == intrinsic.Ballot &&
		v.Args[0].IsConst() && uint32(v.Args[0].Int) == 1<<32-1 && v.Args[1].IsConst() && v.Args[1].Int != 0
}

// mayPartLanes reports whether some lanes may get past v and others not. They all
// agree on a comparison of the answer with a constant.
func mayPartLanes(v, answer *ir.Value) bool {
	switch v.Op {
	case ir.If, ir.Check:
		cond := v.Args[0]
		if cond.Op == ir.Not {
			cond = cond.Args[0]
		}
		return !cond.Op.IsComparison() || cond.Args[0].Resolved() != answer || !cond.Args[1].IsConst()
	case ir.External:
		return v.Extern().Exits || !v.IsPure() && !v.Has(intrinsic.WarpSync)
	}
	return !v.IsRemovable() && v.Op != ir.Store && v.Op != ir.Jump && v.Op != ir.Assume
}
