package ffi_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/standin"
)

// install builds a library into the lib folder of a new toolkit, and returns that.
func install(t *testing.T, name, source string, flags ...string) (toolkit string) {
	t.Helper()
	t.Setenv(ffi.OffVariable, "")
	dir := filepath.Dir(standin.BuildLibrary(t, name, source, flags...))
	if err := os.Symlink(dir, filepath.Join(dir, "lib")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFailureListsEachPlaceTried(t *testing.T) {
	dir := install(t, "libother.so", "")
	t.Setenv("CUDA_HOME", dir)
	lib := ffi.Library{Name: "Absent", Advice: func() string { return "Install it." }, Linux: []string{"libweft-absent.so.1"}}
	err := lib.Load()
	if !errors.Is(err, ffi.ErrNotFound) {
		t.Fatalf("got %v", err)
	}
	for _, want := range []string{"Absent is not available. Install it.", dir + "/lib: not there", "libweft-absent.so.1", "/usr/local/cuda/lib64"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("error lacks %q: %v", want, err)
		}
	}
}

func TestAMistypedOverrideIsNamedInFull(t *testing.T) {
	install(t, "libother.so", "")
	for _, path := range []string{"/nonexistent", "/nonexistent/"} {
		t.Setenv("CHOSEN", path)
		lib := ffi.Library{Variable: "CHOSEN", Linux: []string{"libweft-absent.so.1"}}
		if err := lib.Load(); err == nil || errors.Is(err, ffi.ErrNotFound) || !strings.HasSuffix(err.Error(), "\t/nonexistent: not there") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestLibraryWithMissingDependencyIsBroken(t *testing.T) {
	needed := install(t, "libweft-needed.so", "int f(void) { return 1; }")
	t.Setenv("CUDA_HOME", install(t, "libweft-needy.so", "int f(void); int g(void) { return f(); }", "-L"+needed, "-lweft-needed"))
	lib := ffi.Library{Linux: []string{"libweft-needy.so"}}
	if err := lib.Load(); err == nil || errors.Is(err, ffi.ErrNotFound) || !strings.Contains(err.Error(), "libweft-needed.so") {
		t.Errorf("got %v", err)
	}
}

func TestSearchGoesOnPastARejectedFile(t *testing.T) {
	t.Setenv("CUDA_HOME", install(t, "libweft-twin.so", "int bad(void) { return 1; }"))
	good := install(t, "libweft-twin.so", "int good(void) { return 7; }")
	t.Setenv("CUDA_PATH", good)
	lib := ffi.Library{Linux: []string{"libweft-twin.so"}, Check: func(lookup func(string) uintptr) error {
		if lookup("bad") != 0 {
			return errors.New("bad")
		}
		return nil
	}}
	if path, err := lib.Path(); err != nil || !strings.HasPrefix(path, good) || int32(ffi.Call(lib.Lookup("good"))) != 7 {
		t.Errorf("loaded %q, %v", path, err)
	}
}

func TestCompanionIsFoundByBareName(t *testing.T) {
	companion := install(t, "libweft-companion.so.3", "", "-Wl,-soname,libweft-companion.so.3")
	dir := install(t, "libweft-main.so", "#include <dlfcn.h>\n"+`int found(void) { return dlopen("libweft-companion.so.3", RTLD_LAZY) != 0; }`, "-ldl")
	if err := os.Rename(filepath.Join(companion, "libweft-companion.so.3"), filepath.Join(dir, "libweft-companion.so.3")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CUDA_HOME", dir)
	lib := ffi.Library{Linux: []string{"libweft-main.so"}, Companions: []string{"libweft-companion.so.?"}}
	if err := lib.Load(); err != nil || int32(ffi.Call(lib.Lookup("found"))) != 1 {
		t.Errorf("the companion was not found (error: %v)", err)
	}
}

func BenchmarkCall(b *testing.B) {
	b.Setenv("NOTHING", standin.BuildLibrary(b, "libnothing.so", "int nothing(void) { return 0; }"))
	proc := ffi.Proc{Library: &ffi.Library{Variable: "NOTHING"}, Symbol: "nothing"}
	for b.Loop() {
		if err := proc.Call(1, 2, 3); err != nil {
			b.Fatal(err)
		}
	}
}
