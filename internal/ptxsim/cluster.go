package ptxsim

import "slices"

// The address of another block's shared memory has that block's rank, plus 1, above its 32 bits. One that has only
// 32 bits has the rank at their top.
const peerShift, shortPeerShift = 40, 27

// widenPeer takes the second kind to the first.
func widenPeer(address uint64) uint64 {
	return address&ones(shortPeerShift) | address>>shortPeerShift<<peerShift
}

func peerOf(address uint64) int { return int(address >> peerShift & 0xff) }

func (s *statement) mapa() {
	short, typ := s.has("shared::cluster"), s.dataType()
	if short != (typ.bits == 32) {
		s.unsupported("an address of this width")
	}
	d, a, b := s.dst(typ), s.src(1, typ), s.src(2, b32)
	shift := map[bool]int{false: peerShift, true: shortPeerShift}[short]
	s.effect(func(t *thread, r []value) {
		address, rank := r[a].bits, r[b].bits
		wrong := !short && spaceOf(address) != shared || rank >= uint64(len(t.block.cluster.blocks))
		r[d] = tainted(address&^(0xff<<shift)|(rank+1)<<shift, r[a].undefined|r[b].undefined|bit(wrong), typ.mask())
	})
}

// ownerOf returns the block that has a region of shared memory.
func (c *cluster) ownerOf(reg *region) *block {
	return c.blocks[slices.IndexFunc(c.blocks, func(b *block) bool { return slices.Contains(b.shared, reg) })]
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
