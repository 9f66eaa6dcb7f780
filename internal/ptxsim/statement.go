package ptxsim

import (
	"errors"
	"slices"
	"strings"
)

// A statement is an instruction that is being decoded. Its decoder takes the
// modifiers that it understands, and any that is left is an error.
type statement struct {
	*builder
	name      string
	modifiers []string
	operands  []operand
	// used is the number of operands that the decoder has looked at.
	used int
}

func decoder(name string) func(*statement) {
	switch name {
	case "add", "sub", "mul", "mad", "fma", "div", "rem", "neg", "abs", "min", "max", "addc", "subc", "madc":
		return (*statement).arithmetic
	case "sqrt", "rcp", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh":
		return (*statement).floatFunction
	case "copysign":
		return (*statement).copysign
	case "testp":
		return (*statement).testp
	case "and", "or", "xor", "not", "shl", "shr":
		return (*statement).logic
	case "popc", "clz", "brev", "bfind":
		return (*statement).countBits
	case "bfe", "bfi", "shf", "prmt":
		return (*statement).permute
	case "lop3":
		return (*statement).lop3
	case "dp4a":
		return (*statement).dp4a
	case "setp":
		return (*statement).setp
	case "selp":
		return (*statement).selp
	case "mov":
		return (*statement).mov
	case "cvt":
		return (*statement).cvt
	case "cvta":
		return (*statement).cvta
	case "mapa":
		return (*statement).mapa
	case "isspacep":
		return (*statement).isspacep
	case "ld", "ldu":
		return (*statement).load
	case "st":
		return (*statement).store
	case "atom", "red":
		return (*statement).atomic
	case "cp":
		return (*statement).asyncCopy
	case "membar", "fence", "prefetch", "pmevent":
		return (*statement).ignore
	case "bra", "call", "ret", "exit", "trap", "nanosleep", "griddepcontrol":
		return (*statement).flow
	case "bar", "barrier":
		return (*statement).barrier
	case "shfl":
		return (*statement).shuffle
	case "vote":
		return (*statement).vote
	case "match":
		return (*statement).match
	case "redux":
		return (*statement).redux
	case "activemask":
		return (*statement).activemask
	case "ldmatrix":
		return (*statement).ldmatrix
	case "mma":
		return (*statement).mma
	case "wgmma":
		return (*statement).wgmma
	case "mbarrier":
		return (*statement).mbarrier
	case "elect":
		return (*statement).elect
	}
	return nil
}

// statement decodes a label or an instruction.
func (b *builder) statement() {
	start, line := b.start, b.line
	var guard operand
	if b.accept("@") {
		guard.negated = b.accept("!")
		guard.name = b.word()
	}
	word := b.word()
	if b.accept(":") {
		if _, ok := b.scope.labels[word]; ok {
			b.fail("the label %s is defined twice", word)
		}
		b.scope.labels[word] = len(b.fn.code)
		return
	}
	parts := strings.Split(word, ".")
	s := &statement{builder: b, name: parts[0], modifiers: parts[1:]}
	decode := decoder(s.name)
	if decode == nil {
		b.line = line
		b.fail("%s: %w", word, errors.ErrUnsupported)
	}
	for b.token != ";" {
		if len(s.operands) > 0 {
			b.expect(",")
		}
		s.operands = append(s.operands, b.operand())
	}
	b.source.text, b.source.ptxLine = b.text[start:b.start], line

	at := len(b.fn.code)
	if guard.name != "" {
		b.emit(instruction{op: opBranchIf, a: s.register(guard, pred).slot, b: slot(bit(guard.negated))})
	}
	decode(s)
	switch {
	case len(s.modifiers) > 0:
		s.unsupported("." + s.modifiers[0])
	case s.used < len(s.operands):
		s.invalid("it has %d operands, not %d", len(s.operands), s.used)
	case guard.name != "" && s.name == "bra":
		// The guard and the branch are one instruction.
		b.fn.code, b.fn.sources = b.fn.code[:at+1], b.fn.sources[:at+1]
		b.fn.code[at].b ^= 1
		b.branches[len(b.branches)-1].at = at
	case guard.name != "":
		b.fn.code[at].mask = uint64(len(b.fn.code))
	}
	b.next()
}

func (s *statement) invalid(format string, args ...any) {
	s.fail("%s: "+format, append([]any{s.source.text}, args...)...)
}

func (s *statement) unsupported(what string) { s.invalid("%s: %w", what, errors.ErrUnsupported) }

// ignore decodes hints and fences: every thread sees each write at once.
func (s *statement) ignore() { s.modifiers, s.operands = nil, nil }

