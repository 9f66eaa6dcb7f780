package langtest

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/compiler/simrun"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

const bound = "//weft:ptx sm_80 pure\n//weft:ptx add.s64 d, a, 1000;\n"

func TestSignaturesThatInstructionsCantTakeAreRefused(t *testing.T) {
	testSnippets(t, []snippet{
		{name: "unnamed", decls: bound + "func f(a int) int { return a }", body: "return f(n)", refusal: "has no name"},
		{name: "slice", decls: bound + "func f(a []int) (d int) { return }", body: "return f(nil)", refusal: "can't pass []int"},
		{name: "pointer", decls: bound + "func f(a *int) (d int) { return }", body: "return f(&n)", refusal: "a pointer to a pure function"},
		{name: "large", decls: bound + "func f(a [33]int) (d int) { return }", body: "return f([33]int{})", refusal: "more than 32 numbers"},
		{name: "array", decls: bound + "func f(a [2]int) (d int) { return }", body: "return f([2]int{})", refusal: "a is not a parameter"},
		{name: "clash", decls: bound + "func f(a [2]int, a1 int) (d int) { return }", body: "return f([2]int{}, n)", refusal: "in the register a1"},
	})
}

// Each body gives 1000 less than its instructions, to show which ran.
func TestEachTargetRunsTheInstructionsOrTheBody(t *testing.T) {
	const plain = bound + "func f(a int) (d int) { return a }\n"
	for _, s := range []snippet{
		{name: "plain", decls: plain, body: "return f(n)", want: 3},
		{name: "value", decls: plain, body: "return [2]func(int) int{nil, f}[n&1](n)", want: 3},
		{name: "method", decls: "type T int\n" + bound + "func (a T) f() (d int) { return int(a) }", body: "return T(n).f()", want: 3},
		{name: "generic", decls: bound + "func f[T any](a T) (d T) { return a }", body: "return f(n)", want: 3},
		{name: "nested", decls: plain + "//weft:ptx sm_75 pure\n//weft:ptx mov.b64 d, a;\nfunc g(a int) (d int) { return a }\n" +
			bound + "func h(a int) (d int) { return g(f(a)) }", body: "return h(n)", want: 3},
		{name: "initializer", decls: plain + "var v = f(4)", body: "return v + f(n)", want: 7},
		{name: "looping", decls: bound + "func f(a int) (d int) { for _, x := range make([]int, a) { d += x + 1 }; return d }", body: "return f(n)", want: 3},
		{name: "recovering", decls: bound + "func f(a int) (d int) { return 9 / a }", body: "defer func() { recover() }(); return f(n)", want: 3},
		{name: "skipped", decls: plain + bound + "func g(a int) (d int) { panic(a) }", body: "s := f(n); for range n - 3 { s += g(n) }; return s", want: 3},
		{name: "writing", decls: "//weft:ptx sm_80\n//weft:ptx st.u64 [p], 1003;\nfunc f(p *int) { *p = 3 }", body: "x := 0; f(&x); return x", want: 3},
		{name: "reading", decls: "//weft:ptx sm_80 readonly\n//weft:ptx ld.u64 d, [p]; add.s64 d, d, 500;\nfunc f(p *int) (d int) { return *p }",
			body: "x := f(&n); n = 5; return x + f(&n)", want: 8},
	} {
		t.Run(s.name, func(t *testing.T) {
			k := must(loadtest.Source(t, s.source()).Compile(compiler.Config{Verify: true}))(t).Output.Kernels[0]
			Equal(t, "the last target", k.Modules[len(k.Modules)-1].Target.Arch, 80)
			for _, m := range k.Modules {
				if m.Target.Arch == 80 {
					s.want += 1000
				}
				s.run(t, must(simrun.Load(m.Text))(t), k, 0)
			}
		})
	}
}

func TestALoopOfPureInstructionsHasWideAccesses(t *testing.T) {
	k := must(loadtest.Source(t, `package p

import "github.com/weft-gpu/weft/gpu"

//weft:ptx sm_80 pure
//weft:ptx brev.b32 d, a;
func reverse(a uint32) (d uint32) {
	for i := range 4 {
		d |= uint32("\x00\x08\x04\x0c"[a>>(2*i)&3]) << (8 * i)
	}
	return d
}

//weft:kernel
func K(t gpu.Thread, x, y []uint32) {
	for i := range t.Each(len(y)) {
		y[i] = reverse(x[i])
	}
}
`).Compile(compiler.Config{Verify: true}))(t).Output.Kernels[0]
	for _, m := range k.Modules {
		Equal(t, m.Target.String()+" has a wide store", strings.Contains(m.Text, "st.global.v4"), true)
		Equal(t, m.Target.String()+" has the text", strings.Contains(m.Text, "\tbrev.b32 d, a;\n"), m.Target.Arch == 80)
	}
}

func TestInstructionsForOneGPUAloneLeaveTheBodyToOthers(t *testing.T) {
	s := snippet{name: "exact", body: "return f(n) + g(n)", decls: strings.Replace(bound, "sm_80", "sm_90a", 1) + "func f(a int) (d int) { return a }\n" +
		"//weft:ptx sm_100 pure\n//weft:ptx add.s64 d, a, 10;\nfunc g(a int) (d int) { return a }"}
	k := must(loadtest.Source(t, s.source()).Compile(compiler.Config{Verify: true}))(t).Output.Kernels[0]
	want := map[string]int{"sm_70": 6, "sm_90a": 1006, "sm_100": 16}
	for _, m := range k.Modules {
		s.want = want[m.Target.String()]
		s.run(t, must(simrun.Load(m.Text))(t), k, 0)
		delete(want, m.Target.String())
	}
	Equal(t, "targets that have no module", len(want), 0)
}

// The tests of package gpu run only the code for the GPU at hand.
func TestTheOldestTargetAddsBrainsAtomically(t *testing.T) {
	const source = `package p

import "github.com/weft-gpu/weft/gpu"

//weft:kernel
func K(t gpu.Thread, n int, out []int) {
	x := gpu.Peer(t, gpu.Shared[[4]gpu.BFloat16](t), t.ClusterRank())
	*x = [4]gpu.BFloat16{1: gpu.ToBFloat16(4), 3: gpu.ToBFloat16(5)}
	old := gpu.AtomicAddHalf(&x[1], gpu.ToBFloat16(n))
	_, second := gpu.AtomicAddPair((*[2]gpu.BFloat16)(x[2:]), gpu.ToPair[gpu.BFloat16](2, 1)).Halves()
	for _, digit := range [...]gpu.BFloat16{old, second, x[0], x[1], x[2], x[3]} {
		out[0] = 10*out[0] + int(digit.Float32())
	}
}
`
	k := must(loadtest.Source(t, source).Compile(compiler.Config{Verify: true}))(t).Output.Kernels[0]
	for _, m := range k.Modules {
		snippet{want: 450726}.run(t, must(simrun.Load(m.Text))(t), k, 0)
	}
}
