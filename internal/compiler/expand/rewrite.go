package expand

import (
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/support"
)

// rewriter builds each block of a function anew, with calls in place of all that isn't plain.
type rewriter struct {
	*target
	ir.Builder
	// own is set for the kernel's own code, and not the library's.
	own    bool
	arenas int
	// results stand for those of intrinsics that have been replaced.
	results map[*ir.Value][]*ir.Value

	// reporter is the function that reports a short panic.
	reporter string
	// searching is set from a block's searchStart on, and failures are those of the checks since.
	searching bool
	failures  []failure
	// report is where all of a function's short reports lead, in a large kernel.
	report *ir.Block
	// apart is the last answer to whether the lanes of a warp are in different places.
	apart *ir.Value
}

func (w *rewriter) function() {
	w.results = map[*ir.Value][]*ir.Value{}
	w.Order()
	if w.reporter = "Panic"; countReports(w.Func) > maxReports && !w.hasTileMemory() || w.uses(abi.Heap) || !w.isEntry(w.Func) {
		w.reporter = "CallPanic"
	}
	for i, b := range w.Blocks {
		values, start := b.Values, searchStart(b)
		if w.Block, b.Values, w.Loc = b, nil, nil; i == 0 && w.own {
			w.start(values)
		}
		for j, v := range values {
			v.ResolveArgs()
			w.searching = j >= start
			if w.Loc = v.Loc; !w.rewrite(v) {
				w.Block.Insert(len(w.Block.Values), v)
			}
			if isPrimitive(v, intrinsic.Exit) {
				v.Rewrite(ir.Unreachable)
				b.Unlink()
				break
			}
		}
	}
	w.finishReport()
	w.Order()
	w.Sweep()
}

// call calls a function of the library.
func (w *rewriter) call(name string, args ...*ir.Value) []*ir.Value {
	return w.generic(name, ir.Void, args...)
}

func (w *rewriter) generic(name string, t ir.Type, args ...*ir.Value) []*ir.Value {
	f := w.support(w.library(name, t))
	if w.Large && slices.Contains(bulky, name) {
		w.inlines[f] = false
	}
	return w.Call(f, args...)
}

func (w *rewriter) local(bytes int64) *ir.Value {
	return w.EmitInt(ir.Local, ir.Ptr, ir.SymbolAlign, w.Int(bytes))
}

func (w *rewriter) uses(what abi.Uses) bool { return w.Kernel.Uses&what != 0 }

// start comes before the values of the first block.
func (w *rewriter) start(values []*ir.Value) {
	if w.isEntry(w.Func) && w.Peers {
		w.call("JoinCluster")
	}
	if w.isEntry(w.Func) && w.uses(abi.Heap) {
		w.call("StartThread")
	}
	if w.isEntry(w.Func) && w.hasSlots() {
		w.call("OpenSlots")
	}
	// A plain launch's grid is small enough for 32 bits.
	width, known := ir.U64, map[ir.Register]*ir.Value{}
	if w.Variant {
		width = ir.U32
	}
	for _, v := range slices.AppendSeq(slices.Clone(values), w.Values()) {
		for i, a := range v.Args {
			name := gridFunctions[ir.Register(a.Int)]
			if a.Op != ir.Special || name == "" {
				continue
			}
			if known[ir.Register(a.Int)] == nil {
				known[ir.Register(a.Int)] = w.generic(name, width)[0]
			}
			v.Args[i] = known[ir.Register(a.Int)]
		}
	}
}

var gridFunctions = map[ir.Register]string{ir.ThreadIndex: "Integer.ThreadIndex", ir.ThreadCount: "Integer.ThreadCount"}

var exhausted = &ir.Message{Format: "out of memory: the device heap has no room for %d bytes (see cuda.WithHeapSize)", Args: string(abi.ArgInt)}

