package ptx

import (
	"fmt"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// The names of a module's own variables, and of an entry's one parameter.
const (
	imageName = "weft_image"
	argsName  = "weft_args"
)

// symbols has the memory that exists before a kernel starts.
type symbols struct {
	names     map[*ir.Symbol]string
	variables strings.Builder
	usesZero  bool

	coefficients    []string
	hasConstantRoom bool
}

// placeSymbols takes those that the functions use, and those that they point to.
func (m *module) placeSymbols(funcs []*ir.Func) {
	m.names = map[*ir.Symbol]string{}
	m.Kernel.Vars, m.Kernel.Image = nil, ""
	for _, f := range funcs {
		for v := range f.Values() {
			for _, a := range v.Args {
				if a.Op == ir.Address {
					m.place(a.Symbol())
				}
			}
		}
	}
}

func (m *module) place(s *ir.Symbol) {
	if m.names[s] != "" {
		return
	}
	// An initializer can only name what is declared before it, so tables have no cycles.
	for _, p := range s.Pointers {
		m.place(p.To)
	}
	name := fmt.Sprintf("weft_s%d", len(m.names))
	declare := func(format string, args ...any) { fmt.Fprintf(&m.variables, format+";\n", args...) }
	switch s.Space {
	case ir.Arguments:
		name = argsName
	case ir.ReadOnly:
		declare(".global .align %d .u64 %s[%d] = {%s}", ir.SymbolAlign, name, s.Room()/8, m.contents(s))
	case ir.HostVar:
		if name = imageName; m.Kernel.Image == "" {
			m.Kernel.Image = name
			declare(".visible .const .align 8 .u64 %s", name)
		}
	case ir.Shared:
		declare(".shared .align %d .b8 %s[%d]", ir.SymbolAlign, name, s.Room())
	case ir.DynamicShared:
		declare(".extern .shared .align %d .b8 %s[]", ir.SymbolAlign, name)
	case ir.ConstantVar:
		name = m.addVar(s)
		declare(".visible .const .align %d .b8 %s[%d]", ir.SymbolAlign, name, max(s.Size, 1))
	case ir.GlobalVar:
		name = m.addVar(s)
		declare(".visible .const .align 8 .u64 %s", name)
	}
	m.names[s] = name
}

// addVar names a variable in a way that is the same for every target.
func (m *module) addVar(s *ir.Symbol) string {
	name := fmt.Sprintf("weft_var%d", len(m.Kernel.Vars))
	m.Kernel.Vars = append(m.Kernel.Vars, abi.Var{
		Package: s.Package, Name: s.Name, Symbol: name, Size: int(s.Size),
		Constant: s.Space == ir.ConstantVar, Writes: s.Written && s.Space == ir.GlobalVar,
	})
	return name
}

func (m *module) declarations() string {
	text := m.variables.String() + m.declareCoefficients()
	if m.Kernel.Tiles.SharedBytes > 0 {
		text += tileMemoryDeclaration
	}
	if m.usesZero {
		text += ".visible .const .align 8 .u64 " + zeroName + ";\n"
	}
	return text
}

// contents lists a table's words, up to the last that is not zero.
func (m *module) contents(s *ir.Symbol) string {
	words := make([]string, s.Room()/8)
	for i := range words {
		words[i] = fmt.Sprint(uint64(ir.Decode(ir.U64, s.Data[min(8*i, len(s.Data)):])))
	}
	for _, p := range s.Pointers {
		words[p.At/8] = fmt.Sprintf("generic(%s)+%d", m.names[p.To], p.Offset)
	}
	for len(words) > 1 && words[len(words)-1] == "0" {
		words = words[:len(words)-1]
	}
	for i := 8; i < len(words); i += 8 {
		words[i] = "\n" + words[i]
	}
	return strings.Join(words, ",")
}
