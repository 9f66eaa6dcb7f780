package emit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// maxNesting bounds the operations in one expression.
const maxNesting = 6

// writer writes one function. Variables are declared first, so that goto can
// pass anything. Arithmetic with one use, in its own block, is written there.
type writer struct {
	*Unit
	f       *ir.Func
	isEntry bool
	out     *strings.Builder

	uses    []int
	inlined []bool
	rounded []bool
	// results has the variables of calls' results; declared has all, by type.
	results  map[*ir.Value][]string
	declared map[string][]string
	storage  []string
	arenas   int
	// panics is set once a panic uses the variables for its words, and tails has
	// the labels of the reports that several share.
	panics, sharesTail bool
	tails              []string
	block              *ir.Block

	// file and next are what the compiler takes the next line to be.
	file string
	next int
	loc  *ir.Loc
}

func newWriter(u *Unit, f *ir.Func) *writer {
	f.Order()
	w := &writer{
		Unit: u, f: f, isEntry: slices.Contains(u.Entries(), f), out: &strings.Builder{},
		uses: f.Uses(), inlined: make([]bool, f.NumValues), rounded: make([]bool, f.NumValues),
		results: map[*ir.Value][]string{}, declared: map[string][]string{},
	}
	w.sharesTail = countTails(f) > maxTails
	depth := make([]int, f.NumValues)
	for v := range f.Values() {
		if v.Op == ir.Arena {
			w.arenas++
		}
		if v.Op == ir.Round {
			w.markRounded(v)
		}
		for _, a := range v.Args {
			if a.Op.IsArithmetic() && w.uses[a.ID] == 1 && a.Block == v.Block && v.Op != ir.Phi && depth[a.ID] < maxNesting && !realigns(v, a) {
				w.inlined[a.ID] = true
				depth[v.ID] = max(depth[v.ID], depth[a.ID]+1)
			}
		}
	}
	return w
}

// realigns reports whether p, the address of an access, is aligned only thanks to
// its constant offset. In one expression, g++'s UBSan would test it without.
func realigns(access, p *ir.Value) bool {
	if access.Op != ir.Load && access.Op != ir.Store || p != access.Args[0] || p.Op != ir.Offset || !p.Args[1].IsConst() {
		return false
	}
	t := access.Type
	if access.Op == ir.Store {
		t = access.Args[1].Type
	}
	return p.Args[1].Int*p.Int%t.Size() != 0
}

func (w *writer) signature() string {
	if w.isEntry {
		return w.entrySignature()
	}
	result, params := "void", []string{"w_thread& w"}
	for _, p := range w.f.Params {
		params = append(params, fmt.Sprintf("%s %s", p.Type, p))
	}
	if len(w.f.Results) == 1 {
		result = w.f.Results[0].String()
	} else {
		for i, t := range w.f.Results {
			params = append(params, fmt.Sprintf("%s& r%d", t, i))
		}
	}
	return fmt.Sprintf("W_CALL %s %s(%s)", result, w.funcs[w.f], strings.Join(params, ", "))
}

func (w *writer) function() string {
	if w.isEntry {
		w.entryPrologue()
	}
	if w.f.Recursive {
		w.runtime["stack"] = true
		overflow := &ir.Message{Format: "stack overflow: recursion needs more than the limit of %d bytes", Args: string(abi.ArgInt)}
		w.line("if (W_RARELY(w_too_deep(w))) %s", w.shortPanic(w.site(nil, overflow), "w.launch.stack"))
	}
	for i, b := range w.f.Blocks {
		if len(b.Preds) > 0 {
			fmt.Fprintf(w.out, "%s:;\n", b)
			w.next++
		}
		w.block = b
		var following *ir.Block
		if i+1 < len(w.f.Blocks) {
			following = w.f.Blocks[i+1]
		}
		for _, v := range b.Values {
			if loc := v.Loc.Visible(); loc != nil {
				w.loc = loc
			}
			if v.Op.IsTerminator() {
				w.terminator(v, following)
			} else if !w.inlined[v.ID] {
				w.statement(v)
			}
		}
	}
	w.panicTails()
	return w.signature() + " {\n" + w.declarations() + w.out.String() + "}\n"
}

