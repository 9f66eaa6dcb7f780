package ir

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/intrinsic"
)

// Attributes are the fields of a struct as text: name=value, or the name alone for
// true. Zero fields are left out. They go by reflection, so that a new field can't
// be forgotten.

// notAttributes are the fields that the text gives in another way, or not at all.
var notAttributes = map[reflect.Type][]string{
	reflect.TypeFor[Program]():    {"Fset", "Entry", "Variants", "Kernel", "Inputs"},
	reflect.TypeFor[abi.Kernel](): {"Params"},
	reflect.TypeFor[Func]():       {"Name", "Params", "Results", "Blocks", "Reached", "NumValues", "NumBlocks"},
	reflect.TypeFor[Block]():      {"ID", "Func", "Values", "Preds", "Succs"},
	reflect.TypeFor[Value]():      {"ID", "Op", "Type", "NoWrap", "Args", "Int", "Aux", "Block", "Loc"},
	reflect.TypeFor[Symbol]():     {"Name"},
	reflect.TypeFor[Table]():      {"Name"},
	reflect.TypeFor[Extern]():     {"Name"},

	reflect.TypeFor[InstructionLine](): {"Loc"},
}

// constant names a value of an unsigned type that has no String method, or some of its bits.
type constant struct {
	value any
	name  string
}

var constants = []constant{
	{abi.SliceParam, "slice"}, {abi.Multiple, "multiple"}, {abi.Equal, "equal"},
	{abi.Signed, "signed"}, {abi.Unsigned, "unsigned"}, {abi.Blocks, "blocks"}, {abi.Threads, "threads"}, {abi.SharedBytes, "sharedbytes"},
	{abi.AllThreads, "allthreads"},
	{abi.Add, "add"}, {abi.Sub, "sub"}, {abi.Mul, "mul"}, {abi.Div, "div"}, {abi.Min, "min"}, {abi.Max, "max"},
	{abi.Barriers, "barriers"}, {abi.Atomics, "atomics"}, {abi.Heap, "heap"}, {abi.Print, "print"}, {abi.Recursive, "recursive"},
	{abi.GridSync, "gridsync"}, {abi.ClusterSync, "clustersync"}, {abi.DynamicShared, "dynamicshared"},
	{intrinsic.Reads, "reads"}, {intrinsic.Writes, "writes"}, {intrinsic.WritesFirst, "writesfirst"},
	{intrinsic.Ordered, "ordered"}, {intrinsic.Observes, "observes"}, {intrinsic.WarpSync, "warpsync"},
	{intrinsic.BlockSync, "blocksync"}, {intrinsic.Varying, "varying"}, {intrinsic.Uniform, "uniform"},
	{intrinsic.WarpUniform, "warpuniform"}, {intrinsic.Tile, "tile"},
	{Shared, "shared"}, {DynamicShared, "dynamic"}, {ConstantVar, "constant"}, {GlobalVar, "global"}, {HostVar, "host"}, {Arguments, "arguments"},
}

// isBitSet reports whether a value of type t is the union of constants.
func isBitSet(t reflect.Type) bool {
	return t == reflect.TypeFor[abi.Uses]() || t == reflect.TypeFor[intrinsic.Effects]()
}

// attributeFields remembers which fields of each struct are attributes.
type attributeFields map[reflect.Type][]reflect.StructField

func (known attributeFields) of(t reflect.Type) []reflect.StructField {
	if known[t] == nil {
		known[t] = slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
			return !f.IsExported() || f.Anonymous || slices.Contains(notAttributes[t], f.Name)
		})
	}
	return known[t]
}

func (pr *printer) attributes(x reflect.Value) string {
	var words []string
	for _, field := range pr.fields.of(x.Type()) {
		switch value, name := x.FieldByIndex(field.Index), strings.ToLower(field.Name); {
		case value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0:
		case value.Kind() == reflect.Bool:
			words = append(words, name)
		default:
			words = append(words, name+"="+pr.attribute(value))
		}
	}
	return strings.Join(words, " ")
}

