package standin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// Library is a stand-in for one of NVIDIA's libraries, over the stand-in driver.
type Library struct{ library ffi.Library }

// UseLibrary compiles a C file that includes one of the toolkit's headers, and
// points a library's variable at the result. Call it within [Run].
func UseLibrary(t *testing.T, variable, header, file string) *Library {
	t.Helper()
	include := testenv.CUDAInclude(t)
	if _, err := os.Stat(filepath.Join(include, header)); err != nil {
		testenv.Missing(t, "needs %s: %v", header, err)
	}
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(variable, BuildLibrary(t, "library.so", string(source), "-I"+include, "-xnone", os.Getenv("WEFT_LIBCUDA"), "-lm"))
	return &Library{ffi.Library{Name: "a stand-in library", Variable: variable}}
}

// Call calls one of the stand-in's own functions, which take and return C longs.
func (l *Library) Call(symbol string, args ...int) int {
	words := make([]uintptr, len(args))
	for i, arg := range args {
		words[i] = uintptr(arg)
	}
	return int(ffi.Call(l.library.Lookup(symbol), words...))
}
