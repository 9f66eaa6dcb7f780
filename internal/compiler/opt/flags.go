package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxFlagBlocks bounds the walk over the branches that set one flag.
const maxFlagBlocks = 24

// spellFlags computes a flag such as `inside := x >= 0 && x < w` from its comparisons, in place of
// the branches that chose it. A later `if inside` then tells the analyses what each comparison does.
func spellFlags(_ *kernel, f *ir.Func) {
	loops, changed := f.Loops(), false
	for _, b := range f.Blocks {
		if l := loops.Of(b); len(b.Preds) < 2 || l != nil && l.Header == b {
			continue
		}
		for _, phi := range slices.Clone(b.Phis()) {
			if phi.Type != ir.Bool {
				continue
			}
			s := &speller{Builder: ir.Builder{Func: f, Block: &ir.Block{}, Loc: b.Last().Loc}, loops: loops, phi: phi, copies: map[*ir.Value]*ir.Value{}}
			if flag := s.from(loops.Parent(b)); flag != nil {
				b.Insert(len(b.Phis()), s.Block.Values...)
				b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return v == phi })
				phi.Replace(flag)
				changed = true
			}
		}
	}
	if changed {
		f.Sweep()
		simplify(f)
	}
}

type speller struct {
	ir.Builder
	loops  *ir.Loops
	phi    *ir.Value
	copies map[*ir.Value]*ir.Value
	visits int
}

// from returns what the flag will be for a thread that has reached b, or nil if no simple formula says.
func (s *speller) from(b *ir.Block) *ir.Value {
	join := s.phi.Block
	if s.visits++; s.visits > maxFlagBlocks || len(b.Succs) == 0 {
		return nil
	}
	var ways []*ir.Value
	for _, next := range b.Succs {
		var flag *ir.Value
		if next == join {
			flag = s.atJoin(s.phi.Args[join.PredIndex(b)])
		} else if next.ID > b.ID && next.ID < join.ID {
			flag = s.from(next)
		}
		if flag == nil {
			return nil
		}
		ways = append(ways, flag)
	}
	yes, no := ways[0], ways[len(ways)-1]
	if yes == no {
		return yes
	}
	switch cond := s.atJoin(b.Last().Args[0]); {
	case cond == nil:
		return nil
	case no.Is(0):
		return s.Binary(ir.And, cond, yes)
	case yes.Is(0):
		return s.Binary(ir.And, s.Not(cond), no)
	case yes.Is(1):
		return s.Binary(ir.Or, cond, no)
	case no.Is(1):
		return s.Binary(ir.Or, s.Not(cond), yes)
	}
	return nil
}

// atJoin computes a value again where the flag is, if that is cheap and safe.
func (s *speller) atJoin(v *ir.Value) *ir.Value {
	isMissing := func(v *ir.Value) bool { return v.Block != nil && !s.loops.Dominates(v.Block, s.phi.Block) }
	isAtHand := func(v *ir.Value) bool { return v.Op != ir.Alias && !isMissing(v) }
	isCheap := func(v *ir.Value) bool { return v.Op != ir.Alias && isSafeArithmetic(v) && speculationCost(v) <= 1 }
	if !isFormula(v, maxChained, isAtHand, isCheap) {
		return nil
	}
	return recompute(&s.Builder, v, isMissing, s.copies)
}
