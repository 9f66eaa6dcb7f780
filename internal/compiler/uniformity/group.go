package uniformity

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Scope says which threads are compared.
type Scope uint8

const (
	Warp Scope = iota
	Block
	Grid
)

// Group describes the threads that run a function together.
type Group struct {
	Scope Scope
	// Size is that of a block, or zero if it isn't known.
	Size [3]int
	// Varying has the parameters that differ between them.
	Varying map[*ir.Value]bool
	// Settled reports whether threads that make a load from one address get the same value. If it is nil,
	// they are taken to, and likewise for calls. That suits a warning, but proves nothing.
	Settled func(load *ir.Value) bool
	// Same, if not nil, picks values that are known to be the same in all of them.
	Same func(*ir.Value) bool
	// Meeting, if not nil, picks the values at which threads meet. A thread that will come
	// to no more of them is then left out.
	Meeting func(*ir.Value) bool
}

// Among finds what can differ between the threads of a group.
func Among(f *ir.Func, g Group) *Analysis {
	a := newAnalysis(f, g.source)
	if g.Meeting != nil {
		a.gone = g.pastMeetings(f)
	}
	bits := newLowBits(a, g)
	a.follow(f, func(v *ir.Value) bool { return g.isUniform(a, v) }, func(v *ir.Value) bool {
		return slices.ContainsFunc(v.Args, a.Varies) && bits.ofResult(v, maxDepth) > 0 || v.Op == ir.Load && g.Settled != nil && !g.Settled(v)
	})
	return a
}

func (g Group) source(v *ir.Value) bool {
	if g.Same != nil && g.Same(v) {
		return false
	}
	switch r := ir.Register(v.Int); v.Op {
	case ir.Special:
		return r < ir.BlockX || r == ir.ThreadIndex || g.Scope == Grid && r < ir.BlockSizeX
	case ir.Address:
		return g.Scope == Grid && (v.Symbol().Space == ir.Shared || v.Symbol().Space == ir.DynamicShared)
	case ir.External:
		return v.Has(intrinsic.Varying|intrinsic.Uniform) || g.Settled != nil && !v.IsPure()
	case ir.Call, ir.Alloc:
		return g.Settled != nil
	}
	return g.Varying[v]
}

// isUniform reports whether v is a call that gives one result to all, whatever they pass.
func (g Group) isUniform(a *Analysis, v *ir.Value) bool {
	if g.Same != nil && g.Same(v) {
		return true
	}
	if g.Scope != Warp || !OfWholeWarp(v) {
		return g.Scope != Grid && v.Has(intrinsic.Uniform)
	}
	return v.Has(intrinsic.WarpUniform) || v.Extern().Func == intrinsic.Shuffle && !a.Varies(v.Args[2]) && !a.chosenByBranch(v)
}

// OfWholeWarp reports whether v is a warp operation that is sure to be for all the lanes.
func OfWholeWarp(v *ir.Value) bool {
	return v.Has(intrinsic.WarpSync) && (v.Has(intrinsic.Tile) || v.Args[0].Is(1<<warpSize-1))
}

// pastMeetings marks the blocks from which no meeting can be reached.
func (g Group) pastMeetings(f *ir.Func) []bool {
	gone := slices.Repeat([]bool{true}, len(f.Blocks))
	var reach func(*ir.Block)
	reach = func(b *ir.Block) {
		if gone[b.ID] {
			gone[b.ID] = false
			for _, p := range b.Preds {
				reach(p)
			}
		}
	}
	for v := range f.Values() {
		if g.Meeting(v) {
			reach(v.Block)
		}
	}
	return gone
}

// IsGone reports whether the threads that come to b have made their last meeting.
func (a *Analysis) IsGone(b *ir.Block) bool { return a.gone != nil && a.gone[b.ID] }

// InStep reports whether the threads that still take part come to b together, if at all.
func (a *Analysis) InStep(b *ir.Block) bool {
	branches := map[*ir.Block]bool{}
	a.AddDivergentBranches(branches, b)
	return len(branches) == 0 && len(a.Loops.Irreducible) == 0
}

// AddDivergentBranches adds to a set those that decide whether b runs, or in which iteration.
func (a *Analysis) AddDivergentBranches(set map[*ir.Block]bool, b *ir.Block) {
	work, seen := slices.Clone(a.Controllers(b)), map[*ir.Block]bool{}
	for l := a.Loops.Of(b); l != nil; l = l.Parent {
		work = append(work, a.Controllers(l.Header)...)
	}
	for ; len(work) > 0; work = work[1:] {
		if branch := work[0]; !seen[branch] {
			if seen[branch], work = true, append(work, a.Controllers(branch)...); a.splits(branch) {
				set[branch] = true
			}
		}
	}
}