// rewrite reports whether it has put something in v's place.
func (w *rewriter) rewrite(v *ir.Value) bool {
	switch v.Op {
	case ir.Call:
		if w.own {
			v.Aux = w.copies[v.Callee()]
		} else {
			v.Aux = w.support(v.Callee())
		}
		return false
	case ir.External:
		return w.own && (w.chooseInstructions(v) || w.meet(v)) || w.intrinsic(v)
	case ir.Result:
		results := w.results[v.Args[0]]
		if results != nil {
			v.Replace(results[v.Int])
		}
		return results != nil
	case ir.Min, ir.Max, ir.Div, ir.Rem:
		return w.arithmetic(v)
	case ir.Move, ir.Zero:
		w.copyOrClear(v)
	case ir.Check:
		if w.sharesReport(v.Message(), v.Args[1:]) {
			w.checkThenReport(v)
		} else if w.searching {
			w.search(v)
		} else {
			w.check(v)
		}
	case ir.Panic:
		if w.sharesReport(v.Message(), v.Args) {
			w.jumpToReport(v.Message(), v.Args)
			break
		}
		w.panic(v.Message(), v.Args)
		v.Rewrite(ir.Unreachable)
		return false
	case ir.Site:
		v.Replace(w.site(v.Message()))
	case ir.Print:
		w.print(v)
	case ir.Poll:
		w.call("Poll")
	case ir.Watch:
		v.Replace(w.call("StartWatch")[0])
	case ir.EndWatch:
		w.call("EndWatch", v.Args...)
	case ir.Arena:
		w.arenas++
		v.Replace(w.call("Open", w.local(support.ArenaBytes))[0])
	case ir.Reset:
		w.call("Reset", v.Args...)
	case ir.Heap:
		roots := append(v.Args[2:], w.Const(ir.Ptr, 0))[0]
		v.Replace(w.call("Allocate", v.Args[0], v.Args[1], roots, w.Bool(v.MayHoldPointers()), w.site(exhausted))[0])
	case ir.Return:
		w.leave()
		return false
	default:
		return false
	}
	return true
}

func (w *rewriter) leave() {
	switch {
	case !w.own:
	case !w.isEntry(w.Func):
		for range w.arenas {
			w.call("Close")
		}
	default:
		if w.hasSlots() {
			w.call("LeaveSlots")
		}
		if w.uses(abi.Heap) {
			w.call("FreeAll")
		}
		if w.uses(abi.GridSync) {
			w.call("LeaveGrid")
		}
		if w.Peers {
			w.call("LeaveCluster")
		}
	}
}

func (w *rewriter) intrinsic(v *ir.Value) bool {
	e := v.Extern()
	switch {
	case e.Foreign != nil:
		return false
	case e.Func == intrinsic.Copy16:
		w.Emit(ir.Store, ir.Void, v.Args[0], w.Emit(ir.Load, ir.Wide, v.Args[1]))
	case intrinsic.Primitive(e.Func) != nil:
		return false
	case strings.Contains(e.Func, "."):
		w.results[v] = w.generic(e.Func, typeArgument(v), v.Args...)
	default:
		w.results[v] = w.call(e.Func, v.Args...)
	}
	return true
}

// typeArgument is that of a call's own Go function, or else the type of the numbers that it is for.
func typeArgument(call *ir.Value) ir.Type {
	switch e := call.Extern(); {
	case len(e.TypeArgs) > 0:
		return e.TypeArgs[0]
	case len(call.Args) > 1:
		return call.Args[1].Type
	default:
		return e.Results[0]
	}
}

// arithmetic replaces what no instruction does as Go defines it, or as fast as it can be done.
func (w *rewriter) arithmetic(v *ir.Value) bool {
	var name string
	t, y := v.Type, v.Args[1]
	switch {
	case v.Op == ir.Min && t.IsFloat():
		name = "Number.Min"
	case v.Op == ir.Max && t.IsFloat():
		name = "Number.Max"
	case v.Op == ir.Min || v.Op == ir.Max || !t.IsInt() || !w.own:
		return false
	case t.Size() < 4, y.IsConst() && (!y.Is(-1) || !t.IsSigned()), t.Size() == 4 && (v.NoWrap || !t.IsSigned()):
		return false
	case v.Op == ir.Div:
		name = "Integer.Divide"
	default:
		name = "Integer.Remainder"
	}
	v.Replace(w.generic(name, t, v.Args...)[0])
	return true
}

// smallCopy is the most words that are copied or cleared without a loop.
const smallCopy = 128

var words = map[int64]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}

func (w *rewriter) copyOrClear(v *ir.Value) {
	word, size := words[v.Int], v.Args[len(v.Args)-1]
	if !size.IsConst() || size.Int < 0 || size.Int > smallCopy*v.Int {
		w.generic(map[ir.Op]string{ir.Move: "Integer.Move", ir.Zero: "Integer.Clear"}[v.Op], word, v.Args...)
		return
	}
	// All is loaded before any is stored, since the two may overlap.
	held := slices.Repeat([]*ir.Value{w.Const(word, 0)}, int(size.Int/v.Int))
	for i := range held {
		if v.Op == ir.Move {
			held[i] = w.Emit(ir.Load, word, w.Field(v.Args[1], int64(i)*v.Int))
		}
	}
	for i, x := range held {
		w.Emit(ir.Store, ir.Void, w.Field(v.Args[0], int64(i)*v.Int), x)
	}
}
