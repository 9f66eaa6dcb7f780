package compiler_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
	"github.com/weft-gpu/weft/internal/compiler/simrun"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

// compileBodies makes a kernel of each body, which adds to sum.
func compileBodies(t *testing.T, bodies map[string]string) []*compiler.Kernel {
	t.Helper()
	source := "package kernels\n\nimport \"github.com/weft-gpu/weft/gpu\"\n"
	for _, name := range slices.Sorted(maps.Keys(bodies)) {
		source += fmt.Sprintf(`
//weft:kernel block=32x4
func %s(t gpu.Thread, out, in []float32, nx, ny, nz int) {
	x, y := t.Global().X, t.Global().Y
	var sum float32
	%s
	out[y*nx+x] = sum
}
`, name, bodies[name])
	}
	unit, err := loadtest.Sources(t, map[string]string{"kernels.go": source}).Compile(compiler.Config{Verify: true, KeepIR: true})
	if err != nil {
		t.Fatal(err)
	}
	return unit.Output.Kernels
}

func TestFastestLoopsHaveNoChecksAndShortCounters(t *testing.T) {
	for _, k := range compileBodies(t, map[string]string{
		"BoundIsAnExpression": "for z := 2; z < nz-2; z++ { sum += in[z*nx+x] }",
		"ThreeSizes":          "for z := range nz { sum += in[(z*ny+y)*nx+x] }",
		"Reslice":             "row := in[y*nz : (y+1)*nz]; for i := t.Local().X; i < len(row); i += 32 { sum += row[i] }",
		"ConstantAfterIf":     "if x == 0 { out[1] = 1 }; for z := range 12 { sum += in[z*nx+x] }",
		"Barrier":             "for z := 0; z < nz; z += 32 { if i := z + t.Local().X; i < nz { sum += in[y*nz+i] }; t.Sync() }",
	}) {
		if len(k.Checks) > 0 {
			t.Errorf("%s keeps checks: %v", k.Name, k.Checks)
		}
		f := fastest(t, k)
		loops := f.Loops().All
		if unrolled := k.Name == "ConstantAfterIf"; unrolled != (len(loops) == 0) {
			t.Errorf("%s has %d loops:\n%s", k.Name, len(loops), f.Text(nil))
		}
		for _, l := range loops {
			for v := range ir.ValuesOf(l.Blocks) {
				if v.Op == ir.Phi && v.Type == ir.I64 || v.Op.IsComparison() && v.Args[0].Type == ir.I64 {
					t.Errorf("%s counts in 64 bits:\n%s", k.Name, f.Text(nil))
					break
				}
			}
		}
	}
}

// Each line adds to what the launcher would have to compute and test.
func TestLongFormulasKeepTheirChecks(t *testing.T) {
	for _, k := range compileBodies(t, map[string]string{
		"Chain":   "n := nz\n" + strings.Repeat("n = n*ny + nx\n", 1500) + "sum = in[n]",
		"Doubles": "n := nz\n" + strings.Repeat("n = max(n/3, n%5+ny, n-nx)\n", 300) + "sum = in[n]",
	}) {
		if len(k.Checks) != 1 || len(k.Steps) > abi.MaxSteps {
			t.Errorf("%s has %d steps, and the checks %v", k.Name, len(k.Steps), k.Checks)
		}
	}
}

// With a divisor of zero the remainder has no range, so nothing shows that in has an element.
func TestNoLoadStartsBeforeTheCheckOfADivisor(t *testing.T) {
	k := compileBodies(t, map[string]string{"Wraps": "sum = in[x%(int(out[y*nx+x])&nz)]; sum += in[len(in)-1]"})[0]
	program, err := simrun.Load(k.Modules[0].Text)
	if err != nil {
		t.Fatal(err)
	}
	l := &simrun.Launch{
		Kernel: &k.Kernel, Grid: [3]int{1, 1, 1}, Block: k.Block, Memory: []simrun.Segment{{Data: make([]byte, 512)}},
		Args: []simrun.Arg{{Len: 128, ElemBytes: 4}, {ElemBytes: 4}, simrun.Int(32), simrun.Int(4), simrun.Int(0)},
	}
	for _, l.Variant = range l.Variants() {
		if r, err := program.Run(l); err != nil || r.Panic == nil || !strings.Contains(r.Panic.Message, "divide by zero") {
			t.Errorf("%s: %+v, %v", k.Variants[l.Variant].Entry, r, err)
		}
	}
}

func TestOnlyALoopWithALoadedCountIsNotUnrolledAgain(t *testing.T) {
	for _, k := range compileBodies(t, map[string]string{
		"Given":  "for _, v := range in[:nz] { sum += v }",
		"Loaded": "for _, v := range in[:int(in[x])] { sum += v }",
	}) {
		isUneven := regexp.MustCompile(fmt.Sprintf(`\bif v\d+ b\d+ b\d+ \[%d\]`, ir.Uneven)).MatchString(k.IR)
		if want := k.Name == "Loaded"; isUneven != want {
			t.Errorf("%s: uneven is %t, want %t", k.Name, isUneven, want)
		}
	}
}

func TestLoadsThatAreWrittenFarAheadArePinned(t *testing.T) {
	for steps, want := range map[int]bool{1: false, 16: true} {
		k := Try(loadtest.Source(t, fmt.Sprintf(`package p

import "github.com/weft-gpu/weft/gpu"

//weft:kernel
func K(t gpu.Thread, y []float32, x [][4]float32) {
	i, sum := t.Global().X, float32(0)
	for _, v := range [2][4]float32{x[2*i], x[2*i+1]} {
		for range %d {
			for range 8 {
				sum = (sum*v[0]+v[1])*v[2] + v[3]
			}
		}
	}
	y[i] = sum
}
`, steps)).Compile(compiler.Config{})).Must(t).Output.Kernels[0]
		Equal(t, fmt.Sprint("pinned after ", steps), strings.Contains(k.Modules[0].Text, "ld.relaxed.cta.global.v4"), want)
	}
}
