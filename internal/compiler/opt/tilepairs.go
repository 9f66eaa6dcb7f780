package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/uniformity"
)

// Two blocks that share a stream wait for each other at each of its steps. So they must be sure to take the
// same steps, unless one of them ends. Cover says what is the same in both, and the rest follows as for threads.

// IsPaired returns whether the launcher has made pairs of blocks.
func IsPaired(b *ir.Builder, t *abi.Tiles) *ir.Value {
	if !t.HasPairs() {
		return b.Bool(false)
	}
	return isMade(b, t, abi.PairedBit)
}

// startPairing gives package tile its variable, whose first value is not known until the arguments are laid out.
func (t *tiler) startPairing() {
	if !t.hopper {
		return
	}
	variable := t.atEntry(func(b *ir.Builder) *ir.Value {
		p := b.EmitInt(ir.Alloc, ir.Ptr, ir.Bool.Size(), b.Int(ir.Bool.Size()))
		b.Emit(ir.Store, ir.Void, p, external(b, *intrinsic.Primitive(intrinsic.IsPaired), []ir.Type{ir.Bool})[0])
		return p
	})
	t.answer(intrinsic.TilePairing, func(*ir.Builder, *ir.Value) []*ir.Value { return []*ir.Value{variable} })
}

// findSharedStreams tells package tile which they are.
func (t *tiler) findSharedStreams() {
	if !t.hopper {
		return
	}
	g := t.provenGroup(t.f, uniformity.Grid)
	g.Same = func(v *ir.Value) bool {
		return isCall(v, intrinsic.TileAlike) || v.Op == ir.Special && ir.BlockX < ir.Register(v.Int) && ir.Register(v.Int) < ir.BlockSizeX
	}
	u, apart := uniformity.Among(t.f, g), map[*ir.Value]bool{}
	none := len(t.calls(intrinsic.TileAlike)) == 0 || t.mayNoticePairs()
	for _, call := range t.calls(intrinsic.TileIsShared) {
		sites := origins(call.Args[0])
		none = none || len(sites) > 1
		if !u.InStep(call.Block) || slices.ContainsFunc(call.Args[1:], func(a *ir.Value) bool { return u.DiffersAt(a, call.Block) }) {
			apart[sites[0]] = true
		}
	}
	t.answer(intrinsic.TileIsShared, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		return []*ir.Value{b.Bool(!none && !apart[origins(call.Args[0])[0]])}
	})
	t.keepFirstArgument(intrinsic.TileAlike)
	t.keepFirstArgument(intrinsic.TileStaysPaired)
	t.tidy(t.f)
}

// mayNoticePairs reports whether the kernel may ask about its cluster, or wait for another block.
func (t *tiler) mayNoticePairs() bool {
	return t.Peers || slices.ContainsFunc(ir.Reachable(t.f), func(f *ir.Func) bool {
		return f.Recursive || slices.ContainsFunc(slices.Collect(f.Values()), func(v *ir.Value) bool {
			return v.IsOpaque() || v.Op == ir.External && !isForTiler(v) &&
				(v.Extern().Uses&(abi.Atomics|abi.GridSync|abi.ClusterSync) != 0 || slices.Contains(intrinsic.ClusterQuestions, v.Extern().Func))
		})
	})
}
