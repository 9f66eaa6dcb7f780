package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/internal/bundle"
	"github.com/weft-gpu/weft/internal/bundle/bundletest"
	"github.com/weft-gpu/weft/internal/generate/extern"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/testenv"
)

// calling is a package whose kernel calls the function f of a file.
func calling(folder, file, text string) string {
	return fmt.Sprintf(`
-- %[1]s/k.go --
package app

import "github.com/weft-gpu/weft/gpu"

//weft:extern f %[2]s
func f(x uint16) uint32 { return 0 }

//weft:kernel
func K(t gpu.Thread, x []uint32) { x[0] = f(uint16(x[0])) + 1 }
-- %[1]s/%[2]s --
%[3]s
`, folder, file, text)
}

// kernel returns the first in a folder's bundle.
func (m module) kernel(folder string) bundle.Kernel {
	m.Helper()
	return bundletest.Read(m.T, filepath.Join(m.dir, folder, "zweft.bin"))[0]
}

func TestSlowThePTXOfCUDAIsKeptExactlyWhileItIsCurrent(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	testenv.NVRTC(t)
	m := newModule(t, calling(".", "f.cu", "__device__ unsigned f(unsigned short x) { return x * 3; }"))
	compiled := func() bool { return len(m.kernel(".").CUDA.Modules) > 0 }
	m.run(1, "weft gen -ptx=require", "-ptx=require", "WEFT_CUDA")
	m.changes("", "zweft.bin", "zweft.go", "zweft_test.go")
	m.withNVRTC().run(0, "weft gen -check")
	m.run(1, "weft gen -check -ptx=require", "PTX of its CUDA C++ is missing")
	Equal(t, "compiled without NVRTC", compiled(), false)

	m.withNVRTC().changes("", "zweft.bin", "zweft.go")
	m.with("WEFT_CACHE=off").changes("-ptx=require")
	m.edit("k.go", "+ 1", "+ 2")
	m.changes("", "zweft.bin", "zweft.go")
	Equal(t, "compiled after an edit of the Go", compiled(), true)

	m.edit("f.cu", "* 3", "* 4")
	m.changes("", "zweft.bin", "zweft.go")
	Equal(t, "compiled after an edit of the C++", compiled(), false)

	m.changes("-ptx=off", "zweft.go")
	m.withNVRTC().changes("")
}

func TestSlowCUDAIsCompiledForTheGPUsThatItNeeds(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	testenv.NVRTC(t)
	testenv.Tool(t, "ptxas")
	const head = "__device__ unsigned f(unsigned short a) {\n"
	m := newModule(t, calling("arch", "f.cu", "#define GPU __CUDA_ ## ARCH__\n"+head+"return 900 <= GPU ? 9090 : 7070; }")+
		calling("fp8", "f.cu", head+`unsigned r; asm("cvt.rn.f16x2.e4m3x2 %0,%1;" : "=r"(r) : "h"(a)); return r; }`)+
		calling("bad/later", "f.cu", head+"#if __CUDA_ARCH__ >= 900\nasm(\"unheard.of;\");\n#endif\nreturn 1; }")+
		calling("bad/syntax", "f.cu", head+"return oops; }")+
		calling("bad/undefined", "f.cu", "__device__ unsigned elsewhere();\n"+head+"return elsewhere(); }")).withNVRTC()
	m.run(1, "weft gen ./bad/...", "later/k.go:9:6: kernel K", "unheard", "syntax/f.cu(2)", "oops", "undefined/k.go:9:6", "elsewhere")
	Equal(t, "files written", len(m.generated()), 0)

	m.run(0, "weft gen ./arch ./fp8")
	for arch, want := range map[int]string{75: "7070", 89: "7070", 90: "9090", 120: "9090"} {
		module := Try(extern.Whole(m.kernel("arch"), arch)).Must(t)
		if !strings.Contains(module, want) || arch <= 90 && bundle.VersionOf(module) > bundle.BaseVersion {
			t.Errorf("%d: want %s, in PTX that CUDA 12.0 loads:\n%s", arch, want, module)
		}
	}
	if _, err := extern.Whole(m.kernel("fp8"), 86); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a GPU without the instruction got %v", err)
	}
	m.run(0, "weft inspect -show=sass ./fp8", "E4M3")
}

func TestSlowPTXThatCannotLoadIsAnError(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	file := func(target, signature, body string) string {
		return ".version 7.8\n.target " + target + "\n.address_size 64\n/*\n.target sm_120 */\n.func " + signature + " {\n" + body + "\nret;\n}"
	}
	const signature = "(.param .b32 r) f(.param .b32 x)"
	const vote = ".reg .b32 a; redux.sync.add.u32 a, 1, -1;"
	m := newModule(t, calling("good", "f.ptx", file("sm_86", signature, vote))+
		calling("old", "f.ptx", file("sm_70", signature, vote))+
		calling("bad/name", "f.ptx", ".extern .func "+signature+";\n"+file("sm_70", "(.param .b32 r) ff(.param .b32 x)", ""))+
		calling("bad/params", "f.ptx", file("sm_70", "(.param .b32 r) f(.param .b64 x, .param .align 4 .b8 y[4])", ""))+
		calling("bad/result", "f.ptx", file("sm_70", "f(.param .b32 x)", "")))
	m.run(1, "weft gen ./bad/... ./good", "name/f.ptx has no .func called f",
		"takes (.b64, .b32), but the Go function takes (.b32)", "returns (), but the Go function returns (.b32)")
	Equal(t, "the oldest GPU", m.kernel("good").MinArch(), 86)

	testenv.Tool(t, "ptxas")
	m.withNVRTC().with("WEFT_CACHE=off").changes("./good")
	m.withNVRTC().run(1, "weft gen ./old", "can't be loaded", "redux", "sm_80")
}

func TestSlowAWrongInstructionIsShownAtItsLine(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	testenv.Tool(t, "ptxas")
	m := newModule(t, `
-- k.go --
package app

import "github.com/weft-gpu/weft/gpu"

//weft:ptx sm_75 pure
//weft:ptx max.NaN.f32 d, a, a;
func f(a float32) (d float32) { return a }

//weft:kernel
func K(t gpu.Thread, x []float32) { x[0] = f(x[0]) }
`).withNVRTC()
	m.run(1, "weft gen", "k.go:6: ", "sm_80", "max.NaN.f32 d, a, a;")
	m.edit("k.go", "sm_75", "sm_80")
	m.run(0, "weft gen")
	m.edit("k.go", "max.NaN", "min.NaN")
	m.run(1, "go test", "weft gen")
}
