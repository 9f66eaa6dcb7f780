package compiler_test

import (
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/load/loadtest"
)

func TestCoefficientsTakeOnlySpareConstantMemory(t *testing.T) {
	unit, err := loadtest.Source(t, `package kernels

import (
	"math"

	"github.com/weft-gpu/weft/gpu"
)

var Few gpu.Constant[[8]float64]
var All gpu.Constant[[8192]float64]

//weft:kernel
func Spare(t gpu.Thread, out []float64) { out[0] = math.Exp(Few.Get(t)[t.Global().X]) }

//weft:kernel
func Full(t gpu.Thread, out []float64) { out[0] = math.Exp(All.Get(t)[t.Global().X]) }
`).Compile(compiler.Config{})
	if err != nil {
		t.Fatal(err)
	}
	for _, k := range unit.Output.Kernels {
		if got, want := strings.Contains(k.Modules[0].Text, "weft_coefficients"), k.Name == "Spare"; got != want {
			t.Errorf("%s has coefficients in constant memory: %v, want %v", k.Name, got, want)
		}
	}
}
