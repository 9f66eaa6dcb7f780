package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// module gives the types of a module's packages, and of those that it may import.
type module struct {
	// The toolchain's own importer is the one that always knows its export data.
	types.Importer
	platform  platform
	dir, path string
	public    []string
	exports   map[string]string // files, by import path
}

func openModule(dir string, p platform) (*module, error) {
	m := &module{platform: p, dir: dir, exports: map[string]string{}}
	m.Importer = importer.ForCompiler(token.NewFileSet(), "gc", m.openExport)
	path, err := m.list("-m")
	if err != nil {
		return nil, err
	}
	m.path = strings.TrimSpace(path)
	libraries, err := m.list("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...")
	if err != nil {
		return nil, err
	}
	m.public = slices.DeleteFunc(strings.Fields(libraries), isInternal)
	return m, m.compile(m.public...)
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func (m *module) list(args ...string) (string, error) {
	cmd := exec.Command("go", slices.Concat([]string{"list"}, m.platform.flags, args)...)
	cmd.Dir, cmd.Stderr = m.dir, os.Stderr
	cmd.Env = append(cmd.Environ(), "GOOS="+m.platform.os, "GOARCH="+m.platform.arch, "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go list: %w", err)
	}
	return string(out), nil
}

func (m *module) compile(paths ...string) error {
	out, err := m.list(append([]string{"-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...)
	for line := range strings.Lines(out) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		m.exports[path] = file
	}
	return err
}

func (m *module) openExport(path string) (io.ReadCloser, error) {
	if m.exports[path] == "" { // Only the record still imports it.
		if err := m.compile(path); err != nil {
			return nil, err
		}
	}
	return os.Open(m.exports[path])
}

// describe returns the record of the module as it is.
func (m *module) describe() (record, error) {
	r := record{}
	for _, path := range m.public {
		pkg, err := m.Import(path)
		if err != nil {
			return nil, err
		}
		r[strings.TrimPrefix(path, m.path+"/")] = outline(pkg)
	}
	return r, nil
}
