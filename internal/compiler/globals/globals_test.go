package globals_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
)

// source has a kernel that reads a table, and host code that may write it.
const source = `package kernels

import (
	"fmt"
	"slices"
	"sort"
	"sync/atomic"
	"unsafe"

	"github.com/weft-gpu/weft/gpu"
)

var _, _, _, _ = fmt.Sprint, slices.Max[[]int], sort.Ints, atomic.AddInt32

var table = []int32{3, 1, 2}

var _ unsafe.Pointer

type holder struct {
	s, other []int32
}

%s

//weft:kernel
func K(t gpu.Thread, out []int32) { out[0] = table[out[1]] }
`

// kindOf returns how the only kernel of some files gets the variable called table.
func kindOf(t *testing.T, files map[string]string) abi.VariableKind {
	t.Helper()
	unit, err := loadtest.Sources(t, files).Compile(compiler.Config{NoOptimize: true})
	if err != nil {
		t.Fatal(err)
	}
	variables := unit.Output.Kernels[0].Variables
	return variables[slices.IndexFunc(variables, func(v abi.Variable) bool { return v.Name == "table" })].Kind
}

func isBaked(t *testing.T, hostCode string) bool {
	t.Helper()
	return kindOf(t, map[string]string{"a.go": fmt.Sprintf(source, hostCode)}) == abi.Baked
}

func TestWritesAreFoundHoweverTheyAreReached(t *testing.T) {
	for name, code := range map[string]string{
		"assignment":              "func F() { table = nil }",
		"element":                 "func F() { table[0]++ }",
		"subslice":                "func F() { s := table[1:]; s[0] = 1 }",
		"pointer":                 "func F(c bool) { p := new(int32); if c { p = &table[0] }; *p = 1 }",
		"range":                   "func F() { for _, table[0] = range []int32{1} {} }",
		"clear":                   "func F() { clear(table) }",
		"append in place":         "func F() []int32 { return append(table[:1], 4) }",
		"callee":                  "func set(s []int32) { s[0] = 1 }\nfunc F() { set(table) }",
		"generic callee":          "func set[T any](s []T) { s[0] = s[1] }\nfunc F() { set(table) }",
		"result":                  "func get() []int32 { return table }\nfunc F() { get()[0] = 1 }",
		"result of a value":       "func get() []int32 { return table }\nfunc F(c bool) { f := get; if c { f = nil }; f()[0] = 1 }",
		"result of a closure":     "func F() { s := table; func() []int32 { return s }()[0] = 1 }",
		"result of a method":      "type T struct{}\nfunc (T) Get() []int32 { return table }\nfunc F(i interface{ Get() []int32 }) { i.Get()[0] = 1 }",
		"argument returned":       "func same(s []int32) []int32 { return s }\nfunc F() { same(table)[0] = 1 }",
		"closure":                 "func F() func() { s := table; return func() { s[0] = 1 } }",
		"function value":          "func F(f func([]int32)) { f(table) }",
		"goroutine":               "func F() { go func(s []int32) { s[0] = 1 }(table) }",
		"interface":               "func F() { var v any = table; v.([]int32)[0] = 1 }",
		"local struct":            "func F() { h := holder{s: table}; g := &h; g.s[0] = 1 }",
		"through a parameter":     "func (h *holder) keep() { h.s = table }\nfunc F(h *holder) { h.keep(); h.s[0] = 1 }",
		"through a result":        "func fresh() *holder { return new(holder) }\nfunc F() { h := fresh(); h.s = table; h.s[0] = 1 }",
		"element of a slice":      "func F(all [][]int32) { all[0] = table; all[0][0] = 1 }",
		"appended":                "func F(all [][]int32) { all = append(all, table); all[len(all)-1][0] = 1 }",
		"copied":                  "func F(all [][]int32) { copy(all, [][]int32{table}); all[0][0] = 1 }",
		"appended struct":         "func F(all []holder) { all = append(all, holder{s: table}); all[0].s[0] = 1 }",
		"map":                     "func F() { m := map[int][]int32{1: table}; m[1][0] = 1 }",
		"channel":                 "func F(c chan []int32) { c <- table; (<-c)[0] = 1 }",
		"another variable":        "var alias = table[1:]\nfunc F() { alias[0] = 1 }",
		"standard library":        "func F() { slices.Sort(table) }",
		"reflection":              "func F() { sort.Slice(table, func(i, j int) bool { return i > j }) }",
		"as another type":         "func F() { *(*float32)(unsafe.Pointer(&table[0])) = 1 }",
		"scanning":                `func F() { fmt.Sscan("1", &table[0]) }`,
		"atomically":              "func F() { atomic.AddInt32(&table[0], 1) }",
		"init, and later":         "func init() { F() }\nfunc F() { table[0] = 1 }",
		"exported getter":         "func Get() []int32 { return table }",
		"exported setter at init": "func init() { Set() }\nfunc Set() { table[0] = 1 }",
		"option":                  "func With() func(*holder) { return func(h *holder) { h.s = table } }",
		"setter made by init":     "var set func()\nfunc init() { s := []int32{1}; table, set = s, func() { s[0]++ } }\nfunc F() { set() }",
		"alias made by init":      "var Alias []int32\nfunc init() { s := []int32{1}; table, Alias = s, s }",
		"linkname":                "//go:linkname table\nfunc F() {}",
		"init's goroutine":        "func init() { go func() { table[0] = 1 }() }",
	} {
		t.Run(name, func(t *testing.T) {
			if isBaked(t, code) {
				t.Errorf("no write found in\n%s", code)
			}
		})
	}
}

