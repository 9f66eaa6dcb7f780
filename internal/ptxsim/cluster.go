package ptxsim

import "slices"

// The address of another block's shared memory has that block's rank, plus 1, above its 32 bits.
const peerShift = 40

func peerOf(address uint64) int { return int(address >> peerShift & 0xff) }

func (s *statement) mapa() {
	if t := s.dataType(); t.bits != 64 {
		s.unsupported("an address that isn't generic")
	}
	d, a, b := s.dst(b64), s.src(1, b64), s.src(2, b32)
	s.effect(func(t *thread, r []value) {
		address, rank := r[a].bits, r[b].bits
		wrong := spaceOf(address) != shared || rank >= uint64(len(t.block.cluster.blocks))
		r[d] = tainted(address&^(0xff<<peerShift)|(rank+1)<<peerShift, r[a].undefined|r[b].undefined|bit(wrong), b64.mask())
	})
}

// peerRegion finds an address that mapa gave, and returns it as the block itself has it.
func (t *thread) peerRegion(address uint64) (*region, uint64) {
	c, rank := t.block.cluster, peerOf(address)-1
	i := slices.IndexFunc(c.blocks, func(b *block) bool { return b.rank == rank })
	switch {
	case i < 0:
		return nil, address
	case c.blocks[i].live == 0:
		t.trap(Illegal, "block %d of the cluster has ended", rank)
	case c.phase == 0 && c.blocks[i] != t.block:
		t.trap(Illegal, "block %d of the cluster may not have started, since there has been no barrier", rank)
	}
	address &= ones(peerShift)
	return c.blocks[i].sharedRegion(address / slotBytes), address
}
