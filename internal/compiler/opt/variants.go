package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// The names of variants. A plain one has no conditions of its own, so that a launch
// which fails another's loses little.
const (
	plainVariant = "plain"
	fastVariant  = "fast"
	narrowSuffix = "_narrow"
	wideSuffix   = "_wide"
	deepSuffix   = "_deep"
)

// These bound what variants add to the size of generated files, and to the time that they take.
const (
	maxVariants = 12
	// maxSpecialized is for all variants together.
	maxSpecialized = 24000
)

func (k *kernel) hasRoomFor(f *ir.Func) bool {
	size := f.Size()
	for _, v := range k.Variants {
		size += v.Size()
	}
	// The variants of a kernel that reads the host's variables are all assembled together.
	if k.Large && k.Image != nil && len(k.Variants) > 0 {
		size *= 4
	}
	return len(k.Variants) < maxVariants && size <= maxSpecialized && (!k.tiles || len(k.Variants) == 0)
}

// refinable returns the variants that passes should make faster at the price of conditions.
// That leaves out a plain one which is only there to fall back on.
func (k *kernel) refinable() []*ir.Func {
	if k.tiles {
		return nil
	}
	if slices.ContainsFunc(k.Variants, func(f *ir.Func) bool { return f.Name == fastVariant }) {
		return slices.Clone(k.Variants[1:])
	}
	return slices.Clone(k.Variants)
}

// refine reports whether conditions may be added to f. If f is the plain variant, a copy
// takes its place, so that what a pass has found out about f still holds.
func (k *kernel) refine(f *ir.Func) bool {
	return !k.tiles && (f.Name != plainVariant || k.fork(f, fastVariant))
}

// fork renames f, and leaves a copy for the launches that will no longer suit it.
func (k *kernel) fork(f *ir.Func, name string) bool {
	if !k.hasRoomFor(f) {
		return false
	}
	k.Variants = slices.Insert(k.Variants, slices.Index(k.Variants, f), f.Clone(f.Name))
	f.Name = name
	return true
}

// unfork undoes a fork, if f hasn't changed since.
func (k *kernel) unfork(f *ir.Func) {
	i := slices.Index(k.Variants, f)
	f.Name, k.Variants = k.Variants[i-1].Name, slices.Delete(k.Variants, i-1, i)
}

// computed is a condition that fails, as any does, if one of the kernel's steps overflows.
func computed(step int) abi.Condition { return abi.Condition{X: step, Y: step} }

// addCondition keeps the stronger of two conditions on the same steps.
func addCondition(f *ir.Func, c abi.Condition) {
	if len(f.Conditions) > 0 && c == computed(c.X) {
		return
	}
	f.Conditions = slices.DeleteFunc(f.Conditions, func(old abi.Condition) bool { return old == computed(old.X) })
	for i, old := range f.Conditions {
		if old.Test == c.Test && old.X == c.X && old.Y == c.Y && c.Test != abi.Equal {
			f.Conditions[i].N = max(old.N, c.N)
			return
		}
	}
	f.Conditions = append(f.Conditions, c)
}

// requirement is a condition whose steps the kernel doesn't have yet.
type requirement struct {
	test abi.Test
	x, y formula
	// n is for Multiple and Equal.
	n int64
}

func atMost(x, y formula) requirement { return requirement{test: abi.AtMost, x: x, y: y} }

// outcome reports whether r is the same for all launches, and if so whether it holds.
// A formula that is unknown meets no requirement.
func (r requirement) outcome() (holds, settled bool) {
	if !r.x.known || r.test == abi.AtMost && !r.y.known {
		return false, true
	}
	if r.test != abi.AtMost {
		return false, false
	}
	x, y := r.x.interval(), r.y.interval()
	if r.x.node == r.y.node {
		return r.x.plus <= r.y.plus, r.x.plus > r.y.plus || !r.x.mayOverflow()
	}
	return x.Hi <= y.Lo, x.Lo > y.Hi || x.Hi <= y.Lo && !r.x.mayOverflow() && !r.y.mayOverflow()
}

func (l *stepList) condition(r requirement) abi.Condition {
	switch {
	case r.test != abi.AtMost:
		return abi.Condition{Test: r.test, X: l.index(r.x), N: r.n}
	case r.x.node == r.y.node:
		return computed(l.index(r.x))
	default:
		return abi.Condition{X: l.index(r.x.bare()), Y: l.index(r.y.bare()), N: r.x.plus - r.y.plus}
	}
}

// demands reports whether r is among f's conditions.
func (k *kernel) demands(f *ir.Func, r requirement) bool {
	steps := stepList{steps: slices.Clone(k.Kernel.Steps)}
	return slices.Contains(f.Conditions, steps.condition(r))
}

// require makes requirements conditions of f, which it refines if need be. It does nothing,
// and returns false, if one can't hold or there is no room.
func (k *kernel) require(f *ir.Func, list ...requirement) bool {
	steps := stepList{steps: slices.Clone(k.Kernel.Steps)}
	var conditions []abi.Condition
	for _, r := range list {
		switch holds, settled := r.outcome(); {
		case settled && !holds:
			return false
		case !settled:
			conditions = append(conditions, steps.condition(r))
		}
	}
	if len(steps.steps) > abi.MaxSteps || len(conditions) > 0 && !k.refine(f) {
		return false
	}
	k.Kernel.Steps = steps.steps
	for _, c := range conditions {
		addCondition(f, c)
	}
	return true
}
