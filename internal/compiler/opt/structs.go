package opt

import (
	"math/bits"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// loadStructs loads a small element of a slice whole where its first field is wanted, if most of it
// will be, even beyond a branch. One access costs what one field does, and the rest then wait for nothing.
// A larger element is taken 16 bytes at a time, but not from within a loop that looks at less, as a search does.
func loadStructs(k *kernel) {
	for _, f := range k.refinable() {
		c := &combiner{aliases: k.aliases(f), aligner: aligner{ofSlices: true}}
		type place struct {
			area
			start int64
		}
		loops, open := f.Loops(), map[place]*unit{}
		var units []*unit
		for v := range f.Values() {
			if v.Op != ir.Load || v.Block.Cold {
				continue
			}
			where, a := locate(v)
			slice := c.object(where.root)
			if k.slice(slice) == nil || !k.Inputs[slice.Int].Invariant {
				continue
			}
			elem := k.Inputs[slice.Int].ElemBytes
			size := min(elem&-elem, vectorBytes)
			if size < 4 || size <= a.typ.Size() || a.offset%a.typ.Size() != 0 {
				continue
			}
			at := place{where, a.offset & -size}
			u := open[at]
			if u == nil || !loops.Dominates(u.accesses[0].Block, v.Block) || elem > size && loops.Of(u.accesses[0].Block) != loops.Of(v.Block) {
				u = &unit{area: where, start: at.start, typ: unitTypes[bits.TrailingZeros64(uint64(vectorBytes/size))]}
				open[at], units = u, append(units, u)
			}
			u.accesses = append(u.accesses, a)
		}
		c.units = slices.DeleteFunc(units, func(u *unit) bool { return 2*u.filled() <= u.typ.Size() || !c.isAligned(u.area, u.typ) })
		if len(c.units) > 0 && k.requireMultiples(f, c.needs) {
			c.apply()
		}
	}
}
