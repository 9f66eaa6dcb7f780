package ir

import (
	"cmp"
	"fmt"
	"go/token"
	"math"
	"path/filepath"
	"reflect"
	"slices"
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
	case v.Type == Ptr && v.Int == 0:
		return "nil"
	case v.Type.IsFloat() && math.IsNaN(v.Type.Float(v.Int)):
		return nanPrefix + strconv.FormatUint(uint64(v.Int), 16)
	case v.Type.IsFloat():
		return strconv.FormatFloat(v.Type.Float(v.Int), 'g', -1, int(v.Type.Bits()))
	case v.Type == U64:
		return strconv.FormatUint(uint64(v.Int), 10)
	default:
		return strconv.FormatInt(v.Int, 10)
	}
}

// nanPrefix comes before the bits of a NaN, in hexadecimal.
const nanPrefix = "NaN#"

func (b *Block) String() string { return "b" + strconv.Itoa(b.ID) }

// Text returns the value as an instruction, in which values have their IDs.
func (v *Value) Text() string { return newPrinter(nil).instruction(v) }

// Text prints the function, in which values have their IDs. With a file set,
// it marks each change of line.
func (f *Func) Text(fset *token.FileSet) string { return newPrinter(fset).function(f) }

// Text prints the program's functions for people: without declarations, and
// with each change of line marked.
func (p *Program) Text() string { return newPrinter(p.Fset).functions(p) }

// Format prints the whole program, apart from its locations, as [Parse] reads it.
// The text depends neither on IDs nor on the order of a block's predecessors.
func (p *Program) Format() string {
	pr := newPrinter(nil)
	funcs := pr.functions(p)
	var s strings.Builder
	declare := func(head string, x reflect.Value) {
		fmt.Fprintln(&s, strings.TrimSpace(head+" "+pr.attributes(x)))
	}
	if x := reflect.ValueOf(*p); pr.attributes(x) != "" {
		declare("program", x)
	}
	if x := reflect.ValueOf(p.Kernel); pr.attributes(x) != "" {
		declare("kernel", x)
	}
	for _, param := range p.Kernel.Params {
		declare("param", reflect.ValueOf(param))
	}
	for _, input := range p.Inputs {
		declare("input", reflect.ValueOf(input))
	}
	for ; len(pr.mentioned) > 0; pr.mentioned = pr.mentioned[1:] { // declaring one can mention more
		x := pr.mentioned[0]
		name := pr.name(x)
		if m, ok := x.(*Message); !ok || *m != impliedMessage(name) {
			declare(keyword(reflect.TypeOf(x))+" "+name, reflect.ValueOf(x).Elem())
		}
	}
	if s.Len() > 0 {
		s.WriteString("\n")
	}
	return s.String() + funcs
}

type printer struct {
	fset   *token.FileSet
	fields attributeFields
	// values and blocks number those of one function in order. They are nil where IDs serve.
	values map[*Value]int
	blocks map[*Block]int

	names map[fmt.Stringer]string
	taken map[declared]int
	// messages has the first of each set of equal ones, which share a name.
	messages map[Message]*Message
	// mentioned has all that still needs a declaration.
	mentioned []fmt.Stringer
}

func newPrinter(fset *token.FileSet) *printer {
	return &printer{
		fset: fset, fields: attributeFields{},
		names: map[fmt.Stringer]string{}, taken: map[declared]int{}, messages: map[Message]*Message{},
	}
}

// name returns what the text calls a function, symbol, table, extern or message.
func (pr *printer) name(x fmt.Stringer) string {
	if m, ok := x.(*Message); ok {
		pr.messages[*m] = cmp.Or(pr.messages[*m], m)
		x = pr.messages[*m]
	}
	if name, ok := pr.names[x]; ok {
		return name
	}
	name, key := x.String(), declared{reflect.TypeOf(x), x.String()}
	if pr.taken[key]++; pr.taken[key] > 1 {
		name += "#" + strconv.Itoa(pr.taken[key])
	}
	if _, ok := x.(*Func); !ok {
		pr.mentioned = append(pr.mentioned, x)
	}
	pr.names[x] = name
	return name
}

func (pr *printer) functions(p *Program) string {
	pr.names[p.Entry], pr.taken[declared{funcType, entryName}] = entryName, 1
	var parts []string
	for _, f := range p.Funcs() {
		pr.renumber(f)
		parts = append(parts, pr.function(f))
	}
	return strings.Join(parts, "\n")
}

