package nvrtc

import (
	"slices"
	"testing"

	"github.com/weft-gpu/weft/internal/testing/testenv"
)

func TestParamsAreWhereCPutsThem(t *testing.T) {
	testenv.NVRTC(t)
	src := Source{Text: `
		struct __align__(16) Pair { double x, y; };
		struct Odd { char c[3]; };
		struct Large { char c[20000]; };
		extern "C" __global__ void none() {}
		extern "C" __global__ void mixed(double *p, char c, Pair a, Odd o, short s, float f) { *p = c + a.y + o.c[2] + s + f; }
		#if __CUDACC_VER_MAJOR__ > 12
		extern "C" __global__ void large(char *p, Large l, int i) { *p = l.c[i]; }
		#endif`}
	want := map[string][]Param{"none": nil, "mixed": {{0, 8}, {8, 1}, {16, 16}, {32, 3}, {36, 2}, {40, 4}}}
	if v, _ := Version(); v.Major > 12 {
		want["large"] = []Param{{0, 8}, {8, 20000}, {20008, 4}}
	}
	for _, target := range []Target{PTX(80), Cubin(80), Cubin(90)} {
		out, err := Compile(src, target)
		if err != nil {
			t.Fatal(err)
		}
		for kernel, params := range want {
			if got, err := out.Input().Params(kernel); err != nil || !slices.Equal(got, params) {
				t.Errorf("%s for %v: got %v, %v, want %v", kernel, target, got, err, params)
			}
		}
		if got, err := out.Input().Params("mix"); err == nil {
			t.Errorf("a kernel that isn't in the %v has %v", target, got)
		}
	}
}

func FuzzParams(f *testing.F) {
	f.Add([]byte(".entry k(.param .u64 .ptr .align 1 a, /* ) */ .param .align 8 .b8 b[24])"))
	if out, err := Compile(Source{Text: `extern "C" __global__ void k(int *p, short s) { *p = s; }`}, Cubin(80)); err == nil {
		f.Add(out.Code)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []Format{FormatPTX, FormatCubin} {
			params, _ := Input{Format: format, Data: data}.Params("k")
			for _, p := range params {
				if p.Offset < 0 || p.Size < 1 || p.Offset+p.Size > maxParamBytes {
					t.Errorf("%v has the parameter %v", format, p)
				}
			}
		}
	})
}
