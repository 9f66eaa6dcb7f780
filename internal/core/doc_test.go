package core

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// locksIn returns a file's mutexes, as package.type.field.
func locksIn(t *testing.T, path string) (locks []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	owner := ""
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.TypeSpec:
			owner = n.Name.Name
		case *ast.Field:
			if kind := types.ExprString(n.Type); kind == "sync.Mutex" || kind == "sync.RWMutex" {
				locks = append(locks, file.Name.Name+"."+owner+"."+n.Names[0].Name)
			}
		}
	}
	return locks
}

func TestTheOrderOfLocksNamesThemAll(t *testing.T) {
	var want []string
	for _, folder := range []string{"*", "../backend/gpuhost"} {
		paths, _ := filepath.Glob(folder + "/*.go")
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				want = append(want, locksIn(t, path)...)
			}
		}
	}
	doc, err := os.ReadFile("doc.go")
	if err != nil {
		t.Skip("needs the source:", err)
	}
	got := regexp.MustCompile(`\b\w+\.\w+\.\w+\b`).FindAllString(string(doc), -1)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(slices.Compact(got), want) {
		t.Errorf("doc.go names\n%v\nand the code has\n%v", slices.Compact(got), want)
	}
}
