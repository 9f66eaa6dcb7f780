package emit

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// symbolTable has the memory that exists before a kernel starts.
type symbolTable struct {
	symbols map[*ir.Symbol]string
	// definitions has each symbol after those that its initializer points to.
	definitions strings.Builder
	// links store the pointers that close a cycle of tables, which NVRTC can't
	// initialize. Each thread runs them before it reads any, and all store the same.
	links []string
}

// address returns an expression for a symbol's address.
func (u *Unit) address(s *ir.Symbol) string {
	if s.Space == ir.HostVar {
		return fmt.Sprintf("(%s + %d)", u.symbols[u.Image], s.Offset)
	}
	return "((ptr)" + u.symbols[s] + ")"
}

// defineSymbols defines those that the functions use, and those that they point to.
func (u *Unit) defineSymbols(funcs []*ir.Func) {
	defined := map[*ir.Symbol]bool{}
	var visit func(*ir.Symbol)
	visit = func(s *ir.Symbol) {
		if s.Space == ir.HostVar {
			s = u.Image
		}
		if u.symbols[s] != "" {
			return
		}
		u.symbols[s] = fmt.Sprintf("weft%d_s%d", u.index, len(u.symbols))
		for _, p := range s.Pointers {
			visit(p.To)
		}
		u.definitions.WriteString(u.define(s, defined))
		defined[s] = true
	}
	for _, f := range funcs {
		for v := range f.Values() {
			for _, a := range v.Args {
				if a.Op == ir.Address {
					visit(a.Symbol())
				}
			}
		}
	}
}

func (u *Unit) define(s *ir.Symbol, defined map[*ir.Symbol]bool) string {
	switch name := u.symbols[s]; {
	case s.Space == ir.Shared:
		return fmt.Sprintf("__shared__ __align__(16) char %s[%d];\n", name, s.Room())
	case s.Space == ir.DynamicShared:
		return fmt.Sprintf("extern __shared__ __align__(16) char %s[];\n", name)
	case s.Space == ir.ConstantVar:
		u.addVar(s)
		return fmt.Sprintf("extern \"C\" { __constant__ __align__(16) char %s[%d]; }\n", name, max(s.Size, 1))
	case s.Space == ir.GlobalVar:
		u.addVar(s)
		return fmt.Sprintf("extern \"C\" { __constant__ ptr %s; }\n", name)
	case s.Space == ir.HostVar:
		u.Kernel.Image = name
		return fmt.Sprintf("extern \"C\" { __constant__ ptr %s; }\n", name)
	case len(s.Pointers) == 0:
		return fmt.Sprintf("__device__ const __align__(16) u64 %s[%d] = {%s};\n", name, s.Room()/8, words(s, 0, s.Room()))
	default:
		return u.defineLinked(s, defined)
	}
}

// defineLinked defines a table with pointers in it. It is a struct, since a
// number that is cast to a pointer is no constant.
func (u *Unit) defineLinked(s *ir.Symbol, defined map[*ir.Symbol]bool) string {
	var fields, values []string
	at, qualifier := int64(0), "const "
	numbersTo := func(end int64) {
		if at < end {
			fields = append(fields, fmt.Sprintf("u64 w%d[%d];", at, (end-at)/8))
			values = append(values, "{"+words(s, at, end)+"}")
		}
	}
	for _, p := range s.Pointers {
		numbersTo(p.At)
		value := fmt.Sprintf("%s + %d", u.address(p.To), p.Offset)
		if !defined[p.To] {
			u.links = append(u.links, fmt.Sprintf("%s->p%d = %s;", u.symbols[s], p.At, value))
			value, qualifier = "nullptr", ""
		}
		fields, values, at = append(fields, fmt.Sprintf("ptr p%d;", p.At)), append(values, value), p.At+8
	}
	numbersTo(s.Room())
	return fmt.Sprintf("struct __align__(16) %s_type { %s };\n__device__ %s%[1]s_type %[1]s[1] = {{\n  %[4]s}};\n",
		u.symbols[s], strings.Join(fields, " "), qualifier, strings.Join(values, ",\n  "))
}

func (u *Unit) addVar(s *ir.Symbol) {
	u.Kernel.Vars = append(u.Kernel.Vars, abi.Var{
		Package: s.Package, Name: s.Name, Symbol: u.symbols[s], Size: int(s.Size),
		Constant: s.Space == ir.ConstantVar, Writes: s.Written && s.Space == ir.GlobalVar,
	})
}

// words lists a table's contents between two offsets, up to the last that is not zero.
func words(s *ir.Symbol, from, to int64) string {
	size := int64(len(s.Data))
	data := bytes.TrimRight(s.Data[min(from, size):min(to, size)], "\x00")
	var out strings.Builder
	for at := 0; at < len(data); at += 8 {
		if at%32 == 0 && len(data) > 32 {
			out.WriteString("\n  ")
		}
		fmt.Fprintf(&out, "%#x, ", uint64(ir.Decode(ir.U64, data[at:])))
	}
	return strings.ReplaceAll(strings.TrimSuffix(out.String(), ", "), " \n", "\n")
}
