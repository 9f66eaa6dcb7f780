package opt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// After a step's barrier every warp waits for its first fragments, and the tensor cores would stand idle. So
// the last instructions of each step, whose fragments are in registers, are left for that moment of the next.
// The first step starts with such instructions on zeros, and the loop is followed by the ones that are left.

// A warp's product takes so many words of factors, and then its sums.
const productFactors = 6

// maxCarried is how many registers those fragments may take.
const maxCarried = 32

func (t *tiler) carryLastProducts() {
	for _, call := range t.calls(intrinsic.TileChangeStage) {
		loops := normalLoops(t.f)
		if c := (carrier{loops: loops, l: loops.Of(call.Block)}); c.l != nil && c.findExit() && c.findProducts() && c.isUnseen() {
			c.carry()
		}
	}
	t.tidy(t.f)
}

// carrier works on one loop.
type carrier struct {
	loops *ir.Loops
	l     *ir.Loop
	// exit has the only way out, other than by a panic.
	exit *ir.Block
	// first is the loop's first product, and last has those whose results go straight to phis. sums leads from each result to its phi.
	first *ir.Value
	last  []*ir.Value
	sums  map[*ir.Value]*ir.Value
}

func (c *carrier) findExit() bool {
	exits := slices.DeleteFunc(slices.Clone(c.l.Blocks), func(b *ir.Block) bool { return leaves(c.l, b) == nil || isDeadEnd(leaves(c.l, b)) })
	if len(exits) == 1 {
		c.exit = exits[0]
	}
	return c.exit != nil
}

// findProducts reports whether they lie in one block, and end in sums that start as zero.
func (c *carrier) findProducts() bool {
	c.sums = map[*ir.Value]*ir.Value{}
	in, results := c.l.Header.PredIndex(preheader(c.l)), map[*ir.Value]int{}
	for _, phi := range c.l.Header.Phis() {
		if start, next := phi.Args[in], phi.Args[1-in]; next.Op == ir.Result && isWarpProduct(next.Args[0]) && start.IsConst() && start.Int == 0 && c.sums[next] == nil {
			c.sums[next] = phi
			results[next.Args[0]]++
		}
	}
	factors, products := map[*ir.Value]bool{}, 0
	for v := range ir.ValuesOf(c.l.Blocks) {
		if !isWarpProduct(v) {
			continue
		}
		if c.first, products = cmp.Or(c.first, v), products+1; v.Block != c.first.Block || c.loops.Of(v.Block) != c.l {
			return false
		}
		if results[v] == len(v.ResultTypes()) {
			c.last = append(c.last, v)
			for _, a := range v.Args[:productFactors] {
				factors[a] = true
			}
		}
	}
	// If the first one's factors are such phis, this has been done.
	return len(c.last) == len(results) && 0 < len(c.last) && len(c.last) < products && len(factors) <= maxCarried && c.first.Args[0].Op != ir.Phi
}

// leavesLate reports whether the loop is left after its products, and not before them.
func (c *carrier) leavesLate() bool { return c.loops.Dominates(c.first.Block, c.exit) }

// isUnseen reports whether nothing but products reads the sums until the loop is left.
func (c *carrier) isUnseen() bool {
	phis := slices.Collect(maps.Values(c.sums))
	for v := range c.first.Block.Func.Values() {
		for i, a := range v.Args {
			isResult, isPhi := c.sums[a] != nil, a.Op == ir.Phi && slices.Contains(phis, a)
			switch {
			case !isResult && !isPhi:
			case c.l.Contains(v.Block):
				if isResult && c.sums[a] != v || isPhi && !isWarpProduct(v) {
					return false
				}
			case isResult != c.leavesLate() || !c.loops.Dominates(c.exit, placeOfUse(v, i)) || isDeadEnd(v.Block):
				return false
			}
		}
	}
	return true
}

// carry moves the last products to before the first of the next iteration, and to the loop's exit.
func (c *carrier) carry() {
	h, f, late := c.l.Header, c.l.Header.Func, c.leavesLate()
	round, held := h.PredIndex(c.l.Latches[0]), map[*ir.Value]*ir.Value{}
	within := &ir.Builder{Func: f, Block: &ir.Block{}, Loc: c.first.Loc}
	after := &ir.Builder{Func: f, Block: &ir.Block{}, Loc: c.first.Loc}
	inside, outside := map[*ir.Value][]*ir.Value{}, map[*ir.Value][]*ir.Value{}
	for _, p := range c.last {
		args := make([]*ir.Value, len(p.Args))
		for i, a := range p.Args {
			if held[a] == nil {
				held[a] = f.NewValue(ir.Phi, a.Type, f.Const(a.Type, 0), f.Const(a.Type, 0))
				held[a].Args[round] = a
				h.Insert(0, held[a])
			}
			args[i] = held[a]
		}
		inside[p] = within.Results(within.EmitAux(ir.External, p.Aux, slices.Clone(args)...), p.ResultTypes())
		if late {
			copy(args, p.Args)
		}
		outside[p] = after.Results(after.EmitAux(ir.External, p.Aux, args...), p.ResultTypes())
	}
	c.first.InsertBefore(within.Block.Values...)
	exit := c.exit.SplitEdge(leaves(c.l, c.exit))
	resultOf := map[*ir.Value]*ir.Value{}
	for result, phi := range c.sums {
		resultOf[result], resultOf[phi] = result, result
	}
	for v := range f.Values() {
		for i, a := range v.Args {
			if r := resultOf[a]; r != nil && !c.l.Contains(v.Block) {
				v.Args[i] = outside[r.Args[0]][r.Int]
			}
		}
	}
	exit.Append(after.Block.Values...)
	for result, phi := range c.sums {
		phi.Replace(inside[result.Args[0]][result.Int])
		result.Delete()
	}
	for _, p := range c.last {
		p.Delete()
	}
	f.Sweep()
}
