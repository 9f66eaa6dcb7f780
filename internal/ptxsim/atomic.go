package ptxsim

func (s *statement) atomic() {
	in, name, typ := s.space(), s.need("add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas"), s.dataType()
	s.ordered()
	s.take("noftz")
	d, first := s.temporary(), 0
	if s.name == "atom" {
		d, first = s.dst(typ), 1
	}
	a, b, c := s.address(first, in, typ.bytes()), s.src(first+1, typ), slot(0)
	if a.write = true; name == "cas" {
		c = s.src(first+2, typ)
	}
	inGlobal, inShared := s.atomicOperation(name, typ, true), s.atomicOperation(name, typ, false)
	s.control(func(t *thread, r []value) {
		reg, offset := t.locate(a, r)
		if a.space == local || a.space == generic && spaceOf(r[a.base].bits) == local {
			t.trap(Illegal, "an atomic operation on local memory")
		}
		x, y := t.defined(r[b], "the operand"), t.defined(r[c], "the operand")
		f := inShared
		if reg.undefined == nil {
			f = inGlobal
			t.grid.Atomics.Lock()
			defer t.grid.Atomics.Unlock()
		}
		old := reg.load(offset, a.size)
		updated := tainted(f(old.bits, x, y), old.undefined*bit(name != "exch"), typ.mask())
		if updated != old { // a failed compare-and-swap must not undo what the host stores
			reg.store(offset, a.size, updated)
		}
		r[d] = old
		t.poll(r)
	})
}

func (s *statement) atomicOperation(name string, t dataType, inGlobal bool) operation {
	if t.kind == float {
		if name != "add" {
			s.invalid("it doesn't take that type")
		}
		return floatOperation(name, t, floatMode{flush: inGlobal && t == f32})
	}
	switch name {
	case "exch":
		return func(_, b, _ uint64) uint64 { return b }
	case "cas":
		return func(old, b, c uint64) uint64 {
			if old == b {
				return c
			}
			return old
		}
	case "inc":
		return func(old, b, _ uint64) uint64 { return (old + 1) * bit(old < b) }
	case "dec":
		return func(old, b, _ uint64) uint64 { return min(old-1, b) }
	}
	return combiner(name, t)
}
