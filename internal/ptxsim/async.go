package ptxsim

// A pendingCopy is a cp.async that has not been waited for. Until it is, the
// bytes at its destination are undefined.
type pendingCopy struct {
	to           *region
	offset, size int
	data         [16]byte
	// group counts the groups that the thread had committed before it.
	group int
}

func (s *statement) asyncCopy() {
	if s.need("async"); s.has("bulk") {
		s.bulkCopy()
		return
	}
	switch s.take("commit_group", "wait_group", "wait_all") {
	case "commit_group":
		s.effect(func(t *thread, _ []value) { t.groups++ })
	case "wait_group":
		recent := s.count(0)
		s.effect(func(t *thread, _ []value) { t.finishCopies(t.groups - recent) })
	case "wait_all":
		s.effect(func(t *thread, _ []value) { t.groups++; t.finishCopies(t.groups) })
	default:
		s.startCopy()
	}
}

// count returns operand i, which must be a number.
func (s *statement) count(i int) int {
	o := s.arg(i)
	if o.kind != scalarOperand || o.name != "" || o.number > 1<<16 {
		s.invalid("operand %d is not a small constant", i+1)
	}
	return int(o.number)
}

func (s *statement) startCopy() {
	s.need("shared", "shared::cta")
	s.need("global")
	onlyWhole, size := s.need("ca", "cg") == "cg", s.count(2)
	s.ordered()
	if size != 16 && (onlyWhole || size != 4 && size != 8) {
		s.invalid("it can't copy %d bytes", size)
	}
	to, from, length := s.address(0, shared, size), s.address(1, global, 1), s.constant(uint64(size))
	if to.write = true; len(s.operands) > 3 {
		if sym := s.lookup(s.arg(3).name); sym != nil && sym.bits == pred.bits { // It says to copy nothing.
			length = s.compute(opAnd, s.compute(opAdd, s.src(3, pred), s.constant(b32.mask()), b32), length, b32)
		} else {
			length = s.src(3, b32)
		}
	}
	s.effect(func(t *thread, r []value) {
		c := pendingCopy{size: size, group: t.groups}
		n := int(t.defined(r[length], "the size"))
		if n > size {
			t.trap(Illegal, "the source has %d bytes, and the copy %d", n, size)
		}
		if n > 0 {
			reg, offset := t.locate(from, r)
			switch address := reg.base + uint64(offset); {
			case address%uint64(size) != 0:
				t.trap(Unaligned, "a copy of %d bytes from %#x is not aligned%s", size, address, reg.describe(address))
			case copy(c.data[:n], reg.data[offset:]) < n:
				t.trap(OutOfBounds, "a copy of %d bytes from %#x is out of bounds%s", n, address, reg.describe(address))
			}
		}
		c.to, c.offset = t.locate(to, r)
		c.to.forget(c.offset, size)
		t.copies = append(t.copies, c)
	})
}

// finishCopies completes the thread's first groups.
func (t *thread) finishCopies(groups int) {
	for len(t.copies) > 0 && t.copies[0].group < groups {
		c := &t.copies[0]
		copy(c.to.data[c.offset:], c.data[:c.size])
		clear(c.to.undefined[c.offset:][:c.size])
		t.copies = t.copies[1:]
	}
}