func (pr *printer) attribute(x reflect.Value) string {
	switch t := x.Type(); {
	case slices.Contains(declaredTypes, t):
		return pr.name(x.Interface().(fmt.Stringer))
	case t == reflect.TypeFor[Type]():
		return Type(x.Uint()).String()
	case t == reflect.TypeFor[[]byte]():
		return strconv.QuoteToASCII(string(x.Bytes()))
	case t.Kind() == reflect.String:
		return strconv.Quote(x.String())
	case t.Kind() == reflect.Bool:
		return strconv.FormatBool(x.Bool())
	case t.Kind() == reflect.Pointer:
		return pr.attribute(x.Elem())
	case t.Kind() == reflect.Struct:
		return "{" + pr.attributes(x) + "}"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		words := make([]string, x.Len())
		for i := range words {
			words[i] = pr.attribute(x.Index(i))
		}
		return "[" + strings.Join(words, " ") + "]"
	case x.CanUint():
		return formatUnsigned(t, x.Uint())
	default:
		return strconv.FormatInt(x.Int(), 10)
	}
}

func formatUnsigned(t reflect.Type, n uint64) string {
	var words []string
	for _, c := range constants {
		if value := reflect.ValueOf(c.value); value.Type() == t && (n == value.Uint() || isBitSet(t) && n&value.Uint() != 0) {
			words, n = append(words, c.name), n&^value.Uint()
		}
	}
	if n != 0 || words == nil {
		words = append(words, strconv.FormatUint(n, 10))
	}
	return strings.Join(words, "|")
}

// attributes reads into the struct x, up to the end of the line or a closing brace.
func (p *parser) attributes(x reflect.Value) {
	fields := p.fields.of(x.Type())
	for p.peek() != "" && p.peek() != "}" {
		name := p.next()
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.ToLower(f.Name) == name })
		if i < 0 {
			p.fail("%s has no attribute %s", x.Type(), name)
		}
		if field := x.FieldByIndex(fields[i].Index); field.Kind() == reflect.Bool {
			field.SetBool(true)
		} else {
			p.expect("=")
			p.attribute(field)
		}
	}
}

// braces reads attributes in braces, if there are any, into what x points to.
func (p *parser) braces(x reflect.Value) {
	if p.peek() == "{" {
		p.attribute(x.Elem())
	}
}

func (p *parser) attribute(x reflect.Value) {
	switch t := x.Type(); {
	case slices.Contains(declaredTypes, t):
		x.Set(reflect.ValueOf(p.lookup(t, p.next())))
	case t == reflect.TypeFor[Type]():
		x.SetUint(uint64(p.typ()))
	case t == reflect.TypeFor[[]byte]():
		x.SetBytes([]byte(p.quoted()))
	case t.Kind() == reflect.String:
		x.SetString(p.quoted())
	case t.Kind() == reflect.Bool:
		x.SetBool(!p.accept("false") && p.expect("true"))
	case t.Kind() == reflect.Pointer:
		x.Set(reflect.New(t.Elem()))
		p.attribute(x.Elem())
	case t.Kind() == reflect.Struct:
		p.expect("{")
		p.attributes(x)
		p.expect("}")
	case t.Kind() == reflect.Slice:
		for p.expect("["); !p.accept("]"); {
			x.Set(reflect.Append(x, reflect.Zero(t.Elem())))
			p.attribute(x.Index(x.Len() - 1))
		}
	case t.Kind() == reflect.Array:
		p.expect("[")
		for i := range x.Len() {
			p.attribute(x.Index(i))
		}
		p.expect("]")
	case x.CanUint():
		var n uint64
		for word := range strings.SplitSeq(p.next(), "|") {
			n |= p.unsigned(t, word)
		}
		x.SetUint(n)
	default:
		x.SetInt(p.integer())
	}
}

func (p *parser) unsigned(t reflect.Type, word string) uint64 {
	for _, c := range constants {
		if value := reflect.ValueOf(c.value); value.Type() == t && c.name == word {
			return value.Uint()
		}
	}
	n, err := strconv.ParseUint(word, 0, t.Bits())
	if err != nil {
		p.fail("%s is no %s", word, t)
	}
	return n
}
