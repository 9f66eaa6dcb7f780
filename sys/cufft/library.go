// Package cufft is the C API of cuFFT, NVIDIA's library of Fourier transforms,
// as the CUDA 13.0 header cufft.h declares it. Most programs want package fft.
//
// The library loads at the first call, and may be as old as CUDA 12.0. Names
// lose their "cufft". Errors and pointers follow the rules of package cu.
package cufft

import (
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
)

// cuFFT's major version is one behind CUDA's.
var library = ffi.Library{
	Name:     "cuFFT",
	Advice:   toolkit.Advice("libcufft", "nvidia-cufft"),
	Variable: "WEFT_LIBCUFFT",
	Linux:    []string{"libcufft.so.12", "libcufft.so.11"},
	Windows:  []string{"cufft64_12.dll", "cufft64_11.dll"},
	Avoid:    toolkit.Avoid13("libcufft.so.12", "cufft64_12.dll"),
	Wheel:    "cufft",
	Status:   func(code int32) error { return Result(code) },
}

// ErrNotFound matches the error for a library that is not installed or is
// switched off.
var ErrNotFound = ffi.ErrNotFound

// Load loads the library, if no call has yet, and returns its file.
func Load() (path string, err error) { return library.Path() }

// Error returns the code's name.
func (v Result) Error() string { return v.String() }
