package doctor

import (
	"fmt"

	"github.com/weft-gpu/weft/cuda"
	numerical "github.com/weft-gpu/weft/internal/library"
	"github.com/weft-gpu/weft/sys/cublas"
	"github.com/weft-gpu/weft/sys/cufft"
	"github.com/weft-gpu/weft/sys/curand"
	"github.com/weft-gpu/weft/sys/nccl"
)

// otherLibraries checks those that only packages blas, fft, rand and nccl need.
func otherLibraries(devices []cuda.Device) []Check {
	collectives, _ := library("NCCL", nccl.Load, nil, Warning)
	return []Check{
		numericalLibrary("cuBLAS", cublas.Load, numerical.CuBLAS, devices),
		numericalLibrary("cuFFT", cufft.Load, numerical.CuFFT, devices),
		numericalLibrary("cuRAND", curand.Load, numerical.CuRAND, devices),
		collectives,
	}
}

func numericalLibrary(name string, load func() (string, error), release numerical.Release, devices []cuda.Device) Check {
	c, _ := library(name, load, nil, Warning)
	for _, d := range devices {
		if why := release.Mismatch(d); why != "" {
			c.Status, c.Detail = Warning, why
			c.Advice = fmt.Sprintf("Install CUDA 12's, and set %s if it is in an unusual place.", release.Variable)
		}
	}
	return c
}
