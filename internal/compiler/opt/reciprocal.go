package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// arguments is the launch's argument buffer.
var arguments = &ir.Symbol{Name: "arguments", Space: ir.Arguments, Size: abi.MaxParamBytes}

// multiplyByReciprocals has the launcher invert each divisor that it can compute. A division then
// takes five instructions in place of twenty, and one of 64 bits a dozen in place of eighty.
func multiplyByReciprocals(k *kernel) {
	for _, f := range slices.Backward(slices.Clone(k.Variants)) {
		launch, offsets := k.launchValues(), map[*ir.Value]int{}
		for v := range f.Values() {
			if (v.Op == ir.Div || v.Op == ir.Rem) && v.Type.IsInt() && v.Type.Size() >= 4 && !v.Block.Cold && !v.Args[1].IsConst() {
				if offset, ok := k.reciprocalOf(f, launch.of(v.Args[1])); ok {
					offsets[v] = offset
				}
			}
		}
		if len(offsets) == 0 {
			continue
		}
		start, place := &ir.Builder{Func: f, Block: &ir.Block{}}, f.Blocks[0]
		loaded := map[[2]int64]*ir.Value{}
		for _, block := range f.Blocks {
			values := block.Values
			block.Values = nil
			for _, v := range values {
				offset, ok := offsets[v]
				if !ok {
					block.Values = append(block.Values, v)
					continue
				}
				// The upper half of a reciprocal is the one for 32 bits.
				key := [2]int64{int64(offset) + 8 - v.Type.Size(), v.Type.Size()}
				if loaded[key] == nil {
					loaded[key] = start.Emit(ir.Load, v.Type.Unsigned(), start.Field(f.Address(arguments), key[0]))
				}
				v.Replace(divideByReciprocal(&ir.Builder{Func: f, Block: block, Loc: v.Loc}, v, loaded[key]))
			}
		}
		place.Insert(0, start.Block.Values...)
		f.Sweep()
		simplify(f)
	}
}

// reciprocalOf returns the place of a divisor's reciprocal in the argument buffer.
func (k *kernel) reciprocalOf(f *ir.Func, d span) (offset int, ok bool) {
	description := &k.Kernel
	offset = (description.ParamBytes + 7) &^ 7
	if !d.hi.known || d.hi.isNumber() || offset+8 > abi.MaxParamBytes {
		return 0, false
	}
	// The plain variant takes those that need no condition.
	d = d.given(atMost(number(0), d.hi))
	if !d.hi.known || len(d.needs) > 0 && (!slices.Contains(k.refinable(), f) || !k.require(f, d.needs...)) {
		return 0, false
	}
	steps := stepList{steps: slices.Clone(description.Steps)}
	step := steps.index(d.hi)
	if len(steps.steps) > abi.MaxSteps {
		return 0, false
	}
	description.Steps = steps.steps
	if i := slices.IndexFunc(description.Reciprocals, func(r abi.Reciprocal) bool { return r.Step == step }); i >= 0 {
		return description.Reciprocals[i].Offset, true
	}
	description.Reciprocals, description.ParamBytes = append(description.Reciprocals, abi.Reciprocal{Step: step, Offset: offset}), offset+8
	return offset, true
}

// divideByReciprocal computes v, whose divisor is positive. The product gives the quotient or one less.
func divideByReciprocal(b *ir.Builder, v, m *ir.Value) *ir.Value {
	x, u := v.Args[0], m.Type
	withSign := func(y *ir.Value) *ir.Value {
		if !v.Type.IsSigned() {
			return y
		}
		sign := shiftRight(b, x, int(v.Type.Bits())-1)
		return b.Binary(ir.Sub, b.Binary(ir.Xor, y, sign), sign)
	}
	size, d := b.Convert(u, withSign(x)), b.Convert(u, v.Args[1])
	q := highProduct(b, size, m)
	r := b.Binary(ir.Sub, size, b.Binary(ir.Mul, q, d))
	if v.Op == ir.Rem {
		return withSign(b.Convert(v.Type, b.Binary(ir.Min, r, b.Binary(ir.Sub, r, d))))
	}
	return withSign(b.Convert(v.Type, b.Select(b.Binary(ir.Lt, r, d), q, b.Binary(ir.Add, q, b.Const(u, 1)))))
}