func TestReadsAreNotWrites(t *testing.T) {
	for name, code := range map[string]string{
		"element":           "func F() int32 { return table[0] + int32(len(table)) }",
		"copy of it":        "func F(s []int32) { copy(s, table); s[0]++ }",
		"clone":             "func F() { s := slices.Clone(table); s[0]++; u := append([]int32(nil), table...); u[0]++ }",
		"callee":            "func sum(s []int32) (n int32) { for _, v := range s { n += v }; return n }\nfunc F() int32 { return sum(table) }",
		"printing":          "func F() { fmt.Println(table) }",
		"searching":         "func F() bool { return slices.Contains(table, 1) }",
		"unexported getter": "func get() []int32 { return table }\nfunc F() int32 { return get()[0] }",
		"closure":           "func F() func() int32 { s := table; return func() int32 { return s[0] } }",
		"holder replaced":   "func F() { h := &holder{s: table}; h.s = nil }",
		"init":              "func init() { table[0] = 1 }",
		"called from init":  "func init() { fill() }\nfunc fill() { table = append(table, 4); slices.Sort(table) }",
	} {
		t.Run(name, func(t *testing.T) {
			if !isBaked(t, code) {
				t.Errorf("a write found in\n%s", code)
			}
		})
	}
}

func TestWhatGenerationCannotKnowComesFromTheHost(t *testing.T) {
	for _, c := range []struct {
		name, decls string
		want        abi.VariableKind
	}{
		{"constant", "var table = 3", abi.Baked},
		{"exact functions", "var table = math.Floor(math.Sqrt(2))", abi.Baked},
		{"plain error", `var table = errors.New("a")`, abi.Baked},
		{"closure of copies", "var table = add(1)\nfunc add(n int) func() int { return func() int { return n } }", abi.Baked},
		{"string, which -X may set", `var table = "a"`, abi.Fixed},
		{"embedded", "//go:embed a.go\n\n// A comment.\nvar table []byte", abi.Fixed},
		{"operating system", "var table = os.Getpid()", abi.Fixed},
		{"platform's math", "var table = []float64{math.Exp(1)}", abi.Fixed},
		{"fused or not", "var x = 0.1\nvar table = x*x + 1", abi.Fixed},
		{"from another of the host's", "var Level = 1\nvar table = Level + 1", abi.Fixed},
		{"large", "var table = [1 << 20]byte{3: 1}", abi.Fixed},
		{"huge", "var table = [1 << 36]byte{3: 1}", abi.Fixed},
		{"long chain", "type node struct{ next *node }\nvar table = func() (p *node) { for range 2001 { p = &node{p} }; return }()", abi.Fixed},
		{"bottomless", "var table = sink(0)\nfunc sink(n int) int { return sink(n+1) + 1 }", abi.Fixed},
		{"endless", "var table = func() int { for {} }()", abi.Fixed},
		{"memory from outside", "var table = os.Environ()", abi.Changing},
		{"one of two results", "var table, other = two()\nfunc two() ([]int, []int) { s := []int{1}; return s, s }", abi.Changing},
		{"closure with state", "var table = box()\nfunc box() func() int { n := 1; return func() int { n++; return n } }", abi.Changing},
		{"pointer in an interface", "var table any = new(int)", abi.Changing},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := `package kernels
import ("errors"; "math"; "os"; _ "embed"; "github.com/weft-gpu/weft/gpu")
var _, _, _ = errors.New, math.Abs, os.Exit
` + c.decls + `
func keep[T any](p *T) bool { return p != nil }
//weft:kernel
func K(t gpu.Thread, out []bool) { out[0] = keep(&table) }`
			if got := kindOf(t, map[string]string{"a.go": source}); got != c.want {
				t.Errorf("got the kind %d, want %d", got, c.want)
			}
		})
	}
}
