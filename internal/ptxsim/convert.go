package ptxsim

import "math"

func (s *statement) mov() {
	t := s.dataType()
	switch to, from := s.arg(0), s.arg(1); {
	case from.kind == vectorOperand:
		part, whole := s.part(t, from), slot(0)
		for i, o := range from.elements {
			whole = s.compute(opOr, whole, s.compute(opShiftLeft, s.read(o, part), s.constant(uint64(i*part.bits)), t), t)
		}
		s.emit(instruction{op: opMove, d: s.dst(t), a: whole, mask: t.mask()})
	case to.kind == vectorOperand:
		part, whole := s.part(t, to), s.src(1, t)
		for i, o := range to.elements {
			shifted := s.compute(opShiftRight, whole, s.constant(uint64(i*part.bits)), t)
			s.emit(instruction{op: opMove, d: s.register(o, part).slot, a: shifted, mask: part.mask()})
		}
	default:
		s.emit(instruction{op: opMove, d: s.dst(t), a: s.src(1, t), mask: t.mask()})
	}
}

// part returns the type of the elements of a vector that has the bits of t.
func (s *statement) part(t dataType, vector operand) dataType {
	n := len(vector.elements)
	if n != 2 && n != 4 {
		s.invalid("a vector has %d elements", n)
	}
	return dataType{bits: t.bits / n}
}

func (s *statement) cvt() {
	if name := s.take("e4m3x2", "e5m2x2"); name != "" {
		s.convertBytes(byteFormats[name])
		return
	}
	to, from := s.dataType(), s.dataType()
	if to.kind == untyped || from.kind == untyped || to == pred || from == pred || from.packed {
		s.invalid("it doesn't take that type")
	}
	d, a := s.wideRegister(s.arg(0), to), s.readWide(s.arg(1), from)
	in := instruction{op: opApply, d: d.slot, mask: ones(d.bits)}
	if to.kind != float && from.kind != float && !s.has("sat") {
		// The narrower type decides how the value is extended, and then the result's does.
		if from.bits < to.bits {
			a = s.extension(s.temporary(), a, from, to.bits)
		}
		s.extension(d.slot, a, to, d.bits)
		return
	}
	if in.a = a; from.bits < 32 || from.kind != float {
		in.a = s.compute(opMove, a, 0, from)
	}
	switch {
	case to.kind != float && from.kind != float:
		in.f = clampInteger(to, from)
	case to.kind != float:
		s.has("sat") // it always does
		in.f = floatToInteger(to, from.format.reader(s.has("ftz")), from.bits, roundings[s.need("rni", "rzi", "rmi", "rpi")])
	case from.kind != float:
		in.f = integerToFloat(to.format, from, s.floatMode())
	default:
		in.f = s.floatToFloat(to.format, from.format)
	}
	if to.packed {
		one := in.f
		in.b, in.f = s.src(2, from), func(a, b, _ uint64) uint64 { return one(a, 0, 0)<<16 | one(b, 0, 0) }
	}
	s.emit(in)
}

// extension sets d to the value of type t in a, extended to a width.
func (s *statement) extension(d, a slot, t dataType, bits int) slot {
	if t.kind == signed && bits > t.bits {
		s.emit(instruction{op: opSignExtend, d: d, a: a, shift: uint8(64 - t.bits), mask: ones(bits)})
	} else {
		s.emit(instruction{op: opMove, d: d, a: a, mask: t.mask()})
	}
	return d
}

func (t dataType) limits() (least int64, greatest uint64) {
	if t.kind == signed {
		return -1 << (t.bits - 1), ones(t.bits - 1)
	}
	return 0, t.mask()
}

func clampInteger(to, from dataType) operation {
	least, greatest := to.limits()
	return func(a, _, _ uint64) uint64 {
		if from.less(a, 0) {
			return uint64(max(int64(from.extend(a)), least))
		}
		return min(a, greatest)
	}
}

func floatToInteger(to dataType, read func(uint64) float64, fromBits int, mode rounding) operation {
	least, greatest := to.limits()
	var nan uint64
	if fromBits == 64 || to.bits == 64 {
		nan = to.extend(1 << (to.bits - 1))
	}
	return func(a, _, _ uint64) uint64 {
		switch x := mode.toInteger(read(a)); {
		case math.IsNaN(x):
			return nan
		case x >= float64(greatest):
			return greatest
		case x < 0:
			return uint64(int64(max(x, float64(least))))
		default:
			return uint64(x)
		}
	}
}

func integerToFloat(to *format, from dataType, m floatMode) operation {
	return func(a, _, _ uint64) uint64 {
		negative := from.less(a, 0)
		if negative {
			a = -from.extend(a)
		}
		return m.encode(to, to.fromInteger(a, negative, m.rounding))
	}
}

func (s *statement) floatToFloat(to, from *format) operation {
	m, whole := s.floatMode(), s.take("rni", "rzi", "rmi", "rpi")
	// .ftz concerns only the side that is an f32.
	read, mode := from.reader(m.flush && from == single), roundings[whole]
	m.flush = m.flush && to == single
	return func(a, _, _ uint64) uint64 {
		x := read(a)
		if whole != "" {
			x = mode.toInteger(x)
		}
		return m.encode(to, x)
	}
}
