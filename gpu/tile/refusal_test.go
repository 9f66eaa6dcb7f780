package tile_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

const header = `package kernels
import ("github.com/weft-gpu/weft/gpu"; "github.com/weft-gpu/weft/gpu/tile")
func first(x, y float32) float32 { return x }
func deep(t gpu.Thread, n int) { if n > 0 { deep(t, n-1); tile.Zeros[float32](t, 64, 8); deep(t, n-2) } }
`

const params = "(t gpu.Thread, c gpu.Tensor2[float32], a gpu.Tensor2[gpu.BFloat16], n int)"

func TestSlowRefusals(t *testing.T) {
	testenv.Slow(t)
	for _, tt := range []struct{ options, body, want string }{
		{"", "tile.Zeros[float32](t, 64, 8)", "tiles need a block of one dimension"},
		{"block=16x8", "tile.Zeros[float32](t, 64, 8)", "tiles need a block of one dimension"},
		{"block=128 specialize=n:1", "tile.Zeros[float32](t, 64, 8)", "can't have specialize="},
		{"block=128", "deep(t, n)", "a function that can't be inlined"},
		{"block=128", "tile.Zeros[float32](t, n, 8)", "is not a constant"},
		{"block=128", "tile.Zeros[float32](t, 32, 8)", "its rows must be a multiple of 64"},
		{"block=128", "tile.Zeros[float32](t, 64, 12)", "a tile can't be 64×12"},
		{"block=128", "tile.Zeros[float32](t, 64, -8)", "a tile can't be 64×-8"},
		{"block=128", "tile.Zeros[float32](t, 256, 256)", "doesn't fit in registers"},
		{"block=128", "tile.Zeros[float32](t, 1<<40, 1<<40)", "doesn't fit in registers"},
		{"block=128", "tile.At(t, c, 0, 0, 64, 8).Store(tile.Tile[float32]{})", "a tile of 0×0 can't be written to a region of 64×8"},
		{"block=128", "tile.Combine(tile.Zeros[float32](t, 64, 1), tile.Zeros[float32](t, 64, 8), first)", "a tile of 64×1 can't be combined with one of 64×8"},
		{"block=128", "tile.At(t, a, 0, 0, 64, 8).Factor()", "a factor can't be 64×8"},
		{"block=128", "tile.At(t, a, 0, 0, 512, 16).Down(n)", "neither above 256"},
		{"block=128", "tile.At(t, a, 0, 0, 256, 256).Factor()", "has 129 KiB of shared memory, and the limit is 99"},
		{"block=128", "tile.At(t, a, 0, 0, 16, 16).Factor(); gpu.DynamicShared[int](t)[0] = 1", "can't use gpu.DynamicShared"},
		{"block=128", "x := tile.At(t, a, 0, 0, 64, 32).Factor(); tile.Multiply(x, x)", "a factor of 64×32 can't be multiplied by one of 64×32"},
		{"block=128", "x := tile.At(t, a, 0, 0, 64, 32).Factor(); tile.MultiplyAdd(x, x.T(), tile.Zeros[float32](t, 64, 32))", "a product of 64×64 can't be added"},
		{"block=128", "x := tile.At(t, a, 0, 0, 64, 64).Factor(); if n > 0 { x = x.T() }; tile.Multiply(x, x)", "only on some paths"},
		{"block=128", "tile.At(t, c, t.Local().X, 0, 64, 8).Load()", "may differ between the threads"},
		{"block=128", "tile.At(t, a, 0, 0, 16, 16).Down(t.Warp().Index())", "may differ between the threads"},
		{"block=128", "if t.Local().X > n { return }; tile.At(t, c, 0, 0, 64, 8).Load()", "must use a tile together"},
		{"block=128", "z := tile.Zeros[float32](t, 64, 8); x := [2]tile.Tile[float32]{z, z}; tile.At(t, c, 0, 0, 64, 8).Store(x[n])", "index arrays of them by constants"},
		{"block=128", "gpu.Shared[tile.Tile[float32]](t)", "shared memory can't hold"},
	} {
		t.Run(tt.want, func(t *testing.T) {
			_, err := loadtest.Source(t, fmt.Sprintf("%s//weft:kernel %s\nfunc K%s { %s }\n", header, tt.options, params, tt.body)).Compile(compiler.Config{Verify: true})
			Says(t, err, tt.want)
			Says(t, err, "kernels.go:")
		})
	}
}

// The kernels of testdata/more run on each device, and on the simulator.
func TestSlowMoreKernels(t *testing.T) {
	testenv.Slow(t)
	root, dir := testenv.Root(t), t.TempDir()
	OK(t, os.CopyFS(dir, os.DirFS("testdata/more")))
	for _, name := range []string{"matrix_test.go", "product_test.go", "attention_test.go", "../../go.sum"} {
		OK(t, os.WriteFile(filepath.Join(dir, filepath.Base(name)), Try(os.ReadFile(name)).Must(t), 0o644))
	}
	const module = "github.com/weft-gpu/weft"
	mod := strings.Replace(string(Try(os.ReadFile("../../go.mod")).Must(t)), module, module+"/more", 1)
	OK(t, os.WriteFile(filepath.Join(dir, "go.mod"), fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", mod, module, root), 0o644))
	run := func(env []string, args ...string) string {
		cmd := exec.Command(testenv.Go(t), args...)
		cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"GOWORK=off", "WEFT_LIMITS="}, env)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	run(nil, "run", module+"/cmd/weft", "gen")
	run(nil, "test", "-vet=off", "-skip=UpToDate")
	run([]string{"WEFT_DEVICE=sim"}, "test", "-vet=off", "-skip=UpToDate")
}
