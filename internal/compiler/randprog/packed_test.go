package randprog_test

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/randprog/sweep"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func TestSlowTheSweepHasEachPatternThatTheCompilerFinds(t *testing.T) {
	testenv.Slow(t)
	testenv.Go(t)
	k := &sweepKernel{exprs: sweep.Packed(0)[:400]}
	modules := Try(compile(t, []source{k.source()}, compiler.Config{})).Must(t)[0].Modules
	for _, name := range []string{
		"lop3.", "prmt.", "dp4a.s32.s32", "dp4a.s32.u32", "dp4a.u32.u32", "add.rn.f16x2", "mul.rn.f16x2", "fma.rn.f16x2", "fma.rn.bf16x2",
		"cvt.rn.f16x2.f32", "cvt.rn.bf16x2.f32", "cvt.rn.f16x2.e4m3x2",
	} {
		Equal(t, "has "+name, strings.Contains(modules[len(modules)-1].Text, name), true)
	}
}
