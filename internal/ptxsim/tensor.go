package ptxsim

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// TensorMap describes a tensor of three dimensions to the copy engine. Its encoding is the simulator's own.
type TensorMap struct {
	Address uint64
	// Dims starts with the columns. Strides are in bytes, for the others.
	Dims    [3]uint64
	Strides [2]uint64
	// A box has one plane, and its rows are as wide as its swizzle.
	ElemBytes, BoxRows, BoxBytes uint64
}

const tensorMapAlign, pieceBytes = 64, 16

// Encode refuses what the driver does.
func (m *TensorMap) Encode(to []byte) error {
	if (m.Address|m.Strides[0]|m.Strides[1])%pieceBytes != 0 || slices.Min(m.Dims[:]) == 0 || slices.Max(m.Dims[:]) > 1<<32 ||
		m.BoxRows-1 >= 256 || !slices.Contains([]uint64{32, 64, 128}, m.BoxBytes) {
		return fmt.Errorf("the copy engine can't take %+v", *m)
	}
	_, err := binary.Encode(to, binary.LittleEndian, m)
	return err
}

// engineWork is what a thread has started on Hopper, and has not waited for.
type engineWork struct {
	// stores and products have the groups that it has committed, and then those that it is adding to.
	stores   [][]boxCopy
	products []productGroup
}

// A boxCopy moves the parts of a box that lie within its tensor.
type boxCopy struct {
	shared       *region
	offset, size int
	pieces       []boxPiece
}

// A boxPiece is up to 16 bytes, at an offset in shared memory.
type boxPiece struct {
	offset int
	global []byte
}

func (c *boxCopy) arrive() (bytes int) {
	clear(c.shared.data[c.offset:][:c.size])
	clear(c.shared.undefined[c.offset:][:c.size])
	for _, p := range c.pieces {
		copy(c.shared.data[p.offset:], p.global)
	}
	return c.size
}

func (c *boxCopy) leave() {
	for _, p := range c.pieces {
		copy(p.global, c.shared.data[p.offset:])
	}
}

// swizzle moves an address within shared memory, for rows of so many bytes.
func swizzle(address, width uint64) uint64 { return address ^ address>>3&(width-pieceBytes) }

func (s *statement) bulkCopy() {
	switch s.take("commit_group", "wait_group") {
	case "commit_group":
		s.effect(func(t *thread, _ []value) { t.stores = append(withOpenGroup(t.stores), nil) })
		return
	case "wait_group":
		s.take("read")
		recent := s.count(0)
		s.effect(func(t *thread, _ []value) {
			for ; len(t.stores) > recent+1; t.stores = t.stores[1:] {
				for _, c := range t.stores[0] {
					c.leave()
				}
			}
		})
		return
	}
	s.need("tensor")
	s.need("3d")
	s.need("global")
	if s.has("bulk_group") {
		s.need("shared::cta")
		box := s.box(0, 1, true)
		s.effect(func(t *thread, r []value) {
			t.stores = withOpenGroup(t.stores)
			t.stores[len(t.stores)-1] = append(t.stores[len(t.stores)-1], box(t, r))
		})
		return
	}
	s.need("shared::cluster")
	s.need("mbarrier::complete_tx::bytes")
	box, barrier := s.box(1, 0, false), s.address(2, shared, 8)
	multicast, mask := s.has("multicast::cluster"), s.constant(0)
	if multicast {
		mask = s.src(3, dataTypes["b16"])
	}
	s.effect(func(t *thread, r []value) {
		c := box(t, r)
		own, offset := t.locate(barrier, r)
		for _, to := range t.block.cluster.blocks {
			if multicast && t.defined(r[mask], "the mask")>>to.rank&1 == 0 || !multicast && to != t.block {
				continue
			}
			if to != t.block {
				c.shared, _ = t.peerRegion(c.shared.base | uint64(to.rank+1)<<peerShift)
			} else {
				c.shared = to.sharedRegion(c.shared.base / slotBytes)
			}
			t.checkUnread(to, c.offset, c.size)
			c.shared.forget(c.offset, c.size)
			b := t.phasedIn(to, own, offset)
			b.copies = append(b.copies, c)
		}
	})
}

func withOpenGroup[T any](groups []T) []T {
	if len(groups) == 0 {
		return make([]T, 1)
	}
	return groups
}

// box decodes a tensor map with its coordinates, and an address in shared memory.
func (s *statement) box(tensor, address int, store bool) func(*thread, []value) boxCopy {
	mapAt, sharedAt := s.address(tensor, generic, tensorMapAlign), s.address(address, shared, 128)
	var coordinates [3]slot
	if len(s.arg(tensor).elements) != len(coordinates) {
		s.invalid("it needs three coordinates")
	}
	for i, o := range s.arg(tensor).elements {
		coordinates[i] = s.read(o, b32)
	}
	return func(t *thread, r []value) boxCopy {
		var m TensorMap
		reg, offset := t.locate(mapAt, r)
		if _, err := binary.Decode(reg.data[offset:], binary.LittleEndian, &m); err != nil || m.Encode(make([]byte, 2*tensorMapAlign)) != nil {
			t.trap(Illegal, "the tensor map has not been made")
		}
		var at [3]int64
		for i, c := range coordinates {
			at[i] = int64(int32(t.defined(r[c], "a coordinate")))
		}
		firstByte := at[0] * int64(m.ElemBytes)
		if firstByte%pieceBytes != 0 || store && slices.Min(at[:]) < 0 {
			t.trap(Illegal, "a box can't start at %v", at)
		}
		c := boxCopy{size: int(m.BoxRows * m.BoxBytes)}
		if c.shared, c.offset = t.locate(sharedAt, r); c.offset+c.size > len(c.shared.data) {
			t.trap(OutOfBounds, "a box of %d bytes is out of bounds%s", c.size, c.shared.describe(c.shared.base+uint64(c.offset)))
		}
		for within := uint64(0); within < uint64(c.size); within += pieceBytes {
			row, column, plane := uint64(at[1])+within/m.BoxBytes, uint64(firstByte)+within%m.BoxBytes, uint64(at[2])
			if rowBytes := m.Dims[0] * m.ElemBytes; row < m.Dims[1] && column < rowBytes && plane < m.Dims[2] {
				piece := boxPiece{offset: int(swizzle(c.shared.base+uint64(c.offset)+within, m.BoxBytes) - c.shared.base)}
				for i := range min(rowBytes-column, pieceBytes) / m.ElemBytes {
					elem := access{space: global, offset: m.Address + plane*m.Strides[1] + row*m.Strides[0] + column + i*m.ElemBytes, mask: ones(64), size: int(m.ElemBytes), write: store}
					reg, offset := t.locate(&elem, r)
					piece.global = reg.data[offset-len(piece.global) : offset+elem.size]
				}
				c.pieces = append(c.pieces, piece)
			}
		}
		return c
	}
}

// checkEngineIsIdle comes as a thread exits.
func (t *thread) checkEngineIsIdle() {
	if slices.ContainsFunc(t.stores, func(group []boxCopy) bool { return group != nil }) {
		t.trap(Illegal, "the thread ends before its copies have left shared memory")
	}
	if len(t.products) > 1 {
		t.trap(Illegal, "the thread ends before its products")
	}
	for _, b := range t.block.phased {
		if t.block.live == 1 && b.copies != nil {
			t.trap(Illegal, "the block ends while a copy to its shared memory is under way")
		}
	}
}
