package load

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// A library's generated code is stale in a build that has other versions of its dependencies
// than its author had, other tags, or a //go:linkname that may set what it took to be fixed.
// Its files can't be rewritten, so the package of the user's that imports it compiles those
// kernels again, and they replace the library's.

// staleImports are the libraries that one package must make up for.
type staleImports struct {
	nodes []*node
	// fresh has the keys of the kernels for which some library has good code.
	fresh map[string]bool
}

func (l *Loader) staleImportsOf(root *node, v Variant) *staleImports {
	if root.staleImports != nil {
		return root.staleImports
	}
	found := &staleImports{fresh: map[string]bool{}}
	root.staleImports = found
	if root.Module == nil || !root.Module.Main {
		return found
	}
	nodes := closure(root)
	byPath := map[string]*node{}
	// The module's other packages see to their own imports, as a package does for its tests.
	var others []*node
	for _, n := range nodes {
		byPath[n.PkgPath] = n
		if n != root && n.Module != nil && n.Module.Path == root.Module.Path {
			others = append(others, n)
		}
	}
	if v == InternalTest {
		others = append(others, l.nodes[root.PkgPath])
	}
	covered := map[string]bool{}
	for _, n := range closure(others...) {
		covered[n.PkgPath] = true
	}
	links := sync.OnceValue(func() linknames { return l.linknames(root) })
	for _, n := range nodes {
		if n.Module == nil || n.Module.Main {
			continue
		}
		outdated := false
		for _, r := range n.records() {
			for _, e := range r.Entries {
				if e.Role == stale.Kernel {
					holds := entryHolds(r, e, byPath, links())
					found.fresh[e.Name], outdated = found.fresh[e.Name] || holds, outdated || !holds
				}
			}
		}
		if outdated && !covered[n.PkgPath] {
			found.nodes = append(found.nodes, n)
		}
	}
	return found
}

// records leaves out any that is damaged, which its kernels' first launch reports.
func (n *node) records() []*stale.Record {
	var list []*stale.Record
	for _, path := range n.GoFiles {
		if strings.HasPrefix(filepath.Base(path), stale.Prefix) {
			if r, err := stale.Parse(stale.TextIn(n.contentOf(path))); err == nil {
				list = append(list, r)
			}
		}
	}
	return list
}

// entryHolds takes another version for a change even where the source is the same,
// since a program that runs without its source has only the version to go by.
func entryHolds(r *stale.Record, e stale.Entry, byPath map[string]*node, links linknames) bool {
	for _, facts := range r.FactsOf(e) {
		subject := facts[0].Package
		n := byPath[subject.Path]
		if n == nil || n.Module == nil || r.IsForOther(subject, n.version()) || slices.ContainsFunc(facts, links.targets) {
			return false
		}
		folder, err := n.outline(subject)
		selected := func(f *stale.File) (built, known bool) {
			if subject.Portable {
				return slices.ContainsFunc(n.portable, func(p *file) bool { return p.path == f.Path }), true
			}
			return slices.Contains(n.GoFiles, f.Path), true
		}
		if err != nil || slices.ContainsFunc(facts, func(f stale.Fact) bool { return folder.Compare(f, selected) != nil }) {
			return false
		}
	}
	return true
}

// addReplacements adds to u the kernels and instances of libraries that have no good code.
func (l *Loader) addReplacements(p *Program, u *Unit, imports *staleImports, finder *instanceFinder) {
	replaces := func(k *Kernel, fn *ssa.Function) bool {
		if imports.fresh[keyOf(k.Func, fn.TypeArgs())] {
			return false
		}
		u.replaces[fn] = true
		return u.keys[fn] == nil
	}
	for _, n := range imports.nodes {
		c := n.checked
		p.SSA.Package(c.pkg).Build()
		for _, k := range c.kernels {
			if fn := p.SSA.FuncValue(k.Func); !k.generic() && replaces(k, fn) {
				u.Specs = append(u.Specs, k.spec(fn, k.Func.Name()))
				u.keys[fn], _ = launcher.InstanceKeys(k.Func, nil) // Only a type argument can fail.
			}
		}
		if finder == nil {
			continue
		}
		for _, in := range finder.afresh().walk(c, slices.DeleteFunc(slices.Clone(c.files), func(f *file) bool { return f == c.stubs }), true) {
			if in.kernel != nil && replaces(in.kernel, in.fn) {
				l.addInstance(p, u, in, finder)
			}
		}
	}
}
