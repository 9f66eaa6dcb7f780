package stale

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// site is where the source of a program may be, as seen from one generated file.
type site struct {
	*program
	text   string
	record *Record
	// roots are the folders of main modules and of workspaces, the likeliest first.
	roots []string
	// generated is the path of the file, and homeDir that of its module if the program holds it.
	generated, homeDir string
}

// firstDir is the current folder, before the program can have left it.
var firstDir, _ = os.Getwd()

func (p *program) siteOf(e *embedded, r *Record) *site {
	if s := p.sites[e]; s != nil {
		return s
	}
	s := &site{program: p, text: e.text, record: r}
	p.sites[e] = s
	inModule := strings.TrimPrefix(r.Home, r.HomeModule) + "/" + path.Base(e.file)
	if dir, ok := strings.CutSuffix(e.file, inModule); ok && filepath.IsAbs(dir) {
		s.homeDir = filepath.FromSlash(dir)
	}
	for _, dir := range []string{s.homeDir, p.likelyDir()} {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if !slices.Contains(s.roots, dir) && (s.isMain(moduleIn(dir)) || exists(filepath.Join(dir, "go.work"))) {
				s.roots = append(s.roots, dir)
			}
		}
	}
	if dir := s.moduleDir(r.HomeModule); dir != "" {
		s.generated = filepath.Join(dir, inModule)
	}
	return s
}

// likelyDir returns a folder in the program's source, or "", for when the program holds
// no path to it. Any other folder of the same module might be another checkout.
func (p *program) likelyDir() string {
	if p.isTemporary() || p.isCached() {
		return firstDir
	}
	if _, builtHere := p.linked(); builtHere {
		return filepath.Dir(p.executable)
	}
	return ""
}

// isMain allows for go run with a list of files, which records no main module.
func (s *site) isMain(path string) bool {
	m, linked := s.modules[path]
	return m.main || !linked && path == s.record.HomeModule
}

// folder returns nil if a package's source is not at hand.
func (s *site) folder(p Package) *Folder {
	dir := s.moduleDir(p.Module)
	if dir == "" {
		return nil
	}
	key := folderKey{filepath.Join(dir, strings.TrimPrefix(p.Path, p.Module)), p}
	folder, ok := s.folders[key]
	if !ok {
		folder, _ = ReadFolder(key.dir, p, os.ReadFile) // What can't be read is not at hand.
		s.folders[key] = folder
	}
	return folder
}

// moduleDir seeks a module where the go command took it from.
func (s *site) moduleDir(path string) string {
	m, linked := s.modules[path]
	switch {
	case path == s.record.HomeModule && s.homeDir != "":
		return s.homeDir
	case !linked && !s.isMain(path):
		return ""
	case m.fixed:
		return cacheDir(m.version)
	}
	candidates := []string{m.replacement}
	for _, root := range s.roots {
		switch vendor := filepath.Join(root, "vendor", path); {
		case s.isMain(path):
			candidates = append(append(candidates, root), workspaceDirs(root)...)
		case s.vendored && exists(vendor):
			return vendor
		case m.replacement != "":
			candidates = append(candidates, filepath.Join(root, m.replacement))
		}
	}
	for _, dir := range candidates {
		if filepath.IsAbs(dir) && moduleIn(dir) == path {
			return dir
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// cacheDir returns the folder of a version in the module cache.
func cacheDir(version string) string {
	var escaped strings.Builder
	for _, r := range version {
		if unicode.IsUpper(r) {
			escaped.WriteByte('!')
		}
		escaped.WriteRune(unicode.ToLower(r))
	}
	home, _ := os.UserHomeDir()
	gopath := append(filepath.SplitList(os.Getenv("GOPATH")), filepath.Join(home, "go"))[0]
	return filepath.Join(cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")), escaped.String())
}

// moduleIn returns the path of the module whose root is dir, or one that no module has.
func moduleIn(dir string) string {
	return append(directives(filepath.Join(dir, "go.mod"), "module"), "?")[0]
}

// workspaceDirs returns the folders of the modules in a go.work file in dir, if it has one.
func workspaceDirs(dir string) []string {
	dirs := directives(filepath.Join(dir, "go.work"), "use")
	for i, used := range dirs {
		if !filepath.IsAbs(used) {
			dirs[i] = filepath.Join(dir, used)
		}
	}
	return dirs
}

// directives returns the paths that follow a verb in a go.mod or go.work file.
func directives(file, verb string) []string {
	content, _ := os.ReadFile(file) // Most folders have none.
	var paths []string
	inBlock := false
	for line := range strings.Lines(string(content)) {
		line, _, _ = strings.Cut(line, "//")
		rest, starts := strings.CutPrefix(strings.TrimSpace(line), verb)
		switch rest = strings.Trim(rest, " \t\"`"); {
		case starts && !inBlock && rest == "(":
			inBlock = true
		case rest == ")":
			inBlock = false
		case inBlock && rest != "":
			paths = append(paths, strings.Trim(line, " \t\r\n\"`"))
		case starts:
			paths = append(paths, rest)
		}
	}
	return paths
}
