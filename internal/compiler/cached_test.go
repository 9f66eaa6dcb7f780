package compiler_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/cache"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

const twoKernels = `package kernels

import "github.com/weft-gpu/weft/gpu"

var table = [3]int{1, 2, 3}

func at(x []int, i int) int { return x[i] }

//weft:kernel
func A(t gpu.Thread, x []int) {
	x[x[0]] = at(x, 5) * 3; x[x[1]] = table[x[2]]
}

//weft:kernel
func B(t gpu.Thread, x []int) {
	for i := range t.Each(len(x)) {
		println("value", at(x, x[i]))
	}
}
`

func TestAnEditCompilesOnlyTheKernelsThatItChanges(t *testing.T) {
	for _, tt := range []struct {
		from, to string
		compiled int
	}{
		{"var table", "// A comment.\nvar table", 0},
		{"\t\tprintln", "\n\n  println", 0},
		{"* 3", "* 4", 1},
		{"3; x", "3\n x", 1},
		{"{1, 2, 3}", "{1, 2, 4}", 1},
		{`"value"`, `"other"`, 1},
		{"kernel\nfunc B", "kernel block=64\nfunc B", 1},
		{"return x[i]", "return -x[i]", 2},
	} {
		dir := t.TempDir()
		cached := compiler.Config{Cache: cache.New(dir)}
		Try(loadtest.Source(t, twoKernels).Compile(cached)).Must(t)
		entries, before := Try(filepath.Glob(filepath.Join(dir, "*"))).Must(t), time.Now().Add(-time.Hour)
		for _, path := range entries {
			OK(t, os.Chtimes(path, before, before))
		}

		edited := loadtest.Source(t, strings.Replace(twoKernels, tt.from, tt.to, 1))
		got, want := Try(edited.Compile(cached)).Must(t).Output, Try(edited.Compile(compiler.Config{})).Must(t).Output
		for i, k := range got.Kernels {
			w := want.Kernels[i]
			if !reflect.DeepEqual(k.Kernel, w.Kernel) || !reflect.DeepEqual(k.Modules, w.Modules) || !reflect.DeepEqual(k.Checks, w.Checks) {
				t.Errorf("%q: the cache gave\n%+v\nand the compiler\n%+v", tt.to, k, w)
			}
		}
		rewritten := 0
		for _, path := range entries {
			if Try(os.Stat(path)).Must(t).ModTime().After(before.Add(time.Minute)) {
				rewritten++
			}
		}
		Equal(t, tt.to+": kernels compiled", rewritten, tt.compiled)
	}
}
