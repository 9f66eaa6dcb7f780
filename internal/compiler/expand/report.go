package expand

import (
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/opt"
)

type siteKey struct {
	file    string
	line    int
	message ir.Message
}

// site returns the index of a message at the current place. A message that differs
// for negative numbers takes the next index too.
func (w *rewriter) site(m *ir.Message) *ir.Value {
	key, k := siteKey{message: *m}, &w.source.Kernel
	if loc := w.Loc.Under(w.Reached).Visible(); loc != nil {
		key.file, key.line = loc.FileLine(w.Fset)
	}
	if _, ok := w.sites[key]; !ok {
		w.sites[key] = len(k.Sites)
		site := abi.Site{File: key.file, Line: key.line, Kind: m.Kind, Format: m.Format, Args: m.Args}
		k.Sites = append(k.Sites, site)
		if m.Negative != "" {
			site.Format = m.Negative
			k.Sites = append(k.Sites, site)
		}
	}
	return w.Const(ir.U32, int64(w.sites[key]))
}

// word returns a scalar as a word of a payload.
func (w *rewriter) word(v *ir.Value) *ir.Value {
	if v.Type.IsFloat() {
		v = w.Emit(ir.Bitcast, words[v.Type.Size()], v)
	}
	return w.Convert(ir.U64, v)
}

// check builds a function for the one check, so that all that its message needs is
// computed on the cold side once that is inlined.
func (w *rewriter) check(v *ir.Value) {
	f := &ir.Func{Name: "check", Reached: w.Loc.Under(w.Reached)}
	inner := &rewriter{target: w.target, Builder: ir.Builder{Func: f, Block: f.NewBlock()}, reporter: w.reporter}
	args := make([]*ir.Value, len(v.Args))
	for i, a := range v.Args {
		args[i] = f.AddParam(a.Type)
	}
	passed, failed := f.NewBlock(), f.NewBlock()
	inner.Branch(args[0], passed, failed)
	inner.Block = passed
	inner.Emit(ir.Return, ir.Void)
	inner.Block, failed.Cold = failed, true
	inner.panic(v.Message(), args[1:])
	inner.Emit(ir.Unreachable, ir.Void)
	opt.Inline(f, w.opts, func(callee *ir.Func) bool { return w.inlines[callee] })
	w.inlines[f] = true
	w.Call(f, v.Args...)
}

// maxReports bounds the copies of the report in one function, each about 50 instructions.
// A call in their place would cost the hot path its uniform registers.
const maxReports = 32

// countReports returns how many a function needs.
func countReports(f *ir.Func) (n int) {
	for _, b := range f.Blocks {
		for _, v := range b.Values[:min(searchStart(b)+1, len(b.Values))] {
			if v.Op == ir.Check || v.Op == ir.Panic {
				n++
			}
		}
	}
	return n
}

// searchStart returns the index from which a block does nothing but look for the check that
// has failed, as after merged checks. Those can share one report.
func searchStart(b *ir.Block) int {
	i := len(b.Values)
	if last := b.Last(); last.Op != ir.Panic || !isShort(last.Message(), last.Args) {
		return i
	}
	first := i - 1
	for i -= 2; i >= 0; i-- {
		if v := b.Values[i]; v.Op == ir.Check && isShort(v.Message(), v.Args[1:]) {
			first = i
		} else if !v.IsRemovable() && v.Op != ir.Opaque {
			break
		}
	}
	return first
}

// isShort reports whether a message takes at most two words.
func isShort(m *ir.Message, args []*ir.Value) bool {
	return len(args) <= 2 && !strings.ContainsRune(m.Args, abi.ArgString)
}

// record returns the site and the words of a short message.
func (w *rewriter) record(m *ir.Message, args []*ir.Value) []*ir.Value {
	record := []*ir.Value{w.site(m), w.Const(ir.U64, 0), w.Const(ir.U64, 0)}
	for i, a := range args {
		record[1+i] = w.word(a)
	}
	if m.Negative != "" {
		record[0] = w.Binary(ir.Add, record[0], w.Convert(ir.U32, w.Binary(ir.Shr, record[1], w.Int(63))))
	}
	return record
}

// failure is a way into a report, with its site and words.
type failure struct {
	from   *ir.Block
	record []*ir.Value
}

// search branches off towards the block's one report if a check fails.
func (w *rewriter) search(check *ir.Value) {
	passed, failed := w.NewBlock(), w.NewBlock()
	passed.Cold, failed.Cold = true, true
	w.Branch(check.Args[0], passed, failed)
	w.Block = failed
	w.failures = append(w.failures, failure{failed, w.record(check.Message(), check.Args[1:])})
	w.Block = passed
}

// joinFailures goes on in a block that all of a search's failures lead to, and returns their record.
func (w *rewriter) joinFailures(last []*ir.Value) []*ir.Value {
	if len(w.failures) == 0 {
		return last
	}
	w.failures = append(w.failures, failure{w.Block, last})
	failures, report := w.failures, w.NewBlock()
	for _, f := range failures {
		w.Block = f.from
		w.Jump(report)
	}
	w.Block, report.Cold, w.failures = report, true, nil
	record := make([]*ir.Value, len(last))
	for i := range record {
		record[i] = w.Emit(ir.Phi, last[i].Type)
		for _, f := range failures {
			record[i].Args = append(record[i].Args, f.record[i])
		}
	}
	return record
}

// panic reports a message and ends the thread.
func (w *rewriter) panic(m *ir.Message, args []*ir.Value) {
	if !isShort(m, args) {
		w.call("FinishPanic", w.put(w.call("StartPanic", w.site(m)), args)...)
		return
	}
	w.call(w.reporter, w.joinFailures(w.record(m, args))...)
}

func (w *rewriter) print(v *ir.Value) {
	length := w.Const(ir.U64, 0)
	for i := 0; i < len(v.Args); i++ {
		more := w.Const(ir.U64, 1)
		if v.Args[i].Type == ir.Ptr {
			i++
			more = w.call("TextWords", v.Args[i])[0]
		}
		length = w.Binary(ir.Add, length, more)
	}
	w.put(w.call("StartPrint", w.site(v.Message()), length), v.Args)
}

// put adds a message's arguments to a payload. A pointer starts a string.
func (w *rewriter) put(payload, args []*ir.Value) []*ir.Value {
	later := int64(0)
	for _, a := range args {
		if a.Type != ir.Ptr {
			later++
		}
	}
	for i := 0; i < len(args); i++ {
		if later--; args[i].Type != ir.Ptr {
			payload = w.call("Put", append(payload, w.word(args[i]))...)
			continue
		}
		payload = w.call("PutText", append(payload, args[i], args[i+1], w.Int(later))...)
		i++
	}
	return payload
}
