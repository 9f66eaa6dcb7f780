package ptxsim

import (
	"slices"
	"strings"
)

func (s *statement) space() space {
	return spaceNames[s.take("global", "shared", "shared::cta", "local", "const", "param")]
}

// ordered takes the modifiers for ordering and caching. It reports whether the
// access is one with which a thread may wait for another.
func (s *statement) ordered() bool {
	s.take("cta", "cluster", "gpu", "sys")
	s.take("weak")
	s.modifiers = slices.DeleteFunc(s.modifiers, func(m string) bool { return strings.HasPrefix(m, "L1::") || strings.HasPrefix(m, "L2::") })
	cache := s.take("ca", "cg", "cs", "lu", "cv", "wb", "wt")
	return s.take("volatile", "relaxed", "acquire", "release", "acq_rel") != "" || cache == "cv"
}

// address decodes operand i.
func (s *statement) address(i int, in space, size int) *access {
	o := s.arg(i)
	if o.kind != addressOperand {
		s.invalid("operand %d is not an address", i+1)
	}
	a := &access{space: in, offset: o.number, mask: ones(64), size: size}
	if o.name == "" {
		return a
	}
	switch sym := s.lookup(o.name); {
	case sym == nil:
		s.invalid("%s is not declared", o.name)
	case sym.kind == registerSymbol:
		if sym.bits < 32 || sym.bits < 64 && (in == global || in == generic) {
			s.invalid("%s is too narrow for a %v address", o.name, in)
		}
		if a.base = sym.slot; in != global && in != generic {
			a.mask = ones(32)
		}
	case sym.kind == paramSymbol || in != generic && in != sym.space:
		s.invalid("%s is not in %v memory", o.name, in)
	default:
		a.space, a.base, a.offset = sym.space, sym.slot, a.offset+sym.address
	}
	return a
}

func (s *statement) elements() (dataType, int) {
	t := s.dataType()
	if t == pred {
		s.invalid("memory can't hold a predicate")
	}
	switch s.take("v2", "v4") {
	case "v2":
		return t, 2
	case "v4":
		return t, 4
	}
	return t, 1
}

// paramPlace finds an element of operand i, if that is a device function's parameter.
func (s *statement) paramPlace(i, element int, t dataType) (word slot, shift uint64, ok bool) {
	o := s.arg(i)
	sym := s.lookup(o.name)
	if sym == nil || sym.kind != paramSymbol {
		return 0, 0, false
	}
	size := uint64(t.bytes())
	offset := o.number + uint64(element)*size
	if offset%size != 0 || offset >= uint64(sym.size) || offset+size > uint64(sym.size) {
		s.invalid("it is not aligned, or not within the %d bytes of %s", sym.size, o.name)
	}
	return sym.slot + slot(offset/8), offset % 8 * 8, true
}

func (s *statement) load() {
	scans := slices.Contains(s.modifiers, "cs")
	in, waits, nonCoherent := s.space(), s.ordered(), s.has("nc") || s.name == "ldu"
	typ, n := s.elements()
	var to []*symbol
	for i, o := range s.vector(0, n) {
		d := s.wideRegister(o, typ)
		if word, shift, ok := s.paramPlace(1, i, typ); ok && in == param {
			s.extension(d.slot, s.compute(opShiftRight, word, s.constant(shift), b64), typ, d.bits)
		} else {
			to = append(to, d)
		}
	}
	if to == nil {
		return
	}
	size := typ.bytes()
	a := s.address(1, in, n*size)
	a.nonCoherent = nonCoherent
	s.module.nonCoherent = s.module.nonCoherent || nonCoherent
	s.effect(func(t *thread, r []value) {
		reg, offset := t.locate(a, r)
		for i, d := range to {
			if waits && size == 8 {
				r[d.slot] = reg.loadAtomically(offset + i*size)
			} else {
				r[d.slot] = reg.load(offset+i*size, size)
			}
			if scans {
				r[d.slot].undefined = 0
			}
		}
	})
	for _, d := range to {
		if typ.kind == signed && d.bits > typ.bits {
			s.extension(d.slot, d.slot, typ, d.bits)
		}
	}
	if waits {
		s.control((*thread).poll)
	}
}

func (s *statement) store() {
	in := s.space()
	s.ordered()
	typ, n := s.elements()
	var from []slot
	for i, o := range s.vector(1, n) {
		x := s.readWide(o, typ)
		if word, shift, ok := s.paramPlace(0, i, typ); ok && in == param {
			field := typ.mask() << shift
			s.emit(instruction{op: opPermute, d: word, a: word, b: x, mask: ones(64),
				f: func(old, x, _ uint64) uint64 { return old&^field | x<<shift&field }})
		} else {
			from = append(from, x)
		}
	}
	if from == nil {
		return
	}
	size := typ.bytes()
	a := s.address(0, in, n*size)
	a.write = true
	neverPadding := typ.kind == float || size == 8
	s.effect(func(t *thread, r []value) {
		reg, offset := t.locate(a, r)
		for i, x := range from {
			if r[x].undefined != 0 && neverPadding && reg.undefined == nil && r[x].undefined == typ.mask() {
				t.useUndefined("the value")
			}
			reg.store(offset+i*size, size, r[x])
		}
	})
}

func (s *statement) cvta() {
	toSpace, in, t := s.has("to"), s.space(), s.dataType()
	if in == generic || t.bits != 64 {
		s.invalid("it needs a state space and 64 bits")
	}
	d, a := s.dst(t), s.src(1, t)
	if !toSpace {
		s.emit(instruction{op: opAdd, d: d, a: a, b: s.constant(in.window()), mask: t.mask()})
		return
	}
	s.effect(func(_ *thread, r []value) {
		// An address just before the window is where a pointer to the first variable may have been moved.
		offset := r[a].bits - in.window()
		r[d] = tainted(offset, r[a].undefined|bit(spaceOf(r[a].bits+slotBytes) != in), t.mask())
	})
}

func (s *statement) isspacep() {
	in, anyBlock := s.space(), s.has("shared::cluster")
	if anyBlock {
		in = shared
	}
	s.apply(pred, b64, 1, func(a, _, _ uint64) uint64 {
		return bit(spaceOf(a) == in && (in != shared || anyBlock || peerOf(a) == 0))
	})
}
