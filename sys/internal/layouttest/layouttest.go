// Package layouttest compares generated types and constants with what gcc makes
// of the headers.
package layouttest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// headerVersion is the CUDA version that the bindings are generated from.
const headerVersion = 13000

// Members maps the C path of each member of a value to a pointer to it.
type Members map[string]any

// Record is a struct or union, as Go lays it out.
type Record struct {
	name    string
	value   reflect.Value
	members Members
}

// Of describes T, which stands for the C type name.
func Of[T any](name string, members func(*T) Members) Record {
	v := new(T)
	return Record{name, reflect.ValueOf(v), members(v)}
}

// Constant is an enumerator or a macro, with its value in Go.
type Constant struct {
	Name  string
	Value int64
}

// Check fails the test for each size, offset or value on which gcc disagrees,
// after including testdata/include/all.h.
func Check(t *testing.T, records []Record, constants []Constant) {
	t.Helper()
	CheckLibrary(t, "cuda.h", Constant{"CUDA_VERSION", headerVersion}, records, constants)
}

// CheckLibrary is Check for a library with versions of its own, whose header a
// toolkit may lack. The header must define the given version.
func CheckLibrary(t *testing.T, header string, version Constant, records []Record, constants []Constant) {
	t.Helper()
	gcc, include := testenv.Tool(t, "gcc"), testenv.CUDAInclude(t)

	want := slices.Clone(constants)
	for _, r := range records {
		want = append(want, Constant{"sizeof(" + r.name + ")", int64(r.value.Type().Elem().Size())})
		for _, path := range slices.Sorted(maps.Keys(r.members)) {
			m := reflect.ValueOf(r.members[path])
			want = append(want,
				Constant{fmt.Sprintf("offsetof(%s, %s)", r.name, path), int64(m.Pointer() - r.value.Pointer())},
				Constant{fmt.Sprintf("sizeof(((%s *)0)->%s)", r.name, path), int64(m.Type().Elem().Size())})
		}
	}

	var src strings.Builder
	fmt.Fprintf(&src, "#if __has_include(<%s>)\n#include <%[1]s>\n#endif\n#include <stddef.h>\n#include <stdio.h>\n", header)
	fmt.Fprintf(&src, "#if %s != %d\nint main(void) {}\n#else\n", version.Name, version.Value)
	src.WriteString("#include \"all.h\"\nint main(void) {\nlong long v[] = {\n")
	for _, c := range want {
		fmt.Fprintf(&src, "(long long)(%s),\n", c.Name)
	}
	src.WriteString("};\nfor (size_t i = 0; i < sizeof v / sizeof *v; i++) printf(\"%lld\\n\", v[i]);\n}\n#endif\n")

	exe := filepath.Join(t.TempDir(), "layout")
	if err := os.WriteFile(exe+".c", []byte(src.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), gcc, "-w", "-Itestdata/include", "-I"+include, "-o", exe, exe+".c").CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	out, err := exec.CommandContext(t.Context(), exe).Output()
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Fields(string(out))
	if len(got) == 0 {
		testenv.Missing(t, "needs %s with %s %d, which is not in %s", header, version.Name, version.Value, include)
	}
	for i, c := range want {
		if got[i] != fmt.Sprint(c.Value) {
			t.Errorf("%s is %s in C and %d in Go", c.Name, got[i], c.Value)
		}
	}
	t.Logf("compared %d sizes, offsets and values", len(want))
}
