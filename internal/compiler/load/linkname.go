package load

import (
	"bytes"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
)

// linkname is a //go:linkname directive, by which any package can write to another's variables.
type linkname struct {
	// pkg declares local, which the linker takes for target if that isn't empty.
	pkg, local, target string
}

type linknames []linkname

// shares reports whether obj has a second name.
func (list linknames) shares(obj types.Object) bool {
	return slices.ContainsFunc(list, func(n linkname) bool {
		target, _ := url.PathUnescape(n.target) // One that is malformed names nothing.
		return n.pkg == obj.Pkg().Path() && n.local == obj.Name() ||
			target == obj.Pkg().Path()+"."+obj.Name() || obj.Pkg().Name() == "main" && target == "main."+obj.Name()
	})
}

// targets reports whether a directive names one of a kernel's declarations from outside its package.
func (list linknames) targets(f stale.Fact) bool {
	return slices.ContainsFunc(list, func(n linkname) bool {
		target, _ := url.PathUnescape(n.target)
		return n.pkg != f.Package.Path && target == f.Package.Path+"."+f.Name
	})
}

// variable returns v, or the name that pkg has given it: Go's compiler refuses a second.
func (list linknames) variable(pkg *types.Package, v *types.Var) launcher.Variable {
	symbol := list.symbol(v)
	for _, n := range list {
		if local, ok := pkg.Scope().Lookup(n.local).(*types.Var); ok && n.pkg == pkg.Path() && n.target == symbol {
			v = local
		}
	}
	return launcher.Variable{Var: v, Symbol: symbol}
}

// symbol returns the linker's name for a variable.
func (list linknames) symbol(v *types.Var) string {
	for _, n := range list {
		if n.pkg == v.Pkg().Path() && n.local == v.Name() && n.target != "" {
			return n.target
		}
	}
	return launcher.Symbol(v)
}

// linknames returns the directives of all that root imports, apart from the standard
// library, and of its whole module, whose other packages may import it.
func (l *Loader) linknames(root *node) linknames {
	l.linksMu.Lock()
	defer l.linksMu.Unlock()
	var list linknames
	cached := func(key string, find func() linknames) {
		if _, ok := l.links[key]; !ok {
			l.links[key] = find()
		}
		list = append(list, l.links[key]...)
	}
	for _, n := range closure(root) {
		switch m := n.Module; {
		case l.nodes[n.ID] != n:
			for _, f := range n.files {
				list = append(list, linknamesIn(n.PkgPath, f.path, f.content)...)
			}
		case m == nil:
		case n == root && m.Main:
			cached(m.Dir, func() linknames { return linknamesUnder(m.Path, m.Dir) })
		default:
			cached(n.ID, func() (found linknames) {
				for _, path := range n.GoFiles {
					found = append(found, linknamesIn(n.PkgPath, path, n.contentOf(path))...)
				}
				return found
			})
		}
	}
	return list
}

func linknamesUnder(module, dir string) (found linknames) {
	// What can't be read can't be built either.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil || path == ".":
		case e.IsDir():
			if _, err := os.Stat(filepath.Join(dir, path, "go.mod")); err == nil || name == "testdata" || name == "vendor" || name[0] == '.' || name[0] == '_' {
				return fs.SkipDir
			}
		case filepath.Ext(name) == ".go":
			content, _ := os.ReadFile(filepath.Join(dir, path))
			found = append(found, linknamesIn(strings.TrimSuffix(module+"/"+filepath.ToSlash(filepath.Dir(path)), "/."), path, content)...)
		}
		return nil //nolint:nilerr // See above.
	})
	return found
}

func linknamesIn(pkg, path string, content []byte) (found linknames) {
	const directive = "//go:linkname"
	if !bytes.Contains(content, []byte(directive)) || stale.IsGenerated(path, content) {
		return nil
	}
	syntax, _ := parser.ParseFile(token.NewFileSet(), path, content, parser.ParseComments|parser.SkipObjectResolution) // It returns what it can.
	for _, group := range syntax.Comments {
		for _, comment := range group.List {
			if words := append(strings.Fields(comment.Text), ""); words[0] == directive && len(words) > 2 {
				found = append(found, linkname{pkg, words[1], words[2]})
			}
		}
	}
	return found
}
