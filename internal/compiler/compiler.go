// Package compiler turns Go kernels into PTX.
package compiler

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/cache"
	"github.com/weft-gpu/weft/internal/compiler/diag"
	"github.com/weft-gpu/weft/internal/compiler/expand"
	"github.com/weft-gpu/weft/internal/compiler/globals"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/lower"
	"github.com/weft-gpu/weft/internal/compiler/opt"
	"github.com/weft-gpu/weft/internal/compiler/ptx"
	"github.com/weft-gpu/weft/internal/cores"
)

// Spec is a kernel to compile, with the options of its directive.
type Spec struct {
	// Fn is the kernel, or an instance of it if it is generic.
	Fn *ssa.Function
	// Name is the kernel's name in errors.
	Name                        string
	Block                       [3]int // zero if not given
	Resident                    int    // likewise
	Strict, FastMath, Unchecked bool
	Dependent, General          bool
	Listed                      []Listed
	// Constants are those that the options came from.
	Constants []types.Object
}

// Listed has the values to specialize for: of an integer parameter, or of a slice's length.
type Listed struct {
	// Param is the name of an abi.Param.
	Param  string
	Values []int64
}

// Config changes how the compiler works, for tests and for inspection.
type Config struct {
	// NoOptimize runs only the passes that the output's meaning depends on.
	NoOptimize bool
	// Verify checks the IR after each pass.
	Verify bool
	// KeepIR fills in Kernel.IR.
	KeepIR bool
	// Remarks fills in Kernel.Remarks.
	Remarks bool
	// Skip names optional passes to leave out, from [opt.Optional].
	Skip []string
	// IRAfter makes Kernel.IR the IR after the pass of that name, from
	// [opt.Names], or before any pass if it is "lower". It implies KeepIR.
	IRAfter string
	// Observe, if not nil, sees each kernel's program at each point that IRAfter
	// can name. Calls for different kernels are concurrent.
	Observe func(after string, p *ir.Program)
	// Cache, if not nil, keeps each compiled kernel. It is used only if no other field is set.
	Cache *cache.Cache
}

// lowering is the name by which Config.IRAfter asks for the input of the passes.
const lowering = "lower"

// Check reports a name that is not that of a pass.
func (c Config) Check() error {
	if stages := append([]string{lowering}, opt.Names()...); c.IRAfter != "" && !slices.Contains(stages, c.IRAfter) {
		return fmt.Errorf("no pass is named %q: choose from %s", c.IRAfter, strings.Join(stages, ", "))
	}
	return opt.Options{Skip: c.Skip}.Check()
}

// Output is the result of compiling a package's kernels.
type Output struct {
	// Kernels is in the order of the specs.
	Kernels []*Kernel
}

// Kernel is what the compiler learnt about one kernel.
type Kernel struct {
	abi.Kernel
	// Modules has the PTX for the oldest target that runs the kernel, and then for
	// each later one whose instructions differ.
	Modules []ptx.Module
	// Foreign is the user's own device code that the modules call.
	Foreign []ptx.Foreign
	// IR is the printed IR after the last pass, or the one that Config.IRAfter names.
	IR string
	// Checks are the run-time checks that remain in the fastest entry.
	Checks []Check
	// Remarks say what became of checks and inner loops in the fastest entry.
	Remarks []opt.Remark
	// Warnings are about code that compiles but is likely wrong: barriers and warp
	// operations under a condition that differs between threads.
	Warnings diag.List
	// Reached is the Go code that the kernel was compiled from.
	Reached lower.Reached
}

// Check is a run-time check that the compiler could not remove.
type Check struct {
	Pos token.Position
	// Kind is "index", "slice", "nil", "divide", "shift" or the like.
	Kind string
}

