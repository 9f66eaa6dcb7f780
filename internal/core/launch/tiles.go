package launch

import (
	"encoding/binary"
	"fmt"
	"os"
	"sync"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/backend"
)

// TileSupport leads to all that kernels with tiles need. Like HeapSupport, it comes with their code.
type TileSupport struct{ planner func(*Function) *tilePlanner }

// tilePlanner finds out whether a launch can take the variant for the copy engine.
type tilePlanner struct {
	// mu is held from filling args to reading them back. What an indirect call is given must be on the
	// heap, and a launch's own arguments are not.
	mu   sync.Mutex
	args []byte
	// makeMaps fills in the hidden arguments, and reports whether the variant has those that it needs.
	// It is nil if no launch can take the variant. wantsPairs says that blocks would gain by sharing a factor.
	makeMaps func() (suits, wantsPairs bool)
}

// decideForTiles is decideAndLoad with the shared memory that the variant's tiles take.
func (b *bound) decideForTiles(d *description, from int, shape Shape, params []byte) error {
	t, general := &b.code.Tiles, b.code.General()
	if shape.SharedBytes != 0 {
		return errSharedBesideTiles(shape.SharedBytes)
	}
	if p := b.tiles; from != general && p.makeMaps != nil {
		p.mu.Lock()
		copy(p.args, params)
		suits, wantsPairs := p.makeMaps()
		copy(params, p.args)
		p.mu.Unlock()
		if shape.SharedBytes = t.EngineSharedBytes; suits {
			if err := b.decideAndLoad(d, from, &shape, params); err != nil {
				return err
			}
			if d.variant != general {
				if wantsPairs {
					pairBlocks(t, &d.grid, params)
				}
				return nil
			}
		}
	}
	shape.SharedBytes = t.SharedBytes
	return b.decideAndLoad(d, general, &shape, params)
}

func errSharedBesideTiles(bytes int) error {
	return fmt.Errorf("the shape asks for %d bytes of dynamic shared memory, all of which is for the kernel's tiles", bytes)
}

// TileBytes returns the dynamic shared memory that tiles take in the fastest variant that a launch can have.
func (f *Function) TileBytes() int {
	switch {
	case f.tiles == nil:
		return 0
	case f.tiles.makeMaps == nil:
		return f.code.Tiles.SharedBytes
	}
	return f.code.Tiles.EngineSharedBytes
}

// sectorBytes is the cache's unit. Rows that start within one take the engine three times as many requests, which then limit a
// product, and a pair of blocks makes fewer. With other rows, its waiting would cost more than that gains.
const sectorBytes = 32

// pairBlocks makes clusters of two, if the grid allows it.
func pairBlocks(t *abi.Tiles, g *backend.Grid, params []byte) {
	if g.Blocks[0]%2 == 0 && g.Cluster == [3]int{} && !g.Cooperative {
		g.Cluster = [3]int{2, 1, 1}
		binary.LittleEndian.PutUint32(params[t.Made:], binary.LittleEndian.Uint32(params[t.Made:])|abi.PairedBit)
	}
}

// BlockTiles returns it.
func BlockTiles() TileSupport { return TileSupport{newTilePlanner} }

func newTilePlanner(f *Function) *tilePlanner {
	k, p := f.code, new(tilePlanner)
	mapper, ok := f.dev.(backend.TensorMapper)
	if !ok || !mapper.HasEngine() || k.Tiles.Maps == nil || f.limits.Card != nil || os.Getenv("WEFT_TILES") == "portable" {
		return p
	}
	// A loop often launches with the same tensors, so each map is kept until it differs.
	kept := make([]struct {
		of      backend.TensorMap
		encoded [abi.TensorMapBytes]byte
		ok      bool
	}, len(k.Tiles.Maps))
	p.args = make([]byte, k.ParamBytes)
	p.makeMaps = func() (suits, wantsPairs bool) {
		var made uint32
		for i := range kept {
			m, last := &k.Tiles.Maps[i], &kept[i]
			of, ok := describeTensor(m, p.args[k.Params[m.Param].Offset:][:k.Params[m.Param].Size])
			if ok && of != last.of {
				last.of = of
				last.ok = mapper.EncodeTensorMap(&last.encoded, &last.of) == nil
			}
			if ok && last.ok {
				copy(p.args[m.Offset:], last.encoded[:])
				made |= 1 << i
				wantsPairs = wantsPairs || m.ForPair && (of.Addr|of.Strides[0])%sectorBytes != 0
			} else if !m.Store {
				return false, false
			}
		}
		binary.LittleEndian.PutUint32(p.args[k.Tiles.Made:], made)
		return true, wantsPairs
	}
	return p
}

// describeTensor reads a tensor of a plain launch: its address, length, start, sizes and strides.
// It reports whether the engine can take that layout.
func describeTensor(m *abi.TensorMap, arg []byte) (backend.TensorMap, bool) {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(arg[8*i:]) }
	const head = 3
	rank, size := (len(arg)/8-head)/2, uint64(m.ElemBytes)
	dim := func(axis int) uint64 { return word(head + axis) }
	// A dimension of one element may have any stride.
	stride := func(axis int) uint64 { return word(head+rank+axis) * size * min(dim(axis)-1, 1) }
	addr, rows, cols := word(0)+word(2)*size, dim(rank-2), dim(rank-1)
	bits, span, empty := addr|stride(rank-2), uint64(0), rows == 0 || cols == 0
	for axis := range rank - 2 {
		bits, span, empty = bits|stride(axis), span+(dim(axis)-1)*stride(axis), empty || dim(axis) == 0
	}
	if m.Store { // The engine may write the whole of a row's last piece.
		bits |= cols * size
	}
	rowBytes := stride(rank - 2)
	if rows == 1 {
		rowBytes = (cols*size + abi.TensorPiece - 1) &^ (abi.TensorPiece - 1)
	}
	return backend.TensorMap{
		Addr: addr, ElemBytes: m.ElemBytes, BoxRows: m.Rows, BoxBytes: m.Bytes,
		Dims: [3]uint64{cols, rows, span/abi.TensorPiece + 1}, Strides: [2]uint64{rowBytes, abi.TensorPiece},
	}, !empty && bits%abi.TensorPiece == 0 && (cols == 1 || stride(rank-1) == size) && rowBytes >= cols*size
}
