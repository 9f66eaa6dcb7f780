package load

import (
	"bufio"
	"fmt"
	"go/types"
	"io"
	"os"
	"slices"

	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/weft-gpu/weft/internal/compiler/cache"
)

// findExports has the go command compile the dependencies of roots that are
// not read from source. Those that don't compile, perhaps only for want of
// launchers further down, are read from source after all.
func (l *Loader) findExports(roots ...*node) error {
	var asked []*node
	var paths []string
	for _, n := range closure(roots...) {
		if !n.fromSource && !n.exportAsked && n.PkgPath != "unsafe" {
			asked = append(asked, n)
			// A copy of a package that is rebuilt for a test can't be named.
			if n.ID == n.PkgPath && len(n.GoFiles) > 0 {
				paths = append(paths, n.ID)
			}
		}
	}
	if len(paths) > 0 {
		files, err := l.exportFiles(paths, asked)
		if err != nil {
			return err
		}
		for id, file := range files {
			if n := l.nodes[id]; n != nil {
				n.exportFile = file
			}
		}
	}
	for _, n := range asked {
		n.exportAsked = true
	}
	l.needSource(nil, slices.DeleteFunc(asked, func(n *node) bool { return n.exportFile != "" })...)
	return nil
}

// exportFiles returns the file for each of paths that compiles. The go command takes as long
// as go vet to say so, and so it isn't asked again while the packages stay as they are.
func (l *Loader) exportFiles(paths []string, nodes []*node) (map[string]string, error) {
	store := l.cfg.Cache
	// The types of a package that uses cgo depend on headers too.
	if store == nil || slices.ContainsFunc(nodes, func(n *node) bool { return n.Module != nil && n.Module.Main && l.importsC(n) }) {
		return l.listExports(paths)
	}
	name, input := fmt.Sprintf("exports %q %q", l.cfg.BuildFlags, paths), fingerprint(nodes...)
	files, ok := cache.Get[map[string]string](store, name, input)
	for _, file := range files {
		_, err := os.Stat(file) // The go command trims its own cache.
		ok = ok && err == nil
	}
	if ok {
		return files, nil
	}
	files, err := l.listExports(paths)
	if err == nil && len(files) == len(paths) {
		cache.Put(store, name, input, files)
	}
	return files, err
}

func (l *Loader) listExports(paths []string) (map[string]string, error) {
	pkgs, err := l.goList(packages.NeedName|packages.NeedExportFile, false, nil, paths)
	files := map[string]string{}
	for _, p := range pkgs {
		if p.ExportFile != "" {
			files[p.ID] = p.ExportFile
		}
	}
	return files, err
}

// importNode returns the complete types of a package.
func (l *Loader) importNode(n *node) (*types.Package, error) {
	switch {
	case n.PkgPath == "unsafe":
		return types.Unsafe, nil
	case n.checking:
		return nil, fmt.Errorf("import cycle through %s", n.PkgPath)
	case len(n.Errors) > 0 && len(n.GoFiles) == 0:
		return nil, n.listErrors()
	case n.fromSource:
		return l.check(n).pkg, nil
	case n.pkg != nil && n.pkg.Complete():
		return n.pkg, nil
	}
	// Export data repeats the objects that it mentions of other packages. The
	// reader takes those that exist already, so source must be checked first.
	view := map[string]*types.Package{}
	for _, dep := range closure(n) {
		switch {
		case dep.PkgPath == "unsafe":
			continue
		case dep.fromSource:
			if _, err := l.importNode(dep); err != nil {
				return nil, err
			}
		case dep.pkg == nil:
			dep.pkg = types.NewPackage(dep.PkgPath, dep.Name)
		}
		view[dep.PkgPath] = dep.pkg
	}
	return l.readExport(n, view)
}

func (l *Loader) readExport(n *node, view map[string]*types.Package) (*types.Package, error) {
	f, err := os.Open(n.exportFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	buffered := bufio.NewReader(f)
	var r io.Reader = buffered
	const archive = "!<arch>\n"
	if magic, _ := buffered.Peek(len(archive)); string(magic) == archive {
		if r, err = gcexportdata.NewReader(r); err != nil { //nolint:staticcheck // Before Go 1.28, export data comes in an archive.
			return nil, fmt.Errorf("reading the export data of %s: %w", n.PkgPath, err)
		}
	}
	return gcexportdata.Read(r, l.fset, view, n.PkgPath)
}
