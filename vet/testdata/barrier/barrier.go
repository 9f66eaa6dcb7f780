package barrier // want `stale: zweft.bin is missing`

import (
	"github.com/weft-gpu/weft/gpu"
	"github.com/weft-gpu/weft/vet/testdata/barrier/wait"
)

//weft:kernel
func Divergent(t gpu.Thread) {
	if t.Local().X < 16 {
		t.Sync() // want `barrier`
	}
}

//weft:kernel
func Elsewhere(t gpu.Thread) {
	wait.IfFirst(t) // want `wait.go:\d+:\d+: .*barrier`
}

//weft:kernel
func Uniform(t gpu.Thread, n int) {
	if t.Block().X < n {
		t.Sync()
	}
}
