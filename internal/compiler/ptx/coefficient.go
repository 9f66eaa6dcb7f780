package ptx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// An instruction has room for only the upper half of a float64. From compute capability 9.0,
// ptxas builds any other in two more instructions at each use, which triples the
// length of a polynomial. One from constant memory it loads once, outside any loop.

const (
	coefficientsName = "weft_coefficients"
	// Coefficients take at most 4 KiB of the 64 that there are, and none where the user might need it.
	maxCoefficients     = 512
	maxOwnConstantBytes = 32 << 10
)

// coefficient is operand for a fused multiply-add of float64s.
func (w *writer) coefficient(v *ir.Value) string {
	if v.Op != ir.Const || uint32(v.Int) == 0 || !w.hasConstantRoom {
		return w.operand(v)
	}
	at := slices.Index(w.coefficients, immediate(v))
	if at < 0 {
		if at = len(w.coefficients); at == maxCoefficients {
			return w.operand(v)
		}
		w.coefficients = append(w.coefficients, immediate(v))
	}
	return w.compute(b64, "ld.const.f64", fmt.Sprintf("[%s+%d]", coefficientsName, 8*at)).String()
}

// constantRoom reports whether a module with its symbols placed can spare constant
// memory. How much a foreign file takes is unknown.
func (m *module) constantRoom() bool {
	var used int64
	for s := range m.names {
		if s.Space == ir.ConstantVar {
			used += s.Room()
		}
	}
	return used <= maxOwnConstantBytes && len(foreignCalls(m.Program)) == 0
}

func (m *module) declareCoefficients() string {
	if len(m.coefficients) == 0 {
		return ""
	}
	return fmt.Sprintf(".const .align 8 .f64 %s[%d] = {\n%s};\n", coefficientsName, len(m.coefficients), strings.Join(m.coefficients, ",\n"))
}
