package snapshot

import (
	"fmt"
	"net/url"
	"path"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"unsafe"

	"github.com/weft-gpu/weft/internal/abi"
)

// testedPath is the import path of the package under test, which would be "main"
// outside a test if it is a command.
var testedPath = sync.OnceValue(func() string {
	info, _ := debug.ReadBuildInfo()
	if info == nil {
		return ""
	}
	return strings.TrimSuffix(info.Path, ".test")
})

// isNamed reports whether a name that the runtime gives is that of a case.
func isNamed(c *abi.Case, name string) bool {
	return name == c.Name || testedPath() != "" && strings.ReplaceAll(name, testedPath()+".", "main.") == c.Name
}

// unescape undoes what the linker does to the last part of an import path.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

func typeCase(t reflect.Type, cases []abi.Case) *abi.Case {
	name := typeName(t)
	for i := range cases {
		if isNamed(&cases[i], name) {
			return &cases[i]
		}
	}
	return nil
}

// typeName is empty for the unnamed types that no case can have.
func typeName(t reflect.Type) string {
	switch {
	case t.PkgPath() != "":
		return t.PkgPath() + "." + unescape(t.Name())
	case t.Name() != "":
		return t.Name()
	case t.Kind() == reflect.Pointer:
		return "*" + typeName(t.Elem())
	case t.Kind() == reflect.Slice:
		return "[]" + typeName(t.Elem())
	case t.Kind() == reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), typeName(t.Elem()))
	default:
		return ""
	}
}

// code is a function, and a line within it.
type code struct {
	name, file string
	line       int
}

func (c code) String() string { return fmt.Sprintf("%s (%s:%d)", c.name, c.file, c.line) }

// codeAt describes the function that starts at pc. Its first instruction may be
// from another that was inlined, and so it takes the outermost frame there.
func codeAt(pc uintptr) code {
	// The frames of inlined calls are only filled in ahead of another address.
	frames := runtime.CallersFrames([]uintptr{pc + 1, 0})
	var found code
	for more := true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); f.Entry == pc {
			found = code{unescape(f.Function), path.Base(f.File), f.Line}
		}
	}
	return found
}

// among finds a literal by its place, since inlining copies it under other names.
// They all have the declaration's name in them.
func (c code) among(cases []abi.Case) *abi.Case {
	for i := range cases {
		k := &cases[i]
		if k.File == "" && isNamed(k, c.name) ||
			k.File == c.file && k.FirstLine <= c.line && c.line <= k.LastLine && strings.Contains(c.name, "."+k.Name+".") {
			return k
		}
	}
	return nil
}

// closuresAreAsExpected tries the rules by which the compiler describes closures:
// the order of first use, small variables that no longer change by value, and
// others by address.
var closuresAreAsExpected = sync.OnceValue(func() bool {
	f := probe(7, [17]int{9})
	c := *(**[5]uintptr)(unsafe.Pointer(&f))
	changed, large := f()
	return c[1] == uintptr(unsafe.Pointer(changed)) && c[2] == 5 && c[3] == uintptr(unsafe.Pointer(large)) && c[4] == 8
})

//go:noinline
func probe(early int, large [17]int) func() (*int, *int) {
	changed, literal := 0, 5
	early++
	return func() (*int, *int) {
		changed = literal*0 + large[0]*early
		return &changed, &large[0]
	}
}
