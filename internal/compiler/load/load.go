// Package load finds the kernels of Go packages and builds what the compiler
// needs of them.
//
// The go command lists the packages and compiles export data, and this package
// does the type-checking, because go/packages can't mix source and export data
// freely. Only the packages that kernels reach are parsed. Files from weft gen
// are never read: stubs stand for them, so it doesn't matter whether they are
// missing or stale.
package load

import (
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/weft-gpu/weft/internal/compiler/cache"
	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/stale"
)

// Config says how to run the go command.
type Config struct {
	// Dir is the folder to run it in, and Env, if not nil, its environment.
	Dir string
	Env []string
	// BuildFlags are flags such as -tags and -mod.
	BuildFlags []string
	// Tests includes the kernels of _test.go files.
	Tests bool
	// Cache, if not nil, saves work that an earlier run has done.
	Cache *cache.Cache
}

// Loader holds packages, and what has been parsed and checked of them. It is
// safe for concurrent use.
type Loader struct {
	cfg  Config
	fset *token.FileSet

	// mu is shared while a program is compiled, because importing a package
	// adds objects to the scopes of its dependencies.
	mu    sync.RWMutex
	nodes map[string]*node // by ID
	// unprepared are the packages that have been listed since the last Load.
	unprepared []*Package

	// links has the //go:linkname directives of a package, by ID, or of a module, by folder.
	linksMu sync.Mutex
	links   map[string]linknames
}

// New returns a Loader that knows no packages yet.
func New(cfg Config) *Loader {
	return &Loader{cfg: cfg, fset: token.NewFileSet(), nodes: map[string]*node{}, links: map[string]linknames{}}
}

// Package is a listed package, with its tests if the Config asks for them.
type Package struct {
	Path, Name, Dir string
	// InMainModule is false for the standard library and for dependencies.
	InMainModule bool

	loader *Loader
	// variants is indexed by Variant. An entry is nil where there are no such files.
	variants [3]*node
}

// Cache returns that of the Config.
func (p *Package) Cache() *cache.Cache { return p.loader.cfg.Cache }

// Variant is one of the three packages that the files of a folder can form.
type Variant int

const (
	Library      Variant = iota // without _test.go files
	InternalTest                // with the _test.go files of the same package
	ExternalTest                // the package whose name ends in _test
)

// List returns the packages that match the go command's patterns. It parses nothing.
func (l *Loader) List(patterns ...string) ([]*Package, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	roots, err := l.list(l.cfg.Tests, patterns)
	if err != nil {
		return nil, err
	}
	var pkgs []*Package
	byPath := map[string]*Package{}
	for _, n := range roots {
		path, variant := n.PkgPath, Library
		switch {
		case l.isTestMain(n):
			continue
		case n.ForTest == n.PkgPath && n.ForTest != "":
			variant = InternalTest
		case n.ForTest != "":
			path, variant = n.ForTest, ExternalTest
		}
		if byPath[path] == nil {
			byPath[path] = l.newPackage(n)
			byPath[path].Path = path
			pkgs = append(pkgs, byPath[path])
		}
		byPath[path].variants[variant] = n
	}
	l.unprepared = append(l.unprepared, pkgs...)
	return pkgs, nil
}

// isTestMain recognises the main package that go test writes.
func (l *Loader) isTestMain(n *node) bool {
	tested, ok := strings.CutSuffix(n.ID, ".test")
	return ok && l.nodes[tested] != nil && l.nodes[tested].Dir == n.Dir
}

func (l *Loader) newPackage(n *node) *Package {
	return &Package{Path: n.PkgPath, Name: n.Name, Dir: n.Dir, InMainModule: n.Module != nil && n.Module.Main, loader: l}
}

// Sources returns a package made of files in memory, keyed by name. They may
// import whatever a package in the Config's folder could.
func (l *Loader) Sources(path string, sources map[string]string) (*Package, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := &node{Package: &packages.Package{ID: path, PkgPath: path}, imports: map[string]*node{}, scanned: true}
	var paths, missing []string
	for name, text := range sources {
		f := &file{path: name, content: []byte(text)}
		l.parse(f)
		n.files = append(n.files, f)
		n.Name, n.Dir = f.syntax.Name.Name, filepath.Dir(name)
		paths = append(paths, f.importPaths()...)
	}
	slices.SortFunc(n.files, func(a, b *file) int { return strings.Compare(a.path, b.path) })
	for _, p := range paths {
		if l.nodes[p] == nil && p != "C" {
			missing = append(missing, p)
		}
	}
	if len(missing) > 0 {
		if _, err := l.list(false, missing); err != nil {
			return nil, err
		}
	}
	for _, p := range paths {
		if dep := l.nodes[p]; dep != nil {
			n.imports[p] = dep
		}
	}
	pkg := l.newPackage(n)
	pkg.variants[Library] = n
	return pkg, nil
}

func (l *Loader) goList(mode packages.LoadMode, tests bool, overlay map[string][]byte, patterns []string) ([]*packages.Package, error) {
	return packages.Load(&packages.Config{
		Mode: mode, Tests: tests, Overlay: overlay,
		Dir: l.cfg.Dir, Env: l.cfg.Env, BuildFlags: l.cfg.BuildFlags,
	}, patterns...)
}

// list adds packages and their dependencies to the graph.
func (l *Loader) list(tests bool, patterns []string) ([]*node, error) {
	const mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
		packages.NeedModule | packages.NeedForTest
	roots, err := l.goList(mode, tests, nil, patterns)
	if err != nil {
		return nil, err
	}
	// A generated file can spoil the listing itself, as after a merge or when
	// the package or one that it imported has been renamed.
	if overlay := hideGenerated(roots); len(overlay) > 0 {
		if roots, err = l.goList(mode, tests, overlay, patterns); err != nil {
			return nil, err
		}
	}
	var added []*node
	for p := range packages.Postorder(roots) {
		if l.nodes[p.ID] != nil {
			continue
		}
		n := &node{Package: p, imports: map[string]*node{}}
		for path, dep := range p.Imports {
			n.imports[path] = l.nodes[dep.ID]
		}
		l.nodes[p.ID] = n
		added = append(added, n)
	}
	if err := l.listPortable(added); err != nil {
		return nil, err
	}
	nodes := make([]*node, len(roots))
	for i, p := range roots {
		nodes[i] = l.nodes[p.ID]
	}
	return nodes, nil
}

// hideGenerated returns an overlay that removes the generated files of
// packages that have errors.
func hideGenerated(roots []*packages.Package) map[string][]byte {
	overlay := map[string][]byte{}
	for p := range packages.Postorder(roots) {
		if len(p.Errors) == 0 || p.Dir == "" {
			continue
		}
		entries, _ := os.ReadDir(p.Dir) // The listing's own error says more.
		for _, e := range entries {
			path := filepath.Join(p.Dir, e.Name())
			if !strings.HasPrefix(e.Name(), stale.Prefix) || filepath.Ext(path) != ".go" {
				continue
			}
			if content, err := os.ReadFile(path); err == nil && stale.IsGenerated(path, content) {
				overlay[path] = []byte("//go:build ignore\n\npackage hidden\n")
			}
		}
	}
	return overlay
}

// listErrors returns what the go command found wrong with a package.
func (n *node) listErrors() diag.List {
	var list diag.List
	for _, e := range n.Errors {
		message := strings.TrimSpace(e.Msg)
		if e.Pos != "" && e.Pos != "-" && !strings.HasPrefix(message, e.Pos) {
			message = fmt.Sprintf("%s: %s", e.Pos, message)
		}
		list = append(list, diag.Diagnostic{Message: message})
	}
	return list
}
