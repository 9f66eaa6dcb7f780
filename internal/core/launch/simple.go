package launch

import (
	"encoding/binary"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// simpleParams are those of a Go kernel that takes only a few slices, and numbers of 4 or 8 bytes, as
// most do. Sorted by kind, they are packed in under half the instructions that take needs.
type simpleParams struct {
	ok           bool
	words, wides []place
	slices       []param
}

// place is where a value is in the struct of arguments, and where in the buffer. Of an integer that
// must be small, all bits are in the mask.
type place struct {
	field, offset uintptr
	mask          uint64
}

const maxSimpleSlices = 4

func simplify(params []param) (s simpleParams) {
	for _, p := range params {
		at := place{field: p.field, offset: uintptr(p.offset)}
		if p.small {
			at.mask = 1<<64 - 1
		}
		switch {
		case p.slice && p.size == sliceParamBytes && !p.object && len(s.slices) < maxSimpleSlices:
			s.slices = append(s.slices, p)
		case !p.slice && p.size == 4:
			s.words = append(s.words, at)
		case !p.slice && p.size == 8:
			s.wides = append(s.wides, at)
		default:
			return simpleParams{}
		}
	}
	s.ok = true
	return s
}

// takeSimple is take for such a kernel. It returns the number of accesses, or -1 if take would fail.
// The offsets are within the struct and the buffer, as goParams has checked.
func (b *bound) takeSimple(accesses *[maxSimpleSlices]order.Access, buffer, args unsafe.Pointer) (n, variant int) {
	var largest uint64
	for _, p := range b.simple.words {
		*(*[4]byte)(unsafe.Add(buffer, p.offset)) = *(*[4]byte)(unsafe.Add(args, p.field))
	}
	for _, p := range b.simple.wides {
		v := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(args, p.field))[:])
		binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(buffer, p.offset))[:], v)
		largest |= v & p.mask
	}
	writes := false
	for i := range b.simple.slices {
		p := &b.simple.slices[i]
		v := (*memory.View)(unsafe.Add(args, p.field))
		*(*[2]uint64)(unsafe.Add(buffer, p.offset)) = [2]uint64{v.Addr(), uint64(v.Len())}
		if p.writes && v.IsReadOnly() {
			return -1, 0
		}
		if v.Handle() != nil {
			p.access(&accesses[n], v)
			n, largest, writes = n+1, largest|uint64(v.Len()), writes || p.writes
		}
	}
	if b.fast && (largest > abi.FastLimit || n > 1 && writes && b.overlap(arguments{base: args})) {
		variant = b.code.General()
	}
	return n, variant
}
