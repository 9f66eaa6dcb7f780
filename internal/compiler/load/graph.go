package load

import (
	"go/ast"
	"go/parser"
	"go/types"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/weft-gpu/weft/internal/compiler/directive"
	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// node is a package in the import graph.
type node struct {
	*packages.Package
	imports map[string]*node // by the path in the import declaration

	// files leaves out generated files. It is set once scanned is.
	files   []*file
	scanned bool
	// portable are the pure Go files of a package that has assembly.
	portable     []*file
	fingerprint  []byte
	folder       *stale.Folder // see outline
	staleImports *staleImports

	// fromSource is set for good once the package is needed with its syntax.
	fromSource bool
	// exportFile is empty if the package doesn't compile as it stands on disk.
	exportFile  string
	exportAsked bool

	// pkg may exist before the package is imported, since the export data of
	// its importers fills in the objects that they mention.
	pkg *types.Package
	// checked is set if pkg is complete and came from source.
	checked  *checked
	checking bool
}

// file is a Go source file, read once and parsed at most once.
type file struct {
	path    string
	content []byte
	syntax  *ast.File
	err     error // of reading or parsing
	directive.File
}

func (l *Loader) parse(f *file) {
	if f.syntax != nil {
		return
	}
	if f.content == nil && f.err == nil {
		f.content, f.err = os.ReadFile(f.path)
	}
	mode := parser.ParseComments | parser.SkipObjectResolution
	if refused := tooLong(f); refused != nil {
		mode, f.err = parser.ImportsOnly, refused
	}
	syntax, err := parser.ParseFile(l.fset, f.path, string(f.content), mode)
	if f.syntax = syntax; f.err == nil {
		f.err = err
	}
	f.File = directive.Parse(syntax)
}

func (l *Loader) parseAll(files []*file) {
	var wg sync.WaitGroup
	for _, f := range files {
		if f.syntax == nil {
			wg.Go(func() { l.parse(f) })
		}
	}
	wg.Wait()
}

func (f *file) importPaths() []string {
	var paths []string
	for _, spec := range f.syntax.Imports {
		if path, err := strconv.Unquote(spec.Path.Value); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// scan reads a package's files, and parses those that may hold directives.
func (l *Loader) scan(n *node) []*file {
	if n.scanned {
		return n.files
	}
	n.scanned = true
	for _, path := range n.GoFiles {
		f := &file{path: path}
		f.content, f.err = os.ReadFile(path)
		if stale.IsGenerated(path, f.content) {
			continue
		}
		if directive.Mentioned(f.content) {
			l.parse(f)
		}
		n.files = append(n.files, f)
	}
	return n.files
}

// declares reports whether a package has kernels, and whether one is generic.
func (l *Loader) declares(n *node) (kernels, generic bool) {
	if !n.scanned && n.imports[launcher.GPUPath] == nil {
		return false, false
	}
	for _, f := range l.scan(n) {
		for _, k := range f.Kernels {
			kernels = true
			generic = generic || k.Decl.Type.TypeParams != nil
		}
	}
	return kernels, generic
}

// mayInstantiate reports whether a package has or imports a generic kernel.
func (l *Loader) mayInstantiate(n *node) bool {
	return slices.ContainsFunc(closure(n), func(dep *node) bool {
		_, generic := l.declares(dep)
		return generic
	})
}

// closure returns the roots and all that they import, each package after its imports.
func closure(roots ...*node) []*node {
	var order []*node
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if n == nil || seen[n] {
			return
		}
		seen[n] = true
		for _, path := range slices.Sorted(maps.Keys(n.imports)) {
			visit(n.imports[path])
		}
		order = append(order, n)
	}
	for _, n := range roots {
		visit(n)
	}
	return order
}

// needSource switches packages to source, and forgets the types of those that
// depend on them. It reports whether anything changed.
func (l *Loader) needSource(root *node, nodes ...*node) bool {
	changed, outdated := false, map[*node]bool{}
	for _, n := range nodes {
		if n.fromSource || n.PkgPath == "unsafe" {
			continue
		}
		n.fromSource, changed = true, true
		if n.pkg != nil {
			outdated[n] = true
		}
	}
	if len(outdated) == 0 {
		return changed
	}
	// A package made by Sources is not among l.nodes.
	for _, n := range closure(append(slices.Collect(maps.Values(l.nodes)), root)...) {
		for _, dep := range n.imports {
			outdated[n] = outdated[n] || outdated[dep]
		}
		if outdated[n] {
			n.pkg, n.checked = nil, nil
		}
	}
	return true
}
