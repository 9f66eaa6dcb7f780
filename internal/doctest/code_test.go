package doctest

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler/load"
	"github.com/weft-gpu/weft/internal/generate"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// builder does to the manual's code what weft gen and the type checker would.
type builder struct {
	*testing.T
	library
	loader *load.Loader
}

const manualPath = "example.com/manual"

// typeCheck lets through one error: examples leave out the handling of err.
func (b builder) typeCheck(config types.Config, whole bool, sources ...string) (*types.Package, error) {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(fset, "", source, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	var errs []error
	config.Importer = b.library
	config.Error = func(err error) {
		if whole || !strings.HasSuffix(err.Error(), "declared and not used: err") {
			errs = append(errs, err)
		}
	}
	pkg, _ := config.Check(manualPath, fset, files, nil)
	return pkg, errors.Join(errs...)
}

// build generates for a package of one file, and checks the two together.
func (b builder) build(source string, whole bool) (*types.Package, error) {
	dir := b.TempDir()
	OK(b, os.CopyFS(dir, os.DirFS("testdata/beside")))
	pkg, err := b.loader.Sources(manualPath, map[string]string{filepath.Join(dir, "manual.go"): source})
	if err != nil {
		return nil, err
	}
	written, err := generate.Write(pkg, generate.Options{PTX: generate.Off})
	if err != nil {
		return nil, err
	}
	sources := []string{source}
	if slices.Contains(written, "zweft.go") {
		sources = append(sources, string(Try(os.ReadFile(filepath.Join(dir, "zweft.go"))).Must(b)))
	}
	return b.typeCheck(types.Config{}, whole, sources...)
}

func (b builder) checkListing(listing passage, pkg *types.Package) error {
	listed, err := b.typeCheck(types.Config{IgnoreFuncBodies: true}, true, b.file(listing.String()))
	if err != nil {
		return err
	}
	for _, name := range listed.Scope().Names() {
		if got, want := fmt.Sprint(listed.Scope().Lookup(name)), fmt.Sprint(pkg.Scope().Lookup(name)); got != want {
			return fmt.Errorf("%s:%d: the block has %s, and the package %s", listing.file, listing.line, got, want)
		}
	}
	return nil
}

func (b builder) check(p page, given passage) error {
	var (
		errs            []error
		parts, listings []passage
	)
	for _, block := range p.blocks {
		switch {
		case block.isProgram():
			_, err := b.build(block.String(), true)
			errs = append(errs, err)
		case block.isListing():
			listings = append(listings, block)
		default:
			parts = append(parts, block)
		}
	}
	pkg, err := b.build(b.file(declarations(given, parts)), false)
	if err != nil {
		return errors.Join(append(errs, err)...)
	}
	for _, listing := range listings {
		errs = append(errs, b.checkListing(listing, pkg))
	}
	return errors.Join(errs...)
}

func TestSlowCodeCompiles(t *testing.T) {
	testenv.Slow(t)
	b := builder{t, loaded(t), load.New(load.Config{Dir: testenv.Root(t)})}

	// One package that imports all others saves a run of the go command for each page.
	everything := "package all\n"
	for _, p := range b.library {
		everything += fmt.Sprintf("import _ %q\n", p.PkgPath)
	}
	Try(b.loader.Sources("all", map[string]string{"all.go": everything})).Must(t)

	unused := Try(fs.Glob(os.DirFS("."), "testdata/*.txt")).Must(t)
	for _, p := range manual(t) {
		if len(p.blocks) == 0 {
			continue
		}
		name := "testdata/" + strings.TrimSuffix(path.Base(p.path), ".md") + ".txt"
		given := passage{file: "internal/doctest/" + name, line: 1}
		if i := slices.Index(unused, name); i >= 0 {
			given.text, unused = string(Try(os.ReadFile(name)).Must(t)), slices.Delete(unused, i, i+1)
		}
		t.Run(p.path, func(t *testing.T) {
			if err := b.check(p, given); err != nil {
				t.Errorf("%v\nWhat the page takes for granted belongs in %s.", err, given.file)
			}
		})
	}
	if len(unused) > 0 {
		t.Errorf("no page with code uses %v", unused)
	}

	const given = "var s *cuda.Stream\nfunc kernel(t gpu.Thread, x []int)\n//weft:kernel\nfunc K(t gpu.Thread, n int) {}"
	for _, tt := range []struct{ name, code, want string }{
		{"a missing method", "err = s.Sync()\n...\n\nidle, err := s.Idle()", "x.md:5: s.Idle undefined"},
		{"a name out of nowhere", "err = stream.Sync()", "x.md:2: undefined: stream"},
		{"a syntax error", "err = s.Sync(", "x.md"},
		{"a launcher's arguments", `err = LaunchK(s, cuda.Fill(), "1")`, `x.md:2: cannot use "1"`},
		{"a refused kernel", "//weft:kernel\nfunc L(t gpu.Thread) { go t.Sync() }", "goroutine"},
		{"a refused part of one", "x[0] = <-make(chan int)", "channel"},
		{"a wrong listing", "func LaunchK(s *cuda.Stream, n int) error", "x.md:2: the block has func"},
		{"a program without imports", "package main\n\nfunc main() { fmt.Println() }", "x.md:4: undefined: fmt"},
	} {
		t.Run("but not with "+tt.name, func(t *testing.T) {
			p := Try(parsePage("x.md", "```go\n"+tt.code+"\n```")).Must(t)
			Says(t, b.check(p, passage{"given", 1, given}), tt.want)
		})
	}
}
