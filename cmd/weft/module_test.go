package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/weft-gpu/weft/internal/compiler/launcher"
	"github.com/weft-gpu/weft/internal/stale"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// weftPath builds the command once. Unlike the test binary, it has no race
// detector to slow it down, and the go command caches it.
var weftPath = sync.OnceValues(func() (string, error) {
	// The first call builds it, in a folder that may not last.
	if out, err := exec.Command("go", "tool", "weft", "help").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building weft: %w\n%s", err, out)
	}
	out, err := exec.Command("go", "tool", "-n", "weft").Output()
	return strings.TrimSpace(string(out)), err
})

// module is a user's module, outside the checkout.
type module struct {
	*testing.T
	dir string
	env []string
}

const withoutCUDA = "WEFT_CUDA=off"

// writableModules lets a test remove a module cache of its own.
var writableModules = "GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS")

// newModule writes a module that depends on the checkout, with the files of a
// txtar archive. Its commands find no NVRTC.
func newModule(t *testing.T, archive string) module {
	t.Helper()
	if testing.Short() {
		t.Skip("builds programs")
	}
	testenv.Go(t)
	root := testenv.Root(t)
	m := module{t, filepath.Join(t.TempDir(), "a folder"), []string{withoutCUDA, "WEFT_DEVICE=cpu", "WEFT_CACHE=" + t.TempDir(), "GOWORK="}}
	own := module{T: t, dir: root}
	m.write("go.sum", own.read("go.sum"))
	m.write("go.mod", strings.Replace(own.read("go.mod"), "module "+launcher.ModulePath, "module example.com/app.v2", 1)+
		fmt.Sprintf("\nrequire %[1]s v0.0.0\nreplace %[1]s => %[2]q\n", launcher.ModulePath, root))
	for _, f := range txtar.Parse([]byte(archive)).Files {
		m.write(f.Name, string(f.Data))
	}
	return m
}

func fixture(t *testing.T, name string) string {
	t.Helper()
	testenv.Root(t)
	return module{T: t, dir: "testdata"}.read(name + ".txtar")
}

// with returns the module with more of an environment.
func (m module) with(env ...string) module {
	m.env = append(m.env[:len(m.env):len(m.env)], env...)
	return m
}

// compilingQuickly is for a test whose builds can't use what the build cache has of some
// packages. Those are not optimised. The flags are as in the cross step of .ci/run, which
// can then reuse them.
func (m module) compilingQuickly(packages string) module {
	m.Helper()
	flags := strings.TrimSpace(m.run(0, "go env GOFLAGS"))
	return m.with(fmt.Sprintf("GOFLAGS=%s '-gcflags=%s=-N -l -dwarf=false'", flags, packages))
}

func (m module) withNVRTC() module { return m.with("WEFT_CUDA=") }

func (m module) read(name string) string {
	m.Helper()
	content, err := os.ReadFile(filepath.Join(m.dir, name))
	if err != nil {
		m.Fatal(err)
	}
	return string(content)
}

func (m module) write(name, content string) {
	m.Helper()
	path := filepath.Join(m.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		m.Fatal(err)
	}
}

func (m module) edit(name, from, to string) {
	m.Helper()
	content := m.read(name)
	if !strings.Contains(content, from) {
		m.Fatalf("%s has no %q", name, from)
	}
	m.write(name, strings.ReplaceAll(content, from, to))
}

// generated returns the content of each file that has the generated prefix.
func (m module) generated() map[string]string {
	m.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(m.dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && strings.Contains(d.Name(), stale.Prefix) {
			files[path] = m.read(path)
		}
		return err
	})
	if err != nil {
		m.Fatal(err)
	}
	return files
}

func (m module) command(program string, args ...string) *exec.Cmd {
	m.Helper()
	if program == "weft" {
		var err error
		if program, err = weftPath(); err != nil {
			m.Fatal(err)
		}
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = m.dir
	cmd.Env = append(cmd.Environ(), m.env...)
	return cmd
}

// run runs a command line, and checks its exit status and that it prints each of want.
func (m module) run(status int, line string, want ...string) string {
	m.Helper()
	words := strings.Fields(line)
	cmd := m.command(words[0], words[1:]...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
		m.Fatalf("%s: got %v, want exit status %d\n%s", line, err, status, out)
	}
	for _, text := range want {
		if !bytes.Contains(bytes.ReplaceAll(out, []byte{filepath.Separator}, []byte("/")), []byte(text)) {
			m.Errorf("%s printed no %q:\n%s", line, text, out)
		}
	}
	return string(out)
}

// changes runs weft gen, and checks which files it writes or removes.
func (m module) changes(flags string, want ...string) {
	m.Helper()
	if got := strings.Join(strings.Fields(m.run(0, "weft gen -v "+flags)), " "); filepath.ToSlash(got) != strings.Join(want, " ") {
		m.Fatalf("weft gen %s changed %q, want %q", flags, got, want)
	}
}
