package gpuhost

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func TestTheKernelsOfAReplayAssemble(t *testing.T) {
	t.Run("settle", func(t *testing.T) { assemble(t, settlePTX) })
	t.Run("decide", func(t *testing.T) { assemble(t, decidePTX) })
}

func assemble(t *testing.T, ptx string) {
	dir := t.TempDir()
	source := filepath.Join(dir, "kernel.ptx")
	if err := os.WriteFile(source, []byte(ptx), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, arch := range []string{"sm_75", "sm_90"} {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "ptxas"), "--warning-as-error", "-arch", arch, "-o", filepath.Join(dir, arch), source)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", arch, err, out)
		}
	}
}
