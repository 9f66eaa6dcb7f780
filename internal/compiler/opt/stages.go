package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// group is checks that can be made where the first stands, in a few stages. Each stage
// starts the loads that are safe by then, and tests what doesn't depend on a later one's.
type group struct {
	checks []*ir.Value
	// values are those from the first check on that can be computed ahead of their place, in order.
	values []*ir.Value
	// stage has the first stage in which each value from the first check on can be computed, or never.
	stage map[*ir.Value]int
	// passed is the first stage after the checks so far, and tested has that for each index and length.
	passed int
	tested map[[2]*ir.Value]int
}

const (
	maxStages = 4
	never     = maxStages + 1
	// maxDetour bounds the blocks of a branch that a group reaches across.
	maxDetour = 8
	// maxEarlyWords bounds the registers that loads may take from a later block.
	maxEarlyWords = 24
)

// grouper divides a function's checks into groups.
type grouper struct {
	*kernel
	*ranges.Analysis
	memory *aliases
	groups []*group
	open   *group
	// earlyWords counts what the open group loads beyond its first block.
	earlyWords int
}

func findGroups(k *kernel, f *ir.Func, a *ranges.Analysis) []*group {
	g := &grouper{kernel: k, Analysis: a, memory: k.aliases(f)}
	seen := map[*ir.Block]bool{}
	for _, b := range f.Blocks {
		for g.open = nil; b != nil && !b.Cold && !seen[b]; b = g.across(b) {
			seen[b] = true
			for _, v := range b.Values[:len(b.Values)-1] {
				g.visit(v)
			}
		}
	}
	return g.groups
}

// isSkippable reports whether neither other threads nor the host could tell that a panic came before v.
func isSkippable(v *ir.Value) bool {
	return v.IsRemovable() || v.Op == ir.Store || v.Op == ir.Move || v.Op == ir.Zero || v.Op == ir.Assume
}

// across returns the block at which the sides of b's branch join, if a group is open and can go on there.
func (g *grouper) across(b *ir.Block) *ir.Block {
	if g.open == nil || b.Last().Op != ir.If {
		return nil
	}
	between := []*ir.Block{b}
	for next := slices.Clone(b.Succs); len(between) <= maxDetour; {
		slices.SortFunc(next, func(x, y *ir.Block) int { return x.ID - y.ID })
		next = slices.Compact(next)
		side := next[0]
		if side.ID <= between[len(between)-1].ID || slices.ContainsFunc(side.Preds, func(p *ir.Block) bool { return !slices.Contains(between, p) }) {
			return nil
		}
		if len(next) == 1 {
			return side
		}
		if len(side.Succs) == 0 || slices.ContainsFunc(side.Values[:len(side.Values)-1], func(v *ir.Value) bool { return !isSkippable(v) }) {
			return nil
		}
		between, next = append(between, side), append(next[1:], side.Succs...)
	}
	return nil
}

func (g *grouper) visit(v *ir.Value) {
	switch open := g.open; {
	case v.Op == ir.Check:
		if open == nil || open.ready(v) >= maxStages || g.earlyWords > maxEarlyWords {
			open = &group{stage: map[*ir.Value]int{}, tested: map[[2]*ir.Value]int{}}
			g.open, g.groups, g.earlyWords = open, append(g.groups, open), 0
		}
		stage := open.ready(v)
		open.checks, open.stage[v], open.passed = append(open.checks, v), stage, max(open.passed, stage+1)
		if v.Args[0].Op == ir.Below {
			open.tested[[2]*ir.Value(v.Args[0].Args)] = stage + 1
		}
	case open == nil:
	case !isSkippable(v):
		g.open = nil
	default:
		if open.stage[v] = max(open.ready(v), g.safeFrom(v)); open.stage[v] < never {
			open.values = append(open.values, v)
		}
	}
}

// ready returns the first stage that has v's arguments.
func (g *group) ready(v *ir.Value) (stage int) {
	for _, a := range v.Args {
		stage = max(stage, g.stage[a])
	}
	return stage
}

// safeFrom returns the first stage in which v can do no harm, and gives what it would in its place.
func (g *grouper) safeFrom(v *ir.Value) int {
	open := g.open
	switch {
	case v.CanSpeculate() || v.Op == ir.Part:
		return 0
	case v.Op == ir.Div || v.Op == ir.Rem:
		return open.passed
	case v.Op != ir.Load || !g.memory.isInvariant(v.Args[0]):
		return never
	case v.Block != open.checks[0].Block:
		if g.earlyWords += int(v.Type.Size()+3) / 4; g.earlyWords > maxEarlyWords {
			return never
		}
	}
	// Any earlier check may be why a load has none, unless something else shows it to be within its slice.
	key, ok := g.elementOf(v)
	if !ok {
		return open.passed
	}
	if stage, ok := open.tested[key]; ok {
		return stage
	}
	if at := g.Before(v); g.AtMost(nil, 0, key[0], at) && g.AtMost(key[0], 1, key[1], at) {
		return 0
	}
	return open.passed
}

// elementOf returns the index and the length of the slice argument whose element a load is from.
func (k *kernel) elementOf(load *ir.Value) (key [2]*ir.Value, ok bool) {
	p, offset := load.Args[0].Base()
	if p.Op != ir.Offset || k.slice(p.Args[0]) == nil {
		return key, false
	}
	slice := p.Args[0].Int
	if p.Int != k.Inputs[slice].ElemBytes || offset < 0 || offset+load.Type.Size() > p.Int {
		return key, false
	}
	return [2]*ir.Value{p.Args[1], load.Block.Func.Params[slice+1]}, true
}
