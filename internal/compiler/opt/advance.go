package opt

import "github.com/weft-gpu/weft/internal/compiler/ir"

// advanceCounters changes a counter that is stepped before its first use, as that of a
// range loop is, into one that starts a step further. The loop then keeps one value, not two.
func advanceCounters(_ *kernel, f *ir.Func) {
	loops, uses := normalLoops(f), f.Uses()
	for _, l := range loops.All {
		h, latch := l.Header, l.Latches[0]
		back := h.PredIndex(latch)
		for _, phi := range h.Phis() {
			first, next := phi.Args[1-back], phi.Args[back]
			if uses[phi.ID] != 1 || !first.IsConst() || !phi.Type.IsInt() || next.Op != ir.Add || next.Block != h || next.Args[0] != phi || !next.Args[1].IsConst() {
				continue
			}
			stepped := f.Copy(next)
			latch.Append(stepped)
			phi.Args[1-back], phi.Args[back] = f.Const(phi.Type, first.Int+next.Args[1].Int), stepped
			next.Replace(phi)
		}
	}
	f.Sweep()
	simplify(f)
}