// Compile compiles kernels of one program, which was built with
// ssa.InstantiateGenerics and ssa.GlobalDebug, from files parsed with their
// comments. It builds packages as it reaches them. An error is a diag.List
// with all that is wrong, or a *NeedSourceError.
func Compile(prog *ssa.Program, unseen globals.Unseen, specs []Spec, cfg Config) (*Output, error) {
	if err := cfg.Check(); err != nil {
		return nil, err
	}
	if err := lower.Prepare(prog); err != nil {
		return nil, err
	}
	variables := globals.New(prog, unseen)
	library := lower.NewLibrary(prog, variables)
	results := make([]result, len(specs))
	cores.Each(len(specs), func(i int) { results[i] = compile(specs[i], cfg, variables, library) })

	out := &Output{}
	var refused diag.List
	var needed []string
	for _, r := range results {
		out.Kernels = append(out.Kernels, r.kernel)
		refused, needed = append(refused, r.refused...), append(needed, r.needSource...)
	}
	if len(needed) > 0 {
		slices.Sort(needed)
		return nil, &NeedSourceError{slices.Compact(needed)}
	}
	if err := refused.Err(); err != nil {
		return nil, err
	}
	return out, nil
}

// result is a compiled kernel, or the reasons why there is none.
type result struct {
	kernel     *Kernel
	refused    diag.List
	needSource []string
}

// compile takes one kernel through the pipeline. A fault of the compiler's own
// becomes a message, so that it doesn't hide those about other kernels.
func compile(spec Spec, cfg Config, variables *globals.Analysis, library *lower.Library) (r result) {
	fault := func(cause string) result {
		return result{refused: diag.List{{
			Pos:     spec.Fn.Prog.Fset.Position(spec.Fn.Pos()),
			Message: "internal compiler error in " + spec.Name + ": " + cause,
			Hint:    "this is a fault in Weft: please report it, with the kernel's source",
		}}}
	}
	defer func() {
		if p := recover(); p != nil {
			r = fault(fmt.Sprintf("%v\n%s", p, debug.Stack()))
		}
	}()

	lowered := lower.Kernel(spec.Fn, lower.Options{Globals: variables, Unchecked: spec.Unchecked, FastMath: spec.FastMath})
	if len(lowered.Refused) > 0 || len(lowered.NeedSource) > 0 {
		return result{refused: lowered.Refused, needSource: lowered.NeedSource}
	}
	p := lowered.Program
	p.Kernel.Name, p.Kernel.Block, p.Strict, p.FastMath = spec.Name, spec.Block, spec.Strict, spec.FastMath
	if p.Resident, p.General = spec.Resident, spec.General; spec.Dependent && canBeDependent(p) {
		p.Kernel.Uses |= abi.Dependent
	}
	for _, l := range spec.Listed {
		i := slices.IndexFunc(p.Inputs, func(in ir.Input) bool { return p.Kernel.Params[in.Param].Name == l.Param })
		if p.Kernel.Params[p.Inputs[i].Param].Kind == abi.SliceParam {
			i++ // past the address
		}
		p.Inputs[i].Listed = l.Values
	}
	entry := newCacheEntry(p, spec, cfg)
	if k := entry.get(); k != nil {
		k.Reached = lowered.Reached
		return result{kernel: k}
	}
	var kept string
	remarker := &opt.Remarker{Program: p}
	keep := func(pass string) {
		if cfg.Remarks {
			remarker.After(pass)
		}
		if pass == cfg.IRAfter {
			kept = p.Text()
		}
		if cfg.Observe != nil {
			cfg.Observe(pass, p)
		}
	}
	keep(lowering)
	report, err := opt.Run(p, opt.Options{NoOptimize: cfg.NoOptimize, Verify: cfg.Verify, Skip: cfg.Skip, After: keep})
	if err != nil {
		return fault(err.Error())
	}
	if len(report.Refused) > 0 {
		return result{refused: report.Refused}
	}
	if refused := tooManyChecks(p, spec); refused != nil {
		return result{refused: refused}
	}
	k := &Kernel{Checks: remainingChecks(p), Remarks: remarker.Remarks(), Warnings: report.Warnings.Sorted(), Reached: lowered.Reached}
	if k.IR = kept; cfg.KeepIR && cfg.IRAfter == "" {
		k.IR = p.Text()
	}
	if k.Modules, err = modules(p, library, cfg); err != nil {
		return fault(err.Error())
	}
	k.Kernel, k.Foreign = p.Kernel, ptx.Foreigns(p)
	entry.put(k)
	return result{kernel: k}
}

