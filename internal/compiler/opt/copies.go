package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// dropArgumentCopies reads a large argument where it is. Go copies one whose address is
// taken, as by a method with a pointer receiver, and each thread would keep that copy in local memory.
func dropArgumentCopies(k *kernel) {
	f := k.Entry
	if !slices.ContainsFunc(k.Inputs, func(in ir.Input) bool { return in.Indirect }) {
		return
	}
	writes, _ := privateWrites(f)
	// In the first block a write comes before all that is in the others.
	read := map[*ir.Value]bool{}
	for _, v := range slices.Clone(f.Blocks[0].Values) {
		switch v.Op {
		case ir.Load:
			read[v.Args[0].Root()] = true
		case ir.Move:
			local, argument := v.Args[0], v.Args[1]
			read[argument.Root()] = true
			if argument.Op != ir.Param || !k.Inputs[argument.Int].Indirect || read[local] || !isOnlyWrite(v, writes[local]) {
				continue
			}
			for _, w := range writes[local] {
				w.Delete()
			}
			local.Replace(argument)
		}
	}
	f.Sweep()
	k.tidy(f)
}

// isOnlyWrite reports whether a move fills an allocation, whose other writes only clear it beforehand.
func isOnlyWrite(move *ir.Value, writes []localAccess) bool {
	before := move.Block.Values[:slices.Index(move.Block.Values, move)]
	return len(writes) > 0 && move.Args[0].Args[0].Is(move.Args[2].Int) && !slices.ContainsFunc(writes, func(w localAccess) bool {
		return w.Value != move && (w.Op != ir.Zero || !slices.Contains(before, w.Value))
	})
}
