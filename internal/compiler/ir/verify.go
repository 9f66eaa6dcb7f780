package ir

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Verify checks a swept function: its edges, its types, and that each value is
// defined before it is used. It orders the blocks.
func (f *Func) Verify() error {
	for _, b := range f.Blocks {
		if err := b.verify(); err != nil {
			return fmt.Errorf("%s: %s: %w", f.Name, b, err)
		}
	}
	dom := f.Dominators()
	index := make([]int32, f.NumValues) // in its block, counted from 1
	for _, b := range f.Blocks {
		for i, v := range b.Values {
			if v.ID >= len(index) || index[v.ID] != 0 {
				return fmt.Errorf("%s: %s has no ID of its own", f.Name, v.Text())
			}
			index[v.ID] = int32(i + 1)
		}
	}
	defined := func(a *Value, b *Block, before int) bool {
		if a.Op == Param {
			return int(a.Int) < len(f.Params) && f.Params[a.Int] == a
		}
		if a.Block == nil {
			return f.floating[floatingKey{a.Op, a.Type, a.Int, a.Aux}] == a
		}
		if a.ID >= len(index) || a.Block.ID >= len(f.Blocks) || f.Blocks[a.Block.ID] != a.Block {
			return false
		}
		i := int(index[a.ID]) - 1
		return 0 <= i && i < len(a.Block.Values) && a.Block.Values[i] == a && dom.Dominates(a.Block, b) && (a.Block != b || i < before)
	}
	for v := range f.Values() {
		for i, a := range v.Args {
			b, before := v.Block, int(index[v.ID])-1
			if v.Op == Phi {
				b = b.Preds[i]
				before = len(b.Values)
			}
			if !defined(a, b, before) {
				return fmt.Errorf("%s: %s: %s is not defined here", f.Name, v.Text(), a)
			}
		}
		if !v.wellTyped() {
			return fmt.Errorf("%s: %s: wrong arguments %v", f.Name, v.Text(), typesOf(v.Args))
		}
	}
	return nil
}

func (b *Block) verify() error {
	if len(b.Values) == 0 || !b.Last().Op.IsTerminator() {
		return errors.New("no terminator")
	}
	if want := ops[b.Last().Op].successors; len(b.Succs) != want {
		return fmt.Errorf("%d successors, want %d", len(b.Succs), want)
	}
	if len(b.Succs) == 2 && b.Succs[0] == b.Succs[1] {
		return errors.New("two edges to one block")
	}
	if b == b.Func.Blocks[0] && len(b.Preds) > 0 {
		return errors.New("the entry has a predecessor")
	}
	for _, s := range b.Succs {
		if !slices.Contains(s.Preds, b) {
			return fmt.Errorf("not a predecessor of %s", s)
		}
	}
	for _, p := range b.Preds {
		if !slices.Contains(p.Succs, b) {
			return fmt.Errorf("not a successor of %s", p)
		}
	}
	phis := len(b.Phis())
	for i, v := range b.Values {
		if v.Block != b || v.Op == Alias || v.Op.is(floating) || v.Op == Phi && i >= phis || v.Op.IsTerminator() && v != b.Last() {
			return fmt.Errorf("%s is out of place", v.Text())
		}
		if v.Op == Phi && len(v.Args) != len(b.Preds) {
			return fmt.Errorf("%s: %d predecessors", v.Text(), len(b.Preds))
		}
	}
	return nil
}

func typesOf(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}

// ResultTypes returns the types that a call of any kind gives.
func (v *Value) ResultTypes() []Type {
	switch v.Op {
	case Call:
		return v.Callee().Results
	case Dispatch:
		return v.Table().Results
	case External:
		return v.Extern().Results
	default:
		return nil
	}
}

// wellTyped checks v against its op's signature, and then what no signature can say.
func (v *Value) wellTyped() bool {
	args, t := typesOf(v.Args), v.Type
	if row := ops[v.Op]; !row.signature.accepts(t, args) || row.aux != nil && reflect.TypeOf(v.Aux) != row.aux {
		return false
	}
	switch v.Op {
	case Bitcast:
		return args[0].Size() == t.Size()
	case Result:
		results := v.Args[0].ResultTypes()
		return uint64(v.Int) < uint64(len(results)) && results[v.Int] == t
	case Part:
		return v.Int >= 0 && v.Int+t.Size() <= args[0].Size()
	case Pack:
		size := t.Size()
		for _, part := range args {
			size -= part.Size()
		}
		return size == 0
	case Call:
		return slices.Equal(args, typesOf(v.Callee().Params))
	case Dispatch:
		return !slices.ContainsFunc(v.Table().Targets, func(t Target) bool {
			return !slices.Equal(args[1:], typesOf(t.Func.Params)) || !slices.Equal(t.Func.Results, v.Table().Results)
		})
	case Return:
		return slices.Equal(args, v.Block.Func.Results)
	default:
		return true
	}
}
