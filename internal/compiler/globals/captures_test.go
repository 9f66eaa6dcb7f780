package globals_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/globals/closuretest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// literals returns a function that finds the source of a closure.
func literals(t *testing.T) func(closuretest.Closure) *ssa.Function {
	testenv.Go(t)
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "closuretest/closures.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, _, err := ssautil.BuildPackage(&types.Config{GoVersion: "go1.26"}, fset, types.NewPackage("closuretest", ""), []*ast.File{file}, ssa.GlobalDebug)
	if err != nil {
		t.Fatal(err)
	}
	return func(c closuretest.Closure) *ssa.Function {
		pc := reflect.ValueOf(c).Pointer()
		_, line := runtime.FuncForPC(pc).FileLine(pc)
		for fn := range ssautil.AllFunctions(pkg.Prog) {
			if fn.Parent() != nil && fn.Signature.Results().String() == "([3]int)" &&
				fset.Position(fn.Syntax().Pos()).Line <= line && line <= fset.Position(fn.Syntax().End()).Line {
				return fn
			}
		}
		t.Fatalf("no literal at line %d", line)
		return nil
	}
}

func TestCapturesAreWhereGoPutsThem(t *testing.T) {
	find, sizes := literals(t), types.SizesFor("gc", runtime.GOARCH)
	closuretest.Set(11)
	for _, c := range closuretest.Known {
		fn := find(c)
		t.Run(fn.Name(), func(t *testing.T) {
			captures, ok := globals.Captures(fn, sizes)
			if !ok {
				t.Fatal("no prediction")
			}
			want, got := c(), [3]int{}
			closure, offset := *(*unsafe.Pointer)(unsafe.Pointer(&c)), int64(8)
			for _, capture := range captures {
				v := fn.FreeVars[capture.Index]
				held := v.Type().(*types.Pointer).Elem()
				stored := held
				if capture.ByAddress {
					stored = v.Type()
				}
				offset += -offset & (sizes.Alignof(stored) - 1)
				p := unsafe.Add(closure, offset)
				if offset += sizes.Sizeof(stored); capture.ByAddress {
					p = *(*unsafe.Pointer)(p)
				}
				// Each number is below 128, and every platform is little-endian.
				got[v.Name()[0]-'a'] = int(*(*byte)(p))
			}
			if got != want {
				t.Errorf("%+v reads %v, want %v", captures, got, want)
			}
		})
	}
}

func TestDoubtfulCapturesAreNotPredicted(t *testing.T) {
	find := literals(t)
	for _, c := range closuretest.Unknown {
		if captures, ok := globals.Captures(find(c), types.SizesFor("gc", runtime.GOARCH)); ok {
			t.Errorf("%s has the prediction %+v", find(c), captures)
		}
	}
}
