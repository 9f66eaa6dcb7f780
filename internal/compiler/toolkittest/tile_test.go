package toolkittest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/bundle/bundletest"
	"github.com/weft-gpu/weft/internal/generate/extern"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
	"github.com/weft-gpu/weft/internal/toolkit"
)

// ptxas says so if it has to wait for a product: because its registers are read too soon, or because it can't tell.
func TestSlowPtxasLetsProductsRunInTheBackground(t *testing.T) {
	testenv.Slow(t)
	ptxas := toolkit.Assembler(testenv.Tool(t, "ptxas"))
	for _, name := range []string{"bench/tensorcores/zweft.bin", "gpu/tile/zweft_external_test.bin"} {
		for _, k := range bundletest.Read(t, filepath.Join(testenv.Root(t), name)) {
			module := Try(extern.Whole(k, 90)).Must(t)
			before, _, ok := strings.Cut(module, "_hopper(")
			if !ok && !strings.Contains(module, "mma.sync") {
				continue
			}
			entry := before[strings.LastIndex(before, " ")+1:] + "_hopper"
			module = bundle.WithOnlyEntry(module, entry)
			_, log, err := ptxas.Assemble(module, bundle.Target{Arch: 90, Exact: true}, "-O3", "-v")
			OK(t, err)
			if !strings.Contains(module, "wgmma.mma_async") || !strings.Contains(log, " 0 bytes spill stores") || strings.Contains(log, "(C75") {
				t.Errorf("%s has no product, or spills, or waits:\n%s", entry, log)
			}
		}
	}
}
