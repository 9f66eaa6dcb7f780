// Package opt holds the passes between lowering and expansion. The list in this
// file is the whole pipeline.
package opt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ranges"
)

// pass is a step of the pipeline. The output means the same without any of the optional ones.
type pass struct {
	name     string
	run      func(*kernel)
	optional bool
}

var passes = []pass{
	{"blocksize", fixBlockSize, false},
	{"aside", setBodiesAside, true},
	{"whole", keepTilesWhole, false},
	{"inline", inline, false},
	{"barriers", checkBarriers, false},
	{"members", readMembers, true},
	{"accesses", findAccesses, false},
	{"tiles", lowerTiles, false},
	{"sqrt", each(shortenRoots), true},
	{"snapshots", each(dropSnapshots), true},
	{"fields", each(splitLocals), true},
	{"copies", dropArgumentCopies, true},
	{"flags", each(spellFlags), true},
	{"agree", findDoubts, false},
	{"specialize", specialize, true},
	{"listed", specializeListed, true},
	{"usual", assumeUsual, true},
	{"sizes", limitFields, true},
	{"loads", each(reuseLoads), true},
	{"derive", each(deriveIndices), true},
	{"prove", each(prove), true},
	{"work", estimateWork, true},
	{"bounds", leaveChecksToLauncher, true},
	{"dimensions", forgetDimensions, true},
	{"fit", fitOperands, true},
	{"unroll", each(unroll), true},
	{"widen", widenEach, true},
	{"unmark", each(dropMarkers), false},
	{"peel", each(peelShortLoops), true},
	{"reloads", each(reuseLoads), true},
	{"reprove", each(prove), true},
	{"pick", each(pickElements), true},
	{"shrink", each(shrinkLocals), true},
	{"zeroing", each(trimZeroing), true},
	{"ballots", each(reuseActiveMasks), true},
	{"vectors", each(spellVectors), false},
	{"guard", each(guardLoops), true},
	{"advance", each(advanceCounters), true},
	{"partial", each(unrollPartly), true},
	{"deepen", deepenLoops, true},
	{"runtime", each(unrollAtRunTime), true},
	{"join", each(joinLoopTests), true},
	{"structs", loadStructs, true},
	{"merge", each(mergeChecks), true},
	{"combine", combineAccesses, true},
	{"bytes", each(joinBytes), true},
	{"pairs", each(joinPairs), true},
	{"dots", each(findDotProducts), true},
	{"floats", each(convertFields), true},
	{"select", each(makeSelects), true},
	{"counters", each(hideCounters), false},
	{"narrow", each(narrow), true},
	{"forget", each(forgetAssumptions), false},
	{"chains", each(joinChains), true},
	{"between", each(joinRangeTests), true},
	{"addresses", each(splitAddresses), true},
	{"divide", each(multiplyByInverses), true},
	{"reciprocals", multiplyByReciprocals, true},
	{"fuse", each(fuseProducts), true},
	{"rotate", each(rotateLoops), true},
	{"hoist", each(hoistInvariants), true},
	{"bodies", each(restoreBodies), false},
	{"protect", protectVariables, false},
	{"negations", each(hideNegations), false},
	{"bittests", each(hideBitTests), false},
	{"place", placeMemory, false},
	{"frames", shrinkFrames, false},
	{"waits", findWaits, false},
	{"describe", describe, false},
	{"converge", convergeAfterChecks, true},
	{"poll", addPolls, false},
	{"watch", addWatches, true},
	{"muster", finishTiles, false},
	{"detours", gatherDetours, true},
	{"registers", limitRegisters, true},
	{"calls", limitCalls, true},
}

