package library_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft-gpu/weft/blas"
	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/fft"
	"github.com/weft-gpu/weft/internal/testing/devicetest"
	"github.com/weft-gpu/weft/internal/testing/standin"
	"github.com/weft-gpu/weft/rand"
)

// unwilling stands for all three libraries, of one CUDA. None of them starts.
const unwilling = `
int cublasGetProperty(int which, int *v) { return *v = which ? 0 : CUDA, 0; }
int cufftGetProperty(int which, int *v) { return *v = which ? 0 : CUDA - 1, 0; }
int curandGetProperty(int which, int *v) { return *v = which ? CUDA - 9 : 10, 0; }
int cublasCreate_v2(void) { return 1; }
int cufftCreate(void) { return 5; }
int curandCreateGenerator(void) { return 203; }
`

func TestALibraryThatIsTooNewIsNamedAsTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		driver standin.Config
		cuda   int
		want   string
	}{
		"for the driver": {standin.Config{Version: 12040}, 13, "is for CUDA 13, and the driver is for CUDA 12.4"},
		"for the GPU":    {standin.Config{Arch: 70}, 13, "is for CUDA 13, and has no code for compute capability 7.0"},
		"for neither":    {standin.Config{Version: 12000, Arch: 70}, 12, ""},
	} {
		t.Run(name, func(t *testing.T) {
			standin.Run(t, c.driver, func(*standin.Driver) {
				file, s := standin.BuildLibrary(t, "library.so", unwilling, fmt.Sprint("-DCUDA=", c.cuda)), devicetest.GPU(t).Stream()
				d, err := cuda.Alloc[float32](s, 1<<18)
				if err != nil {
					t.Fatal(err)
				}
				for variable, use := range map[string]func() error{
					"WEFT_LIBCUBLAS": func() error { return blas.Scal(s, 2, blas.NewVector(d)) },
					"WEFT_LIBCUFFT":  func() error { _, err := fft.NewPlan[complex64](s.Context(), 1, 4); return err },
					"WEFT_LIBCURAND": func() error { return rand.Uniform(s, d, 1) },
				} {
					t.Setenv(variable, file)
					err, blamed := use(), c.want != ""
					if err == nil || errors.Is(err, errors.ErrUnsupported) != blamed || blamed && !strings.Contains(err.Error(), c.want+", so set "+variable) {
						t.Errorf("%s: got error %v, want one with %q", variable, err, c.want)
					}
				}
			})
		})
	}
}
