package cpu

import (
	"reflect"
	"slices"
	"sync"
)

// Bools says which bytes of a type are bools, as a pattern that repeats. It is nil if
// none are.
//
// Go's compiler takes a bool's byte for 0 or 1, and drops checks of an index that is
// made from it. Any other value there would let a kernel leave its slices.
type Bools []bool

var (
	allBools    = Bools{true}
	structBools sync.Map // reflect.Type → Bools
)

// BoolsOf returns the pattern of t.
func BoolsOf(t reflect.Type) Bools {
	switch k := t.Kind(); {
	case k == reflect.Bool:
		return allBools
	case k == reflect.Array && t.Len() > 0:
		return BoolsOf(t.Elem())
	case k != reflect.Struct:
		return nil
	}
	if known, ok := structBools.Load(t); ok {
		return known.(Bools)
	}
	var b Bools
	for i := range t.NumField() {
		field := t.Field(i)
		inner := BoolsOf(field.Type)
		if inner == nil {
			continue
		}
		if b == nil {
			b = make(Bools, t.Size())
		}
		copy(b[field.Offset:], slices.Repeat(inner, int(field.Type.Size())/len(inner)))
	}
	structBools.Store(t, b)
	return b
}

func (b Bools) at(i int) bool { return b != nil && b[i%len(b)] }

// Within reports whether other has a bool wherever b has one, in the first n bytes.
func (b Bools) Within(other Bools, n int) bool {
	if b == nil || other == nil {
		return b == nil
	}
	for i := range min(n, len(b)*len(other)) {
		if i > 0 && i%len(b) == 0 && i%len(other) == 0 {
			break // both start again
		}
		if b.at(i) && !other.at(i) {
			return false
		}
	}
	return true
}

// Invalid returns the offset of the first bool in memory that is not 0 or 1, or -1.
func (b Bools) Invalid(memory []byte) int {
	for i := 0; b != nil && i < len(memory); i++ {
		if b.at(i) && memory[i] > 1 {
			return i
		}
	}
	return -1
}

// Normalize makes a proper true of each such bool.
func (b Bools) Normalize(memory []byte) {
	for i := 0; b != nil && i < len(memory); i++ {
		if b.at(i) && memory[i] > 1 {
			memory[i] = 1
		}
	}
}
