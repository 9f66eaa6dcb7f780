package ptxsim

import (
	"math"
	"math/bits"
	"slices"
)

func (s *statement) arithmetic() {
	t := s.dataType()
	switch {
	case t.kind == float:
		s.floatArithmetic(t)
		return
	case t.kind != signed && t.kind != unsigned || t.bits < 16:
		s.invalid("it doesn't take that type")
	case slices.Contains(s.modifiers, "cc") || s.name == "addc" || s.name == "subc" || s.name == "madc":
		s.withCarry(t)
		return
	}
	switch s.name {
	case "add", "sub":
		s.addition(t)
	case "neg":
		s.emit(instruction{op: opSub, d: s.dst(t), b: s.src(1, t), mask: t.mask()})
	case "mul", "mad":
		s.multiplication(t)
	case "div", "rem":
		s.division(t)
	case "abs":
		s.apply(t, t, 1, func(a, _, _ uint64) uint64 {
			if t.less(a, 0) {
				return -a
			}
			return a
		})
	case "min", "max":
		s.apply(t, t, 2, combiner(s.name, t))
	default:
		s.invalid("it doesn't take that type")
	}
}

// combiner returns an integer operation that atom and redux have too.
func combiner(name string, t dataType) operation {
	switch name {
	case "add":
		return func(a, b, _ uint64) uint64 { return a + b }
	case "and":
		return func(a, b, _ uint64) uint64 { return a & b }
	case "or":
		return func(a, b, _ uint64) uint64 { return a | b }
	case "xor":
		return func(a, b, _ uint64) uint64 { return a ^ b }
	}
	wantLess := name == "min"
	return func(a, b, _ uint64) uint64 {
		if t.less(a, b) == wantLess {
			return a
		}
		return b
	}
}

func (s *statement) addition(t dataType) {
	op, sign := opAdd, int64(1)
	if s.name == "sub" {
		op, sign = opSub, -1
	}
	if t == dataTypes["s32"] && s.has("sat") {
		s.apply(t, t, 2, func(a, b, _ uint64) uint64 {
			return uint64(max(math.MinInt32, min(math.MaxInt32, int64(int32(a))+sign*int64(int32(b)))))
		})
		return
	}
	s.emit(instruction{op: op, d: s.dst(t), a: s.src(1, t), b: s.src(2, t), mask: t.mask()})
}

// highProduct returns the upper half of a product.
func highProduct(t dataType, a, b uint64) uint64 {
	if t.bits < 64 {
		return t.extend(a) * t.extend(b) >> t.bits & t.mask()
	}
	hi, _ := bits.Mul64(a, b)
	if t.kind == signed {
		hi -= a>>63*b + b>>63*a
	}
	return hi
}

func (s *statement) multiplication(t dataType) {
	in, out := instruction{op: opMulAdd, a: s.src(1, t), b: s.src(2, t)}, t
	switch s.need("lo", "hi", "wide") {
	case "hi":
		in.op, in.f = opApply, func(a, b, c uint64) uint64 { return highProduct(t, a, b) + c }
	case "wide":
		out.bits *= 2
		if t.kind == signed {
			n := (64 - t.bits) & 63
			in.op, in.f = opApply, func(a, b, c uint64) uint64 { return uint64(int64(a<<n)>>n*(int64(b<<n)>>n)) + c }
		}
	}
	if s.name == "mad" {
		in.c = s.src(3, out)
	}
	in.d, in.mask = s.dst(out), out.mask()
	s.emit(in)
}

func (s *statement) division(typ dataType) {
	d, a, b, remainder := s.dst(typ), s.src(1, typ), s.src(2, typ), s.name == "rem"
	s.effect(func(_ *thread, r []value) {
		x, y := typ.extend(r[a].bits), typ.extend(r[b].bits)
		if y == 0 {
			r[d] = undefinedValue(typ.mask())
			return
		}
		var q uint64
		if typ.kind == signed {
			q = uint64(int64(x) / int64(y))
		} else {
			q = x / y
		}
		if remainder {
			q = x - q*y
		}
		r[d] = tainted(q, r[a].undefined|r[b].undefined, typ.mask())
	})
}

// withCarry decodes the instructions that read or write the carry flag.
func (s *statement) withCarry(typ dataType) {
	d, a, b := s.dst(typ), s.src(1, typ), s.src(2, typ)
	var carryIn slot
	if len(s.name) == len("addc") {
		carryIn = s.carry
	}
	carryOut := s.temporary()
	if s.has("cc") {
		carryOut = s.carry
	}
	add := bits.Add64
	switch s.name[:3] {
	case "sub":
		add = bits.Sub64
	case "mad":
		product := instruction{op: opMulAdd, d: s.temporary(), a: a, b: b, mask: typ.mask()}
		if s.need("lo", "hi") == "hi" {
			product.op, product.f = opApply, func(a, b, _ uint64) uint64 { return highProduct(typ, a, b) }
		}
		s.emit(product)
		a, b = product.d, s.src(3, typ)
	}
	s.effect(func(_ *thread, r []value) {
		sum, carry := add(r[a].bits, r[b].bits, r[carryIn].bits)
		if typ.bits < 64 {
			carry = sum >> typ.bits
		}
		undefined := r[a].undefined | r[b].undefined | r[carryIn].undefined
		r[d], r[carryOut] = tainted(sum, undefined, typ.mask()), tainted(carry, undefined, 1)
	})
}
