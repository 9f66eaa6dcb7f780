package opt

import (
	"slices"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// simplify folds constants, merges equal values, and removes dead code and
// needless blocks, until nothing changes.
func simplify(f *ir.Func) {
	s := &simplifier{Func: f}
	for {
		f.Order()
		removeTrivialPhis(f)
		mergeBlocks(f)
		s.dom, s.changed = f.Dominators(), false
		s.known.reset(f.Size() / 2)
		for _, b := range f.Blocks {
			s.simplifyBlock(b)
		}
		f.Order()
		f.Sweep()
		if !removeDeadValues(f) && !s.changed {
			return
		}
	}
}

type simplifier struct {
	*ir.Func
	// dom stays true while edges are only removed.
	dom     *ir.Dom
	known   valueTable
	changed bool
	// block and loc are those of the value at hand.
	block *ir.Block
	loc   *ir.Loc
	// before has the block's values as they were.
	before []*ir.Value
}

func (s *simplifier) simplifyBlock(b *ir.Block) {
	if b != s.Blocks[0] && len(b.Preds) == 0 {
		b.Unlink()
		return
	}
	s.block, s.before = b, append(s.before[:0], b.Values...)
	b.Values = b.Values[:0]
	for _, v := range s.before {
		v.ResolveArgs()
		s.loc = v.Loc
		if w := s.add(v); w != v {
			s.changed = true
			if w == nil {
				v.Delete()
			} else {
				v.Replace(w)
			}
		} else if v.Op == ir.Check && v.Args[0].Is(0) {
			v.Op, v.Args, s.changed = ir.Panic, v.Args[1:], true
			b.Unlink()
			return
		}
	}
	s.simplifyBranch(b)
}

// add appends v to the block and returns it, unless another value serves, or
// none is needed.
func (s *simplifier) add(v *ir.Value) *ir.Value {
	if w := s.fold(v); w != v {
		return w
	}
	if w := s.known.find(v, s.block, s.dom); w != nil {
		if v.Op == ir.Check {
			return nil
		}
		return w
	}
	v.Block = s.block
	s.block.Values = append(s.block.Values, v)
	return v
}

// make returns a value that computes op, in its simplest form.
func (s *simplifier) make(op ir.Op, t ir.Type, args ...*ir.Value) *ir.Value {
	return s.makeInt(op, t, 0, args...)
}

func (s *simplifier) makeInt(op ir.Op, t ir.Type, n int64, args ...*ir.Value) *ir.Value {
	v := s.NewValue(op, t, args...)
	v.Int, v.Loc = n, s.loc
	return s.add(v)
}

func (s *simplifier) simplifyBranch(b *ir.Block) {
	branch := b.Last()
	if branch.Op != ir.If {
		return
	}
	if cond := branch.Args[0]; cond.Op == ir.Not {
		branch.Args[0] = cond.Args[0]
		slices.Reverse(b.Succs)
	}
	if cond := branch.Args[0]; cond.IsConst() {
		b.JumpTo(b.Succs[1-cond.Int])
		s.changed = true
	}
}

// onlyArgument returns the one value that a phi can have, or nil.
func onlyArgument(phi *ir.Value) *ir.Value {
	var only *ir.Value
	for _, a := range phi.Args {
		if a = a.Resolved(); a != phi && a != only {
			if only != nil {
				return nil
			}
			only = a
		}
	}
	return only
}

func removeTrivialPhis(f *ir.Func) {
	for changed := true; changed; {
		changed = false
		for v := range f.Values() {
			if v.Op == ir.Phi {
				if only := onlyArgument(v); only != nil {
					v.Replace(only)
					changed = true
				}
			}
		}
	}
	f.Sweep()
}

// mergeBlocks joins blocks that always follow one another, and skips empty ones.
func mergeBlocks(f *ir.Func) {
	for _, b := range f.Blocks {
		for len(b.Succs) == 1 && len(b.Succs[0].Preds) == 1 && b.Succs[0] != b {
			next := b.Succs[0]
			b.Values = b.Values[:len(b.Values)-1]
			b.Insert(len(b.Values), next.Values...)
			next.Values, next.Preds = nil, nil
			next.MoveSuccs(b)
		}
	}
	for _, b := range f.Blocks[1:] {
		if len(b.Values) == 1 && len(b.Succs) == 1 && b.Succs[0] != b {
			skipBlock(b)
		}
	}
}

// skipBlock sends the predecessors of an empty block to its successor.
func skipBlock(b *ir.Block) {
	next := b.Succs[0]
	edge := next.PredIndex(b)
	for _, p := range slices.Clone(b.Preds) {
		if direct := next.PredIndex(p); direct >= 0 {
			// Both ways lead to one place. The branch can go if no phi tells them apart.
			if !slices.ContainsFunc(next.Phis(), func(phi *ir.Value) bool { return phi.Args[direct] != phi.Args[edge] }) {
				p.JumpTo(next)
			}
			continue
		}
		p.Redirect(b, next)
		for _, phi := range next.Phis() {
			phi.Args = append(phi.Args, phi.Args[edge])
		}
	}
	if len(b.Preds) == 0 {
		b.Unlink()
	}
}

func removeDeadValues(f *ir.Func) bool {
	live := make([]bool, f.NumValues)
	before := f.Size()
	work := make([]*ir.Value, 0, before)
	for v := range f.Values() {
		if !v.IsRemovable() {
			live[v.ID] = true
			work = append(work, v)
		}
	}
	for len(work) > 0 {
		v := work[len(work)-1]
		work = work[:len(work)-1]
		for _, a := range v.Args {
			if !live[a.ID] {
				live[a.ID] = true
				work = append(work, a)
			}
		}
	}
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *ir.Value) bool { return !live[v.ID] })
	}
	return f.Size() < before
}
