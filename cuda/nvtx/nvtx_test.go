package nvtx_test

import (
	_ "embed"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/nvtx"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
)

//go:embed testdata/tool.c
var toolSource string

const variable = "NVTX_INJECTION64_PATH="

func buildTool(t *testing.T, flags ...string) (path, logSetting string) {
	t.Helper()
	return standin.BuildLibrary(t, "libtool.so", toolSource, flags...), "TOOL_LOG=" + filepath.Join(t.TempDir(), "log")
}

func withTool(t *testing.T, f func(), flags ...string) {
	t.Helper()
	standin.Isolate(t, func() []string {
		path, log := buildTool(t, flags...)
		return []string{variable + path, log}
	}, f)
}

func heard(t *testing.T) string {
	t.Helper()
	return string(Try(os.ReadFile(os.Getenv("TOOL_LOG"))).Must(t))
}

func wantHeard(t *testing.T, lines ...string) {
	t.Helper()
	Same(t, "values", strings.Split(heard(t), "\n"), append(lines, ""))
}

func everything() {
	nvtx.NameCategory(3, "io")
	nvtx.Mark("100%s é", nvtx.Category(3), nvtx.Color(color.NRGBA{R: 1, G: 2, B: 3, A: 255}), nvtx.Uint(1), nvtx.Int(-5))
	a, b := nvtx.Start("a", nvtx.Float(1.5)), library.Start("b", nvtx.Uint(1<<63))
	a.End()
	nvtx.Do("outer", func() { library.Do("inner", func() { library.Mark("cut\x00off") }) })
	b.End()
	library.NameCategory(4, "maths")
	nvtx.Range{}.End()
}

var library = nvtx.NewDomain("lib")

func TestAToolHearsEachCall(t *testing.T) {
	withTool(t, func() {
		everything()
		wantHeard(t, "category :3 io", "mark :100%s é category 3 color ff010203 int -5", "start :a float 1.5",
			"domain lib", "start lib:b uint 9223372036854775808", "end :10000000001",
			"push :outer", "push nested lib:inner", "mark lib:cut", "pop lib:1", "pop :0", "end lib:10000000002", "category lib:4 maths")
		Equal(t, "result", Try(nvtx.Attached()).Must(t), true)
	})
}

// The tool's depth is for each thread, as a real one's is.
func TestNestedRangesStayOnTheirThreads(t *testing.T) {
	withTool(t, func() {
		const goroutines = 16
		var wg sync.WaitGroup
		for range goroutines {
			wg.Go(func() {
				defer func() { _ = recover() }()
				nvtx.Do("work", func() {
					for range 5 {
						time.Sleep(time.Millisecond)
					}
					panic("which must not leave the range open")
				})
			})
		}
		wg.Wait()
		log := heard(t)
		Same(t, "values", []int{strings.Count(log, "push :work\n"), strings.Count(log, "pop :0\n")}, []int{goroutines, goroutines})
	})
}

func TestStreamsAreNamedByAToolOnTheLibraryPath(t *testing.T) {
	standin.Isolate(t, func() []string {
		path, log := buildTool(t)
		return []string{variable + filepath.Base(path), "LD_LIBRARY_PATH=" + filepath.Dir(path), log, "WEFT_LIBCUDA=" + standin.Build(t, standin.Config{})}
	}, func() {
		s := Try(Try(cuda.Open()).Must(t).NewStream()).Must(t)
		nvtx.NameStream(s, "copies")
		want := fmt.Sprintf("stream %x copies", uintptr(s.Raw()))
		OK(t, s.Close())
		nvtx.NameStream(s, "closed")
		nvtx.NameStream(Try(cuda.Open(cuda.WithDevice(cuda.CPU()))).Must(t).Stream(), "on the CPU")
		wantHeard(t, want)
	})
}

func TestAToolMayTakeOnlySomeCalls(t *testing.T) {
	withTool(t, func() {
		everything()
		wantHeard(t, "mark :100%s é category 3 color ff010203 int -5")
	}, "-DMARKS_ONLY")
}

func TestAToolThatFailsIsReportedAndNotCalled(t *testing.T) {
	for flag, want := range map[string]string{"-DDECLINE": "declined", "-DInitializeInjectionNvtx2=other": "no function"} {
		t.Run(want, func(t *testing.T) {
			withTool(t, func() {
				everything()
				WantError(t, Try(nvtx.Attached()).Err, nil, "libtool.so", want)
				if log, _ := os.ReadFile(os.Getenv("TOOL_LOG")); len(log) > 0 {
					t.Errorf("the tool heard %q", log)
				}
			}, flag)
		})
	}
}

func TestWithoutAToolNothingIsAllocated(t *testing.T) {
	if Try(nvtx.Attached()).Must(t) {
		t.Skip("a tool is attached")
	}
	ran := false
	nvtx.Do("", func() { ran = true })
	if allocs := testing.AllocsPerRun(10, everything); allocs != 0 || !ran {
		t.Errorf("%v allocations, and Do ran its function: %v", allocs, ran)
	}
}
