package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxSnapshots bounds the copies that are looked at, each of which takes a walk of the function.
const maxSnapshots = 32

// dropSnapshots reads a local variable in place of its copy, if it doesn't change while that is in use.
// Go copies an array to range over it or to pass it, and a large copy keeps both out of registers.
// The copy of a part stays, since it may be read as a wider type than the part is aligned for.
func dropSnapshots(k *kernel, f *ir.Func) {
	var moves []*ir.Value
	for v := range f.Values() {
		if v.Op == ir.Move && v.Args[0].Op == ir.Alloc && v.Args[1].Op == ir.Alloc && len(moves) < maxSnapshots {
			moves = append(moves, v)
		}
	}
	dropped := false
	for _, move := range moves {
		writes, _ := privateWrites(f)
		snapshot, source := move.Args[0], move.Args[1]
		if move.Op != ir.Move || snapshot.Op != ir.Alloc || source.Op != ir.Alloc || !move.Args[2].IsConst() || !isOnlyWrite(move, writes[snapshot]) ||
			!startsWith(snapshot, move) || len(writes[source]) == 0 || changesInUse(move, writes[source]) {
			continue
		}
		for _, w := range writes[snapshot] {
			w.Delete()
		}
		source.Int = max(source.Int, snapshot.Int)
		snapshot.Replace(source)
		f.Sweep()
		dropped = true
	}
	if dropped {
		k.tidy(f)
	}
}

func usesMemoryOf(v, alloc *ir.Value) bool {
	return slices.ContainsFunc(v.Args, func(a *ir.Value) bool { return a.Root() == alloc })
}

// startsWith reports whether a move from elsewhere is the first use of an allocation, other than clearing it.
func startsWith(alloc, move *ir.Value) bool {
	values := move.Block.Values
	return alloc.Block == move.Block && move.Args[1] != alloc &&
		!slices.ContainsFunc(values[:slices.Index(values, move)], func(v *ir.Value) bool { return v.Op != ir.Zero && usesMemoryOf(v, alloc) })
}

// changesInUse reports whether a move's copy can be used after its source has been written, or allocated again.
func changesInUse(move *ir.Value, writes []localAccess) bool {
	changes := map[*ir.Value]bool{move.Args[1]: true}
	for _, w := range writes {
		changes[w.Value] = true
	}
	type state struct {
		block   *ir.Block
		changed bool
	}
	seen := map[state]bool{}
	var walk func(s state, values []*ir.Value) bool
	walk = func(s state, values []*ir.Value) bool {
		for _, v := range values {
			if v == move.Args[0] {
				return false // The copy's life has ended.
			}
			if s.changed = s.changed || changes[v]; s.changed && usesMemoryOf(v, move.Args[0]) {
				return true
			}
		}
		return slices.ContainsFunc(s.block.Succs, func(b *ir.Block) bool {
			next := state{b, s.changed}
			first := !seen[next]
			seen[next] = true
			return first && walk(next, b.Values)
		})
	}
	return walk(state{block: move.Block}, move.Block.Values[slices.Index(move.Block.Values, move)+1:])
}
