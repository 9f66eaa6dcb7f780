package cudaimpl_test

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func TestGeneratedCodeInlinesTheLoopOverThreads(t *testing.T) {
	if testing.Short() {
		t.Skip("it only runs a compiler")
	}
	cmd := exec.CommandContext(t.Context(), testenv.Go(t), "build", "-gcflags=-m", "./bench/internal/kernels")
	cmd.Dir = testenv.Root(t)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, callee := range []string{"cpu.(*Worker).Next", "cpu.(*Worker).Thread", "Triad", "gpu.Thread.Global", "gpu.Thread.Each"} {
		if !regexp.MustCompile(`(?m)inlining call to ` + regexp.QuoteMeta(callee) + `$`).Match(out) {
			t.Errorf("%s is not inlined", callee)
		}
	}
}
