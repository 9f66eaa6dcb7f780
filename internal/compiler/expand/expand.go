// Package expand turns what is left of Go's runtime into plain IR, so that a target
// only has to select instructions.
//
// Checks, panics, printing, the heap, polling and most intrinsics become calls of
// package support, which are then inlined. That is done once for each target, since
// support asks what the target can do.
package expand

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/opt"
)

// Library returns a function of package support, which must not be changed.
type Library func(name string, typeArg ir.Type) *ir.Func

// Expander expands one program that has been through the passes.
type Expander struct {
	source  *ir.Program
	library Library
	opts    opt.Options
	sites   map[siteKey]int
	meetings
}

// New returns an Expander for p, to whose description it adds the sites.
func New(p *ir.Program, library Library, opts opt.Options) *Expander {
	return &Expander{p, library, opts, map[siteKey]int{}, numberMeetings(p)}
}

// target is the work for one compute capability.
type target struct {
	*Expander
	*ir.Program
	arch int
	// exact is set if the code is for that capability alone.
	exact bool
	// next is the least capability above arch that the code has asked about, or zero.
	next int
	// copies has the copy of each function, the kernel's own and the library's.
	copies  map[*ir.Func]*ir.Func
	inlines map[*ir.Func]bool
}

// For returns the plain program for a compute capability, and the next capability for
// which it may differ, or zero. An error is a fault in the compiler.
func (e *Expander) For(arch int) (p *ir.Program, next int, err error) {
	return e.expandFor(arch, false)
}

// Exactly returns the plain program for one compute capability alone.
func (e *Expander) Exactly(arch int) (*ir.Program, error) {
	p, _, err := e.expandFor(arch, true)
	return p, err
}

func (e *Expander) expandFor(arch int, exact bool) (p *ir.Program, next int, err error) {
	plain := *e.source
	t := &target{Expander: e, Program: &plain, arch: arch, exact: exact, copies: map[*ir.Func]*ir.Func{}, inlines: map[*ir.Func]bool{}}
	own := e.source.Funcs()
	for _, f := range own {
		t.copies[f] = t.copyOf(f)
		t.copies[f].Recursive = f.Recursive
	}
	t.Entry, t.Variants = t.copies[t.Entry], nil
	for _, f := range e.source.Variants {
		t.Variants = append(t.Variants, t.copies[f])
	}
	t.callRepeatedMath()
	for _, f := range own {
		t.expand(t.copies[f], true)
	}
	t.removeRecursion()
	t.passState()
	for _, f := range t.Funcs() {
		t.finish(f)
	}
	plain.Kernel.Sites = e.source.Kernel.Sites
	for _, f := range t.Funcs() {
		if !e.opts.Verify {
			break
		}
		if err := f.Verify(); err != nil {
			return nil, 0, fmt.Errorf("after expansion: %w\n%s", err, f.Text(nil))
		}
	}
	return &plain, t.next, nil
}

func (t *target) isEntry(f *ir.Func) bool { return slices.Contains(t.Entries(), f) }

// support returns a function of the library, expanded for the target.
func (t *target) support(original *ir.Func) *ir.Func {
	if f := t.copies[original]; f != nil {
		return f
	}
	f := original.Clone(original.Name)
	t.copies[original], t.inlines[f] = f, !original.NeverInline
	t.resolve(f)
	t.expand(f, false)
	return f
}

// expand changes a copy, which is of the kernel's own code or else of the library's.
func (t *target) expand(f *ir.Func, own bool) {
	w := &rewriter{target: t, Builder: ir.Builder{Func: f}, own: own}
	w.function()
	opt.Inline(f, t.opts, func(callee *ir.Func) bool { return t.inlines[callee] })
	if !own {
		markUnlikely(f)
		opt.Straighten(f, t.opts)
	}
}

// resolve removes the checks from a function of the library, and answers its questions
// about the kernel. The code that those rule out goes before it can ask about the target.
func (t *target) resolve(f *ir.Func) {
	var firsts []*ir.Value
	for v := range f.Values() {
		switch {
		case v.Op == ir.Check:
			v.Delete()
		case resultOf(v, intrinsic.FastMath):
			v.Replace(f.Bool(t.FastMath))
		case resultOf(v, intrinsic.Uses):
			v.Replace(f.Bool(t.Kernel.Uses&abi.Uses(v.Args[0].Args[0].Int) != 0))
		case resultOf(v, intrinsic.Slots):
			v.Replace(f.Const(ir.U32, map[bool]int64{true: t.Slots}[t.hasSlots()]))
		case resultOf(v, intrinsic.IsPaired):
			b := &ir.Builder{Func: f, Block: &ir.Block{}}
			paired := opt.IsPaired(b, &t.Kernel.Tiles)
			firsts = append(firsts, b.Block.Values...)
			v.Replace(paired)
		case resultOf(v, intrinsic.Collects):
			v.Replace(f.Bool(t.Collects))
		case resultOf(v, intrinsic.HasPeers):
			v.Replace(f.Bool(t.Peers))
		case resultOf(v, intrinsic.Attendance):
			v.Replace(f.Address(attendance))
		}
	}
	f.Blocks[0].Insert(0, firsts...)
	f.Sweep()
	opt.Tidy(f, t.opts)
	for v := range f.Values() {
		if resultOf(v, intrinsic.AtLeast) {
			v.Replace(f.Bool(t.atLeast(int(v.Args[0].Args[0].Int))))
		}
	}
	f.Sweep()
	opt.Tidy(f, t.opts)
}

// atLeast reports whether the target has a compute capability, and notes that the code has asked.
func (t *target) atLeast(wanted int) bool {
	if wanted > t.arch {
		t.next = min(cmp.Or(t.next, wanted), wanted)
	}
	return t.arch >= wanted
}

func isPrimitive(v *ir.Value, name string) bool {
	return v.Op == ir.External && v.Extern().Func == name
}

// resultOf reports whether v is the result of a primitive.
func resultOf(v *ir.Value, name string) bool {
	return v.Op == ir.Result && isPrimitive(v.Args[0], name)
}

// markUnlikely makes cold the code that an unlikely condition leads to.
func markUnlikely(f *ir.Func) {
	dom := f.Dominators()
	for _, b := range f.Blocks {
		if parent := dom.Parent(b); parent != nil {
			test := parent.Last()
			b.Cold = b.Cold || parent.Cold && !slices.ContainsFunc(b.Preds, func(p *ir.Block) bool { return !p.Cold && p.ID < b.ID }) ||
				test.Op == ir.If && resultOf(test.Args[0], intrinsic.Unlikely) && b == parent.Succs[0] && len(b.Preds) == 1
		}
	}
	for v := range f.Values() {
		if resultOf(v, intrinsic.Unlikely) {
			v.Replace(v.Args[0].Args[0])
		}
	}
	f.Sweep()
}
