package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// serve publishes a folder as a version of the module of its name.
func (m module) serve(folder, version string) {
	m.Helper()
	v := gomodule.Version{Path: "example.com/" + folder, Version: version}
	var archive bytes.Buffer
	OK(m.T, zip.CreateFromDir(&archive, v, filepath.Join(m.dir, folder)))
	base := "_proxy/" + v.Path + "/@v/" + version
	m.write(base+".info", fmt.Sprintf(`{"Version":%q}`, version))
	m.write(base+".mod", m.read(folder+"/go.mod"))
	m.write(base+".zip", archive.String())
}

// newLibraryUser returns a module that requires v1.0.0 of lib and of dep. In dep's v1.1.0
// nothing has changed that lib reaches, and in v1.2.0 a function and a layout have.
func newLibraryUser(t *testing.T) module {
	t.Helper()
	m := newModule(t, fixture(t, "library"))
	downloads := fileURL(strings.TrimSpace(m.run(0, "go env GOMODCACHE")) + "/cache/download")
	// The other dependencies stay where the build cache knows them.
	mod := m.read("go.mod") + "require example.com/dep v1.0.0\n"
	for line := range strings.Lines(m.run(0, "go list -m -f {{.Path}}:{{.Dir}} github.com/ebitengine/purego golang.org/x/sys")) {
		path, dir, _ := strings.Cut(strings.TrimSpace(line), ":")
		mod += fmt.Sprintf("replace %s => %q\n", path, dir)
	}
	mod = strings.Replace(mod, "\ntool ", "\n// ", 1)
	m = m.with("GOMODCACHE="+t.TempDir(), writableModules, "GOSUMDB=off", "GONOPROXY=none",
		"GOPROXY="+strings.ReplaceAll(fileURL(m.dir), " ", "%20")+"/_proxy,"+downloads)
	m.serve("dep", "v1.0.0")
	m.edit("dep/dep.go", "return 5", "return 6")
	m.serve("dep", "v1.1.0")
	m.edit("dep/dep.go", "return 1", "return 2")
	m.edit("dep/dep.go", "{ N int32 }", "{ M, N int32 }")
	m.serve("dep", "v1.2.0")

	lib := m
	lib.dir = filepath.Join(m.dir, "lib")
	lib.write("go.mod", strings.Replace(mod, "example.com/app.v2", "example.com/lib", 1))
	lib.write("go.sum", m.read("go.sum"))
	lib.run(0, "go mod download example.com/dep")
	lib.run(0, "weft gen")
	m.serve("lib", "v1.0.0")
	m.write("go.mod", mod+"require example.com/lib v1.0.0\n")
	m.run(0, "go mod download example.com/dep example.com/lib")
	return m
}

func (m module) require(version string) {
	m.Helper()
	m.run(0, "go mod edit -require=example.com/dep@"+version)
	m.run(0, "go mod download example.com/dep")
}

var (
	libraryAsItWas  = []string{"kernel: 11 <nil>", "instance: 1 <nil>"}
	libraryUpgraded = []string{"kernel: 12 <nil>", "instance: 2 <nil>"}
	libraryRefused  = []string{
		"launch store: generated code of example.com/lib is stale", "]: generated code of example.com/lib is stale", "run weft gen ./... in",
	}
)

func TestSlowAUsersGenCuresALibraryAfterAnUpgrade(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newLibraryUser(t)
	// deployed runs the program where its dependencies' source is not.
	deployed := func(want ...string) {
		t.Helper()
		m.run(0, "go build -o app.exe")
		m.with("GOMODCACHE="+t.TempDir()).launches("./app.exe", want...)
	}
	m.changes("./...")
	deployed(libraryAsItWas...)

	m.require("v1.1.0")
	m.launches("go run .", libraryAsItWas...)
	deployed("it is for example.com/dep@v1.0.0, and the program has example.com/dep@v1.1.0")
	m.run(1, "weft vet", "is stale")
	m.changes("./...", "zweft.bin", "zweft.go", "zweft_test.go")
	deployed(libraryAsItWas...)

	m.require("v1.2.0")
	m.launches("go run .", "is stale, since dep.", "run weft gen")
	m.run(0, "weft gen")
	m.launches("go run .", libraryUpgraded...)
	deployed(libraryUpgraded...)

	m.require("v1.0.0")
	m.launches("go run .", libraryAsItWas...)
	m.changes("./...", "zweft.bin", "zweft.go", "zweft_test.go")
	if _, err := os.Stat(filepath.Join(m.dir, "zweft.go")); err == nil {
		t.Error("the replacements were kept")
	}
}

func TestSlowAUsersGenCuresALibraryWhoseVariableItSets(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newLibraryUser(t)
	m.write("link.go", `package main

import _ "unsafe"

//go:linkname table example.com/lib.table
var table [600]int32

func init() { table[5] = 100 }
`)
	m.launches("go run .", "example.com/lib.table is not as it was", "run weft gen ./... in")
	m.changes("./...", "zweft.bin", "zweft.go", "zweft_test.go")
	m.launches("go run .", "kernel: 111 <nil>")
}

func TestSlowAUsersGenCuresALibraryInOtherSetUps(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	for name, setUp := range map[string]func(module){
		"replace":   func(m module) { m.run(0, "go mod edit -replace=example.com/dep=./dep") },
		"workspace": func(m module) { m.run(0, "go work init . dep") },
		"vendor": func(m module) {
			m.require("v1.2.0")
			m.run(0, "go mod vendor")
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newLibraryUser(t)
			if name == "vendor" {
				m = m.compilingQuickly("github.com/...")
			}
			setUp(m)
			m.launches("go run .", libraryRefused...)
			m.run(0, "weft gen")
			m.run(0, "go build -o app.exe")
			m.launches("./app.exe", libraryUpgraded...)

			path := "dep/dep.go"
			if name == "vendor" {
				path = "vendor/example.com/" + path
			}
			m.edit(path, "return 2", "return 3")
			m.launches("./app.exe", libraryUpgraded...)
			m.launches("go run .", "is stale, since dep.Number has changed")
		})
	}
}
