// Package standin runs tests against a stand-in for the CUDA driver, to cover
// what hardware won't do on demand: old versions, missing symbols, failures and
// a second device. It runs no kernels, and never counts as a run on a GPU.
//
// A process loads one driver for good, so each test gets a process of its own:
//
//	standin.Run(t, standin.Config{Devices: 2}, func(d *standin.Driver) {
//		d.Fail("cuMemAlloc_v2", 1, cu.CUDA_ERROR_OUT_OF_MEMORY)
//		...
//	})
package standin

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/sys/cu"
)

//go:embed c/driver.c
var source string

//go:embed c/share.c
var shareSource string

//go:embed c/memory.c
var memorySource string

//go:embed c/sparse.c
var sparseSource string

//go:embed c/graph.c
var graphSource string

// Config describes a driver. The zero value is CUDA 13.0 with one device of
// compute capability 8.0 and 256 MiB.
type Config struct {
	Version     int // as in 12040
	Devices     int // negative for none
	Arch        int // as in 86
	MemoryBytes int
	NoPools     bool
	// Attributes overrides what every device says of itself.
	Attributes map[cu.CUdevice_attribute]int
	// Init is what cuInit returns. With CUDA_ERROR_STUB_LIBRARY every function
	// returns that, as in the toolkit's stub.
	Init cu.CUresult
	// Missing lists symbols to leave out, as in "cuMemAlloc_v2".
	Missing []string
	// Env holds further NAME=value settings for Run's process.
	Env []string
}

// Build compiles a driver, and returns its file: libcuda.so.1 in a new folder.
func Build(tb testing.TB, c Config) string {
	tb.Helper()
	pools := 1
	if c.NoPools {
		pools = 0
	}
	var overrides strings.Builder
	for _, attr := range slices.Sorted(maps.Keys(c.Attributes)) {
		fmt.Fprintf(&overrides, "case %d: return %d;", attr, c.Attributes[attr])
	}
	flags := []string{
		"-DOVERRIDES=" + overrides.String(),
		fmt.Sprintf("-DVERSION=%d", cmp.Or(c.Version, 13000)),
		fmt.Sprintf("-DDEVICES=%d", max(cmp.Or(c.Devices, 1), 0)),
		fmt.Sprintf("-DARCH=%d", cmp.Or(c.Arch, 80)),
		fmt.Sprintf("-DMEMORY=%dul", cmp.Or(c.MemoryBytes, 256<<20)),
		fmt.Sprintf("-DPOOLS=%d", pools),
		fmt.Sprintf("-DINIT_RESULT=%d", uint32(c.Init)),
	}
	for _, symbol := range c.Missing {
		flags = append(flags, fmt.Sprintf("-D%s=missing_%[1]s", symbol))
	}
	return buildOnce(tb, "libcuda.so.1", source+shareSource+memorySource+graphSource+sparseSource, flags...)
}

// BuildLibrary compiles C source into a shared library in a new folder.
func BuildLibrary(tb testing.TB, name, source string, flags ...string) string {
	tb.Helper()
	needLinux(tb)
	path := filepath.Join(tb.TempDir(), name)
	args := append([]string{"-shared", "-fPIC", "-pthread", "-pipe", "-Wall", "-Wno-tautological-compare", "-o", path, "-xc", "-"}, flags...)
	cmd := exec.CommandContext(tb.Context(), testenv.Tool(tb, "gcc"), args...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("building %s: %v\n%s", name, err, out)
	}
	return path
}

func needLinux(tb testing.TB) {
	tb.Helper()
	if runtime.GOOS != "linux" || !ffi.Supported {
		tb.Skip("stand-in libraries need Linux and a build with CUDA support")
	}
}

// Run calls f in a new process whose driver is the stand-in, and in which
// WEFT_DEVICE is unset. The rules of [Isolate] apply.
func Run(t *testing.T, c Config, f func(*Driver)) {
	t.Helper()
	Isolate(t, func() []string {
		return append([]string{"WEFT_LIBCUDA=" + Build(t, c)}, c.Env...)
	}, func() { f(newDriver()) })
}

const childVariable = "WEFT_TEST_CHILD"

// Isolate calls f in a new process that has loaded no library yet. Its
// environment gains what setup returns, and loses the variables that select a
// driver, a device or its limits.
//
// The new process runs the test again from its start, so a test or subtest may
// call Isolate once, and nothing before that may load a library.
func Isolate(t *testing.T, setup func() []string, f func()) {
	t.Helper()
	if child, ok := os.LookupEnv(childVariable); ok {
		if child == t.Name() {
			f()
		}
		return
	}
	exe, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	cmd := exec.CommandContext(t.Context(), exe, "-test.v", "-test.timeout=2m", "-test.run="+strings.Join(levels, "/"))
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name(), "WEFT_DEVICE=", "WEFT_CUDA=", "WEFT_LIBCUDA=", "WEFT_TRACE=", "WEFT_LIMITS=",
		"GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	cmd.Env = append(cmd.Env, setup()...)
	out, err := cmd.CombinedOutput()
	report := "| " + strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", "\n| ")
	switch {
	case err == nil && strings.Contains(report, "--- SKIP: "+t.Name()+" "):
		t.Skipf("skipped in its own process:\n%s", report)
	case err != nil || !strings.Contains(report, "--- PASS: "+t.Name()+" "):
		t.Fatalf("failed in its own process (%v):\n%s", err, report)
	}
}
