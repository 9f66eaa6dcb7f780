package opt

import (
	"maps"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// On Hopper a product runs in the background, and a thread can wait for all but its latest few. Each wait
// is put off until a result is read, or a factor's memory is given back, and spares as many as it can.

// running is a product that may not have ended.
type running struct {
	product *ir.Value
	// passed says, for each factor, that its stream has moved on since.
	passed [2]bool
}

// flight has, for each, the fewest products that may have started after it.
type flight map[running]int64

// noWait is more than any wait spares.
const noWait = 7

// factorsIn reports which of a product's factors may be in a site's room.
func factorsIn(product, site *ir.Value) (in [2]bool) {
	for i, own := range product.Args[intrinsic.ProductLeftSite:][:2] {
		in[i] = slices.Contains(origins(own), site) || !allConstant(origins(own)) || !site.IsConst()
	}
	return in
}

// waitPlan has the number of products that each wait spares.
type waitPlan map[*ir.Value]int64

// step takes a flight past v.
func (plan waitPlan) step(now flight, v *ir.Value) flight {
	spared, waits := plan[v]
	if !waits && !isCall(v, intrinsic.TileProduct) && !isCall(v, intrinsic.TileRetire) {
		return now
	}
	next := flight{}
	for r, later := range now {
		switch {
		case waits && later >= spared:
			continue
		case isCall(v, intrinsic.TileProduct):
			later = min(later+1, noWait-1)
		case isCall(v, intrinsic.TileRetire):
			in := factorsIn(r.product, v.Args[0])
			r.passed = [2]bool{r.passed[0] || in[0], r.passed[1] || in[1]}
		}
		next.add(r, later)
	}
	if isCall(v, intrinsic.TileProduct) {
		next[running{product: v}] = 0
	}
	return next
}

func (f flight) add(r running, later int64) {
	if old, ok := f[r]; !ok || later < old {
		f[r] = later
	}
}

// flights returns what may be running before each of the tiler's operations.
func (plan waitPlan) flights(f *ir.Func) map[*ir.Value]flight {
	before, atEnd := map[*ir.Value]flight{}, make([]flight, f.NumBlocks)
	for changed := true; changed; {
		changed = false
		for _, b := range f.Blocks {
			now := flight{}
			for _, p := range b.Preds {
				for r, later := range atEnd[p.ID] {
					now.add(r, later)
				}
			}
			for _, v := range b.Values {
				if isForTiler(v) {
					before[v], now = now, plan.step(now, v)
				}
			}
			changed = changed || !maps.Equal(now, atEnd[b.ID])
			atEnd[b.ID] = now
		}
	}
	return before
}

// mostSpared is for a wait that must end the products for which ends holds.
func (f flight) mostSpared(ends func(running) bool) int64 {
	spared := int64(noWait)
	for r, later := range f {
		if ends(r) {
			spared = min(spared, later)
		}
	}
	return spared
}

// tighten makes the waits at some calls end what they must. It goes one at a time, since one may serve for the next.
func (plan waitPlan) tighten(f *ir.Func, calls []*ir.Value, ends func(call *ir.Value, r running) bool) {
	for changed := true; changed; {
		before := plan.flights(f)
		changed = slices.ContainsFunc(calls, func(v *ir.Value) bool {
			spared := before[v].mostSpared(func(r running) bool { return ends(v, r) })
			if old, ok := plan[v]; spared == noWait || ok && old <= spared {
				return false
			}
			plan[v] = spared
			return true
		})
	}
}

// productsBehind returns those whose result a tile may be.
func productsBehind(tile *ir.Value) (products []*ir.Value) {
	for _, v := range origins(tile) {
		if v.Op == ir.Result && isCall(v.Args[0], intrinsic.TileProduct) {
			products = append(products, v.Args[0])
		}
	}
	return products
}

// awaitFactorsOnce leaves out each wait for a single factor that another has come before.
func (t *tiler) awaitFactorsOnce() {
	calls, dom := t.calls(intrinsic.TileAwaitFactor), t.f.Dominators()
	t.answer(intrinsic.TileAwaitFactor, func(b *ir.Builder, call *ir.Value) []*ir.Value {
		if !slices.ContainsFunc(calls[:slices.Index(calls, call)], func(v *ir.Value) bool {
			return slices.Equal(v.Args, call.Args) && dom.Dominates(v.Block, call.Block)
		}) {
			external(b, intrinsic.Collective(intrinsic.AwaitSlot), nil, b.Bool(false), call.Args[0], b.Const(ir.U32, 0), call.Args[1])
		}
		return nil
	})
}

// tileMerge marks an edge along which a tile must not be in flight.
const tileMerge = "tile.merge"

// markMerges finds where a sum leaves its loop, or joins another value other than at a loop's start. If it
// were in flight there, ptxas would wait for each product of the kernel as it starts.
func (t *tiler) markMerges() {
	type edge struct{ from, to *ir.Block }
	var edges []edge
	tiles, loops := map[edge][]*ir.Value{}, t.f.Loops()
	mark := func(e edge, tile *ir.Value) {
		if tiles[e] == nil {
			edges = append(edges, e)
		}
		tiles[e] = append(tiles[e], tile)
	}
	for v := range t.f.Values() {
		l := loops.Of(v.Block)
		switch {
		case v.Op != ir.Phi || productsBehind(v) == nil:
		case l == nil || l.Header != v.Block:
			for i, p := range v.Block.Preds {
				mark(edge{p, v.Block}, v.Args[i])
			}
		default:
			for _, b := range l.Blocks {
				if exit := leaves(l, b); exit != nil && !isDeadEnd(exit) {
					mark(edge{b, exit}, v)
				}
			}
		}
	}
	for _, e := range edges {
		b, place := before(e.from.SplitEdge(e.to), e.from.Last().Loc)
		for _, tile := range tiles[e] {
			external(b, intrinsic.Intrinsic{Func: tileMerge, Effects: intrinsic.Ordered}, nil, tile)
		}
		place()
	}
}

// landBeforeMerges is for those that later passes have made: the rotation of a loop leaves one ahead of the wait at its exit.
func landBeforeMerges(f *ir.Func) {
	loops := f.Loops()
	for _, b := range slices.Clone(f.Blocks) {
		if l := loops.Of(b); l != nil && l.Header == b {
			continue
		}
		for i, p := range slices.Clone(b.Preds) {
			if slices.ContainsFunc(b.Phis(), func(phi *ir.Value) bool {
				return phi.Args[i].Op == ir.Result && isCall(phi.Args[i].Args[0], intrinsic.StartProduct)
			}) {
				insertCall(p.SplitEdge(b).Last(), intrinsic.AwaitProducts, f.Int(0))
			}
		}
	}
	f.Order()
}

// planWaits puts in the waits for memory, and returns those for results.
func (t *tiler) planWaits() waitPlan {
	plan := waitPlan{}
	if !t.hopper {
		return plan
	}
	reads := func(call *ir.Value, r running) bool { return factorsIn(r.product, call.Args[0]) != [2]bool{} }
	t.awaitFactorsOnce()
	t.markMerges()
	t.f.Order()
	plan.tighten(t.f, slices.Collect(t.f.Values()), func(call *ir.Value, r running) bool {
		return (isCall(call, intrinsic.TileUnpack) || isCall(call, tileMerge)) && slices.Contains(productsBehind(call.Args[0]), r.product) ||
			isCall(call, intrinsic.TileRetireAll) && reads(call, r)
	})

	// If freeing a stream's latest stage would leave the tensor cores idle, it frees the one before.
	retires, before, lags := t.calls(intrinsic.TileRetire), plan.flights(t.f), map[*ir.Value]bool{}
	for _, v := range retires {
		if site := v.Args[0]; site.IsConst() && t.stages[site.Int-1] > 2 && before[v].mostSpared(func(r running) bool { return reads(v, r) }) == 0 {
			lags[site] = true
		}
	}
	plan.tighten(t.f, retires, func(call *ir.Value, r running) bool {
		in := factorsIn(r.product, call.Args[0])
		return !lags[call.Args[0]] && reads(call, r) || in[0] && r.passed[0] || in[1] && r.passed[1]
	})
	wait := func(b *ir.Builder, call *ir.Value) []*ir.Value {
		if spared, ok := plan[call]; ok {
			external(b, intrinsic.Collective(intrinsic.AwaitProducts), nil, b.Int(spared))
		}
		return []*ir.Value{b.Int(map[bool]int64{false: 1, true: 2}[lags[call.Args[0]]])}
	}
	t.answer(intrinsic.TileRetire, wait)
	t.answer(intrinsic.TileRetireAll, wait)
	t.answer(tileMerge, wait)
	t.tidy(t.f)
	return plan
}
