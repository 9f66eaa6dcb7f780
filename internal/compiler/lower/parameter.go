package lower

import (
	"cmp"
	"fmt"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/weft-gpu/weft/internal/abi"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/param"
)

// receiver places a kernel's parameters in the argument buffer, and rebuilds them in its entry.
type receiver struct {
	*function
	program *ir.Program
	// end is that of the buffer so far.
	end int64
}

// receiveAll returns the arguments for the kernel's body, whose declaration is at here.
func (f *function) receiveAll(p *ir.Program, fn *ssa.Function, here *ir.Loc) (args value) {
	r := &receiver{f, p, abi.HeaderBytes}
	// Instances of different functions share a signature if its types are the same, names and all.
	declared := cmp.Or(fn.Origin(), fn).Signature.Params()
	for n := 1; n < declared.Len(); n++ {
		name, t := declared.At(n).Name(), fn.Signature.Params().At(n).Type()
		f.noteShared(t, "the parameter "+name)
		first := len(p.Inputs)
		args = append(args, r.receive(name, t)...)
		for i := first; i < len(p.Inputs); i++ {
			p.Inputs[i].Member = param.KindOf(t) == param.Group
		}
	}
	if r.end > abi.MaxParamBytes {
		f.lowerer.refuse(here, fmt.Sprintf("the kernel's parameters take %d bytes, and the limit is %d",
			r.end-abi.HeaderBytes, abi.MaxParamBytes-abi.HeaderBytes), "pass large values in a slice")
	}
	p.Kernel.ParamBytes = int(r.end)
	return args
}

const sliceBytes = 16

func (r *receiver) receive(name string, t types.Type) (v value) {
	lay, kind := r.layout(t), param.KindOf(t)
	if kind == param.Group && lay.size <= maxGroupBytes {
		return r.group(name, t)
	}
	r.end = alignUp(r.end, lay.align)
	p := abi.Param{Name: name, Offset: int(r.end), Size: int(lay.size)}
	switch {
	case kind == param.Slice:
		p.Kind, p.Size, v = abi.SliceParam, sliceBytes, r.slice(t)
	case kind == param.Handle:
		v = r.handle(t, &p)
	case lay.large:
		v = value{r.input(ir.Ptr, 0)}
		r.program.Inputs[v[0].Int].Indirect = true
	default:
		for _, leaf := range lay.leaves {
			v = append(v, r.input(leaf.typ, leaf.offset))
		}
	}
	r.program.Kernel.Params = append(r.program.Kernel.Params, p)
	r.end += int64(p.Size)
	return v
}

// maxGroupBytes is more than can fit in the buffer. A larger group is refused without being taken apart.
const maxGroupBytes = 4 * abi.MaxParamBytes

// input adds a parameter to the entry, for a scalar at an offset in the abi.Param that comes next.
func (r *receiver) input(t ir.Type, at int64) *ir.Value {
	r.program.Inputs = append(r.program.Inputs, ir.Input{Param: len(r.program.Kernel.Params), Offset: int(r.end + at)})
	return r.AddParam(t)
}

func (r *receiver) slice(t types.Type) value {
	base, n := r.input(ir.Ptr, 0), r.input(ir.I64, 8)
	n.Limit, r.program.Inputs[base.Int].ElemBytes = r.layout(t).leaves[1].limit, r.layout(element(t)).size
	return value{base, n, n}
}

// handle completes p. The host gives the address or the slice, and the ints. Any other field starts as zero.
func (r *receiver) handle(t types.Type, p *abi.Param) (v value) {
	p.Kind, p.Size = abi.SliceParam, sliceBytes
	fields := param.Fields(t)
	if param.KindOf(fields[0].Type()) == param.Slice {
		v = r.slice(fields[0].Type())
	} else {
		v = value{r.input(ir.Ptr, 0)}
	}
	var names []string
	for _, field := range fields[1:] {
		if typ := r.layout(field.Type()).leaves[0].typ; typ != ir.I64 {
			v = append(v, r.Const(typ, 0))
			continue
		}
		extent := r.input(ir.I64, int64(p.Size))
		if r.program.Inputs[extent.Int].Usual = field.Usual; !field.Signed {
			extent.Limit = ir.MaxLength
		}
		v, names, p.Size = append(v, extent), append(names, field.Name()), p.Size+8
	}
	p.Extents = strings.Join(names, " ")
	return v
}

// group puts the members of a struct or an array together again.
func (r *receiver) group(name string, t types.Type) (v value) {
	lay := r.layout(t)
	if lay.large {
		v = value{r.alloc(lay)}
	}
	add := func(i int, member types.Type, offset int64) {
		if part := r.receive(name+param.Member(t, i), member); lay.large {
			r.store(r.Field(v[0], offset), member, part)
		} else {
			v = append(v, part...)
		}
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		for i, offset := range lay.offsets {
			add(i, u.Field(i).Type(), offset)
		}
	case *types.Array:
		for i := range u.Len() {
			add(int(i), u.Elem(), i*r.layout(u.Elem()).size)
		}
	}
	return v
}
