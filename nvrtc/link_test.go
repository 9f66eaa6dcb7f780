package nvrtc

import (
	"bytes"
	"debug/elf"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

var (
	caller = Input{Name: "caller.cu", Format: FormatCUDA, Data: []byte(`
		extern __device__ int scale(int);
		extern "C" __global__ void entry(int *p) { *p = scale(1000); }`)}
	callee = Input{Name: "callee.cu", Format: FormatCUDA, Data: []byte(`__device__ int scale(int x) { return x * 77; }`)}
)

// needLinker requires an nvJitLink that reads NVRTC's output.
func needLinker(t *testing.T) {
	t.Helper()
	testenv.NVRTC(t)
	testenv.NVJitLink(t)
	compiler, _ := Version()
	if linker, err := LinkerVersion(); err != nil || linker.Major != compiler.Major || linker.Compare(compiler) < 0 {
		t.Skipf("nvJitLink %v doesn't go with NVRTC %v", linker, compiler)
	}
}

func mustLink(t *testing.T, target Target, opts LinkOptions, inputs ...Input) *Output {
	t.Helper()
	out, err := Link(inputs, target, opts)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func relocatable(t *testing.T, in Input, target Target) []byte {
	t.Helper()
	return mustCompile(t, Source{Text: string(in.Data), Options: []string{"-rdc=true"}}, target).Code
}

func TestLTOFoldsAcrossFiles(t *testing.T) {
	needLinker(t)
	ptx := string(mustLink(t, PTX(80), LinkOptions{LineInfo: true}, caller, callee).Code)
	if !strings.Contains(ptx, "77000") || !strings.Contains(ptx, ".loc") || strings.Contains(ptx, "\x00") {
		t.Errorf("linked PTX is:\n%s", ptx)
	}
}

func TestLinksEachKindOfFile(t *testing.T) {
	needLinker(t)
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "f.cu"), callee.Data)
	writeFile(t, filepath.Join(dir, "f.ptx"), relocatable(t, callee, PTX(80)))
	writeFile(t, filepath.Join(dir, "f.cubin"), relocatable(t, callee, Cubin(80)))
	writeFile(t, filepath.Join(dir, "f.ltoir"), relocatable(t, callee, LTOIR(80)))
	run(t, dir, "fatbinary", "--64", "--device-c", "--compress=false", "--create=f.fatbin", "--image3=kind=elf,sm=80,file=f.cubin")
	assemble(t, dir, "f")
	run(t, dir, "ar", "rcs", "f.a", "f.o")
	for _, name := range []string{"f.cu", "f.ptx", "f.cubin", "f.ltoir", "f.fatbin", "f.o", "f.a"} {
		t.Run(name, func(t *testing.T) {
			if linker, _ := LinkerVersion(); linker == (Release{12, 0}) && name == "f.a" {
				_, err := Link([]Input{caller, read(t, dir, name)}, Cubin(80), LinkOptions{})
				wantError(t, err, "f.a", "12.1 or later")
				return
			}
			out := mustLink(t, Cubin(80), LinkOptions{}, caller, read(t, dir, name))
			if got := listing(t, out.Input()); len(got) != 1 || !strings.HasPrefix(got[0], ":sm_80:") || !strings.Contains(string(out.Code), ".text.entry") {
				t.Errorf("the result holds %q", got)
			}
		})
	}
}

// Goroutines that compete for the cores move between threads.
func TestConcurrentLinks(t *testing.T) {
	needLinker(t)
	inputs := []Input{
		{Format: FormatPTX, Data: relocatable(t, caller, PTX(80))},
		{Format: FormatPTX, Data: relocatable(t, callee, PTX(80))},
	}
	want := mustLink(t, Cubin(80), LinkOptions{}, inputs...)
	var wg sync.WaitGroup
	for range 12 {
		wg.Go(func() {
			for range 4 {
				if got, err := Link(inputs, Cubin(80), LinkOptions{}); err != nil || len(got.Code) != len(want.Code) {
					t.Errorf("a concurrent link differs (error: %v)", err)
				}
			}
		})
	}
	wg.Wait()
}

