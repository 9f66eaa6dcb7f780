package ptxsim

import "math/bits"

// A phasedBarrier is an mbarrier. A phase ends when no arrival and no byte is pending.
type phasedBarrier struct {
	arrivals, pending, bytes int
	phase                    uint64
	// copies arrive when a thread waits for the phase to end, which is as late as they can.
	copies []boxCopy
}

func (b *phasedBarrier) tryEnd() {
	if b.pending == 0 && b.bytes == 0 {
		b.pending = b.arrivals
		b.phase++
	}
}

func (t *thread) phasedAt(a *access, r []value) *phasedBarrier {
	reg, offset := t.locate(a, r)
	return t.phasedIn(t.block.cluster.ownerOf(reg), reg, offset)
}

func (t *thread) phasedIn(owner *block, reg *region, offset int) *phasedBarrier {
	b := owner.phased[reg.base+uint64(offset)]
	if b == nil {
		t.trap(Undefined, "no barrier has been made at offset %d of %s", offset, reg.name)
	}
	return b
}

func (s *statement) mbarrier() {
	op := s.need("init", "arrive", "try_wait", "test_wait")
	anyBlock := s.need("shared", "shared::cta", "shared::cluster") == "shared::cluster"
	s.need("b64")
	switch op {
	case "init":
		at, count := s.address(0, shared, 8), s.src(1, b32)
		s.effect(func(t *thread, r []value) {
			reg, offset := t.locate(at, r)
			if reg.forget(offset, at.size); t.block.phased == nil {
				t.block.phased = map[uint64]*phasedBarrier{}
			}
			n := int(t.defined(r[count], "the count"))
			t.block.phased[reg.base+uint64(offset)] = &phasedBarrier{arrivals: n, pending: n}
		})
	case "arrive":
		d, at, bytes := s.dst(b64), s.address(1, shared, 8), s.constant(0)
		if at.anyBlock = anyBlock; s.has("expect_tx") {
			bytes = s.src(2, b32)
		}
		s.effect(func(t *thread, r []value) {
			b := t.phasedAt(at, r)
			if b.pending == 0 {
				t.trap(Illegal, "the barrier's phase has had all its arrivals")
			}
			r[d] = value{bits: b.phase}
			b.pending, b.bytes = b.pending-1, b.bytes+int(t.defined(r[bytes], "the size"))
			b.tryEnd()
		})
	default:
		s.need("parity")
		d, at, phase := s.dst(pred), s.address(1, shared, 8), s.src(2, b32)
		s.control(func(t *thread, r []value) {
			b, parity := t.phasedAt(at, r), t.defined(r[phase], "the phase")&1
			if op == "try_wait" && b.phase&1 == parity && b.copies != nil {
				for _, c := range b.copies {
					b.bytes -= c.arrive()
				}
				b.copies = nil
				b.tryEnd()
			}
			if r[d] = (value{bits: b.phase&1 ^ parity}); r[d].bits == 0 {
				t.state = yielded
			}
		})
	}
}

// elect picks the highest lane, where a GPU may pick any.
func (s *statement) elect() {
	s.need("sync")
	d, p := s.dstPair(b32)
	s.meet("elect", s.src(1, b32), nil, func(t *thread, r []value, lanes uint32) {
		leader := bits.Len32(lanes) - 1
		r[d], r[p] = value{bits: uint64(leader)}, value{bits: bit(t.lane() == leader)}
	})
}
