package extern

import (
	"fmt"
	"strings"

	"github.com/weft-gpu/weft/internal/compiler"
	"github.com/weft-gpu/weft/internal/compiler/ir"
	"github.com/weft-gpu/weft/internal/compiler/ptx"
)

// Without this option NVRTC drops the functions that no kernel of the source calls.
const relocatable = "-rdc=true"

func cudaOptions(spec compiler.Spec) []string {
	options := []string{"-std=c++17", relocatable}
	if spec.Strict {
		options = append(options, "--fmad=false")
	}
	if spec.FastMath {
		options = append(options, "--use_fast_math")
	}
	return options
}

// cudaSource returns the user's files, and a wrapper for each function that a kernel calls.
func cudaSource(files []ptx.Foreign) string {
	var out strings.Builder
	for _, f := range files {
		fmt.Fprintf(&out, "#line 1 %s\n%s\n\n", quote(f.File), f.Text)
	}
	out.WriteString(`#line 1 "weft:extern"
// An address that converts to whichever pointer a function takes.
struct weft_address {
  void* p;
  template <class T> __device__ operator T*() const { return (T*)p; }
};
`)
	for _, f := range files {
		for _, fn := range f.Funcs {
			out.WriteString(wrapper(fn))
		}
	}
	return out.String()
}

// probeMacro adds a kernel for each wrapper, so that compiling to machine code shows
// whether a GPU has the wrapper's instructions, and whether all that it calls is defined.
const probeMacro = "WEFT_PROBE"

// wrapper gives a function a name that isn't mangled, and the kernel's way of passing values.
func wrapper(fn ptx.ForeignFunc) string {
	var params, names, args []string
	for i, t := range fn.Params {
		name := fmt.Sprint("weft_a", i)
		params, names = append(params, passedAs(t)+" "+name), append(names, name)
		if t == ir.Ptr {
			args = append(args, "weft_address{"+name+"}")
		} else {
			args = append(args, "("+cppTypes[t]+")"+name)
		}
	}
	result, cast, store := "void", "void", ""
	if len(fn.Results) > 0 {
		result, cast, store = passedAs(fn.Results[0]), cppTypes[fn.Results[0]], "*weft_out = "
	}
	join := func(list []string) string { return strings.Join(list, ", ") }
	return fmt.Sprintf("extern \"C\" __device__ %s %s(%s) { return (%s)::%s(%s); }\n", result, fn.Symbol, join(params), cast, fn.Name, join(args)) +
		fmt.Sprintf("#ifdef %s\n__global__ void %[2]s_probe(%s) { %s%[2]s(%[5]s); }\n#endif\n",
			probeMacro, fn.Symbol, join(append(params, result+"* weft_out")), store, join(names))
}

var cppTypes = map[ir.Type]string{
	ir.Bool: "bool", ir.F32: "float", ir.F64: "double", ir.Ptr: "void*",
	ir.I8: "signed char", ir.I16: "short", ir.I32: "int", ir.I64: "long long",
	ir.U8: "unsigned char", ir.U16: "unsigned short", ir.U32: "unsigned", ir.U64: "unsigned long long",
}

// passedAs is the type that a value is widened to in a call.
func passedAs(t ir.Type) string {
	if t.Size() < 4 {
		return "int"
	}
	return cppTypes[t]
}

// widths spells types as they are passed, in the words of PTX.
func widths(types []ir.Type) string {
	var list []string
	for _, t := range types {
		list = append(list, fmt.Sprint(".b", 8*max(t.Size(), 4)))
	}
	return strings.Join(list, ", ")
}

// quote returns a C++ string literal. Octal escapes keep any text from being
// read as a trigraph, a comment or the end of the line.
func quote(s string) string {
	var out strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\?*`, c) >= 0 {
			fmt.Fprintf(&out, `\%03o`, c)
		} else {
			out.WriteByte(c)
		}
	}
	return `"` + out.String() + `"`
}
