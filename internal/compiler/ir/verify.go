package ir

import (
	"errors"
	"fmt"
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
	index := map[*Value]int{}
	for _, b := range f.Blocks {
		for i, v := range b.Values {
			index[v] = i
		}
	}
	defined := func(a *Value, b *Block, before int) bool {
		if a.Op == Param {
			return int(a.Int) < len(f.Params) && f.Params[a.Int] == a
		}
		if a.Block == nil {
			return f.floating[floatingKey{a.Op, a.Type, a.Int, a.Aux}] == a
		}
		i, ok := index[a]
		return ok && dom.Dominates(a.Block, b) && (a.Block != b || i < before)
	}
	for v := range f.Values() {
		for i, a := range v.Args {
			b, before := v.Block, index[v]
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
	if want := map[Op]int{Jump: 1, If: 2}[b.Last().Op]; len(b.Succs) != want {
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
		if v.Block != b || v.Op <= Special || v.Op == Phi && i >= phis || v.Op.IsTerminator() && v != b.Last() {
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

func (v *Value) wellTyped() bool {
	args := typesOf(v.Args)
	are := func(want ...Type) bool { return slices.Equal(args, want) }
	t := v.Type
	switch v.Op {
	case Add, Sub, Mul, Div, Min, Max:
		return are(t, t) && (t.IsInt() || t.IsFloat())
	case Rem:
		return are(t, t) && t.IsInt()
	case And, Or, Xor:
		return are(t, t) && (t.IsInt() || t == Bool)
	case Shl, Shr:
		return len(args) == 2 && args[0] == t && t.IsInt() && args[1].IsInt()
	case Neg, Not, Round, Opaque, Veil:
		return are(t)
	case Eq, Ne, Lt, Le, Below:
		return len(args) == 2 && args[0] == args[1] && t == Bool
	case Convert:
		return len(args) == 1 && (t.IsInt() || t.IsFloat())
	case Bitcast:
		return len(args) == 1 && args[0].Size() == t.Size()
	case Select:
		return are(Bool, t, t)
	case Offset:
		return are(Ptr, I64) && t == Ptr
	case Phi:
		return !slices.ContainsFunc(args, func(a Type) bool { return a != t })
	case Result:
		results := v.Args[0].ResultTypes()
		return int(v.Int) < len(results) && results[v.Int] == t
	case Part:
		return len(args) == 1 && v.Int+t.Size() <= args[0].Size()
	case Pack:
		size := t.Size()
		for _, part := range args {
			size -= part.Size()
		}
		return size == 0
	case Check, Assume:
		return len(args) > 0 && args[0] == Bool
	case Load, Reset:
		return are(Ptr)
	case Store:
		return len(args) == 2 && args[0] == Ptr && args[1] != Void
	case Move:
		return are(Ptr, Ptr, I64)
	case Zero:
		return are(Ptr, I64)
	case Alloc, Local:
		return are(I64) && t == Ptr
	case Heap:
		return are(I64, Ptr) && t == Ptr
	case Call:
		return are(typesOf(v.Callee().Params)...)
	case Dispatch:
		return !slices.ContainsFunc(v.Table().Targets, func(t Target) bool {
			return !slices.Equal(args[1:], typesOf(t.Func.Params)) || !slices.Equal(t.Func.Results, v.Table().Results)
		})
	case If:
		return are(Bool)
	case Return:
		return are(v.Block.Func.Results...)
	default:
		return !slices.Contains(args, Void)
	}
}
