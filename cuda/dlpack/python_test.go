package dlpack

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// sharedLibrary returns the one that scripts/pack has built, or else builds it.
func sharedLibrary(t *testing.T) string {
	t.Helper()
	path := Try(filepath.Abs("testdata/library.so")).Must(t)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	testenv.Tool(t, "gcc")
	path = filepath.Join(t.TempDir(), "library.so")
	build := exec.CommandContext(t.Context(), testenv.Go(t), "build", "-buildmode=c-shared", "-o", path, "./testdata/library")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the library: %v\n%s", err, out)
	}
	return path
}

func TestPythonSharesTensorsWithASharedLibrary(t *testing.T) {
	needC(t)
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	for _, device := range devicetest.Devices(t) {
		modules := []string{"torch", "cupy"}
		if device.IsCPU() {
			modules = []string{"numpy"}
		}
		for _, module := range modules {
			t.Run(module, func(t *testing.T) {
				t.Parallel()
				const find = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
				if err := exec.CommandContext(t.Context(), "python3", "-c", find, module).Run(); err != nil {
					t.Skipf("needs python3 with %s: %v", module, err)
				}
				library := sharedLibrary(t)
				limit, cancel := context.WithTimeout(t.Context(), 90*time.Second)
				defer cancel()
				python := exec.CommandContext(limit, "python3", "testdata/exchange.py", library, module)
				python.Env = append(os.Environ(), "WEFT_DEVICE="+devicetest.Name(device))
				out, err := python.CombinedOutput()
				if err != nil || !strings.Contains(string(out), "\nOK") {
					t.Errorf("exchange.py failed: %v", err)
				}
				t.Logf("%s", out)
			})
		}
	}
}
