package ir

import "testing"

func TestEachOpHasARowThatMakesSense(t *testing.T) {
	named := map[string]bool{"": true}
	for op := range numOps {
		row := ops[op]
		if named[row.name] {
			t.Errorf("op %d has the name %q, which is empty or taken", op, row.name)
		}
		named[row.name] = true
		for problem, found := range map[string]bool{
			"has no signature":              op != Alias && !op.is(floating) && row.signature.result == 0,
			"is pure, but can't be removed": op.is(pure) && !op.is(removable),
			"is speculable, but not pure":   op.is(speculable) && !op.is(pure),
			"is pure, but reaches memory":   op.is(pure) && op.is(readsFirst|readsSecond|writesFirst),
			"is removable, but has effects": op.is(removable) && op.is(writesFirst|terminator|calls),
			"has successors inside a block": row.successors > 0 && !op.IsTerminator(),
			"lacks its two arguments":       op.is(commutes|binaryOp|comparison) && len(row.signature.args) != 2,
		} {
			if found {
				t.Errorf("%s %s", op, problem)
			}
		}
	}
}

func TestOpsThatCommuteGiveTheSameEitherWay(t *testing.T) {
	f := &Func{}
	for op := range numOps {
		if !op.is(binaryOp | comparison) {
			continue
		}
		v := f.NewValue(op, I32, f.Const(I32, 0), f.Const(I32, 0))
		one, _ := Eval(v, []int64{1, 6})
		other, _ := Eval(v, []int64{6, 1})
		if op.Commutes() != (one == other) {
			t.Errorf("%s gives %d and %d, and Commutes is %v", op, one, other, op.Commutes())
		}
	}
}