// modules starts with the oldest target, and goes on to each that the code asks about.
func modules(p *ir.Program, library *lower.Library, cfg Config) ([]ptx.Module, error) {
	var list []ptx.Module
	expander := expand.New(p, library.Func, opt.Options{NoOptimize: cfg.NoOptimize, Verify: cfg.Verify, Skip: cfg.Skip})
	for arch := max(p.Kernel.MinArch, ptx.OldestArch); arch != 0; {
		plain, next, err := expander.For(arch)
		if err != nil {
			return nil, err
		}
		if p.Kernel.Uses&abi.Dependent != 0 && arch < ptx.DependentArch {
			next = min(cmp.Or(next, ptx.DependentArch), ptx.DependentArch)
		}
		m := ptx.Write(plain, ptx.Target{Arch: arch})
		if p.Kernel, arch = plain.Kernel, next; len(list) == 0 || !m.SameCode(list[len(list)-1]) {
			list = append(list, m)
		}
	}
	for _, exact := range expander.ExactArchs() {
		plain, err := expander.Exactly(exact)
		if err != nil {
			return nil, err
		}
		// A GPU takes the last that it can run.
		at, _ := slices.BinarySearchFunc(list, exact+1, func(m ptx.Module, arch int) int { return m.Target.Arch - arch })
		list = slices.Insert(list, at, ptx.Write(plain, ptx.Target{Arch: exact, Exact: true}))
		p.Kernel = plain.Kernel
	}
	return list, nil
}

// maxChecks bounds the run-time checks that the passes leave in one variant. The
// assembler's time grows with the square of their number.
const maxChecks = 5000

func tooManyChecks(p *ir.Program, spec Spec) diag.List {
	checks := 0
	for _, entry := range p.Entries() {
		own := 0
		for _, f := range ir.Reachable(entry) {
			for v := range f.Values() {
				if v.Op == ir.Check || v.Op == ir.Panic && v.Message().Check != "" {
					own++
				}
			}
		}
		checks = max(checks, own)
	}
	if checks <= maxChecks {
		return nil
	}
	return diag.List{{
		Pos:     p.Fset.Position(spec.Fn.Pos()),
		Message: fmt.Sprintf("%s needs %d run-time checks, and the limit is %d", spec.Name, checks, maxChecks),
		Hint:    "use loops in place of repeated code, or index arrays of a fixed size",
	}}
}

// remainingChecks lists the checks that the fastest entry reaches, in source order.
func remainingChecks(p *ir.Program) []Check {
	var checks []Check
	for _, f := range ir.Reachable(p.Entries()[len(p.Variants)]) {
		for v := range f.Values() {
			if v.Op != ir.Check && v.Op != ir.Panic || v.Message().Check == "" {
				continue
			}
			if at := v.Loc.Under(f.Reached).Visible(); at != nil {
				checks = append(checks, Check{p.Fset.Position(at.Pos), v.Message().Check})
			}
		}
	}
	slices.SortFunc(checks, func(a, b Check) int {
		return cmp.Or(cmp.Compare(a.Pos.Filename, b.Pos.Filename), cmp.Compare(a.Pos.Offset, b.Pos.Offset), cmp.Compare(a.Kind, b.Kind))
	})
	return slices.Compact(checks)
}

// NeedSourceError says that kernels reach packages that were loaded without
// their source. The caller loads them and compiles again.
type NeedSourceError struct{ Packages []string }

func (e *NeedSourceError) Error() string { return "compiler: need the source of " + e.Packages[0] }
