package nvrtc

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

const (
	mark    = "\ufeff"
	storesV = "\n__global__ void k(int *p) { *p = V; }"
)

// utf16 encodes ASCII as Windows' "Unicode".
func utf16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

// inFolder writes files to a new working folder.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	testenv.NVRTC(t)
	t.Chdir(t.TempDir())
	for name, text := range files {
		writeFile(t, filepath.FromSlash(name), text)
	}
}

func TestHeadersMayStartWithAMark(t *testing.T) {
	inFolder(t, map[string]string{
		"src/v.h":         mark + "#define V 4321\r\n",
		"src/outer.h":     "#pragma once\n#include \"sub/inner.h\"\n#include \"sub/../once.h\"",
		"src/once.h":      mark + "#pragma once\n#include \"outer.h\"\nconst int once = 21;",
		"src/sub/inner.h": mark + "#include \"plain.h\"",
		"src/sub/plain.h": "#define INNER 4300",
		"src/a/use.h":     `#include "config.h"`,
		"src/a/config.h":  mark + "#define A 4000",
		"src/b/use.h":     `#include "config.h"`,
		"src/b/config.h":  "#define B 321",
		"src/wide.h":      utf16("#error"),
		"far/v.h":         mark + "#define V 4321",
		"far/once.h":      mark + "#define V 4321",
	})
	for name, src := range map[string]Source{
		"beside the source":    {Text: `#include "v.h"`},
		"on the path":          {Text: "#include <once.h>", Options: []string{"-Ifar"}},
		"only on the path":     {Text: `#include "once.h"`, Options: []string{"-Ifar", "-no-source-include"}},
		"before the source":    {Options: []string{"-Ifar", "--pre-include=v.h"}},
		"in memory":            {Text: mark + `#include "v.h"`, Headers: map[string]string{"v.h": mark + "#define V 4321"}},
		"from one in memory":   {Text: `#include "given.h"`, Headers: map[string]string{"given.h": "#include <v.h>"}, Options: []string{"-Ifar"}},
		"nested, and twice":    {Text: "#include \"outer.h\"\n#include \"./once.h\"\n#define V INNER + once"},
		"two of the same name": {Text: "#include \"a/use.h\"\n#include \"b/use.h\"\n#define V A + B"},
		"UTF-16 left out":      {Text: "#include \"v.h\"\n#if 0\n#include \"wide.h\"\n#endif"},
	} {
		src.Name, src.Text = "src/k.cu", src.Text+storesV
		if out, err := Compile(src, PTX(75)); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !strings.Contains(string(out.Code), "4321") || out.Log != "" {
			t.Errorf("%s: got %s\n%s", name, out.Log, out.Code)
		}
	}
}

func TestErrorsNameTheEncodingOnlyWhereItIsTheCause(t *testing.T) {
	inFolder(t, map[string]string{"wide.h": utf16("#define V 1"), "v.h": mark + "#define V 1", "bad.h": mark + "int a = nothing;"})
	for want, src := range map[string]Source{
		"the source is UTF-16LE":                {Text: utf16(trivial)},
		`header "h" is UTF-16LE`:                {Headers: map[string]string{"h": utf16("int a;")}},
		"wide.h is UTF-16LE":                    {Text: "#include \"v.h\"\n#include \"wide.h\""},
		"v.h starts with a byte-order mark":     {Text: "#define H \"v.h\"\n#include H"},
		`bad.h(1): error: identifier "nothing"`: {Text: `#include "bad.h"`},
	} {
		_, err := Compile(src, PTX(75))
		wantError(t, err, want)
	}
}

func TestPTXMayStartWithAMark(t *testing.T) {
	testenv.NVJitLink(t)
	ptx := string(mustCompile(t, Source{Text: trivial}, PTX(75)).Code)
	in := Input{Name: "k.ptx", Format: FormatPTX, Data: []byte(mark + ptx)}
	if params, err := in.Params("k"); err != nil || !slices.Equal(params, []Param{{0, 8}}) {
		t.Errorf("the parameters are %v, %v", params, err)
	}
	if _, err := Link([]Input{in}, Cubin(75), LinkOptions{}); err != nil {
		t.Error(err)
	}
	in.Data = []byte(utf16(ptx))
	_, err := Link([]Input{in}, Cubin(75), LinkOptions{})
	wantError(t, err, "k.ptx", "UTF-16LE")
	_, err = in.Params("k")
	wantError(t, err, "k.ptx", "UTF-16LE")
}
