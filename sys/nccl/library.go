// Package nccl is the C API of NCCL, NVIDIA's library for communication between
// GPUs, as the header of version 2.27 declares it. Most programs want the package
// of the same name at the module's root.
//
// The library loads at the first call, and exists only for Linux. A function that
// it is too old to have gives an error that matches errors.ErrUnsupported. Names
// lose their "nccl" and "_t". Errors and pointers follow the rules of package cu,
// so [InProgress] comes back as an error. A group belongs to an OS thread.
package nccl

import (
	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
)

var library = ffi.Library{
	Name:        "NCCL",
	Advice:      advice,
	Variable:    "WEFT_LIBNCCL",
	Linux:       []string{"libnccl.so.2"},
	OwnVersions: true,
	Wheel:       "nccl",
	Status:      func(code int32) error { return Result(code) },
}

func advice() string {
	packages := "nccl or pip's nvidia-nccl-cu13"
	if toolkit.Needs12() {
		packages = "nccl with cuda-version=12 or pip's nvidia-nccl-cu12"
	}
	return "Install conda-forge's " + packages + " on Linux, and set WEFT_LIBNCCL if it is in an unusual place."
}

// ErrNotFound matches the error for a library that is not installed or is
// switched off.
var ErrNotFound = ffi.ErrNotFound

// Load loads the library, if no call has yet, and returns its file.
func Load() (path string, err error) { return library.Path() }

// Error returns the code's name.
func (v Result) Error() string { return v.String() }
