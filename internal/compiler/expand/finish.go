package expand

import (
	"slices"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/opt"
	"github.com/weft-gpu/weft/internal/compiler/space"
	"github.com/weft-gpu/weft/internal/compiler/support"
)

var header = &ir.Symbol{Name: "header", Space: ir.Arguments, Size: abi.HeaderBytes}

var attendance = &ir.Symbol{Name: "attendance", Space: ir.Shared, Size: ir.PeerBytes}

// passState hands the launch's header and the thread's state down from the entries to the
// functions that ask for them.
func (t *target) passState() {
	t.pass(intrinsic.Header, func(entry *ir.Func) *ir.Value { return entry.Address(header) })
	t.pass(intrinsic.State, func(entry *ir.Func) *ir.Value {
		state := entry.NewValue(ir.Local, ir.Ptr, entry.Int(support.ThreadBytes))
		entry.Blocks[0].Insert(0, state)
		return state
	})
}

func (t *target) pass(primitive string, origin func(entry *ir.Func) *ir.Value) {
	funcs, given := t.Funcs(), map[*ir.Func]*ir.Value{}
	needs := func(v *ir.Value) bool { return resultOf(v, primitive) || v.Op == ir.Call && given[v.Callee()] != nil }
	for changed := true; changed; {
		changed = false
		for _, f := range funcs {
			if given[f] != nil || !slices.ContainsFunc(f.Blocks, func(b *ir.Block) bool { return slices.ContainsFunc(b.Values, needs) }) {
				continue
			}
			if changed = true; t.isEntry(f) {
				given[f] = origin(f)
			} else {
				given[f] = f.AddParam(ir.Ptr)
			}
		}
	}
	for _, f := range funcs {
		for v := range f.Values() {
			if v.Op == ir.Call && needs(v) {
				v.Args = append(v.Args, given[f])
			} else if needs(v) {
				v.Replace(given[f])
			}
		}
		f.Sweep()
	}
}

// finish does what has to wait until a function is whole.
func (t *target) finish(f *ir.Func) {
	spaces := space.Find(t.Program, f)
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.Op != ir.Result || v.Args[0].Op != ir.External {
				continue
			}
			if is := spaceTests[v.Args[0].Extern().Func]; is != nil && spaces.Of(v.Args[0].Args[0]) != space.Generic {
				v.Replace(f.Bool(is(spaces.Of(v.Args[0].Args[0]))))
			}
		}
	}
	f.Sweep()
	opt.FixBlockSize(f, t.Kernel.Block)
	promoteLocals(f, t.opts)
}

// promoteLocals tidies a function. With copies spelt out, more of its variables may become registers.
func promoteLocals(f *ir.Func, opts opt.Options) {
	rename := func(from, to ir.Op) {
		for v := range f.Values() {
			if v.Op == from {
				v.Op = to
			}
		}
	}
	rename(ir.Local, ir.Alloc)
	opt.Tidy(f, opts)
	rename(ir.Alloc, ir.Local)
}

var spaceTests = map[string]func(space.Space) bool{
	intrinsic.IsGlobal: space.Space.IsGlobal,
	intrinsic.IsShared: func(s space.Space) bool { return s == space.Shared },
	intrinsic.IsLocal:  func(s space.Space) bool { return s == space.Local },
}
