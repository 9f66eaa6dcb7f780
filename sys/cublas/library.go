// Package cublas is the C API of cuBLAS, NVIDIA's linear algebra library, as the
// CUDA 13.0 header cublas_v2.h declares it. Most programs want package blas.
//
// The library loads at the first call, and may be as old as CUDA 12.0. Names
// lose their "cublas", "_v2" and "_t". Errors and pointers follow the rules of
// package cu. Matrices are column-major. C's complex types are aligned to their
// whole size and Go's to half of it, so allocate a complex scalar by itself.
package cublas

import (
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
)

var library = ffi.Library{
	Name:     "cuBLAS",
	Advice:   toolkit.Advice("libcublas", "nvidia-cublas"),
	Variable: "WEFT_LIBCUBLAS",
	Linux:    []string{"libcublas.so.13", "libcublas.so.12"},
	Windows:  []string{"cublas64_13.dll", "cublas64_12.dll"},
	Avoid:    toolkit.Avoid13("libcublas.so.13", "cublas64_13.dll"),
	Wheel:    "cublas",
	Status:   func(code int32) error { return Status(code) },
}

// ErrNotFound matches the error for a library that is not installed or is
// switched off.
var ErrNotFound = ffi.ErrNotFound

// Load loads the library, if no call has yet, and returns its file.
func Load() (path string, err error) { return library.Path() }

// Error returns the code's name.
func (v Status) Error() string { return v.String() }
