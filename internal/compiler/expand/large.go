package expand

import (
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// The assembler takes as long over code that never runs as over any other, and most of a large kernel would be
// copies of the runtime. So there those are calls, and a function's checks share one report.

var bulky = []string{"Poll", "Reset", "Close", "Integer.Move", "Integer.Clear", "Integer.LongMove", "Integer.LongClear"}

// Functions such as math.Pow are inlined, unless one variant would have so many values in copies of those that aren't short.
const maxMathCopies, shortMath = 12000, 40

// callRepeatedMath keeps the functions of a library such as gonum, with hundreds of logarithms, from growing tenfold.
func (t *target) callRepeatedMath() {
	fastest := t.source.Entries()[len(t.source.Variants)]
	calls, copied := map[*ir.Func]int{}, 0
	for _, f := range ir.Reachable(fastest) {
		for v := range f.Values() {
			if v.Op != ir.External || !v.IsPure() || v.Extern().Foreign != nil || intrinsic.Primitive(v.Extern().Func) != nil || strings.Contains(v.Extern().Func, ".") {
				continue
			}
			if callee := t.support(t.library(v.Extern().Func, ir.Void)); callee.Size() > shortMath {
				calls[callee], copied = calls[callee]+1, copied+callee.Size()
			}
		}
	}
	for f, n := range calls {
		t.inlines[f] = t.inlines[f] && (copied <= maxMathCopies || n == 1)
	}
}

// sharesReport leaves out the entries, where a shared report could move the point at which a hot loop's threads reconverge.
// With tiles they meet at each step anyway, and a call would make ptxas wait for each product as it starts.
func (w *rewriter) sharesReport(m *ir.Message, args []*ir.Value) bool {
	return (w.Large && !w.isEntry(w.Func) || w.hasTileMemory()) && w.own && isShort(m, args)
}

func (w *rewriter) checkThenReport(check *ir.Value) {
	passed, failed := w.Block.Split(len(w.Block.Values)), w.NewBlock()
	w.Branch(check.Args[0], passed, failed)
	w.Block, failed.Cold = failed, true
	w.jumpToReport(check.Message(), check.Args[1:])
	w.Block = passed
}

func (w *rewriter) jumpToReport(m *ir.Message, args []*ir.Value) {
	record := w.record(m, args)
	if w.report == nil {
		w.report = w.NewBlock()
		for i, v := range record {
			w.report.Insert(i, w.NewValue(ir.Phi, v.Type))
		}
	}
	w.Jump(w.report)
	for i, phi := range w.report.Values {
		phi.Args = append(phi.Args, record[i])
	}
}

func (w *rewriter) finishReport() {
	if w.report != nil {
		w.Block, w.Loc, w.report.Cold = w.report, nil, true
		w.call(w.reporter, w.report.Values...)
		w.Emit(ir.Unreachable, ir.Void)
	}
}
