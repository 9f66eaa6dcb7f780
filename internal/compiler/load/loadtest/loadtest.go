// Package loadtest loads kernels for tests of the compiler. All calls share one
// loader, so only the first that needs a package runs the go command for it.
// The tests must run within this module.
package loadtest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load"
)

var loader = sync.OnceValue(func() *load.Loader {
	// The loader keeps all that it has read, and marking that again and again would take a quarter of the time.
	debug.SetGCPercent(400)
	return load.New(load.Config{})
})

// Package is a package whose kernels can be compiled any number of times.
type Package struct{ *load.Package }

// Path is the import path of packages made by Source and Sources.
const Path = "example.test/kernels"

// Source returns a package of one file, named kernels.go.
func Source(t testing.TB, text string) Package {
	t.Helper()
	return Sources(t, map[string]string{"kernels.go": text})
}

// Sources returns a package of files in memory, keyed by name.
func Sources(t testing.TB, files map[string]string) Package {
	t.Helper()
	NeedGo(t)
	pkg, err := loader().Sources(Path, files)
	if err != nil {
		t.Fatal(err)
	}
	return Package{pkg}
}

// Dir returns the package in a folder of this module, without its tests. The
// folder may be under testdata.
func Dir(t testing.TB, dir string) Package {
	t.Helper()
	NeedGo(t)
	dir, err := filepath.Abs(dir)
	if err != nil {
		t.Fatal(err)
	}
	pkgs, err := loader().List(dir)
	if err != nil || len(pkgs) != 1 {
		t.Fatalf("listing %s: %d packages, error %v", dir, len(pkgs), err)
	}
	return Package{pkgs[0]}
}

// NeedGo skips a test where there is no go command.
func NeedGo(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("loading kernels needs the go command")
	}
}

// Compile compiles all of the kernels. Their Specs and the Output's Kernels are
// in the same order. An error about the source is a diag.List.
func (p Package) Compile(cfg compiler.Config) (*load.Unit, error) {
	units, err := p.Package.Compile(cfg)
	if err != nil {
		return nil, err
	}
	if len(units) != 1 {
		return nil, fmt.Errorf("%s has %d groups of kernels, not one", p.Path, len(units))
	}
	return units[0], nil
}
