package toolkit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/sys/cu"
	"github.com/weft-gpu/weft/sys/cublas"
	"github.com/weft-gpu/weft/sys/cufft"
	"github.com/weft-gpu/weft/sys/curand"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
	"github.com/weft-gpu/weft/sys/nvjitlink"
	"github.com/weft-gpu/weft/sys/nvrtc"
)

var libraries = []struct {
	variable string
	files    map[int]string
	load     func() (string, error)
}{
	{"WEFT_LIBNVRTC", map[int]string{12: "libnvrtc.so.12", 13: "libnvrtc.so.13"}, nvrtc.Load},
	{"WEFT_LIBNVJITLINK", map[int]string{12: "libnvJitLink.so.12", 13: "libnvJitLink.so.13"}, nvjitlink.Load},
	{"WEFT_LIBCUBLAS", map[int]string{12: "libcublas.so.12", 13: "libcublas.so.13"}, cublas.Load},
	{"WEFT_LIBCUFFT", map[int]string{12: "libcufft.so.11", 13: "libcufft.so.12"}, cufft.Load},
	{"WEFT_LIBCURAND", map[int]string{12: "libcurand.so.10", 13: "libcurand.so.10"}, curand.Load},
}

// install makes a toolkit of stand-ins, and returns its folder.
func install(t *testing.T, major int) string {
	const source = "int curandGetProperty(int which, int *v) { return *v = which ? CUDA - 9 : 10, 0; }"
	file := standin.BuildLibrary(t, "library.so", source, fmt.Sprint("-DCUDA=", major))
	root, code := filepath.Dir(file), Try(os.ReadFile(file)).Must(t)
	OK(t, os.Mkdir(filepath.Join(root, "lib"), 0o700))
	for _, l := range libraries {
		OK(t, os.WriteFile(filepath.Join(root, "lib", l.files[major]), code, 0o600))
	}
	return root
}

func TestTheLibrariesSuitTheMachine(t *testing.T) {
	for name, tt := range map[string]struct {
		driver standin.Config
		named  bool // whether the variables name CUDA 13's
		want   int
	}{
		"driver for 13":     {standin.Config{}, false, 13},
		"driver for 12":     {standin.Config{Version: 12040}, false, 12},
		"GPU that 13 drops": {standin.Config{Arch: 70}, false, 12},
		"GPU too old":       {standin.Config{Arch: 61}, false, 13},
		"no driver":         {standin.Config{Init: cu.CUDA_ERROR_STUB_LIBRARY}, false, 13},
		"named by the user": {standin.Config{Version: 12040}, true, 13},
	} {
		t.Run(name, func(t *testing.T) {
			standin.Run(t, tt.driver, func(*standin.Driver) {
				roots := map[int]string{12: install(t, 12), 13: install(t, 13)}
				t.Setenv("CUDA_HOME", roots[13])
				t.Setenv("CUDA_PATH", roots[12])
				_ = cu.Init(0) // The stub refuses.
				for _, l := range libraries {
					if t.Setenv(l.variable, ""); tt.named {
						t.Setenv(l.variable, roots[13])
					}
					Equal(t, l.variable, Try(l.load()).Must(t), filepath.Join(roots[tt.want], "lib", l.files[tt.want]))
				}
				advice := toolkit.Advice("cuda-nvrtc", "nvidia-cuda-nvrtc")()
				Equal(t, advice, strings.Contains(advice, "nvidia-cuda-nvrtc-cu12"), tt.want == 12 || tt.named)
			})
		})
	}
}
