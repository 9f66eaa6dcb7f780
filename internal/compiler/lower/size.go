package lower

import (
	"fmt"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// These bound one kernel. The time that the passes and NVRTC take grows with the
// square of each but the first.
const (
	maxFunctions  = 20_000 // with generic instances
	maxCallDepth  = 1_000  // not counting recursion
	maxOperations = 100_000
	maxBranches   = 5_000 // in one function
)

const splitHint = "split it into smaller kernels, or use loops and tables in place of repeated code"

// sizeState holds how much has been lowered.
type sizeState struct {
	operations int
	// oversized is set by the first refusal for size, after which no more is lowered.
	oversized bool
}

func (l *lowerer) limit(n, most int, at *ir.Loc, format, hint string) {
	if n > most && !l.oversized {
		l.oversized = true
		l.refuse(at, fmt.Sprintf(format, most), hint)
	}
}

// admit counts a new function, which is called at from.
func (l *lowerer) admit(from *ir.Loc) {
	l.limit(len(l.funcs), maxFunctions, from, "the kernel reaches more than %d functions", splitHint)
	depth := 0
	for at := from.Visible(); at != nil; at = at.Caller.Visible() {
		depth++
	}
	l.limit(depth, maxCallDepth, from, "calls nest more than %d deep", "use a loop or recursion in place of the chain")
}

// measured lowers an instruction, and counts what it becomes. Initializers don't
// count, since they are run and not compiled.
func (f *function) measured(instr ssa.Instruction) {
	before := f.NumValues
	f.instruction(instr)
	if f.only != nil {
		return
	}
	if _, ok := instr.(*ssa.If); ok {
		f.branches++
	}
	if f.operations += f.NumValues - before; f.operations > maxOperations || f.branches > maxBranches {
		f.limit(f.branches, maxBranches, f.here(), "the function has more than %d branches", "use a table, or split the function")
		f.limit(f.operations, maxOperations, f.here(), "here the kernel passes the limit of %d operations", splitHint)
	}
}
