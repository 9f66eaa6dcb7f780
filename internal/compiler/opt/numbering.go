package opt

import (
	"fmt"

	"github.com/weft-gpu/weft/internal/compiler/ir"
)

// valueTable finds the values of a function that compute the same. It is the compiler's
// busiest table, so its keys are small and hold no pointers.
type valueTable struct {
	latest map[valueKey]int32 // an index in values
	values []numbered         // from index 1
	auxes  map[fmt.Stringer]int32
}

type numbered struct {
	*ir.Value
	// earlier is the index of the last value before it with the same key, or zero.
	earlier int32
}

// valueKey is the same for values that compute the same. It counts IDs from 1.
type valueKey struct {
	n            int64
	op, typ, aux int32
	args         [3]int32
}

// reset empties the table, which at first gets room for some values.
func (t *valueTable) reset(room int) {
	if t.latest == nil {
		*t = valueTable{make(map[valueKey]int32, room), make([]numbered, 1, 1+room), map[fmt.Stringer]int32{}}
	}
	clear(t.latest)
	t.values = t.values[:1]
}

// find returns an equal value whose block dominates b. If there is none, it enters v.
func (t *valueTable) find(v *ir.Value, b *ir.Block, dom *ir.Dom) *ir.Value {
	key, ok := t.keyOf(v)
	if !ok {
		return nil
	}
	latest := t.latest[key]
	// The latest are the likeliest, and a bound keeps long chains of branches linear.
	for i, tries := latest, 16; i != 0 && tries > 0; i, tries = t.values[i].earlier, tries-1 {
		if w := t.values[i].Value; dom.Dominates(w.Block, b) {
			return w
		}
	}
	t.latest[key] = int32(len(t.values))
	t.values = append(t.values, numbered{v, latest})
	return nil
}

func (t *valueTable) keyOf(v *ir.Value) (key valueKey, ok bool) {
	if v.Op == ir.Check {
		return valueKey{op: int32(ir.Check), args: [3]int32{int32(v.Args[0].ID + 1)}}, true
	}
	if !v.IsPure() || len(v.Args) > len(key.args) {
		return key, false
	}
	key = valueKey{n: v.Int, op: int32(v.Op), typ: int32(v.Type)}
	for i, a := range v.Args {
		key.args[i] = int32(a.ID + 1)
	}
	if v.Op.Commutes() && key.args[0] > key.args[1] {
		key.args[0], key.args[1] = key.args[1], key.args[0]
	}
	if v.Aux != nil {
		if t.auxes[v.Aux] == 0 {
			t.auxes[v.Aux] = int32(len(t.auxes) + 1)
		}
		key.aux = t.auxes[v.Aux]
	}
	return key, true
}
