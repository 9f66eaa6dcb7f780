package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/stale"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// launches runs a program on each device.
func (m module) launches(line string, want ...string) {
	m.Helper()
	for _, d := range devicetest.Devices(m.T) {
		m.withNVRTC().with("WEFT_DEVICE="+devicetest.Name(d)).run(0, line, want...)
	}
}

// copy copies a program as cp does, which makes it new.
func (m module) copy(from, to string) {
	m.Helper()
	OK(m.T, os.WriteFile(filepath.Join(m.dir, to), []byte(m.read(from)), 0o777))
}

func TestSlowOnlyEditsThatKernelsReachMakeThemStale(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, fixture(t, "stale"))
	m.run(0, "weft gen")
	before := m.read("zweft.go")
	r := Try(stale.Parse(stale.TextIn([]byte(before)))).Must(t)
	for _, tt := range []struct{ file, from, to, want string }{
		{"main.go", `"host"`, `"guest"`, ""},
		{"main.go", "const (", "// A comment.\nconst (", ""},
		{"main.go", "type plain struct{}", "type plain struct{}\nfunc (plain) String() string", ""},
		{"main.go", "\tunits\n", "\tunits\n\tlast\n", ""},
		{"fast.go", "return 1", "return 2", ""},
		{"sizes/sizes.go", "= 5", "= 6", ""},
		{"main.go", "= 77", "= 78", "main.OtherArgs: main.Other has changed"},
		{"main.go", "kernel\nfunc K", "kernel fastmath\nfunc K", "main.KArgs: main.K has changed"},
		{"main.go", "listed = 9", "listed = 10", "main.TiledArgs: main.listed has changed"},
		{"main.go", "columns = 32", "columns = 64", "main.TiledArgs: main.columns has changed"},
		{"main.go", "iota + 3", "iota + 4", "main.KArgs: main.units has changed"},
		{"main.go", "{0, build()}", "{build(), 0}", "main.KArgs: main.table has changed"},
		{"main.go", "return 1000", "return 2000", "main.KArgs: main.build has changed"},
		{"main.go", "/thirty", "/forty", "main.KArgs: main.K has changed"},
		{"main.go", "type plain struct{}", "type plain struct{}\nfunc max(a, b int32) int32", "main.KArgs: main.max is new"},
		{"main.go", "type plain struct{}", "type plain struct{}\nfunc (outer) get() int32", "main.KArgs: main.outer.get is new"},
		{"main.go", "type plain struct{}", "type plain struct{}\nfunc (plain) offset() int32", "main.KArgs: main.plain.offset is new"},
		{"main.go", "[2]int8", "[3]int8", "main.SizeArgs[main.local]: main.run.local has changed"},
		{"slow.go", "tagged", "other", "main.KArgs: main.tagged is gone"},
		{"sizes/sizes.go", "= 100", "= 101", "main.KArgs: sizes.hundred has changed"},
		{"thirty/ops.go", "30", "31", "main.KArgs: thirty.Tens has changed"},
	} {
		original := m.read(tt.file)
		m.edit(tt.file, tt.from, tt.to)
		var got []string
		for _, e := range r.Entries {
			for _, f := range slices.Concat(r.FactsOf(e)...) {
				folder := Try(stale.ReadFolder(m.dir+strings.TrimPrefix(f.Package.Path, r.HomeModule), f.Package, os.ReadFile)).Must(t)
				if c := folder.Compare(f, func(f *stale.File) (bool, bool) { return filepath.Base(f.Path) != "fast.go", true }); c != nil {
					got = append(got, e.Name+": "+c.What)
				}
			}
		}
		Equal(t, tt.to, strings.Join(got, "; "), tt.want)
		m.write(tt.file, original)
	}

	m.edit("main.go", "const (", "// A comment.\nconst (")
	m.changes("", "zweft.go")
	old := strings.Split(before, "\n")
	if added := slices.DeleteFunc(strings.Split(m.read("zweft.go"), "\n"), func(line string) bool { return slices.Contains(old, line) }); len(added) != 2 {
		t.Errorf("a comment changed the lines %q", added)
	}
}

const (
	right   = "1234 <nil>"
	refused = "is stale, since thirty.Tens has changed in"
)

func TestSlowAnEditIsRefusedOnlyByProgramsThatWereBuiltWithIt(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, fixture(t, "stale"))
	m.run(0, "weft gen")
	m.edit("main.go", `"host"`, `"guest"`)
	m.run(0, "go build -o before.exe")
	m.edit("thirty/ops.go", "30", "40")
	m.copy("before.exe", "copy.exe")
	m.run(0, "go build -o after.exe")
	m.launches("./before.exe", right)
	m.launches("./copy.exe", right)
	m.launches("./after.exe", refused, "run weft gen example.com/app.v2")
	if strings.Contains(m.read("after.exe"), "max(sizes.Hundreds, 0)") {
		t.Error("the program holds Go source")
	}
}

func TestSlowEveryWayToBuildNoticesAnEdit(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, fixture(t, "stale"))
	m.run(0, "weft gen")
	trimmed := m.compilingQuickly("std")
	ways := func(want string) {
		t.Helper()
		for _, line := range []string{
			"go run .", "go run .", "go run main.go slow.go zweft.go", "go test -vet=off -count=1 -v -run TestRun",
		} {
			m.launches(line, want)
		}
		trimmed.launches("go run -trimpath .", want)
		trimmed.run(0, "go build -trimpath -o app.exe")
		m.launches("./app.exe", want)
		m.run(0, "go test -vet=off -c -o test.exe")
		m.launches("./test.exe -test.v -test.run TestRun", want)
	}
	ways(right)
	m.edit("thirty/ops.go", "30", "40")
	m.launches("./app.exe", right)
	m.launches("./test.exe -test.v -test.run TestRun", right)
	ways(refused)
	m.run(0, "weft gen")
	m.launches("go run .", "1244 <nil>")
}

func TestSlowOtherTagsAreRefusedWithOrWithoutSource(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, fixture(t, "stale"))
	m.run(0, "weft gen")
	m.run(0, "go build -tags=unrelated -o unrelated.exe")
	m.run(0, "go build -tags=fast -o stale.exe")
	m.launches("./stale.exe", "main.tagged has changed", "run weft gen -tags=fast ")
	m.run(0, "weft gen -tags=fast")
	m.run(0, "go build -tags=fast -o fresh.exe")

	moved := m
	moved.dir += " elsewhere"
	OK(t, os.Rename(m.dir, moved.dir))
	moved.launches("./unrelated.exe", right)
	moved.launches("./stale.exe", `main.tagged as it is in builds with the tags "!fast"`, "run weft gen -tags=fast ")
	moved.launches("./fresh.exe", "1235 <nil>")
}
