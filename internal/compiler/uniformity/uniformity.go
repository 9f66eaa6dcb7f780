// Package uniformity finds which values of a function can differ between threads,
// and which branches can send threads different ways.
//
// A value varies if it is a source, such as the thread's index, if an argument
// varies, or if a divergent branch chooses it:
//
//	x := 0
//	if t.Local().X < 4 { // a divergent branch
//		x = 1
//	}
//	// x varies, though 0 and 1 are uniform
//
// Paths that panic are left out, since the launch has then failed.
package uniformity

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Analysis is about one function. It holds until the function changes.
type Analysis struct {
	Loops  *ir.Loops
	varies []bool
	// controllers has, for each block, the branches that decide whether it runs.
	controllers [][]*ir.Block
	source      func(*ir.Value) bool
}

// InBlock finds what can differ between the threads of a block, given the parameters
// that do. It takes a load from a uniform address, and a call with uniform arguments,
// to be uniform. That suits a warning, but doesn't prove that a value is uniform.
func InBlock(f *ir.Func, varying map[*ir.Value]bool) *Analysis {
	return Analyze(f, func(v *ir.Value) bool {
		if v.Op == ir.Special {
			return ir.Register(v.Int) < ir.BlockX || ir.Register(v.Int) == ir.ThreadIndex
		}
		return varying[v] || v.Has(intrinsic.Varying)
	}, func(v *ir.Value) bool { return v.Has(intrinsic.Uniform) })
}

// Analyze orders f's blocks and follows the values for which source holds. Those
// for which uniform holds never vary.
func Analyze(f *ir.Func, source, uniform func(*ir.Value) bool) *Analysis {
	a := &Analysis{Loops: f.Loops(), varies: make([]bool, f.NumValues), source: source}
	a.controllers = controlDependences(f)
	for changed := true; changed; {
		changed = false
		for v := range f.Values() {
			if !a.varies[v.ID] && !uniform(v) && (source(v) || slices.ContainsFunc(v.Args, a.Varies) || a.chosenByBranch(v)) {
				a.varies[v.ID], changed = true, true
			}
		}
	}
	return a
}

// Varies reports whether v depends on a source. A branch that does is divergent.
func (a *Analysis) Varies(v *ir.Value) bool {
	if v.Block == nil {
		return a.source(v)
	}
	return a.varies[v.ID]
}

// Controllers returns the blocks on whose branches b is directly control dependent.
func (a *Analysis) Controllers(b *ir.Block) []*ir.Block { return a.controllers[b.ID] }

// HasDivergentExit reports whether threads can leave a loop in different iterations.
func (a *Analysis) HasDivergentExit(l *ir.Loop) bool {
	return a.DivergentBranch(l.Header, l.Contains) != nil
}

// DivergentBranch returns a block whose divergent branch decides whether b runs,
// or nil. It considers only the blocks for which among holds.
func (a *Analysis) DivergentBranch(b *ir.Block, among func(*ir.Block) bool) *ir.Block {
	seen := map[*ir.Block]bool{}
	for work := slices.Clone(a.Controllers(b)); len(work) > 0; work = work[1:] {
		if branch := work[0]; !seen[branch] && among(branch) {
			if a.Varies(branch.Last()) {
				return branch
			}
			seen[branch] = true
			work = append(work, a.Controllers(branch)...)
		}
	}
	return nil
}

// chosenByBranch reports whether a divergent branch selects a phi's argument,
// or the iteration from which v takes a value out of a loop.
func (a *Analysis) chosenByBranch(v *ir.Value) bool {
	for _, arg := range v.Args {
		for l := a.Loops.Of(arg.Block); l != nil && !l.Contains(v.Block); l = l.Parent {
			if a.HasDivergentExit(l) {
				return true
			}
		}
	}
	if v.Op != ir.Phi {
		return false
	}
	top := a.Loops.Parent(v.Block)
	if l := a.Loops.Of(v.Block); l != nil && l.Header == v.Block {
		if !slices.ContainsFunc(l.Latches, func(p *ir.Block) bool {
			return v.Args[v.Block.PredIndex(p)] != v.Args[v.Block.PredIndex(l.Latches[0])]
		}) && len(v.Args) == len(l.Latches)+1 {
			return false
		}
	}
	within := func(b *ir.Block) bool { return a.Loops.Dominates(top, b) }
	return slices.ContainsFunc(v.Block.Preds, func(p *ir.Block) bool {
		return a.Varies(p.Last()) || a.DivergentBranch(p, within) != nil
	})
}