func (pr *printer) renumber(f *Func) {
	pr.values, pr.blocks = map[*Value]int{}, map[*Block]int{}
	for i, v := range f.Params {
		pr.values[v] = i
	}
	for i, b := range f.Blocks {
		pr.blocks[b] = i
	}
	for v := range f.Values() {
		if v.Type != Void || v.Op.is(calls) {
			pr.values[v] = len(pr.values)
		}
	}
}

func (pr *printer) function(f *Func) string {
	var s strings.Builder
	params := make([]string, len(f.Params))
	for i, p := range f.Params {
		params[i] = pr.value(p) + " " + p.Type.String() + pr.braces(reflect.ValueOf(p))
	}
	fmt.Fprintf(&s, "func %s(%s)", pr.name(f), strings.Join(params, ", "))
	for _, t := range f.Results {
		fmt.Fprintf(&s, " %s", t)
	}
	fmt.Fprintln(&s, pr.braces(reflect.ValueOf(f)))
	last := ""
	for _, b := range f.Blocks {
		fmt.Fprintln(&s, strings.TrimSpace(pr.block(b)+": "+pr.attributes(reflect.ValueOf(b).Elem())))
		for _, v := range b.Values {
			text := pr.instruction(v)
			if loc := v.Loc.Visible(); pr.fset != nil && loc != nil {
				pos := pr.fset.Position(loc.Pos)
				if line := fmt.Sprintf("%s:%d", filepath.Base(pos.Filename), pos.Line); line != last {
					text, last = fmt.Sprintf("%-48s ; %s", text, line), line
				}
			}
			fmt.Fprintf(&s, "\t%s\n", text)
		}
	}
	return s.String()
}

func (pr *printer) instruction(v *Value) string {
	var s strings.Builder
	if v.Type != Void {
		fmt.Fprintf(&s, "%s %s = ", pr.value(v), v.Type)
	} else if v.Op.is(calls) {
		fmt.Fprintf(&s, "%s = ", pr.value(v))
	}
	s.WriteString(v.Op.String())
	if v.NoWrap {
		s.WriteString(noWrapSuffix)
	}
	if v.Aux != nil {
		s.WriteString(" " + pr.name(v.Aux))
	}
	if v.Op == Phi && v.Block != nil && len(v.Args) == len(v.Block.Preds) {
		byPlace := func(a, b *Block) int { return cmp.Compare(pr.blocks[a], pr.blocks[b]) }
		for _, pred := range slices.SortedStableFunc(slices.Values(v.Block.Preds), byPlace) {
			s.WriteString(" " + pr.block(pred) + ":" + pr.operand(v, v.Block.PredIndex(pred)))
		}
	} else {
		for i := range v.Args {
			s.WriteString(" " + pr.operand(v, i))
		}
	}
	if v.Op.IsTerminator() && v.Block != nil {
		for _, succ := range v.Block.Succs {
			s.WriteString(" " + pr.block(succ))
		}
	}
	if v.Int != 0 || v.Op == Result {
		fmt.Fprintf(&s, " [%d]", v.Int)
	}
	return s.String() + pr.braces(reflect.ValueOf(v))
}

// operand returns v's argument i, with its type if it is a number that needs one.
func (pr *printer) operand(v *Value, i int) string {
	a := v.Args[i]
	if a.IsConst() && a.Type != Bool && a.String() != "nil" && a.Type != impliedType(v, i) {
		return fmt.Sprintf("%s(%s)", a.Type, a)
	}
	return pr.value(a)
}

func (pr *printer) value(v *Value) string {
	if n, ok := pr.values[v]; ok {
		return "v" + strconv.Itoa(n)
	}
	if v.Op == Address {
		return pr.name(v.Aux)
	}
	return v.String()
}

func (pr *printer) block(b *Block) string {
	if n, ok := pr.blocks[b]; ok {
		return "b" + strconv.Itoa(n)
	}
	return b.String()
}

// braces returns the attributes of what x points to, in braces, if there are any.
func (pr *printer) braces(x reflect.Value) string {
	if text := pr.attributes(x.Elem()); text != "" {
		return " {" + text + "}"
	}
	return ""
}
