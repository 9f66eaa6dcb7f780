// Package toolkit chooses between the libraries of CUDA 12 and 13. Those of 13
// need a driver for 13, and have no code for GPUs before compute capability 7.5.
package toolkit

import (
	"fmt"
	"slices"

	"github.com/weft-gpu/weft/sys/cu"
)

// Weft runs on GPUs from oldestArch on, and CUDA 13 on those from oldestArch13.
const oldestArch, oldestArch13 = 70, 75

// Needs12 reports whether the driver or a GPU can't run CUDA 13's libraries. It
// knows of the GPUs only once the driver has been started, which a program that
// only compiles should not pay for.
func Needs12() bool {
	var version, count int32
	switch {
	case cu.DriverGetVersion(&version) != nil:
		return false
	case version < 13000:
		return true
	case cu.DeviceGetCount(&count) != nil:
		return false
	}
	for ordinal := range count {
		if arch := archOf(ordinal); oldestArch <= arch && arch < oldestArch13 {
			return true
		}
	}
	return false
}

// archOf returns zero for a GPU that doesn't answer.
func archOf(ordinal int32) int32 {
	var device cu.CUdevice
	var major, minor int32
	if cu.DeviceGet(&device, ordinal) != nil ||
		cu.DeviceGetAttribute(&major, cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) != nil ||
		cu.DeviceGetAttribute(&minor, cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) != nil {
		return 0
	}
	return 10*major + minor
}

// Avoid13 returns the Avoid function of a library whose files have these names in CUDA 13.
func Avoid13(names ...string) func(string, func(string) uintptr) bool {
	return func(name string, _ func(string) uintptr) bool { return slices.Contains(names, name) && Needs12() }
}

// Advice returns the Advice function of a library with these packages for CUDA 13.
func Advice(conda, pip string) func() string {
	const form = "Install %s, conda-forge's %s or pip's %s, and set CUDA_HOME if it is in an unusual place."
	return func() string {
		if Needs12() {
			return fmt.Sprintf(form, "a CUDA 12 toolkit", conda+" with cuda-version=12", pip+"-cu12")
		}
		return fmt.Sprintf(form, "the CUDA toolkit", conda, pip)
	}
}
