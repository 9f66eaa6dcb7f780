package ptx

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// A product on Hopper adds to its registers in the background. ptxas takes a copy of one for a use, and then
// waits for each of the kernel's products as it starts. So a sum keeps its registers through products and phis.

func isProduct(v *ir.Value) bool {
	return v.Op == ir.External && v.Extern().Func == intrinsic.StartProduct
}

// splitEdgesOfSums reports whether f has products. If so, the copies for a phi get a block of their own.
func splitEdgesOfSums(f *ir.Func) bool {
	if !slices.ContainsFunc(slices.Collect(f.Values()), isProduct) {
		return false
	}
	for _, b := range slices.Clone(f.Blocks) {
		for _, s := range b.Succs {
			if len(b.Succs) > 1 && len(s.Phis()) > 0 {
				b.SplitEdge(s)
			}
		}
	}
	f.Order()
	return true
}

// coalesceSums gives one register to values that pass into each other, unless both are needed at once.
func (w *writer) coalesceSums() {
	live := newLiveness(w.f)
	// All else takes these values through a wait, which copies them.
	var sums []*ir.Value
	groups := map[*ir.Value]*[]*ir.Value{}
	add := func(v *ir.Value) {
		if groups[v] == nil {
			groups[v], sums = &[]*ir.Value{v}, append(sums, v)
		}
	}
	for v := range w.f.Values() {
		if v.Op == ir.Result && isProduct(v.Args[0]) {
			add(v)
		}
	}
	for i := 0; i < len(sums); i++ { //nolint:intrange // it grows
		for _, user := range live.users[sums[i]] {
			if user.Op == ir.Phi {
				add(user)
			}
		}
	}
	for _, v := range sums {
		from := v.Args
		if v.Op == ir.Result {
			call := v.Args[0]
			from = call.Args[len(call.Args)-len(call.ResultTypes())+int(v.Int):][:1]
		}
		for _, source := range from {
			a, b := groups[v], groups[source]
			if b == nil || a == b || slices.ContainsFunc(*a, func(x *ir.Value) bool {
				return slices.ContainsFunc(*b, func(y *ir.Value) bool { return live.interfere(x, y) })
			}) {
				continue
			}
			for _, x := range *b {
				*a, groups[x] = append(*a, x), a
			}
		}
	}
	w.inPlace = map[*ir.Value]bool{}
	for _, v := range sums {
		w.registers[v], w.inPlace[v] = w.all((*groups[v])[0]), true
	}
}

// passSums is copyAtOnce for what may be in flight. If a sum can't keep its register, it has to land first.
func (w *writer) passSums(to []register, from []*ir.Value) {
	for i, v := range from {
		if w.inPlace[v] && w.reg(v) != to[i] {
			w.emit(awaitProducts, 0)
			break
		}
	}
	w.copyAtOnce(to, from)
}

// copyAtOnce sets registers of 32 bits, some of which may also be sources.
func (w *writer) copyAtOnce(to []register, from []*ir.Value) {
	sources, changed := make([]string, len(to)), map[string]bool{}
	for i, r := range to {
		sources[i] = w.bits(from[i])
		changed[r.String()] = sources[i] != r.String()
	}
	for i, source := range sources {
		if changed[source] {
			sources[i] = w.compute(b32, "mov.b32", source).String()
		}
	}
	for i, r := range to {
		if changed[r.String()] {
			w.emit("mov.b32", r, sources[i])
		}
	}
}

// liveness finds where a value is needed, when it is first asked about that one.
type liveness struct {
	users map[*ir.Value][]*ir.Value
	index map[*ir.Value]int
	// atStart has the blocks at whose start a value is needed, their phis apart.
	atStart map[*ir.Value]map[*ir.Block]bool
}

func newLiveness(f *ir.Func) *liveness {
	l := &liveness{map[*ir.Value][]*ir.Value{}, map[*ir.Value]int{}, map[*ir.Value]map[*ir.Block]bool{}}
	for v := range f.Values() {
		l.index[v] = len(l.index)
		for _, a := range v.Args {
			if a.Op == ir.Phi || a.Op == ir.Result {
				l.users[a] = append(l.users[a], v)
			}
		}
	}
	return l
}

// definer returns what sets the register of a phi or a result.
func definer(v *ir.Value) *ir.Value {
	if v.Op == ir.Result {
		return v.Args[0]
	}
	return v
}

func (l *liveness) interfere(x, y *ir.Value) bool {
	a, b := definer(x), definer(y)
	return a == b || a.Op == ir.Phi && b.Op == ir.Phi && a.Block == b.Block || l.isNeededAfter(x, b) || l.isNeededAfter(y, a)
}

func (l *liveness) isNeededAfter(v, at *ir.Value) bool {
	def := definer(v)
	if def.Block == at.Block && l.index[def] > l.index[at] {
		return false
	}
	if l.atStart[v] == nil {
		l.atStart[v] = l.blocksNeeding(v)
	}
	return (def.Block == at.Block || l.atStart[v][at.Block]) && (slices.ContainsFunc(at.Block.Succs, func(s *ir.Block) bool { return l.atStart[v][s] }) ||
		slices.ContainsFunc(l.users[v], func(user *ir.Value) bool {
			if user.Op == ir.Phi {
				edge := user.Block.PredIndex(at.Block)
				return edge >= 0 && user.Args[edge] == v
			}
			return user.Block == at.Block && l.index[user] > l.index[at]
		}))
}

func (l *liveness) blocksNeeding(v *ir.Value) map[*ir.Block]bool {
	needing := map[*ir.Block]bool{}
	var walk func(*ir.Block)
	walk = func(b *ir.Block) {
		if b != definer(v).Block && !needing[b] {
			needing[b] = true
			for _, p := range b.Preds {
				walk(p)
			}
		}
	}
	for _, user := range l.users[v] {
		for i, a := range user.Args {
			if user.Op != ir.Phi {
				walk(user.Block)
			} else if a == v {
				walk(user.Block.Preds[i])
			}
		}
	}
	return needing
}
