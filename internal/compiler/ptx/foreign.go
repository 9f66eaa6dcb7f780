package ptx

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// Foreign is a user's file of device functions.
type Foreign struct {
	// File is named as in abi.Site, and Text is what it holds: PTX, or else CUDA C++.
	File, Text string
	PTX        bool
	Funcs      []ForeignFunc
}

// ForeignFunc is a function that a module calls, by nvcc's convention, and doesn't declare.
type ForeignFunc struct {
	// Name is the user's, and Symbol is what the module calls. They are the same for PTX.
	Name, Symbol    string
	Params, Results []ir.Type
}

// Foreigns returns the files whose functions p calls.
func Foreigns(p *ir.Program) []Foreign {
	var files []Foreign
	for _, call := range foreignCalls(p) {
		e := call.Extern()
		i := slices.IndexFunc(files, func(f Foreign) bool { return f.File == e.Foreign.File })
		if i < 0 {
			i, files = len(files), append(files, Foreign{File: e.Foreign.File, Text: e.Foreign.Text, PTX: e.Foreign.PTX})
		}
		fn := ForeignFunc{Name: e.Func, Symbol: foreignSymbol(call), Results: e.Results}
		for _, a := range call.Args {
			fn.Params = append(fn.Params, a.Type)
		}
		files[i].Funcs = append(files[i].Funcs, fn)
	}
	return files
}

// foreignCalls returns one call of each foreign function, in the order of their symbols.
func foreignCalls(p *ir.Program) (calls []*ir.Value) {
	for _, f := range p.Funcs() {
		for v := range f.Values() {
			if v.Op == ir.External && v.Extern().Foreign != nil && !slices.ContainsFunc(calls, func(c *ir.Value) bool { return foreignSymbol(c) == foreignSymbol(v) }) {
				calls = append(calls, v)
			}
		}
	}
	slices.SortFunc(calls, func(a, b *ir.Value) int { return strings.Compare(foreignSymbol(a), foreignSymbol(b)) })
	return calls
}

// foreignSymbol tells apart the overloads and instances that one name in C++ may stand for.
func foreignSymbol(call *ir.Value) string {
	e := call.Extern()
	if e.Foreign.PTX {
		return e.Func
	}
	sum := fnv.New32a()
	fmt.Fprintf(sum, "%s%s%v", e.Foreign.File, e.Func, e.Results)
	for _, a := range call.Args {
		fmt.Fprint(sum, a.Type)
	}
	return fmt.Sprintf("weft_extern_%s_%08x", identifier(e.Func), sum.Sum32())
}