func TestInputsWithoutLTOCanBeLeftOut(t *testing.T) {
	needLinker(t)
	other := mustCompile(t, Source{Name: "other.cu", Text: trivial}, PTX(80)).Input()
	_, err := Link([]Input{caller, callee, other}, PTX(80), LinkOptions{})
	wantError(t, err, "other.cu has no LTO-IR", "OnlyLTO")
	out := mustLink(t, PTX(80), LinkOptions{OnlyLTO: true}, caller, callee, other)
	if !strings.Contains(out.Log, "left out other.cu") || strings.Contains(string(out.Code), ".entry k") {
		t.Errorf("log is %q, and PTX:\n%s", out.Log, out.Code)
	}
}

func TestRegisterLimitHolds(t *testing.T) {
	needLinker(t)
	hungry := Input{Format: FormatCUDA, Data: []byte(`extern "C" __global__ void k(volatile float *p) {
		float v[N];
		for (int i = 0; i < N; i++) v[i] = p[i];
		for (int i = 0; i < N; i++) p[i] = v[N-1-i];
	}`)}
	// The section of a kernel's code has its registers in the top byte of sh_info.
	registers := func(opts LinkOptions) int {
		opts.CompileOptions = []string{"-DN=48"}
		cubin := mustLink(t, Cubin(80), opts, hungry).Code
		cubin[20] = byte(elf.EV_CURRENT) // CUDA 12 puts its own version here
		f, err := elf.NewFile(bytes.NewReader(cubin))
		if err != nil {
			t.Fatal(err)
		}
		return int(f.Section(".text.k").Info >> 24)
	}
	for _, lto := range []bool{false, true} {
		if free, limited := registers(LinkOptions{LTO: lto}), registers(LinkOptions{LTO: lto, MaxRegisters: 32}); free <= 32 || limited > 32 {
			t.Errorf("LTO %v: %d registers without a limit and %d with one of 32", lto, free, limited)
		}
	}
}

func TestLinkErrorsNameTheirCause(t *testing.T) {
	needLinker(t)
	cut := Input{Name: "cut.cubin", Format: FormatCubin, Data: relocatable(t, callee, Cubin(80))[:200]}
	undefined := "_Z5scalei"
	if linker, _ := LinkerVersion(); linker.Major < 13 {
		undefined = "NVJITLINK_ERROR" // early versions print the name to standard error
	}
	for _, tt := range []struct {
		inputs []Input
		opts   LinkOptions
		want   string
	}{
		{nil, LinkOptions{}, "nothing to link"},
		{[]Input{caller}, LinkOptions{}, undefined},
		{[]Input{caller, cut}, LinkOptions{}, "cut.cubin: not a valid cubin: it is cut short"},
		{[]Input{{}}, LinkOptions{}, "input 0: it must be compiled code"},
		{[]Input{{Name: "bad.cu", Format: FormatCUDA, Data: []byte("oops")}}, LinkOptions{}, "bad.cu(1)"},
		{[]Input{callee}, LinkOptions{Options: []string{"-no-such"}}, "-no-such"},
		{[]Input{callee}, LinkOptions{MaxRegisters: -1}, "MaxRegisters"},
	} {
		_, err := Link(tt.inputs, Cubin(80), tt.opts)
		wantError(t, err, tt.want)
		if !errors.As(err, new(*Error)) {
			t.Errorf("error is a %T", err)
		}
	}
}

func TestOlderLinkerIsNamed(t *testing.T) {
	const source = `
		int nvJitLinkVersion(unsigned *major, unsigned *minor) { *major = 11; *minor = 9; return 0; }
		int nvJitLinkCreate(long *handle) { *handle = 1; return 0; }
		int nvJitLinkAddData(void) { return 3; }
		int nvJitLinkDestroy(void) { return 0; }`
	standin.Isolate(t, func() []string {
		return []string{"WEFT_LIBNVJITLINK=" + standin.BuildLibrary(t, "libnvJitLink.so.12", source)}
	}, func() {
		testenv.NVRTC(t)
		_, err := Link([]Input{callee}, Cubin(80), LinkOptions{LTO: true})
		wantError(t, err, "callee.cu: NVJITLINK_ERROR_INVALID_INPUT", "nvJitLink 11.9 may not read the output of NVRTC")
	})
}
