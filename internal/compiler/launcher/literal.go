package launcher

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
)

// The names that package cudaimpl gives to constants. Any other value is
// written as a number.
var (
	useNames = []struct {
		use  abi.Uses
		name string
	}{
		{abi.Barriers, "Barriers"}, {abi.Atomics, "Atomics"}, {abi.Heap, "Heap"}, {abi.Print, "Print"},
		{abi.Recursive, "Recursive"}, {abi.GridSync, "GridSync"}, {abi.ClusterSync, "ClusterSync"}, {abi.DynamicShared, "DynamicShared"},
		{abi.Dependent, "Dependent"},
	}
	constantNames = map[any]string{abi.SliceParam: "SliceParam"}
)

// terseTypes are those of which a kernel has many values, which are written without the names of
// their fields. Package abi declares them as aliases, since go vet allows that only for unnamed structs.
var terseTypes = map[reflect.Type]string{
	reflect.TypeFor[abi.Step](): "Step", reflect.TypeFor[abi.Condition](): "Condition", reflect.TypeFor[abi.Site](): "Site",
}

// kernelLiteral spells k as a Go expression. It goes by reflection, so that a
// field that is added to the contract can't be left out.
func (w *fileWriter) kernelLiteral(k *abi.Kernel) string {
	return w.impl() + ".Kernel{\n" + strings.Join(w.fieldLiterals(reflect.ValueOf(*k)), ",\n") + ",\n}"
}

func (w *fileWriter) fieldLiterals(v reflect.Value) []string {
	var fields []string
	for field, value := range v.Fields() {
		switch {
		case terseTypes[v.Type()] != "":
			fields = append(fields, w.fieldValue(v, field, value))
		case !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0):
			fields = append(fields, field.Name+": "+w.fieldValue(v, field, value))
		}
	}
	return fields
}

func (w *fileWriter) fieldValue(of reflect.Value, field reflect.StructField, value reflect.Value) string {
	switch {
	case value.IsZero():
	case strings.HasSuffix(field.Name, "Line") && value.CanInt():
		return w.line(of.FieldByName("File").String(), value.Int())
	case field.Name == "File" || field.Name == "Format":
		return w.text(value.String())
	case value.Kind() == reflect.Struct:
		return w.impl() + "." + field.Type.Name() + w.literal(value)
	}
	return w.literal(value)
}

func (w *fileWriter) literal(v reflect.Value) string {
	impl := w.impl()
	if uses, ok := reflect.TypeAssert[abi.Uses](v); ok {
		return usesLiteral(impl, uses)
	}
	if v.CanUint() && constantNames[v.Interface()] != "" {
		return impl + "." + constantNames[v.Interface()]
	}
	switch {
	case v.Kind() == reflect.Struct:
		return "{" + strings.Join(w.fieldLiterals(v), ", ") + "}"
	case isList(v):
		return w.sharedList(v)
	case v.CanUint():
		return fmt.Sprint(v.Uint())
	default:
		return fmt.Sprintf("%#v", v)
	}
}

func (w *fileWriter) listLiteral(v reflect.Value) string {
	terse := terseTypes[v.Type().Elem()]
	text := "[]" + w.impl() + "." + cmp.Or(terse, v.Type().Elem().Name())
	items := make([]string, v.Len())
	for i := range items {
		items[i] = w.literal(v.Index(i))
	}
	if terse != "" {
		return text + "{" + strings.Join(items, ", ") + "}"
	}
	return text + "{\n" + strings.Join(items, ",\n") + ",\n}"
}

func usesLiteral(impl string, uses abi.Uses) string {
	var parts []string
	for _, u := range useNames {
		if uses&u.use != 0 {
			parts = append(parts, impl+"."+u.name)
			uses &^= u.use
		}
	}
	if uses != 0 {
		parts = append(parts, fmt.Sprintf("%#x", uint32(uses)))
	}
	return strings.Join(parts, " | ")
}
