package ptxsim

import "math/bits"

var logicOps = map[string]opcode{"and": opAnd, "or": opOr, "xor": opXor, "not": opXor, "shl": opShiftLeft, "shr": opShiftRight}

func (s *statement) logic() {
	t := s.dataType()
	in := instruction{op: logicOps[s.name], d: s.dst(t), a: s.src(1, t), mask: t.mask()}
	switch s.name {
	case "not":
		in.b = s.constant(t.mask())
	case "shl", "shr":
		in.b = s.src(2, b32)
	default:
		in.b = s.src(2, t)
	}
	if s.name == "shr" && t.kind == signed {
		in.op, in.shift = opShiftRightSigned, uint8(64-t.bits)
	}
	s.emit(in)
}

func (s *statement) countBits() {
	t := s.dataType()
	switch s.name {
	case "popc":
		s.apply(b32, t, 1, func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) })
	case "clz":
		s.apply(b32, t, 1, func(a, _, _ uint64) uint64 { return uint64(t.bits - bits.Len64(a)) })
	case "brev":
		s.apply(t, t, 1, func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - t.bits) })
	case "bfind":
		fromTop := s.has("shiftamt")
		s.apply(b32, t, 1, func(a, _, _ uint64) uint64 {
			if t.less(a, 0) {
				a ^= t.mask()
			}
			if fromTop && a != 0 {
				return uint64(t.bits - bits.Len64(a))
			}
			return uint64(bits.Len64(a) - 1)
		})
	}
}

func (s *statement) permute() {
	t := s.dataType()
	in := instruction{op: opPermute, d: s.dst(t), a: s.src(1, t), mask: t.mask()}
	switch s.name {
	case "bfe":
		in.c, in.f = s.field(2), func(a, _, c uint64) uint64 { return extractField(t, a, int(c&0xff), int(c>>8)) }
	case "bfi":
		in.b, in.c = s.src(2, t), s.field(3)
		in.f = func(a, b, c uint64) uint64 {
			field := ones(int(c>>8)) << (c & 0xff)
			return b&^field | a<<(c&0xff)&field
		}
	case "shf":
		in.b, in.c, in.f = s.src(2, t), s.src(3, b32), funnelShift(s.need("l", "r") == "l", s.need("clamp", "wrap") == "wrap")
	case "prmt":
		in.b, in.c, in.f = s.src(2, t), s.src(3, b32), permuteBytes
	}
	s.emit(in)
}

// field returns a slot with a position, operand i, in its low byte, and a length above it.
func (s *statement) field(i int) slot {
	d := s.temporary()
	s.emit(instruction{op: opApply, d: d, a: s.src(i, b32), b: s.src(i+1, b32), mask: 0xffff,
		f: func(position, length, _ uint64) uint64 { return position&0xff | length<<8 }})
	return d
}

func extractField(t dataType, a uint64, position, length int) uint64 {
	inside := ones(max(0, min(length, t.bits-position)))
	x := a >> position & inside
	if t.kind == signed && length > 0 && a>>min(position+length-1, t.bits-1)&1 != 0 {
		x |= ^inside
	}
	return x
}

func funnelShift(left, wrap bool) operation {
	return func(lo, hi, n uint64) uint64 {
		if wrap {
			n &= 31
		}
		if n = min(n, 32); left {
			n = 32 - n
		}
		return (hi<<32 | lo) >> n
	}
}

func permuteBytes(lo, hi, selectors uint64) (x uint64) {
	for i := range 4 {
		selector := selectors >> (4 * i)
		b := uint8((hi<<32 | lo) >> (selector & 7 * 8))
		if selector&8 != 0 {
			b = uint8(int8(b) >> 7)
		}
		x |= uint64(b) << (8 * i)
	}
	return x
}
