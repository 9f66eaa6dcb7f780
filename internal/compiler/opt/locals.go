package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// indexedLocal is an allocation that is indexed by a variable, and otherwise only loaded, stored and cleared.
type indexedLocal struct {
	alloc    *ir.Value
	accesses []localAccess
	zeros    []*ir.Value
}

// localAccess is a load or a store of size bytes, at a constant offset plus those of some indices.
type localAccess struct {
	*ir.Value
	offset, size int64
	indices      []*ir.Value // Offset values
}

// maxLocalAccesses bounds the work on one allocation.
const maxLocalAccesses = 64

func indexedLocals(f *ir.Func) (locals []*indexedLocal) {
	f.Order()
	found, escaped := map[*ir.Value]*indexedLocal{}, map[*ir.Value]bool{}
	for v := range f.Values() {
		if v.Op == ir.Alloc && v.Args[0].IsConst() && v.Args[0].Int <= maxLocalBytes {
			found[v] = &indexedLocal{alloc: v}
			locals = append(locals, found[v])
		}
	}
	for v := range f.Values() {
		for i, p := range v.Args {
			switch l := found[p.Root()]; {
			case l == nil || i == 0 && v.Op == ir.Offset:
			case i == 0 && (v.Op == ir.Load || v.Op == ir.Store):
				l.accesses = append(l.accesses, accessOf(v))
			case v.Op == ir.Zero && isAtFixedOffset(p) && v.Args[1].IsConst():
				l.zeros = append(l.zeros, v)
			default:
				escaped[l.alloc] = true
			}
		}
	}
	return slices.DeleteFunc(locals, func(l *indexedLocal) bool {
		return escaped[l.alloc] || len(l.accesses) > maxLocalAccesses || !slices.ContainsFunc(l.accesses, func(a localAccess) bool { return len(a.indices) > 0 })
	})
}

func isAtFixedOffset(p *ir.Value) bool { base, _ := p.Base(); return base.Op != ir.Offset }

func accessOf(v *ir.Value) localAccess {
	a := localAccess{Value: v, size: v.Type.Size()}
	if v.Op == ir.Store {
		a.size = v.Args[1].Type.Size()
	}
	for p := v.Args[0]; ; p = p.Args[0] {
		var offset int64
		p, offset = p.Base()
		if a.offset += offset; p.Op != ir.Offset {
			return a
		}
		a.indices = append(a.indices, p)
	}
}

// reach returns the first and the last byte that an access may touch.
func (a localAccess) reach(known *ranges.Analysis) ranges.Interval {
	z := ranges.Interval{Lo: a.offset, Hi: a.offset + a.size - 1}
	for _, p := range a.indices {
		step, _ := ranges.Apply(ir.Mul, ir.I64, known.At(p.Args[1], known.Before(a.Value)), ranges.Interval{Lo: p.Int, Hi: p.Int})
		z, _ = ranges.Apply(ir.Add, ir.I64, z, step)
	}
	return z
}

// splitLocals gives registers to the fields of a variable that no index reaches,
// as to the count beside a stack's array.
func splitLocals(k *kernel, f *ir.Func) {
	locals := slices.DeleteFunc(indexedLocals(f), func(l *indexedLocal) bool {
		return !slices.ContainsFunc(l.accesses, func(a localAccess) bool { return len(a.indices) == 0 && a.Op == ir.Load })
	})
	if len(locals) == 0 {
		return
	}
	known := k.analyze(f, false)
	var moves []func()
	for _, l := range locals {
		if apart := l.unindexed(known); len(apart) > 0 {
			moves = append(moves, func() { l.moveOut(apart) })
		}
	}
	for _, move := range moves {
		move()
	}
	k.tidy(f)
}

// unindexed returns the accesses that share no byte with an indexed one, even by way of others.
func (l *indexedLocal) unindexed(known *ranges.Analysis) (apart []localAccess) {
	var taken []ranges.Interval
	for _, a := range l.accesses {
		if len(a.indices) > 0 {
			taken = append(taken, a.reach(known))
		} else {
			apart = append(apart, a)
		}
	}
	for i := 0; i < len(taken); i++ {
		apart = slices.DeleteFunc(apart, func(a localAccess) bool {
			z := a.reach(known)
			meets := z.Lo <= taken[i].Hi && taken[i].Lo <= z.Hi
			if meets {
				taken = append(taken, z)
			}
			return meets
		})
	}
	return apart
}

// moveOut has some accesses use a twin of the allocation, which is cleared wherever the original is.
func (l *indexedLocal) moveOut(accesses []localAccess) {
	f := l.alloc.Block.Func
	twin := f.Copy(l.alloc)
	l.alloc.InsertBefore(twin)
	redirect := func(v, at *ir.Value) {
		_, offset := v.Args[0].Base()
		b := &ir.Builder{Func: f, Block: &ir.Block{}, Loc: v.Loc}
		v.Args[0] = b.Field(twin, offset)
		at.InsertBefore(b.Block.Values...)
	}
	for _, a := range accesses {
		redirect(a.Value, a.Value)
	}
	for _, zero := range l.zeros {
		again := f.Copy(zero)
		redirect(again, zero)
		zero.InsertBefore(again)
	}
}
