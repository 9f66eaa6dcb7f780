package launch

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/core/memory"
	"github.com/weft-gpu/weft/internal/core/order"
)

// bound is a Function with the way from a struct of arguments to its buffer.
type bound struct {
	*Function
	params []param
	bytes  int
	simple simpleParams
}

// param is one value, slice or handle within a struct of arguments.
type param struct {
	name          string
	field         uintptr // offset in the struct
	offset, size  int     // in the buffer
	slice         bool
	reads, writes bool
	small         bool
	object        bool // its address is a handle
	described     bool // it is a memory.Described
}

// goParams matches the fields of args with a Go kernel's parameters.
func goParams(args reflect.Type, k *abi.Kernel) ([]param, error) {
	if k.ParamBytes < abi.HeaderBytes || k.ParamBytes > abi.MaxParamBytes {
		return nil, fmt.Errorf("%d bytes of arguments are outside the limit of %d to %d", k.ParamBytes, abi.HeaderBytes, abi.MaxParamBytes)
	}
	if l := k.Locals; l.Bytes < 0 || l.Bytes > 0 && (l.Offset < abi.HeaderBytes || l.Offset+16 > k.ParamBytes) {
		return nil, errors.New("the place of the local variables is not among the arguments")
	}
	if len(k.Variants) == 0 {
		return nil, errors.New("the kernel has no entry")
	}
	params, matched := make([]param, len(k.Params)), 0
	if args.Kind() == reflect.Struct {
		matched = flatten(params, 0, args, 0)
	}
	if matched != len(params) || args.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v does not hold the %d arguments that were compiled", args, len(k.Params))
	}
	for i := range params {
		p, compiled := &params[i], &k.Params[i]
		if p.size > sliceParamBytes && p.slice {
			p.size = min(max(compiled.Size, sliceParamBytes+8), p.size)
		}
		outside := p.size > 0 && (compiled.Offset < abi.HeaderBytes || compiled.Offset+p.size > k.ParamBytes)
		if p.slice != (compiled.Kind == abi.SliceParam) || p.size != compiled.Size || outside || compiled.Small && p.size != 8 {
			return nil, fmt.Errorf("argument %s is not what was compiled", compiled.Name)
		}
		if p.name, p.reads, p.writes, p.small = compiled.Name, compiled.Reads, compiled.Writes, compiled.Small; p.size > 0 {
			p.offset = compiled.Offset
		}
	}
	return params, nil
}

// flatten describes the members of a struct or an array at a field's offset, from params[n] on. One that
// holds slices is taken apart in turn, as the compiler does. It returns the new n, which may pass the end.
func flatten(params []param, n int, group reflect.Type, field uintptr) int {
	isArray := group.Kind() == reflect.Array
	for i := 0; n <= len(params) && (isArray && i < group.Len() || !isArray && i < group.NumField()); i++ {
		var member reflect.StructField
		if isArray {
			member.Type, member.Offset = group.Elem(), uintptr(i)*group.Elem().Size()
		} else {
			member = group.Field(i)
		}
		t, kind := member.Type, memory.KindOf(member.Type)
		p := param{field: field + member.Offset, size: int(t.Size()), slice: kind != memory.ValueArgument, object: kind == memory.ObjectArgument}
		switch {
		case kind == memory.SliceArgument:
			p.size = sliceParamBytes
		case kind == memory.DescribedArgument:
			p.size, p.described = sliceParamBytes+8*memory.MaxExtents, true
		case p.slice:
			p.size = maxShapedBytes
		case memory.CheckPointerFree(t) == nil:
		case t.Kind() == reflect.Struct || t.Kind() == reflect.Array:
			n = flatten(params, n, t, p.field)
			continue
		default:
			p.size = -1 // a pointer, which matches nothing
		}
		if n < len(params) {
			params[n] = p
		}
		n++
	}
	return n
}

const (
	pointerBytes    = 8
	sliceParamBytes = 16
	maxShapedBytes  = sliceParamBytes + memory.ExtentBytes
	// maxCParamBytes is the most that any driver takes.
	maxCParamBytes = 32764
)

// cLayout places arguments of the given types for a CUDA C++ kernel, and checks
// them against its parameters where those are known.
type cLayout struct {
	f      *Function
	params []param
	bytes  int
}

func (f *Function) layout(count int) (cLayout, error) {
	if f.module == nil {
		return cLayout{}, errors.New("a Go kernel is launched through its launcher")
	}
	if f.cParams != nil && count != len(f.cParams) {
		return cLayout{}, fmt.Errorf("the kernel takes %d arguments, not %d", len(f.cParams), count)
	}
	return cLayout{f: f, params: make([]param, 0, count)}, nil
}

func (l *cLayout) add(name string, t reflect.Type, field uintptr) error {
	kind, align := memory.KindOf(t), t.Align()
	if kind == memory.DescribedArgument {
		return order.ArgumentError(name, errors.New("CUDA C++ takes no tensor: pass its Flat or its Data, and its sizes"))
	}
	p := param{name: name, field: field, size: int(t.Size()), slice: kind != memory.ValueArgument, reads: true}
	if p.slice {
		p.size, align = pointerBytes, pointerBytes
	} else if err := memory.CheckPointerFree(t); err != nil {
		return order.ArgumentError(name, err)
	}
	p.offset = (l.bytes + align - 1) / align * align
	if known := l.f.cParams; known != nil {
		want := known[len(l.params)]
		if p.offset = want.Offset; p.size != want.Size {
			return order.ArgumentError(name, fmt.Errorf("a %v is passed as %d bytes, and the kernel takes %d", t, p.size, want.Size))
		}
	}
	if l.bytes = max(l.bytes, p.offset+p.size); l.bytes > maxCParamBytes {
		return fmt.Errorf("%d bytes of arguments exceed the limit of %d", l.bytes, maxCParamBytes)
	}
	l.params = append(l.params, p)
	return nil
}
