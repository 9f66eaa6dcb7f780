package opt

import (
	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// area is the part of an address that isn't constant: a pointer, and multiples of integers.
type area struct {
	root  *ir.Value
	terms [6]summand
}

// access is a load or store, at an offset from its area.
type access struct {
	*ir.Value
	offset int64
	typ    ir.Type
}

func (a access) overlaps(b access) bool {
	return a.offset < b.offset+b.typ.Size() && b.offset < a.offset+a.typ.Size()
}

// locate can open any sum, since an address wraps as an index does.
func locate(v *ir.Value) (area, access) {
	var where area
	var bytes sum
	p := v.Args[0]
	for ; p.Op == ir.Offset; p = p.Args[0] {
		more := bytes.plus(p.Int, flatten(p.Args[1], isAny))
		if len(more.terms) > len(where.terms) {
			break
		}
		bytes = more
	}
	where.root = p
	copy(where.terms[:], bytes.terms)
	if v.Op == ir.Store {
		return where, access{v, bytes.constant, v.Args[1].Type}
	}
	return where, access{v, bytes.constant, v.Type}
}

// slice returns the argument whose address p is, or nil.
func (k *kernel) slice(p *ir.Value) *abi.Param {
	if p == nil || p.Op != ir.Param || k.Kernel.Params[k.Inputs[p.Int].Param].Kind != abi.SliceParam {
		return nil
	}
	return &k.Kernel.Params[k.Inputs[p.Int].Param]
}
