// Package ptx selects instructions for a plain program, and writes them as text.
//
// The assembler allocates registers and schedules, so each value gets a register of its
// own, a phi is a copy on each edge, and cold blocks come last. What the assembler gets
// wrong is avoided in quirks.go.
package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// OldestArch is the lowest compute capability that Weft supports.
const OldestArch = 70

// Target is what a module is written for.
type Target struct {
	// Arch is a compute capability, as in 86 for 8.6.
	Arch int
	// Exact marks code that no later GPU runs, such as that for sm_90a.
	Exact bool
}

func (t Target) String() string {
	if t.Exact {
		return fmt.Sprintf("sm_%da", t.Arch)
	}
	return fmt.Sprintf("sm_%d", t.Arch)
}

// Module is one kernel's PTX.
type Module struct {
	Target Target
	Text   string
}

// ForeignMark is the line at which the definitions of foreign functions belong.
const ForeignMark = "// foreign\n"

// SameCode reports whether two modules differ only in their target.
func (m Module) SameCode(other Module) bool {
	_, a, _ := strings.Cut(m.Text, ForeignMark)
	_, b, _ := strings.Cut(other.Text, ForeignMark)
	return a == b
}

// module holds what the functions of one module share.
type module struct {
	*ir.Program
	// version is the least that the instructions so far need, as in 77 for 7.7.
	version   int
	funcs     map[*ir.Func]string
	files     []string
	dependent bool // see dependentStart
	// extendsSigns is for converted.
	extendsSigns bool
	symbols
}

// targetVersions has the version of PTX that first knew each target.
var targetVersions = map[int]int{70: 60, 72: 61, 75: 63, 80: 70, 86: 71, 87: 74, 88: 90, 89: 78, 90: 78, 100: 86, 103: 88, 110: 90, 120: 87, 121: 88}

// exactVersion is the first that knew a target for one GPU alone.
const exactVersion = 80

// Write writes a program that has been expanded, and adds the names of its entries
// and variables to its description.
func Write(p *ir.Program, t Target) Module {
	m := &module{Program: p, version: targetVersions[t.Arch], funcs: map[*ir.Func]string{}, dependent: isDependent(&p.Kernel, t)}
	if t.Exact {
		m.version = max(m.version, exactVersion)
	}
	funcs, k := p.Funcs(), &p.Kernel
	for i, f := range funcs {
		m.funcs[f] = fmt.Sprintf("weft%d_%s", i, identifier(f.Name))
	}
	k.Variants = nil
	for _, f := range slices.Backward(p.Entries()) {
		if m.funcs[f] = "weft_" + identifier(k.Name); f.Variant {
			m.funcs[f] += "_" + identifier(f.Name)
		}
		k.Variants = append(k.Variants, abi.Variant{Entry: m.funcs[f], Conditions: f.Conditions})
	}
	m.extendsSigns = hasShortIntegers(funcs)
	m.placeSymbols(funcs)
	m.hasConstantRoom = m.constantRoom()

	var bodies, out strings.Builder
	for _, f := range funcs {
		w := newWriter(m, f)
		fmt.Fprintf(&bodies, "\n%s\n{\n%s}\n", w.signature(), w.renumber(w.body()))
	}
	fmt.Fprintf(&out, ".version %d.%d\n.target %s\n.address_size 64\n\n%s\n", m.version/10, m.version%10, t, ForeignMark)
	out.WriteString(m.declarations() + bodies.String() + "\n")
	for i, file := range m.files {
		fmt.Fprintf(&out, ".file %d \"%s\"\n", i+1, strings.Map(printable, file))
	}
	return Module{t, out.String()}
}

// printable keeps a file's name from ending its string or its line.
func printable(r rune) rune {
	if r < ' ' || r > '~' || r == '"' || r == '\\' {
		return '_'
	}
	return r
}

// identifier keeps what is safe of a Go name. Each use adds a prefix that makes it unique.
func identifier(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	})
	id := strings.Join(words, "_")
	return id[:min(len(id), 60)]
}
