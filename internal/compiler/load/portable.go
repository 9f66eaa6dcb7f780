package load

import (
	"go/build"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/weft-gpu/weft/internal/stale"
)

// A package that has assembly is read as if for a processor that it has never
// heard of. That selects its pure Go files, which a kernel can call and which
// are the same on every host.

// listPortable chooses the pure Go files of packages that have just been listed,
// and adds to the graph what only those files import. The go command doesn't
// list that, since the host doesn't build it.
func (l *Loader) listPortable(nodes []*node) error {
	extra := map[*node][]string{}
	var unlisted []string
	for _, n := range nodes {
		n.portable = l.portableFiles(n)
		extra[n] = n.portableImports()
		for _, path := range extra[n] {
			if l.nodes[path] == nil {
				unlisted = append(unlisted, path)
			}
		}
	}
	if len(unlisted) > 0 {
		if _, err := l.list(false, unlisted); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		for _, path := range extra[n] {
			// An import that can't be built spoils only the pure Go, and must not spoil the host's form too.
			deps := closure(l.nodes[path])
			if len(deps) > 0 && !slices.ContainsFunc(deps, func(dep *node) bool { return dep == n || len(dep.Errors) > 0 }) {
				n.imports[path] = l.nodes[path]
			}
		}
	}
	return nil
}

// portableFiles returns nil for a package without assembly. It reads only build constraints.
func (l *Loader) portableFiles(n *node) []*file {
	isAssembly := func(path string) bool { return filepath.Ext(path) == ".s" }
	if n.ID != n.PkgPath || !slices.ContainsFunc(n.OtherFiles, isAssembly) && !slices.ContainsFunc(n.IgnoredFiles, isAssembly) {
		return nil
	}
	// These have no pure Go form, and hundreds of files whose constraints would be read.
	if slices.Contains([]string{"runtime", "syscall", "golang.org/x/sys/unix", "github.com/ebitengine/purego"}, n.PkgPath) {
		return nil
	}
	host := build.Default
	host.BuildTags = l.cfg.tags()
	portable := host
	portable.GOARCH = "weft"
	portable.ToolTags = slices.DeleteFunc(slices.Clone(host.ToolTags), func(tag string) bool { return strings.HasPrefix(tag, host.GOARCH+".") })
	portable.BuildTags = slices.Concat(stale.PortableTags, host.BuildTags)

	var files []*file
	for _, path := range slices.Sorted(slices.Values(slices.Concat(n.GoFiles, n.IgnoredFiles))) {
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			continue
		}
		// The go command's choice stands unless the processor decides the matter.
		chosen := slices.Contains(n.GoFiles, path)
		if wanted := matches(&portable, path); wanted != chosen && wanted != matches(&host, path) {
			chosen = wanted
		}
		if chosen {
			files = append(files, &file{path: path})
		}
	}
	return files
}

// portableImports returns what the pure Go files import and the host's do not.
func (n *node) portableImports() []string {
	var paths []string
	for _, f := range n.portable {
		if slices.Contains(n.GoFiles, f.path) {
			continue
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), f.path, nil, parser.ImportsOnly)
		if err != nil {
			continue // checkPortable meets the error too.
		}
		for _, path := range (&file{syntax: syntax}).importPaths() {
			if n.imports[path] == nil && path != "C" && module.CheckImportPath(path) == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// checkPortable returns nil if the package has no complete set of pure Go files in place of assembly.
func (l *Loader) checkPortable(n *node) *checked {
	if len(n.portable) == 0 {
		return nil
	}
	if hasKernels, _ := l.declares(n); hasKernels {
		return nil
	}
	l.parseAll(n.portable)
	if l.tooLarge(n.portable) != nil {
		return nil
	}
	c := l.typeCheck(n, n.portable, true)
	if len(c.fatal) > 0 || len(c.typeErrors) > 0 {
		return nil
	}
	return c
}

func matches(ctx *build.Context, path string) bool {
	ok, err := ctx.MatchFile(filepath.Split(path))
	return ok && err == nil
}

// tags returns the build tags among the flags.
func (c *Config) tags() []string {
	var tags []string
	for _, flag := range c.BuildFlags {
		if list, ok := strings.CutPrefix(flag, "-tags="); ok {
			tags = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		}
	}
	return tags
}
