package main

import (
	"errors"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// module gives the types of a module's packages, and of those that it may import.
// They come from source, so that no platform's standard library has to be compiled.
type module struct {
	config packages.Config
	path   string
	public []string
	loaded map[string]*types.Package
}

// openModule fails if any of the module's packages has a type error on the platform.
func openModule(dir string, p platform) (*module, error) {
	m := &module{loaded: map[string]*types.Package{}, config: packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedModule | packages.NeedTypes | packages.NeedImports | packages.NeedDeps,
		Dir:  dir, BuildFlags: p.flags,
		Env: append(os.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "CGO_ENABLED=0"),
	}}
	own, err := m.load("./...")
	if err != nil {
		return nil, err
	}
	for _, pkg := range own {
		m.path = pkg.Module.Path
		if len(pkg.GoFiles) > 0 && pkg.Name != "main" && !isInternal(pkg.PkgPath) {
			m.public = append(m.public, pkg.PkgPath)
		}
	}
	return m, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func (m *module) load(pattern string) ([]*packages.Package, error) {
	roots, err := packages.Load(&m.config, pattern)
	for pkg := range packages.Postorder(roots) {
		for _, fault := range pkg.Errors {
			err = errors.Join(err, fault)
		}
		if m.loaded[pkg.PkgPath] == nil {
			m.loaded[pkg.PkgPath] = pkg.Types
		}
	}
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", pattern, err)
	}
	return roots, nil
}

func (m *module) Import(path string) (*types.Package, error) {
	if m.loaded[path] == nil { // Only the record still imports it.
		if _, err := m.load(path); err != nil {
			return nil, err
		}
	}
	return m.loaded[path], nil
}

// describe returns the record of the module as it is.
func (m *module) describe() record {
	r := record{}
	for _, path := range m.public {
		r[strings.TrimPrefix(path, m.path+"/")] = outline(m.loaded[path])
	}
	return r
}
