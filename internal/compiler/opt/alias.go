package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/escape"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// aliases says which of a function's accesses may reach the same memory.
type aliases struct {
	*kernel
	f       *ir.Func
	objects map[*ir.Value]*ir.Value
}

func (k *kernel) aliases(f *ir.Func) *aliases { return &aliases{k, f, map[*ir.Value]*ir.Value{}} }

// object returns the one parameter, allocation or symbol that p can point into, or nil.
func (a *aliases) object(p *ir.Value) *ir.Value {
	p = p.Root()
	if known, ok := a.objects[p]; ok {
		return known
	}
	var found []*ir.Value
	seen := map[*ir.Value]bool{}
	for work := []*ir.Value{p}; len(work) > 0 && len(found) < 2; work = work[1:] {
		switch v := work[0].Resolved().Root(); {
		case seen[v] || v.IsConst() || v.Type != ir.Ptr:
		case v.Op == ir.Phi || v.Op == ir.Select:
			seen[v], work = true, append(work, v.Args...)
		default:
			seen[v], found = true, append(found, v)
		}
	}
	if a.objects[p] = nil; len(found) == 1 && (found[0].Op == ir.Param || found[0].Op == ir.Alloc || found[0].Op == ir.Address) {
		a.objects[p] = found[0]
	}
	return a.objects[p]
}

// isInvariant reports whether nothing changes the memory at p while the kernel runs.
func (a *aliases) isInvariant(p *ir.Value) bool {
	switch o := a.object(p); {
	case o == nil:
		return false
	case o.Op == ir.Param && slices.Contains(a.Entries(), a.f):
		return a.Inputs[o.Int].Indirect || a.f.Variant && a.Inputs[o.Int].Invariant
	default:
		return o.Op == ir.Address && o.Symbol().Space.IsReadOnly()
	}
}

// mayShare reports whether two pointers may lead into one object, of which one is written through.
func (a *aliases) mayShare(p, q *ir.Value) bool {
	x, y := a.object(p), a.object(q)
	if x == nil || y == nil || x == y {
		return true
	}
	if y.Op == ir.Param {
		x, y = y, x
	}
	switch {
	case x.Op != ir.Param || y.Op == ir.Alloc:
		return false
	case !slices.Contains(a.Entries(), a.f):
		return true
	case y.Op == ir.Address: // The host can make a slice of a gpu.Global.
		return isGlobalVar(y)
	default:
		return !a.f.Variant
	}
}

func isGlobalVar(p *ir.Value) bool { return p.Op == ir.Address && p.Symbol().Space == ir.GlobalVar }

// mayOverlap is for two loads or stores.
func (a *aliases) mayOverlap(v, w *ir.Value) bool {
	here, x := locate(v)
	if there, y := locate(w); here == there {
		return x.overlaps(y)
	}
	return a.mayShare(v.Args[0], w.Args[0])
}

// isSame reports whether two loads or stores are of one type at one address.
func isSame(v, w *ir.Value) bool {
	here, x := locate(v)
	there, y := locate(w)
	return here == there && x.offset == y.offset && x.typ == y.typ
}

// ordersMemory reports whether v lets a thread see what others have written, or they what it has.
func ordersMemory(v *ir.Value) bool {
	return v.Op == ir.Call || v.Op == ir.Dispatch || v.Synchronizes() || v.Has(intrinsic.Fences)
}

// mayChange reports whether what a load or store has left at its address may differ after v.
func (a *aliases) mayChange(v, access *ir.Value) bool {
	switch p := access.Args[0]; {
	case a.isInvariant(p):
		return false
	case v.Op == ir.Store:
		return a.mayOverlap(v, access)
	case v.Op == ir.Alloc: // which is new memory each time
		return a.object(p) == v
	default:
		_, written := escape.Accesses(v)
		return ordersMemory(v) || slices.ContainsFunc(written, func(q *ir.Value) bool { return a.mayShare(p, q) })
	}
}

// mayWrite reports whether mayChange can hold for v at all.
func mayWrite(v *ir.Value) bool {
	_, written := escape.Accesses(v)
	return len(written) > 0 || v.Op == ir.Alloc || ordersMemory(v)
}
