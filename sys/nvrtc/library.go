// Package nvrtc is the C API of NVRTC, NVIDIA's run-time compiler for CUDA C++,
// as the CUDA 13.0 header declares it. Most programs want the package of the
// same name at the module's root.
//
// The library loads at the first call, and may be as old as CUDA 12.0. Names
// lose their "nvrtc". Errors and pointers follow the rules of package cu.
package nvrtc

import (
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
)

var library = ffi.Library{
	Name:       "NVRTC",
	Advice:     toolkit.Advice("cuda-nvrtc", "nvidia-cuda-nvrtc"),
	Variable:   "WEFT_LIBNVRTC",
	Linux:      []string{"libnvrtc.so.13", "libnvrtc.so.12"},
	Windows:    []string{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"},
	Avoid:      toolkit.Avoid13("libnvrtc.so.13", "nvrtc64_130_0.dll"),
	Wheel:      "cuda_nvrtc",
	Companions: []string{"libnvrtc-builtins.so.1[23].[0-9]", "nvrtc-builtins64_1[23]?.dll"},
	Status:     func(code int32) error { return Result(code) },
}

// ErrNotFound matches the error for a library that is not installed or is
// switched off.
var ErrNotFound = ffi.ErrNotFound

// Load loads the library, if no call has yet, and returns its file.
func Load() (path string, err error) { return library.Path() }

// Error returns the code's name.
func (r Result) Error() string { return r.String() }
