package load

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/stale"
)

// MayHaveKernels is false if the package surely gives weft nothing to compile
// or report. It type-checks nothing.
func (p *Package) MayHaveKernels() bool {
	p.loader.mu.Lock()
	defer p.loader.mu.Unlock()
	for v, n := range p.variants {
		if n != nil && p.loader.concerns(n, Variant(v)) {
			return true
		}
	}
	return false
}

// WithImports returns the packages of the main module that p imports, directly
// or not, and then p.
func (p *Package) WithImports() []*Package {
	p.loader.mu.Lock()
	defer p.loader.mu.Unlock()
	var pkgs []*Package
	for _, n := range closure(p.variants[Library]) {
		if dep := p.loader.newPackage(n); dep.InMainModule && n != p.variants[Library] {
			dep.variants[Library] = n
			pkgs = append(pkgs, dep)
		}
	}
	return append(pkgs, p)
}

// Unseen returns the groups of files that were left out of the listing by
// their build constraints.
func (p *Package) Unseen() []Group {
	p.loader.mu.Lock()
	defer p.loader.mu.Unlock()
	var groups []Group
	for _, n := range p.variants {
		if n == nil {
			continue
		}
		for _, path := range n.IgnoredFiles {
			f := &file{path: path}
			if filepath.Ext(path) != ".go" || strings.HasPrefix(filepath.Base(path), stale.Prefix) {
				continue
			}
			p.loader.parse(f)
			g := Group{Library, f.buildConstraint()}
			if f.isTest() && strings.HasSuffix(f.syntax.Name.Name, "_test") {
				g.Variant = ExternalTest
			} else if f.isTest() {
				g.Variant = InternalTest
			}
			if g.Constraint != "" && !slices.Contains(groups, g) {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// Fingerprint is a hash of all that compiling the package can read, less the main
// module's generated files. It holds paths and times, so it means nothing on another machine.
func (p *Package) Fingerprint() []byte {
	p.loader.mu.Lock()
	defer p.loader.mu.Unlock()
	h := sha256.New()
	fmt.Fprintf(h, "%q %t\n", p.loader.cfg.BuildFlags, p.loader.cfg.Tests)
	if n := cmp.Or(p.variants[:]...); n != nil {
		fmt.Fprintf(h, "%q\n", p.loader.linknames(n))
	}
	h.Write(fingerprint(p.variants[:]...))
	return h.Sum(nil)
}

// fingerprint is a hash of the files of packages and of all that they import.
func fingerprint(roots ...*node) []byte {
	h := sha256.New()
	for _, n := range closure(roots...) {
		if n.fingerprint == nil {
			n.fingerprint = n.hashFiles(sha256.New())
		}
		h.Write(n.fingerprint)
	}
	return h.Sum(nil)
}

func (n *node) hashFiles(h hash.Hash) []byte {
	fmt.Fprintf(h, "%q %q\n", n.ID, n.Dir)
	// The standard library and the module cache aren't edited, only replaced.
	fixed := n.Module == nil
	if m := n.Module; m != nil {
		fmt.Fprintln(h, m.GoVersion, m.Main, n.version())
		fixed = m.Version != "" && m.Replace == nil && m.Dir != ""
	}
	paths := slices.Clone(n.GoFiles)
	if !fixed {
		paths = append(paths, n.IgnoredFiles...)
		entries, _ := os.ReadDir(n.Dir) // A package that can't be read fails to load.
		for _, e := range entries {
			if ext := filepath.Ext(e.Name()); ext == ".cu" || ext == ".ptx" || ext == ".s" || strings.HasSuffix(e.Name(), "_test.go") {
				paths = append(paths, filepath.Join(n.Dir, e.Name())) // for //weft:extern, and for writes to variables
			}
		}
	}
	for _, path := range paths {
		if !fixed {
			if content := n.contentOf(path); !stale.IsGenerated(path, content) || !n.Module.Main && filepath.Ext(path) == ".go" {
				fmt.Fprintf(h, "%q %t %d\n%s", path, slices.Contains(n.GoFiles, path), len(content), content)
			}
		} else if info, err := os.Stat(path); err == nil {
			fmt.Fprintf(h, "%q %d %d\n", path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return h.Sum(nil)
}

// contentOf prefers what has been read already, since that is what gets compiled.
func (n *node) contentOf(path string) []byte {
	for _, files := range [][]*file{n.files, n.portable} {
		if i := slices.IndexFunc(files, func(f *file) bool { return f.path == path && f.content != nil }); i >= 0 {
			return files[i].content
		}
	}
	content, _ := os.ReadFile(path) // A file that can't be read fails to load.
	return content
}

// GoFiles returns the paths of the Go files that the go command builds, besides tests.
func (p *Package) GoFiles() []string {
	if p.variants[Library] == nil {
		return nil
	}
	return p.variants[Library].GoFiles
}
