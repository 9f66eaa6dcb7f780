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

func TestOnlyPrefetchesComeBeforeTheWait(t *testing.T) {
	for _, c := range []struct {
		start string
		early bool
	}{
		{"gpu.Prefetch(&in[i])", true},
		{"if i%32 == 0 { gpu.Prefetch(&in[i]) }", true},
		{"for j := i; j < len(in); j += 4096 { gpu.Prefetch(&in[j]) }", true},
		{"gpu.Prefetch(&in[in[0]])", false},
		{"if i == 3 { out[0] = 1 }; gpu.Prefetch(&in[i])", false},
		{"if i > 9 { return }; gpu.Prefetch(&in[i])", false},
		{"if i%32 == 0 { gpu.Prefetch(&in[i]); out[1] = 1 }", false},
		{"for j := i; j < len(in); j += 4096 { gpu.Prefetch(&in[j]); out[j] = 1 }", false},
	} {
		k := compileOne(t, `//weft:kernel dependent
func K(t gpu.Thread, out, in []int) {
	i := t.Global().X
	`+c.start+`
	for j := range 100 {
		out[i] += in[i+j]
	}
}`, compiler.Config{Verify: true})
		early := false
		for _, entry := range strings.Split(k.Modules[len(k.Modules)-1].Text, ".entry ")[1:] {
			before, after, _ := strings.Cut(entry, "griddepcontrol.wait")
			Equal(t, c.start+": what precedes the wait", regexp.MustCompile(`\s(ld\.[^p]|st\.|atom|red\.|ret|exit|call).*`).FindString(before), "")
			Equal(t, c.start+": more waits", strings.Count(after, "griddepcontrol.wait"), 0)
			early = early || strings.Contains(before, "prefetch")
		}
		Equal(t, c.start+": is early", early, c.early)
	}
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
