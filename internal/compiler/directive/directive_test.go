package directive

import (
	"go/parser"
	"go/token"
	"reflect"
	"strings"
	"testing"
)

func parse(t *testing.T, src string) File {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "x.go", "package p\n\n"+src, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	return Parse(file)
}

func TestOptionsAreRead(t *testing.T) {
	for line, want := range map[string]Options{
		"//weft:kernel":                                                {},
		"//weft:kernel\r":                                              {},
		"//weft:kernel block=256":                                      {Block: [3]int{256, 1, 1}},
		"//weft:kernel\tblock=32x8  strict ":                           {Block: [3]int{32, 8, 1}, Strict: true},
		"//weft:kernel block=4x4x64 // a reason":                       {Block: [3]int{4, 4, 64}},
		"// Doc.\n//weft:kernel fastmath unchecked":                    {FastMath: true, Unchecked: true},
		"//weft:kernel resident=8 block=16x16":                         {Block: [3]int{16, 16, 1}, Resident: 8},
		"//weft:kernel block=32,8":                                     {Block: [3]int{32, 8, 1}},
		"//weft:kernel specialize=k:3,-5,0x10,3 specialize=len(x):100": {Listed: []Listed{{"k", false, []int64{3, -5, 16}}, {"x", true, []int64{100}}}},
		"//weft:kernel\n//go:noinline":                                 {},
	} {
		f := parse(t, line+"\nfunc K() {}")
		if len(f.Problems) > 0 || len(f.Kernels) != 1 || !reflect.DeepEqual(f.Kernels[0].Options, want) {
			t.Errorf("%q gives %+v, want one kernel with %+v", line, f, want)
		}
	}
}

func TestExternIsRead(t *testing.T) {
	f := parse(t, "//weft:extern fast_exp exp.ptx\nfunc Exp() {}")
	if len(f.Problems) > 0 || len(f.Externs) != 1 || f.Externs[0].Symbol != "fast_exp" || f.Externs[0].File != "exp.ptx" {
		t.Errorf("got %+v", f)
	}
}

func TestMistakesGetOneMessage(t *testing.T) {
	const fn = "\nfunc K() {}"
	for src, want := range map[string]string{
		"// weft:kernel" + fn:                                      "is a comment, not a directive",
		"//weft: kernel" + fn:                                      "is a comment, not a directive",
		"//Weft:Kernel" + fn:                                       "is a comment, not a directive",
		"/* weft:kernel */" + fn:                                   "is a comment, not a directive",
		"// weft:extern f f.cu" + fn:                               "is a comment, not a directive",
		"//weft:kernal" + fn:                                       `unknown directive "//weft:kernal"`,
		"//weft:kernel,strict" + fn:                                "unknown directive",
		"//weft:kernel strikt" + fn:                                `unknown option "strikt"`,
		"//weft:kernel strict strict" + fn:                         "given twice",
		"//weft:kernel strict=true" + fn:                           "takes no value",
		"//weft:kernel strict fastmath" + fn:                       "contradict",
		"//weft:kernel general specialize=k:1" + fn:                "contradict",
		"//weft:kernel block" + fn:                                 "one to three positive sizes",
		"//weft:kernel block=0" + fn:                               "one to three positive sizes",
		"//weft:kernel block=-1" + fn:                              "one to three positive sizes",
		"//weft:kernel block=32xrows" + fn:                         "one to three positive sizes",
		"//weft:kernel block=1x1x1x1" + fn:                         "one to three positive sizes",
		"//weft:kernel block=64x32" + fn:                           "at most 1024 threads, not 2048",
		"//weft:kernel block=99999999999999" + fn:                  "at most 1024 threads",
		"//weft:kernel block=1x1x65" + fn:                          "Z is at most 64",
		"//weft:kernel specialize=k" + fn:                          "want a parameter or its length",
		"//weft:kernel specialize=len(x:1" + fn:                    "want a parameter or its length",
		"//weft:kernel specialize=k:1," + fn:                       "neither an int64 nor",
		"//weft:kernel specialize=k:1.5" + fn:                      "neither an int64 nor",
		"//weft:kernel specialize=k:010" + fn:                      "neither an int64 nor",
		"//weft:kernel specialize=k:1 specialize=k:2" + fn:         "k has values already",
		"//weft:kernel specialize=a:1,2,3 specialize=b:1,2,3" + fn: "9 combinations of values, and the limit is 8",
		"//weft:kernel resident=2" + fn:                            "needs block",
		"//weft:kernel block=32 resident" + fn:                     "from 1 to 32",
		"//weft:kernel block=32 resident=0" + fn:                   "from 1 to 32",
		"//weft:kernel block=32 resident=33" + fn:                  "from 1 to 32",
		"//weft:kernel block=256 resident=9" + fn:                  "2304 threads",
		"//weft:kernel\n//weft:kernel" + fn:                        "more than one",
		"//weft:kernel\n" + fn:                                     "not attached to a function",
		"//weft:kernel\nvar K = func() {}":                         "not attached to a function",
		"func K() {\n//weft:kernel\n}":                             "not attached to a function",
		"func K() {} //weft:kernel":                                "not attached to a function",
		"//weft:kernel\nfunc (T) M() {}":                           "method M can't be a kernel",
		"//weft:kernel\nfunc _() {}":                               "named _ can't be a kernel",
		"//weft:kernel\nfunc K()":                                  "has no body",
		"// weft:ptx sm_80" + fn:                                   "is a comment, not a directive",
		"//weft:extern f" + fn:                                     "takes 2 arguments",
		"//weft:extern f(x) f.cu" + fn:                             "not the name of a device function",
		"//weft:extern f ../f.cu" + fn:                             "file in this folder",
		"//weft:extern f f.c" + fn:                                 "file in this folder",
	} {
		if f := parse(t, src); len(f.Problems) != 1 || !strings.Contains(f.Problems[0].Message, want) {
			t.Errorf("%q gives %+v, want one problem with %q", src, f.Problems, want)
		}
		if !Mentioned([]byte(src)) {
			t.Errorf("%q would not be parsed", src)
		}
	}
}

func TestProseIsLeftAlone(t *testing.T) {
	f := parse(t, "// weft: a loom's thread\n// Mark it //weft:kernel, as in\n//\n//\t//weft:kernel\nfunc K() { _ = `\n//weft:kernel\n` }")
	if len(f.Kernels)+len(f.Problems) > 0 {
		t.Errorf("got %+v", f)
	}
}
