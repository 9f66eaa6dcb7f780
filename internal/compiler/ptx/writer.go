package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// writer writes one function. It goes through the values backwards, and skips those whose
// registers nothing has asked for, so an instruction that covers several leaves no trace of the rest.
type writer struct {
	*module
	f       *ir.Func
	isEntry bool
	spaces  *space.Map
	loops   *ir.Loops

	registers map[*ir.Value][]register
	carried   map[*ir.Value][]register // see incoming
	counts    [classes]int
	inPlace   map[*ir.Value]bool // see coalesceSums
	// results has the Result values of each call, by number.
	results map[*ir.Value][]*ir.Value
	early   map[*ir.Value]bool // see earlyLoads
	// floating are the parameters, addresses and special registers that have been asked for.
	floating []*ir.Value
	locals   []string
	// lines are the instructions of the value at hand.
	lines []string
	// following is the block that is laid out after the one at hand, or nil.
	following *ir.Block
}

func newWriter(m *module, f *ir.Func) *writer {
	w := &writer{module: m, f: f, isEntry: slices.Contains(m.Entries(), f), registers: map[*ir.Value][]register{}, results: map[*ir.Value][]*ir.Value{}}
	w.carried = map[*ir.Value][]register{}
	hasProducts := splitEdgesOfSums(f)
	w.spaces, w.loops = space.Find(m.Program, f), f.Loops()
	w.early = earlyLoads(f, m.Kernel.Uses)
	for v := range f.Values() {
		if v.Op == ir.Result {
			w.results[v.Args[0]] = append(w.results[v.Args[0]], v)
		}
	}
	if hasProducts {
		w.coalesceSums()
	}
	return w
}

// emit adds an instruction. An operand is a register, a number or text.
func (w *writer) emit(mnemonic string, operands ...any) {
	texts := make([]string, len(operands))
	for i, operand := range operands {
		texts[i] = fmt.Sprint(operand)
	}
	w.lines = append(w.lines, strings.TrimSpace(mnemonic+" "+strings.Join(texts, ", "))+";")
}

// needs raises the module's version.
func (w *writer) needs(version int) { w.version = max(w.version, version) }

func (w *writer) signature() string {
	name := w.funcs[w.f]
	if w.isEntry {
		text := fmt.Sprintf(".visible .entry %s(.param .align %d .b8 %s[%d])", name, w.Kernel.ParamAlign(), argsName, w.Kernel.ParamBytes)
		if b := w.Kernel.Block; b != [3]int{} {
			text += fmt.Sprintf("\n.maxntid %d, 1, 1", b[0]*b[1]*b[2])
		}
		if w.Resident > 0 {
			text += fmt.Sprintf("\n.minnctapersm %d", w.Resident)
		}
		if w.f.Registers > 0 {
			text += fmt.Sprintf("\n.maxnreg %d", w.f.Registers)
		}
		return text
	}
	params := make([]string, len(w.f.Params))
	for i, p := range w.f.Params {
		params[i] = fmt.Sprintf(".param .%s p%d", slotType(p.Type), i)
	}
	text := fmt.Sprintf(".func %s%s(%s)", resultDeclaration(w.f.Results, "result", "(%s) "), name, strings.Join(params, ", "))
	if len(w.f.Results) == 0 && !slices.ContainsFunc(w.f.Blocks, func(b *ir.Block) bool { return b.Last().Op == ir.Return }) {
		w.needs(64)
		text += " .noreturn"
	}
	return text
}

// statement is the instructions for one value.
type statement struct {
	loc   *ir.Loc
	lines []string
}

func (w *writer) body() string {
	order := w.layout()
	following := map[*ir.Block]*ir.Block{}
	for i, b := range order[1:] {
		following[order[i]] = b
	}
	code := make([][]statement, len(w.f.Blocks))
	for _, b := range slices.Backward(w.f.Blocks) {
		w.following = following[b]
		for _, v := range slices.Backward(b.Values) {
			if w.lines = nil; w.isWanted(v) {
				w.value(v)
				code[b.ID] = append(code[b.ID], statement{v.Loc.Visible(), w.lines})
			}
		}
	}
	w.lines = nil
	for i := 0; i < len(w.floating); i++ { //nolint:intrange // defining one may ask for more
		w.define(w.floating[i])
	}
	code[0] = append(code[0], statement{nil, w.lines})

	var out strings.Builder
	out.WriteString(w.registerDeclarations() + strings.Join(w.locals, ""))
	if w.dependent && slices.Contains(w.Entries(), w.f) {
		out.WriteString(dependentStart)
	}
	last := ""
	for _, b := range order {
		if len(b.Preds) > 0 {
			fmt.Fprintf(&out, "%s:\n", label(b))
		}
		if l := w.loops.Of(b); l != nil && l.Header == b && (b.Cold || l.Innermost && slices.ContainsFunc(l.Blocks, forbidsUnrolling)) {
			out.WriteString("\t.pragma \"nounroll\";\n")
		}
		for _, s := range slices.Backward(code[b.ID]) {
			if s.loc != nil && len(s.lines) > 0 {
				if loc := w.position(s.loc); loc != last {
					last = loc
					out.WriteString(loc)
				}
			}
			for _, line := range s.lines {
				if strings.HasPrefix(line, ".loc ") { // as a user's instructions have
					last = line
				} else {
					line = "\t" + line + "\n"
				}
				out.WriteString(line)
			}
		}
	}
	return out.String()
}

func forbidsUnrolling(b *ir.Block) bool {
	return b.Last().Op == ir.If && (b.Last().Int == ir.Remainder || b.Last().Int == ir.Uneven || b.Last().Int == ir.Rolled)
}

func (w *writer) isWanted(v *ir.Value) bool {
	if v.Op == ir.External && v.IsPure() {
		return slices.ContainsFunc(w.results[v], w.isWanted)
	}
	return v.Op == ir.Phi || !v.IsRemovable() || w.registers[v] != nil
}

// position returns the directive by which profilers and debuggers show the Go line.
func (w *writer) position(loc *ir.Loc) string {
	file, line := loc.FileLine(w.Fset)
	if !slices.Contains(w.files, file) {
		w.files = append(w.files, file)
	}
	return fmt.Sprintf(".loc %d %d 0\n", slices.Index(w.files, file)+1, line)
}

func (w *writer) value(v *ir.Value) {
	switch {
	case v.Op == ir.Result: // set by the call
	case v.Op == ir.Phi && w.inPlace[v]: // set by its edges
	case v.Op == ir.Phi:
		w.copy(w.all(v), w.incoming(v))
	case v.Op.IsTerminator():
		w.terminator(v)
	case v.Op == ir.Call:
		w.call(v, w.funcs[v.Callee()])
	case v.Op == ir.External && v.Extern().Foreign != nil:
		w.call(v, foreignSymbol(v))
	case v.Instructions() != nil:
		w.instructions(v)
	case v.Op == ir.External:
		w.primitive(v)
	case v.Op == ir.Load || v.Op == ir.Store || v.Op == ir.Local || v.Op == ir.Offset:
		w.memory(v)
	case v.Op == ir.Part:
		w.part(v)
	case v.Op == ir.Pack:
		w.pack(v)
	case v.Op == ir.Convert:
		w.convert(v)
	case v.Op.IsComparison():
		w.compare(v)
	default:
		w.arithmetic(v)
	}
}
