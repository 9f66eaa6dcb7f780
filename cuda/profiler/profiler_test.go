package profiler_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/cuda/nvtx"
	"github.com/weft-gpu/weft/cuda/profiler"
	"github.com/weft-gpu/weft/gpu"
	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	. "github.com/weft-gpu/weft/internal/testing/sharetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
)

func TestWithoutAProfilerNothingFails(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, ctx *cuda.Context) {
		OK(t, profiler.Start(ctx))
		OK(t, profiler.Stop(ctx))
	})
	WantError(t, profiler.Start(nil), nil, "context is nil")
}

func TestCallsReachTheDriverInTheirContext(t *testing.T) {
	OnStandIn(t, func(d *standin.Driver, first, second *cuda.Context) {
		OK(t, profiler.Start(second))
		WantCall(t, d, "start profiler on 1")
		OK(t, profiler.Stop(first))
		WantCall(t, d, "stop profiler on 0")
		d.Fail("cuProfilerStart", 1, cu.CUDA_ERROR_PROFILER_DISABLED)
		WantError(t, profiler.Start(first), cu.CUDA_ERROR_PROFILER_DISABLED, "start profiler")
		OK(t, first.Close())
		WantError(t, profiler.Stop(first), cuda.ErrClosed)
	})
}

const profiledVariable = "WEFT_TEST_PROFILED"

// profiled tells its launches apart by their numbers of blocks.
func profiled(t *testing.T, ctx *cuda.Context) {
	s := ctx.Stream()
	d := Try(cuda.Alloc[uint32](s, 32)).Must(t)
	launch := func(blocks int) {
		OK(t, LaunchAdd(s, cuda.Blocks(gpu.Dim{X: blocks}, gpu.Dim{X: 32}), d, 1))
		OK(t, s.Sync())
	}
	r := nvtx.NewDomain("library").Start("loose")
	launch(1)
	r.End()
	OK(t, profiler.Start(ctx))
	launch(2)
	nvtx.Do("outer", func() {
		launch(3)
		nvtx.Do("inner", func() { launch(4) }, nvtx.Int(-7))
	})
	OK(t, profiler.Stop(ctx))
	launch(5)
}

func TestNsightComputeRecordsWhatIsAskedFor(t *testing.T) {
	ctx := devicetest.GPU(t)
	if os.Getenv(profiledVariable) != "" {
		profiled(t, ctx)
		return
	}
	ncu, err := exec.LookPath("ncu")
	if err != nil {
		t.Skip(err)
	}
	self := []string{Try(os.Executable()).Must(t), "-test.run=^" + t.Name() + "$"}
	for flags, want := range map[string]string{
		"--profile-from-start off":                                  "[2 3 4]",
		"--nvtx --nvtx-include outer/inner/":                        "[4]",
		"--nvtx --nvtx-include outer/ --nvtx-include library@loose": "[1 3 4]",
	} {
		t.Run(flags, func(t *testing.T) {
			args := slices.Concat(strings.Fields(flags), []string{"--clock-control", "none", "--metrics", "launch__grid_size"}, self)
			cmd := exec.CommandContext(t.Context(), ncu, args...)
			cmd.Env = append(os.Environ(), profiledVariable+"=1")
			out, err := cmd.CombinedOutput()
			if why := regexp.MustCompile("ERR_NVGPU.*|Failed to initialize the profiler.*|.*resource was unavailable.*").Find(out); why != nil {
				t.Skipf("ncu can't profile here: %s", why)
			}
			var got []string
			for _, match := range regexp.MustCompile(`launch__grid_size +(\d+)`).FindAllSubmatch(out, -1) {
				got = append(got, string(match[1]))
			}
			if err != nil || fmt.Sprint(got) != want {
				t.Errorf("recorded launches %v, want %s (%v):\n%s", got, want, err, out)
			}
		})
	}
}
