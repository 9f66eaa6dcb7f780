package stale

import (
	"go/ast"
	"go/build"
	"go/parser"
	gotoken "go/token"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// A declaration that Scan missed would go unchecked.
func TestScanFindsWhatTheParserDoes(t *testing.T) {
	testenv.Go(t)
	paths, _ := filepath.Glob(filepath.Join(testenv.Root(t), "internal/compiler/langtest/*.go"))
	for _, pkg := range []string{"go/types", "math", "slices", "strconv"} {
		more, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", pkg, "*.go"))
		paths = append(paths, more...)
	}
	if len(paths) < 100 {
		t.Fatalf("found only %d files", len(paths))
	}
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		syntax, err := parser.ParseFile(gotoken.NewFileSet(), path, content, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		var want, got []int
		for _, name := range topNames(syntax) {
			want = append(want, int(name.Pos()-syntax.FileStart))
		}
		for _, d := range Scan(path, string(content)).Decls {
			if !strings.Contains(d.Name, "/") {
				got = append(got, d.Offset)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got names at %v, want %v", path, got, want)
		}
	}
}

func topNames(f *ast.File) (names []*ast.Ident) {
	ast.Inspect(f, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			names = append(names, n.Name)
		case *ast.TypeSpec:
			names = append(names, n.Name)
		case *ast.ValueSpec:
			names = append(names, n.Names...)
		}
		return false
	})
	return names
}

func TestHashesFollowMeaningAndNotLayout(t *testing.T) {
	sum := func(kind Kind, src string) string {
		decls := Scan("x.go", "package p\n"+src).Decls
		return decls[slices.IndexFunc(decls, func(d Decl) bool { return strings.HasSuffix(d.Name, "X") })].Sum(kind)
	}
	for _, tt := range []struct {
		kind Kind
		a, b string
		same bool
	}{
		{Whole, "func X() { f(1, 2) }", "// X.\r\nfunc X() {\r\n\tf( /* one */ 1,\r\n2,\r\n) // two\r\n}", true},
		{Whole, "func X() { f(1) }", "func X() { f(2) }", false},
		{Whole, `func X() { f("a // b") }`, `func X() { f("a // c") }`, false},
		{Whole, "func X() { f('\"', `/*`, 1) }", "func X() { f('\"', `/*`, 2) }", false},
		{Whole, "func X() { a = b\n(c)() }", "func X() { a = b(c)() }", false},
		{Whole, "//weft:kernel\nfunc X() {}", "//weft:kernel strict\nfunc X() {}", false},
		{Head, "func (t *T[A]) X() struct{ a int } { f() }", "func (t *T[A]) X() struct{ a int } { g() }", true},
		{Head, "func X() struct{ a int } { f() }", "func X() struct{ a int8 } { f() }", false},
		{Whole, "const (A = iota; X)", "const (A = iota; B; X)", false},
		{Whole, "const (A = iota; X)", "const (A = 1 << iota; X)", false},
		{Whole, "const (A = iota; X)", "const (A = iota; X; B)", true},
		{Whole, "const X = 1", "const (\nA = 2\nX = 1\n)", true},
		{Whole, "const X = 1", "var X = 1", false},
		{Whole, "type X struct{ a int }", "type X struct{ a int `json:\"a\"` }", true},
		{Whole, "func f() { type X int8 }", "func f() { g(); type X int8 }", true},
		{Whole, "func f() { type X int8 }", "func f() { type X int16 }", false},
	} {
		if same := sum(tt.kind, tt.a) == sum(tt.kind, tt.b); same != tt.same {
			t.Errorf("%q and %q have the same %s hash: %t", tt.a, tt.b, tt.kind, same)
		}
	}
}

// Source may be in the middle of an edit.
func TestScanTakesAnyText(t *testing.T) {
	const src = "package p\nimport (a \"b\"; . `c`)\n//weft:kernel\nfunc (t *T[A]) X() interface{ m() } { type (x int); const y, z = 'a', \"\\\"\" /**/ }\nvar (a, b = 1, 2)\n"
	if n := len(Scan("x.go", src).Decls); n != 6 {
		t.Errorf("got %d names, want 6", n)
	}
	for i := range len(src) {
		for j := i; j <= len(src); j++ {
			Scan("x.go", src[:i]+src[j:])
		}
	}
}

func TestFilesAreSelectedAsByTheGoCommand(t *testing.T) {
	tags := tagSet{system: "android", processor: "arm64", others: []string{"fast"}, release: 26}
	for _, name := range []string{"x.go", "linux.go", "x_linux.go", "x_windows.go", "x_arm64.go", "x_linux_amd64_test.go", "x_unix.go", "x_arm64_y.go"} {
		for _, line := range []string{"", "//go:build unix && fast", "//go:build !fast || cgo", "// +build go1.26", "//go:build go1.999"} {
			src := line + "\n\npackage p\n"
			ctx := build.Context{GOOS: "android", GOARCH: "arm64", BuildTags: tags.others, ReleaseTags: []string{"go1.26"},
				OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(src)), nil }}
			want, err := ctx.MatchFile("", name)
			if got, known := tags.satisfy(Scan(name, src).constraint); err != nil || !known || got != want {
				t.Errorf("%s with %q is built: %t, want %t (%v)", name, line, got, want, err)
			}
		}
	}
}

func TestARecordSurvivesItsText(t *testing.T) {
	p := Package{Path: "a/b", Name: "b", Module: "a", Version: "a@v1.0.0", Portable: true}
	odd, x, y := Fact{Package: p, Kind: Extern, Name: "a`%60\t\n.cu", Sum: "1"}, Fact{p, Whole, "X", "2", "m math", "a && b"}, Fact{Package: p, Kind: Absent, Name: "min"}
	r := NewRecord("c/d", "c", []Entry{{Role: Kernel, Name: "k[struct { a int \"`\" }]"}, {Role: Loop}}, [][]Fact{{y, x, odd, x}, {x, y}})
	got, err := Parse(TextIn([]byte(strings.ReplaceAll("var _ = f(`"+r.String()+"`)\n", "\n", "\r\n"))))
	if err != nil || !reflect.DeepEqual(got, r) {
		t.Errorf("got %+v, %v; want %+v", got, err, r)
	}
	for _, line := range []string{"<<<<<<< HEAD", "kernel\tk\t3", "kernel\tk\t-1"} {
		if _, err := Parse(r.String() + line); err == nil {
			t.Errorf("%q was taken", line)
		}
	}
}
