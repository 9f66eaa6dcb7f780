package ir

import (
	"fmt"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"
)

// String returns the value as an operand.
func (v *Value) String() string {
	switch {
	case v.Op == Address:
		return v.Aux.String()
	case v.Op == Special:
		return Register(v.Int).String()
	case v.Op != Const:
		return "v" + strconv.Itoa(v.ID)
	case v.Type == Bool:
		return strconv.FormatBool(v.Int != 0)
	case v.Type == Ptr:
		return "nil"
	case v.Type.IsFloat():
		return strconv.FormatFloat(v.Type.Float(v.Int), 'g', -1, int(v.Type.Bits()))
	case v.Type == U64:
		return strconv.FormatUint(uint64(v.Int), 10)
	default:
		return strconv.FormatInt(v.Int, 10)
	}
}

func (b *Block) String() string { return "b" + strconv.Itoa(b.ID) }

// Text returns the value as an instruction.
func (v *Value) Text() string {
	var s strings.Builder
	if v.Type != Void {
		fmt.Fprintf(&s, "%s %s = ", v, v.Type)
	} else if v.Op.is(calls) {
		fmt.Fprintf(&s, "%s = ", v)
	}
	s.WriteString(v.Op.String())
	if v.NoWrap {
		s.WriteString(".nowrap")
	}
	if v.Aux != nil {
		fmt.Fprintf(&s, " %s", v.Aux)
	}
	for i, a := range v.Args {
		if v.Op == Phi && i < len(v.Block.Preds) {
			fmt.Fprintf(&s, " %s:%s", v.Block.Preds[i], a)
		} else {
			fmt.Fprintf(&s, " %s", a)
		}
	}
	if v.Int != 0 || v.Op == Result {
		fmt.Fprintf(&s, " [%d]", v.Int)
	}
	if v.Op.IsTerminator() {
		for _, succ := range v.Block.Succs {
			fmt.Fprintf(&s, " %s", succ)
		}
	}
	return s.String()
}

// Text prints the function. With a file set, it marks each change of line.
func (f *Func) Text(fset *token.FileSet) string {
	var s strings.Builder
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		params[i] = fmt.Sprintf("%s %s", p, p.Type)
	}
	fmt.Fprintf(&s, "func %s(%s)", f.Name, strings.Join(params, ", "))
	for _, t := range f.Results {
		fmt.Fprintf(&s, " %s", t)
	}
	s.WriteString("\n")
	last := ""
	for _, b := range f.Blocks {
		fmt.Fprintf(&s, "%s:", b)
		if b.Cold {
			s.WriteString(" cold")
		}
		s.WriteString("\n")
		for _, v := range b.Values {
			text := v.Text()
			if loc := v.Loc.Visible(); fset != nil && loc != nil {
				pos := fset.Position(loc.Pos)
				if line := fmt.Sprintf("%s:%d", filepath.Base(pos.Filename), pos.Line); line != last {
					text, last = fmt.Sprintf("%-48s ; %s", text, line), line
				}
			}
			fmt.Fprintf(&s, "\t%s\n", text)
		}
	}
	return s.String()
}

// Text prints the program's functions.
func (p *Program) Text() string {
	var parts []string
	for _, f := range p.Funcs() {
		parts = append(parts, f.Text(p.Fset))
	}
	return strings.Join(parts, "\n")
}
