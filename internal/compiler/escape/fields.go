package escape

import (
	"math"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Fields is a second opinion on what a kernel reads and writes. Unlike [Flow] it
// tells apart the pointers that one object holds, as a struct of an input and an
// output does, and it merges all the calls of a function. Each may find accesses
// that never happen, so only those that both find count.
type Fields struct {
	targets map[*ir.Value]places
	// held has the pointers in each object, by offset.
	held          map[*ir.Value]map[int64]places
	returned      map[*ir.Func]map[int64]places
	read, written map[*ir.Value]bool
	changed       bool
	// budget is the steps that are left. Without any, every access is taken to happen.
	budget int
}

// places has an offset within each of some objects, which are allocations and the
// entry's parameters.
type places map[*ir.Value]int64

const (
	anyOffset  = math.MinInt64
	fieldSteps = 1 << 21
)

// AnalyzeFields takes all the functions of a program.
func AnalyzeFields(funcs []*ir.Func, entry *ir.Func) *Fields {
	a := &Fields{
		targets: map[*ir.Value]places{}, held: map[*ir.Value]map[int64]places{}, returned: map[*ir.Func]map[int64]places{},
		read: map[*ir.Value]bool{}, written: map[*ir.Value]bool{}, budget: fieldSteps,
	}
	for _, p := range entry.Params {
		a.targets[p] = places{p: anyOffset}
	}
	for a.changed = true; a.changed && a.budget > 0; {
		a.changed = false
		for _, f := range funcs {
			for v := range f.Values() {
				if a.budget--; a.budget > 0 {
					a.visit(f, v)
				}
			}
		}
	}
	return a
}

// Accesses reports whether the kernel may read and write through its entry's parameter p.
func (a *Fields) Accesses(p *ir.Value) (reads, writes bool) {
	return a.read[p] || a.budget <= 0, a.written[p] || a.budget <= 0
}

func (a *Fields) visit(f *ir.Func, v *ir.Value) {
	read, written := Accesses(v)
	a.mark(a.read, read)
	a.mark(a.written, written)
	switch {
	case v.Op == ir.Store && v.Args[1].Type == ir.Ptr:
		for object, offset := range a.targets[v.Args[0]] {
			a.add(slot(nested(a.held, object), offset), a.targets[v.Args[1]], 0)
		}
	case v.Op == ir.Move && v.Int >= ir.Ptr.Size():
		a.move(v)
	case v.Op == ir.Call:
		for i, p := range v.Callee().Params {
			a.flow(p, a.targets[v.Args[i]], 0)
		}
	case v.Op == ir.Return:
		for i, result := range v.Args {
			a.add(slot(nested(a.returned, f), int64(i)), a.targets[result], 0)
		}
	case v.Type != ir.Ptr:
	case v.Op == ir.Alloc:
		a.flow(v, places{v: 0}, 0)
	case v.Op == ir.Offset && v.Args[1].IsConst():
		a.flow(v, a.targets[v.Args[0]], v.Args[1].Int*v.Int)
	case v.Op == ir.Offset:
		a.flow(v, a.targets[v.Args[0]], anyOffset)
	case v.Op == ir.Load:
		for object, offset := range a.targets[v.Args[0]] {
			for at, held := range a.held[object] {
				if a.budget--; at == offset || at == anyOffset || offset == anyOffset {
					a.flow(v, held, 0)
				}
			}
		}
	case v.Op == ir.Result && v.Args[0].Op == ir.Call:
		a.flow(v, a.returned[v.Args[0].Callee()][v.Int], 0)
	case v.Op == ir.Phi || v.Op == ir.Select:
		for _, p := range pointers(v.Args) {
			a.flow(v, a.targets[p], 0)
		}
	}
}

func (a *Fields) mark(accessed map[*ir.Value]bool, through []*ir.Value) {
	for _, p := range through {
		for object := range a.targets[p] {
			a.budget--
			accessed[object] = true
		}
	}
}

// move copies each pointer to its own place where the offsets and the size are known.
func (a *Fields) move(v *ir.Value) {
	size := v.Args[2]
	for dst, to := range a.targets[v.Args[0]] {
		for src, from := range a.targets[v.Args[1]] {
			for at, held := range a.held[src] {
				switch a.budget--; {
				case from == anyOffset || at == anyOffset || !size.IsConst():
					a.add(slot(nested(a.held, dst), anyOffset), held, 0)
				case from <= at && at < from+size.Int:
					a.add(slot(nested(a.held, dst), shift(to, at-from)), held, 0)
				}
				if a.budget <= 0 {
					return
				}
			}
		}
	}
}

func (a *Fields) flow(v *ir.Value, from places, by int64) {
	if len(from) > 0 {
		a.add(slot(a.targets, v), from, by)
	}
}

// add shifts the places in from, and adds them. Two offsets in one object become any.
func (a *Fields) add(to, from places, by int64) {
	a.budget -= len(from)
	for object, offset := range from {
		offset = shift(offset, by)
		if old, known := to[object]; !known {
			to[object], a.changed = offset, true
		} else if old != offset && old != anyOffset {
			to[object], a.changed = anyOffset, true
		}
	}
}

func shift(offset, by int64) int64 {
	if offset == anyOffset || by == anyOffset {
		return anyOffset
	}
	return offset + by
}

func slot[K comparable](m map[K]places, key K) places {
	if m[key] == nil {
		m[key] = places{}
	}
	return m[key]
}

func nested[K comparable](m map[K]map[int64]places, key K) map[int64]places {
	if m[key] == nil {
		m[key] = map[int64]places{}
	}
	return m[key]
}
