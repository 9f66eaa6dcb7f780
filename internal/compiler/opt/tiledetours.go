package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/uniformity"
)

// A step of a loop with streams starts with tests that seldom hold: one for the poll, and one for each stream's
// ragged end. ptxas leaves their code in line, so each costs a jump to instructions that have yet to be fetched,
// while the block's other warps wait at the barrier. So one test stands for them all. If it holds, the block
// makes them in turn, and then starts the step again without them.

// detour is a branch to cold code that comes back, and brings no values with it.
type detour struct {
	from, join *ir.Block
	condition  *ir.Value
	ifTrue     bool
}

func detourAt(b *ir.Block, dom *ir.Dom) (d detour, ok bool) {
	if b.Last().Op != ir.If || b.Succs[0].Cold == b.Succs[1].Cold {
		return d, false
	}
	cold, join := b.Succs[0], b.Succs[1]
	if join.Cold {
		cold, join = join, cold
	}
	isOther := func(p *ir.Block) bool { return p != b && !dom.Dominates(cold, p) }
	return detour{b, join, b.Last().Args[0], cold == b.Succs[0]},
		len(cold.Preds) == 1 && len(join.Preds) > 1 && len(join.Phis()) == 0 && !slices.ContainsFunc(join.Preds, isOther)
}

// leadingDetours returns those that a loop starts with, as long as the whole block takes each or
// none does, and nothing lies ahead of them but arithmetic and waits for copies.
func leadingDetours(l *ir.Loop, u *uniformity.Analysis) (run []detour) {
	hasEffect := func(v *ir.Value) bool {
		return v.Op != ir.Phi && !v.Op.IsTerminator() && !v.CanSpeculate() && !isCall(v, intrinsic.WaitGroups)
	}
	for b := l.Header; ; {
		d, ok := detourAt(b, u.Loops.Dom)
		if !ok || u.DiffersAt(d.condition, b) || slices.ContainsFunc(b.Values, hasEffect) {
			return run
		}
		run, b = append(run, d), d.join
	}
}

func hasWarpProduct(b *ir.Block) bool { return slices.ContainsFunc(b.Values, isWarpProduct) }

// gatherDetours takes the steps that have no other branch. A longer one has less to gain, and may be short of registers.
func gatherDetours(k *kernel) {
	f := k.Entry
	if !slices.ContainsFunc(f.Blocks, hasWarpProduct) {
		return
	}
	var runs [][]detour
	u := uniformity.Among(f, k.provenGroup(f, uniformity.Block))
	for _, l := range u.Loops.All {
		if run := leadingDetours(l, u); len(run) > 1 && run[len(run)-1].join == l.Latches[0] && hasWarpProduct(l.Latches[0]) {
			runs = append(runs, run)
		}
	}
	for _, run := range runs {
		gather(run)
	}
	f.Order()
}

// gather takes detours that lead from a loop's header to the rest of its step.
func gather(run []detour) {
	header, last := run[0].from, run[len(run)-1].join
	f := header.Func
	b := &ir.Builder{Func: f, Block: header, Loc: header.Last().Loc}
	first, rest := header.Split(len(header.Values)-1), last.Split(0)
	first.Cold, last.Cold = true, true
	for _, d := range run[1:] {
		for _, v := range d.from.Values {
			if v.CanSpeculate() {
				header.Insert(len(header.Values), v)
			} else if isCall(v, intrinsic.WaitGroups) { // which does no harm twice
				rest.Insert(0, f.Copy(v))
			}
		}
		d.from.Values, d.from.Cold = slices.DeleteFunc(d.from.Values, (*ir.Value).CanSpeculate), true
	}

	taken := func(d detour) *ir.Value {
		if d.ifTrue {
			return d.condition
		}
		return b.Not(d.condition)
	}
	some := taken(run[0])
	for _, d := range run[1:] {
		some = b.Binary(ir.Or, some, taken(d))
	}
	for _, phi := range header.Phis() {
		phi.Args = append(phi.Args, phi)
	}
	fresh := f.NewValue(ir.Phi, ir.Bool, append(slices.Repeat([]*ir.Value{f.Bool(true)}, len(header.Preds)), f.Bool(false))...)
	header.Insert(0, fresh)
	b.Branch(b.Binary(ir.And, fresh, some), first, rest)

	// Unless the warp meets here, ptxas takes the whole loop for divergent, and keeps nothing in its uniform registers.
	b.Block = last
	b.EmitAux(ir.External, supportCall(intrinsic.Convene))
	b.Jump(header)
}
