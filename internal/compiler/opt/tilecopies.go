package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// These are for the asynchronous copies of streams, where there is no copy engine.

func isWarpProduct(v *ir.Value) bool {
	return isCollective(v) && slices.ContainsFunc(intrinsic.FactorTypes, func(t intrinsic.FactorType) bool { return t.Func == v.Extern().Func })
}

// delayCopies moves the copies that a step starts into its product. Ahead of that they would hold up
// its first loads from shared memory, and with those the tensor cores.
func (t *tiler) delayCopies() {
	divides := map[*ir.Block]*ir.Value{}
	commits, loops := t.calls(intrinsic.TileCommit), t.f.Loops()
	for _, commit := range commits {
		b := commit.Block
		end := slices.Index(b.Values, commit) + 1
		start := end - 1
		for start > 0 && (isCall(b.Values[start-1], intrinsic.StartCopyPart) || b.Values[start-1].IsPure()) {
			start--
		}
		group := slices.DeleteFunc(slices.Clone(b.Values[start:end]), (*ir.Value).IsPure)
		home := nextProduct(commit)
		if home == nil || len(group) == 1 || !loops.Dominates(b, home) || loops.Of(b) != loops.Of(home) {
			continue
		}
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return slices.Contains(group, v) })
		products := slices.DeleteFunc(slices.Clone(home.Values), func(v *ir.Value) bool { return !isWarpProduct(v) })
		at := products[len(products)/8]
		if divides[home] == nil {
			divides[home] = insertCall(at, intrinsic.Divide)
		}
		at.InsertBefore(group...)
	}
	for _, divide := range t.calls(intrinsic.Divide) {
		sinkPast(divide, loops)
	}
}

// sinkPast moves the arithmetic of a step to just after a point in it, if nothing needs that before.
func sinkPast(point *ir.Value, loops *ir.Loops) {
	home := point.Block
	head, needed := home.Values[:slices.Index(home.Values, point)], map[*ir.Value]bool{}
	for v := range home.Func.Values() {
		for i, a := range v.Args {
			user := placeOfUse(v, i)
			needed[a] = needed[a] || !loops.Dominates(home, user) && (!canSink(v) || !isOnTheWay(v.Block, home, loops))
		}
	}
	var sunk []*ir.Value
	for b, values := home, head; b != nil && isOnTheWay(b, home, loops); {
		for _, v := range slices.Backward(values) {
			if canSink(v) && !needed[v] {
				sunk = append(sunk, v)
				continue
			}
			for _, a := range v.Args {
				needed[a] = true
			}
		}
		if b = loops.Parent(b); b != nil {
			values = b.Values
		}
	}
	slices.Reverse(sunk)
	for _, v := range sunk {
		v.Block.Values = slices.DeleteFunc(v.Block.Values, func(w *ir.Value) bool { return w == v })
	}
	home.Insert(slices.Index(home.Values, point)+1, sunk...)
}

// placeOfUse returns the block in which v needs an argument.
func placeOfUse(v *ir.Value, arg int) *ir.Block {
	if v.Op == ir.Phi {
		return v.Block.Preds[arg]
	}
	return v.Block
}

func canSink(v *ir.Value) bool {
	return v.IsPure() && v.Op != ir.Phi && v.Op != ir.Result && v.Op != ir.External
}

// isOnTheWay reports whether b comes before home in each iteration of that one's loop.
func isOnTheWay(b, home *ir.Block, loops *ir.Loops) bool {
	return loops.Of(b) != nil && loops.Of(b) == loops.Of(home) && loops.Dominates(b, home)
}

// nextProduct returns the block that has a product and that every path from a commit comes to, before any other
// use of the commit's stream. If there is none, that is nil.
func nextProduct(commit *ir.Value) (home *ir.Block) {
	seen := map[*ir.Block]bool{}
	var walk func(b *ir.Block, from int) bool
	walk = func(b *ir.Block, from int) bool {
		rest := b.Values[from:]
		if slices.ContainsFunc(rest, func(v *ir.Value) bool {
			return (isCall(v, intrinsic.TileCommit) || isCall(v, intrinsic.TileAwaitCopies)) && (v.Args[0] == commit.Args[0] || !v.Args[0].IsConst())
		}) {
			return false
		}
		if slices.ContainsFunc(rest, isWarpProduct) {
			same := home == nil || home == b
			home = b
			return same && !slices.ContainsFunc(b.Values[:from], isWarpProduct)
		}
		return b.Last().Op != ir.Return && !slices.ContainsFunc(b.Succs, func(s *ir.Block) bool {
			isNew := !seen[s]
			seen[s] = true
			return s == commit.Block || isNew && !walk(s, 0)
		})
	}
	if !commit.Args[0].IsConst() || !walk(commit.Block, slices.Index(commit.Block.Values, commit)+1) {
		return nil
	}
	return home
}

// joinStageChanges lets one barrier serve the streams of a step.
func (t *tiler) joinStageChanges() {
	needsBarrier := func(v *ir.Value) bool {
		return isCall(v, intrinsic.StartCopyPart) || isCall(v, intrinsic.LoadSharedMatrices) || isCall(v, intrinsic.LoadShared) || v.Op == ir.Return
	}
	t.answer(intrinsic.TileChangeStage, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		if comesFirst(call, 1, needsBarrier, func(v *ir.Value) bool { return v != call && isCall(v, intrinsic.TileChangeStage) }) {
			external(b, intrinsic.BlockBarrier, nil)
		}
		return nil
	})
}

// countGroups lets a wait for a stream's copies spare the groups, of any stream, that have surely been committed since.
func (t *tiler) countGroups() {
	const most = 12
	type point struct {
		block *ir.Block
		own   int64
	}
	t.answer(intrinsic.TileAwaitCopies, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		site, fewest, seen := call.Args[0], int64(most), map[point]int64{}
		// walk goes back past so many of the site's own groups, to the one that is awaited.
		var walk func(block *ir.Block, end int, own, later int64)
		walk = func(block *ir.Block, end int, own, later int64) {
			for _, v := range slices.Backward(block.Values[:end]) {
				if !isCall(v, intrinsic.TileCommit) {
					continue
				}
				if v.Args[0] == site || !v.Args[0].IsConst() {
					if own--; own < 0 {
						fewest = min(fewest, later)
						return
					}
				}
				later++
			}
			for _, p := range block.Preds {
				if before, ok := seen[point{p, own}]; later < fewest && (!ok || later < before) {
					seen[point{p, own}] = later
					walk(p, len(p.Values), own, later)
				}
			}
		}
		if allConstant(call.Args) {
			walk(call.Block, slices.Index(call.Block.Values, call), call.Args[1].Int, 0)
		} else {
			fewest = 0
		}
		return external(b, *intrinsic.Primitive(intrinsic.WaitGroups), nil, b.Int(fewest))
	})
	t.answer(intrinsic.TileCommit, func(b *ir.Builder, _ *ir.Value) []*ir.Value {
		return external(b, *intrinsic.Primitive("CommitGroup"), nil)
	})
}
