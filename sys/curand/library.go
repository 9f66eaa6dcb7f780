// Package curand is the host API of cuRAND, NVIDIA's library of random numbers,
// as the CUDA 13.0 header declares it. Most programs want package rand.
//
// The library loads at the first call, and may be as old as CUDA 12.0. Names
// lose their "curand" and "_t". Errors and pointers follow the rules of package cu.
package curand

import (
	"runtime"
	"unsafe"

	"github.com/weft-gpu/weft/internal/ffi"
	"github.com/weft-gpu/weft/sys/internal/toolkit"
)

var library = ffi.Library{
	Name:     "cuRAND",
	Advice:   toolkit.Advice("libcurand", "nvidia-curand"),
	Variable: "WEFT_LIBCURAND",
	Linux:    []string{"libcurand.so.10"},
	Windows:  []string{"curand64_10.dll"},
	Avoid:    avoid,
	Wheel:    "curand",
	Status:   func(code int32) error { return Status(code) },
}

// avoid asks a file for its version, since the name is the same in CUDA 12 and 13.
func avoid(_ string, lookup func(string) uintptr) bool {
	const firstMinorOf13 = 4
	if !toolkit.Needs12() {
		return false
	}
	var minor int32
	if getProperty := lookup("curandGetProperty"); getProperty != 0 {
		ffi.Call(getProperty, uintptr(MINOR_VERSION), ffi.Addr(unsafe.Pointer(&minor)))
		runtime.KeepAlive(&minor)
	}
	return minor >= firstMinorOf13
}

// ErrNotFound matches the error for a library that is not installed or is
// switched off.
var ErrNotFound = ffi.ErrNotFound

// Load loads the library, if no call has yet, and returns its file.
func Load() (path string, err error) { return library.Path() }

// Error returns the code's name.
func (v Status) Error() string { return v.String() }
