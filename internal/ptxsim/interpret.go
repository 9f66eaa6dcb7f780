package ptxsim

// A slot is an index into a frame's values.
type slot uint32

// An operation computes the bits of a result. Those above its width are dropped.
type operation func(a, b, c uint64) uint64

// An instruction is decoded. The commonest have an opcode of their own, and
// the others a function.
type instruction struct {
	op opcode
	// shift is 64 less the width of a signed operand.
	shift      uint8
	d, a, b, c slot
	// mask has the bits of the result. For a branch it is the target.
	mask uint64
	f    operation
	run  func(t *thread, r []value)
}

type opcode uint8

const (
	opMove       opcode = iota // cuts to the mask
	opSignExtend               // and cuts to the mask
	opAdd
	opSub
	opMulAdd
	opAnd
	opOr
	opXor
	opShiftLeft
	opShiftRight
	opShiftRightSigned
	opSelect
	opEqual
	opNotEqual
	opLess // these two are signed if mask is the sign bit, and unsigned if it is zero
	opLessEqual
	opApply
	opPermute // f picks bits of a and b, as c says
	opBranch
	opBranchIf // if a holds the number b
	opEffect
	opControl
)

// turnSteps is about the most instructions that a thread runs while others wait.
const turnSteps = 1 << 18

// interpret runs the thread's innermost frame up to a control instruction, or to
// the end of its turn.
func (t *thread) interpret() {
	f := t.frame
	code, r, pc, steps := f.fn.code, f.slots, f.pc, t.steps
	for {
		in := &code[pc]
		pc++
		steps++
		switch in.op {
		case opMove:
			a := r[in.a]
			r[in.d] = value{a.bits & in.mask, a.undefined & in.mask}
		case opSignExtend:
			a, n := r[in.a], in.shift&63
			r[in.d] = value{uint64(int64(a.bits<<n)>>n) & in.mask, uint64(int64(a.undefined<<n)>>n) & in.mask}
		case opAdd:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{(a.bits + b.bits) & in.mask, carried(a.undefined|b.undefined) & in.mask}
		case opSub:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{(a.bits - b.bits) & in.mask, carried(a.undefined|b.undefined) & in.mask}
		case opMulAdd:
			a, b, c := r[in.a], r[in.b], r[in.c]
			r[in.d] = value{(a.bits*b.bits + c.bits) & in.mask, carried(a.undefined|b.undefined|c.undefined) & in.mask}
		case opAnd: // a defined zero decides the result
			a, b := r[in.a], r[in.b]
			r[in.d] = value{a.bits & b.bits, (a.undefined | b.undefined) & (a.undefined | a.bits) & (b.undefined | b.bits)}
		case opOr: // and so does a defined one
			a, b := r[in.a], r[in.b]
			r[in.d] = value{a.bits | b.bits, (a.undefined | b.undefined) & (a.undefined | ^a.bits) & (b.undefined | ^b.bits)}
		case opXor:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{a.bits ^ b.bits, a.undefined | b.undefined}
		case opShiftLeft:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{a.bits << b.bits & in.mask, (a.undefined<<b.bits | spread(b.undefined)) & in.mask}
		case opShiftRight:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{a.bits >> b.bits, (a.undefined>>b.bits | spread(b.undefined)) & in.mask}
		case opShiftRightSigned:
			a, b, n := r[in.a], r[in.b], in.shift&63
			undefined := uint64(int64(a.undefined<<n)>>n>>b.bits) | spread(b.undefined)
			r[in.d] = value{uint64(int64(a.bits<<n)>>n>>b.bits) & in.mask, undefined & in.mask}
		case opSelect:
			a, b, c := r[in.a], r[in.b], r[in.c]
			if c.bits == 0 {
				a, b = b, a
			}
			if c.undefined != 0 {
				a.undefined |= b.undefined | (a.bits ^ b.bits)
			}
			r[in.d] = a
		case opEqual:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{bit(a.bits == b.bits), bit(a.undefined|b.undefined != 0)}
		case opNotEqual:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{bit(a.bits != b.bits), bit(a.undefined|b.undefined != 0)}
		case opLess:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{bit(a.bits^in.mask < b.bits^in.mask), bit(a.undefined|b.undefined != 0)}
		case opLessEqual:
			a, b := r[in.a], r[in.b]
			r[in.d] = value{bit(a.bits^in.mask <= b.bits^in.mask), bit(a.undefined|b.undefined != 0)}
		case opApply:
			a, b, c := r[in.a], r[in.b], r[in.c]
			r[in.d] = tainted(in.f(a.bits, b.bits, c.bits), a.undefined|b.undefined|c.undefined, in.mask)
		case opPermute:
			a, b, c := r[in.a], r[in.b], r[in.c]
			undefined := spread(c.undefined)
			if a.undefined|b.undefined != 0 {
				undefined |= in.f(a.undefined, b.undefined, c.bits)
			}
			r[in.d] = value{in.f(a.bits, b.bits, c.bits) & in.mask, undefined & in.mask}
		case opBranchIf:
			a := r[in.a]
			if a.undefined != 0 {
				f.pc = pc
				t.useUndefined("the predicate")
			}
			if a.bits != uint64(in.b) {
				continue
			}
			fallthrough
		case opBranch:
			if steps > turnSteps {
				f.pc, t.steps, t.state = int(in.mask), steps, yielded
				return
			}
			pc = int(in.mask)
		case opEffect:
			f.pc = pc
			in.run(t, r)
		case opControl:
			f.pc, t.steps = pc, steps
			in.run(t, r)
			return
		}
	}
}

// carried returns the bits of a sum or product that undefined bits of its operands can reach.
func carried(undefined uint64) uint64 { return undefined | -undefined }

// spread returns all ones unless x is zero.
func spread(x uint64) uint64 { return -bit(x != 0) }
