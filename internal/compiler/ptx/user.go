package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/space"
)

// instructions writes a user's text as it is, within braces that declare the names that it uses.
// None of those starts with %, as all of the compiler's own do.
func (w *writer) instructions(v *ir.Value) {
	in := v.Instructions()
	w.needs(in.Version)
	values := make([]any, len(v.Args))
	for i, a := range v.Args {
		switch c := shortClass(a.Type); {
		case a.Type == ir.Ptr:
			values[i] = w.pointer(a, space.Generic)
		case c == b16:
			values[i] = w.short(a)
		default:
			values[i] = w.bits(a)
		}
	}
	w.lines = append(w.lines, usersStart)
	declare := func(name string, t ir.Type, value any) {
		w.emit(fmt.Sprintf(".reg .%s %s", shortClass(t), name))
		w.emit("mov."+shortClass(t).String(), name, value)
	}
	for i, a := range v.Args {
		declare(in.Params[i], a.Type, values[i])
	}
	for i, t := range v.ResultTypes() {
		declare(in.Results[i], t, 0)
	}
	for _, line := range in.Lines {
		w.lines = append(w.lines, w.position(line.Loc), line.Text)
	}
	if at := v.Loc.Visible(); at != nil {
		w.lines = append(w.lines, w.position(at))
	}
	for _, result := range w.results[v] {
		if name, r := in.Results[result.Int], w.reg(result); shortClass(result.Type) == b16 {
			w.wrap(r, result.Type, w.compute(b32, "cvt.u32.u16", name).String())
		} else {
			w.emit("mov."+r.class.String(), r, name)
		}
	}
	w.lines = append(w.lines, usersEnd)
}

// These are the lines around a user's instructions.
const usersStart, usersEnd = "{ // weft:ptx", "} // weft:ptx"

// HasUsersText reports whether a module has instructions from //weft:ptx.
func (m Module) HasUsersText() bool { return strings.Contains(m.Text, "\t"+usersStart+"\n") }

// UsersLine returns the Go line that one of a module's lines comes from, if it is within a user's instructions.
func UsersLine(module []string, index int) (at Line, ok bool) {
	file := 0
	for _, line := range slices.Backward(module[:min(max(index, 0), len(module))]) {
		if line == "\t"+usersEnd {
			break
		}
		if ok = ok || line == "\t"+usersStart; file == 0 && strings.HasPrefix(line, ".loc ") {
			_, _ = fmt.Sscanf(line, ".loc %d %d", &file, &at.Number)
		}
		if ok && file != 0 {
			break
		}
	}
	for _, line := range module {
		if name, found := strings.CutPrefix(line, fmt.Sprintf(".file %d ", file)); found {
			at.File = strings.Trim(name, `"`)
		}
	}
	return at, ok && at.File != ""
}

// shortClass is classOf for the instructions that want a narrow value in a narrow register. Few take one of 8 bits.
func shortClass(t ir.Type) class {
	if t != ir.Bool && t.Size() < 4 {
		return b16
	}
	return classOf(t)
}