func (w *writer) declarations() string {
	var out strings.Builder
	for t := ir.Bool; t <= ir.Wide; t++ {
		for names := range slices.Chunk(w.declared[t.String()], 16) {
			fmt.Fprintf(&out, "  %s %s;\n", t, strings.Join(names, ", "))
		}
	}
	for _, s := range w.storage {
		fmt.Fprintf(&out, "  %s;\n", s)
	}
	return out.String()
}

func (w *writer) declare(t ir.Type, name string) string {
	w.declared[t.String()] = append(w.declared[t.String()], name)
	return name
}

// line writes a statement, marked with its Go line
// so that profilers and debuggers show the Go source.
func (w *writer) line(format string, args ...any) {
	if w.loc != nil {
		file, line := w.loc.FileLine(w.Fset)
		switch {
		case file != w.file:
			fmt.Fprintf(w.out, "#line %d %s\n", line, quote(file))
		case line != w.next:
			fmt.Fprintf(w.out, "#line %d\n", line)
		}
		w.file, w.next = file, line+1
	}
	fmt.Fprintf(w.out, "  "+format+"\n", args...)
}

func (w *writer) assign(v *ir.Value, expression string) {
	w.line("%s = %s;", w.declare(v.Type, v.String()), expression)
}

// smallCopy is the most words that are copied or cleared without a loop.
const smallCopy = 128

func (w *writer) statement(v *ir.Value) {
	switch v.Op {
	case ir.Phi:
		// Edges set a second variable, so that phis change all at once.
		w.assign(v, w.declare(v.Type, v.String()+"_in"))
	case ir.Result: // set by the call
	case ir.Load:
		w.assign(v, fmt.Sprintf("*(%s*)%s", v.Type, w.operand(v.Args[0])))
	case ir.Store:
		w.line("*(%s*)%s = %s;", v.Args[1].Type, w.operand(v.Args[0]), w.bare(v.Args[1]))
	case ir.Opaque:
		w.assign(v, fmt.Sprintf("w_opaque(%s)", w.list(v.Args)))
	case ir.Veil:
		w.assign(v, fmt.Sprintf("w_veil(w.launch, %s)", w.list(v.Args)))
	case ir.Part:
		w.runtime["wide"] = true
		w.assign(v, fmt.Sprintf("w_part<%s, %d>(%s)", v.Type, v.Int, w.list(v.Args)))
	case ir.Pack:
		w.runtime["wide"] = true
		w.assign(v, fmt.Sprintf("w_pack<%s>(%s)", v.Type, w.list(v.Args)))
	case ir.Move, ir.Zero:
		w.runtime["memory"] = true
		last := len(v.Args) - 1
		if size := v.Args[last]; size.IsConst() && 0 < size.Int && size.Int <= smallCopy*v.Int {
			w.line("w_%s<u%d, %d>(%s);", v.Op, 8*v.Int, size.Int, w.list(v.Args[:last]))
		} else {
			w.line("w_%s<u%d>(%s);", v.Op, 8*v.Int, w.list(v.Args))
		}
	case ir.Local:
		w.storage = append(w.storage, fmt.Sprintf("__align__(16) char %s[%d]", v, max(v.Args[0].Int, 1)))
	case ir.Arena:
		w.runtime["heap"] = true
		w.storage = append(w.storage, fmt.Sprintf("w_arena %s_arena", v))
		w.assign(v, fmt.Sprintf("w_open(w, %s_arena)", v))
	case ir.Reset:
		w.line("w_reset(w, %s);", w.list(v.Args))
	case ir.Heap:
		exhausted := &ir.Message{Format: "out of memory: the device heap has no room for %d bytes", Args: string(abi.ArgInt)}
		w.assign(v, fmt.Sprintf("w_alloc(w, %s, %s)", w.bare(v.Args[1]), w.bare(v.Args[0])))
		w.line("if (W_RARELY(!%s)) %s", v, w.shortPanic(w.site(v.Loc, exhausted), w.bare(v.Args[0])))
	case ir.Call:
		w.call(v, w.funcs[v.Callee()], append([]string{"w"}, w.each(v.Args)...))
	case ir.External:
		w.external(v)
	case ir.Check:
		w.line("if (W_RARELY(!%s)) %s", w.operand(v.Args[0]), w.panicWith(v, v.Args[1:]))
	case ir.Print:
		w.print(v)
	case ir.Poll:
		w.storage = append(w.storage, fmt.Sprintf("u32 %s = 0", v))
		w.line("if (W_RARELY(++%s %% 1024 == 0) && w_failed(w.launch)) { %s }", v, w.endThread())
	default:
		w.assign(v, w.expression(v))
	}
}

