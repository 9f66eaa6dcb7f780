package opt

import (
	"maps"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// maxLead bounds how far the written part of an array is followed beyond an index, or behind it.
const maxLead = 8

// trimZeroing clears only the first few elements of a local array that is filled from the
// bottom and read no further, as a stack is. Clearing it all can cost more than the walk that uses it.
func trimZeroing(k *kernel, f *ir.Func) {
	locals := slices.DeleteFunc(indexedLocals(f), func(l *indexedLocal) bool {
		return len(l.zeros) != 1 || l.zeros[0].Args[0] != l.alloc || l.zeros[0].Block != l.alloc.Block
	})
	if len(locals) == 0 {
		return
	}
	known := k.analyze(f, false)
	sizes := map[*ir.Value]int64{}
	for _, l := range locals[:min(len(locals), maxLead)] {
		stride, elements := l.asArray(known)
		for _, cleared := range []int64{0, 1, maxLead / 2} {
			if zero := l.zeros[0]; elements != nil && cleared*stride < zero.Args[1].Int && readsOnlyWritten(known, zero, cleared, elements) {
				sizes[zero] = cleared * stride
				break
			}
		}
	}
	for zero, size := range sizes {
		if zero.Args[1] = f.Const(zero.Args[1].Type, size); size == 0 {
			zero.Delete()
		} else {
			zero.Int = min(zero.Int, size&-size)
		}
	}
	f.Sweep()
	simplify(f)
}

// position is an integer plus a constant. Nil stands for zero.
type position struct {
	base *ir.Value
	plus int64
}

func positionOf(known *ranges.Analysis, v *ir.Value) (p position) {
	for {
		switch {
		case v.IsConst() && v.Int == int64(int32(v.Int)):
			return position{nil, p.plus + v.Int}
		case v.Op == ir.Convert && v.Args[0].Type.IsInt() && v.Args[0].Type != ir.U64 && known.Exact(v):
		case (v.Op == ir.Add || v.Op == ir.Sub) && v.Args[1].IsConst() && v.Args[1].Int == int64(int8(v.Args[1].Int)) && known.Exact(v):
			if v.Op == ir.Add {
				p.plus += v.Args[1].Int
			} else {
				p.plus -= v.Args[1].Int
			}
		default:
			return position{v, p.plus}
		}
		v = v.Args[0]
	}
}

// element is the place of an access in an array: which one, and which of its bytes.
type element struct {
	position
	bytes ranges.Interval
}

// asArray returns the size of an element and the place of each access, or nil if they don't agree on a size.
func (l *indexedLocal) asArray(known *ranges.Analysis) (stride int64, elements map[*ir.Value]element) {
	for _, a := range l.accesses {
		if len(a.indices) > 0 {
			stride = a.indices[0].Int
		}
	}
	elements = map[*ir.Value]element{}
	for _, a := range l.accesses {
		if stride <= 0 || a.offset < 0 || a.offset%stride+a.size > stride || len(a.indices) > 1 || len(a.indices) == 1 && a.indices[0].Int != stride {
			return 0, nil
		}
		e := element{bytes: ranges.Interval{Lo: a.offset % stride, Hi: a.offset%stride + a.size - 1}}
		if len(a.indices) == 1 {
			e.position = positionOf(known, a.indices[0].Args[1])
		}
		e.plus += a.offset / stride
		elements[a.Value] = e
	}
	return stride, elements
}

// written says, for some integers, that a field has been set in all elements below each plus a constant.
type written map[*ir.Value]int64

func (w written) reaches(known *ranges.Analysis, p position, at ranges.Point) bool {
	if lead, ok := w[p.base]; ok && p.plus <= lead {
		return true
	}
	// The prover remembers, so the order of its questions must not vary.
	for _, base := range slices.SortedFunc(maps.Keys(w), byID) {
		if base != p.base && known.AtMost(p.base, p.plus-w[base], base, at) {
			return true
		}
	}
	return false
}

func byID(x, y *ir.Value) int {
	id := func(v *ir.Value) int {
		if v == nil {
			return -1
		}
		return v.ID
	}
	return id(x) - id(y)
}

// across returns w as it is once an edge has set its target's phis.
func (w written) across(known *ranges.Analysis, from, to *ir.Block) written {
	next := maps.Clone(w)
	for _, phi := range to.Phis() {
		if delete(next, phi); !phi.Type.IsInt() {
			continue
		}
		p := positionOf(known, phi.Args[to.PredIndex(from)])
		if lead, ok := w[p.base]; ok && lead-p.plus >= -maxLead {
			next[phi] = min(lead-p.plus, maxLead)
		}
	}
	return next
}

// readsOnlyWritten reports whether each load would find what it does now, if zero cleared so many elements.
func readsOnlyWritten(known *ranges.Analysis, zero *ir.Value, cleared int64, elements map[*ir.Value]element) bool {
	done := map[ranges.Interval]bool{}
	for v := range zero.Block.Func.Values() {
		if e, ok := elements[v]; ok && v.Op == ir.Load && !done[e.bytes] {
			if done[e.bytes] = true; !fieldIsWritten(known, zero, cleared, elements, e.bytes) {
				return false
			}
		}
	}
	return true
}

// fieldIsWritten starts from the hope that each loop keeps what is known on entering it, and gives up facts until that is so.
func fieldIsWritten(known *ranges.Analysis, zero *ir.Value, cleared int64, elements map[*ir.Value]element, field ranges.Interval) bool {
	atStart := map[*ir.Block]written{zero.Block: {}}
	const maxRounds = 16
	for round := range maxRounds {
		changed := false
		for _, b := range zero.Block.Func.Blocks {
			w := maps.Clone(atStart[b])
			if w == nil {
				continue
			}
			for _, v := range b.Values {
				switch e, ok := elements[v]; {
				case v == zero:
					w = written{nil: cleared}
				case !ok:
				case v.Op == ir.Load && e.bytes == field && !w.reaches(known, position{e.base, e.plus + 1}, known.Before(v)):
					return false
				case v.Op == ir.Store && field.Within(e.bytes) && w.reaches(known, e.position, known.Before(v)):
					if lead, ok := w[e.base]; !ok || lead <= e.plus {
						w[e.base] = e.plus + 1
					}
				}
			}
			for _, s := range b.Succs {
				if !known.Dominates(zero.Block, s) {
					continue
				}
				next, old := w.across(known, b, s), atStart[s]
				for base, lead := range next {
					// A lead that keeps falling is that of some other counter.
					if before, ok := old[base]; ok && (lead >= before || round == 0 || s.ID > b.ID) {
						next[base] = min(lead, before)
					} else if old != nil {
						delete(next, base)
					}
				}
				atStart[s], changed = next, changed || s.ID <= b.ID && (old == nil || !maps.Equal(old, next))
			}
		}
		if !changed {
			return true
		}
	}
	return false
}
