// Package opt holds the passes between lowering and emission. The list in this
// file is the whole pipeline.
package opt

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// pass is a step of the pipeline. The output means the same without the optional ones.
type pass struct {
	name     string
	run      func(*kernel)
	optional bool
}

var passes = []pass{
	{"fix the block size", fixBlockSize, false},
	{"inline", inline, false},
	{"check barriers", checkBarriers, false},
	{"find accesses", findAccesses, false},
	{"shorten roots", each(shortenRoots), true},
	{"specialize", specialize, true},
	{"prove", each(prove), true},
	{"unroll", each(unroll), true},
	{"widen loops over Each", widenEach, true},
	{"prove again", each(prove), true},
	{"reuse roll calls", each(reuseRollCalls), true},
	{"guard loops", each(guardLoops), true},
	{"unroll partly", each(unrollPartly), true},
	{"join loop tests", each(joinLoopTests), true},
	{"merge checks", each(mergeChecks), true},
	{"combine accesses", combineAccesses, true},
	{"veil counters", each(veilCounters), false},
	{"narrow", each(narrow), true},
	{"protect variables", protectVariables, false},
	{"veil negations", each(veilNegations), false},
	{"place memory", placeMemory, false},
	{"poll in waiting loops", pollInWaitingLoops, false},
	{"describe", describe, false},
}

// each makes a pass of one that works on a function.
func each(run func(*kernel, *ir.Func)) func(*kernel) {
	return func(k *kernel) {
		for _, f := range k.Funcs() {
			run(k, f)
		}
	}
}

// Options change how the passes run.
type Options struct {
	// NoOptimize leaves out the optional passes.
	NoOptimize bool
	// Verify checks the IR before the first pass and after each.
	Verify bool
}

// Report is what the passes have to say about the user's code.
type Report struct{ Refused, Warnings diag.List }

// kernel is what passes work on.
type kernel struct {
	*ir.Program
	Options
	Report
}

// Run takes a lowered program to the form that can be emitted, and completes
// its description. An error is a fault in the compiler.
func Run(p *ir.Program, opts Options) (Report, error) {
	k := &kernel{Program: p, Options: opts}
	if err := k.verify("lowering"); err != nil {
		return Report{}, err
	}
	for _, pass := range passes {
		if pass.optional && opts.NoOptimize {
			continue
		}
		pass.run(k)
		if err := k.verify(pass.name); err != nil {
			return Report{}, err
		}
	}
	return k.Report, nil
}

func (k *kernel) verify(after string) error {
	if !k.Verify {
		return nil
	}
	for _, f := range k.Funcs() {
		if err := f.Verify(); err != nil {
			return fmt.Errorf("after %q: %w\n%s", after, err, f.Text(nil))
		}
	}
	return nil
}

// analyze finds the ranges of f's integers.
func (k *kernel) analyze(f *ir.Func, ignoreChecks bool) *ranges.Analysis {
	return ranges.Analyze(f, ranges.Config{Block: k.Kernel.Block, SmallGrid: f == k.Fast, IgnoreChecks: ignoreChecks})
}

// place returns where v is, as reached from the kernel.
func place(v *ir.Value) *ir.Loc { return v.Loc.Under(v.Block.Func.Reached) }

func (k *kernel) refuse(at *ir.Loc, message, hint string) {
	k.Refused = append(k.Refused, at.Diagnostic(k.Fset, message, hint))
}

// tidy is what follows each change to a function's shape.
func (k *kernel) tidy(f *ir.Func) {
	simplify(f)
	// Threading can copy blocks, so it gets a bounded number of tries.
	for tries := 16; ; tries-- {
		changed := !k.NoOptimize && tries > 0 && threadJumps(f)
		if !promote(f) && !changed {
			return
		}
		simplify(f)
	}
}

// fixBlockSize turns what block= settles into constants.
func fixBlockSize(k *kernel) {
	if k.Kernel.Block == [3]int{} {
		return
	}
	for _, f := range k.Funcs() {
		for v := range f.Values() {
			for i, a := range v.Args {
				if a.Op != ir.Special {
					continue
				}
				switch r := ir.Register(a.Int); {
				case r < ir.BlockX && k.Kernel.Block[r] == 1:
					v.Args[i] = f.Int(0)
				case ir.BlockSizeX <= r && r < ir.GridSizeX:
					v.Args[i] = f.Int(int64(k.Kernel.Block[r-ir.BlockSizeX]))
				}
			}
		}
	}
}