// order says which passes must come before which, and why. A test holds the list above to it.
var order = []struct{ first, then string }{
	{"blocksize", "inline"},    // which folds the constants
	{"aside", "inline"},        // while each function with instructions is its own
	{"bodies", "negations"},    // which has to see all code
	{"bodies", "describe"},     // likewise
	{"whole", "inline"},        // which it directs
	{"accesses", "tiles"},      // which asks what is written
	{"tiles", "agree"},         // which has to see their barriers
	{"tiles", "specialize"},    // which it replaces
	{"watch", "muster"},        // which has to see every way in which a thread can end
	{"muster", "detours"},      // which has to see the polls of tiles
	{"inline", "barriers"},     // which follows only direct calls
	{"inline", "accesses"},     // likewise
	{"inline", "members"},      // which looks only at the entry
	{"members", "accesses"},    // which can then tell the slices apart
	{"barriers", "specialize"}, // so that each message is given once
	{"accesses", "agree"},      // which asks what is written
	{"fields", "agree"},        // which trusts nothing in a thread's own memory
	{"snapshots", "fields"},    // which leaves alone what is copied whole
	{"fields", "copies"},       // which frees the addresses that locals hold
	{"copies", "agree"},        // which trusts the arguments
	{"agree", "specialize"},    // one answer serves all variants
	{"agree", "guard"},         // whose vote has no check
	{"agree", "ballots"},       // a vote that is dropped may be what other lanes wait for
	{"accesses", "specialize"}, // which asks what is written
	{"specialize", "listed"},   // which copies the plain variant
	{"listed", "bounds"},       // before anything forks it
	{"listed", "sizes"},        // likewise
	{"listed", "usual"},        // likewise
	{"usual", "prove"},         // which uses its constants
	{"bounds", "dimensions"},   // which tidies up after it
	{"dimensions", "unroll"},   // which weighs loops
	{"sizes", "prove"},         // which uses its limits
	{"specialize", "prove"},    // which uses the limits on parameters
	{"prove", "bounds"},        // which would spend conditions on what is known
	{"bounds", "unroll"},       // one condition serves all of a loop's iterations
	{"structs", "merge"},       // which then moves one load, and keeps its fields together
	{"narrow", "reciprocals"},  // which needs to know remainders, and finds the dividends that have no sign
	{"prove", "unroll"},        // checks add to a loop's weight
	{"specialize", "widen"},    // which changes only variants
	{"unroll", "widen"},        // which takes only innermost loops
	{"barriers", "unmark"},     // barriers reads the markers
	{"widen", "unmark"},        // so does widen
	{"unmark", "ballots"},      // to later passes a marker would be an effect
	{"widen", "reprove"},       // for the checks in the copies
	{"reprove", "guard"},       // only checks that can fail are worth a second loop
	{"guard", "partial"},       // which leaves the checked loop alone
	{"partial", "merge"},       // the copies' checks become one branch
	{"widen", "combine"},       // which joins the accesses of a run of indices
	{"merge", "combine"},       // which moves no access across a check
	{"combine", "bytes"},       // which takes the parts of its loads
	{"zeroing", "vectors"},     // the passes on local arrays know only their elements
	{"vectors", "runtime"},     // which is for loops of plain loads
	{"bytes", "pairs"},         // which makes one instruction of two halves that are joined
	{"combine", "pairs"},       // which takes the parts of its loads and stores
	{"combine", "dots"},        // likewise
	{"combine", "floats"},      // likewise
	{"floats", "fuse"},         // which would take a sum that floats can drop
	{"partial", "counters"},    // which has to see each loop's final step
	{"join", "counters"},       // and its final exits
	{"merge", "counters"},      // likewise
	{"select", "counters"},     // likewise
	{"select", "narrow"},       // what narrow marks holds only where the value stands
	{"select", "negations"},    // select makes minima and maxima
	{"narrow", "negations"},    // which asks about widths
	{"combine", "narrow"},      // which hides the sums in indices
	{"counters", "narrow"},     // likewise
	{"guard", "forget"},        // guard makes assumptions
	{"merge", "forget"},        // so does merge
	{"narrow", "forget"},       // narrow reads them
	{"protect", "place"},       // protect knows private memory as Alloc
	{"unroll", "place"},        // as does the promotion that follows unrolling
	{"specialize", "loads"},    // which relies on a plain launch's slices being apart
	{"loads", "prove"},         // two loads of one value are not known to be equal
	{"unroll", "reloads"},      // the copies of a body load the same
	{"guard", "runtime"},       // which takes few loops that have checks
	{"runtime", "merge"},       // which lets the copies' loads overlap
	{"advance", "runtime"},     // which would copy the counter's second value
	{"runtime", "counters"},    // which has to see the loops that it adds
	{"reprove", "select"},      // a select hides what its branch showed
	{"narrow", "addresses"},    // which needs the limits of indices
	{"addresses", "divide"},    // whose merging of values would move those limits
	{"fuse", "rotate"},         // which leaves phis between products and their sums
	{"narrow", "rotate"},       // ranges come from a loop's test, where that is at its start
	{"rotate", "hoist"},        // a load may only leave a loop that is sure to run
	{"addresses", "hoist"},     // for the parts of indices that don't change
	{"hoist", "negations"},     // which has to see the final values
	{"hoist", "bittests"},      // likewise
	{"prove", "work"},          // which knows nothing of the copies that later passes make of a loop
	{"work", "poll"},           // which leaves the polls out where the launcher finds the work short
	{"waits", "converge"},      // whose barrier is safe only if no thread waits for another
	{"converge", "poll"},       // whose loops and exits are of no concern to it
	{"poll", "watch"},          // which has to see the last variants
	{"specialize", "poll"},     // polls go in every entry
	{"fields", "prove"},        // which knows nothing of what is in memory
	{"unroll", "zeroing"},      // an array that becomes registers needs no trimming
	{"zeroing", "select"},      // which hides how a stack's top moves
	{"flags", "prove"},         // which can't see through a flag's phi
	{"derive", "prove"},        // which bounds an index by its counter
	{"bounds", "fit"},          // the checks have first claim on the launcher's steps
	{"fit", "narrow"},          // which reads its assumptions
	{"unmark", "peel"},         // which would copy the markers
	{"peel", "reprove"},        // for the tests in the copies
	{"narrow", "chains"},       // a value that is computed ahead of its test loses its range
	{"unroll", "pick"},         // which is for the indices that don't become constants
	{"shrink", "zeroing"},      // shrink needs the whole array cleared
	{"advance", "deepen"},      // as for runtime
	{"deepen", "runtime"},      // which unrolls what remains
	{"chains", "between"},      // which pairs the terms of one condition
	{"describe", "converge"},   // which asks what the kernel uses, and whose barrier is for the GPU alone
	{"watch", "registers"},     // which counts the final values of each variant
	{"registers", "calls"},     // which keeps the greatest of its limits
	{"place", "frames"},        // which moves what place has put in frames
	{"frames", "describe"},     // which adds up what is left
	{"place", "describe"},      // which adds up frames and looks for the heap
}

