package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// deriveIndices computes from a loop's counter each index that is stepped beside it, as by
// `at += stride`. The loop's test then bounds both, so that the index's checks can leave.
func deriveIndices(k *kernel, f *ir.Func) {
	if !slices.Contains(k.refinable(), f) {
		return
	}
	loops, checked := normalLoops(f), checkedValues(f)
	for _, l := range loops.All {
		counter := unitCounter(l)
		if counter == nil {
			continue
		}
		h, outside := l.Header, l.Header.PredIndex(preheader(l))
		b := &ir.Builder{Func: f, Block: &ir.Block{}, Loc: h.Last().Loc}
		h.Values = slices.DeleteFunc(h.Values, func(phi *ir.Value) bool {
			if phi.Op != ir.Phi || phi == counter || !checked[phi] {
				return false
			}
			step := fixedStep(l, phi)
			if step == nil || isTested(l, phi) {
				return false
			}
			done := b.Binary(ir.Sub, counter, counter.Args[outside])
			phi.Replace(b.Binary(ir.Add, phi.Args[outside], b.Binary(ir.Mul, done, step(b))))
			return true
		})
		h.Insert(len(h.Phis()), b.Block.Values...)
	}
	f.Sweep()
	simplify(f)
}

// unitCounter returns the variable of a normal loop that rises by one and is tested to end it, or nil.
func unitCounter(l *ir.Loop) *ir.Value {
	for _, phi := range l.Header.Phis() {
		next := phi.Args[l.Header.PredIndex(l.Latches[0])]
		if phi.Type == ir.I64 && next.Op == ir.Add && next.Args[0] == phi && next.Args[1].Is(1) && isTested(l, phi) {
			return phi
		}
	}
	return nil
}

// isTested reports whether a way out of the loop compares a variable, before or after its step.
func isTested(l *ir.Loop, phi *ir.Value) bool {
	return slices.ContainsFunc(l.Blocks, func(b *ir.Block) bool {
		return leaves(l, b) != nil && slices.ContainsFunc(b.Last().Args[0].Args, func(a *ir.Value) bool { return a == phi || slices.Contains(phi.Args, a) && l.Contains(a.Block) })
	})
}

// fixedStep returns a way to compute what each iteration adds to a variable, if that is always the same.
func fixedStep(l *ir.Loop, phi *ir.Value) func(*ir.Builder) *ir.Value {
	next := phi.Args[l.Header.PredIndex(l.Latches[0])]
	if phi.Type != ir.I64 || next.Op != ir.Add || !slices.Contains(next.Args, phi) {
		return nil
	}
	step, inLoop := next.Args[1-slices.Index(next.Args, phi)], func(v *ir.Value) bool { return l.Contains(v.Block) }
	if !isFormula(step, maxSumDepth, func(v *ir.Value) bool { return !inLoop(v) }, isSafeArithmetic) {
		return nil
	}
	return func(b *ir.Builder) *ir.Value { return recompute(b, step, inLoop, map[*ir.Value]*ir.Value{}) }
}

// checkedValues returns the values from which some check's condition is computed by arithmetic.
func checkedValues(f *ir.Func) map[*ir.Value]bool {
	used := map[*ir.Value]bool{}
	for _, b := range slices.Backward(f.Blocks) {
		for _, v := range slices.Backward(b.Values) {
			if v.Op == ir.Check {
				used[v.Args[0]] = true
			}
			if used[v] && v.Op.IsArithmetic() {
				for _, a := range v.Args {
					used[a] = true
				}
			}
		}
	}
	return used
}
