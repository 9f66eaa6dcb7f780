package compiler_test

import (
	"encoding/binary"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/cache"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/compiler/simrun"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

const preamble = "package kernels\n\nimport \"github.com/weft-gpu/weft/gpu\"\n\n"

func compileOne(t *testing.T, source string, cfg compiler.Config) *compiler.Kernel {
	t.Helper()
	return Try(loadtest.Source(t, preamble+source).Compile(cfg)).Must(t).Output.Kernels[0]
}

func TestAGeneralKernelHasOneVariant(t *testing.T) {
	const kernel = "\nfunc K(t gpu.Thread, x []int32) { x[t.Global().X]++ }"
	for options, one := range map[string]bool{"": false, "general": true} {
		Equal(t, "one variant with"+options, len(compileOne(t, "//weft:kernel "+options+kernel, compiler.Config{}).Variants) == 1, one)
	}
}

func TestTheOperandOfSizeofIsNotEvaluated(t *testing.T) {
	for body, panics := range map[string]bool{
		"var p *T; return unsafe.Sizeof(*p)":                   false,
		"var p *struct{ a, b T }; return unsafe.Alignof(p.b)":  false,
		"return unsafe.Sizeof(x[3]) + unsafe.Sizeof(x[5:][0])": false,
		"v := x[3]; return unsafe.Sizeof(v)":                   true,
		"p := &x[3]; return unsafe.Sizeof(*p)":                 true,
	} {
		k := compileOne(t, "import \"unsafe\"\nfunc size[T any](x []T) uintptr { "+body+" }\n//weft:kernel general\nfunc K(t gpu.Thread, x []int32) { _ = size(x) }", compiler.Config{})
		Equal(t, "a panic in "+body, len(k.Sites) > 0, panics)
	}
}

const windows = `const lanes, few = 2, 3

//weft:kernel block=lanes specialize=step:few,-1 specialize=len(w):4,20
func K(t gpu.Thread, out, w []int, step int) {
	var sums [32]int
	for range out {
		for j, v := range w {
			sums[j] += v*step + j
		}
	}
	for j := range w {
		out[t.Local().X] += sums[j]
	}
}`

func TestInstancesOfKernelsWithOneSignatureKeepTheirNames(t *testing.T) {
	kernels := Try(loadtest.Source(t, preamble+`import "github.com/weft-gpu/weft/cuda"

var _ cuda.Shape

//weft:kernel specialize=m:2
func A[T any](t gpu.Thread, a []T, m int) { a[m] = a[0] }

//weft:kernel specialize=n:3
func B[T any](t gpu.Thread, b []T, n int) { b[0] = b[n] }

func Host() { AKernel[int](); BKernel[int]() }`).Compile(compiler.Config{})).Must(t).Output.Kernels
	Equal(t, "names", kernels[0].Params[0].Name+kernels[0].Params[1].Name+kernels[1].Params[0].Name+kernels[1].Params[1].Name, "ambn")
}

func TestListedValuesGetVariantsAndOthersStillWork(t *testing.T) {
	k := compileOne(t, windows, compiler.Config{Verify: true, KeepIR: true})
	Equal(t, "block", k.Block, [3]int{2, 1, 1})
	for _, f := range strings.Split(k.IR, "func ")[1:] {
		name, _, _ := strings.Cut(f, "(")
		Equal(t, name+" has local memory", strings.Contains(f, "= local"), !strings.HasPrefix(name, "listed"))
	}
	Equal(t, "spliced", bundle.IsSpliced(k.Modules[0].Text), false)
	Equal(t, "spliced", bundle.IsSpliced(bundle.Splice(k.Modules[0].Text, ".global .b32 state;\n")), true)
	for _, tt := range []struct {
		length, step int
		variant      string
	}{{4, 3, "listed1"}, {4, -1, "listed2"}, {20, 3, "listed3"}, {20, -1, "listed4"}, {4, 2, ""}, {5, 3, ""}, {0, -1, ""}} {
		memory, want := make([]byte, 16), 0
		for j := range tt.length {
			memory, want = binary.LittleEndian.AppendUint64(memory, uint64(j*j)), want+2*(j*j*tt.step+j)
		}
		l := &simrun.Launch{
			Kernel: &k.Kernel, Grid: [3]int{1, 1, 1}, Block: k.Block, Memory: []simrun.Segment{{Data: memory}},
			Args: []simrun.Arg{{Len: 2, ElemBytes: 8}, {Offset: 16, Len: tt.length, ElemBytes: 8}, simrun.Int(tt.step)},
		}
		l.Variant = l.Variants()[0]
		// As the driver's backend loads it.
		text := bundle.WithOnlyEntry(k.Modules[0].Text, k.Variants[l.Variant].Entry)
		Equal(t, "entries", strings.Count(text, ".entry"), 1)
		program := Try(simrun.Load(text)).Must(t)
		if entry := k.Variants[l.Variant].Entry; !strings.Contains(entry, tt.variant) || strings.Contains(entry, "listed") != (tt.variant != "") {
			t.Errorf("%+v takes %s", tt, entry)
		}
		if r := Try(program.Run(l)).Must(t); r.Panic != nil || int(binary.LittleEndian.Uint64(memory[8:])) != want {
			t.Errorf("%+v gives %v and the panic %v, want %d", tt, memory[:16], r.Panic, want)
		}
	}
}

func TestTheCacheNoticesADirectivesConstants(t *testing.T) {
	cached := compiler.Config{Cache: cache.New(t.TempDir())}
	compileOne(t, windows, cached)
	k := compileOne(t, strings.Replace(windows, "2, 3", "2, 6", 1), cached)
	Equal(t, "the condition", k.Describe(k.Variants[0].Conditions[1]), "step == 6")
	Equal(t, "the block", compileOne(t, strings.Replace(windows, "2, 3", "8, 6", 1), cached).Block[0], 8)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for options, want := range map[string]string{
		"block=sixxsix":           "declares no constant sixxsix",
		"block=variable":          "declares no constant variable",
		"block=half":              "half is 0.5, which is not an int64",
		"block=text":              `text is "a", which is not an int64`,
		"block=minus":             "minus is -1, and a block has from 1 to 1024 threads",
		"block=six,six,32":        "at most 1024 threads, not 1152",
		"block=1024 resident=six": "asks for 6144 threads",
		"specialize=m:1":          "it has no parameter m",
		"specialize=x:1":          "x has type []int",
		"specialize=f:1":          "f has type float32",
		"specialize=t:1":          "t has type gpu.Thread",
		"specialize=len(n):1":     "n has type int8",
		"specialize=n:128":        "128 overflows int8",
		"specialize=u:minus":      "-1 overflows uint64",
		"specialize=len(x):minus": "-1 is not from 0 to",
		"specialize=n:six,minus,1,2 specialize=u:six,0,1": "12 combinations",
	} {
		_, err := loadtest.Source(t, preamble+"const six, half, text, minus = 6, 0.5, \"a\", -1\nvar variable = 1\n\n//weft:kernel "+options+
			"\nfunc K(t gpu.Thread, x []int, n int8, u uint64, f float32) {}").Compile(compiler.Config{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "kernels.go:8:1") {
			t.Errorf("%s: got %v, want an error with %q", options, err, want)
		}
	}
}

func TestFastMathKeepsComplex64InFloat32(t *testing.T) {
	k := compileOne(t, `//weft:kernel fastmath
func K(t gpu.Thread, z [][2]complex64) {
	for i := range t.Each(len(z)) {
		x, y := z[i][0], z[i][1]
		z[i] = [2]complex64{x * y, x / y}
	}
}`, compiler.Config{Verify: true})
	if strings.Contains(k.Modules[0].Text, ".f64") {
		t.Error("the PTX has float64")
	}
	var z [][2]complex64
	inf := float32(math.Inf(1))
	edges := []complex64{0, 1, -2i, 3 - 4i, complex(inf, 1), complex(0, -inf), complex(inf-inf, 1), 2e38 + 3e38i, 1e-10i}
	for _, x := range edges {
		for _, y := range edges {
			z = append(z, [2]complex64{x, y})
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		z = append(z, [2]complex64{complex64(complex(r.NormFloat64(), r.NormFloat64())), complex64(complex(r.NormFloat64(), r.NormFloat64()))})
	}
	in := slices.Clone(z)
	l := &simrun.Launch{
		Kernel: &k.Kernel, Grid: [3]int{1, 1, 1}, Block: [3]int{32, 1, 1}, Args: []simrun.Arg{{Len: len(z), ElemBytes: 16}},
		Memory: []simrun.Segment{{Data: unsafe.Slice((*byte)(unsafe.Pointer(&z[0])), 16*len(z))}},
	}
	l.Variant = l.Variants()[0]
	Try(Try(simrun.Load(k.Modules[0].Text)).Must(t).Run(l)).Must(t)
	near := func(got, want complex64) bool {
		g, w := complex128(got), complex128(want)
		return cmplx.IsInf(g) && cmplx.IsInf(w) || cmplx.IsNaN(g) && cmplx.IsNaN(w) || cmplx.Abs(g-w) <= 0x1p-21*cmplx.Abs(w)+0x1p-125
	}
	for i, got := range z {
		x, y := in[i][0], in[i][1]
		if i >= len(edges)*len(edges) && !near(got[0], x*y) || !near(got[1], x/y) {
			t.Errorf("%v and %v give the product %v and the quotient %v, want %v and %v", x, y, got[0], got[1], x*y, x/y)
		}
	}
}
