package ir

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"go/token"
	"reflect"
	"slices"
)

// Place is a position in Go source that a program mentions.
type Place struct {
	token.Position
	// File is named as by Loc.FileLine.
	File string
}

// Hash returns a hash of everything in a program, and the places that it mentions. Of
// their lines only the order counts, so the hash stays the same when code moves up or down.
// Programs with the same hash have places that correspond by index.
//
// It goes by reflection, so that a field that is added to the IR can't be left out.
func (p *Program) Hash() (sum []byte, places []Place) {
	h := &hasher{fset: p.Fset, objects: map[object]int{}, positions: map[placeKey]int{}}
	h.value(reflect.ValueOf(p))
	for done := 0; done != len(h.queue); done++ { // the queue grows meanwhile
		h.value(h.queue[done])
	}
	order := make([]int, len(h.places))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := h.places[i], h.places[j]
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(i, j))
	})
	var last Place
	for _, i := range order {
		at := h.places[i]
		h.number(uint64(i))
		h.flag(at.Line != last.Line)
		if h.flag(at.File != last.File); at.File != last.File {
			h.text(at.File)
		}
		last = at
	}
	total := sha256.Sum256(h.out)
	return total[:], h.places
}

type hasher struct {
	fset *token.FileSet
	out  []byte
	// objects numbers what pointers lead to, in the order of queue.
	objects   map[object]int
	queue     []reflect.Value
	positions map[placeKey]int
	places    []Place
}

type object struct {
	address uintptr
	typ     reflect.Type
}

type placeKey struct {
	pos token.Pos
	pkg string
}

var (
	fileSetType = reflect.TypeFor[*token.FileSet]()
	posType     = reflect.TypeFor[token.Pos]()
	locType     = reflect.TypeFor[Loc]()
	valueType   = reflect.TypeFor[*Value]()
)

func (h *hasher) number(n uint64) { h.out = binary.AppendUvarint(h.out, n) }

func (h *hasher) flag(set bool) {
	if set {
		h.number(1)
	} else {
		h.number(0)
	}
}

func (h *hasher) text(s string) {
	h.number(uint64(len(s)))
	h.out = append(h.out, s...)
}

func (h *hasher) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		h.number(uint64(v.Int()))
	case v.CanUint():
		h.number(v.Uint())
	case kind == reflect.Bool:
		h.flag(v.Bool())
	case kind == reflect.String:
		h.text(v.String())
	case kind == reflect.Pointer:
		h.pointer(v)
	case kind == reflect.Slice || kind == reflect.Array:
		h.number(uint64(v.Len()))
		for i := range v.Len() {
			h.value(v.Index(i))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.Type() == posType && v.Type() == locType {
				h.position(token.Pos(field.Int()), v.FieldByName("Func"))
			} else {
				h.value(field)
			}
		}
	case kind == reflect.Interface:
		if h.flag(v.IsNil()); !v.IsNil() {
			h.text(v.Elem().Type().String())
			h.value(v.Elem())
		}
	case kind == reflect.Map && v.Type().Elem() == valueType:
		h.values(v)
	default:
		panic(fmt.Sprintf("ir: can't hash a %v", v.Type()))
	}
}

func (h *hasher) pointer(v reflect.Value) {
	if v.IsNil() || v.Type() == fileSetType {
		h.number(0)
		return
	}
	key := object{v.Pointer(), v.Type()}
	n := h.objects[key]
	if n == 0 {
		h.queue = append(h.queue, v.Elem())
		n = len(h.queue)
		h.objects[key] = n
	}
	h.number(uint64(n))
}

// values hashes a map that finds values by their own fields.
func (h *hasher) values(m reflect.Value) {
	var list []reflect.Value
	for _, v := range m.Seq2() {
		list = append(list, v)
	}
	id := func(v reflect.Value) int { return (*Value)(v.UnsafePointer()).ID }
	slices.SortFunc(list, func(a, b reflect.Value) int { return id(a) - id(b) })
	h.number(uint64(len(list)))
	for _, v := range list {
		h.value(v)
	}
}

func (h *hasher) position(pos token.Pos, source reflect.Value) {
	if h.flag(pos.IsValid()); !pos.IsValid() {
		return
	}
	loc := Loc{Pos: pos, Func: (*Source)(source.UnsafePointer())}
	key := placeKey{pos, loc.Func.Package}
	n, ok := h.positions[key]
	if !ok {
		at := Place{Position: h.fset.Position(pos)}
		at.File, at.Line = loc.FileLine(h.fset)
		n = len(h.places)
		h.positions[key], h.places = n, append(h.places, at)
	}
	h.number(uint64(n))
}
