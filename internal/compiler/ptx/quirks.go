package ptx

import "github.com/weft-gpu/weft/internal/compiler/ir"

// This file has the ways round the faults of ptxas. Each has a test in package langtest, toolkittest or gpu.
//
//   - It doesn't wrap a negation or a magnitude in 16 bits. So no integer is computed in fewer than 32: see class.
//   - From compute capability 9.0 it joins two signed minima or maxima into an instruction that drops
//     the sign of a negated operand. So no neg is written, and a pass hides what it could find one in.
//   - It unrolls loops as if their counters couldn't overflow. So a pass hides those that can.
//   - It can run out of predicates where it tests seven bits at once. So a pass splits such tests.
//   - Near a loop it can take a 64-bit shift by 31 for a product with -2^31. So it never sees that count.
//   - It makes a negative float of an unsigned integer that was extended from an int8 or an int16. So that is hidden.
//   - In another block's shared memory, its sums of 16-bit floats and most operations on 64 bits are not atomic.
//     So package support makes them by compare-and-swap.

// negate is a complement and an addition, in which ptxas sees no negation.
func (w *writer) negate(r register, x *ir.Value) {
	w.emit("add.s"+r.class.String()[1:], r, w.compute(r.class, "not."+r.class.String(), w.operand(x)), 1)
}

const faultyCount = 31

// leftCount returns the count of a left shift. A variable one is hidden too, since unrolling may make it a constant.
func (w *writer) leftCount(shift *ir.Value) string {
	if n := shift.Args[1]; shift.Type.Size() < 8 || n.IsConst() && n.Int&63 != faultyCount {
		return w.count(shift)
	}
	return w.compute(b32, "xor.b32", w.zero(b32), w.count(shift)).String()
}

// converted returns the register of a number that is to become a float.
func (w *writer) converted(x *ir.Value) register {
	if x.Type != ir.U32 && x.Type != ir.U64 || !w.extendsSigns {
		return w.reg(x)
	}
	r := w.fresh(classOf(x.Type))
	w.hide(r, x)
	return r
}

// hasShortIntegers reports whether any function has an int8 or an int16. ptxas may follow one through calls and memory.
func hasShortIntegers(funcs []*ir.Func) bool {
	for _, f := range funcs {
		for v := range f.Values() {
			if v.Type == ir.I8 || v.Type == ir.I16 {
				return true
			}
		}
	}
	return false
}

// zeroName is a variable that stays zero. The assembler can't know that the host won't set it.
const zeroName = "weft_zero"

// hide sets r to x by way of that zero.
func (w *writer) hide(r register, x *ir.Value) {
	w.emit("xor."+r.class.String(), r, w.operand(x), w.zero(r.class))
}

func (w *writer) zero(c class) register {
	w.usesZero = true
	return w.compute(c, "ld.const."+c.String(), "["+zeroName+"]")
}