// take removes and returns the first modifier that is one of names, or returns "".
func (s *statement) take(names ...string) string {
	for i, m := range s.modifiers {
		if slices.Contains(names, m) {
			s.modifiers = slices.Delete(s.modifiers, i, i+1)
			return m
		}
	}
	return ""
}

func (s *statement) has(name string) bool { return s.take(name) != "" }

func (s *statement) need(names ...string) string {
	m := s.take(names...)
	if m == "" {
		s.unsupported("without ." + strings.Join(names, " or ."))
	}
	return m
}

func (s *statement) dataType() dataType {
	for _, m := range s.modifiers {
		if t, ok := dataTypes[m]; ok {
			s.take(m)
			return t
		}
	}
	s.unsupported("its type")
	return dataType{}
}

func (s *statement) arg(i int) operand {
	if i >= len(s.operands) {
		s.invalid("it has too few operands")
	}
	s.used = max(s.used, i+1)
	return s.operands[i]
}

// vector returns the n elements of operand i. One alone needs no braces.
func (s *statement) vector(i, n int) []operand {
	o := s.arg(i)
	if o.kind != vectorOperand {
		o.elements = []operand{o}
	}
	if len(o.elements) != n {
		s.invalid("operand %d has %d elements, not %d", i+1, len(o.elements), n)
	}
	return o.elements
}

// wideRegister returns a register that has at least the width of t, as ld, st and cvt allow.
func (s *statement) wideRegister(o operand, t dataType) *symbol {
	if o.name == "_" {
		return s.newRegister(t.bits)
	}
	sym := s.lookup(o.name)
	switch {
	case sym == nil || sym.kind != registerSymbol || o.kind != scalarOperand || o.number != 0:
		s.invalid("%q is not a register", o.name)
	case sym.bits < t.bits:
		s.invalid("%s has %d bits, not %d", o.name, sym.bits, t.bits)
	}
	return sym
}

func (s *statement) register(o operand, t dataType) *symbol {
	sym := s.wideRegister(o, t)
	if sym.bits != t.bits {
		s.invalid("%s has %d bits, not %d", o.name, sym.bits, t.bits)
	}
	return sym
}

func (s *statement) dst(t dataType) slot { return s.register(s.arg(0), t).slot }

// dstPair decodes d|p. Without the predicate, p is a slot that nothing reads.
func (s *statement) dstPair(t dataType) (d, p slot) {
	if o := s.arg(0); o.kind == pairOperand {
		return s.register(o.elements[0], t).slot, s.register(o.elements[1], pred).slot
	}
	return s.dst(t), s.temporary()
}

func (s *statement) src(i int, t dataType) slot { return s.read(s.arg(i), t) }

// read returns a slot with the value of a register, a number, a special register
// or a variable's address. It may add an instruction to put it there.
func (s *statement) read(o operand, t dataType) slot {
	if o.kind != scalarOperand {
		s.invalid("an operand is not a scalar")
	}
	if o.name == "" {
		return s.constant(s.literal(o, t, false))
	}
	switch sym := s.lookup(o.name); {
	case sym == nil:
		return s.special(o.name, t)
	case sym.kind == fixedSymbol:
		if sym.address > t.mask() {
			s.invalid("the address of %s doesn't fit in %d bits", o.name, t.bits)
		}
		return s.constant((sym.address + o.number) & t.mask())
	case sym.kind == localSymbol:
		return s.compute(opAdd, sym.slot, s.constant(o.number), t)
	case sym.kind == paramSymbol:
		s.unsupported("the address of a function's parameter")
	case o.negated:
		return s.compute(opXor, s.register(o, pred).slot, s.constant(1), t)
	}
	return s.register(o, t).slot
}

// readWide is read for the instructions that take a register wider than their type.
func (s *statement) readWide(o operand, t dataType) slot {
	if sym := s.lookup(o.name); sym != nil && sym.kind == registerSymbol {
		return s.wideRegister(o, t).slot
	}
	return s.read(o, t)
}

// compute adds an instruction whose result goes to a new slot.
func (s *statement) compute(op opcode, a, b slot, t dataType) slot {
	d := s.temporary()
	s.emit(instruction{op: op, d: d, a: a, b: b, mask: t.mask()})
	return d
}

// apply decodes an instruction that is a function of n operands of type in.
func (s *statement) apply(out, in dataType, n int, f operation) {
	var x [3]slot
	for i := range n {
		x[i] = s.src(i+1, in)
	}
	s.emit(instruction{op: opApply, d: s.dst(out), a: x[0], b: x[1], c: x[2], mask: out.mask(), f: f})
}
