// Package testenv tells tests whether the tools that they need are installed.
// A missing one fails the test under CI, and elsewhere skips it and says why.
package testenv

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/sys/nvjitlink"
	"github.com/weft-gpu/weft/sys/nvrtc"
)

// CI reports whether the tests run where every tool must be present.
func CI() bool {
	ci, _ := strconv.ParseBool(os.Getenv("CI"))
	return ci
}

// Missing ends a test for want of something that CI installs.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if CI() {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

// Slow skips a test unless -run mentions Slow, with which such a test's name
// starts. They would together double the time of go test ./..., and CI runs them apart.
func Slow(tb testing.TB) {
	tb.Helper()
	if !strings.Contains(flag.Lookup("test.run").Value.String(), "Slow") {
		tb.Skip("slow: use -run Slow")
	}
}

// NVRTC requires the NVRTC library.
func NVRTC(tb testing.TB) {
	tb.Helper()
	if _, err := nvrtc.Load(); err != nil {
		Missing(tb, "needs NVRTC: %v", err)
	}
}

// NVJitLink requires the nvJitLink library.
func NVJitLink(tb testing.TB) {
	tb.Helper()
	if _, err := nvjitlink.Load(); err != nil {
		Missing(tb, "needs nvJitLink: %v", err)
	}
}

// Tool returns the path of a program, such as "git" or "ptxas", from the CUDA
// toolkit or the PATH.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	for _, root := range toolkits() {
		if path, err := exec.LookPath(filepath.Join(root, "bin", name)); err == nil {
			return path
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "needs %s: %v", name, err)
	}
	return path
}

// Go returns the path of the go command, and requires the source tree too. A
// packed test binary has neither.
func Go(tb testing.TB) string {
	tb.Helper()
	Root(tb)
	return Tool(tb, "go")
}

// Root returns the folder of the Weft module that the test runs in.
func Root(tb testing.TB) string {
	tb.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) && exists(filepath.Join(dir, "internal", "testing")) {
			return dir
		}
	}
	Missing(tb, "needs Weft's source tree, and %s is not in it", startDir)
	return ""
}

// startDir is the package's folder, whatever folder a test has since moved to.
var startDir, _ = os.Getwd()

// CUDAInclude returns the folder of the CUDA headers.
func CUDAInclude(tb testing.TB) string {
	tb.Helper()
	for _, root := range toolkits() {
		for _, sub := range []string{"include", "targets/x86_64-linux/include", "targets/sbsa-linux/include"} {
			if dir := filepath.Join(root, sub); exists(filepath.Join(dir, "cuda.h")) {
				return dir
			}
		}
	}
	Missing(tb, "needs the CUDA headers: set CUDA_HOME")
	return ""
}

func toolkits() []string {
	var roots []string
	for _, v := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"} {
		if root := os.Getenv(v); root != "" {
			roots = append(roots, root)
		}
	}
	return append(roots, "/usr/local/cuda")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// MainWithoutGen is the TestMain of a package whose kernels take long to compile. Unless -run
// or -skip chooses, it leaves the check of its generated files to scripts/generate -check.
func MainWithoutGen(m *testing.M) {
	flag.Parse()
	if skip := flag.Lookup("test.skip").Value; skip.String()+flag.Lookup("test.run").Value.String() == "" {
		_ = skip.Set("^TestWeftGenIsUpToDate$") // a string flag takes any value
	}
	m.Run()
}
