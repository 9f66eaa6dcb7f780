package compiler_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

func TestADependentKernelWaitsBeforeAllElse(t *testing.T) {
	const source = `//weft:kernel dependent
func K(t gpu.Thread, out, in []int) {
	for i := range t.Each(len(out)) {
		out[i] = in[i]
	}
}`
	k := compileOne(t, source, compiler.Config{})
	plain := compileOne(t, strings.Replace(source, " dependent", "", 1), compiler.Config{})
	Equal(t, "the flag", k.Uses&^plain.Uses, abi.Dependent)
	Equal(t, "modules", len(k.Modules), len(plain.Modules)+1)
	Equal(t, "the code for an older GPU", k.Modules[0].Text, plain.Modules[0].Text)

	last := k.Modules[len(k.Modules)-1]
	Equal(t, "the target", last.Target.Arch, 90)
	first := regexp.MustCompile(`\{\n(\t\.(reg|local) .*\n)*\tgriddepcontrol.wait;`)
	Equal(t, "entries that wait first", len(first.FindAllString(last.Text, -1)), len(k.Variants))
	Equal(t, "read-only loads", strings.Contains(last.Text, ".nc"), false)
	Equal(t, "read-only loads otherwise", strings.Contains(plain.Modules[0].Text, ".nc"), true)
}

func TestAKernelThatLoadsThroughOtherCachesIsNotDependent(t *testing.T) {
	for read, want := range map[string]abi.Uses{"in.Sample2D(0, 0)": 0, "*weight.Get(t)": 0, "Level": 0, "*total.Get(t)": abi.Dependent} {
		k := compileOne(t, `var (
	weight gpu.Constant[float32]
	total  gpu.Global[float32]
	Level  float32
)

func Raise() { Level++ }

//weft:kernel dependent
func K(t gpu.Thread, out []float32, in gpu.Texture[float32]) { out[0] = `+read+` }`, compiler.Config{})
		Equal(t, read, k.Uses&abi.Dependent, want)
	}
}
