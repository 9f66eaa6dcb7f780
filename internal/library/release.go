package library

import (
	"errors"
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	"github.com/weft-gpu/weft/sys/cublas"
	"github.com/weft-gpu/weft/sys/cufft"
	"github.com/weft-gpu/weft/sys/curand"
)

// Release finds out which CUDA a library was built for. One that is too new
// gets loaded if there is no other, and its statuses don't say so.
type Release struct {
	// Variable is the one that chooses another file.
	Variable string
	// Major returns CUDA's major version.
	Major func() (int, error)
}

// The libraries.
var (
	CuBLAS = Release{Variable: "WEFT_LIBCUBLAS", Major: func() (int, error) {
		var major int32
		err := cublas.GetProperty(cublas.MAJOR_VERSION, &major)
		return int(major), err
	}}
	CuFFT = Release{Variable: "WEFT_LIBCUFFT", Major: func() (int, error) {
		var major int32
		err := cufft.GetProperty(cufft.MAJOR_VERSION, &major)
		return int(major) + 1, err // cuFFT's is one behind CUDA's
	}}
	CuRAND = Release{Variable: "WEFT_LIBCURAND", Major: func() (int, error) {
		var minor int32
		if err := curand.GetProperty(curand.MINOR_VERSION, &minor); minor < 4 {
			return 12, err
		}
		return 13, nil
	}}
)

// oldestArch13 is the lowest compute capability that CUDA 13's libraries have code for.
const oldestArch13 = 75

// Explain adds the cause to a failure of a library that can't work in c at all.
func (r Release) Explain(c *cuda.Context, err error) error {
	if err == nil {
		return nil
	}
	if why := r.Mismatch(c.Device()); why != "" {
		return fmt.Errorf("%w; %s, so set %s to an older one: %w", err, why, r.Variable, errors.ErrUnsupported)
	}
	return err
}

// Mismatch says why the library can't work on a GPU, or is empty.
func (r Release) Mismatch(d cuda.Device) string {
	major, errLibrary := r.Major()
	driver, errDriver := cuda.DriverVersion()
	switch arch := d.Arch(); {
	case errLibrary != nil || errDriver != nil:
		return ""
	case major > driver.Major:
		return fmt.Sprintf("the library is for CUDA %d, and the driver is for CUDA %v", major, driver)
	case major >= 13 && arch < oldestArch13:
		return fmt.Sprintf("the library is for CUDA %d, and has no code for compute capability %d.%d", major, arch/10, arch%10)
	}
	return ""
}
