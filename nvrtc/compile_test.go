package nvrtc

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
	sys "github.com/weft-gpu/weft/sys/nvrtc"
)

const trivial = `extern "C" __global__ void k(int *p) { *p = 1; }`

func mustCompile(t *testing.T, src Source, target Target) *Output {
	t.Helper()
	testenv.NVRTC(t)
	out, err := Compile(src, target)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func writeFile[T string | []byte](t *testing.T, path string, data T) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(data), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q:\n%v", part, err)
		}
	}
}

func TestCompileGivesEachFormat(t *testing.T) {
	for target, want := range map[Target]Target{
		PTX(75):              PTX(75),
		{FormatPTX, 90, "a"}: {FormatPTX, 90, "a"},
		Cubin(86):            Cubin(86),
		LTOIR(80):            {Format: FormatLTOIR},
	} {
		images, err := mustCompile(t, Source{Text: trivial}, target).Input().Contents()
		if err != nil || len(images) != 1 || images[0].Target != want {
			t.Errorf("%v holds %+v, %v", target, images, err)
		}
	}
}

func TestHeadersOptionsAndTemplateNames(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "with space")
	writeFile(t, filepath.Join(dir, "beside.h"), "#define BESIDE 20\n")
	writeFile(t, filepath.Join(dir, "inc", "far.h"), "#define FAR 300\n")
	out := mustCompile(t, Source{
		Name: filepath.Join(dir, "main.cu"),
		Text: "\ufeff" + `#include "given.h"
			#include "beside.h"
			#include <far.h>
			namespace n { __constant__ int table[4]; }
			template <class T> __global__ void put(T *p) { *p = GIVEN + BESIDE + FAR + DEFINED; }`,
		Headers: map[string]string{"given.h": "#define GIVEN 1"},
		Options: []string{"-DDEFINED=4000", "-I" + filepath.Join(dir, "inc")},
		Names:   []string{"put<int>", "&n::table"},
	}, PTX(75))
	if out.Names["put<int>"] != "_Z3putIiEvPT_" || out.Names["&n::table"] != "_ZN1n5tableE" {
		t.Errorf("names are %v", out.Names)
	}
	if ptx := string(out.Code); !strings.Contains(ptx, "4321") || !strings.Contains(ptx, ".entry _Z3putIiEvPT_") || strings.Contains(ptx, "\x00") {
		t.Errorf("PTX is:\n%q", ptx)
	}
}

func TestToolkitHeadersNeedNoOption(t *testing.T) {
	testenv.NVRTC(t)
	if toolkitIncludes() == nil {
		t.Skip("this NVRTC is installed without the toolkit's headers")
	}
	src := Source{Text: "#include <cuda_fp16.h>\n__global__ void k(__half *p) { p[0] = __hadd(p[1], p[2]); }"}
	if out := mustCompile(t, src, PTX(75)); !strings.Contains(string(out.Code), "add.f16") {
		t.Errorf("PTX is:\n%s", out.Code)
	}
	if _, ok := keyOf(src, PTX(75)); !ok {
		t.Error("source that includes cuda_fp16.h can't be cached")
	}
}

func TestErrorsAndWarningsCarryTheLog(t *testing.T) {
	out := mustCompile(t, Source{Text: `__global__ void k() { int unused; }`}, PTX(75))
	if !strings.Contains(out.Log, `"unused"`) {
		t.Errorf("log is %q", out.Log)
	}
	_, err := Compile(Source{Name: "bad.cu", Text: "\n__global__ void k() { nothing(); }"}, Cubin(80))
	wantError(t, err, "compile bad.cu for sm_80", "bad.cu(2)", `"nothing"`)
	if e, ok := errors.AsType[*Error](err); !ok || e.Log == "" || !errors.Is(err, sys.NVRTC_ERROR_COMPILATION) {
		t.Errorf("error is %#v", err)
	}
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	testenv.NVRTC(t)
	for _, tt := range []struct {
		src    Source
		target Target
		want   string
	}{
		{Source{Text: trivial + "\x00 more"}, PTX(75), "zero byte"},
		{Source{Headers: map[string]string{"h": "\x00"}}, PTX(75), `header "h"`},
		{Source{Options: []string{"-DA\x00"}}, PTX(75), "zero byte"},
		{Source{Options: []string{"-arch=sm_80"}}, PTX(75), "comes from the Target"},
		{Source{Options: []string{"--no-such"}}, PTX(75), "--no-such"},
		{Source{Text: trivial, Options: []string{"-dlto"}}, Cubin(80), "no cubin"},
		{Source{Text: trivial, Names: []string{"absent"}}, PTX(75), "absent"},
		{Source{}, Target{}, "must be PTX, cubin or LTO-IR"},
		{Source{}, PTX(8), "such as 86"},
		{Source{}, PTX(11), "knows the architectures"},
		{Source{}, Target{FormatPTX, 90, "x"}, "variant"},
	} {
		_, err := Compile(tt.src, tt.target)
		wantError(t, err, tt.want)
	}
}

