package cpu

import (
	"unsafe" // shared memory is bytes, and holds no pointers

	"github.com/weft-gpu/weft/internal/abi"
)

// ClusterRank numbers the blocks of a cluster, with X changing fastest.
func (t Thread) ClusterRank() int {
	b, c := t.Block(), t.ClusterSize()
	return c.index(Dim{b.X % c.X, b.Y % c.Y, b.Z % c.Z})
}

// Peer returns the place in a block's shared memory that p has in that of any block of
// the cluster, or nil if p is not there. A gang keeps all its blocks' memory until its batch ends.
func (t Thread) Peer(p unsafe.Pointer, rank int) unsafe.Pointer {
	w := t.w
	w.require(abi.ClusterSync)
	size := w.launch.cluster.count()
	own := w.home % size
	blocks := w.gang.blocks[w.home-own:][:size]
	for i := range blocks {
		for _, e := range blocks[(own+i)%size].shared.list() {
			bytes := w.launch.SharedBytes
			if e.key.typ != nil {
				bytes = int(e.key.typ.Size())
			}
			if offset := uintptr(p) - uintptr(e.value.memory); offset <= uintptr(bytes) {
				return unsafe.Add(blocks[rank].shared.get(e.key, func() piece { return newPiece(bytes, e.value.elem) }).memory, offset)
			}
		}
	}
	return nil
}
