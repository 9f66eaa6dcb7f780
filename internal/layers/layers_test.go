// Package layers holds the module's packages to their order.
package layers

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

const module = "github.com/weft-gpu/weft/"

// mayImport says which of the module's other packages each may import, outside
// its tests. A name covers the folders under it, and the longest one applies.
var mayImport = map[string][]string{
	"internal/abi":      {},
	"internal/bom":      {},
	"internal/cores":    {},
	"internal/stale":    {},
	"internal/ffi":      {},
	"internal/interval": {},
	"internal/raw":      {},
	"internal/bundle":   {"internal/cores", "internal/stale"},
	"internal/toolkit":  {"internal/bundle"},
	"internal/cpu":      {"internal/abi"},
	"sys":               {"internal/ffi"},
	"gpu":               {"internal/cpu"},
	"nvrtc":             {"sys", "internal/bom", "internal/ffi"},
	"internal/backend":  {"internal/bundle", "internal/abi", "internal/cpu", "internal/ffi", "internal/interval", "sys", "nvrtc"},
	"internal/snapshot": {"internal/abi"},
	"internal/gpuheap":  {"internal/abi", "internal/backend"},

	"internal/core/order":  {"internal/backend", "internal/interval"},
	"internal/core/memory": {"internal/backend", "internal/cpu", "internal/interval", "internal/core/order"},
	"internal/core/launch": {"internal/backend", "internal/cpu", "internal/abi", "internal/bundle", "internal/snapshot", "internal/gpuheap", "internal/stale", "internal/core/order", "internal/core/memory"},
	"internal/core/graph":  {"internal/backend", "internal/interval", "internal/core/order", "internal/core/memory", "internal/core/launch"},
	"internal/core":        {"internal/backend"},

	"cuda":              {"internal/bundle", "gpu", "nvrtc", "sys", "internal/abi", "internal/bom", "internal/cpu", "internal/ffi", "internal/backend", "internal/core", "internal/stale"},
	"internal/library":  {"cuda", "sys", "internal/ffi", "internal/backend", "internal/core"},
	"blas":              {"gpu", "cuda", "sys", "internal/library"},
	"fft":               {"gpu", "cuda", "sys", "internal/library"},
	"rand":              {"gpu", "cuda", "sys", "internal/library"},
	"internal/compiler": {"internal/cores", "internal/bundle", "internal/abi", "internal/cpu", "internal/snapshot", "internal/bom", "gpu", "internal/stale"},
	"internal/generate": {"internal/cores", "internal/bundle", "internal/toolkit", "internal/compiler", "nvrtc", "internal/stale"},
	"vet":               {"internal/compiler", "internal/generate", "internal/stale"},
	"cmd/weft":          {"internal/bundle", "internal/toolkit", "internal/abi", "internal/compiler", "internal/doctor", "internal/generate", "vet", "cuda", "nvrtc", "internal/stale"},
	"internal/doctor":   {"internal/toolkit", "internal/backend", "internal/ffi", "internal/library", "gpu", "cuda", "nvrtc", "sys"},
	"internal/parallel": {"cuda"},
	"algo":              {"gpu", "cuda", "sys/cu", "internal/parallel"},
	"tensor":            {"gpu", "cuda", "sys/cu", "internal/core/memory", "internal/parallel", "internal/raw"},
	"tensor/linalg":     {"gpu", "cuda", "tensor", "blas"},
	"cuda/dlpack":       {"gpu", "cuda", "tensor", "sys", "internal/ffi", "internal/backend", "internal/core"},
	"nccl":              {"gpu", "cuda", "sys", "internal/cpu", "internal/ffi", "internal/library"},
	"examples":          {"tensor", "algo", "blas", "gpu", "cuda", "nvrtc", "nccl"},
	"bench":             {"tensor", "algo", "gpu", "cuda", "nvrtc", "sys/cu"},
}

// forTests reports whether a package exists only to support tests. It may
// import anything, and only its like may import it.
func forTests(pkg string) bool {
	if within(pkg, "cuda/cudaimpl/gentest") { // generated tests import it, in users' modules too
		return false
	}
	return slices.ContainsFunc(strings.Split(pkg, "/"), func(part string) bool {
		return strings.HasSuffix(part, "test") || slices.Contains([]string{"testing", "simrun", "simdev", "ptxsim", "randprog", "conformance", "layers"}, part)
	})
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func layerOf(pkg string) (layer string) {
	for folder := range mayImport {
		if within(pkg, folder) && len(folder) > len(layer) {
			layer = folder
		}
	}
	return layer
}

func list(t *testing.T, env []string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Go(t), append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = testenv.Root(t), append(os.Environ(), env...), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range list(t, nil, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		pkg := strings.TrimPrefix(paths[0], module)
		if forTests(pkg) {
			continue
		}
		layer := layerOf(pkg)
		if layer == "" {
			t.Errorf("%s has no entry in mayImport", pkg)
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, module)
			allowed := within(imported, layer) || slices.ContainsFunc(mayImport[layer], func(folder string) bool { return within(imported, folder) })
			// The runtime knows a device only by the backend's interfaces.
			allowed = allowed && (!within(pkg, "internal/core") || !strings.HasPrefix(imported, "internal/backend/"))
			if ours && (!allowed || forTests(imported)) || strings.Contains(path, "purego") && layer != "internal/ffi" {
				t.Errorf("%s must not import %s", pkg, imported)
			}
		}
	}
}

func TestProgramsLinkOnlyTheRuntime(t *testing.T) {
	const purego, sys = "github.com/ebitengine/purego", "golang.org/x/sys"
	for _, tt := range []struct {
		goos, goarch, tags string
		allowed            []string
	}{
		{"linux", "amd64", "", []string{purego, sys}},
		{"windows", "amd64", "", []string{purego, sys}},
		{"linux", "amd64", "weft_nocuda", []string{sys}},
		{"darwin", "arm64", "", []string{sys}},
	} {
		env := []string{"GOOS=" + tt.goos, "GOARCH=" + tt.goarch, "CGO_ENABLED=0"}
		for _, path := range list(t, env, "-deps", "-tags="+tt.tags, "./cuda", "./cuda/cudaimpl", "./gpu", "./gpu/math32", "./tensor", "./tensor/tensorfile") {
			pkg, ours := strings.CutPrefix(path, module)
			first, _, _ := strings.Cut(path, "/")
			var bad bool
			switch {
			case ours:
				bad = within(pkg, "internal/compiler") || forTests(pkg)
			case strings.Contains(first, "."):
				bad = !slices.ContainsFunc(tt.allowed, func(m string) bool { return within(path, m) })
			default:
				bad = first == "go" && path != "go/build/constraint" || first == "testing" || path == "net" && tt.goos == "linux" // net would bring cgo
			}
			if bad {
				t.Errorf("a program for %s/%s with tags %q links %s", tt.goos, tt.goarch, tt.tags, path)
			}
		}
	}
}