func TestConcurrentCompilesGiveTheSameBytes(t *testing.T) {
	want := mustCompile(t, Source{Text: trivial}, Cubin(80))
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			runtime.GC()
			if got, err := Compile(Source{Text: trivial}, Cubin(80)); err != nil || string(got.Code) != string(want.Code) {
				t.Errorf("a concurrent compile differs (error: %v)", err)
			}
		})
	}
	wg.Wait()
}

func TestPTXDoesNotDependOnEarlierCompiles(t *testing.T) {
	src := Source{Text: `
__device__ __noinline__ int prototype_7(int x) { return x * x; }
__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ int (*table[])(int) = {prototype_7, twice};
extern "C" __global__ void calls(int* p) { p[0] = twice(p[1]) + table[p[2]](p[3]) + table[p[4]](p[5]); }`}
	first, second := mustCompile(t, src, PTX(80)), mustCompile(t, src, PTX(80))
	if string(first.Code) != string(second.Code) {
		t.Errorf("the first compile gave\n%s\nand the second\n%s", first.Code, second.Code)
	}
	for _, want := range []string{"// callseq 0", "prototype_2 : .callprototype", "prototype_2;", "_Z11prototype_7i"} {
		if !strings.Contains(string(second.Code), want) {
			t.Errorf("no %q in\n%s", want, second.Code)
		}
	}
}

// A library that took over Go's signal handlers would make this a crash.
func TestNilDereferenceStillPanicsAfterCompiling(t *testing.T) {
	mustCompile(t, Source{Text: trivial}, Cubin(80))
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("no runtime error")
		}
	}()
	outputs := map[int]*Output{}
	t.Log(outputs[0].Name)
}

func TestTargetSuitsGPUAndDriver(t *testing.T) {
	archs := []int{75, 80, 86, 90}
	for _, tt := range []struct {
		name             string
		arch             int
		driver, compiler Release
		want             Target
		err              string
	}{
		{"known GPU", 86, Release{13, 0}, Release{12, 4}, Cubin(86), ""},
		{"driver too old for the PTX", 90, Release{12, 0}, Release{12, 8}, Cubin(90), ""},
		{"unknown GPU", 120, Release{12, 8}, Release{12, 4}, PTX(90), ""},
		{"unknown GPU between known ones", 89, Release{12, 4}, Release{12, 4}, PTX(86), ""},
		{"unknown GPU of a known family, old driver", 89, Release{12, 0}, Release{12, 4}, Cubin(86), ""},
		{"unknown family, old driver", 100, Release{12, 0}, Release{12, 4}, Target{}, "update the driver"},
		{"driver of an earlier major version", 90, Release{12, 8}, Release{13, 0}, Target{}, "an NVRTC 12"},
		{"dropped GPU", 70, Release{13, 0}, Release{13, 0}, Target{}, "7.0"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := chooseTarget(tt.arch, tt.driver, tt.compiler, archs)
			if tt.err != "" {
				wantError(t, err, tt.err)
			} else if got != tt.want || err != nil {
				t.Errorf("got %v, %v; want %v", got, err, tt.want)
			}
		})
	}
}

func TestFutureGPUGetsPTXThatCompiles(t *testing.T) {
	testenv.NVRTC(t)
	target, err := TargetFor(990, Release{99, 0})
	if err != nil || target.Format != FormatPTX || target.Arch < 90 {
		t.Fatalf("got %v, %v", target, err)
	}
	if out := mustCompile(t, Source{Text: trivial}, target); !strings.Contains(string(out.Code), target.spell(".target sm")) {
		t.Errorf("PTX is:\n%s", out.Code)
	}
}
