package emit

import (
	"fmt"
	"strings"

	"github.com/weft-gpu/weft/internal/abi"
)

// parameter is one C++ parameter of an entry: an input, or padding.
type parameter struct {
	offset int
	typ    string
	// input is an index into Inputs, or -1.
	input int
}

// parameters fills the argument buffer after its header. With explicit padding,
// C++ puts each input where Go has it.
func (u *Unit) parameters() []parameter {
	var list []parameter
	end := abi.HeaderBytes
	padTo := func(offset int) {
		if offset > end {
			list = append(list, parameter{end, fmt.Sprintf("w_bytes<%d, 1>", offset-end), -1})
		}
	}
	for i, in := range u.Inputs {
		padTo(in.Offset)
		t := u.Entry.Params[i].Type
		typ, size := t.String(), int(t.Size())
		if in.Indirect {
			size = u.Kernel.Params[in.Param].Size
			both := size | in.Offset | 8
			typ = fmt.Sprintf("w_bytes<%d, %d>", size, both&-both)
		}
		list = append(list, parameter{in.Offset, typ, i})
		end = in.Offset + size
	}
	padTo(u.Kernel.ParamBytes)
	return list
}

func (w *writer) entrySignature() string {
	params := []string{"const __grid_constant__ w_launch launch"}
	for _, p := range w.parameters() {
		if p.input < 0 {
			params = append(params, p.typ)
			continue
		}
		name := w.f.Params[p.input].String()
		switch in := w.Inputs[p.input]; {
		case in.Indirect:
			params = append(params, fmt.Sprintf("const __grid_constant__ %s %s_value", p.typ, name))
		case in.Unaliased && w.f == w.Fast:
			params = append(params, "ptr __restrict__ "+name)
		default:
			params = append(params, p.typ+" "+name)
		}
	}
	bounds := ""
	if b := w.Kernel.Block; w.Resident > 0 {
		bounds = fmt.Sprintf("__launch_bounds__(%d, %d) ", b[0]*b[1]*b[2], w.Resident)
	} else if b != [3]int{} {
		bounds = fmt.Sprintf("__launch_bounds__(%d) ", b[0]*b[1]*b[2])
	}
	return fmt.Sprintf(`extern "C" __global__ void %s%s(%s)`, bounds, w.funcs[w.f], strings.Join(params, ", "))
}

// entryPrologue sets up the thread's state and the parameters.
func (w *writer) entryPrologue() {
	w.line("w_thread w = {launch};")
	for _, link := range w.links {
		w.line("%s", link)
	}
	if w.needs(abi.Recursive) {
		w.runtime["stack"] = true
		w.line("w.stack_top = w_stack_pointer();")
	}
	for i, in := range w.Inputs {
		if in.Indirect {
			w.line("ptr %s = (ptr)&%[1]s_value;", w.f.Params[i])
		}
	}
}

// hostEntries lets tests on the host call the entries with an argument buffer.
func (u *Unit) hostEntries() string {
	args := []string{"*(w_launch*)a"}
	for _, p := range u.parameters() {
		args = append(args, fmt.Sprintf("*(%s*)(a + %d)", p.typ, p.offset))
	}
	var out strings.Builder
	out.WriteString("#ifdef WEFT_HOST\n")
	image := ""
	if u.Kernel.Image != "" { // Its address follows the arguments.
		image = fmt.Sprintf("__builtin_memcpy(&%s, a + %d, 8); ", u.Kernel.Image, u.Kernel.ParamBytes)
	}
	for _, f := range u.Entries() {
		fmt.Fprintf(&out, "extern \"C\" void %s_packed(const char* a) { %s%[1]s(%[3]s); }\n", u.funcs[f], image, strings.Join(args, ", "))
	}
	return out.String() + "#endif\n"
}