// threading is the name of jump threading. It is no pass, since it follows each
// change to a function's shape, but it can be left out like one.
const threading = "thread"

// Names returns the names of the passes, in order.
func Names() []string {
	var names []string
	for _, p := range passes {
		names = append(names, p.name)
	}
	return names
}

// Optional returns the names that [Options.Skip] takes.
func Optional() []string {
	names := []string{threading}
	for _, p := range passes {
		if p.optional {
			names = append(names, p.name)
		}
	}
	return names
}

// each makes a pass of one that works on a function.
func each(run func(*kernel, *ir.Func)) func(*kernel) {
	return func(k *kernel) {
		// A pass may leave a copy of the variant at hand, which is then still to be done.
		done := map[*ir.Func]bool{}
		for more := true; more; {
			variants := len(k.Variants)
			for _, f := range k.Funcs() {
				if !done[f] {
					done[f] = true
					run(k, f)
				}
			}
			more = len(k.Variants) > variants
		}
	}
}

// Options change how the passes run.
type Options struct {
	// NoOptimize leaves out the optional passes.
	NoOptimize bool
	// Verify checks the IR before the first pass and after each.
	Verify bool
	// Skip names optional passes to leave out.
	Skip []string
	// After, if not nil, is called with each pass's name when its turn is over,
	// even if it was left out.
	After func(pass string)
}

// Check reports a name in Skip that is not that of an optional pass.
func (o Options) Check() error {
	for _, name := range o.Skip {
		if optional := Optional(); !slices.Contains(optional, name) {
			return fmt.Errorf("no optional pass is named %q: choose from %s", name, strings.Join(optional, ", "))
		}
	}
	return nil
}

func (o Options) skips(name string) bool { return o.NoOptimize || slices.Contains(o.Skip, name) }

// Report is what the passes have to say about the user's code.
type Report struct{ Refused, Warnings diag.List }

// kernel is what passes work on.
type kernel struct {
	*ir.Program
	Options
	Report
	// work bounds that of a thread in a plain launch, if the launcher can.
	work span
	// brief are the variants that have that bound as a condition. For bounds, see mostWork.
	brief  map[*ir.Func]bool
	bounds map[*ir.Func]int64
	// tiles is set if the kernel uses package tile. It then gets no variant but that for Hopper.
	tiles bool
	// bodies has the functions that instructions stand for, until restoreBodies.
	bodies map[*ir.Extern]*ir.Func
}

// Run takes a lowered program to the form that can be emitted, and completes
// its description. An error is a fault in the compiler.
func Run(p *ir.Program, opts Options) (Report, error) {
	k := &kernel{Program: p, Options: opts}
	if err := k.verify("lowering"); err != nil {
		return Report{}, err
	}
	for _, pass := range passes {
		if !pass.optional || !opts.skips(pass.name) {
			pass.run(k)
			if err := k.verify(pass.name); err != nil {
				return Report{}, err
			}
		}
		if opts.After != nil {
			opts.After(pass.name)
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
	return ranges.Analyze(f, ranges.Config{Block: k.Kernel.Block, SmallGrid: f.Variant, IgnoreChecks: ignoreChecks})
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
		changed := !k.skips(threading) && tries > 0 && threadJumps(f)
		if !promote(f) && !shareLoopVariables(f) && !changed {
			return
		}
		simplify(f)
	}
}

// fixBlockSize turns what block= settles into constants.
func fixBlockSize(k *kernel) {
	for _, f := range k.Funcs() {
		FixBlockSize(f, k.Kernel.Block)
	}
}
