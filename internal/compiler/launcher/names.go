// Package launcher writes the Go side of a package's kernels: launchers and
// descriptors, and the stubs that stand for them while a package is loaded.
package launcher

import (
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The import paths of the packages that kernels and generated code use.
const (
	ModulePath = "github.com/weft-gpu/weft"
	GPUPath    = ModulePath + "/gpu"
	CUDAPath   = ModulePath + "/cuda"
	ImplPath   = CUDAPath + "/cudaimpl"
)

// Name returns the name of a kernel's launcher, which is exported if the kernel is.
func Name(kernel string) string {
	if token.IsExported(kernel) {
		return "Launch" + kernel
	}
	return "launch" + capitalize(kernel)
}

func capitalize(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

// DescriptorName returns the name of a kernel's descriptor.
func DescriptorName(kernel string) string { return kernel + "Kernel" }

// ArgsName returns the name of the struct that holds a kernel's arguments.
func ArgsName(kernel string) string { return kernel + "Args" }

// Predeclared are the predeclared names that generated code relies on.
var Predeclared = []string{"error", "int", "nil", "string", "true"}

// names hands out identifiers that collide with no other.
type names map[string]bool

func (n names) fresh(want string) string {
	name := want
	for i := 2; n[name]; i++ {
		name = want + strconv.Itoa(i)
	}
	n[name] = true
	return name
}

// imports names the packages that one generated file refers to.
type imports struct {
	self   *types.Package
	taken  names
	byPath map[string]imported
}

type imported struct{ name, local string }

// newImports avoids the names that pkg declares, and the kernels' type
// parameters, which launchers keep.
func newImports(pkg *types.Package, kernels []*types.Func) *imports {
	im := &imports{self: pkg, taken: names{}, byPath: map[string]imported{}}
	for _, name := range slices.Concat(pkg.Scope().Names(), types.Universe.Names()) {
		im.taken[name] = true
	}
	for _, k := range kernels {
		for tp := range k.Signature().TypeParams().TypeParams() {
			im.taken[tp.Obj().Name()] = true
		}
	}
	return im
}

func (im *imports) add(path, name string) string {
	if known, ok := im.byPath[path]; !ok || known.local == "_" {
		im.byPath[path] = imported{name, im.taken.fresh(name)}
	}
	return im.byPath[path].local
}

func (im *imports) blank(path string) {
	if _, ok := im.byPath[path]; !ok {
		im.byPath[path] = imported{path, "_"}
	}
}

func (im *imports) qualify(pkg *types.Package) string {
	if pkg == im.self {
		return ""
	}
	return im.add(pkg.Path(), pkg.Name())
}

func (im *imports) spell(t types.Type) string { return types.TypeString(t, im.qualify) }

// decl returns the import declaration, with the standard library first.
func (im *imports) decl() string {
	var std, other strings.Builder
	for _, path := range slices.Sorted(maps.Keys(im.byPath)) {
		b := &other
		if first, _, _ := strings.Cut(path, "/"); !strings.Contains(first, ".") {
			b = &std
		}
		if p := im.byPath[path]; p.local != p.name || !strings.HasSuffix("/"+path, "/"+p.name) {
			b.WriteString(p.local + " ")
		}
		fmt.Fprintf(b, "%q\n", path)
	}
	return "import (\n" + std.String() + "\n" + other.String() + ")\n"
}
