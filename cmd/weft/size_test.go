package main

import (
	"testing"

	"github.com/weft-gpu/weft/internal/testenv"
)

func TestSlowASumAddsLittleToAProgram(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	m := newModule(t, `
-- main.go --
package main

import (
	// algo
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/gpu"
)

//weft:kernel
func Twice(t gpu.Thread, x []float32) { x[0] *= 2 }

func main() {
	ctx, _ := cuda.Open()
	x, _ := cuda.Upload(ctx.Stream(), []float32{1, 2})
	LaunchTwice(ctx.Stream(), cuda.Threads(1), x)
	// sum
}
`)
	m.run(0, "weft gen")
	m.run(0, "go build -o without")
	m.edit("main.go", "// algo", `"github.com/weft-gpu/weft/algo"`)
	m.edit("main.go", "// sum", "algo.Sum(ctx.Stream(), x)")
	m.run(0, "go build -o with")
	if added := len(m.read("with")) - len(m.read("without")); added > 1_000_000 {
		t.Errorf("algo.Sum adds %d bytes", added)
	}
}