// call writes a call. One result is returned, and more are passed by reference.
func (w *writer) call(v *ir.Value, name string, args []string) {
	for i, t := range v.ResultTypes() {
		w.results[v] = append(w.results[v], w.declare(t, fmt.Sprintf("%s_%d", v, i)))
	}
	if results := w.results[v]; len(results) == 1 {
		w.line("%s = %s(%s);", results[0], name, strings.Join(args, ", "))
	} else {
		w.line("%s(%s);", name, strings.Join(append(args, results...), ", "))
	}
}

func (w *writer) external(v *ir.Value) {
	e := v.Extern()
	if e.Foreign != nil {
		w.callForeign(v)
		return
	}
	w.pieces[e.Piece] = true
	name := e.Func
	if len(e.TypeArgs) > 0 {
		names := make([]string, len(e.TypeArgs))
		for i, t := range e.TypeArgs {
			names[i] = t.String()
		}
		name += "<" + strings.Join(names, ", ") + ">"
	}
	if e.Launch {
		w.line("if (%s(%s)) { %s }", name, strings.Join(append([]string{"w.launch"}, w.each(v.Args)...), ", "), w.endThread())
		return
	}
	w.call(v, name, w.each(v.Args))
}

// edge returns the statements that take control from one block to another.
func (w *writer) edge(from, to, following *ir.Block) string {
	var steps []string
	for _, phi := range to.Phis() {
		steps = append(steps, fmt.Sprintf("%s_in = %s;", phi, w.bare(phi.Args[to.PredIndex(from)])))
	}
	if to != following {
		steps = append(steps, fmt.Sprintf("goto %s;", to))
	}
	return strings.Join(steps, " ")
}

func isRare(b *ir.Block) bool { return b.Cold || b.Last().Op == ir.Panic }

func (w *writer) terminator(v *ir.Value, following *ir.Block) {
	b := v.Block
	switch v.Op {
	case ir.Jump:
		if steps := w.edge(b, b.Succs[0], following); steps != "" {
			w.line("%s", steps)
		}
	case ir.If:
		taken, other, cond := b.Succs[0], b.Succs[1], w.bare(v.Args[0])
		if isRare(other) || taken == following && !isRare(taken) {
			taken, other, cond = other, taken, "!"+w.operand(v.Args[0])
		}
		if isRare(taken) {
			cond = "W_RARELY(" + cond + ")"
		}
		w.line("%s", strings.TrimSpace(fmt.Sprintf("if (%s) { %s } %s", cond, w.edge(b, taken, nil), w.edge(b, other, following))))
	case ir.Return:
		w.returnFrom(v)
	case ir.Panic:
		w.line("%s", w.panicWith(v, v.Args))
	default:
		w.line("w_exit();")
	}
}

func (w *writer) returnFrom(v *ir.Value) {
	var steps []string
	switch {
	case !w.isEntry:
		steps = slices.Repeat([]string{"w_close(w);"}, w.arenas)
	case w.needs(abi.Heap):
		steps = append(steps, "w_finish(w);")
	}
	if w.isEntry && w.needs(abi.GridSync) {
		steps = append(steps, "w_grid_leave(launch);")
	}
	if w.f.Recursive {
		steps = append(steps, "w.depth--;")
	}
	if len(v.Args) == 1 {
		steps = append(steps, "return "+w.bare(v.Args[0])+";")
	} else {
		for i, a := range v.Args {
			steps = append(steps, fmt.Sprintf("r%d = %s;", i, w.bare(a)))
		}
		steps = append(steps, "return;")
	}
	w.line("%s", strings.Join(steps, " "))
}
